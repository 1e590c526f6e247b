#include "host/unwind/simulation.h"

#include "host/base/vec.h"
#include "host/code/jump_table.h"

#define CALLEE_BUDGET 300
#define MAX_OFFSET (1 << 28)
#define ARRIVAL_CHAINS 1024

static const struct tracked unknown = { .base = BASE_UNKNOWN };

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

const struct stack_slot *slot_holding(const struct path *path, unsigned reg)
{
	for (const struct stack_slot *slot = path->slots; slot < path->slots + path->slot_count; slot++)
		if (is_first_value(slot->value, reg))
			return slot;
	return NULL;
}

bool path_has_lost_link(const struct path *path, unsigned link)
{
	return !is_first_value(path->registers[link], link) && !slot_holding(path, link);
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

/* Assembly code that aligns its stack keeps the old stack pointer in its frame, and pops from there. */
static void note_reload(struct path *path, unsigned sp)
{
	struct tracked *value = &path->registers[sp];
	if (value->is_saved && value->base == sp && !path->reloaded.is_saved) {
		path->reloaded = *value;
		*value = (struct tracked){ .base = BASE_RELOADED };
	}
}

static void apply_effects(struct path *path, unsigned sp, const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		assert(effect->base < FRAME_REGISTERS);
		struct tracked sum = plus(path->registers[effect->base], effect->offset);
		if (effect->kind == EFFECT_SET)
			path->registers[effect->reg] = sum;
		else if (effect->kind == EFFECT_LOAD)
			path->registers[effect->reg] = load(path, sp, sum);
		else if (effect->reg == NO_REGISTER)
			store(path, sp, sum, unknown);
		else
			store(path, sp, sum, path->registers[effect->reg]);
	}
	note_reload(path, sp);
	path->has_popped_link |= instruction->pops_link;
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
	if (!leaves_function(instruction))
		return PATH_GOES_ON;
	struct tracked sp = path->registers[callee->sp];
	bool is_balanced = is_first_value(sp, callee->sp);
	callee->may_return |= is_balanced || !is_offset_from(sp, callee->sp);
	callee->returns = is_balanced && instruction->flow == FLOW_RETURN;
	if (!callee->returns)
		return PATH_ENDS;
	callee->popped_arguments = instruction->popped_arguments;
	return SIMULATION_ENDS;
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
		uint32_t alignment = code_set(simulation->code, path->address)->call_alignment;
		if (!path->has_called || sp->offset > path->highest_call)
			path->highest_call = sp->offset;
		path->has_called = true;
		path->call_remainders |= 1U << (uint32_t)sp->offset % alignment;
	}
	*sp = plus(*sp, callee.popped_arguments);
	path->follows_call = !callee.returns;
	path->has_popped_link = false;
	return callee.may_return;
}

/* The first at an address, under one assumption. */
struct arrival {
	uint64_t address;
	uint8_t assumed;
	uint32_t earlier; /* In its chain, from 1. */
	struct tracked sp;
	bool has_called, holds_link;
};

struct path_search {
	struct simulation *simulation;
	unsigned sp;
	int link;
	VEC(struct path) pending;
	VEC(struct path) after_calls; /* They wait for the paths that are certain. */
	/* Most searches are short, and growing a map for each took longer than they did. */
	struct arrival *arrivals;
	uint32_t arrival_count, chains[ARRIVAL_CHAINS];
};

/* A path that differs from a certain one has come through a call that never returns. */
static bool conflicts(const struct arrival *first, const struct path *path, struct tracked sp)
{
	return !tracked_equal(first->sp, sp) &&
	       (first->has_called || !path->has_called || sp.base != first->sp.base);
}

static size_t chain_of(const struct path *path)
{
	return (path->address ^ path->address / ARRIVAL_CHAINS) % ARRIVAL_CHAINS;
}

static const struct arrival *earlier_arrival(const struct path_search *search, const struct path *path)
{
	for (uint32_t number = search->chains[chain_of(path)]; number;) {
		const struct arrival *arrival = &search->arrivals[number - 1];
		if (arrival->address == path->address && arrival->assumed == path->assumed)
			return arrival;
		number = arrival->earlier;
	}
	return NULL;
}

