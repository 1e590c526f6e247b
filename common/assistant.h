/*
 * What the host and the agent say to xassist, the program that does the rarer jobs. The host sends
 * it in FRAME_ASSISTANT, and the agent runs it from memory, once for each question.
 *
 * Its stdin starts with a question's size in 4 bytes, and the question: a varint from below, and the rest as
 * described there. An answer is 1 and its contents; or 0, and a string that says why there is none.
 */
#pragma once

#include "common/util.h"

/* A `process` is a pid or a name, or "". */
enum question {
	/* A file's name, a process, and a command or "". Gives the path of the file that they would use. */
	QUESTION_LIBRARY,
	/*
	 * A file_request, a process, the word size, a stand-in program as a blob, and a count of ifuncs. Each
	 * has two numbers, either of which may be 0: how far its slot in the file is from where the file's
	 * code puts offset 0, and the address of its slot in the stand-in. Gives a number for each: the file
	 * offset of the chosen code, or else a CHOICE_.
	 */
	QUESTION_IFUNCS,
	/* Gives each member of a breakpoint_trial. */
	QUESTION_BREAKPOINT_TRIAL,
	/*
	 * Only in a plan. A count of file_requests, each followed by a count of places, which are a file
	 * offset and the size of the instruction's first unit. See target/probe/breakpoint_news.h.
	 */
	QUESTION_BREAKPOINTS,
	/*
	 * A file_request. Gives 1 if this kernel's return probe makes a system call. Then, for each process
	 * that runs the file: its pid, 1 if it has a seccomp filter, the path of each file that it runs, and
	 * "".
	 */
	QUESTION_FILE_USERS,
	/* Gives the small files that describe the kernel's PMUs: each one's "PMU/FILE" path, and its text. */
	QUESTION_PMUS,
	/* A string. Gives the "group:name" of each tracepoint that starts with it, in any letter case. */
	QUESTION_TRACEPOINTS,
	/* Pairs of a perf type and a config. Gives the errno of opening each, or 0. */
	QUESTION_EVENT_TRIAL,
	/*
	 * Only in a plan. An interval in ns or 0, and a plan whose events are to be counted; each one's setup
	 * lists its CPUs, as a plan does. The pid of the command follows on stdin in 4 bytes, or 0. The
	 * answer is the text of a failure; or else a 0 byte, and then readings as blobs. A reading is 1 if it
	 * is the last, the ns since the start, and each counter_reading's members. The end of stdin ends it.
	 */
	QUESTION_COUNT,
};

enum counter_state {
	COUNTER_IS_OPEN,
	COUNTER_LACKS_KERNEL, /* This user may not count there. */
	COUNTER_IS_UNSUPPORTED,
};

/* Since the start. The times are in ns, and summed over threads; over CPUs too, if no thread is watched. */
struct counter_reading {
	enum counter_state state;
	uint64_t count, time_enabled, time_running;
};

#define CHOICE_IS_UNKNOWN 0
#define CHOICE_IS_ELSEWHERE 1 /* In another file. */

#define BREAKPOINT_TRIAL_CALLS 100
#define MAX_BREAKPOINTS 16 /* The most that we use. */

struct breakpoint_trial {
	uint32_t refusal; /* The errno of setting one, or 0. */
	uint32_t count;   /* How many a thread can have. */
	uint32_t hits;    /* In BREAKPOINT_TRIAL_CALLS calls; 0 if those never ended. */
};
