#include "host/unwind/rule.h"

#include <dwarf.h>

#include "arch/frame_rules.h"
#include "host/base/alloc.h"

struct rule *rule_new(const struct arch *arch)
{
	struct rule *rule = must_calloc(1, sizeof(*rule) + FRAME_REGISTERS * sizeof(struct recipe));
	rule->word_size = arch->word_size;
	rule->sp = stack_pointer_number(arch);
	return rule;
}

static bool is_saved_by_cfa(const struct recipe *recipe)
{
	return recipe->base == BASE_CFA && recipe->is_saved;
}

struct rule *rule_shrink(struct rule *rule)
{
	rule->is_plain = rule->cfa.base < FRAME_REGISTERS && !rule->cfa.is_saved &&
	                 is_saved_by_cfa(&rule->return_address);
	rule->saved = rule->depth = 0;
	for (const struct recipe *recipe = rule->registers; recipe < rule->registers + rule->count;
	     recipe++) {
		rule->is_plain &=
			is_saved_by_cfa(recipe) && recipe->target != rule->sp && recipe->offset <= 0;
		rule->saved |= BIT(recipe->target);
		rule->depth = MAX_OF(rule->depth, (uint64_t)-(int64_t)recipe->offset);
	}
	return must_reallocarray(rule, 1, sizeof(*rule) + rule->count * sizeof(struct recipe));
}

static struct recipe relative_to(uint64_t base, uint64_t offset, bool is_saved)
{
	if ((int64_t)offset != (int32_t)offset)
		return (struct recipe){ .base = BASE_UNKNOWN };
	return (struct recipe){ .base = (uint8_t)base, .offset = (int32_t)offset, .is_saved = is_saved };
}

static struct recipe from_register(uint64_t number, uint64_t offset)
{
	return relative_to(number < FRAME_REGISTERS ? number : BASE_UNKNOWN, offset, false);
}

/* libdw gives every kind of rule as an expression. The simple kinds lie in the row, and must not be kept. */
static struct recipe reduce(const Dwarf_Op *ops, size_t count, bool is_saved)
{
	if (count && ops[count - 1].atom == DW_OP_stack_value) {
		is_saved = false;
		count--;
	}
	if (!count || count > UINT8_MAX)
		return (struct recipe){ .base = BASE_UNKNOWN };
	if (count == 1 && ops->atom == DW_OP_regx)
		return from_register(ops->number, 0);
	if (count == 1 && ops->atom == DW_OP_bregx)
		return from_register(ops->number, ops->number2);
	if (ops->atom == DW_OP_call_frame_cfa &&
	    (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst)))
		return relative_to(BASE_CFA, count == 2 ? ops[1].number : 0, is_saved);
	return (struct recipe){
		.base = BASE_EXPRESSION, .is_saved = is_saved, .op_count = (uint8_t)count, .ops = ops
	};
}

enum column {
	COLUMN_SAME,
	COLUMN_UNDEFINED, /* Or not mentioned, and not preserved by the ABI: libdw does not tell them apart.
	                   */
	COLUMN_RECIPE,
};

static enum column read_column(Dwarf_Frame *row, int number, struct recipe *out)
{
	Dwarf_Op simple[3], *ops;
	size_t count;
	if (dwarf_frame_register(row, number, simple, &ops, &count) != 0) {
		*out = (struct recipe){ .base = BASE_UNKNOWN };
	} else if (count) {
		*out = reduce(ops, count, true);
	} else {
		*out = from_register((uint64_t)number, 0);
		return ops ? COLUMN_UNDEFINED : COLUMN_SAME;
	}
	out->target = (uint8_t)number;
	return COLUMN_RECIPE;
}

struct rule *rule_from_row(const struct arch *arch, Dwarf_Frame *row)
{
	AUTO_FREE struct rule *rule = rule_new(arch);
	int return_column = dwarf_frame_info(row, NULL, NULL, &rule->is_signal_frame);
	Dwarf_Op *ops;
	size_t count;
	if (return_column < 0 || dwarf_frame_cfa(row, &ops, &count) != 0)
		return NULL;
	rule->cfa = reduce(ops, count, false);
	const struct register_table *table = arch->registers;
	int link = arch->frame_rules->link_register;
	int usual_column = link != NO_DWARF_NUMBER ? link : register_by_perf_index(table, table->pc)->dwarf;
	/* Assembly code may name a scratch register as the column, and say no more of it. */
	rule->is_root = read_column(row, return_column, &rule->return_address) == COLUMN_UNDEFINED &&
	                return_column == usual_column;
	if (rule->cfa.base == BASE_UNKNOWN || rule->return_address.base == BASE_UNKNOWN)
		return NULL;
	for (const struct arch_register *reg = table->registers; reg < table->registers + table->count;
	     reg++) {
		struct recipe recipe;
		if (reg->dwarf != NO_DWARF_NUMBER && (reg->dwarf != return_column || rule->is_signal_frame) &&
		    read_column(row, reg->dwarf, &recipe) == COLUMN_RECIPE &&
		    (reg->dwarf != rule->sp || recipe.base != BASE_CFA || recipe.offset || recipe.is_saved))
			rule->registers[rule->count++] = recipe;
	}
	return rule_shrink(pointer_take(&rule));
}

