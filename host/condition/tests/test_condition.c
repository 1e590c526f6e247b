/* The grammar of conditions, and what they mean, on the host and as BPF. */
#include "host/condition/condition_tree.h"
#include "host/condition/tests/bpf_machine.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define MEMORY_ADDRESS 0xb7001000
#define LETTERS 26

/* One hit: the registers and memory, and how each of the variables a to z is found there. */
struct world {
	struct probed_file file;
	uint8_t pt_regs[272], memory[4096];
	size_t memory_used, registers_used;
	struct probe_value values[LETTERS];
	struct value_reading readings[LETTERS];
};

static const char *const arch_names[] = { "arm64", "x86_32" };
static uint64_t seed = 1;

static uint64_t random_bits(void)
{
	seed ^= seed << 13;
	seed ^= seed >> 7;
	return seed ^= seed << 17;
}

static unsigned random_below(size_t limit)
{
	return (unsigned)((random_bits() >> 20) % limit);
}

/* Mostly near a power of two, where signs and widths matter. */
static uint64_t random_number(void)
{
	static const unsigned powers[] = { 0, 1, 7, 8, 15, 16, 31, 32, 63 };
	uint64_t near = BIT(powers[random_below(ARRAY_LEN(powers))]) + random_below(3) - 1;
	return !random_below(8) ? random_bits() : random_below(2) ? near : -near;
}

static struct spec_span whole(const char *text)
{
	return (struct spec_span){ text, 0, strlen(text) };
}

static struct condition *parsed(const char *text)
{
	struct condition *condition = NULL;
	struct error err;
	if (!condition_parse(whole(text), &condition, &err))
		fail_msg("%s", err.text);
	return condition;
}

static void world_start(struct world *world, const char *arch_name)
{
	const struct arch *arch = arch_by_name(arch_name);
	*world = (struct world){ .file = { .arch = arch, .kernel = arch } };
	memset(world->pt_regs, 0xa5, sizeof(world->pt_regs));
	memset(world->memory, 0xa5, sizeof(world->memory));
	uint64_t pc = MEMORY_ADDRESS - 0x5000;
	memcpy(world->pt_regs + register_by_name(arch->registers, "pc")->pt_regs_offset, &pc,
	       arch->word_size);
}

/* Checks that BPF and the host agree. */
static bool world_holds(const struct world *world, const char *text)
{
	AUTO_FREE struct condition *condition = parsed(text);
	struct probe_value values[MAX_CONDITION_NAMES];
	struct value_reading readings[MAX_CONDITION_NAMES];
	for (size_t i = 0; i < condition->name_count; i++) {
		int letter = text[condition->names[i].expression.start] - 'a';
		values[i] = world->values[letter];
		readings[i] = world->readings[letter];
	}
	value_list variables = { values, condition->name_count, ARRAY_LEN(values) };
	AUTO_BUFFER struct buffer program = { 0 };
	struct error err;
	assert_true(condition_compile(condition, &variables, &world->file, &(struct probe_site){ 0 },
	                              &program, &err));
	unsigned word_size = world->file.kernel->word_size;
	struct bpf_machine machine = { world->pt_regs, word_size == 4 ? 68 : sizeof(world->pt_regs),
		                       word_size,      MEMORY_ADDRESS,
		                       world->memory,  sizeof(world->memory) };
	bool on_host = condition_holds(condition, &variables, readings);
	if (bpf_machine_run(&machine, &program) != on_host)
		fail_msg("%s: only the host finds it %d: %s", world->file.arch->name, on_host, text);
	return on_host;
}

static void set_constant(struct world *world, char letter, enum value_kind kind, uint64_t bits)
{
	world->values[letter - 'a'] = (struct probe_value){
		.kind = kind, .parts = { { FROM_CONSTANT, .constant = bits, .size = 8 } }, .part_count = 1
	};
	world->readings[letter - 'a'] = (struct value_reading){ kind != VALUE_UNAVAILABLE, bits };
}

