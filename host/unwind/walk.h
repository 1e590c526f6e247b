/* One stack on its way through unwind(). */
#pragma once

#include "arch/frame_rules.h"
#include "host/unwind/site.h"
#include "host/unwind/unwind.h"

/* More than the largest stack copy has words, so only a loop through signal frames gets there. */
#define MAX_FRAMES (MAX_STACK_SIZE / 4 + 2)

struct walk {
	struct unwind_engine *engine;
	const struct arch *arch; /* The process's. */
	const struct address_space *space;
	const struct stack_copy *stack;
	const struct stack_copy *interrupted_stack; /* Until the walk is on it; or NULL. */
	uint64_t auth_mask;
	int sp; /* Its DWARF number. */
	uint32_t pid, tid;
	bool has_met_generated_code;
	bool is_chain; /* Then `arch` may change from frame to frame. */

	struct frame_state state;
	const struct mapping *mapping; /* The last that was found, or NULL. */
	struct user_frame frame;
	struct code_site *site;       /* NULL when the frame's code is not at hand. */
	struct code_site kernel_site; /* Stands in for one in code that has no image. */
	bool left_go_stack; /* It has met a frame whose callers Go's runtime keeps on another stack. */
	enum stack_end end;
};

static inline const struct mapping *mapping_at(struct walk *walk, uint64_t pc)
{
	const struct mapping *last = walk->mapping;
	if (!last || pc < last->start || pc >= last->end)
		walk->mapping = address_space_find(walk->space, pc);
	return walk->mapping;
}

/* The call from the frame that was just entered overwrote it. */
static inline void forget_link_register(struct walk *walk)
{
	int link = walk->arch->frame_rules->link_register;
	if (link != NO_DWARF_NUMBER)
		frame_set_register(&walk->state, (unsigned)link,
		                   (struct frame_value){ .status = STACK_READ_ABSENT });
}

/*
 * Adds frames for as long as each follows from a plain rule that is already known, and passes every check.
 * It changes nothing for any other step, which is left to the general way.
 */
void take_plain_steps(struct walk *walk, struct user_stack *out);
