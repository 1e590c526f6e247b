/* Finds all of one function's code, and its frame at each instruction, from its start. */
#pragma once

#include "host/code/piece.h"

/* A call after which the function goes on only if the callee returns. Nothing else shows that it does. */
struct assumed_return {
	uint64_t callee, address;
	bool is_unlikely; /* The caller saves nothing, so it never returns itself. */
};

/* Zero it once, use it for many functions, and then release it. */
struct outline {
	struct outline_facts {
		uint64_t end;
		uint64_t tail_call; /* The target of one, or 0. */
		bool returns, has_open_jump, saves_link, has_direct_call;
		bool may_go_on; /* Code after `end` may be the target of one of its jumps. */
		uint16_t lost;  /* As in struct frame_tracker. */
	} facts;
	VEC(uint64_t) callees; /* With their mode bits. */
	VEC(struct assumed_return) assumed_returns;

	/* Used only while a function is followed. */
	struct code_piece piece;
	lead_list leads, far_jumps, unproven, rejected;
};

/*
 * Claims the function's code. False, with nothing claimed, if it cannot be a function with the bounds' basis.
 * `sure_end` is how far it is known to reach.
 */
bool outline_function(struct outline *outline, const struct piece_bounds *bounds, uint64_t sure_end);
void outline_release(struct outline *outline);

/* The first free place from `address` on that is neither padding nor likely to be data; or `limit`. */
uint64_t next_unclaimed(struct sheet *sheet, uint64_t address, uint64_t limit, uint8_t mode);
