/* A queue of bytes that moves to the disk when it grows long. It does no locking. */
#pragma once

#include "common/buffer.h"

#define BACKLOG_MEMORY_LIMIT MIB
#define BACKLOG_DISK_LIMIT (1024 * MIB)

struct backlog {
	const char *folder;     /* Where its file goes, when one is needed. The file has no name. */
	uint64_t disk_limit;    /* Not 0. */
	struct buffer memory;   /* The oldest bytes. */
	int file;               /* A ring of `disk_limit` bytes; or -1. */
	uint64_t taken, stored; /* Of the file, since it was last empty. */
};

struct backlog backlog_new(const char *folder, uint64_t disk_limit);
void backlog_free(struct backlog *backlog);

/* Adds all or nothing. Fails with errno; EFBIG is for the limit. Taking bytes out makes room again. */
bool backlog_put(struct backlog *backlog, const uint8_t *bytes, size_t size);
/* Appends the oldest bytes to `out`, at most BACKLOG_MEMORY_LIMIT of them. Fails with errno. */
bool backlog_take(struct backlog *backlog, struct buffer *out);

static inline bool backlog_is_on_disk(const struct backlog *backlog)
{
	return backlog->taken < backlog->stored;
}

static inline bool backlog_is_empty(const struct backlog *backlog)
{
	return !backlog->memory.size && !backlog_is_on_disk(backlog);
}
