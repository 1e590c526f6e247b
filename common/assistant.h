/*
 * What the host and the agent say to xassist, the program that does the rare jobs of probing. The host sends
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
