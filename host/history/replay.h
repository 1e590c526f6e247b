/*
 * Stands between the pipeline and a view. It keeps the history, and where the view asks for time off the CPU
 * or for some calls only, gives it samples made from that in place of the recorded ones. So no view knows of
 * either.
 */
#pragma once

#include "host/history/history.h"
#include "host/profile/profile.h"

/* The calls of one timed function. */
struct call_choice {
	const char *function; /* NULL for no restriction. */
	uint64_t slower_than;
};

typedef VEC(const struct history_call *) call_list;

/*
 * Within --time. If the thread filters pass any of them, only those; otherwise the filters are taken to be
 * for the other threads. `input` is NULL for all. The caller frees the list.
 */
call_list choose_calls(const struct history *history, const struct history_input *input,
                       struct call_choice choice);
/* What the calls of that input cover, within --time; without a restriction, all of that. The caller frees it.
 */
interval_list chosen_intervals(const struct history *history, const struct history_input *input,
                               struct call_choice choice);

/* Set the first two and the history's own, and zero the rest. */
struct replay {
	const struct weight *weight;
	struct call_choice during;
	struct history history;

	struct consumer recorder, view;
	struct event event; /* Of the samples that it makes. */
	frame_list frames;
	struct map with_kinds; /* By a wait's stack and state. */
	bool is_failing;
	struct error *err;
};

/* Whether the view's samples are made here. */
bool replay_is_active(const struct replay *replay);
struct consumer replay_consumer(struct replay *replay, struct consumer view);
/*
 * For a live view with a weight that needs switches, whose consumer never fails: gives it the time since the
 * last call, up to the newest record but at most `longest`, and forgets that.
 */
void replay_catch_up(struct replay *replay, uint64_t longest);
/* After the last input: fails if none timed the function of `during`, and warns if no call was chosen. */
bool replay_check(const struct replay *replay, struct error *err);
/* After the last input: gives `view` the samples that `weight` would have made, all of the event
 * `replay->event`. Every input must have switches. */
bool replay_again(struct replay *replay, const struct weight *weight, struct consumer view,
                  struct error *err);
void replay_free(struct replay *replay);
