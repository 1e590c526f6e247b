#include "host/unwind/simulation.h"

#include "host/base/map.h"
#include "host/base/vec.h"

#define CALLEE_BUDGET 300
#define MAX_OFFSET (1 << 28)

static const struct tracked unknown = { .base = BASE_UNKNOWN };

struct instruction code_decode(const struct code *code, uint64_t address)
{
	struct cursor bytes = code->place.code;
	cursor_seek(&bytes, bytes.pos + (address - code->place.address));
	/* A PLT may have a segment of its own. */
	struct code_place other;
	uint64_t offset;
	if (!cursor_left(&bytes)) {
		if (!image_offset_of(code->image, address, &offset) ||
		    !image_code_at(code->image, offset, &other))
			return (struct instruction){ .flow = FLOW_TRAP };
		bytes = other.code;
	}
	return code->arch->frame_rules->instructions->decode(bytes, address);
}

static unsigned code_sp(const struct code *code)
{
	return stack_pointer_number(code->arch);
}

struct path path_starting_at(uint64_t address)
{
	struct path path = { .address = address };
	for (uint8_t reg = 0; reg < FRAME_REGISTERS; reg++)
		path.registers[reg].base = reg;
	return path;
}

static struct tracked plus(struct tracked value, int32_t offset)
{
	int32_t *part = value.is_saved ? &value.addend : &value.offset;
	int64_t sum = (int64_t)*part + offset;
	if (value.base == BASE_UNKNOWN || sum > MAX_OFFSET || sum < -MAX_OFFSET)
		return unknown;
	*part = (int32_t)sum;
	return value;
}

static size_t find_slot(const struct path *path, int32_t offset)
{
	size_t index = 0;
	while (index < path->slot_count && path->slots[index].offset != offset)
		index++;
	return index;
}

static struct tracked load(const struct path *path, unsigned sp, struct tracked address)
{
	if (address.base == BASE_UNKNOWN || address.is_saved)
		return unknown;
	size_t index = find_slot(path, address.offset);
	if (address.base == sp && index < path->slot_count)
		return path->slots[index].value;
	address.is_saved = true;
	return address;
}

struct tracked path_top_of_stack(const struct path *path, unsigned sp)
{
	return load(path, sp, path->registers[sp]);
}

/* A prologue comes first, so what does not fit is a local variable or an argument. */
static void store(struct path *path, unsigned sp, struct tracked address, struct tracked value)
{
	size_t index = find_slot(path, address.offset);
	if (!is_offset_from(address, sp) || index == MAX_SLOTS)
		return;
	path->slots[index] = (struct stack_slot){ address.offset, value };
	if (index == path->slot_count)
		path->slot_count++;
}

static void apply_effects(struct path *path, unsigned sp, const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		struct tracked sum = plus(path->registers[effect->base], effect->offset);
		if (effect->kind == EFFECT_STORE)
			store(path, sp, sum,
			      effect->reg == NO_REGISTER ? unknown : path->registers[effect->reg]);
		else
			path->registers[effect->reg] =
				effect->kind == EFFECT_LOAD ? load(path, sp, sum) : sum;
	}
	for (uint64_t left = instruction->clobbers; left;)
		path->registers[mask_pop(&left)] = unknown;
}

struct callee {
	unsigned sp;
	bool returns, may_return;
	uint16_t popped_arguments;
};

static enum path_verdict visit_callee(void *context, const struct path *path,
                                      const struct instruction *instruction)
{
	struct callee *callee = context;
	if (instruction->flow != FLOW_RETURN && instruction->flow != FLOW_TAIL_CALL)
		return PATH_GOES_ON;
	struct tracked sp = path->registers[callee->sp];
	bool is_balanced = is_first_value(sp, callee->sp);
	callee->may_return |= is_balanced || !is_offset_from(sp, callee->sp);
	callee->returns = is_balanced && instruction->flow == FLOW_RETURN;
	callee->popped_arguments = callee->returns ? instruction->popped_arguments : 0;
	return callee->returns ? SIMULATION_ENDS : PATH_ENDS;
}

// NOLINTBEGIN(misc-no-recursion): a nested simulation starts no other.

/* With a link register there is no need: a path that runs on into another function has lost its return
 * address. */
static struct callee examine_callee(const struct simulation *outer, const struct instruction *call)
{
	struct callee callee = { .sp = code_sp(outer->code), .may_return = true };
	if (outer->is_nested || call->flow != FLOW_CALL ||
	    outer->code->arch->frame_rules->link_register != NO_DWARF_NUMBER)
		return callee;
	callee.may_return = false;
	struct simulation inner = { outer->code, CALLEE_BUDGET, visit_callee, &callee, .is_nested = true };
	struct path first = path_starting_at(call->target);
	simulate(&inner, &first);
	callee.may_return |= inner.is_partial || inner.has_conflict;
	return callee;
}

