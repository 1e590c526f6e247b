/* What the riscv64 port says of instructions, where their own bits do not say it all. */
#include "arch/arch.h"
#include "arch/calling.h"
#include "arch/frame_rules.h"
#include "arch/probe_rules.h"

#include <linux/version.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define BASE 0x10000
#define SP 2

/* In halfwords, as they lie in memory. */
#define FULL(word) (uint16_t)((word) & 0xffff), (uint16_t)((word) >> 16)
#define POP_RA 0x60a2
#define POP_S0 0x6402
#define RELEASE_16 0x0141
#define JUMP_OVER_NOTHING 0xa009
#define JR_A5 0x8782
#define JR_T0 0x8282
#define CALL_A5 0x9782
#define RET 0x8082
#define NOP 0x0001
#define LR_W FULL(0x100527af)
#define SC_W FULL(0x18c5272f)
/* jal t0 to what follows: addi sp, sp, -112; li t1, -80; sd s0, 96(sp); sd ra, 104(sp); sub sp, sp, t1 */
#define CALL_OF_SAVE FULL(0x004002ef), 0x7159, FULL(0xfb000313), 0xf0a2, 0xf486, FULL(0x40610133), JR_T0

typedef uint16_t halfwords[12];

static const struct arch *riscv64(void)
{
	return arch_by_name("riscv64");
}

static struct cursor code_from(const halfwords code, unsigned at)
{
	return (struct cursor){ .data = (const uint8_t *)code, .size = sizeof(halfwords), .pos = at };
}

static struct instruction decode_at(const halfwords code, unsigned at)
{
	return riscv64()->frame_rules->instructions->decode(code_from(code, at), BASE + at);
}

static void test_flow(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		halfwords code;
		unsigned at;
		enum flow flow;
		uint64_t target;
	} rows[] = {
		{ "ret", { RET }, .flow = FLOW_RETURN },
		{ "zeros", { 0 }, .flow = FLOW_TRAP },
		{ "far call", { FULL(0x00001097), FULL(0xff8080e7) }, 4, FLOW_CALL, BASE + 0xff8 },
		{ "far jump", { FULL(0x00001317), FULL(0x00830067) }, 4, FLOW_JUMP, BASE + 0x1008 },
		{ "far jump through ra", { FULL(0x00001097), RET }, 4, FLOW_JUMP, BASE + 0x1000 },
		{ "the upper half of lui looks like auipc",
		  { FULL(0x00970537), NOP, RET },
		  6,
		  .flow = FLOW_RETURN },
		{ "tail call", { POP_RA, RELEASE_16, JUMP_OVER_NOTHING, NOP }, 4, FLOW_TAIL_CALL, BASE + 6 },
		{ "jump to __riscv_restore",
		  { POP_RA, RELEASE_16, JUMP_OVER_NOTHING, POP_S0 },
		  4,
		  FLOW_JUMP,
		  BASE + 6 },
		{ "ra as a spare register", { POP_RA, JR_A5 }, 2, .flow = FLOW_UNKNOWN_JUMP },
		{ "tail call of a leaf", { RELEASE_16, JR_A5 }, 2, .flow = FLOW_TAIL_CALL },
		{ "release of arguments", { CALL_A5, RELEASE_16, JR_A5 }, 4, .flow = FLOW_UNKNOWN_JUMP },
		{ "return of a helper", { RELEASE_16, JR_T0 }, 2, .flow = FLOW_UNKNOWN_JUMP },
		{ "call of a helper", { CALL_OF_SAVE }, .flow = FLOW_NEXT },
		{ "a routine that branches is no helper",
		  { FULL(0x004002ef), 0xc119, JR_T0 },
		  0,
		  FLOW_CALL,
		  BASE + 4 },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct instruction got = decode_at(rows[i].code, rows[i].at);
		if (got.flow != rows[i].flow || got.target != rows[i].target)
			fail_msg("%s: flow %d to %#llx", rows[i].name, got.flow,
			         (unsigned long long)got.target);
	}
}

