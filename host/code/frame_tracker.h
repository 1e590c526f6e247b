/* Follows the frame along one path from a function's start, an instruction at a time. */
#pragma once

#include "host/code/frame_shape.h"

/* What a whole function's frames are measured from, in the order that they are tried. */
enum frame_basis {
	BY_STACK_POINTER,
	BY_FRAME_POINTER, /* Once it is set. */
	BY_NOTHING,       /* Only the link register is followed, which shows where the function ends. */
};

struct frame_convention {
	enum frame_basis basis;
	uint8_t sp, fp, link;
	uint16_t preserved;
};

enum link_register_state {
	LINK_INTACT, /* It holds the return address. */
	LINK_SPOILT_BY_CALL,
	LINK_REUSED,
};

/* A depth is how far below the CFA a register points. */
struct frame_tracker {
	int32_t sp_depth, fp_depth;
	int32_t copy_depth; /* Of the last other register that was set from those. */
	uint8_t copy;
	uint8_t link;  /* An enum link_register_state. */
	uint16_t lost; /* The preserved registers that were overwritten without being saved. */
	int16_t slots[SHAPE_REGISTERS];
};

struct frame_tracker tracker_at_start(void);
/* False if the basis cannot describe the frame after it. */
bool tracker_apply(struct frame_tracker *frame, const struct frame_convention *convention,
                   const struct instruction *instruction);
/* Turns a jump through the word in which the link register was saved into the return that it is. */
void tracker_recognize_return(const struct frame_tracker *frame, const struct frame_convention *convention,
                              struct instruction *instruction);
/* For a path that other paths may join: keeps only what its shape, which they must share, says. */
void tracker_pass_branch(struct frame_tracker *frame, const struct frame_convention *convention);
struct frame_shape tracker_shape(const struct frame_tracker *frame,
                                 const struct frame_convention *convention);
/* Whether the stack and the link register are as the caller left them, as far as the basis shows. */
bool tracker_can_return(const struct frame_tracker *frame, const struct frame_convention *convention);
/* Whether it can, and has saved nothing. */
bool tracker_is_empty(const struct frame_tracker *frame, const struct frame_convention *convention);
