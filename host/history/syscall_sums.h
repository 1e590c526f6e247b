/* System calls, summed by name. */
#pragma once

#include "host/history/history.h"

struct syscall_sum {
	const char *name;                 /* Of the call, an error or a path. NULL for callers. */
	const struct shared_stack *stack; /* Only for callers. */
	uint64_t count, errors;           /* Of those that returned. */
	uint64_t unfinished;
	uint64_t ns, longest; /* Unfinished ones count, up to the end. */
};

typedef VEC(struct syscall_sum *) syscall_sum_list;

struct syscall_row {
	struct syscall_sum all;
	syscall_sum_list errors, paths; /* By count, once sorted. */
	syscall_sum_list callers;       /* By time. */
};

/* A zeroed one is empty. It points into the pipeline that fed it. */
struct syscall_sums {
	VEC(struct syscall_row *) rows; /* By time, once sorted. */
	struct syscall_sum all;
	bool were_recorded;

	const struct arch *arch;
	struct history stacks; /* It has nothing else. */
	struct interner texts;
	struct map by_name, parts, firsts, paths_of_calls;
};

struct consumer syscall_sums_consumer(struct syscall_sums *sums);
void syscall_sums_sort(struct syscall_sums *sums);
void syscall_sums_free(struct syscall_sums *sums);
#define AUTO_SYSCALL_SUMS __attribute__((cleanup(syscall_sums_free)))
