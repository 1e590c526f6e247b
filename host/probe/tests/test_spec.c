/* The grammar of a spec, and which names a place means. */
#include "host/binary/demangle.h"
#include "host/probe/name_pattern.h"
#include "host/probe/spec.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void print_span(struct buffer *out, const char *label, struct spec_span span)
{
	if (span.length)
		buffer_printf(out, " %s{%.*s}", label, (int)span.length, span.spec + span.start);
}

static void print_spec(struct buffer *out, const struct probe_spec *spec)
{
	static const char *const kinds[] = { "function", "line", "address", "sdt" };
	const char *const labels[] = { " name", " provider", "", " file" };
	const char *const texts[] = { spec->name, spec->provider, spec->function, spec->source_file };
	buffer_printf(out, "%s", kinds[spec->kind]);
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		if (texts[i])
			buffer_printf(out, "%s{%s}", labels[i], texts[i]);
	if (spec->has_offset || spec->kind == PLACE_ADDRESS)
		buffer_printf(out, " +%" PRIu64, spec->offset);
	if (spec->has_line)
		buffer_printf(out, " :%u", spec->line);
	buffer_printf(out, "%s", spec->is_return ? " return" : "");
	vec_for_each(argument, &spec->arguments) {
		print_span(out, "as", argument->name);
		print_span(out, "read", argument->expression);
		print_span(out, "type", argument->type);
	}
	print_span(out, "if", spec->condition);
}

