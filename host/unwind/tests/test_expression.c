#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dwarf.h>

#include "host/unwind/expression.h"

#define OP(name) { .atom = DW_OP_##name }
#define WITH(name, value) { .atom = DW_OP_##name, .number = (uint64_t)(value) }
#define AT(name, value, place) { .atom = DW_OP_##name, .number = (uint64_t)(value), .offset = (place) }

static void test_expressions(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		Dwarf_Op ops[10];
		enum step_result result;
		uint64_t want;
	} rows[] = {
		{ "a realigned frame", { WITH(breg5, -4), OP(deref) }, .want = 0x2000 },
		{ "late in a PLT entry",
		  { WITH(breg4, 4), OP(breg8), OP(lit15), OP(and), OP(lit11), OP(ge), OP(lit2), OP(shl),
		    OP(plus) },
		  .want = 0x1008 },
		{ "words wrap", { OP(lit1), OP(lit2), OP(minus) }, .want = 0xffffffff },
		{ "comparisons are signed", { WITH(consts, -1), OP(lit0), OP(lt) }, .want = 1 },
		{ "division is signed", { WITH(consts, -6), OP(lit2), OP(div), OP(abs) }, .want = 3 },
		{ "rot", { OP(lit1), OP(lit2), OP(lit3), OP(rot), OP(drop), OP(minus) }, .want = 2 },
		{ "a branch",
		  { OP(lit7), AT(lit1, 0, 1), AT(bra, 1, 2), AT(neg, 0, 5), AT(nop, 0, 6) },
		  .want = 7 },
		{ "an absent word", { OP(breg4), OP(deref) }, .result = STEP_MISSING },
		{ "an absent register", { OP(breg0) }, .result = STEP_MISSING },
		{ "a wild register", { WITH(bregx, 1000) }, .result = STEP_NO_RULE },
		{ "too few operands", { OP(lit1), OP(plus) }, .result = STEP_NO_RULE },
		{ "division by zero", { OP(lit1), OP(lit0), OP(div) }, .result = STEP_NO_RULE },
		{ "an endless loop", { WITH(skip, -3) }, .result = STEP_NO_RULE },
		{ "endless pushes", { OP(lit1), AT(skip, -4, 1) }, .result = STEP_NO_RULE },
		{ "a CFA made of itself", { OP(call_frame_cfa) }, .result = STEP_NO_RULE },
		{ "no meaning in CFI", { OP(lit1), OP(lit1), OP(fbreg) }, .result = STEP_NO_RULE },
	};
	const struct stack_copy stack = {
		.start = 0x1000, .size = 64, .words = &(struct stack_word){ 0x100c, 0x2000 }, .word_count = 1
	};
	struct frame_state frame = { .registers = { [0] = { .status = STACK_READ_ABSENT },
		                                    [4] = { .value = 0x1000 },
		                                    [5] = { .value = 0x1010 },
		                                    [8] = { .value = 0x50b } } };
	const struct expression_inputs inputs = { &frame, &stack, 4, NULL };
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		size_t count = 0;
		while (rows[i].ops[count].atom)
			count++;
		uint64_t got;
		enum step_result result = evaluate_cfi_expression(rows[i].ops, count, &inputs, &got).result;
		if (result != rows[i].result || (result == STEP_OK && got != rows[i].want))
			fail_msg("%s: result %d, value %#llx", rows[i].name, result, (unsigned long long)got);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_expressions) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