static void test_moves_of_the_stack(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		halfwords code;
		unsigned at;
		int32_t move; /* 0 if it is not known. */
	} rows[] = {
		{ "gcc's large frame", { 0x72fd, FULL(0x89028293), NOP, 0x9116 }, 8, -6000 },
		{ "clang's", { 0x6505, FULL(0x7705051b), FULL(0x40a10133) }, 6, -6000 },
		{ "a size from before a call", { 0x6505, CALL_A5, FULL(0x40a10133) }, 4, 0 },
		{ "a helper that gives some back", { CALL_OF_SAVE }, 0, -32 },
		{ "a helper that shifts the amount",
		  { FULL(0x004002ef), 0x7159, 0x4315, 0x0312, 0x911a, JR_T0 },
		  0,
		  -32 },
		{ "a vendor's store of a pair", { FULL(0xf811540b) }, 0, 0 },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct instruction got = decode_at(rows[i].code, rows[i].at);
		int32_t move = got.effect_count ? got.effects[got.effect_count - 1].offset : 0;
		if (move != rows[i].move || !(got.clobbers & BIT(SP)) == !move)
			fail_msg("%s: moves by %d", rows[i].name, move);
	}
}

static void test_progress_through_a_helper(void **state)
{
	(void)state;
	static const halfwords code = { CALL_OF_SAVE };
	static const struct {
		int64_t distance, pushed; /* -1 for a place that is not in the routine. */
	} rows[] = { { 4, 0 }, { 6, 112 }, { 8, -1 }, { 14, 112 }, { 18, 32 }, { 20, -1 } };
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct helper_progress got = { .pushed = -1 };
		riscv64()->frame_rules->helpers->follow(code_from(code, 0), rows[i].distance, &got);
		assert_int_equal(got.pushed, rows[i].pushed);
	}
}

static void test_return_addresses(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		halfwords code;
		unsigned at;
		bool is_one;
	} rows[] = {
		{ "after jal", { FULL(0x008000ef), RET }, 4, true },
		{ "after c.jalr", { CALL_A5, RET }, 2, true },
		{ "inside jal", { FULL(0x008000ef), RET }, 2, false },
		{ "the upper half of lui looks like c.jalr", { FULL(0x97820537), RET }, 4, false },
		{ "after a jump", { JR_A5, RET }, 2, false },
		{ "before musl's jump to the program", { CALL_A5, NOP, 0x814a, JR_A5 }, 2, false },
		{ "the same, past a call that may be skipped",
		  { CALL_A5, 0xc119, CALL_A5, NOP, 0x814a, JR_A5 },
		  2,
		  false },
		{ "the same, past one that is made", { CALL_A5, CALL_A5, 0x814a, JR_A5 }, 2, true },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		if (riscv64()->frame_rules->follows_call(code_from(rows[i].code, rows[i].at)) !=
		    rows[i].is_one)
			fail_msg("%s", rows[i].name);
}

static void test_probe_places(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		halfwords code;
		const char *want; /* For each halfword, "y" where a probe may go. */
	} rows[] = {
		{ "both lengths", { NOP, FULL(0x00001097), RET }, "yy-y" },
		{ "fence, ecall, ebreak, amoadd",
		  { FULL(0x0ff0000f), FULL(0x00000073), 0x9002, FULL(0x00b6252f) },
		  "-----y-" },
		{ "compare and swap", { LR_W, FULL(0x00b79563), SC_W, 0xfb75, RET }, "------yy" },
		{ "the store comes first", { SC_W, RET, LR_W, NOP, 0xbfd5, NOP }, "--y----y" },
		{ "a load with no store", { LR_W, NOP, RET }, "--yy" },
		{ "a vendor's", { FULL(0xf811540b), RET }, "--y" },
		{ "nothing after one of 48 bits", { NOP, 0x001f, NOP, NOP, RET }, "y----" },
		{ "cut short", { NOP, 0x0097 }, "y-" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		const char *verdicts[sizeof(halfwords)];
		size_t size = 2 * strlen(rows[i].want);
		riscv64()->probe_rules->judge(cursor_over(rows[i].code, size), 8, verdicts);
		for (size_t at = 0; at < size; at++)
			if (!verdicts[at] != (at % 2 == 0 && rows[i].want[at / 2] == 'y'))
				fail_msg("%s: byte %zu %s", rows[i].name, at, verdicts[at] ?: "is accepted");
	}
}

