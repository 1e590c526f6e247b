/* Gets an image's DWARF sections ready for libdw: unpacked, and with an end to every string. */
#pragma once

#include "host/base/vec.h"
#include "host/binary/image.h"

/* As dwarf_begin_elf, but it reads what zstd compressed, and every string has an end. End it with dwarf_end.
 */
Dwarf *image_dwarf_begin(const struct image *image);
/* Whether libdw needs that help with this file. */
bool image_dwarf_needs_help(const struct image *image);
/* After either of those: writes a file with the same sections, which needs none. */
bool image_write_plain(const struct image *image, int fd);

/* Has libelf and libdw read the section from `bytes`, which must last while they do. */
void section_replace_data(Elf_Scn *section, void *bytes, size_t size);

struct packed_section {
	Elf_Scn *scn;
	uint64_t plain_size;
	struct cursor packed;
	bool is_zstd;
	void *plain; /* Once unpacked, with a NUL after it. The image owns it. */
};

typedef VEC(struct packed_section) packed_section_list;

/* The DWARF sections that are still compressed, other than in GNU's old way. The caller frees the list. */
packed_section_list image_packed_dwarf(const struct image *image);
/* Sets each one's `plain`, unless it is damaged. */
void image_unpack_sections(const struct image *image, packed_section_list *sections);
/* In place of that: each one's `plain` is set already, and lies in a mapping that the image now owns. */
void image_adopt_unpacked(const struct image *image, const packed_section_list *sections, void *mapping,
                          size_t mapping_size);
