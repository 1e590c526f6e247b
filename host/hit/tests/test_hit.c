/* Fetch text, notes and the decoding of hits, including damaged ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "arch/calling.h"
#include "host/hit/hit.h"
#include "host/hit/meaning.h"
#include "host/variable/sequence.h"

#include <cmocka.h>

#define HEAD "name: e\nID: 7\nformat:\n\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
#define FIELD(declaration, offset, size)                                                                     \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:1;\n"

static const char probe_format[] = HEAD FIELD("s32 id", 4, 4) FIELD("__data_loc char[] name", 8, 4)
	FIELD("__data_loc char[] id_ok", 12, 4) FIELD("__data_loc char[] _end", 16, 4) "\nprint fmt: \"\"\n";

static struct probe_value value_at(const char *name, enum value_kind kind, uint8_t size, int64_t offset)
{
	const struct arch_register *x0 = register_by_name(arch_by_name("arm64")->registers, "x0");
	return (struct probe_value){
		.name = must_strdup(name),
		.kind = kind,
		.bit_count = (uint8_t)(8 * size),
		.part_count = 1,
		.parts = { { .reg = x0, .offsets = { 8, offset }, .depth = 2, .size = size } }
	};
}

static struct probe_meaning sample_meaning(void)
{
	struct probe_meaning meaning = { .function = must_strdup("f"), .condition = must_strdup("id < 0") };
	vec_push(&meaning.values, value_at("id", VALUE_SIGNED, 4, -4));
	vec_push(&meaning.values, value_at("name", VALUE_STRING, 1, 16));
	vec_push(&meaning.condition_variables, value_at("id", VALUE_SIGNED, 4, -4));
	return meaning;
}

static struct buffer sample_note(void)
{
	struct probe_meaning meaning = sample_meaning();
	struct buffer note = { 0 };
	meaning_write(&note, &meaning);
	meaning_free(&meaning);
	return note;
}

static const char *kernel_release = "6.1.0";

/* Returns whether the hit passes; `out` stays empty if the event is refused. */
static bool decode(const char *format, const struct buffer *note, const void *fields, size_t size,
                   struct buffer *out)
{
	struct event_info event = { .kind = note ? EVENT_PROBE : EVENT_TRACEPOINT,
		                    .name = "e",
		                    .format = format,
		                    .host_note = note ? note->data : NULL,
		                    .host_note_size = note ? note->size : 0 };
	struct hit_decoder *decoder;
	struct error err;
	buffer_clear(out);
	const struct machine_info machine = { .arch = arch_by_name("arm64"),
		                              .kernel_release = kernel_release };
	if (!hit_decoder_new(&event, &machine, &decoder, &err))
		return false;
	AUTO_FREE uint8_t *exact = must_memdup(fields, size);
	struct sample sample = { .fields = exact, .fields_size = size };
	hit_format(decoder, &sample, out);
	bool passes = hit_passes(decoder, &sample);
	hit_decoder_free(decoder);
	return passes;
}

static void test_equal_fetches_are_shared(void **state)
{
	(void)state;
	struct probe_meaning meaning = sample_meaning();
	vec_push(&meaning.values, value_at("common_pid", VALUE_STRING, 1, 32));
	AUTO_BUFFER struct buffer text = { 0 };
	struct error err;
	assert_true(meaning_fetch_arguments(&meaning, arch_by_name("arm64")->registers, &text, &err));
	assert_string_equal(buffer_text(&text),
	                    " id=-4(+8(%x0)):s32 name=+16(+8(%x0)):string vcommon_pid=+32(+8(%x0)):string"
	                    " id_ok=-1(+8(%x0)):string _end=+0(%pc):string");
	meaning_free(&meaning);
}

struct record {
	uint32_t head;
	int32_t id;
	uint32_t name, id_ok, end;
	char strings[12];
};

#define AT(offset, length) ((length) << 16 | (20 + (offset)))

