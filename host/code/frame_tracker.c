#include "host/code/frame_tracker.h"

#define UNKNOWN_DEPTH INT32_MIN
#define MAX_DEPTH (1 << 28)

struct frame_tracker tracker_at_start(void)
{
	return (struct frame_tracker){ .fp_depth = UNKNOWN_DEPTH, .copy = NO_REGISTER, .link = LINK_INTACT };
}

static int32_t depth_of(const struct frame_tracker *frame, const struct frame_convention *convention,
                        const struct effect *effect)
{
	int64_t depth = UNKNOWN_DEPTH;
	if (effect->base == convention->sp)
		depth = frame->sp_depth;
	else if (effect->base == convention->fp)
		depth = frame->fp_depth;
	else if (effect->base == frame->copy)
		depth = frame->copy_depth;
	if (depth == UNKNOWN_DEPTH)
		return UNKNOWN_DEPTH;
	depth -= effect->offset;
	return depth > -MAX_DEPTH && depth < MAX_DEPTH ? (int32_t)depth : UNKNOWN_DEPTH;
}

static void set_register(struct frame_tracker *frame, const struct frame_convention *convention, unsigned reg,
                         int32_t depth)
{
	assert(reg < SHAPE_REGISTERS);
	if (reg == convention->link)
		frame->link = LINK_REUSED;
	if (!frame->slots[reg])
		frame->lost |= (uint16_t)(convention->preserved & BIT(reg));
	if (reg == convention->sp) {
		frame->sp_depth = depth;
	} else if (reg == convention->fp) {
		frame->fp_depth = depth;
	} else if (depth != UNKNOWN_DEPTH || reg == frame->copy) {
		frame->copy = (uint8_t)reg;
		frame->copy_depth = depth;
	}
}

static bool is_in_slot(const struct frame_tracker *frame, unsigned reg, int32_t depth)
{
	return frame->slots[reg] && depth == frame->slots[reg] * SLOT_SIZE;
}

static bool holds_first_value(const struct frame_tracker *frame, const struct frame_convention *convention,
                              unsigned reg)
{
	if (reg == convention->link)
		return frame->link == LINK_INTACT;
	return reg < SHAPE_REGISTERS && convention->preserved & ~frame->lost & BIT(reg);
}

static void store(struct frame_tracker *frame, const struct frame_convention *convention, unsigned reg,
                  int32_t depth)
{
	if (is_in_slot(frame, convention->link, depth))
		frame->slots[convention->link] = 0;
	int32_t least = reg == convention->link ? INT16_MIN : 0;
	bool can_be_slot =
		depth % SLOT_SIZE == 0 && depth / SLOT_SIZE >= least && depth / SLOT_SIZE <= INT16_MAX;
	if (can_be_slot && holds_first_value(frame, convention, reg) && !frame->slots[reg])
		frame->slots[reg] = (int16_t)(depth / SLOT_SIZE);
}

static void apply_effect(struct frame_tracker *frame, const struct frame_convention *convention,
                         const struct effect *effect)
{
	int32_t depth = depth_of(frame, convention, effect);
	if (effect->kind == EFFECT_SET) {
		set_register(frame, convention, effect->reg, depth);
	} else if (effect->kind == EFFECT_LOAD) {
		set_register(frame, convention, effect->reg, UNKNOWN_DEPTH);
		if (effect->reg == convention->link && is_in_slot(frame, effect->reg, depth))
			frame->link = LINK_INTACT;
	} else if (effect->base == convention->sp) {
		store(frame, convention, effect->reg, depth);
	}
}

static bool uses_frame_pointer(const struct frame_tracker *frame, const struct frame_convention *convention)
{
	return convention->basis == BY_FRAME_POINTER && frame->fp_depth != UNKNOWN_DEPTH &&
	       frame->slots[convention->fp];
}

static void follow_link(struct frame_tracker *frame, const struct frame_convention *convention,
                        const struct instruction *instruction)
{
	if (is_call(instruction))
		frame->link = LINK_SPOILT_BY_CALL;
	else if (instruction->pops_link)
		frame->link = LINK_INTACT;
	else if (instruction->pushes_link || written_registers(instruction) & BIT(convention->link))
		frame->link = LINK_REUSED;
}

bool tracker_apply(struct frame_tracker *frame, const struct frame_convention *convention,
                   const struct instruction *instruction)
{
	if (convention->basis == BY_NOTHING) {
		follow_link(frame, convention, instruction);
		return true;
	}
	int32_t depth_before = frame->sp_depth;
	for (const struct effect *effect = instruction->effects;
	     effect < instruction->effects + instruction->effect_count; effect++) {
		/* No merge checks what other registers hold, and such a function may move sp by any amount.
		 */
		if (convention->basis == BY_STACK_POINTER && effect->kind == EFFECT_SET &&
		    effect->reg == convention->sp && effect->base != convention->sp)
			return false;
		apply_effect(frame, convention, effect);
	}
	for (uint64_t left = instruction->clobbers; left;)
		set_register(frame, convention, mask_pop(&left), UNKNOWN_DEPTH);
	if (is_call(instruction))
		frame->link = LINK_SPOILT_BY_CALL;
	if (frame->sp_depth != depth_before && frame->sp_depth != UNKNOWN_DEPTH)
		for (unsigned reg = 0; reg < SHAPE_REGISTERS; reg++)
			if (frame->slots[reg] * SLOT_SIZE > frame->sp_depth)
				frame->slots[reg] = 0;
	bool has_base = uses_frame_pointer(frame, convention) || frame->sp_depth >= 0;
	return has_base && (frame->link == LINK_INTACT || frame->slots[convention->link]);
}

void tracker_recognize_return(const struct frame_tracker *frame, const struct frame_convention *convention,
                              struct instruction *instruction)
{
	struct effect load = { EFFECT_LOAD, convention->link, convention->sp, instruction->target_slot };
	if (!instruction->has_target_slot || !is_in_slot(frame, load.reg, depth_of(frame, convention, &load)))
		return;
	instruction->flow = FLOW_RETURN;
	add_effect(instruction, load.kind, load.reg, load.base, load.offset);
}

void tracker_pass_branch(struct frame_tracker *frame, const struct frame_convention *convention)
{
	frame->copy = NO_REGISTER;
	if (uses_frame_pointer(frame, convention))
		frame->sp_depth = UNKNOWN_DEPTH;
}

struct frame_shape tracker_shape(const struct frame_tracker *frame, const struct frame_convention *convention)
{
	if (convention->basis == BY_NOTHING)
		return UNKNOWN_SHAPE;
	struct frame_shape shape = { .base = convention->sp, .size = frame->sp_depth };
	if (uses_frame_pointer(frame, convention))
		shape = (struct frame_shape){ .base = convention->fp, .size = frame->fp_depth };
	memcpy(shape.slots, frame->slots, sizeof(shape.slots));
	return shape;
}

bool tracker_can_return(const struct frame_tracker *frame, const struct frame_convention *convention)
{
	return frame->link == LINK_INTACT && (convention->basis == BY_NOTHING || !frame->sp_depth);
}

bool tracker_is_empty(const struct frame_tracker *frame, const struct frame_convention *convention)
{
	return tracker_can_return(frame, convention) && !frame->slots[convention->link];
}