static void test_meaning(void **state)
{
	(void)state;
	static const struct {
		const char *text;
		bool want;
	} rows[] = {
		{ "a == 5", true },
		{ "a != 5", false },
		{ "a < 5", false },
		{ "a <= 5", true },
		{ "a > 4", true },
		{ "a >= 6", false },
		{ "4<a", true },
		{ "a>-1", true },
		{ "a", true },
		{ "z", false },
		{ "!z", true },
		{ "!!a", true },
		{ " ( (a) ) ", true },
		{ "z == NULL", true },
		{ "z == nullptr", true },
		{ "z == false", true },
		{ "a & true", true },
		{ "a == 0x5", true },
		{ "010 == 8", true },
		{ "-0x10 == -16", true },
		{ "-0 == z", true },
		{ "'a' == 97", true },
		{ "'\\n' == 10", true },
		{ "'\\0' == z", true },
		{ "'\\'' == 39", true },
		{ "'\\x41' == '\\101'", true },
		{ "' ' == 32", true },
		{ "'&' == 38", true },
		/* Precedence. */
		{ "a || z && z", true },
		{ "(a || z) && z", false },
		{ "z && z || a", true },
		{ "!a || a", true },
		{ "!(a || a)", false },
		{ "a & 4", true },
		{ "a & 2", false },
		{ "!(a & 2)", true },
		{ "(a & 0xc) == 4", true },
		{ "a & 0xc == 4", true },
		{ "4 == a & 0xc", true },
		{ "a & 6 & 3", false },
		{ "a & (7 & 4)", true },
		{ "a & 4 && a & 1", true },
		/* m is -1 and u has the same bits. */
		{ "m < 0", true },
		{ "m == -1", true },
		{ "u == -1", false },
		{ "m == u", false },
		{ "m != u", true },
		{ "m < u", true },
		{ "u <= m", false },
		{ "u > -1", true },
		{ "u == 0xffffffffffffffff", true },
		{ "m == 18446744073709551615", false },
		{ "m > -9223372036854775808", true },
		{ "m & u == u", true },
		{ "m & -2 < 0", true },
		{ "m & 0xff == 255", true },
		/* f faults and o is unavailable. */
		{ "f == 0", false },
		{ "f != 0", false },
		{ "f == f", false },
		{ "a > f", false },
		{ "!(f == 0)", true },
		{ "f", false },
		{ "!f", true },
		{ "f & 0 == 0", false },
		{ "f < 1 || a", true },
		{ "o >= 0", false },
		{ "!(o < 0) && a", true },
	};
	for (size_t arch = 0; arch < ARRAY_LEN(arch_names); arch++) {
		struct world world;
		world_start(&world, arch_names[arch]);
		set_constant(&world, 'a', VALUE_SIGNED, 5);
		set_constant(&world, 'z', VALUE_POINTER, 0);
		set_constant(&world, 'm', VALUE_SIGNED, UINT64_MAX);
		set_constant(&world, 'u', VALUE_UNSIGNED, UINT64_MAX);
		set_constant(&world, 'o', VALUE_UNAVAILABLE, 0);
		set_constant(&world, 'f', VALUE_UNSIGNED, 0);
		world.values['f' - 'a'].parts[0].depth = 1;
		world.readings['f' - 'a'].is_known = false;
		for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
			if (world_holds(&world, rows[i].text) != rows[i].want)
				fail_msg("%s should be %d", rows[i].text, rows[i].want);
		}
	}
}

