/* The operations are those of DWARF 5, section 2.5.1. */
#include "host/unwind/expression.h"

#include <dwarf.h>

#define MAX_DEPTH 64
#define MAX_OPERATIONS 1000 /* A branch can go backwards. */
#define BRANCH_SIZE 3

struct expression_machine {
	const struct expression_inputs *inputs;
	uint64_t values[MAX_DEPTH];
	size_t depth;
	struct step outcome; /* The first failure sticks. */
};

static uint64_t fail(struct expression_machine *machine, enum step_result result, enum stack_read missing)
{
	if (machine->outcome.result == STEP_OK)
		machine->outcome = (struct step){ result, missing };
	return 0;
}

static uint64_t malformed(struct expression_machine *machine)
{
	return fail(machine, STEP_NO_RULE, STACK_READ_OK);
}

static void push(struct expression_machine *machine, uint64_t value)
{
	if (machine->depth == MAX_DEPTH)
		malformed(machine);
	else
		machine->values[machine->depth++] = wrap_to_word(value, machine->inputs->word_size);
}

static uint64_t peek(struct expression_machine *machine, uint64_t index)
{
	return index < machine->depth ? machine->values[machine->depth - 1 - index] : malformed(machine);
}

static uint64_t pop(struct expression_machine *machine)
{
	return machine->depth ? machine->values[--machine->depth] : malformed(machine);
}

static int64_t as_signed(const struct expression_machine *machine, uint64_t value)
{
	return machine->inputs->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static uint64_t need(struct expression_machine *machine, struct frame_value found)
{
	return found.status == STACK_READ_OK ? found.value : fail(machine, STEP_MISSING, found.status);
}

static uint64_t read_register(struct expression_machine *machine, uint64_t number)
{
	const struct expression_inputs *in = machine->inputs;
	if (number >= FRAME_REGISTERS)
		return malformed(machine);
	return need(machine, frame_register(in->frame, (unsigned)number, in->stack, in->word_size));
}

static uint64_t read_memory(struct expression_machine *machine, uint64_t address, uint64_t size)
{
	const struct expression_inputs *in = machine->inputs;
	if (!size || size > in->word_size)
		return malformed(machine);
	return need(machine, stack_word_at(in->stack, address, in->word_size)) &
	       UINT64_MAX >> (64 - 8 * size);
}

static uint64_t combine(struct expression_machine *machine, unsigned atom, uint64_t a, uint64_t b)
{
	int64_t left = as_signed(machine, a), right = as_signed(machine, b);
	switch (atom) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		return !b ? malformed(machine) : right == -1 ? -a : (uint64_t)(left / right);
	case DW_OP_mod:
		return b ? a % b : malformed(machine);
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)(left >> MIN_OF(b, 63));
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return left < right;
	case DW_OP_le:
		return left <= right;
	case DW_OP_gt:
		return left > right;
	case DW_OP_ge:
		return left >= right;
	default:
		return malformed(machine);
	}
}

/* Takes the operation's operands, and returns what it pushes. */
static uint64_t compute(struct expression_machine *machine, const Dwarf_Op *op)
{
	uint64_t top;
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return (uint64_t)op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(machine, (uint64_t)op->atom - DW_OP_breg0) + op->number;
	case DW_OP_bregx:
		return read_register(machine, op->number) + op->number2;
	case DW_OP_call_frame_cfa:
		return machine->inputs->cfa ? *machine->inputs->cfa : malformed(machine);
	case DW_OP_dup:
		return peek(machine, 0);
	case DW_OP_over:
		return peek(machine, 1);
	case DW_OP_pick:
		return peek(machine, op->number);
	case DW_OP_deref:
		return read_memory(machine, pop(machine), machine->inputs->word_size);
	case DW_OP_deref_size:
		return read_memory(machine, pop(machine), op->number);
	case DW_OP_plus_uconst:
		return pop(machine) + op->number;
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	case DW_OP_abs:
		top = pop(machine);
		return as_signed(machine, top) < 0 ? -top : top;
	default:
		top = pop(machine);
		return combine(machine, op->atom, pop(machine), top);
	}
}

/* Moves the top value beneath the `count` - 1 after it. */
static void sink_top(struct expression_machine *machine, size_t count)
{
	if (machine->depth < count) {
		malformed(machine);
		return;
	}
	uint64_t *slot = &machine->values[machine->depth - 1], top = *slot;
	for (; count > 1; count--, slot--)
		slot[0] = slot[-1];
	*slot = top;
}

static size_t branch_target(struct expression_machine *machine, const Dwarf_Op *ops, size_t count,
                            const Dwarf_Op *branch)
{
	uint64_t target = branch->offset + BRANCH_SIZE + (uint64_t)(int16_t)branch->number;
	/* The CFA that libdw pushes first has no place among the bytes. */
	size_t first = ops[0].atom == DW_OP_call_frame_cfa;
	for (size_t i = first; i < count; i++)
		if (ops[i].offset == target)
			return i;
	if ((int64_t)target < (int64_t)ops[count - 1].offset)
		malformed(machine);
	return count;
}

struct step evaluate_cfi_expression(const Dwarf_Op *ops, size_t count, const struct expression_inputs *inputs,
                                    uint64_t *out)
{
	struct expression_machine machine = { .inputs = inputs };
	for (size_t next = 0, done = 0; next < count && machine.outcome.result == STEP_OK; done++) {
		const Dwarf_Op *op = &ops[next++];
		if (done == MAX_OPERATIONS)
			malformed(&machine);
		else if (op->atom == DW_OP_skip || op->atom == DW_OP_bra)
			next = op->atom == DW_OP_skip || pop(&machine)
			               ? branch_target(&machine, ops, count, op)
			               : next;
		else if (op->atom == DW_OP_swap || op->atom == DW_OP_rot)
			sink_top(&machine, op->atom == DW_OP_swap ? 2 : 3);
		else if (op->atom == DW_OP_drop)
			pop(&machine);
		else if (op->atom != DW_OP_nop)
			push(&machine, compute(&machine, op));
	}
	*out = pop(&machine);
	return machine.outcome;
}
