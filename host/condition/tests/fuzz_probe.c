/* A probe's spec: its place, its arguments, and its condition, which is also evaluated and compiled. */
#include <string.h>

#include "common/tests/fuzzing.h"
#include "host/condition/condition_tree.h"
#include "host/probe/name_pattern.h"
#include "host/variable/expression.h"

static void check_span(struct spec_span span)
{
	assert(!span.length || span.start + span.length <= strlen(span.spec));
}

static void check_argument(const struct spec_argument *argument)
{
	check_span(argument->name);
	check_span(argument->expression);
	check_span(argument->type);
	AUTO_EXPRESSION struct expression expression = { 0 };
	struct error err;
	if (expression_parse(argument, &expression, &err))
		assert(strlen(expression_default_name(&expression) ?: "") <= argument->expression.length);
}

static void run_condition(const struct condition *condition, const char *arch_name)
{
	static const enum value_kind kinds[] = { VALUE_SIGNED, VALUE_UNSIGNED, VALUE_UNAVAILABLE };
	const struct arch *arch = arch_by_name(arch_name);
	struct probe_value values[MAX_CONDITION_NAMES];
	struct value_reading readings[MAX_CONDITION_NAMES];
	for (size_t i = 0; i < condition->name_count; i++) {
		const struct fetch fetch = { FROM_REGISTER, register_by_name(arch->registers, "sp"),
			                     .depth = i % 4, .size = 4 };
		values[i] = (struct probe_value){ .kind = kinds[i % 3], .parts = { fetch }, .part_count = 1 };
		readings[i] = (struct value_reading){ values[i].kind != VALUE_UNAVAILABLE, i - 1 };
	}
	value_list variables = { values, condition->name_count, ARRAY_LEN(values) };
	condition_holds(condition, &variables, readings);
	AUTO_BUFFER struct buffer program = { 0 };
	struct error err;
	if (condition_compile(condition, &variables, &(struct probed_file){ .arch = arch, .kernel = arch },
	                      &(struct probe_site){ 0 }, &program, &err))
		assert(program.size && program.size % 8 == 0);
}

static void check_condition(struct spec_span text)
{
	struct condition *condition = NULL;
	struct error err;
	check_span(text);
	if (text.length && condition_parse(text, &condition, &err)) {
		for (size_t i = 0; i < condition->name_count; i++)
			check_argument(&condition->names[i]);
		run_condition(condition, "arm64");
		run_condition(condition, "x86_32");
	}
	condition_free(condition);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = must_strndup(size ? (const char *)data : "", size);
	/* A recording's note holds a condition on its own. */
	check_condition((struct spec_span){ text, 0, strlen(text) });
	AUTO_SPEC struct probe_spec spec = { 0 };
	struct error err;
	if (!spec_parse(text, &spec, &err))
		return 0;
	check_span(spec.place);
	vec_for_each(argument, &spec.arguments)
		check_argument(argument);
	check_condition(spec.condition);
	if (spec.function) {
		AUTO_NAME_PATTERN struct name_pattern pattern = name_pattern_make(spec.function);
		name_pattern_match(&pattern, "io::Queue<int>::operator<<", "io::Queue<int>::operator<<(int)");
	}
	if (spec.source_file)
		path_matches(spec.source_file, "/src/camd/frame.c");
	return 0;
}
