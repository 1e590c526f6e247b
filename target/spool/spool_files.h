/*
 * A recording as it is kept on the board: one file, or for a ring a folder of numbered parts. Part 0 is the
 * preamble, and each other holds whole segments. Its writer locks the file, or part 0.
 */
#pragma once

#include "common/error.h"
#include "common/link.h"

#define PART_NAME_SIZE 12
#define LOG_SUFFIX ".log"
#define MAX_LOG_SIZE 4096

struct spool_part {
	uint32_t number;
	int fd;
};

struct spool_listing {
	struct spool_part parts[MAX_SPOOL_PARTS]; /* In order. A plain file is part 0. */
	size_t count;
};

void spool_part_name(char name[PART_NAME_SIZE], uint32_t number);
/* Opens every part, so that a ring which goes on cannot take one away. False with errno on failure. */
bool spool_list(const char *path, struct spool_listing *listing);
void spool_listing_close(struct spool_listing *listing);

void spool_lock(int fd);
/* The pid of the agent that is writing it; 0 if none is. Not for that agent itself, which would lose its
 * lock. */
int spool_writer(const char *path);
/* Of a folder, only parts are deleted. Its log goes too. False with errno on failure. */
bool spool_remove(const char *path);
bool spool_can_replace(const char *path, struct error *err);
/* Makes way for a new recording: an earlier one becomes PATH.old. */
bool spool_set_aside(const char *path, struct error *err);