static void test_probes_on_old_kernels(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		halfwords code;
		uint32_t since;
	} rows[] = {
		{ "addi sp", { RELEASE_16 }, KERNEL_VERSION(5, 12, 0) },
		{ "mv from s1", { 0x8526 }, KERNEL_VERSION(5, 12, 0) },
		{ "jalr ra, 8(t1)", { FULL(0x008300e7) }, KERNEL_VERSION(5, 12, 0) },
		{ "auipc", { FULL(0x00000517) }, KERNEL_VERSION(5, 15, 0) },
		{ "bne", { FULL(0x00b79563) }, KERNEL_VERSION(5, 15, 0) },
		{ "mv from s0", { 0x8522 }, KERNEL_VERSION(6, 2, 0) },
		{ "jalr ra, 8(ra)", { FULL(0x008080e7) }, KERNEL_VERSION(6, 2, 0) },
		{ "c.addiw", { 0x2505 }, KERNEL_VERSION(6, 3, 0) },
		{ "compressed ret", { RET }, KERNEL_VERSION(6, 6, 0) },
		{ "c.beqz", { 0xc119 }, KERNEL_VERSION(6, 6, 0) },
		{ "full ret", { FULL(0x00008067) }, KERNEL_VERSION(6, 7, 0) },
		{ "full j", { FULL(0x0001006f) }, KERNEL_VERSION(6, 7, 0) },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		for (uint32_t version = KERNEL_VERSION(5, 12, 0); version < KERNEL_VERSION(7, 1, 0);
		     version += KERNEL_VERSION(0, 1, 0))
			if (!riscv64()->probe_rules->judge_on_kernel(code_from(rows[i].code, 0), version) !=
			    (version >= rows[i].since))
				fail_msg("%s on %#x", rows[i].name, version);
}

static void test_which_kernels_may_run_a_stale_copy(void **state)
{
	(void)state;
	const char *(*hazard)(uint32_t) = riscv64()->probe_rules->kernel_hazard;
	assert_true(hazard(KERNEL_VERSION(6, 6, 36)) && hazard(KERNEL_VERSION(6, 12, 25)) &&
	            hazard(KERNEL_VERSION(6, 13, 0)));
	assert_false(hazard(KERNEL_VERSION(6, 12, 26)) || hazard(KERNEL_VERSION(6, 15, 0)));
}

static void test_marker_operands(void **state)
{
	(void)state;
	static const struct {
		const char *text;
		bool fails;
		struct sdt_operand want;
	} rows[] = {
		{ "a3", .want = { .kind = OPERAND_REGISTER, .reg = 13 } },
		{ "s11", .want = { .kind = OPERAND_REGISTER, .reg = 27 } },
		{ "zero", .want = { .kind = OPERAND_CONSTANT } },
		{ "-5", .want = { .kind = OPERAND_CONSTANT, .number = -5 } },
		{ "-24(s0)", .want = { .kind = OPERAND_MEMORY, .reg = 8, .number = -24 } },
		{ "fs10", .want = { .kind = OPERAND_FLOAT_REGISTER } },
		{ "pair+2", .want = { .kind = OPERAND_SYMBOL, .number = 2, .symbol = "pair" } },
		{ "pc", .want = { .kind = OPERAND_SYMBOL, .symbol = "pc" } },
		{ "%lo(pair+2)(a5)",
		  .want = { .kind = OPERAND_SYMBOL, .reg = 15, .number = 2, .symbol = "pair" } },
		{ "%tprel_lo(own)(a5)", .fails = true },
		{ "8(a9)", .fails = true },
		{ "8(a1", .fails = true },
		{ "", .fails = true },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct sdt_operand got;
		const struct sdt_operand *want = &rows[i].want;
		bool parsed = riscv64()->calling->parse_operand(rows[i].text, &got);
		bool is_same = got.kind == want->kind && got.reg == want->reg && got.number == want->number &&
		               !strcmp(got.symbol, want->symbol);
		if (parsed == rows[i].fails || (parsed && !is_same))
			fail_msg("%s", rows[i].text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_flow),
		cmocka_unit_test(test_moves_of_the_stack),
		cmocka_unit_test(test_progress_through_a_helper),
		cmocka_unit_test(test_return_addresses),
		cmocka_unit_test(test_probe_places),
		cmocka_unit_test(test_probes_on_old_kernels),
		cmocka_unit_test(test_which_kernels_may_run_a_stale_copy),
		cmocka_unit_test(test_marker_operands),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