static const struct {
	const char *want;
	bool passes;
	struct record record;
} hits[] = {
	{ "id=-5 name=\"a\\\"\\x1b\"", true, { 0, -5, AT(0, 4), AT(4, 1), AT(5, 1), "a\"\x1b" } },
	{ "id=5 name=\"\"", false, { 0, 5, AT(0, 1), AT(1, 1), AT(2, 1), "" } },
	{ "id=(fault) name=(unreadable string)", false, { 0, -5, AT(0, 0), AT(0, 0), AT(0, 1), "" } },
	/* Some kernels leave all the remaining room as the length. */
	{ "id=(fault) name=(unreadable string)", false, { 0, -5, AT(0, 3), AT(0, 3), AT(0, 3), "xy" } },
	{ "id=(no room) name=\"ab\"...", false, { 0, -5, AT(0, 3), AT(3, 0), AT(3, 0), "ab" } },
	{ "id=-5 name=(not recorded)", true, { 0, -5, AT(0, 900), AT(4, 1), AT(5, 1), "" } },
};

static void test_hits(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer note = sample_note(), text = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(hits); i++) {
		bool passes = decode(probe_format, &note, &hits[i].record, sizeof(struct record), &text);
		assert_string_equal(buffer_text(&text), hits[i].want);
		assert_int_equal(passes, hits[i].passes);
	}
	assert_false(decode(probe_format, &note, &hits[0].record, 6, &text));
	assert_string_equal(buffer_text(&text), "id=(not recorded) name=(not recorded)");
}

/* There a length leaves out the NUL, so the guard of most numbers is empty, and so may `_end` be. */
static void test_hits_of_linux_4(void **state)
{
	(void)state;
	static const struct {
		const char *want;
		struct record record;
	} rows[] = {
		{ "id=5 name=\"ab\"", { 0, 5, AT(0, 2), AT(2, 0), AT(2, 1), "abc" } },
		{ "id=5 name=\"ab\"", { 0, 5, AT(0, 2), AT(2, 0), AT(2, 0), "ab" } },
		{ "id=(0 or fault) name=(empty or unreadable string)",
		  { 0, 0, AT(0, 0), AT(0, 0), AT(0, 1), "c" } },
		{ "id=0 name=\"\"", { 0, 0, AT(0, 1), AT(1, 1), AT(2, 1), "" } }, /* With the later fix. */
	};
	AUTO_BUFFER struct buffer note = sample_note(), text = { 0 };
	kernel_release = "4.14.0";
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		decode(probe_format, &note, &rows[i].record, sizeof(struct record), &text);
		assert_string_equal(buffer_text(&text), rows[i].want);
	}
	kernel_release = "6.1.0";
}

static const char buffer_format[] =
	HEAD FIELD("u64 v", 8, 8) FIELD("u64 v_2", 16, 8) FIELD("u64 v_at[]", 24, 24);

struct buffer_record {
	uint64_t head, length, start;
	char window[24];
};

/* A text of up to 16 bytes, with its length in x1 and its start in x0. */
static struct buffer buffer_note(const char *condition)
{
	const struct arch *arch = arch_by_name("arm64");
	const struct probed_file file = { .arch = arch, .kernel = arch };
	struct run run = { formula_register(&file, 0, 0),
		           .length.number = number_in(&file, object_holding(formula_register(&file, 1, 0)), 0,
		                                      0, 64) };
	struct probe_meaning meaning = { .condition = must_strdup(condition) };
	for (int i = 0; i < 2; i++) {
		struct probe_value value = value_buffer(&file, &run, value_constant(0),
		                                        (struct sequence_window){ 1, 16, .is_text = true });
		value.name = must_strdup("v");
		vec_push(i ? &meaning.condition_variables : &meaning.values, value);
	}
	struct buffer note = { 0 };
	meaning_write(&note, &meaning);
	meaning_free(&meaning);
	return note;
}

static void test_zeros_count_only_in_a_page_that_was_read(void **state)
{
	(void)state;
	static const struct {
		const char *want;
		bool passes;
		struct buffer_record record;
	} rows[] = {
		{ "v=\"ab\"", true, { 0, 2, 0x5100, "--------absecret" } },
		{ "v=\"ab\\x00\"", true, { 0, 3, 0x5100, "\0\0\0\0\0\0\0\0ab" } },
		{ "v=\"a\"", false, { 0, 1, 0x5100, "--------ab" } },
		{ "v=\"\"", false, { 0, 0, 0, "" } },
		{ "v=\"\\x00\\x00\"", false, { 0, 2, 0x5100, "!" } },
		{ "v=(zeros or fault)", false, { 0, 2, 0x5100, "" } },
		{ "v=(zeros or fault)", false, { 0, 2, 0x5000, "previous" } },
		{ "v=(fault)", false, { 0, 2, 0, "" } },
		{ "v=\"abcdefg\\x00\"...", true, { 0, 10, 0x5ff8, "--------abcdefg" } },
		{ "v=\"abcdefg\\x00\\x00\"", true, { 0, 9, 0x5ff8, "--------abcdefg\0\0z" } },
		/* The read that runs into the next page may have lost the bytes before it. */
		{ "v=\"a\"...", false, { 0, 3, 0x5ffd, "--------a" } },
		{ "v=\"abcdefghijklmnop\"...", true, { 0, 17, 0x5100, "--------abcdefghijklmnop" } },
		{ "v=(bad length)", false, { 0, UINT32_MAX, 0x5100, "--------ab" } },
	};
	AUTO_BUFFER struct buffer note = buffer_note("v ~ \"ab*\""), text = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		bool passes = decode(buffer_format, &note, &rows[i].record, sizeof(rows[i].record), &text);
		assert_string_equal(buffer_text(&text), rows[i].want);
		assert_int_equal(passes, rows[i].passes);
	}
}

