#include "host/probe/spec.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/parse.h"
#include "host/probe/name_pattern.h"

#define MAX_NAME_LENGTH 56 /* The kernel takes 63, and a repeated name gets a number. */
#define SHOWN_WIDTH 160    /* Of a long spec, in an error. */

bool spec_error(struct error *err, struct spec_span span, bool is_malformed, const char *format, ...)
{
	char message[600];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);

	size_t skipped = span.start > SHOWN_WIDTH / 2 ? span.start - SHOWN_WIDTH / 2 : 0;
	char shown[SHOWN_WIDTH + 1], marks[SHOWN_WIDTH + 1] = { 0 };
	snprintf(shown, sizeof(shown), "%s", span.spec + skipped);
	for (char *blank = shown; (blank = strpbrk(blank, "\t\r\n"));)
		*blank = ' ';
	size_t indent = span.start - skipped;
	memset(marks, ' ', indent);
	memset(marks + indent, '~', MIN_OF(span.length, SHOWN_WIDTH - indent));
	marks[indent] = '^';
	error_format(err, is_malformed ? ERROR_USAGE : ERROR_FAILED, "%s\n  %s\n  %s column %zu", message,
	             shown, marks, span.start + 1);
	return false;
}

struct spec_parser {
	struct probe_spec *spec;
	const char *at;
	struct error *err;
};

static struct spec_span span_of(const struct spec_parser *parser, const char *start, size_t length)
{
	return (struct spec_span){ parser->spec->text, (size_t)(start - parser->spec->text), length };
}

static bool malformed(const struct spec_parser *parser, const char *start, size_t length, const char *message)
{
	return spec_error(parser->err, span_of(parser, start, length), true, "%s", message);
}

static bool malformed_here(const struct spec_parser *parser, const char *message)
{
	return malformed(parser, parser->at, strcspn(parser->at, BLANKS), message);
}

static bool ends_word(char c)
{
	return !c || strchr(BLANKS, c);
}

static bool take(struct spec_parser *parser, const char *text)
{
	if (strncmp(parser->at, text, strlen(text)) != 0)
		return false;
	parser->at += strlen(text);
	return true;
}

static bool parse_number(struct spec_parser *parser, const char *expected, uint64_t *value)
{
	if (!isdigit((unsigned char)*parser->at))
		return malformed_here(parser, expected);
	char *end;
	errno = 0;
	*value = strtoull(parser->at, &end, strncasecmp(parser->at, "0x", 2) ? 10 : 16);
	if (errno)
		return malformed_here(parser, "this number is too large");
	if (isalnum((unsigned char)*end))
		return malformed_here(parser, expected);
	parser->at = end;
	return true;
}

static bool parse_probe_name(struct spec_parser *parser)
{
	const char *start = parser->at;
	size_t length = strcspn(start, "=(<\"" BLANKS);
	if (start[length] != '=' || memmem(start, length, "::", 2) || operator_length(start))
		return true;
	if (!length || identifier_length(start) != length)
		return malformed(parser, start, length,
		                 "a probe's name is letters, digits and _, and does not start with a digit");
	if (length > MAX_NAME_LENGTH)
		return spec_error(parser->err, span_of(parser, start, length), true,
		                  "a probe's name has at most %d characters", MAX_NAME_LENGTH);
	parser->spec->name = must_strndup(start, length);
	parser->at += length + 1;
	return true;
}

/* The length of " const" and the like after a parameter list, or 0. */
static size_t qualifier_length(const char *text)
{
	size_t blanks = strspn(text, " "), word = identifier_length(text + blanks);
	if ((word == 5 && !strncmp(text + blanks, "const", word)) ||
	    (word == 8 && !strncmp(text + blanks, "volatile", word)))
		return blanks + word;
	return text[blanks] == '&' ? blanks + strspn(text + blanks, "&") : 0;
}

