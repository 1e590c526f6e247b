#include "arch/cfa_program.h"

#include <dwarf.h>

#define PRIMARY_BITS 0xc0

/* From DWARF 5, section 7.24: a digit is a width, 'c' a register's column, 'n' another LEB128 number and 'b'
 * a block. */
static const char *const operands[] = {
	[DW_CFA_nop] = "",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "cn",
	[DW_CFA_restore_extended] = "c",
	[DW_CFA_undefined] = "c",
	[DW_CFA_same_value] = "c",
	[DW_CFA_register] = "cn",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "cb",
	[DW_CFA_offset_extended_sf] = "cn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "cn",
	[DW_CFA_val_offset_sf] = "cn",
	[DW_CFA_val_expression] = "cb",
	[DW_CFA_MIPS_advance_loc8] = "8",
	[DW_CFA_AARCH64_negate_ra_state] = "",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "cn",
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

struct operand_values {
	uint64_t column, last_number;
};

static struct operand_values read_operands(struct cursor *cur, const char *kind)
{
	struct operand_values values = { 0 };
	for (; *kind; kind++) {
		if (*kind == 'c')
			values.column = cursor_varint(cur);
		else if (*kind == 'n')
			values.last_number = cursor_varint(cur);
		else
			cursor_bytes(cur, *kind == 'b' ? cursor_varint(cur) : (uint64_t)(*kind - '0'));
	}
	return values;
}

bool cfa_program_prepare(uint8_t *program, size_t size, unsigned register_count, bool *has_cfa)
{
	struct cursor cur = cursor_over(program, size);
	while (cursor_left(&cur)) {
		uint64_t opcode = cursor_uint(&cur, 1);
		const char *kind = operands_of(opcode);
		if (!kind || opcode == DW_CFA_MIPS_advance_loc8 || (keeps_row(opcode) && !*has_cfa))
			return false;
		/* For RISC-V, older assemblers start with only a register. */
		*has_cfa |= opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_register ||
		            opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_expression;
		if (opcode == DW_CFA_AARCH64_negate_ra_state)
			program[cur.pos - 1] = DW_CFA_nop;
		if (read_operands(&cur, kind).last_number >= register_count && opcode == DW_CFA_register)
			return false;
	}
	return !cur.failed;
}

uint64_t cfa_program_top_column(struct cursor program, size_t address_size)
{
	uint64_t top = 0;
	while (cursor_left(&program)) {
		uint64_t opcode = cursor_uint(&program, 1);
		if (opcode == DW_CFA_set_loc) {
			cursor_bytes(&program, address_size);
			continue;
		}
		const char *kind = operands_of(opcode);
		if (!kind)
			break;
		uint64_t column = read_operands(&program, kind).column;
		top = MAX_OF(top, column);
	}
	return program.failed ? UINT64_MAX : top;
}
