/*
 * After QUESTION_BREAKPOINTS, the agent sends the assistant the perf_event_attr that hits must have, and then
 * news. The assistant sets the breakpoints, with the agent's rings as their output, and sends reports. It
 * removes them and ends when its input does. Both are of one build, so these travel as they are in memory.
 */
#pragma once

#include "common/util.h"

enum news_kind {
	NEWS_RING,    /* `pid` is a descriptor that the assistant has inherited, and `other` its CPU. */
	NEWS_START,   /* Asks for REPORT_READY. Unless it is 0, `pid` is a command that is about to exec. */
	NEWS_MAPPING, /* `pid` is watched, and may have a probed file. `other` is one of its threads. */
	NEWS_THREAD,  /* `pid` has started the thread `other`. */
	NEWS_CHILD,   /* `pid` has started the process `other`. */
	NEWS_EXEC,
	NEWS_THREAD_EXIT, /* Of `other`. */
	NEWS_PROCESS_EXIT,
	NEWS_LOSS, /* Some news is missing. NEWS_MAPPING follows for each watched thread. */
};

struct news {
	uint32_t kind, pid, other;
	uint64_t time;
};

enum report_kind {
	REPORT_READY,
	REPORT_NOTICE,
	REPORT_FAILURE,
	REPORT_LOST, /* `count` hits did not fit in the ring that NEWS_RING number `ring` told of. */
};

/* Within PIPE_BUF, so that each arrives whole. */
struct breakpoint_report {
	uint32_t kind, ring, count;
	char text[400];
};
