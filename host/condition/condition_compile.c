/*
 * A condition as BPF: a prologue that puts each variable on the stack, with a word that is not 0 if reading
 * it failed, and then the test. It returns 1 to keep the hit.
 *
 * The prologue branches only for a container, so the verifier has few paths through it, not one for each set
 * of faults. It goes on after a failed read, which leaves zeros. A string is read only when the test comes to
 * it. Every instruction is one that Linux 4.1 has; only reading memory needs 5.5, for bpf_probe_read_user.
 */
#include <assert.h>

#include "host/condition/bpf_assembler.h"
#include "host/condition/condition_tree.h"

/* A call keeps registers 6 to 9. */
enum {
	LEFT = BPF_REG_1,
	RIGHT = BPF_REG_2,
	PART = BPF_REG_3, /* Also bpf_probe_read_user's address. */
	SCRATCH = BPF_REG_4,
	PT_REGS = BPF_REG_6,
	FAULTS = BPF_REG_7,
	NUMBER = BPF_REG_8,
	KEPT = BPF_REG_9, /* The end of a distance, or the start of a string. */
	FRAME = BPF_REG_10,
};

#define READ_SLOT (-8)
#define NUMBER_SLOT(name) (-16 - 16 * (int)(name))
#define FAULTS_SLOT(name) (NUMBER_SLOT(name) - 8)
_Static_assert(FAULTS_SLOT(MAX_CONDITION_NAMES - 1) >= -512, "the size of a BPF stack");

struct compiler {
	struct bpf_assembler code;
	const struct condition *condition;
	const value_list *variables;
	const struct probed_file *file;
};

static void add_constant(struct bpf_assembler *code, uint8_t reg, uint64_t constant)
{
	if (!constant)
		return;
	bpf_set(code, SCRATCH, constant);
	bpf_alu(code, BPF_ADD, reg, SCRATCH);
}

/* As bits_extend. */
static void extend(struct bpf_assembler *code, uint8_t reg, int count, bool is_signed)
{
	if (!count || count >= 64)
		return;
	bpf_alu_immediate(code, BPF_LSH, reg, 64 - count);
	bpf_alu_immediate(code, is_signed ? BPF_ARSH : BPF_RSH, reg, 64 - count);
}

static void load_base(struct compiler *compiler, const struct fetch *fetch)
{
	const struct register_table *table = compiler->file->kernel->registers;
	if (fetch->base == FROM_CONSTANT) {
		bpf_set(&compiler->code, PART, fetch->constant);
		return;
	}
	/* The kernel sets the pc back to the probed instruction before it runs the handlers. */
	const struct arch_register *reg =
		fetch->base == FROM_SITE ? register_by_perf_index(table, table->pc) : fetch->reg;
	/* The verifier wants an aligned load that ends inside pt_regs, so it is never wider than a word. */
	bpf_load(&compiler->code, PART, PT_REGS, reg->pt_regs_offset, table->word_size);
}

/* Replaces the address in PART with what is there. */
static void read_memory(struct bpf_assembler *code, unsigned size)
{
	bpf_alu(code, BPF_MOV, BPF_REG_1, FRAME);
	bpf_alu_immediate(code, BPF_ADD, BPF_REG_1, READ_SLOT);
	bpf_set(code, BPF_REG_2, size);
	bpf_call(code, BPF_FUNC_probe_read_user);
	bpf_alu(code, BPF_OR, FAULTS, BPF_REG_0);
	bpf_load(code, PART, FRAME, READ_SLOT, size);
}

static void load_part(struct compiler *compiler, const struct fetch *fetch)
{
	load_base(compiler, fetch);
	for (size_t i = 0; i < fetch->depth; i++) {
		add_constant(&compiler->code, PART, (uint64_t)fetch->offsets[i]);
		read_memory(&compiler->code,
		            i + 1 < fetch->depth ? compiler->file->arch->word_size : fetch->size);
	}
	if (!fetch->depth)
		extend(&compiler->code, PART, 8 * fetch->size, false);
}

