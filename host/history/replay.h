/*
 * Makes samples from a history: for time off the CPU, or for some calls only. So no view knows of either.
 * The history gains the stacks that those samples need.
 */
#pragma once

#include "host/history/call_choice.h"
#include "host/profile/weight.h"

/* Which samples to make. */
struct replay {
	const struct weight *weight;
	struct call_choice during;
};

/* Whether a view needs these in place of the recorded samples. */
static inline bool replay_is_needed(struct replay replay)
{
	return replay.weight->is_of_spans || replay.during.function;
}

/*
 * Gives `view` the samples of an input that has ended. For a weight of spans, that must have switches.
 * They belong to `event`, which starts zeroed and may serve several calls. It stays zeroed until there is an
 * input to describe it by. The caller frees its tally.
 */
bool replay_input(struct history *history, const struct history_input *input, struct replay replay,
                  struct event *event, const struct consumer *view, struct error *err);
/*
 * The same for an input that is still arriving, a weight of spans, and a view that never fails: gives the
 * time in `recent` that no earlier call gave. The history then forgets all before its end.
 */
void replay_recent(struct history *history, struct interval recent, const struct weight *weight,
                   struct event *event, const struct consumer *view);
