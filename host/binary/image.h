/* One ELF file: its segments and sections. The file may be damaged or hostile. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include "common/cursor.h"
#include "common/error.h"

struct image;

/*
 * Fails for what is not a regular ELF file, or is cut short. ERROR_NOT_FOUND when nothing is there.
 * A file with no section headers gets those that its program headers imply.
 */
bool image_open(const char *path, struct image **out, struct error *err);
bool image_open_memory(const void *bytes, size_t size, struct image **out, struct error *err); /* Copies. */
void image_close(struct image *image); /* Accepts NULL. */
void image_close_at(struct image **image);
#define AUTO_IMAGE __attribute__((cleanup(image_close_at)))

/* These are valid until close. */
Elf *image_elf(const struct image *image);
const GElf_Ehdr *image_header(const struct image *image);
struct cursor image_bytes(const struct image *image);
/* NULL if there is no such section, or its contents were stripped. */
Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header);

/* These change whenever the file does. An image in memory has 0. */
uint64_t file_stamp(const struct stat *status);
uint64_t image_stamp(const struct image *image);
/* Takes those of its bytes out of this process's memory until they are next read. Others are left alone. */
void image_release_pages(const struct image *image, const void *start, size_t size);

/* False for a separate debug file, which keeps the headers of code but not its bytes. */
bool image_has_code(const struct image *image);
/* Where the kernel starts a process in it; 0 for a library. */
uint64_t image_entry_point(const struct image *image);

/* The address that a function's symbol or the entry point stands for: without arm32's Thumb bit. */
uint64_t image_code_address(const struct image *image, uint64_t value);

struct code_place {
	uint64_t address;   /* As symbols and CFI count. */
	struct cursor code; /* Over the whole segment, standing at that place. */
};

/* False unless an executable segment holds that offset. */
bool image_code_at(const struct image *image, uint64_t file_offset, struct code_place *out);
/* False unless the address is loaded from the file. */
bool image_offset_of(const struct image *image, uint64_t address, uint64_t *file_offset);
