/*
 * A ring wakes the agent only once it is a quarter full. An event with an alarm also sends it SIGIO at each
 * sample, so the agent can sleep long and still be prompt.
 */
#pragma once

#include "target/perf/events.h"

/*
 * Whether its samples mean that what is watched is active. The other kinds get no alarm: most are of the
 * whole board, and the sending of the signal could itself be their next sample, without end.
 */
static inline bool event_kind_brings_news(enum event_kind kind)
{
	return kind <= EVENT_SYSCALL_STACK ? kind != EVENT_WAKING : event_kind_is_part_of_syscall(kind);
}

/*
 * Gives one to each event that brings news. None may be EVENT_TRACEPOINT, which the signal could pass too.
 * Returns whether any is on whole CPUs: a CPU that comes online has none of those until the agent looks.
 */
bool events_set_alarms(struct events *events);
void event_handle_set_alarm(struct event_handle *handle, bool is_on);
