/* Which entry of .eh_frame describes an address. It needs no .eh_frame_hdr. A zeroed one is empty. */
#pragma once

#include "host/base/vec.h"
#include "host/binary/image.h"

struct fde {
	uint64_t start, end;
	uint64_t offset;      /* In the section. */
	bool is_signal_frame; /* Its caller was interrupted, and made no call. */
};

struct eh_frame {
	const uint8_t *bytes; /* In the image. */
	size_t size;
	uint64_t address;
	VEC(struct fde) fdes; /* By address. */
};

/* Entries that cannot be read are left out. */
struct eh_frame eh_frame_read(const struct image *image);
void eh_frame_free(struct eh_frame *table);

const struct fde *eh_frame_find(const struct eh_frame *table, uint64_t address); /* Or NULL. */

typedef bool program_check(struct cursor instructions, size_t address_size);

/* Whether `holds` is true of all that libdw could run of .eh_frame or .debug_frame. False with no `data`. */
bool frame_entries_all(const struct image *image, Elf_Data *data, bool is_debug_frame, program_check *holds);
