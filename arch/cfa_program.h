#pragma once

#include "common/cursor.h"

/*
 * Readies the instructions of a CIE or FDE for libunwind 1.6, in place. It would refuse
 * DW_CFA_AARCH64_negate_ra_state, which becomes a nop, since every return address is stripped anyway.
 * False for what would crash it: unreadable instructions, a value taken from a register past
 * `register_count`, or a row made before `*has_cfa`, which a rule for the CFA sets.
 */
bool cfa_program_prepare(uint8_t *program, size_t size, unsigned register_count, bool *has_cfa);

/* The highest register that gets a rule before any unknown instruction. UINT64_MAX if one is unreadable. */
uint64_t cfa_program_top_column(struct cursor program, size_t address_size);
