/* How often each thread was woken, where it slept, and by what. */
#pragma once

#include "host/history/history.h"

/* The wake-ups of one thread, from one place and by one kind of waker. */
struct wakeup_place {
	const struct span *example;
	uint64_t count;
	bool has_several_wakers; /* Threads of one name. */
};

struct woken_thread {
	const struct history_thread *thread;
	uint64_t count;
	double per_second;               /* Of its recording's time. */
	VEC(struct wakeup_place) places; /* Most first. */
};

struct wakeups {
	VEC(struct woken_thread) threads; /* Most first. */
	uint64_t count;
	double per_second;
	uint64_t own_count; /* Of the recorder, or by it, on a whole system. They are in none of the above. */
};

/* Within the filters. Every input must have switches, and the history must keep CPU lanes. */
struct wakeups wakeups_of(const struct history *history);
void wakeups_free(struct wakeups *wakeups);
#define AUTO_WAKEUPS __attribute__((cleanup(wakeups_free)))
