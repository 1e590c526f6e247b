#include "host/unwind/go_assembly.h"

#include <fnmatch.h>

#include "host/base/vec.h"
#include "host/unwind/simulation.h"

#define MAX_FUNCTION_SIZE (256 * KIB)

/* What holds on every path to an instruction. Offsets are from the first stack pointer. */
struct facts {
	uint64_t stack_registers; /* Those that have an offset. */
	int32_t offsets[FRAME_REGISTERS];
	uint64_t link_registers; /* Those that hold the return address. */
	bool has_slot;
	int32_t slot;
};

struct go_assembly {
	uint64_t entry, size;
	struct go_frame
		frames[]; /* Two for each byte: before an instruction, and in a call that ends there. */
};

struct assembly_reading {
	const struct code *code;
	const struct go_table *table;
	struct go_assembly *assembly;
	unsigned sp;
	bool calls_c;
	struct map facts; /* By address. */
	VEC(uint64_t) pending;
};

static bool has(uint64_t registers, unsigned reg)
{
	return reg < FRAME_REGISTERS && registers & BIT(reg);
}

static void forget(struct facts *facts, uint64_t registers)
{
	facts->stack_registers &= ~registers;
	facts->link_registers &= ~registers;
}

static void apply_effect(struct facts *facts, const struct effect *effect)
{
	bool is_on_stack = has(facts->stack_registers, effect->base);
	int32_t place = is_on_stack ? (int32_t)((int64_t)facts->offsets[effect->base] + effect->offset) : 0;
	bool is_slot = is_on_stack && facts->has_slot && place == facts->slot;
	if (effect->kind == EFFECT_STORE) {
		bool stores_link = has(facts->link_registers, effect->reg);
		if (is_slot) {
			facts->has_slot = stores_link;
		} else if (is_on_stack && stores_link && !facts->has_slot) {
			facts->has_slot = true;
			facts->slot = place;
		}
		return;
	}
	if (effect->reg >= FRAME_REGISTERS)
		return;
	bool is_link = is_slot;
	if (effect->kind == EFFECT_SET)
		is_link = !effect->offset && has(facts->link_registers, effect->base);
	forget(facts, BIT(effect->reg));
	if (is_link)
		facts->link_registers |= BIT(effect->reg);
	if (effect->kind == EFFECT_SET && is_on_stack) {
		facts->stack_registers |= BIT(effect->reg);
		facts->offsets[effect->reg] = place;
	}
}

static struct facts facts_after(const struct assembly_reading *reading, const struct facts *before,
                                const struct instruction *instruction)
{
	const unsigned sp = reading->sp;
	assert(sp < 64);
	struct facts facts = *before;
	for (size_t i = 0; i < instruction->effect_count; i++)
		apply_effect(&facts, &instruction->effects[i]);
	if (!is_call(instruction))
		forget(&facts, instruction->clobbers);
	else if (reading->calls_c)
		forget(&facts, instruction->clobbers & ~BIT(sp));
	else
		forget(&facts, ~BIT(sp));
	bool has_popped = has(facts.stack_registers & before->stack_registers, sp) &&
	                  facts.offsets[sp] > before->offsets[sp];
	if (has_popped && facts.slot < facts.offsets[sp])
		facts.has_slot = false;
	return facts;
}

/* Returns whether a fact was lost. None is ever gained, so the reading ends. */
static bool keep_common(struct facts *facts, const struct facts *other)
{
	const struct facts before = *facts;
	facts->link_registers &= other->link_registers;
	facts->stack_registers &= other->stack_registers;
	for (uint64_t left = facts->stack_registers; left;) {
		unsigned reg = mask_pop(&left);
		if (facts->offsets[reg] != other->offsets[reg])
			facts->stack_registers &= ~BIT(reg);
	}
	facts->has_slot &= other->has_slot && facts->slot == other->slot;
	return facts->link_registers != before.link_registers ||
	       facts->stack_registers != before.stack_registers || facts->has_slot != before.has_slot;
}

static void reach(struct assembly_reading *reading, uint64_t address, const struct facts *facts)
{
	const struct go_assembly *assembly = reading->assembly;
	struct facts *known = map_get(&reading->facts, address, 0);
	/* After its stack has grown, a function starts again, with the link register put back. */
	if (address - assembly->entry >= assembly->size || (known && address == assembly->entry))
		return;
	if (!known)
		map_put(&reading->facts, address, 0, must_memdup(facts, sizeof(*facts)));
	if (!known || keep_common(known, facts))
		vec_push(&reading->pending, address);
}

