/* The agent's side of hardware breakpoints: it tells the assistant of the watched tasks. */
#pragma once

#include "target/perf/events.h"
#include "target/probe/assistant.h"
#include "target/probe/breakpoint_news.h"

/* A zeroed one does nothing, and succeeds. */
struct breakpoints {
	struct assistant assistant;
	struct ring *rings; /* Those for samples. */
};

/* Hits will be like those of the last of the events. */
bool breakpoints_open(struct breakpoints *breakpoints, const struct plan *plan, struct events *events,
                      struct error *err);
void breakpoints_tell(const struct breakpoints *breakpoints, enum news_kind kind, uint32_t pid,
                      uint32_t other, uint64_t time);
/* Waits until all news has been acted on. `command` waits just before its exec; or is 0. */
bool breakpoints_start(struct breakpoints *breakpoints, uint32_t command, struct error *err);
/* Passes on the assistant's notices. */
void breakpoints_tend(struct breakpoints *breakpoints);
/* Removes them, and adds their losses to the rings'. */
void breakpoints_close(struct breakpoints *breakpoints);
