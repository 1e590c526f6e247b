#include "host/binary/cfi.h"

#include "host/base/alloc.h"
#include "host/binary/dwarf_sections.h"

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

static Dwarf_CFI *rows_of(struct cfi_table *table)
{
	if (table->is_opened || !table->image)
		return table->rows;
	table->is_opened = true;
	GElf_Shdr header;
	if (table->is_eh_frame) {
		table->rows = dwarf_getcfi_elf(image_elf(table->image));
	} else if (image_section(table->image, ".debug_frame", &header) ||
	           image_section(table->image, ".zdebug_frame", &header)) {
		/* This unpacks every debug section, which takes long. */
		table->dwarf = image_dwarf_begin(table->image);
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
