/* What the library keeps for each thread, and the copy of its stack. */
#pragma once

#include "target/heap/link.h"

#pragma GCC visibility push(hidden)

struct heap_thread {
	/* An allocator may call its own functions through us, and a block must count once. */
	word last_block;
	uint32_t random, session, tid;
	word readable_from; /* Of its own stack, up to the top; or 0. */
	bool has_met_guard; /* Below that. */
	bool is_first;      /* It has the stack that the process began with. */
	char name[HEAP_NAME_SIZE];
};

extern __thread struct heap_thread this_thread __attribute__((tls_model("initial-exec")));

/* For a thread that is new to this link. */
void thread_meet(const struct heap_link *link);

/* Reserves a pick, and fills in the thread, its registers and its stack. NULL if there is no room. */
struct heap_pick *thread_begin_pick(struct heap_link *link);

#pragma GCC visibility pop