/* As value_assemble. */
static void load_number(struct compiler *compiler, const struct probe_value *value)
{
	struct bpf_assembler *code = &compiler->code;
	int width = 0;
	for (size_t i = 0; i < value->part_count; i++) {
		load_part(compiler, &value->parts[i]);
		if (width)
			bpf_alu_immediate(code, BPF_LSH, PART, width);
		bpf_alu(code, width ? BPF_OR : BPF_MOV, NUMBER, PART);
		width += 8 * value->parts[i].size;
	}
	add_constant(code, NUMBER, value->addend);
	if (value->bit_offset)
		bpf_alu_immediate(code, BPF_RSH, NUMBER, value->bit_offset);
	extend(code, NUMBER, value->bit_count, value->kind == VALUE_SIGNED);
}

/* As read_distance, in host/hit/reading.c. */
static void load_distance(struct compiler *compiler, const struct probe_value *value)
{
	struct bpf_assembler *code = &compiler->code;
	load_number(compiler, &value->operands.items[DISTANCE_END]);
	bpf_alu(code, BPF_MOV, KEPT, NUMBER);
	load_number(compiler, &value->operands.items[DISTANCE_START]);
	bpf_alu(code, BPF_SUB, KEPT, NUMBER);
	_Static_assert(LONGEST_LENGTH == BIT(31) - 1, "any higher bit is a fault");
	bpf_alu(code, BPF_MOV, SCRATCH, KEPT);
	bpf_alu_immediate(code, BPF_RSH, SCRATCH, 31);
	bpf_alu(code, BPF_OR, FAULTS, SCRATCH);
	if (value->stride) {
		int32_t stride = (int32_t)MIN_OF(value->stride, (uint64_t)INT32_MAX);
		bpf_alu(code, BPF_MOV, SCRATCH, KEPT);
		bpf_alu32_immediate(code, BPF_MOD, SCRATCH, stride);
		bpf_alu(code, BPF_OR, FAULTS, SCRATCH);
		bpf_alu32_immediate(code, BPF_DIV, KEPT, stride);
	} else {
		bpf_alu_immediate(code, BPF_LSH, KEPT, 3);
	}
	load_number(compiler, &value->operands.items[DISTANCE_EXTRA]);
	bpf_alu(code, BPF_ADD, NUMBER, KEPT);
}

static void load_value(struct compiler *compiler, const struct probe_value *value);

/* Goes on if the first operand is chosen. */
static void emit_choice(struct compiler *compiler, const struct probe_value *choice, size_t otherwise)
{
	load_value(compiler, &choice->operands.items[CHOICE_NUMBER]);
	bpf_set(&compiler->code, SCRATCH, choice->threshold);
	bpf_jump_if(&compiler->code, SCRATCH, BPF_JGE, NUMBER, otherwise);
}

/* Sets NUMBER, and adds to FAULTS. */
static void load_value(struct compiler *compiler, const struct probe_value *value)
{
	struct bpf_assembler *code = &compiler->code;
	if (value->kind == VALUE_DISTANCE) {
		load_distance(compiler, value);
	} else if (value->kind == VALUE_CHOICE) {
		size_t otherwise = bpf_new_label(code), done = bpf_new_label(code);
		emit_choice(compiler, value, otherwise);
		load_value(compiler, &value->operands.items[CHOICE_IF_ABOVE]);
		bpf_jump(code, done);
		bpf_place_label(code, otherwise);
		load_value(compiler, &value->operands.items[CHOICE_OTHERWISE]);
		bpf_place_label(code, done);
	} else if (value->part_count && value->kind != VALUE_UNAVAILABLE) {
		load_number(compiler, value);
	} else {
		bpf_set(code, FAULTS, 1);
		bpf_set(code, NUMBER, 0);
	}
}

static void load_variable(struct compiler *compiler, size_t name)
{
	bpf_set(&compiler->code, FAULTS, 0);
	load_value(compiler, &compiler->variables->items[name]);
	bpf_store(&compiler->code, FRAME, NUMBER_SLOT(name), NUMBER);
	bpf_store(&compiler->code, FRAME, FAULTS_SLOT(name), FAULTS);
}

/* Loads the number into `reg`; or, with `masks`, clears the bits there that the number lacks. */
static void emit_number(struct bpf_assembler *code, const struct term *number, uint8_t reg, bool masks)
{
	if (number->kind == TERM_BIT_AND) {
		emit_number(code, number->left, reg, masks);
		emit_number(code, number->right, reg, true);
		return;
	}
	uint8_t target = masks ? SCRATCH : reg;
	if (number->kind == TERM_CONSTANT)
		bpf_set(code, target, number->bits);
	else
		bpf_load(code, target, FRAME, NUMBER_SLOT(number->name), 8);
	if (masks)
		bpf_alu(code, BPF_AND, reg, SCRATCH);
}

