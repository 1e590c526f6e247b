/*
 * Copies from the board, one at a time, the binaries and debug files that the store lacks. Binaries go
 * first, and among them those with the most samples.
 */
#pragma once

#include "common/plan.h"
#include "host/board/board.h"
#include "host/recording/recording.h"
#include "host/store/store.h"

/* A fetch that takes longer than this is worth a word about --sysroot. */
#define LONG_FETCH (5 * NS_PER_S)

struct fetcher;

enum fetch_pace {
	FETCH_AT_FULL_SPEED, /* As a new fetcher does. */
	FETCH_GENTLY,        /* The board works on files for at most a quarter of the time. */
	FETCH_LATER,         /* The agent holds them. Only one that was deleted comes now, gently. */
};

struct fetcher *fetcher_new(struct board *board, struct store *store);
void fetcher_free(struct fetcher *fetcher);
void fetcher_set_pace(struct fetcher *fetcher, enum fetch_pace pace);
/* The board has a new agent: the file that was on its way starts again, and all come at full speed. */
void fetcher_start_over(struct fetcher *fetcher);

/* Each file is considered once. A binary that cannot be fetched gets a warning. */
void fetcher_want(struct fetcher *fetcher, const struct file_request *file);
/* Wants the files that a recording's mappings name, and counts the samples in each. */
void fetcher_take_entry(struct fetcher *fetcher, const struct entry *entry);
/* Ignores any frame that is not about a file. */
void fetcher_handle(struct fetcher *fetcher, struct link_frame *frame);
/* Sends any request that is due, and returns the ms until the next call, at most `longest_ms`. At full speed
 * it need not be called. */
int fetcher_tend(struct fetcher *fetcher, int longest_ms);

/* Whether it has begun a file, so that nothing else may ask the agent for one. */
bool fetcher_is_in_a_file(const struct fetcher *fetcher);
/* The path that is on its way or comes next, or NULL when nothing is left to fetch. */
const char *fetcher_current(const struct fetcher *fetcher);
/* How much has come of the file that is on its way. */
unsigned fetcher_percent(const struct fetcher *fetcher);

/* Since the pace was last set. A debug file counts once the board has opened it. */
struct fetch_progress {
	size_t binaries_left;
	uint64_t bytes_done, bytes_left;
	uint64_t time_spent;
	uint64_t time_left; /* An estimate; 0 while there is none. */
};

struct fetch_progress fetcher_progress(const struct fetcher *fetcher);
void fetcher_show_progress(const struct fetcher *fetcher);
