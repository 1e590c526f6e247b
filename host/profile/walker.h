/* Turns a recorded sample's registers and stack words into named frames. */
#pragma once

#include "host/process/tasks.h"
#include "host/profile/frame.h"
#include "host/profile/overview.h"
#include "host/symbolize/symbolizer.h"

/* Set the first four, and zero the rest. It owns the engine, and the others must outlive it. */
struct walker {
	struct unwind_engine *engine;
	struct symbolizer *symbolizer;
	const struct tasks *tasks;
	const struct machine_info *machine;

	struct user_stack stack;
};

/* For every hit of a probe, filtered or not: a call's entry tells the address that its return probe hides. */
void walker_follow_probed_call(struct walker *walker, const struct event *event, const struct sample *sample);
/* Appends to `frames`, innermost first. With NULL it names nothing, and only tells how the stack ended. */
struct stack_ending walker_walk(struct walker *walker, const struct event *event, const struct sample *sample,
                                frame_list *frames);
void walker_free(struct walker *walker);
