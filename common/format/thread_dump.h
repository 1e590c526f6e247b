/* One thread, copied while it stood still. A record of it needs no other. docs/internals/format.md gives the
 * fields. */
#pragma once

#include "common/util.h"

/* Recordings store these in this order. One that is not known is 0. */
enum dump_fact {
	DUMP_FLAGS,
	DUMP_STATE,       /* The letter that /proc gives. */
	DUMP_INNER_TID,   /* In its own pid namespace. */
	DUMP_SYSCALL,     /* One more than its number. */
	DUMP_AWAITED_TID, /* The inner id of the thread that holds its mutex, or that it joins. */
	DUMP_STATUS_REGISTER,
	DUMP_PROGRAM_ADDRESS, /* In the code of the program's own file. */
	DUMP_STACK_BOTTOM,    /* The lowest address of its stack that could be used. */
	DUMP_STOPPED_NS,      /* For how long we stopped it. */
	DUMP_OWN_CPU_NS,      /* What xassist has used so far. */
	DUMP_SIGNAL,          /* These three are only of the thread that crashed. */
	DUMP_SIGNAL_CODE,     /* si_code, as a u32. */
	DUMP_SIGNAL_DETAIL, /* The fault's address; or, if the code is not above 0, the sender's inner pid. */
	DUMP_FACT_COUNT,
};

enum dump_flags {
	DUMP_IS_FIRST = 1,       /* Of one look at its process. The others follow it. */
	DUMP_WAS_LEFT_ALONE = 2, /* So of its registers, only the pc and the stack pointer are known. */
	DUMP_IS_DEBUGGED = 4,
	DUMP_IS_FORBIDDEN = 8,
	DUMP_JOINS = 16,
	DUMP_RETURNED_TO_PC = 32, /* The word below its stack holds its pc. */
	DUMP_HAD_NO_ROOM = 64,    /* The crash was only counted. */
	DUMP_IS_STUCK = 128,      /* Its wait began before any thread of the look was copied. */
	DUMP_HAS_TIMEOUT = 256,
	DUMP_IS_FULL = 512, /* It has every register and every word of its stack. */
};

/* What a stack word's value is counted from. */
enum word_base {
	BASE_ZERO,
	BASE_OWN_ADDRESS,
	BASE_LAST_FAR_VALUE, /* Of the last word with this base; at first 0. */
	WORD_BASE_COUNT,
};

#define WORD_BASE_BITS 2
#define MAX_DUMPED_STACKS 2