static void test_specs(void **state)
{
	(void)state;
	static const char *const rows[][2] = {
		{ " f ", "function{f}" },
		{ "f\r\n", "function{f}" },
		{ "f x\r", "function{f} read{x}" },
		{ "f+0x10", "function{f} +16" },
		{ "f+010", "function{f} +10" },
		{ "f@a/b.c:3", "function{f} file{a/b.c} :3" },
		{ "f%return@b.c++", "function{f} file{b.c++} return" },
		{ "n=f%return $retval", "function name{n}{f} return read{$retval}" },
		{ "f.isra.0+4", "function{f.isra.0} +4" },
		{ "fopen@@GLIBC_2.1", "function{fopen} file{GLIBC_2.1}" },
		{ "my-file.c:12", "line file{my-file.c} :12" },
		{ "\"my file.c\":12", "line file{my file.c} :12" },
		{ "@vector:7", "line file{vector} :7" },
		{ "0x1A0%return", "address +416 return" },
		{ "%sdt_libc:setjmp", "sdt provider{libc}{setjmp}" },
		{ "sdt_init:3", "function{sdt_init} :3" },
		{ "rx_[a-c]*", "function{rx_[a-c]*}" },
		{ "a::f(int, char const*) const:2 x", "function{a::f(int, char const*) const} :2 read{x}" },
		{ "f(int) constant", "function{f(int)} read{constant}" },
		{ "Box<A<int>, 3>::put+4", "function{Box<A<int>, 3>::put} +4" },
		{ "A::operator+(int)+4", "function{A::operator+(int)} +4" },
		{ "A::operator%%return", "function{A::operator%} return" },
		{ "operator==", "function{operator==}" },
		{ "n=A::operator()(int)", "function name{n}{A::operator()(int)}" },
		{ "operator new[] size", "function{operator new[]} read{size}" },
		{ "A::operator< other", "function{A::operator<} read{other}" },
		{ "f n=r->a[2].b:u8 ns::v iffy",
		  "function{f} as{n} read{r->a[2].b} type{u8} read{ns::v} read{iffy}" },
		{ "f a if(a == 1) ", "function{f} read{a} if{(a == 1)}" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_SPEC struct probe_spec spec = { 0 };
		AUTO_BUFFER struct buffer text = { 0 };
		struct error err;
		if (spec_parse(rows[i][0], &spec, &err))
			print_spec(&text, &spec);
		assert_string_equal(buffer_text(&text), rows[i][1]);
	}
}

static void test_malformed_specs(void **state)
{
	(void)state;
	static const struct {
		const char *text, *message;
		int column;
	} rows[] = {
		{ "", "expected a function", 1 },      { "n=", "expected a function", 3 },
		{ "9n=f", "a probe's name", 1 },       { "f+", "expected an offset", 3 },
		{ "f+4k", "expected an offset", 3 },   { "f+99999999999999999999", "too large", 3 },
		{ "f+4%return", "only one of", 4 },    { "f%returns", "expected %return", 2 },
		{ "f@", "expected a source file", 3 }, { "a.c:", "expected a line number", 5 },
		{ "a.c:0", "no file has", 5 },         { "a.c:3%return", "expected a blank", 6 },
		{ "1234", "in hexadecimal", 1 },       { "0x", "in hexadecimal", 1 },
		{ "sdt_a:", "marker's name", 7 },      { "a::f(int x", "never closed", 5 },
		{ "f) x", "nothing opens", 2 },        { "\"f x", "never closed", 1 },
		{ "f x:", "expected a type", 5 },      { "f n=", "expected a variable", 5 },
		{ "f x==1", "after 'if'", 3 },         { "f x if ", "expected a condition", 8 },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_SPEC struct probe_spec spec = { 0 };
		struct error err = { 0 };
		AUTO_FREE char *caret = must_asprintf("\n  %s\n  %*s", rows[i].text, rows[i].column, "^");
		AUTO_FREE char *column = must_asprintf(" column %d", rows[i].column);
		if (spec_parse(rows[i].text, &spec, &err) || err.kind != ERROR_USAGE ||
		    !strstr(err.text, rows[i].message) || !strstr(err.text, caret) ||
		    !strstr(err.text, column))
			fail_msg("'%s' gave: %s", rows[i].text, err.text);
	}
}

static void test_long_spec_keeps_its_caret(void **state)
{
	(void)state;
	AUTO_FREE char *text = must_asprintf("f%3000sx:", "");
	AUTO_SPEC struct probe_spec spec = { 0 };
	struct error err;
	assert_false(spec_parse(text, &spec, &err));
	assert_non_null(strstr(err.text, "^ column 3004"));
}

static void test_names(void **state)
{
	(void)state;
	static const struct {
		const char *pattern, *symbol;
		enum name_match want;
	} rows[] = {
		{ "geo::Shape::area", "_ZNK3geo5Shape4areaEv", MATCH_EXACT },
		{ "geo::Shape::area(void)", "_ZNK3geo5Shape4areaEv.isra.0", MATCH_EXACT },
		{ "Shape::area() const", "_ZNK3geo5Shape4areaEv", MATCH_UNQUALIFIED },
		{ "::area", "_ZNK3geo5Shape4areaEv", MATCH_NONE },
		{ "ape::area", "_ZNK3geo5Shape4areaEv", MATCH_NONE },
		{ "area(int)", "_ZNK3geo5Shape4areaEv", MATCH_NONE },
		{ "geo::*", "_ZNK3geo5Shape4areaEv", MATCH_GLOB },
		{ "ar?a", "_ZNK3geo5Shape4areaEv", MATCH_GLOB_UNQUALIFIED },
		{ "geo::twice", "_ZN3geo5twiceIiEET_S1_", MATCH_EXACT },
		{ "geo::twice<int>(int)", "_ZN3geo5twiceIiEET_S1_", MATCH_EXACT },
		{ "geo::twice<char>", "_ZN3geo5twiceIiEET_S1_", MATCH_NONE },
		{ "A::operator*", "_ZN1AmLEi", MATCH_NONE },
		{ "A::operator*=", "_ZN1AmLEi", MATCH_EXACT },
		{ "A::operator[]", "_ZN1AixEi", MATCH_EXACT },
		{ "A::operator()", "_ZN1AclEi", MATCH_EXACT },
		{ "A::operator<", "_ZN1AlsEi", MATCH_NONE },
		{ "A::operator<<", "_ZN1AlsIiEEvT_", MATCH_EXACT },
		{ "A::operator<", "_ZN1AltIiEEvT_", MATCH_EXACT },
		{ "operator new(unsigned long)", "_Znwm", MATCH_EXACT },
		{ "f", "_ZN12_GLOBAL__N_11fEv", MATCH_EXACT },
		{ "name", "_Z4nameB5cxx11v", MATCH_EXACT },
		{ "app::run", "_ZN3app3run17h0123456789abcdefE", MATCH_EXACT },
		{ "app::run", "_RNvCs1234_3app3run", MATCH_EXACT },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_NAME_PATTERN struct name_pattern pattern = name_pattern_make(rows[i].pattern);
		AUTO_FREE char *name = demangle(rows[i].symbol, DEMANGLE_NAME);
		AUTO_FREE char *signature = demangle(rows[i].symbol, DEMANGLE_SIGNATURE);
		assert_non_null(name);
		if (name_pattern_match(&pattern, name, signature) != rows[i].want)
			fail_msg("%s against %s", rows[i].pattern, signature);
	}
}

static void test_clone_suffixes(void **state)
{
	(void)state;
	static const struct {
		const char *symbol;
		size_t stem;
		bool is_fragment;
	} rows[] = {
		{ "f.constprop.0.isra.0", 1, false },
		{ "f.part.0.constprop.0", 1, true },
		{ "f.isra.0.cold", 1, true },
		{ "f@@V.part", 1, false },
		{ "main.part", 9, false },
		{ "main.colder", 11, false },
		{ "_ZN1AD0Ev", 9, true },
		{ "_ZN1AD2Ev", 9, false },
		{ "_ZThn8_N1A1fEv", 14, true },
		{ "main.f-tramp0", 13, true },
		{ "main.f+0-tramp12", 16, true },
		{ "main.f-tramp0.abi0", 18, true },
		{ "x/go-tramp1.F", 13, false },
		{ "x/go-tramp1.F-tramp0", 20, true },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		if (symbol_stem_length(rows[i].symbol) != rows[i].stem ||
		    symbol_is_fragment(rows[i].symbol) != rows[i].is_fragment)
			fail_msg("%s", rows[i].symbol);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_specs),
		cmocka_unit_test(test_malformed_specs),
		cmocka_unit_test(test_long_spec_keeps_its_caret),
		cmocka_unit_test(test_names),
		cmocka_unit_test(test_clone_suffixes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
