/* What tells one build of an ELF file from another. Agent and host compute it with the same code. */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"

#define IDENTITY_MAX_SIZE 32
#define IDENTITY_TEXT_SIZE (2 * IDENTITY_MAX_SIZE + 1)

enum identity_kind {
	IDENTITY_NONE,
	IDENTITY_BUILD_ID,
	IDENTITY_CODE_HASH, /* Of the executable segments, for a file with no build id. */
};

struct identity {
	enum identity_kind kind;
	uint8_t size;
	uint8_t bytes[IDENTITY_MAX_SIZE]; /* A longer build id is cut to this. */
	/*
	 * Tools such as BOLT rewrite code and keep the build id, so that comes with a hash of samples of the
	 * code. It is 0 if unknown, and then equal to any.
	 */
	uint32_t fingerprint;
};

/*
 * These read only program headers and what they point at, so stripping a file does not change its
 * identity. They return false, with IDENTITY_NONE, for what is not ELF or is cut short. Without a build id
 * they read all of the file's code; with one, at most 16 KiB of each executable segment.
 */
bool identity_of_file(int fd, struct identity *out);
bool identity_of_memory(const void *image, size_t size, struct identity *out);
/* Also false for a file that lacks its last segment. Such a copy may have the build id and all the code. */
bool identity_of_whole_file(int fd, struct identity *out);
/* Of an ELF file that starts there, up to its section headers' end, where linkers end it. 0 if there is none.
 */
uint64_t elf_size_at(int fd, uint64_t offset);

struct identity identity_from_build_id(const void *bytes, size_t size);
bool identity_equal(const struct identity *a, const struct identity *b);
/* Lower-case hexadecimal; empty for IDENTITY_NONE. Returns `text`. */
const char *identity_text(const struct identity *identity, char text[IDENTITY_TEXT_SIZE]);

/* These leave out the fingerprint, which follows the other fields of a record. */
void identity_write(struct buffer *out, const struct identity *identity);
struct identity identity_read(struct cursor *cur);