static uint8_t first_of(uint64_t registers, int preferred)
{
	if (preferred != NO_DWARF_NUMBER && has(registers, (unsigned)preferred))
		return (uint8_t)preferred;
	return registers ? (uint8_t)mask_pop(&registers) : NO_REGISTER;
}

static struct go_frame frame_of(const struct assembly_reading *reading, const struct facts *facts)
{
	struct go_frame frame = {
		.is_reached = true,
		.base = first_of(facts->stack_registers, (int)reading->sp),
		.link = first_of(facts->link_registers, reading->code->arch->frame_rules->link_register),
		.has_slot = facts->has_slot,
		.slot = facts->slot,
	};
	if (frame.base != NO_REGISTER)
		frame.offset = (int32_t)-(int64_t)facts->offsets[frame.base];
	/* A prologue may store the link register first, and a sample has nothing below the stack pointer. */
	if (frame.base == reading->sp && frame.slot < facts->offsets[reading->sp])
		frame.has_slot = false;
	return frame;
}

/* Code may follow such a call, as if it had returned with the link register unchanged. */
static bool never_returns(const struct assembly_reading *reading, const struct instruction *call)
{
	struct go_function callee;
	return call->flow == FLOW_CALL && go_function_at(reading->table, call->target, &callee) &&
	       !fnmatch("@(*.panicUnaligned|runtime.abort|runtime.throw)", callee.name, FNM_EXTMATCH);
}

static void visit(struct assembly_reading *reading, uint64_t address)
{
	struct go_assembly *assembly = reading->assembly;
	const struct facts before = *(const struct facts *)map_get(&reading->facts, address, 0);
	const struct instruction instruction = code_decode(reading->code, address);
	const struct facts after = facts_after(reading, &before, &instruction);
	const uint64_t next = address + instruction.length;
	assembly->frames[2 * (address - assembly->entry)] = frame_of(reading, &before);
	if (instruction.flow == FLOW_TRAP)
		return;
	if ((is_call(&instruction) || instruction.is_light_call) &&
	    next - 1 - assembly->entry < assembly->size)
		assembly->frames[2 * (next - 1 - assembly->entry) + 1] = frame_of(reading, &after);
	if (instruction.condition != UNCONDITIONAL)
		reach(reading, next, &before);
	/* The decoder takes a jump after a pop for a tail call, which it need not be. */
	if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP ||
	    instruction.flow == FLOW_TAIL_CALL)
		reach(reading, instruction.target, &after);
	if (instruction.flow == FLOW_NEXT || instruction.flow == FLOW_PADDING ||
	    instruction.flow == FLOW_BRANCH ||
	    (is_call(&instruction) && !never_returns(reading, &instruction)))
		reach(reading, next, &after);
}

struct go_assembly *go_assembly_read(const struct code *code, const struct go_table *table,
                                     const struct go_function *function, bool calls_c)
{
	uint64_t size = function->end - function->entry;
	if (size > MAX_FUNCTION_SIZE)
		size = 0;
	struct go_assembly *assembly = must_calloc(1, sizeof(*assembly) + 2 * size * sizeof(struct go_frame));
	assembly->entry = function->entry;
	assembly->size = size;
	struct assembly_reading reading = { .code = code,
		                            .table = table,
		                            .assembly = assembly,
		                            .sp = stack_pointer_number(code->arch),
		                            .calls_c = calls_c };
	struct facts first = { .stack_registers = BIT(reading.sp) };
	int link = code->arch->frame_rules->link_register;
	if (link == NO_DWARF_NUMBER)
		first.has_slot = true;
	else
		first.link_registers = BIT(link);
	reach(&reading, function->entry, &first);
	while (reading.pending.count)
		visit(&reading, reading.pending.items[--reading.pending.count]);
	map_free_with_values(&reading.facts);
	vec_free(&reading.pending);
	return assembly;
}

struct go_frame go_assembly_frame(const struct go_assembly *assembly, uint64_t address, bool is_in_call)
{
	if (address - assembly->entry >= assembly->size)
		return (struct go_frame){ 0 };
	return assembly->frames[2 * (address - assembly->entry) + is_in_call];
}