static void test_damaged_operands(void **state)
{
	(void)state;
	const struct buffer_record record = { 0, 300, 0x5100, "--------abcdefghijklmnop" };
	AUTO_BUFFER struct buffer note = buffer_note("v ~ \"ab*\""), text = { 0 };
	static const uint8_t changes[] = { 0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 0x7f, 0xff };
	for (size_t at = 0; at < note.size; at++) {
		uint8_t original = note.data[at];
		for (size_t i = 0; i < ARRAY_LEN(changes); i++) {
			note.data[at] = changes[i];
			decode(buffer_format, &note, &record, sizeof(record), &text);
			assert_in_range(text.size, 0, 4096);
		}
		note.data[at] = original;
	}
}

/* Written from docs/internals/format.md, with what a later release might add. */
static void test_a_note_from_a_later_release(void **state)
{
	(void)state;
	static char bytes[] = "\x09"
			      "f\0"
			      "\x02"
			      "\x1b"
			      "k\0"
			      "\x01"
			      "\0"
			      "\x01"
			      "\x07\x01\x01\x7e\0\0\x02+"
			      "\x01\0\x07\0\0\x02"
			      "\x01"
			      "N\0\x05"
			      "new!"
			      "\x0c"
			      "v\0"
			      "\x63"
			      "\0"
			      "\0"
			      "\0\0\0\0\0\0"
			      "\0"
			      "\0"
			      "\0"
			      "more";
	AUTO_BUFFER struct buffer text = { 0 };
	assert_true(decode(probe_format, &(struct buffer){ .data = (uint8_t *)bytes, .size = sizeof(bytes) },
	                   "", 1, &text));
	assert_string_equal(buffer_text(&text), "k=-1 v=(unsupported type)");
}

static void assert_printable(struct buffer *text)
{
	for (const char *next = buffer_text(text); *next; next++)
		assert_true((unsigned char)*next >= ' ');
}

static void test_damaged_notes(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer note = sample_note(), text = { 0 };
	for (size_t i = 0; i < note.size; i++) {
		struct probe_meaning meaning;
		assert_false(meaning_read(cursor_over(note.data, i), &meaning));
		meaning_free(&meaning);
		for (unsigned bit = 0; bit < 8; bit++) {
			note.data[i] ^= (uint8_t)BIT(bit);
			decode(probe_format, &note, &hits[0].record, sizeof(struct record), &text);
			assert_printable(&text);
			note.data[i] ^= (uint8_t)BIT(bit);
		}
	}
}

#define TRACEPOINT(printing)                                                                                 \
	HEAD FIELD("int id", 4, 4) FIELD("__data_loc char[] name", 8, 4)                                     \
		FIELD("char tag[4]", 20, 4) "\nprint fmt: " printing "\n"
#define PLAIN_FIELDS "id=-5 name=\"a\"\\x1b\" tag=\"a\"\\x1b\""

