/* With -gsplit-dwarf, a binary keeps a skeleton of each unit, and the rest is in a .dwo file. */
#pragma once

#include "host/base/vec.h"
#include "host/binary/image.h"

struct split_file {
	uint64_t id;
	char *name; /* Where the compiler wrote it. */
	char *path; /* Where it is now, or NULL. */
};

typedef VEC(struct split_file) split_file_list;

/* What the image's skeletons refer to, sorted by id, with no `path` yet. */
split_file_list split_files_of(const struct image *image);
void split_files_free(split_file_list *files);
bool image_has_split_unit(const struct image *image, uint64_t id);

/* Joins skeletons to their files. Set the first two and zero the rest; both must outlive it. */
struct split_linker {
	const struct image *image;
	const split_file_list *files;
	Elf_Scn *strings;
	Elf_Data original;
	char *copy;
};

/* The unit with the skeleton's contents; the skeleton itself if its file is missing. */
Dwarf_Die split_linker_join(struct split_linker *linker, Dwarf_Die skeleton);
void split_linker_free(struct split_linker *linker);