/* Moves past a name. Inside brackets, and in an operator's name, nothing ends it. */
static bool skip_name(struct spec_parser *parser)
{
	const char *at = parser->at, *opening = NULL;
	unsigned depth = 0;
	while (*at && (depth || !(ends_word(*at) || strchr("@+%", *at) || (*at == ':' && at[1] != ':')))) {
		size_t token = operator_length(at) ?: identifier_length(at);
		if (token || *at == ':') {
			at += token ?: strspn(at, ":");
			continue;
		}
		if (strchr("(<[{", *at) && !depth++)
			opening = at;
		if (strchr(")>]}", *at) && !depth--)
			return malformed(parser, at, 1, "nothing opens this bracket");
		if (*at++ == ')')
			while (qualifier_length(at))
				at += qualifier_length(at);
	}
	if (depth)
		return malformed(parser, opening, 1, "this bracket is never closed");
	parser->at = at;
	return true;
}

/* A function's or a file's name, which may be in double quotes. */
static bool parse_text(struct spec_parser *parser, bool is_file, char **out)
{
	const char *start = parser->at;
	if (take(parser, "\"")) {
		const char *end = strchr(parser->at, '"');
		if (!end)
			return malformed(parser, start, 1, "this quote is never closed");
		*out = must_strndup(parser->at, (size_t)(end - parser->at));
		parser->at = end + 1;
	} else {
		if (!is_file && !skip_name(parser))
			return false;
		while (is_file && !ends_word(*parser->at) && !strchr(":%", *parser->at) &&
		       !(*parser->at == '+' && isdigit((unsigned char)parser->at[1])))
			parser->at++;
		*out = must_strndup(start, (size_t)(parser->at - start));
	}
	return **out || malformed(parser, start, 1,
	                          is_file ? "expected a source file's name"
	                                  : "expected a function, FILE:LINE, 0xADDRESS or sdt_PROVIDER:NAME");
}

static bool parse_line(struct spec_parser *parser)
{
	const char *start = parser->at;
	uint64_t line = 0;
	if (!parse_number(parser, "expected a line number", &line))
		return false;
	if (line > INT32_MAX || (!line && parser->spec->kind == PLACE_LINE))
		return malformed(parser, start, (size_t)(parser->at - start), "no file has such a line");
	parser->spec->line = (unsigned)line;
	parser->spec->has_line = true;
	return true;
}

static bool parse_return(struct spec_parser *parser)
{
	if (identifier_length(parser->at + 1) != strlen("return") || !take(parser, "%return"))
		return malformed_here(parser, "expected %return");
	parser->spec->is_return = true;
	return true;
}

static bool parse_function_suffixes(struct spec_parser *parser)
{
	struct probe_spec *spec = parser->spec;
	bool ok = true;
	while (ok && *parser->at && strchr("@+:%", *parser->at)) {
		if (*parser->at == '@' && spec->source_file)
			return malformed_here(parser, "the file is already given");
		if (*parser->at != '@' && (spec->has_offset || spec->has_line || spec->is_return))
			return malformed_here(parser, "only one of +OFFSET, :LINE and %return can be given");
		if (take(parser, "@@") || take(parser, "@"))
			ok = parse_text(parser, true, &spec->source_file);
		else if (take(parser, "+"))
			ok = spec->has_offset =
				parse_number(parser, "expected an offset in bytes", &spec->offset);
		else
			ok = take(parser, ":") ? parse_line(parser) : parse_return(parser);
	}
	return ok;
}

/* FILE:LINE differs from FUNC:LINE by a dot or a slash in the name. */
static bool starts_with_file(const char *text)
{
	bool is_quoted = *text == '"';
	size_t length = is_quoted ? 1 + strcspn(text + 1, "\"") : strcspn(text, ":@(<" BLANKS);
	const char *after = text + length + (is_quoted && text[length]);
	return after[0] == ':' && after[1] != ':' && strcspn(text, "./") < length;
}

static bool starts_with_marker(const char *text)
{
	const char *after = text + identifier_length(text);
	return !strncmp(text, "sdt_", 4) && after[0] == ':' && after[1] != ':' &&
	       !isdigit((unsigned char)after[1]);
}

