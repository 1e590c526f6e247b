/* When each thread ran. With that, the page divides the wall time of any range as --time would. */
#pragma once

#include "host/history/call_choice.h"

/*
 * Gives `view`, which must not fail, a stretch of `event` for each running span whose time the wall weight
 * divides among samples. Its stack is the stand-in for running time that has none.
 */
void give_running_spans(struct history *history, struct call_choice during, const struct event *event,
                        const struct consumer *view);
