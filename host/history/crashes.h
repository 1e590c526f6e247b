/* What happened in each crash, and which crashes are the same. */
#pragma once

#include "host/history/looks.h"

enum crash_cause {
	CRASH_OTHER, /* The signal is all that is known. */
	CRASH_SENT,
	CRASH_NULL_POINTER,
	CRASH_BAD_POINTER,
	CRASH_FORBIDDEN_ACCESS,
	CRASH_NULL_CALL,
	CRASH_BAD_CALL,
	CRASH_BAD_JUMP,
	CRASH_NO_ADDRESS,
	CRASH_STACK_OVERFLOW,
	CRASH_ABORT,
	CRASH_ASSERTION,
	CRASH_EXCEPTION,
	CRASH_STACK_PROTECTOR,
	CRASH_BUFFER_CHECK,
	CRASH_HEAP_CHECK,
	CRASH_DIVISION,
	CRASH_INSTRUCTION,
	CRASH_TRAP,
	CRASH_MISALIGNED,
	CRASH_MAPPED_FILE,
	CRASH_SECCOMP,
	CRASH_CAUSE_COUNT,
};

enum crash_cause crash_cause_of(const struct look *crash);
bool crash_fault_address(const struct look *crash, uint64_t *address);

struct crashed_build {
	const struct module *program; /* Or NULL. */
	const struct look *example;
	uint64_t count;
};

struct crash_group {
	const struct look *latest;
	uint64_t count, first_time, last_time;
	VEC(struct crashed_build) builds;
};

typedef VEC(struct crash_group) crash_group_list;

/* The commonest first. They point into the looks. */
crash_group_list crashes_group(const struct looks *looks);
void crash_groups_free(crash_group_list *groups);
