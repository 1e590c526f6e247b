/*
 * The instructions at which a function's calls end. An ordinary probe on each sees every return, and leaves
 * the stack alone.
 */
#pragma once

#include "host/probe/site.h"

#define MAX_EXITS 1024
#define MAX_EXIT_FRAME_SIZE 8192

struct function_exit {
	uint64_t address;
	bool is_shared;        /* It is in a function that this one jumps to, so other calls end there too. */
	uint32_t frame_size;   /* How far the stack pointer is below where it was at the entry. */
	bool link_is_on_stack; /* Otherwise the return address is in the link register. */
	uint32_t link_offset;  /* From the stack pointer. */
};

struct function_exits {
	VEC(struct function_exit) list; /* Empty for a function that never returns. */
	VEC(uint64_t) tail_calls;       /* Jumps by which a call of it leads to another call of it. */
	bool loops_to_entry;            /* So one call can pass the entry many times. */
};

/*
 * Follows cold parts and tail calls. Fails, with a reason that reads on from "it ", if there is an exit that
 * cannot be found or probed. `site` is at the entry. `needs_values` is for a probe that reads what the
 * function leaves. Free `out` even after a failure.
 */
bool exits_find(struct probed_file *file, const struct probe_site *site, bool needs_values,
                struct function_exits *out, struct error *err);
void exits_free(struct function_exits *exits);
#define AUTO_EXITS __attribute__((cleanup(exits_free)))

/* Whether nearby code jumps into the middle of the function at `address`, as assembly may. */
bool is_entered_from_the_side(struct probed_file *file, uint64_t address);
