/* A profile's stacks merged by function: from the roots down, or from one function up to its callers. */
#pragma once

#include "host/profile/groups.h"

struct tree_row {
	const char *kind; /* "function", "cut", or the name of a thread's key. */
	const char *name;
	const struct function *function; /* NULL for the other kinds. */
	size_t depth;
	size_t parent; /* The index of a row, unless the depth is 0. */
	struct weight_sums weights;
};

/* A zeroed one is empty. */
struct call_tree {
	VEC(struct tree_row) rows; /* Each is followed by those under it, heaviest first. */
	size_t hidden;             /* How many were lighter than `min_total`. */
	struct interner names;
};

/* Each of `keys`, which must be of threads, makes a level above the outermost frames. */
void call_tree_of_callees(struct call_tree *tree, const struct selection *selection,
                          const struct sort_keys *keys, uint64_t min_total);
/*
 * A tree for each of `functions`, with `keys` after the outermost frames. A stack counts once, from the
 * function's innermost frame, and direct recursion is one level. Self is the root's own, by that path.
 */
void call_tree_of_callers(struct call_tree *tree, const struct selection *selection,
                          const function_list *functions, const struct sort_keys *keys, uint64_t min_total);
void call_tree_free(struct call_tree *tree);
#define AUTO_CALL_TREE __attribute__((cleanup(call_tree_free)))
