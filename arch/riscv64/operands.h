#pragma once

#include "arch/calling.h"

/* As parse_operand in struct calling_convention: a3, 42, -24(s0), counter+8 or %lo(counter)(a5). */
bool riscv_parse_operand(const char *text, struct sdt_operand *out);
