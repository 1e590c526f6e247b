/* The calls that --during and --slower-than choose, and the time that they cover. */
#pragma once

#include "host/history/history.h"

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

/* After the last input: fails if none timed the function, and warns if no call is chosen. */
bool check_call_choice(const struct history *history, struct call_choice choice, struct error *err);
