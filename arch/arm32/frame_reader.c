#include "arch/arm32/frame_reader.h"

#include "arch/arm32/infer_set.h"

#define LONGEST_FUNCTION 0x10000
#define MAX_PROLOGUES 32
#define MAX_LIKELY_PROLOGUES 4 /* Those that are not in a literal pool. */
#define CALLEE_SAVED 0x0ff0    /* r4 to r11 */
#define ARGUMENTS 0x000f

/* A halfword that would start a wide instruction is one's second half if an odd run of such precedes it. */
static bool starts_instruction(struct cursor code, uint32_t pointer)
{
	uint32_t run = 0;
	while (pointer & THUMB_BIT && run < 64 &&
	       code_bits(code, pointer - THUMB_BIT - 2 * (run + 1), 2) >= THUMB_FIRST_WIDE)
		run++;
	return run % 2 == 0;
}

struct pointer_search {
	struct code_reader *reader;
	struct cursor code;
	uint32_t pointer;
	bool is_return_address;
	uint32_t prologues[MAX_PROLOGUES]; /* The nearest pushes of lr before it. */
	size_t count;
};

static uint32_t pushed_at(struct cursor code, uint32_t pointer)
{
	struct arm_instruction instruction = arm_instruction_at(code, pointer);
	return instruction.condition == ARM_ALWAYS ? stacked_registers(&instruction, ARM_STORE) : 0;
}

static void find_prologues(struct pointer_search *search)
{
	uint32_t step = search->pointer & THUMB_BIT ? 2 : 4, likely = 0;
	for (uint32_t back = search->is_return_address ? step : 0;
	     back <= search->pointer && back < LONGEST_FUNCTION && search->count < MAX_PROLOGUES &&
	     likely < MAX_LIKELY_PROLOGUES;
	     back += step) {
		uint32_t at = search->pointer - back;
		if (pushed_at(search->code, at) & BIT(ARM_LR) &&
		    (starts_instruction(search->code, at) || is_literal(search->reader, at - 2))) {
			search->prologues[search->count++] = at;
			likely += !is_literal(search->reader, at);
		}
	}
}

/* A variadic function, or one with an argument split between registers and stack, makes room before its push.
 */
static int32_t room_before(struct cursor code, uint32_t prologue)
{
	uint32_t size = prologue & THUMB_BIT && starts_instruction(code, prologue - 2) ? 2 : 4;
	struct arm_instruction before = arm_instruction_at(code, prologue - size);
	uint32_t pushed = stacked_registers(&before, ARM_STORE);
	if (pushed && !(pushed & ~(uint32_t)ARGUMENTS))
		return -before.writeback;
	bool lowers_sp = before.operation == ARM_ADD && before.registers[0] == ARM_SP &&
	                 before.base == ARM_SP && before.offset < 0 && before.offset >= -16;
	return lowers_sp ? -before.offset : 0;
}

/* The state at the goal is in terms of the prologue's registers, and is needed the other way round. */
static bool invert(const struct arm_paths *paths, int32_t caller_sp, struct frame_layout *out)
{
	const struct arm_path *here = &paths->at_goal;
	uint8_t base = ARM_SP;
	if (paths->has_moving_sp) {
		uint8_t usual = here->pointer & THUMB_BIT ? ARM_R7 : ARM_FP, other = ARM_R7 + ARM_FP - usual;
		base = is_sum_of(here->registers[usual], ARM_SP) ? usual : other;
	}
	if (!is_sum_of(here->registers[base], ARM_SP))
		return false;
	int64_t origin = here->registers[base].offset;
	struct known_value sp = here->registers[ARM_SP];
	*out = (struct frame_layout){ 0 };
	for (unsigned reg = 0; reg < ARM_PC; reg++) {
		/* This is only the first path to get here. A loop's next round may have changed a saved
		 * register. */
		bool is_saved = here->saved_at[reg] != NOT_SAVED &&
		                (!is_sum_of(sp, ARM_SP) || here->saved_at[reg] >= sp.offset);
		if (!is_saved && is_unchanged(here->registers[reg], reg))
			out->registers[reg] = here->registers[reg];
		else if (is_saved)
			out->registers[reg] = (struct known_value){ VALUE_LOADED, base,
				                                    (int32_t)(here->saved_at[reg] - origin) };
	}
	out->registers[ARM_SP] = (struct known_value){ VALUE_SUM, base, (int32_t)(caller_sp - origin) };
	out->return_address = out->registers[ARM_LR];
	return out->return_address.kind != VALUE_UNKNOWN;
}

