/* The little that xassist reads of an ELF file. */
#pragma once

#include <stdint.h>

struct elf_kind {
	uint8_t elf_class; /* 0 for any other file. */
	uint16_t machine;
	char loader[128]; /* Or "". */
};

/* `root` is put before the path. */
struct elf_kind elf_kind_of(const char *root, const char *path);
