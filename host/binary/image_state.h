/* What image.c and dwarf_sections.c share. */
#pragma once

#include "host/base/vec.h"
#include "host/binary/image.h"

struct section_state {
	void *copy;         /* What libelf now gives as its data, with a NUL after it; or NULL. */
	bool is_terminated; /* No string in it can run outside our memory. */
};

/* Reading DWARF changes these, even of a const image. */
struct dwarf_state {
	void *mapping; /* It holds unpacked sections; or NULL. */
	size_t mapping_size;
	struct section_state sections[]; /* By index. */
};

struct image {
	Elf *elf;
	char *copy; /* Of a file given in memory. */
	Elf *bare;  /* The file as it is, when `elf` reads `rebuilt`. */
	char *rebuilt;
	struct dwarf_state *dwarf;
	size_t section_count;
	GElf_Ehdr header;
	struct cursor bytes;
	uint64_t stamp;
	VEC(GElf_Phdr) code_segments;
	bool has_interpreter, is_mapped;
};

const char *section_name(const struct image *image, Elf_Scn *section); /* NULL if it has none. */
