/* Turns a recorded sample's registers and stack words into named frames. */
#pragma once

#include "host/process/tasks.h"
#include "host/profile/frame.h"
#include "host/profile/overview.h"
#include "host/symbolize/symbolizer.h"

struct walker {
	struct unwind_engine *engine;
	struct symbolizer *symbolizer;
	const struct tasks *tasks;
	const struct machine_info *machine;

	struct user_stack stack;
};

/* It owns the engine, and the other arguments must outlive it. */
struct walker walker_new(struct unwind_engine *engine, struct symbolizer *symbolizer,
                         const struct tasks *tasks, const struct machine_info *machine);
/* For every hit of a probe, filtered or not: a call's entry tells the address that its return probe hides. */
void walker_follow_probed_call(struct walker *walker, const struct event *event, const struct sample *sample);
/* Appends to `frames`, innermost first. With NULL it names nothing, and only tells how the stack ended. */
struct stack_ending walker_walk(struct walker *walker, const struct event *event, const struct sample *sample,
                                frame_list *frames);
void walker_free(struct walker *walker);
