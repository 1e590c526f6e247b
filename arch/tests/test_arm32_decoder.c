/* What the ARM and Thumb decoders say of jumps, where an instruction's own bits do not say it all. */
#include "arch/instruction.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define BASE 0x1000
#define THUMB 1

static void test_flow(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		uint16_t code[12];
		unsigned at; /* In bytes, with the mode bit. */
		enum flow flow;
		unsigned cases;
		uint32_t next_conditions;
		uint64_t target; /* Or a table's address. */
	} rows[] = {
		{ "pop of pc", { 0xbd10 }, THUMB, .flow = FLOW_RETURN },
		{ "load of pc that is no pop", { 0xf8dd, 0xf004 }, THUMB, .flow = FLOW_UNKNOWN_JUMP },
		{ "bl", { 0xf000, 0xf802 }, THUMB, FLOW_CALL, .target = BASE + 8 + THUMB },
		{ "blx aligns pc", { 0xbf00, 0xf000, 0xe802 }, 2 + THUMB, FLOW_CALL, .target = BASE + 8 },
		{ "bx pc", { 0x4778 }, THUMB, FLOW_JUMP, .target = BASE + 4 },
		{ "itte ne", { 0xbf1a }, THUMB, FLOW_NEXT, .next_conditions = 0x020303 },
		{ "tbb ends at its guard",
		  { 0x2801, 0xd808, 0xe8df, 0xf000, 0x0505, 0x0505 },
		  4 + THUMB,
		  FLOW_TABLE,
		  2,
		  .target = BASE + 8 },
		{ "tbb ends at its first case",
		  { 0xe8df, 0xf000, 0x0302, 0x0303, 0x0303 },
		  THUMB,
		  FLOW_TABLE,
		  4,
		  .target = BASE + 4 },
		{ "computed goto", { 0x441a, 0x4710, 0x0009 }, 2 + THUMB, .flow = FLOW_UNKNOWN_JUMP },
		{ "unrolled division",
		  { 0xa204, 0xeb02, 0x1303, 0xf04f, 0x0200, 0x469f },
		  10 + THUMB,
		  FLOW_TABLE,
		  1,
		  .target = BASE + 20 + THUMB },
		{ "ARM table of branches",
		  { 0xf100, 0x908f, 0, 0xea00, 1, 0xea00, 2, 0xea00 },
		  0,
		  FLOW_TABLE,
		  3,
		  .target = BASE + 8 },
		{ "PLT entry", { 0xf004, 0xe5bc }, 0, .flow = FLOW_TAIL_CALL },
		{ "mov lr, pc; bx r3", { 0xe00f, 0xe1a0, 0xff13, 0xe12f }, 4, .flow = FLOW_INDIRECT_CALL },
		{ "ARM code between words", { 0 }, 2, .flow = FLOW_TRAP },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		uint8_t bytes[sizeof(rows[i].code)];
		for (size_t at = 0; at < sizeof(bytes); at++)
			bytes[at] = (uint8_t)(rows[i].code[at / 2] >> 8 * (at % 2));
		struct cursor code = { .data = bytes, .size = sizeof(bytes), .pos = rows[i].at };
		struct instruction got =
			instructions_arm32[rows[i].at & THUMB].decode(code, BASE + rows[i].at);
		uint64_t target = got.flow == FLOW_TABLE ? got.table.address : got.target;
		if (got.flow != rows[i].flow || got.table.count != rows[i].cases ||
		    target != rows[i].target || got.next_conditions != rows[i].next_conditions)
			fail_msg("%s: flow %d, %u cases, target %#lx, conditions %#x", rows[i].name, got.flow,
			         got.table.count, (unsigned long)target, got.next_conditions);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_flow) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
