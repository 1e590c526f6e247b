/* The place whose frame is to be read from the code, and what the ways of reading it share. */
#pragma once

#include "host/unwind/engine.h"
#include "host/unwind/simulation.h"

/* How many instructions a guess follows. It may go further only to find its first answer. */
#define GUESS_BUDGET 4000

struct frame_query {
	struct code code;
	const struct instruction_set *set;
	unsigned sp;
	int link;
	uint64_t address; /* The pc or the return address, with its mode bits. */
	bool is_return_address;
	uint64_t earliest_start; /* Of its function, as far as that is known. */
};

struct frame_query frame_query_at(const struct arch *arch, const struct code_site *site, uint8_t mode);

/* Enough instructions for the longest function whose prologue is looked for. */
unsigned longest_budget(const struct frame_query *query);
int32_t pushed_by_call(const struct frame_query *query);
/* The call that a return address follows. */
struct instruction call_before(const struct frame_query *query);
struct recipe recipe_of(struct tracked value, unsigned target);
/*
 * A path through a call that never returns runs on into other code, and so has the wrong frame. Then some
 * call on it was made with no frame at all, or with a misaligned one. `cfa` is from the first stack pointer.
 */
bool calls_fit_frame(const struct frame_query *query, const struct path *path, int32_t cfa);