static void note_arrival(struct path_search *search, const struct path *path)
{
	uint32_t *chain = &search->chains[chain_of(path)];
	struct arrival *arrival = &search->arrivals[search->arrival_count++];
	*arrival = (struct arrival){ path->address, path->assumed, *chain, path->registers[search->sp],
		                     .has_called = path->has_called };
	if (search->link != NO_DWARF_NUMBER)
		arrival->holds_link = is_first_value(path->registers[search->link], (unsigned)search->link);
	*chain = search->arrival_count;
}

static void fork_to(struct path_search *search, const struct path *path, uint64_t address)
{
	vec_push(&search->pending, *path);
	search->pending.items[search->pending.count - 1].address = address;
}

/* The path itself takes the first case. */
static bool follow_table(struct path_search *search, struct path *path, const struct jump_table *table)
{
	const struct image *image = search->simulation->code->image;
	uint64_t target;
	for (unsigned i = 1; i < table->count && jump_table_case(image, table, i, &target); i++)
		fork_to(search, path, target);
	return jump_table_case(image, table, 0, &path->address);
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
		if (instruction->target <= here) {
			fork_to(search, path, path->address);
			path->address = instruction->target;
		} else {
			fork_to(search, path, instruction->target);
		}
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
		return instruction->flow == FLOW_TABLE && follow_table(search, path, &instruction->table);
	default:
		return false;
	}
}

/*
 * Turns a conditional instruction into what it does on this path. A path splits only where the condition
 * matters to the frame, and then keeps to its choice.
 */
static void settle_condition(struct path_search *search, struct path *path, struct instruction *instruction)
{
	uint32_t conditions_before = path->next_conditions;
	take_condition(&path->next_conditions, instruction);
	uint8_t condition = instruction->condition, opposite = condition ^ 1;
	uint64_t written = written_registers(instruction);
	if (instruction->next_conditions)
		return;
	bool may_compare = instruction->flow == FLOW_NEXT && !written && !instruction->effect_count;
	if (condition == UNCONDITIONAL || may_compare) {
		path->assumed = UNCONDITIONAL; /* The flags may change. */
		return;
	}
	if (path->assumed == condition)
		return;
	if (path->assumed == opposite) {
		*instruction = (struct instruction){ .length = instruction->length };
	} else if (instruction->flow == FLOW_JUMP) {
		instruction->flow = FLOW_BRANCH;
	} else if (instruction->flow == FLOW_NEXT && !(written & BIT(search->sp))) {
		*instruction = (struct instruction){ .length = instruction->length, .clobbers = written };
	} else {
		struct path skipping = *path;
		skipping.assumed = opposite;
		skipping.next_conditions = conditions_before;
		vec_push(&search->pending, skipping);
		path->assumed = condition;
	}
}

/* Whether the path has run on past the end of its function, as after a call that never returns. */
static bool has_overrun(struct path_search *search, const struct path *path,
                        const struct instruction *instruction)
{
	struct simulation *simulation = search->simulation;
	if (search->link == NO_DWARF_NUMBER) {
		bool may_have_ended = path->follows_call && instruction->flow == FLOW_PADDING;
		simulation->is_partial |= may_have_ended;
		return may_have_ended;
	}
	if (path->follows_call && code_leads_into_data(simulation->code, path->address))
		return true;
	return instruction->pushes_link &&
	       !is_first_value(path->registers[search->link], (unsigned)search->link);
}

/* False when the whole simulation is over. */
static bool follow(struct path_search *search, struct path *path)
{
	struct simulation *simulation = search->simulation;
	for (;;) {
		const struct arrival *earlier = earlier_arrival(search, path);
		if (earlier) {
			simulation->has_conflict |= conflicts(earlier, path, path->registers[search->sp]);
			simulation->loses_link |=
				earlier->holds_link && path_has_lost_link(path, (unsigned)search->link);
			return true;
		}
		if (search->arrival_count == simulation->budget) {
			simulation->is_partial = true;
			return false;
		}
		struct instruction instruction = *code_decode_once(simulation->code, path->address);
		if (has_overrun(search, path, &instruction))
			return true;
		note_arrival(search, path);
		settle_condition(search, path, &instruction);
		if (path->has_popped_link &&
		    (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_UNKNOWN_JUMP))
			instruction.flow = FLOW_TAIL_CALL;
		bool leaves = leaves_function(&instruction);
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
	struct path_search search = {
		simulation, code_sp(simulation->code), simulation->code->arch->frame_rules->link_register,
		.arrivals = must_reallocarray(NULL, simulation->budget, sizeof(struct arrival))
	};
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
	free(search.arrivals);
}

// NOLINTEND(misc-no-recursion)
