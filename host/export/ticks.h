/*
 * The Gecko and Chrome formats have no weights: each of their samples counts as one. So a heavy sample
 * becomes several ticks, and light ones share a tick. Samples of equal weight give one tick each.
 */
#pragma once

#include "host/export/timeline.h"

struct tick_scale {
	const struct event *event; /* The one that is shown, or NULL. */
	uint64_t weight;           /* Of one tick. */
	uint64_t interval;         /* The usual time between a busy thread's ticks, in ns. */
};

struct tick {
	uint64_t time, cpu_time;
	uint32_t stack;
};

struct tick_scale tick_scale_of(const struct timeline *timeline);
/* The timeline's title, and what one tick stands for unless that is a sample. The caller frees it. */
char *tick_title(const struct timeline *timeline, const struct tick_scale *scale);
/* In order of time. They weigh what the thread's samples do, to within half a tick. */
void give_ticks(const struct timeline_thread *thread, const struct tick_scale *scale,
                void (*take)(void *context, struct tick tick), void *context);
