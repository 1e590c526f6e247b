/* Which instructions may be probed. In each row's `want`, "y" stands for one that may, and "-" for one that
 * may not. */
#include "arch/arch.h"
#include "arch/probe_rules.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void test_x86(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		unsigned word_size;
		const char *code, *want; /* For each byte. */
	} rows[] = {
		{ "push, mov, ret", 4, "\x55\x89\xe5\xc3", "yy-y" },
		{ "0x48 is dec", 4, "\x48\x89\xe5", "yy-" },
		{ "0x48 is a prefix", 8, "\x48\x89\xe5", "y--" },
		{ "lock inc", 4, "\xf0\xff\x01\xc3", "---y" },
		{ "notrack jmp", 4, "\x3e\xff\xe0", "---" },
		{ "gs is allowed", 4, "\x65\x8b\x01", "y--" },
		{ "int 0x80, int3, hlt", 4, "\xcd\x80\xcc\xf4\x90", "----y" },
		{ "pop ds, push ds", 4, "\x1f\x1e", "-y" },
		{ "mov to ss, to ds", 4, "\x8e\xd0\x8e\xd8", "--y-" },
		{ "16-bit jump, 16-bit nop", 4, "\x66\xeb\x01\x66\x90", "---y-" },
		{ "ud2, syscall", 8, "\x0f\x0b\x0f\x05", "y-y-" },
		{ "pxor", 4, "\x66\x0f\xef\xc0", "y---" },
		{ "vpxor looks like out", 8, "\xc5\xf9\xef\xc0", "----" },
		{ "vpor looks like jmp", 8, "\xc5\xf9\xeb\xc0", "----" },
		{ "vaddps", 8, "\xc5\xf8\x58\xc0", "y---" },
		{ "nothing after bad bytes", 4, "\x90\xff\xff\x90", "y---" },
		{ "cut short", 4, "\x90\xb8\x01", "y--" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		const char *verdicts[8];
		char got[9] = { 0 };
		size_t size = strlen(rows[i].code);
		x86_judge(cursor_over(rows[i].code, size), rows[i].word_size, verdicts);
		for (size_t at = 0; at < size; at++)
			got[at] = verdicts[at] ? '-' : 'y';
		if (strcmp(got, rows[i].want) != 0)
			fail_msg("%s: %s", rows[i].name, got);
	}
}

#define NOP 0xd503201f
#define RET 0xd65f03c0
#define LDXR 0x885f7c20
#define STXR 0x88027c20
#define BRANCH(distance) (0x14000000 | ((uint32_t)(distance) & 0x3ffffff))
#define BRANCH_IF(distance) (0x54000001 | ((uint32_t)(distance) & 0x7ffff) << 5)

static void test_arm64(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		uint32_t code[8];
		const char *want; /* For each instruction. */
	} rows[] = {
		{ "adrp, bl, br, blr, ret",
		  { 0x90000000, 0x94000010, 0xd61f0200, 0xd63f0020, RET },
		  "yyyyy" },
		{ "paciasp, bti c, autiasp, retaa, yield",
		  { 0xd503233f, 0xd503245f, 0xd50323bf, 0xd65f0bff, 0xd503203f },
		  "yy---" },
		{ "svc, brk, msr, mrs daif, mrs tpidr",
		  { 0xd4000001, 0xd4200000, 0xd51b4400, 0xd53b4220, 0xd53bd040 },
		  "----y" },
		{ "ldar, cas, dmb", { 0x88dffc20, 0x88a07c41, 0xd5033bbf }, "yyy" },
		{ "a literal and its load", { 0x58000040, RET, NOP, NOP, NOP }, "-y--y" },
		{ "add in a loop", { NOP, LDXR, NOP, STXR, BRANCH_IF(-3), RET }, "y---yy" },
		{ "compare and swap", { LDXR, NOP, BRANCH_IF(3), STXR, BRANCH_IF(-4), NOP, RET }, "----yyy" },
		{ "the store comes first", { STXR, RET, LDXR, NOP, BRANCH(-4), NOP }, "-y---y" },
		{ "a load with no store", { LDXR, NOP, BRANCH_IF(-2), RET }, "-yyy" },
		{ "casp opens nothing", { 0x48607c82, NOP, 0x48207c82 }, "-y-" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		const char *verdicts[32];
		size_t size = 4 * strlen(rows[i].want);
		arch_by_name("arm64")->probe_rules->judge(cursor_over(rows[i].code, size), 8, verdicts);
		for (size_t at = 0; at < size; at++)
			if (!verdicts[at] != (at % 4 == 0 && rows[i].want[at / 4] == 'y'))
				fail_msg("%s: byte %zu %s", rows[i].name, at, verdicts[at] ?: "is accepted");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_x86), cmocka_unit_test(test_arm64) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
