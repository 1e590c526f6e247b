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

static bool take_constant(struct scanner *scan, int64_t *number)
{
	size_t start = scan->at;
	take(scan, "-");
	take_word(scan);
	AUTO_FREE char *text = text_of(span_since(scan, start));
	char *end;
	*number = strtoll(text, &end, 0);
	return *text && !*end && *number >= INT32_MIN && *number <= INT32_MAX;
}

/* What follows a [. */
static bool parse_index(struct scanner *scan, int64_t *index, struct error *err)
{
	struct scanner start = *scan;
	if (!take_constant(scan, index))
		return expected(&start, "a constant index of at most 32 bits", err);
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
	if (is_variable)
		take(scan, "::");
	do {
		if (!take_name(scan))
			return expected(scan, "a variable, %REGISTER, $argN, $retval, $params or $vars", err);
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

/* What follows a [, up to the type's end. */
static bool parse_length(struct scanner *scan, struct cast *cast, struct error *err)
{
	size_t start = scan->at, end = scan->end - 1;
	if (start >= end || scan->spec[end] != ']')
		return expected(scan, "a length and then ]", err);
	size_t colon = start;
	while (colon < end && (scan->spec[colon] != ':' || scan->spec[colon + 1] == ':'))
		colon += scan->spec[colon] == ':' ? 2 : 1;
	size_t type = MIN_OF(colon + 1, end);
	cast->length = (struct spec_argument){ .name = { scan->spec, start, 0 },
		                               .expression = { scan->spec, start, colon - start },
		                               .type = { scan->spec, type, end - type } };
	if (colon == start || memchr(scan->spec + type, '[', end - type))
		return expected(scan, "a length that is one number", err);
	AUTO_EXPRESSION struct expression length = { 0 };
	return expression_parse(&cast->length, &length, err);
}

static bool starts_with_constant(const struct scanner *scan)
{
	size_t at = scan->at + (scan->spec[scan->at] == '-');
	return isdigit((unsigned char)scan->spec[at]) && !memchr(scan->spec + at, '(', scan->end - at);
}

static bool parse_cast(struct spec_span type, struct cast *cast, struct error *err)
{
	*cast = (struct cast){ .is_given = true, .span = type };
	struct scanner scan = { type.spec, type.start, type.start + type.length };
	take_word(&scan);
	AUTO_FREE char *name = text_of(span_since(&scan, type.start));
	if (!strcmp(name, "raw"))
		*cast = (struct cast){ .is_raw = true, .span = type };
	else if (!parse_type_name(name, cast))
		return spec_error(err, type, true,
		                  "unknown type. There are u8 to u64, s8 to s64, x8 to x64, string and raw");
	if ((cast->bits || cast->kind == VALUE_STRING) && take(&scan, "[")) {
		if (!starts_with_constant(&scan))
			return parse_length(&scan, cast, err);
		int64_t count;
		if (!parse_index(&scan, &count, err))
			return false;
		int most = cast->bits ? MAX_ARRAY_ELEMENTS : MAX_WINDOW;
		if (count < 1 || count > most)
			return spec_error(err, type, true, "the kernel fetches 1 to %d elements", most);
		cast->element_count = (size_t)count;
	}
	return scan.at == scan.end || expected(&scan, "the end of the type", err);
}

static bool take_method(struct scanner *scan, struct expression *out)
{
	static const struct {
		const char *text;
		enum method method;
	} methods[] = { { "size()", METHOD_SIZE },
		        { "length()", METHOD_SIZE },
		        { "has_value()", METHOD_HAS_VALUE } };
	struct scanner name = *scan;
	bool is_arrow = take(&name, "->");
	if (!is_arrow && !take(&name, "."))
		return false;
	for (size_t i = 0, start = name.at; i < ARRAY_LEN(methods); i++) {
		if (!take(&name, methods[i].text))
			continue;
		out->method = methods[i].method;
		out->method_span = span_since(&name, start);
		if (is_arrow)
			vec_push(&out->steps,
			         (struct expression_step){ STEP_INDEX, .span = out->method_span });
		*scan = name;
		return true;
	}
	return false;
}

static bool parse_path(struct scanner *scan, struct expression *out, struct error *err)
{
	size_t start = scan->at, stars = 0;
	while (take(scan, "*"))
		stars++;
	if (!parse_root(scan, out, err))
		return false;
	while (scan->at < scan->end && scan->spec[scan->at] != ')' && (stars || !take_method(scan, out))) {
		struct expression_step step = { 0 };
		if (!parse_step(scan, &step, err))
			return false;
		vec_push(&out->steps, step);
	}
	while (stars--)
		vec_push(&out->steps,
		         (struct expression_step){ STEP_INDEX, .span = { scan->spec, start + stars, 1 } });
	return true;
}

/* A path inside any number of +OFFSET(...), as the kernel writes a fetch. Its +uOFFSET means the same here.
 */
static bool parse_fetch(struct scanner *scan, unsigned depth, struct expression *out, struct error *err)
{
	size_t start = scan->at;
	bool is_negative = take(scan, "-");
	if (!is_negative && !take(scan, "+"))
		return parse_path(scan, out, err);
	if (depth == MAX_DEREFERENCES)
		return spec_error(err, span_since(scan, start), true,
		                  "the kernel follows at most %d pointers", MAX_DEREFERENCES);
	take(scan, "u");
	struct expression_step step = { .kind = STEP_OFFSET };
	struct scanner digits = *scan;
	if (!take_constant(scan, &step.index) || step.index < 0)
		return expected(&digits, "an offset of at most 31 bits, as in +8(%sp)", err);
	step.index = is_negative ? -step.index : step.index;
	step.span = span_since(scan, start);
	if (!take(scan, "("))
		return expected(scan, "(", err);
	if (!parse_fetch(scan, depth + 1, out, err))
		return false;
	if (out->method)
		return spec_error(err, out->method_span, true, "this is not an address");
	vec_push(&out->steps, step);
	return take(scan, ")") || expected(scan, ")", err);
}

bool expression_parse(const struct spec_argument *argument, struct expression *out, struct error *err)
{
	struct spec_span text = argument->expression;
	struct scanner scan = { text.spec, text.start, text.start + text.length };
	if (!parse_fetch(&scan, 0, out, err))
		return false;
	if (scan.at < scan.end)
		return expected(&scan, "the end of the expression", err);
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
	size_t count = expression->steps.count;
	if (expression->method || (count && expression->steps.items[count - 1].kind == STEP_OFFSET))
		return NULL;
	for (size_t i = count; i--;)
		if (expression->steps.items[i].member)
			return expression->steps.items[i].member;
	return expression->root + (*expression->root == '%' || *expression->root == '$');
}
