/* Keeps the files that the host will fetch after the recording from vanishing. A zeroed table is empty. */
#pragma once

#include "common/link.h"
#include "common/plan.h"

#define MAX_HELD_FILES 512

struct held_files {
	struct held_file {
		struct identity identity;
		int fd;
		bool is_watched; /* The host is yet to hear that it was deleted. */
	} files[MAX_HELD_FILES];
	size_t count;
	size_t copied_size;
	uint64_t last_check;
};

/* Answers FRAME_HOLD_FILE. Without `keeps`, it only tells the size. */
void held_files_add(struct held_files *held, struct cursor *request, bool keeps, struct buffer *out);
/* Tells the host of those that were deleted, so that it fetches them and their space is freed. */
void held_files_check(struct held_files *held, struct buffer *out);
/* Gives up the file with that identity; -1 if there is none. */
int held_files_take(struct held_files *held, const struct identity *identity);
void held_files_close(struct held_files *held);
