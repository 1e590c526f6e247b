/* A .xrec's blocks or a pack's chunks, without their compression and checksums, so that they can be changed.
 */
#pragma once

#include "common/format/block.h"
#include "host/base/vec.h"

struct open_block {
	struct block_header header; /* Of a pack's chunk, only `kind` is used. */
	struct buffer contents;
};

struct open_recording {
	bool is_pack;
	VEC(struct open_block) blocks;
};

/* The blocks before any damage. */
struct open_recording recording_unseal(const uint8_t *data, size_t size);
/* A file that holds them, to free. */
struct buffer recording_seal(const struct open_recording *recording);
void open_recording_free(struct open_recording *recording);
