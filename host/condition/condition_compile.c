/*
 * A condition as BPF: a prologue that puts each variable on the stack, with a word that is not 0 if reading
 * it failed, and then the test. It returns 1 to keep the hit.
 *
 * The prologue has no branch, so the verifier has one path through it, not one for each set of faults. It
 * goes on after a failed read, which leaves zeros. Every instruction is one that Linux 4.1 has; only reading
 * memory needs 5.5, for bpf_probe_read_user.
 */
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
	FRAME = BPF_REG_10,
};

#define READ_SLOT (-8)
#define NUMBER_SLOT(name) (-16 - 16 * (int)(name))
#define FAULTS_SLOT(name) (NUMBER_SLOT(name) - 8)
_Static_assert(FAULTS_SLOT(MAX_CONDITION_NAMES - 1) >= -512, "the size of a BPF stack");

struct compiler {
	struct bpf_assembler code;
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

static void load_variable(struct compiler *compiler, size_t name)
{
	const struct probe_value *value = &compiler->variables->items[name];
	bool is_unavailable = value->kind == VALUE_UNAVAILABLE;
	bpf_set(&compiler->code, FAULTS, is_unavailable);
	if (is_unavailable)
		bpf_set(&compiler->code, NUMBER, 0);
	else
		load_number(compiler, value);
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

/* Jumps to both labels are always written, since the verifier refuses an instruction that none leads to. */
static void emit_test(struct compiler *compiler, const struct term *test, size_t if_true, size_t if_false)
{
	if (term_is_comparison(test)) {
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
	vec_for_each(value, variables) {
		for (size_t i = 0; i < value->part_count && value->kind != VALUE_UNAVAILABLE; i++) {
			if (site->is_return && value->parts[i].base == FROM_SITE)
				return error_set(
					err,
					"BPF cannot reach %s on a return: it finds a global from the pc, which is then the caller's",
					value->name);
		}
	}
	return true;
}

bool condition_compile(const struct condition *condition, const value_list *variables,
                       const struct probed_file *file, const struct probe_site *site, struct buffer *program,
                       struct error *err)
{
	if (!check_reach(variables, site, err))
		return false;
	struct compiler compiler = { .variables = variables, .file = file };
	struct bpf_assembler *code = &compiler.code;
	bpf_alu(code, BPF_MOV, PT_REGS, BPF_REG_1);
	for (size_t name = 0; name < condition->name_count; name++)
		load_variable(&compiler, name);

	size_t keep = bpf_new_label(code), drop = bpf_new_label(code);
	emit_test(&compiler, condition->root, keep, drop);
	bpf_place_label(code, drop);
	bpf_return(code, 0);
	bpf_place_label(code, keep);
	bpf_return(code, 1);
	bpf_finish(code, program);
	return !program->failed || error_set(err, "no memory for the condition's BPF program");
}