static uint8_t jump_operation(enum term_kind kind, bool is_signed)
{
	switch (kind) {
	case TERM_EQUAL:
		return BPF_JEQ;
	case TERM_NOT_EQUAL:
		return BPF_JNE;
	case TERM_GREATER:
		return is_signed ? BPF_JSGT : BPF_JGT;
	default:
		return is_signed ? BPF_JSGE : BPF_JGE;
	}
}

static void emit_comparison(struct compiler *compiler, const struct term *test, size_t if_true,
                            size_t if_false)
{
	struct bpf_assembler *code = &compiler->code;
	for (uint64_t names = test->names; names;) {
		bpf_load(code, SCRATCH, FRAME, FAULTS_SLOT(mask_pop(&names)), 8);
		bpf_jump_if_immediate(code, SCRATCH, BPF_JNE, 0, if_false);
	}
	emit_number(code, test->left, LEFT, false);
	emit_number(code, test->right, RIGHT, false);
	bool left_is_signed = term_is_signed(test->left, compiler->variables);
	bool right_is_signed = term_is_signed(test->right, compiler->variables);
	if (left_is_signed != right_is_signed) {
		/* A negative number is below every unsigned one; any other compares as one. */
		bool holds_if_negative = comparison_holds(test->kind, left_is_signed ? -1 : 1);
		bpf_set(code, SCRATCH, 0);
		bpf_jump_if(code, SCRATCH, BPF_JSGT, left_is_signed ? LEFT : RIGHT,
		            holds_if_negative ? if_true : if_false);
	}
	bpf_jump_if(code, LEFT, jump_operation(test->kind, left_is_signed && right_is_signed), RIGHT,
	            if_true);
	bpf_jump(code, if_false);
}

struct match_labels {
	size_t if_same, if_different, if_unknown;
};

/* Compares the bytes at PART one by one, so that none is read after the first that differs. */
static void emit_bytes(struct bpf_assembler *code, const uint8_t *bytes, size_t count,
                       struct match_labels labels)
{
	bpf_alu(code, BPF_MOV, KEPT, PART);
	for (size_t i = 0; i < count; i++) {
		bpf_alu(code, BPF_MOV, PART, KEPT);
		bpf_alu_immediate(code, BPF_ADD, PART, (int32_t)i);
		read_memory(code, 1);
		bpf_jump_if_immediate(code, FAULTS, BPF_JNE, 0, labels.if_unknown);
		bpf_jump_if_immediate(code, PART, BPF_JNE, bytes[i], labels.if_different);
	}
	bpf_jump(code, labels.if_same);
}

static void emit_c_string(struct compiler *compiler, const struct probe_value *value,
                          const struct text_pattern *pattern, struct match_labels labels)
{
	struct bpf_assembler *code = &compiler->code;
	size_t count;
	bpf_jump_if_immediate(code, FAULTS, BPF_JNE, 0, labels.if_unknown);
	if (!pattern_bytes_in_c_string(pattern, value->string_limit, &count)) {
		bpf_jump(code, labels.if_different);
		return;
	}
	struct fetch pointer = value->parts[0];
	assert(pointer.depth);
	pointer.size = compiler->file->arch->word_size;
	int64_t offset = pointer.offsets[--pointer.depth];
	load_part(compiler, &pointer);
	add_constant(code, PART, (uint64_t)offset);
	emit_bytes(code, pattern->bytes, count, labels);
}

static void emit_buffer(struct compiler *compiler, const struct probe_value *value,
                        const struct text_pattern *pattern, struct match_labels labels)
{
	struct bpf_assembler *code = &compiler->code;
	load_value(compiler, &value->operands.items[BUFFER_LENGTH]);
	bpf_jump_if_immediate(code, FAULTS, BPF_JNE, 0, labels.if_unknown);
	bpf_jump_if_immediate(code, NUMBER, BPF_JGT, LONGEST_LENGTH, labels.if_unknown);
	bpf_set(code, SCRATCH, pattern->length);
	bpf_jump_if(code, SCRATCH, pattern->is_prefix ? BPF_JGT : BPF_JNE, NUMBER, labels.if_different);
	load_value(compiler, &value->operands.items[BUFFER_START]);
	bpf_alu(code, BPF_MOV, PART, NUMBER);
	emit_bytes(code, pattern->bytes, pattern->length, labels);
}