bool path_pass_call(const struct simulation *simulation, struct path *path, const struct instruction *call)
{
	struct callee callee = examine_callee(simulation, call);
	struct tracked *sp = &path->registers[callee.sp];
	if (is_offset_from(*sp, callee.sp) && !callee.returns) {
		uint32_t alignment = simulation->code->arch->frame_rules->instructions->call_alignment;
		path->highest_call = path->has_called ? MAX_OF(path->highest_call, sp->offset) : sp->offset;
		path->has_called = true;
		path->call_remainders |= 1U << (uint32_t)sp->offset % alignment;
	}
	*sp = plus(*sp, callee.popped_arguments);
	path->follows_call = !callee.returns;
	return callee.may_return;
}

static bool follow_table(const struct code *code, const struct instruction *jump, uint64_t *target)
{
	struct cursor file = image_bytes(code->image);
	uint64_t offset;
	if (!image_offset_of(code->image, jump->target, &offset))
		return false;
	cursor_seek(&file, offset);
	/* Every case of a switch has the same frame, so the first stands for them all. */
	*target = jump->table_base + (uint64_t)(int32_t)cursor_uint(&file, 4);
	return !file.failed;
}

struct arrival {
	struct tracked sp;
	bool has_called;
};

struct path_search {
	struct simulation *simulation;
	unsigned sp;
	VEC(struct path) pending;
	VEC(struct path) after_calls; /* They wait for the paths that are certain. */
	struct map seen;              /* By address, the first arrival there. */
	struct arrival *arrivals;
};

/* A path that differs from a certain one has come through a call that never returns. */
static bool conflicts(const struct arrival *first, const struct path *path, struct tracked sp)
{
	return !tracked_equal(first->sp, sp) &&
	       (first->has_called || !path->has_called || sp.base != first->sp.base);
}

/* Moves the path past an instruction whose effects it has had. False where it ends. */
static bool advance(struct path_search *search, struct path *path, const struct instruction *instruction)
{
	uint64_t here = path->address;
	path->address += instruction->length;
	path->follows_call = false;
	switch (instruction->flow) {
	case FLOW_NEXT:
	case FLOW_PADDING:
		return true;
	case FLOW_BRANCH:
		/* A loop goes first, so that one which moves the stack pointer shows before any return. */
		vec_push(&search->pending, *path);
		*(instruction->target <= here ? &path->address
		                              : &search->pending.items[search->pending.count - 1].address) =
			instruction->target;
		return true;
	case FLOW_JUMP:
		path->address = instruction->target;
		return true;
	case FLOW_CALL:
	case FLOW_INDIRECT_CALL:
		if (path_pass_call(search->simulation, path, instruction))
			vec_push(&search->after_calls, *path);
		return false;
	case FLOW_TABLE:
	case FLOW_UNKNOWN_JUMP:
		search->simulation->is_partial = true;
		return instruction->flow == FLOW_TABLE &&
		       follow_table(search->simulation->code, instruction, &path->address);
	default:
		return false;
	}
}

/* False when the whole simulation is over. */
static bool follow(struct path_search *search, struct path *path)
{
	struct simulation *simulation = search->simulation;
	for (;;) {
		const struct arrival *earlier = map_get(&search->seen, path->address, 0);
		if (earlier) {
			simulation->has_conflict |= conflicts(earlier, path, path->registers[search->sp]);
			return true;
		}
		if (search->seen.count == simulation->budget) {
			simulation->is_partial = true;
			return false;
		}
		struct instruction instruction = code_decode(simulation->code, path->address);
		if (path->follows_call && instruction.flow == FLOW_PADDING &&
		    simulation->code->arch->frame_rules->link_register == NO_DWARF_NUMBER) {
			simulation->is_partial = true; /* The function may well have ended. */
			return true;
		}
		struct arrival *arrival = &search->arrivals[search->seen.count];
		*arrival = (struct arrival){ path->registers[search->sp], path->has_called };
		map_put(&search->seen, path->address, 0, arrival);
		bool leaves = instruction.flow == FLOW_RETURN || instruction.flow == FLOW_TAIL_CALL;
		if (leaves)
			apply_effects(path, search->sp, &instruction);
		enum path_verdict verdict = simulation->visit(simulation->context, path, &instruction);
		if (verdict != PATH_GOES_ON || leaves)
			return verdict != SIMULATION_ENDS;
		apply_effects(path, search->sp, &instruction);
		if (!advance(search, path, &instruction))
			return true;
	}
}

void simulate(struct simulation *simulation, const struct path *first)
{
	struct path_search search = { simulation, code_sp(simulation->code),
		                      .arrivals = must_reallocarray(NULL, simulation->budget,
		                                                    sizeof(struct arrival)) };
	struct path path = *first;
	for (size_t resumed = 0; follow(&search, &path);) {
		if (search.pending.count)
			path = search.pending.items[--search.pending.count];
		else if (resumed < search.after_calls.count)
			path = search.after_calls.items[resumed++];
		else
			break;
	}
	vec_free(&search.pending);
	vec_free(&search.after_calls);
	map_free(&search.seen);
	free(search.arrivals);
}

// NOLINTEND(misc-no-recursion)
