/* The samples that arrived lately, as a ring of profiles. Memory follows what is in it, not what has been. */
#pragma once

#include "host/profile/profile.h"

#define WINDOW_SLICES 20

/* Set `length`, and zero the rest. */
struct window {
	uint64_t length; /* In ns. */
	bool is_frozen;  /* Nothing then comes in or leaves. */

	struct profile slices[WINDOW_SLICES];
	uint64_t lengths[WINDOW_SLICES]; /* How much of the board's time each one's samples cover. */
	uint64_t newest;                 /* The time, in slices. */
	uint64_t last_sample_time;
	struct profile joined;
};

struct consumer window_consumer(struct window *window);
/* Drops what is older than `length` at the time `now`. */
void window_advance(struct window *window, uint64_t now);
/* It has only `stacks`, among which some are alike. Valid until the window changes. */
const struct profile *window_profile(struct window *window);
/* On the board's clock, since samples arrive in bursts. */
uint64_t window_elapsed(const struct window *window);
/* Empties it, and frees its memory. */
void window_clear(struct window *window);
