/*
 * The calls that have begun and not yet ended. One is known by its process, and by its stack pointer and
 * return address at the entry. So threads, coroutines and signal stacks need no care. A zeroed one is empty.
 */
#pragma once

#include "common/util.h"

#define OPEN_CALL_BUCKETS 1021

struct call_key {
	uint32_t pid, function;
	uint64_t stack_pointer;
	/* 0 if it is not known. The kernel copies nothing from a page that it is moving, splitting or
	 * swapping. */
	uint64_t return_address;
	bool may_be_foreign; /* At an exit that other functions share. Only the return address tells whose it
	                        is. */
};

struct open_calls {
	struct open_call_node *buckets[OPEN_CALL_BUCKETS];
	size_t count;
};

/* False if there is no room. It ends those calls that this one shows were left, as by an exception. */
bool open_calls_begin(struct open_calls *calls, const struct call_key *key, uint64_t time, bool is_tail_call);
/* Returns whether there is such a call, and gives its start. */
bool open_calls_find(struct open_calls *calls, const struct call_key *key, uint64_t *start);
/* The same, and ends it. After a tail call there may be another. */
bool open_calls_end(struct open_calls *calls, const struct call_key *key, uint64_t *start);

/* The stack from `bottom` to `top` now ends at `new_top`. */
void open_calls_move(struct open_calls *calls, uint32_t pid, uint64_t bottom, uint64_t top, uint64_t new_top);
/* With pid 0, those of every process. */
void open_calls_forget(struct open_calls *calls, uint32_t pid);