static void test_names(void **state)
{
	(void)state;
	static const struct {
		const char *text, *want;
	} rows[] = {
		{ "r->len>4096", "r->len:" },
		{ "a.b[2]->c&a.b[-1]", "a.b[2]->c: a.b[-1]:" },
		{ "%x0:s32<$retval", "%x0:s32 $retval:" },
		{ "x:u8 == x || x:u8", "x:u8 x:" },
		{ "ns::count:b4@2/32==Color::red", "ns::count:b4@2/32 Color::red:" },
		{ "+8(-16(%sp)):u8>-8", "+8(-16(%sp)):u8" },
		{ "(+0($arg1))&&(v.size())", "+0($arg1): v.size():" },
		{ "p:string[r->n[1]:s32]==\"a\"||p", "p:string[r->n[1]:s32] p:" },
		{ "trueish != true", "trueish:" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_FREE struct condition *condition = parsed(rows[i].text);
		AUTO_BUFFER struct buffer got = { 0 };
		for (size_t n = 0; n < condition->name_count; n++) {
			struct spec_span expression = condition->names[n].expression,
					 type = condition->names[n].type;
			buffer_printf(&got, "%s%.*s:%.*s", n ? " " : "", (int)expression.length,
			              expression.spec + expression.start, (int)type.length,
			              type.spec + type.start);
		}
		assert_string_equal(buffer_text(&got), rows[i].want);
	}
}

static struct error refusal(struct spec_span text, const char *words)
{
	struct condition *condition = NULL;
	struct error err = { 0 };
	if (condition_parse(text, &condition, &err) || err.kind != ERROR_USAGE || !strstr(err.text, words))
		fail_msg("%s: wanted \"%s\", got \"%s\"", text.spec, words, err.text);
	return err;
}

static void test_malformed(void **state)
{
	(void)state;
	static const struct {
		const char *text, *words;
		int offset;
	} rows[] = {
		{ "", "expected a variable", 0 },
		{ "a >", "expected a variable", 3 },
		{ "a && || b", "expected a variable", 5 },
		{ "()", "expected a variable", 1 },
		{ "a b", "expected an operator", 2 },
		{ "(a b)", "expected an operator or ')'", 3 },
		{ "a && (b || c", "never closed", 5 },
		{ "a)", "closes nothing", 1 },
		{ "a = 1", "write ==", 2 },
		{ "a | 1", "write ||", 2 },
		{ "a + 1 > 2", "no arithmetic", 2 },
		{ "a >> 1", "no arithmetic", 2 },
		{ "-a", "no arithmetic", 0 },
		{ "a # 1", "unexpected character", 2 },
		{ "1 < a < 5", "one side is a test", 6 },
		{ "!a & 4", "one side is a test", 3 },
		{ "!a == 4", "one side is a test", 3 },
		{ "a == 1 & b == 2", "one side is a test", 11 },
		{ "a < \"x\"", "a string is compared with a variable", 4 },
		{ "\"x\"", "a string is compared with a variable", 0 },
		{ "a ~ b", "a string is compared with a variable", 2 },
		{ "a == \"x\" == 1", "one side is a test", 9 },
		{ "a == \"x", "never closed", 5 },
		{ "a == \"x\\\"", "never closed", 5 },
		{ "a == \"\\q\"", "not an escape", 6 },
		{ "a == \"\\777\"", "not an escape", 6 },
		{ "a ~ \"*x\"", "then one *", 5 },
		{ "a ~ \"x?\"", "then one *", 6 },
		{ "~a", "no arithmetic", 0 },
		{ "a > 1.5", "floating-point", 4 },
		{ "a > 12k", "not a decimal", 4 },
		{ "a > 0x", "not a decimal", 4 },
		{ "a > 09", "not a decimal", 4 },
		{ "a > 18446744073709551616", "64 bits", 4 },
		{ "a > -9223372036854775809", "64 bits", 4 },
		{ "a == 'ab'", "one character", 5 },
		{ "a == ''", "one character", 5 },
		{ "a == '", "one character", 5 },
		{ "a == '\\q'", "one character", 5 },
		{ "a == '\\xff'", "write it as a number", 5 },
		{ "a: > 1", "expected a type", 1 },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_FREE char *spec = must_asprintf("fn if %s", rows[i].text);
		struct error err =
			refusal((struct spec_span){ spec, 6, strlen(rows[i].text) }, rows[i].words);
		const char *caret_line = strrchr(err.text, '\n'), *spec_line = strstr(err.text, "fn if ");
		const char *line_start = memrchr(err.text, '\n', (size_t)(spec_line - err.text));
		if (strchr(caret_line, '^') - caret_line != spec_line - line_start + 6 + rows[i].offset)
			fail_msg("the caret should be at %d:\n%s", rows[i].offset, err.text);
	}
}

static void test_limits(void **state)
{
	(void)state;
	static const struct {
		const char *piece, *words;
	} rows[] = { { "(", "nest" }, { "!", "nest" }, { "a&", "too long" }, { "a||", "too long" } };
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_BUFFER struct buffer text = { 0 };
		for (int n = 0; n < 100000; n++)
			buffer_printf(&text, "%s", rows[i].piece);
		refusal(whole(buffer_text(&text)), rows[i].words);
	}

	struct world world;
	world_start(&world, "arm64");
	AUTO_BUFFER struct buffer text = { 0 };
	for (int i = 0; i < MAX_CONDITION_NAMES; i++) {
		set_constant(&world, (char)('a' + i), VALUE_UNSIGNED, (uint64_t)i);
		buffer_printf(&text, "%s%c == %d", i ? " && " : "", 'a' + i, i);
	}
	assert_true(world_holds(&world, buffer_text(&text)));
	buffer_printf(&text, " && z");
	refusal(whole(buffer_text(&text)), "different names");
}

