/*
 * Finds Go's function table. A linker may give it no section, and a program may carry another program as
 * data. So a table counts only if the runtime's description of the module, its moduledata, points at it.
 */
#pragma once

#include "host/base/vec.h"
#include "host/binary/image.h"

/* By the first release that has it. */
enum go_layout {
	GO_LAYOUT_1_2,
	GO_LAYOUT_1_16,
	GO_LAYOUT_1_18,
	GO_LAYOUT_1_20,
};

/* Enough for every field that is read. */
#define GO_MODULE_WORDS 48

struct go_relocation {
	uint64_t address, value;
};

struct go_module_data {
	const struct image *image;
	unsigned word_size;
	enum go_layout layout;
	uint64_t table_address;
	uint64_t words[GO_MODULE_WORDS];
	VEC(GElf_Phdr) segments;
	/* By address. Empty unless the linker has left the file's pointers for the loader to fill in. */
	VEC(struct go_relocation) relocations;
};

/* Whether Go's toolchain made a part of the file. It is quick for any other. */
bool image_is_go(const struct image *image);

/* Free `out` whether or not it succeeds. The image must outlive it. */
bool go_module_data_find(const struct image *image, struct go_module_data *out);
void go_module_data_free(struct go_module_data *module);

/* From an address to the end of its segment. It has failed if the file has no bytes there. */
struct cursor go_bytes_at(const struct go_module_data *module, uint64_t address);
/* The pointer that is stored at an address; or 0. */
uint64_t go_pointer_at(const struct go_module_data *module, uint64_t address);
