/* The file of caught crashes, which stays within its room and never stops counting. See
 * docs/internals/format.md. */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"
#include "common/error.h"

#define CRASH_LOG_NAME "crashes"

/* Each has a recording's records. Its dumps lack their heads. */
struct crash_forms {
	struct buffer whole, vdso; /* Either may be empty. */
	struct buffer bare;        /* With only the program's name and the signal. */
	uint64_t key;              /* Equal only for equal stacks. */
};

/* Opens and locks it, and makes it if need be. -1 with errno on failure. */
int crash_log_open(int folder, bool for_writing);
/* For a new one: adds the entry that counts what has no other. It needs no room later. */
bool crash_log_start(int fd, const struct buffer *nameless);
void crash_log_add(int fd, uint64_t room, const struct crash_forms *crash);
/* Writes it to stdout as records of that event. */
void crash_log_send(int fd, uint64_t event);
