#include "host/variable/expression.h"

#include <ctype.h>
#include <string.h>

#include "common/parse.h"

struct scanner {
	const char *spec;
	size_t at, end;
};

static bool take(struct scanner *scan, const char *text)
{
	size_t length = strlen(text);
	if (length > scan->end - scan->at || memcmp(scan->spec + scan->at, text, length))
		return false;
	scan->at += length;
	return true;
}

static struct spec_span span_since(const struct scanner *scan, size_t start)
{
	return (struct spec_span){ scan->spec, start, scan->at - start };
}

static bool expected(const struct scanner *scan, const char *what, struct error *err)
{
	return spec_error(err, (struct spec_span){ scan->spec, scan->at, 1 }, true, "expected %s", what);
}

static bool take_word(struct scanner *scan)
{
	size_t start = scan->at;
	while (scan->at < scan->end &&
	       (isalnum((unsigned char)scan->spec[scan->at]) || scan->spec[scan->at] == '_'))
		scan->at++;
	return scan->at > start;
}

static bool take_name(struct scanner *scan)
{
	return !isdigit((unsigned char)scan->spec[scan->at]) && take_word(scan);
}

static char *text_of(struct spec_span span)
{
	return must_strndup(span.spec + span.start, span.length);
}

/* What follows a [. */
static bool parse_index(struct scanner *scan, int64_t *index, struct error *err)
{
	size_t start = scan->at;
	take(scan, "-");
	take_word(scan);
	AUTO_FREE char *text = text_of(span_since(scan, start));
	char *end;
	*index = strtoll(text, &end, 0);
	if (!*text || *end || *index < INT32_MIN || *index > INT32_MAX) {
		scan->at = start;
		return expected(scan, "a constant index of at most 32 bits", err);
	}
	return take(scan, "]") || expected(scan, "]", err);
}

static bool parse_step(struct scanner *scan, struct expression_step *step, struct error *err)
{
	size_t start = scan->at;
	if (take(scan, "[")) {
		step->kind = STEP_INDEX;
		bool parsed = parse_index(scan, &step->index, err);
		step->span = span_since(scan, start);
		return parsed;
	}
	step->kind = take(scan, "->") ? STEP_ARROW : STEP_MEMBER;
	if (step->kind == STEP_MEMBER && !take(scan, "."))
		return expected(scan, "->, . or [", err);
	start = scan->at;
	if (!take_name(scan))
		return expected(scan, "a member's name", err);
	step->span = span_since(scan, start);
	step->member = text_of(step->span);
	return true;
}

static bool parse_root(struct scanner *scan, struct expression *out, struct error *err)
{
	size_t start = scan->at;
	bool is_variable = !take(scan, "%") && !take(scan, "$");
	do {
		if (!take_name(scan))
			return expected(scan, "a variable, %REGISTER, $retval, $params or $vars", err);
	} while (is_variable && take(scan, "::"));
	out->root_span = span_since(scan, start);
	out->root = text_of(out->root_span);
	return true;
}

static bool parse_type_name(const char *name, struct cast *cast)
{
	if (!strcmp(name, "string") || !strcmp(name, "ustring")) {
		cast->kind = VALUE_STRING;
		return true;
	}
	if (!*name || !strchr("usx", *name))
		return false;
	cast->kind = *name == 'u' ? VALUE_UNSIGNED : *name == 's' ? VALUE_SIGNED : VALUE_POINTER;
	uint64_t bits = 0;
	if (name[1] &&
	    (!parse_decimal(name + 1, &bits) || (bits != 8 && bits != 16 && bits != 32 && bits != 64)))
		return false;
	cast->bits = (unsigned)bits;
	return true;
}

static bool parse_cast(struct spec_span type, struct cast *cast, struct error *err)
{
	*cast = (struct cast){ .is_given = true, .span = type };
	struct scanner scan = { type.spec, type.start, type.start + type.length };
	take_word(&scan);
	AUTO_FREE char *name = text_of(span_since(&scan, type.start));
	if (!parse_type_name(name, cast))
		return spec_error(err, type, true,
		                  "unknown type; there are u8 to u64, s8 to s64, x8 to x64 and string");
	if (cast->bits && take(&scan, "[")) {
		int64_t count;
		if (!parse_index(&scan, &count, err))
			return false;
		if (count < 1 || count > MAX_ARRAY_ELEMENTS)
			return spec_error(err, type, true, "the kernel fetches 1 to %d elements",
			                  MAX_ARRAY_ELEMENTS);
		cast->element_count = (size_t)count;
	}
	return scan.at == scan.end || expected(&scan, "the end of the type", err);
}

bool expression_parse(const struct spec_argument *argument, struct expression *out, struct error *err)
{
	struct spec_span text = argument->expression;
	struct scanner scan = { text.spec, text.start, text.start + text.length };
	size_t stars = 0;
	while (take(&scan, "*"))
		stars++;
	if (!parse_root(&scan, out, err))
		return false;
	while (scan.at < scan.end) {
		struct expression_step step = { 0 };
		if (!parse_step(&scan, &step, err))
			return false;
		vec_push(&out->steps, step);
	}
	while (stars--)
		vec_push(&out->steps,
		         (struct expression_step){ .kind = STEP_INDEX,
		                                   .span = { text.spec, text.start + stars, 1 } });
	return !argument->type.length || parse_cast(argument->type, &out->cast, err);
}

void expression_free(struct expression *expression)
{
	vec_for_each(step, &expression->steps)
		free(step->member);
	vec_free(&expression->steps);
	free(expression->root);
}

const char *expression_default_name(const struct expression *expression)
{
	for (size_t i = expression->steps.count; i--;)
		if (expression->steps.items[i].member)
			return expression->steps.items[i].member;
	return expression->root + (*expression->root == '%' || *expression->root == '$');
}