static void test_any_text_is_parsed_or_refused(void **state)
{
	(void)state;
	static const char alphabet[] = "ab01x-><=!&|()[]'\\:.%$* \xc3\"~+";
	for (int round = 0; round < 100000; round++) {
		char text[12] = "";
		for (size_t i = random_below(sizeof(text)); i--;)
			text[i] = alphabet[random_below(sizeof(alphabet) - 1)];
		AUTO_FREE struct condition *condition = NULL;
		struct error err;
		assert_true(condition_parse(whole(text), &condition, &err) || err.kind == ERROR_USAGE);
	}
}

static void test_global_on_a_return_is_left_to_the_host(void **state)
{
	(void)state;
	struct world world;
	world_start(&world, "arm64");
	AUTO_FREE struct condition *condition = parsed("total > 1");
	struct probe_value value = { "total", .parts = { { FROM_SITE, .depth = 1, .size = 4 } },
		                     .part_count = 1 };
	AUTO_BUFFER struct buffer program = { 0 };
	struct error err;
	assert_false(condition_compile(condition, &(value_list){ &value, 1, 1 }, &world.file,
	                               &(struct probe_site){ .is_return = true }, &program, &err));
	assert_non_null(strstr(err.text, "cannot reach total on a return"));
	assert_int_equal(program.size, 0);
}

static void test_variables_that_do_not_fit_the_text(void **state)
{
	(void)state;
	AUTO_FREE struct condition *condition = parsed("!a");
	assert_false(condition_holds(condition, &(value_list){ 0 }, NULL));
}

/* Hides `bits` behind a random base and chain of pointers, working backwards. Clears `is_known` if one is
 * bad. */
static struct fetch place(struct world *world, uint64_t bits, uint8_t size, bool *is_known)
{
	const struct register_table *table = world->file.kernel->registers;
	struct fetch fetch = { .size = size, .depth = random_below(4) };
	for (size_t i = fetch.depth; i--; size = table->word_size) {
		memcpy(world->memory + world->memory_used, &bits, size);
		fetch.offsets[i] = random_below(2) ? 0 : (int32_t)random_number();
		bits = MEMORY_ADDRESS + world->memory_used - (uint64_t)fetch.offsets[i];
		world->memory_used += size;
		if (!random_below(24)) {
			bits = -(uint64_t)fetch.offsets[i];
			*is_known = false;
		}
	}
	const struct arch_register *reg = &table->registers[world->registers_used];
	if (fetch.depth && !random_below(4)) {
		fetch.base = FROM_SITE;
		fetch.offsets[0] += (int64_t)(bits - (MEMORY_ADDRESS - 0x5000));
	} else if (size <= table->word_size && reg->perf_index != table->pc && random_below(4)) {
		fetch.reg = reg;
		memcpy(world->pt_regs + reg->pt_regs_offset, &bits, size);
		world->registers_used++;
	} else {
		fetch.base = FROM_CONSTANT;
		fetch.constant = bits;
	}
	return fetch;
}

