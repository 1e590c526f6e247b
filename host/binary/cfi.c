#include "host/binary/cfi.h"

#include "arch/cfa_program.h"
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

/* libdw makes a row as wide as its highest column, which in a damaged file can take gigabytes each time. */
static bool has_likely_columns(struct cursor program, size_t address_size)
{
	return cfa_program_top_column(program, address_size) <= MAX_COLUMN;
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