static struct step step_needing(struct frame_value found, uint64_t *out)
{
	*out = found.value;
	return (struct step){ found.status == STACK_READ_OK ? STEP_OK : STEP_MISSING, found.status };
}

/* The recipe's value, or the address at which it is saved. */
static inline struct step locate(const struct recipe *recipe, const struct expression_inputs *in,
                                 uint64_t *out)
{
	struct frame_value base = { .status = STACK_READ_ABSENT };
	if (recipe->base == BASE_CFA && in->cfa)
		base = (struct frame_value){ .value = *in->cfa };
	else if (recipe->base < FRAME_REGISTERS)
		base = frame_register(in->frame, recipe->base, in->stack, in->word_size);
	else if (recipe->base == BASE_EXPRESSION)
		return evaluate_cfi_expression(recipe->ops, recipe->op_count, in, out);
	base.value = wrap_to_word(base.value + (uint64_t)recipe->offset, in->word_size);
	return step_needing(base, out);
}

static void restore_registers(const struct rule *rule, const struct expression_inputs *in)
{
	struct frame_state *frame = in->frame;
	struct frame_value found[FRAME_REGISTERS]; /* One recipe may read what another restores. */
	for (size_t i = 0; i < rule->count; i++) {
		struct step step = locate(&rule->registers[i], in, &found[i].value);
		found[i].status = step.result == STEP_NO_RULE ? STACK_READ_ABSENT : step.missing;
	}
	frame_set_register(frame, rule->sp, (struct frame_value){ .value = *in->cfa });
	for (size_t i = 0; i < rule->count; i++) {
		const struct recipe *recipe = &rule->registers[i];
		bool is_address = recipe->is_saved && found[i].status == STACK_READ_OK;
		/* An epilogue has popped it already, and the CFI does not bother to say so. */
		if (is_address && found[i].value < in->stack->start && !rule->is_proven)
			continue;
		frame_set_register(frame, recipe->target, found[i]);
		frame->unread |= (uint64_t)is_address << recipe->target;
	}
	frame_register(frame, rule->sp, in->stack, in->word_size);
}

/* What nearly every frame has. It does the same as the general way. */
static struct step apply_plain(const struct rule *rule, const struct stack_copy *stack,
                               struct frame_state *frame)
{
	const uint64_t width = wrap_to_word(UINT64_MAX, rule->word_size);
	struct frame_value base = frame_register(frame, rule->cfa.base, stack, rule->word_size);
	if (base.status != STACK_READ_OK)
		return (struct step){ STEP_MISSING, base.status };
	uint64_t cfa = (base.value + (uint64_t)rule->cfa.offset) & width, pc;
	enum stack_read status = stack_copy_read(stack, (cfa + (uint64_t)rule->return_address.offset) & width,
	                                         rule->word_size, &pc);
	if (status != STACK_READ_OK)
		return (struct step){ STEP_MISSING, status };
	rule_restore_plain(rule, cfa, stack, frame);
	frame->pc = pc;
	return (struct step){ STEP_OK, STACK_READ_OK };
}

struct step rule_apply(const struct rule *rule, const struct stack_copy *stack, struct frame_state *frame)
{
	if (rule->is_root)
		return (struct step){ .result = STEP_ROOT };
	if (rule->is_plain)
		return apply_plain(rule, stack, frame);
	struct expression_inputs inputs = { frame, stack, rule->word_size, NULL };
	uint64_t cfa, pc;
	struct step step = locate(&rule->cfa, &inputs, &cfa);
	if (step.result == STEP_OK && rule->cfa.is_saved)
		step = step_needing(stack_word_at(stack, cfa, rule->word_size), &cfa);
	if (step.result != STEP_OK)
		return step;
	cfa = wrap_to_word(cfa + (uint64_t)rule->cfa_addend, rule->word_size);
	inputs.cfa = &cfa;
	step = locate(&rule->return_address, &inputs, &pc);
	if (step.result == STEP_OK && rule->return_address.is_saved)
		step = step_needing(stack_word_at(stack, pc, rule->word_size), &pc);
	if (step.result != STEP_OK)
		return step;
	restore_registers(rule, &inputs);
	frame->pc = pc;
	return step;
}
