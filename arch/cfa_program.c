#include "arch/cfa_program.h"

#include <dwarf.h>

#include "common/cursor.h"

#define PRIMARY_BITS 0xc0

/* From DWARF 5, section 7.24: a digit is a width, 'n' a LEB128 number and 'b' a block. */
static const char *const operands[] = {
	[DW_CFA_nop] = "",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "nn",
	[DW_CFA_restore_extended] = "n",
	[DW_CFA_undefined] = "n",
	[DW_CFA_same_value] = "n",
	[DW_CFA_register] = "nn",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "nb",
	[DW_CFA_offset_extended_sf] = "nn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "nn",
	[DW_CFA_val_offset_sf] = "nn",
	[DW_CFA_val_expression] = "nb",
	[DW_CFA_AARCH64_negate_ra_state] = "",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "nn",
};

static const char *operands_of(uint64_t opcode)
{
	if (opcode & PRIMARY_BITS)
		return (opcode & PRIMARY_BITS) == DW_CFA_offset ? "n" : "";
	return opcode < ARRAY_LEN(operands) ? operands[opcode] : NULL;
}

static bool keeps_row(uint64_t opcode)
{
	return (opcode & PRIMARY_BITS) == DW_CFA_advance_loc || opcode == DW_CFA_remember_state ||
	       (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4);
}

bool cfa_program_prepare(uint8_t *program, size_t size, unsigned register_count, bool *has_cfa)
{
	struct cursor cur = cursor_over(program, size);
	while (cursor_left(&cur)) {
		uint64_t opcode = cursor_uint(&cur, 1), number = 0;
		const char *kind = operands_of(opcode);
		if (!kind || (keeps_row(opcode) && !*has_cfa))
			return false;
		/* For RISC-V, older assemblers start with only a register. */
		*has_cfa |= opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_register ||
		            opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_expression;
		if (opcode == DW_CFA_AARCH64_negate_ra_state)
			program[cur.pos - 1] = DW_CFA_nop;
		for (; *kind; kind++) {
			if (*kind == 'n')
				number = cursor_varint(&cur);
			else
				cursor_bytes(&cur,
				             *kind == 'b' ? cursor_varint(&cur) : (uint64_t)(*kind - '0'));
		}
		if (opcode == DW_CFA_register && number >= register_count)
			return false;
	}
	return !cur.failed;
}
