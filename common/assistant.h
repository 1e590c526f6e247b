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
	/*
	 * Only in a plan, and as QUESTION_COUNT, but its answer goes on with a recording's records. The index
	 * of their event; a blob of stop_rules, each a word size, a call's number and the rule; and a plan of
	 * that one event. For EVENT_FIRST_WAIT, one more byte on stdin says that the recording has begun.
	 */
	QUESTION_DUMPS,
	/* The same for what was caught: the index of the event; a folder or "", and the one to use otherwise.
	 */
	QUESTION_CAUGHT,
	/* A folder, a stack mode, a stack size and the room. Starts catching crashes, and gives the folder's
	 * path. */
	QUESTION_CATCH,
	/* Ends that. Gives the folder that was in use, or "". */
	QUESTION_STOP_CATCHING,
	/* A path, and as a blob a library to put there; or an empty one, and it copies itself. */
	QUESTION_INSTALL,
	/*
	 * A process, and a command or "". Gives the paths of their program and of its C library, or ""; its
	 * word size or 0, and its program_traits; then the LD_PRELOAD that a command would get, and the free
	 * memory in bytes.
	 */
	QUESTION_PROGRAM,
	/*
	 * As QUESTION_DUMPS. The index of the event; 1 to read resident memory; a heap_invitation as a blob,
	 * which is empty if no library is to be heard; and a plan of that one event.
	 */
	QUESTION_MEMORY,
};

enum program_traits {
	PROGRAM_IS_STATIC = 1,
	PROGRAM_GAINS_RIGHTS = 2,      /* So its loader ignores LD_PRELOAD. */
	PROGRAM_SHARES_OUR_FILTER = 4, /* xassist has a seccomp filter, as all in a container do. */
};

/* Whether a thread that sleeps in a system call may be stopped. Any other call might fail, or end early. */
enum stop_rule {
	STOP_NEVER,
	STOP_ALWAYS,
	STOP_FUTEX,            /* Always, and its arguments may tell of a mutex. */
	STOP_IF_ON_PIPE,       /* Its first argument. */
	STOP_IF_THIRD_IS_NULL, /* These two have no timeout then, so we can restart them. */
	STOP_IF_FOURTH_IS_NEGATIVE,
	STOP_NEVER_NOR_RESTART, /* It has had its effect, even if it says EINTR. */
};

#define DEFAULT_CRASH_ROOM MIB
#define MIN_CRASH_ROOM (64 * KIB)
#define MAX_CRASH_ROOM (4 * MIB)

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
