#include "host/binary/cfi.h"

#include <dwarf.h>

#include "host/base/alloc.h"
#include "host/binary/dwarf_sections.h"
#include "host/binary/eh_frame.h"

#define MAX_COLUMN 1023

struct cfi_table {
	const struct image *image;
	bool is_eh_frame, is_opened;
	Dwarf *dwarf; /* Owns `rows`, for .debug_frame. */
	Dwarf_CFI *rows;
};

struct cfi {
	struct cfi_table tables[3];
};

struct cfi *cfi_open(const struct image *binary, const struct image *debug)
{
	struct cfi cfi = { { { .image = binary, .is_eh_frame = true },
		             { .image = binary },
		             { .image = debug == binary ? NULL : debug } } };
	return must_memdup(&cfi, sizeof(cfi));
}

void cfi_close(struct cfi *cfi)
{
	for (size_t i = 0; cfi && i < ARRAY_LEN(cfi->tables); i++) {
		if (cfi->tables[i].is_eh_frame)
			dwarf_cfi_end(cfi->tables[i].rows);
		else
			dwarf_end(cfi->tables[i].dwarf);
	}
	free(cfi);
}

/* A letter for each: a register's column, another LEB128, a block, or a width. NULL if they are not known. */
static const char *operands_of(unsigned opcode)
{
	static const char *const extended[DW_CFA_advance_loc] = {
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
		[DW_CFA_GNU_window_save] = "",
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "cn",
	};
	if (opcode < DW_CFA_advance_loc)
		return extended[opcode];
	return opcode >= DW_CFA_offset && opcode < DW_CFA_restore ? "n" : "";
}

/* libdw makes a row as wide as its highest column, which in a damaged file can take gigabytes each time. */
static bool has_likely_columns(struct cursor cur)
{
	while (cursor_left(&cur)) {
		const char *operand = operands_of((unsigned)cursor_uint(&cur, 1));
		if (!operand)
			break;
		for (; *operand && !cur.failed; operand++) {
			if (*operand == 'b') {
				cursor_blob(&cur);
			} else if (*operand == 'n') {
				cursor_varint(&cur);
			} else if (*operand != 'c') {
				cursor_bytes(&cur, (uint64_t)(*operand - '0'));
			} else if (cursor_varint(&cur) > MAX_COLUMN || cur.failed) {
				return false;
			}
		}
	}
	return true;
}

static Dwarf_CFI *rows_of(struct cfi_table *table)
{
	if (table->is_opened || !table->image)
		return table->rows;
	table->is_opened = true;
	GElf_Shdr header;
	const struct image *image = table->image;
	if (table->is_eh_frame) {
		Elf_Data *data = elf_rawdata(image_section(image, ".eh_frame", &header), NULL);
		if (frame_entries_all(image, data, false, has_likely_columns))
			table->rows = dwarf_getcfi_elf(image_elf(image));
		return table->rows;
	}
	Elf_Scn *section = image_section(image, ".debug_frame", &header)
	                           ?: image_section(image, ".zdebug_frame", &header);
	if (section) {
		/* This unpacks every debug section, which takes long. */
		table->dwarf = image_dwarf_begin(image);
		if (table->dwarf &&
		    frame_entries_all(image, elf_getdata(section, NULL), true, has_likely_columns))
			table->rows = dwarf_getcfi(table->dwarf);
	}
	return table->rows;
}

Dwarf_Frame *cfi_row(struct cfi *cfi, uint64_t address)
{
	for (size_t i = 0; i < ARRAY_LEN(cfi->tables); i++) {
		Dwarf_CFI *rows = rows_of(&cfi->tables[i]);
		Dwarf_Frame *row;
		if (rows && dwarf_cfi_addrframe(rows, address, &row) == 0)
			return row;
	}
	return NULL;
}