static bool read_from_prologue(const struct pointer_search *search, bool may_pass_calls,
                               struct frame_layout *out)
{
	for (size_t i = 0; i < search->count; i++) {
		struct arm_paths paths = { .goal = search->pointer,
			                   .goal_follows_call = search->is_return_address };
		follow_paths(search->reader, search->prologues[i], &paths);
		bool returns = paths.returned && is_unchanged(paths.at_return.registers[ARM_PC], ARM_LR) &&
		               is_sum_of(paths.at_return.registers[ARM_SP], ARM_SP);
		/* Data can look like a push, and a push like data. A matching return settles it. */
		bool is_doubtful = paths.returned || paths.returned_elsewhere ||
		                   is_literal(search->reader, search->prologues[i]);
		if (!paths.reached_goal || (!returns && is_doubtful))
			continue;
		int32_t caller_sp = returns ? paths.at_return.registers[ARM_SP].offset
		                            : room_before(search->code, search->prologues[i]);
		return (may_pass_calls || !paths.at_goal.has_called) && invert(&paths, caller_sp, out);
	}
	return false;
}

static bool matches_prologue(const struct pointer_search *search, const struct arm_path *at_return)
{
	uint32_t restored = 0;
	for (unsigned reg = 0; reg < ARM_REGISTERS; reg++)
		restored |= (uint32_t)(at_return->registers[reg].kind == VALUE_LOADED) << reg;
	for (size_t i = 0; i < search->count; i++)
		if (!is_literal(search->reader, search->prologues[i]))
			return !((pushed_at(search->code, search->prologues[i]) ^ restored) & CALLEE_SAVED);
	return false;
}

static bool take_return(const struct arm_path *at_return, struct frame_layout *out)
{
	*out = (struct frame_layout){ .return_address = at_return->registers[ARM_PC] };
	for (size_t reg = 0; reg < ARM_PC; reg++)
		out->registers[reg] = at_return->registers[reg];
	return true;
}

/*
 * Running on to the return proves the frame, unless a call on the way never returns: what follows that is
 * another function's. So past a call, the result must be lr as it is now, or agree with a prologue.
 */
static bool read_frame(struct pointer_search *search, bool needs_proof, struct frame_layout *out)
{
	bool is_return_address = search->is_return_address;
	struct arm_paths ahead = { .stops_at_calls = true, .stops_at_return = true };
	if (!is_return_address)
		follow_paths(search->reader, search->pointer, &ahead);
	if (ahead.returned)
		return take_return(&ahead.at_return, out);
	bool prologue_is_ahead = ahead.saw_prologue, makes_calls = is_return_address || ahead.saw_call;

	ahead = (struct arm_paths){ .stops_at_return = true, .starts_after_call = is_return_address };
	follow_paths(search->reader, search->pointer, &ahead);
	if (ahead.returned && is_unchanged(ahead.at_return.registers[ARM_PC], ARM_LR))
		return take_return(&ahead.at_return, out);

	if (needs_proof)
		return false;
	find_prologues(search);
	if (prologue_is_ahead)
		search->count = search->count && search->prologues[0] == search->pointer;
	if (read_from_prologue(search, makes_calls, out))
		return true;
	return ahead.returned && matches_prologue(search, &ahead.at_return) &&
	       take_return(&ahead.at_return, out);
}

static bool read_at(struct cursor code, uint32_t pointer, bool is_return_address, bool needs_proof,
                    struct frame_layout *out)
{
	struct pointer_search search = { .reader = code_reader_new(code),
		                         .code = code,
		                         .pointer = pointer,
		                         .is_return_address = is_return_address };
	if (!search.reader)
		return false;
	bool found = read_frame(&search, needs_proof, out);
	code_reader_free(search.reader);
	return found;
}

static bool is_same(struct known_value a, struct known_value b)
{
	return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

bool arm_read_frame(struct cursor code, bool has_mode, bool is_return_address, bool needs_proof,
                    struct frame_layout *out)
{
	uint32_t pointer = (uint32_t)code.pos;
	if (has_mode || arm_infer_pointer(code, &pointer))
		return read_at(code, pointer, is_return_address, needs_proof, out);
	if (needs_proof)
		return false;
	/* Where the two sets meet, the likelier reading holds if the other gives no different frame. */
	struct frame_layout other;
	if (!read_at(code, pointer, false, false, out))
		return false;
	if (!read_at(code, pointer ^ THUMB_BIT, false, false, &other))
		return true;
	return is_same(out->return_address, other.return_address) &&
	       is_same(out->registers[ARM_SP], other.registers[ARM_SP]);
}