/* As hit_match. */
static void emit_match(struct compiler *compiler, const struct probe_value *value,
                       const struct text_pattern *pattern, struct match_labels labels)
{
	if (value->kind == VALUE_CHOICE) {
		size_t otherwise = bpf_new_label(&compiler->code);
		emit_choice(compiler, value, otherwise);
		emit_match(compiler, &value->operands.items[CHOICE_IF_ABOVE], pattern, labels);
		bpf_place_label(&compiler->code, otherwise);
		emit_match(compiler, &value->operands.items[CHOICE_OTHERWISE], pattern, labels);
	} else if (value->kind == VALUE_STRING) {
		emit_c_string(compiler, value, pattern, labels);
	} else if (value->kind == VALUE_BUFFER) {
		emit_buffer(compiler, value, pattern, labels);
	} else {
		bpf_jump(&compiler->code, labels.if_unknown);
	}
}

static void emit_text_test(struct compiler *compiler, const struct term *test, size_t if_true,
                           size_t if_false)
{
	struct match_labels labels = { if_true, if_false, if_false };
	if (test->kind == TERM_EQUAL)
		labels = (struct match_labels){ if_false, if_true, if_false };
	bpf_set(&compiler->code, FAULTS, 0);
	bpf_jump_if_immediate(&compiler->code, FAULTS, BPF_JNE, 0, if_true); /* Never taken; see below. */
	size_t name = test->left->name;
	emit_match(compiler, &compiler->variables->items[name], condition_pattern(compiler->condition, name),
	           labels);
}

/* Jumps to both labels are always written, since the verifier refuses an instruction that none leads to. */
static void emit_test(struct compiler *compiler, const struct term *test, size_t if_true, size_t if_false)
{
	if (term_is_comparison(test) && test->names & compiler->condition->text_names) {
		emit_text_test(compiler, test, if_true, if_false);
	} else if (term_is_comparison(test)) {
		emit_comparison(compiler, test, if_true, if_false);
	} else if (test->kind == TERM_NOT) {
		emit_test(compiler, test->left, if_false, if_true);
	} else {
		size_t undecided = bpf_new_label(&compiler->code);
		bool is_and = test->kind == TERM_AND;
		emit_test(compiler, test->left, is_and ? undecided : if_true, is_and ? if_false : undecided);
		bpf_place_label(&compiler->code, undecided);
		emit_test(compiler, test->right, if_true, if_false);
	}
}

static bool check_reach(const value_list *variables, const struct probe_site *site, struct error *err)
{
	vec_for_each(value, variables)
		if (site->is_return && value_uses_site(value, false))
			return error_set(
				err,
				"BPF cannot reach %s on a return. It finds a global from the pc, which is then the caller's",
				value->name);
	return true;
}

bool condition_compile(const struct condition *condition, const value_list *variables,
                       const struct probed_file *file, const struct probe_site *site, struct buffer *program,
                       struct error *err)
{
	if (!check_reach(variables, site, err))
		return false;
	struct compiler compiler = { .condition = condition, .variables = variables, .file = file };
	struct bpf_assembler *code = &compiler.code;
	bpf_alu(code, BPF_MOV, PT_REGS, BPF_REG_1);
	for (size_t name = 0; name < condition->name_count; name++)
		if (!condition_pattern(condition, name))
			load_variable(&compiler, name);

	size_t keep = bpf_new_label(code), drop = bpf_new_label(code);
	emit_test(&compiler, condition->root, keep, drop);
	bpf_place_label(code, drop);
	bpf_return(code, 0);
	bpf_place_label(code, keep);
	bpf_return(code, 1);
	bool is_too_long = code->instructions.count > INT16_MAX;
	bpf_finish(code, program);
	if (is_too_long)
		return error_set(err, "its strings make the BPF program too long");
	return !program->failed || error_set(err, "no memory for the condition's BPF program");
}