static void test_tracepoints(void **state)
{
	(void)state;
	static const struct {
		const char *format, *want;
	} rows[] = {
		{ TRACEPOINT("\"%d is %s\", REC->id, __get_str(name)"), "-5 is a\"\\x1b" },
		{ TRACEPOINT(
			  "\"%s\", REC->id & 1 ? __print_flags(REC->id & 3, \"|\", { 1, \"A\" }, { 2, \"B\" }) : \"R\""),
		  "A|B" },
		{ TRACEPOINT("\"%d\", 1 / (REC->id + 5)"), PLAIN_FIELDS },
		{ TRACEPOINT("\"%d\", REC->tag[REC->id]"), PLAIN_FIELDS },
		{ TRACEPOINT("\"%999999999d\", REC->id"), PLAIN_FIELDS },
		{ TRACEPOINT("\"%d\", REC->missing"), PLAIN_FIELDS },
		/* This one crashes libtraceevent's parser. */
		{ TRACEPOINT(
			  "\"%s\", REC->id & 1 ? __print_flags((int)REC->gone, \"|\", { 1 << 2, \"A\" }) : \"\""),
		  PLAIN_FIELDS },
		{ HEAD FIELD("const void * * pages", 4, 4), "pages=-5" },
		{ HEAD FIELD("int id", -4, 4), "" },
		{ "", "" },
	};
	AUTO_BUFFER struct buffer text = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		decode(rows[i].format, NULL, &hits[0].record, sizeof(struct record), &text);
		assert_string_equal(buffer_text(&text), rows[i].want);
	}
}

static void test_damaged_fields(void **state)
{
	(void)state;
	char format[] = HEAD FIELD("__data_loc char[] name", 8, 4) FIELD("const char * tag[4]", 20, 4) "\n";
	AUTO_BUFFER struct buffer text = { 0 };
	for (size_t i = 0; format[i]; i++) {
		char original = format[i];
		for (const char *next = " 9(*[\n"; *next; next++) {
			format[i] = *next;
			decode(format, NULL, &hits[0].record, sizeof(struct record), &text);
			assert_printable(&text);
		}
		format[i] = original;
	}
}

static void test_sdt_operands(void **state)
{
	(void)state;
	static const struct {
		const char *arch, *text;
		bool is_refused;
		struct sdt_operand want;
	} rows[] = {
		{ "arm64", "w19", .want = { OPERAND_REGISTER, .reg = 19 } },
		{ "arm64", "[sp, 12]", .want = { OPERAND_MEMORY, .reg = 31, .number = 12 } },
		{ "arm64", "[x29, #-8]", .want = { OPERAND_MEMORY, .reg = 29, .number = -8 } },
		{ "arm64", "-5", .want = { OPERAND_CONSTANT, .number = -5 } },
		{ "arm64", "v0", .want = { .kind = OPERAND_FLOAT_REGISTER } },
		{ "arm64", "[x0, x1]", .is_refused = true },
		{ "arm64", "[x0, #:lo12:total]", .is_refused = true },
		{ "arm64", "", .is_refused = true },
		{ "x86_32", "%dh", .want = { OPERAND_REGISTER, .reg = 2, .first_byte = 1 } },
		{ "x86_32", "%edi", .want = { OPERAND_REGISTER, .reg = 7 } },
		{ "x86_32", "$-5", .want = { OPERAND_CONSTANT, .number = -5 } },
		{ "x86_32", "-12(%ebp)", .want = { OPERAND_MEMORY, .reg = 5, .number = -12 } },
		{ "x86_32", "2+pair@GOTOFF(%eax)",
		  .want = { OPERAND_SYMBOL, .number = 2, .symbol = "pair" } },
		{ "x86_32", "(%eax,%edx,4)", .is_refused = true },
		{ "x86_32", "table(%eax)", .is_refused = true },
		{ "x86_32", "$table", .is_refused = true },
		{ "x86_32", "%", .is_refused = true },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct sdt_operand got;
		const struct sdt_operand *want = &rows[i].want;
		bool is_read = arch_by_name(rows[i].arch)->calling->parse_operand(rows[i].text, &got);
		if (is_read == rows[i].is_refused ||
		    (is_read &&
		     (got.kind != want->kind || got.reg != want->reg || got.number != want->number ||
		      got.first_byte != want->first_byte || strcmp(got.symbol, want->symbol))))
			fail_msg("%s %s", rows[i].arch, rows[i].text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_equal_fetches_are_shared),
		cmocka_unit_test(test_hits),
		cmocka_unit_test(test_zeros_count_only_in_a_page_that_was_read),
		cmocka_unit_test(test_damaged_operands),
		cmocka_unit_test(test_hits_of_linux_4),
		cmocka_unit_test(test_a_note_from_a_later_release),
		cmocka_unit_test(test_damaged_notes),
		cmocka_unit_test(test_tracepoints),
		cmocka_unit_test(test_damaged_fields),
		cmocka_unit_test(test_sdt_operands),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
