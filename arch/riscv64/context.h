/* What the instructions around one say of it. Each `code` stands at that one. */
#pragma once

#include "arch/riscv64/encoding.h"

/* Whether the instructions that lead here have put a constant in the register. */
bool riscv_constant_in(struct cursor code, unsigned reg, int64_t *value);
/* Whether those between the last jump and this one have taken the whole frame down. */
bool riscv_follows_epilogue(struct cursor code);
/* As in struct calling_convention. */
bool riscv_is_in_epilogue(struct cursor code);
/* Whether it is in a PLT's entry or header, neither of which touches the stack or the return address. */
bool riscv_is_in_plt(struct cursor code);
/* As in struct probe_rules, for the jump that `code` stands at. */
bool riscv_jumps_to_sum(struct cursor code);