static void set_random(struct world *world, int letter)
{
	struct probe_value *value = &world->values[letter];
	struct value_reading *reading = &world->readings[letter];
	value->kind = !random_below(24) ? VALUE_UNAVAILABLE : random_below(2) ? VALUE_SIGNED : VALUE_UNSIGNED;
	if (value->kind == VALUE_UNAVAILABLE)
		return;
	value->part_count = 1 + !random_below(4);
	uint8_t size = (uint8_t)(1 << random_below(value->part_count == 1 ? 4 : 3));
	unsigned width = 8 * size * (unsigned)value->part_count;
	if (!random_below(4)) {
		value->bit_offset = (uint8_t)random_below(width);
		width = 1 + random_below(width - value->bit_offset);
	}
	value->bit_count = (uint8_t)width;
	value->addend = random_below(4) ? 0 : random_number();

	uint64_t mask = UINT64_MAX >> (64 - width), field = random_number() & mask;
	bool is_negative = value->kind == VALUE_SIGNED && field > mask / 2;
	*reading = (struct value_reading){ true, is_negative ? field | ~mask : field };
	uint64_t stored =
		(field << value->bit_offset | (random_bits() & ~(mask << value->bit_offset))) - value->addend;
	for (size_t i = 0; i < value->part_count; i++)
		value->parts[i] = place(world, stored >> (8 * size * i), size, &reading->is_known);
}

#define RANDOM_VARIABLES 6

/* A constant is often a variable's value, so that one wrong bit shows. */
static void write_number(struct buffer *text, const struct world *world)
{
	uint64_t constant =
		random_below(2) ? random_number() : world->readings[random_below(RANDOM_VARIABLES)].bits;
	if (random_below(2))
		buffer_printf(text, "%c", 'a' + random_below(RANDOM_VARIABLES));
	else if (random_below(2))
		buffer_printf(text, "%" PRId64, (int64_t)constant);
	else
		buffer_printf(text, "%#" PRIx64, constant);
	if (!random_below(6)) {
		buffer_printf(text, " & ");
		write_number(text, world);
	}
}

static void write_test(struct buffer *text, const struct world *world, unsigned depth)
{
	static const char *const comparisons[] = { "==", "!=", "<", "<=", ">", ">=" };
	if (depth) {
		buffer_printf(text, "%s(", random_below(3) ? "" : "!");
		write_test(text, world, random_below(depth));
		buffer_printf(text, " %s ", random_below(2) ? "&&" : "||");
		write_test(text, world, random_below(depth));
		buffer_printf(text, ")");
		return;
	}
	write_number(text, world);
	if (random_below(8)) {
		buffer_printf(text, " %s ", comparisons[random_below(ARRAY_LEN(comparisons))]);
		write_number(text, world);
	}
}

static void test_bpf_agrees_with_the_host(void **state)
{
	(void)state;
	unsigned held = 0, rounds = 20000;
	for (unsigned round = 0; round < rounds; round++) {
		struct world world;
		world_start(&world, arch_names[round % ARRAY_LEN(arch_names)]);
		for (int letter = 0; letter < RANDOM_VARIABLES; letter++)
			set_random(&world, letter);
		AUTO_BUFFER struct buffer text = { 0 };
		write_test(&text, &world, random_below(5));
		held += world_holds(&world, buffer_text(&text));

		buffer_clear(&text);
		buffer_printf(&text, "a & 0xffffffffffffffff == %" PRIu64, world.readings[0].bits);
		assert_int_equal(world_holds(&world, buffer_text(&text)), world.readings[0].is_known);
	}
	assert_in_range(held, rounds / 4, rounds * 3 / 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_meaning),
		cmocka_unit_test(test_names),
		cmocka_unit_test(test_malformed),
		cmocka_unit_test(test_limits),
		cmocka_unit_test(test_any_text_is_parsed_or_refused),
		cmocka_unit_test(test_global_on_a_return_is_left_to_the_host),
		cmocka_unit_test(test_variables_that_do_not_fit_the_text),
		cmocka_unit_test(test_bpf_agrees_with_the_host),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