static bool parse_marker(struct spec_parser *parser)
{
	take(parser, "%");
	take(parser, "sdt_");
	size_t length = strcspn(parser->at, ":");
	if (!length)
		return malformed(parser, parser->at, 1, "expected a provider's name");
	parser->spec->provider = must_strndup(parser->at, length);
	parser->at += length + 1;
	length = strcspn(parser->at, "@+:%" BLANKS);
	if (!length)
		return malformed_here(parser, "expected a marker's name");
	parser->spec->function = must_strndup(parser->at, length);
	parser->at += length;
	return true;
}

static bool parse_place(struct spec_parser *parser)
{
	struct probe_spec *spec = parser->spec;
	if (starts_with_marker(parser->at + (*parser->at == '%'))) {
		spec->kind = PLACE_SDT;
		return parse_marker(parser);
	}
	if (take(parser, "@") || starts_with_file(parser->at)) {
		spec->kind = PLACE_LINE;
		return parse_text(parser, true, &spec->source_file) &&
		       (take(parser, ":") ? parse_line(parser) : malformed_here(parser, "expected :LINE"));
	}
	if (isdigit((unsigned char)*parser->at)) {
		static const char expected[] = "expected an address in hexadecimal, as in 0x1a40";
		spec->kind = PLACE_ADDRESS;
		if (strncasecmp(parser->at, "0x", 2) != 0)
			return malformed_here(parser, expected);
		return parse_number(parser, expected, &spec->offset) &&
		       (*parser->at != '%' || parse_return(parser));
	}
	spec->kind = PLACE_FUNCTION;
	return parse_text(parser, false, &spec->function) && parse_function_suffixes(parser);
}

static bool parse_argument(struct spec_parser *parser)
{
	const char *start = parser->at, *end = start + strcspn(start, BLANKS);
	struct spec_argument argument = { .name = span_of(parser, start, 0),
		                          .type = span_of(parser, end, 0) };
	const char *equals = memchr(start, '=', (size_t)(end - start));
	if (equals) {
		argument.name.length = (size_t)(equals - start);
		if (equals == start || identifier_length(start) != argument.name.length || equals[1] == '=')
			return malformed_here(parser,
			                      "expected [NAME=]EXPR[:TYPE]. A condition comes after 'if'");
		start = equals + 1;
	}
	const char *colon = start;
	while (colon < end && (*colon != ':' || colon[1] == ':'))
		colon += *colon == ':' ? 2 : 1;
	if (colon == start)
		return malformed(parser, start, 1, "expected a variable, a register or $retval");
	if (colon + 1 == end)
		return malformed(parser, end, 1, "expected a type, such as u32 or string");
	if (colon < end)
		argument.type = span_of(parser, colon + 1, (size_t)(end - colon - 1));
	argument.expression = span_of(parser, start, (size_t)(colon - start));
	vec_push(&parser->spec->arguments, argument);
	parser->at = end;
	return true;
}

static bool parse_condition(struct spec_parser *parser)
{
	parser->at += strspn(parser->at, BLANKS);
	size_t length = strlen(parser->at);
	while (length && ends_word(parser->at[length - 1]))
		length--;
	parser->spec->condition = span_of(parser, parser->at, length);
	return length || malformed_here(parser, "expected a condition after 'if'");
}

bool spec_parse(const char *text, struct probe_spec *out, struct error *err)
{
	out->text = must_strdup(text);
	struct spec_parser parser = { .spec = out, .at = out->text + strspn(text, BLANKS), .err = err };
	out->condition = span_of(&parser, out->text + strlen(text), 0);
	if (!parse_probe_name(&parser))
		return false;
	const char *start = parser.at;
	if (!parse_place(&parser))
		return false;
	if (!ends_word(*parser.at))
		return malformed_here(&parser, "expected a blank after the place");
	out->place = span_of(&parser, start, (size_t)(parser.at - start));
	while (*(parser.at += strspn(parser.at, BLANKS))) {
		if (identifier_length(parser.at) == 2 && take(&parser, "if"))
			return parse_condition(&parser);
		if (!parse_argument(&parser))
			return false;
	}
	return true;
}

void spec_free(struct probe_spec *spec)
{
	free(spec->text);
	free(spec->name);
	free(spec->function);
	free(spec->provider);
	free(spec->source_file);
	vec_free(&spec->arguments);
	*spec = (struct probe_spec){ 0 };
}
