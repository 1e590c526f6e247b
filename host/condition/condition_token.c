#include "host/condition/condition_token.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

/* NUL past the end. */
static int peek(struct spec_span text, size_t at)
{
	return at < text.length ? (unsigned char)text.spec[text.start + at] : 0;
}

static struct spec_span slice(struct spec_span text, size_t from, size_t to)
{
	return (struct spec_span){ text.spec, text.start + from, MIN_OF(to, text.length) - from };
}

static bool has_at(struct spec_span text, size_t at, const char *word)
{
	size_t length = strlen(word);
	return at + length <= text.length && !memcmp(text.spec + text.start + at, word, length);
}

static bool is_one_of(int c, const char *set)
{
	return c && strchr(set, c);
}

/* Where a run of an identifier's characters and those in `others` ends. */
static size_t word_end(struct spec_span text, size_t at, const char *others)
{
	while (isalnum(peek(text, at)) || peek(text, at) == '_' || peek(text, at) >= 0x80 ||
	       is_one_of(peek(text, at), others))
		at++;
	return at;
}

static bool scan_number(struct spec_span text, struct condition_token *token, struct error *err)
{
	bool has_minus = peek(text, 0) == '-';
	token->kind = TOKEN_CONSTANT;
	token->span = slice(text, 0, word_end(text, has_minus, "."));
	AUTO_FREE char *digits =
		must_strndup(text.spec + text.start + has_minus, token->span.length - has_minus);
	char *end;
	errno = 0;
	uint64_t magnitude = strtoull(digits, &end, 0);
	if (strchr(digits, '.'))
		return spec_error(err, token->span, true,
		                  "a condition cannot compare floating-point numbers");
	if (*end)
		return spec_error(err, token->span, true, "not a decimal, hexadecimal or octal number");
	if (errno || (has_minus && magnitude > BIT(63)))
		return spec_error(err, token->span, true, "this number does not fit in 64 bits");
	token->bits = has_minus ? -magnitude : magnitude;
	token->is_negative = has_minus && magnitude;
	return true;
}

/* Reads the escape whose backslash is just before `*at`. Returns -1 for one that C lacks. */
static int scan_escape(struct spec_span text, size_t *at, size_t hex_digits)
{
	static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
	int first = peek(text, *at);
	if (is_one_of(first, letters)) {
		++*at;
		return meanings[strchr(letters, first) - letters];
	}
	bool is_hex = first == 'x';
	*at += is_hex;
	char digits[4] = "";
	for (size_t i = 0; i < (is_hex ? hex_digits : 3) &&
	                   is_one_of(peek(text, *at), is_hex ? "0123456789abcdefABCDEF" : "01234567");
	     i++)
		digits[i] = (char)peek(text, (*at)++);
	return digits[0] ? (int)strtol(digits, NULL, is_hex ? 16 : 8) : -1;
}

static bool scan_character(struct spec_span text, struct condition_token *token, struct error *err)
{
	size_t at = 2;
	int first = peek(text, 1), code = first == '\\' ? scan_escape(text, &at, 3) : first;
	token->kind = TOKEN_CONSTANT;
	token->span = slice(text, 0, at + 1);
	if (code >= 0x80)
		return spec_error(
			err, token->span, true,
			"the sign of a character past ASCII depends on the CPU: write it as a number");
	if (code < 0 || first == '\'' || peek(text, at) != '\'')
		return spec_error(err, token->span, true, "expected one character in single quotes");
	token->bits = (uint64_t)code;
	return true;
}

static bool scan_string(struct spec_span text, struct condition_token *token, struct error *err)
{
	size_t at = 1;
	while (at < text.length && peek(text, at) != '"')
		at += peek(text, at) == '\\' ? 2 : 1;
	if (at >= text.length)
		return spec_error(err, slice(text, 0, 1), true, "this quote is never closed");
	token->kind = TOKEN_STRING;
	token->span = slice(text, 0, at + 1);
	return true;
}

bool condition_read_string(struct spec_span quoted, bool is_glob, struct text_pattern *out, struct error *err)
{
	*out = (struct text_pattern){ 0 };
	struct spec_span text = slice(quoted, 1, quoted.length - 1);
	for (size_t at = 0; at < text.length;) {
		size_t start = at++;
		int code = peek(text, start);
		if (is_glob && code == '*' && at == text.length && out->length) {
			out->is_prefix = true;
			break;
		}
		if (is_glob && is_one_of(code, "*?["))
			return spec_error(
				err, slice(text, start, at), true,
				"~ takes some text and then one *. To match this character, write \\x%02x",
				code);
		if (code == '\\')
			code = scan_escape(text, &at, 2);
		if (code < 0 || code > UINT8_MAX)
			return spec_error(err, slice(text, start, at), true,
			                  "this is not an escape of one byte");
		if (out->length == MAX_PATTERN_LENGTH)
			return spec_error(err, quoted, true, "a string in a condition may have %d bytes",
			                  MAX_PATTERN_LENGTH);
		out->bytes[out->length++] = (uint8_t)code;
	}
	return true;
}

/* The length of a +8( or -8( at `at`, or 0. */
static size_t offset_length(struct spec_span text, size_t at)
{
	size_t end = word_end(text, at + 1, "");
	return is_one_of(peek(text, at), "+-") && end > at + 1 && peek(text, end) == '(' ? end + 1 - at : 0;
}

static size_t expression_end(struct spec_span text)
{
	static const char inner[] = "$%@.[]";
	size_t end = 0, open = 0;
	for (; offset_length(text, end); open++)
		end += offset_length(text, end);
	while (peek(text, end) == '*')
		end++;
	end = word_end(text, end, inner);
	for (;;) {
		if (has_at(text, end, "->") || has_at(text, end, "::") || has_at(text, end, "()"))
			end = word_end(text, end + 2, inner);
		else if (end && has_at(text, end - 1, "[-"))
			end = word_end(text, end + 1, inner);
		else
			break;
	}
	for (; open && peek(text, end) == ')'; open--)
		end++;
	return end;
}

/* A length in brackets may be any expression. */
static size_t type_end(struct spec_span text, size_t start)
{
	size_t end = word_end(text, start, "@/");
	if (peek(text, end) != '[')
		return end;
	size_t open = 0;
	do {
		open += peek(text, end) == '[';
		open -= peek(text, end++) == ']';
	} while (open && end < text.length && !isspace(peek(text, end)));
	return end;
}

/* Finds only where EXPR[:TYPE] ends. What it means is for values_resolve to say. */
static bool scan_name(struct spec_span text, struct condition_token *token, struct error *err)
{
	size_t end = expression_end(text);
	token->kind = TOKEN_NAME;
	token->name.name = slice(text, 0, 0);
	token->name.expression = slice(text, 0, end);
	token->name.type = slice(text, end, end);
	if (peek(text, end) == ':') {
		size_t colon = end;
		end = type_end(text, colon + 1);
		token->name.type = slice(text, colon + 1, end);
		if (!token->name.type.length)
			return spec_error(err, slice(text, colon, end), true, "expected a type after ':'");
	}
	token->span = slice(text, 0, end);

	static const struct {
		const char *word;
		uint64_t value;
	} keywords[] = { { "NULL", 0 }, { "nullptr", 0 }, { "false", 0 }, { "true", 1 } };
	for (size_t i = 0; i < ARRAY_LEN(keywords); i++) {
		if (end == strlen(keywords[i].word) && has_at(text, 0, keywords[i].word)) {
			token->kind = TOKEN_CONSTANT;
			token->bits = keywords[i].value;
		}
	}
	return true;
}

static const char *why_not_an_operator(struct spec_span text)
{
	int first = peek(text, 0);
	if (first == '=')
		return "write == to compare";
	if (first == '|')
		return "write || for \"or\"; a condition has no bitwise |";
	if (is_one_of(first, "+-*/%^<>"))
		return "a condition has no arithmetic, other than &";
	return "unexpected character in the condition";
}

static bool scan_operator(struct spec_span text, struct condition_token *token, struct error *err)
{
	static const struct {
		const char *text;
		enum token_kind kind;
	} operators[] = {
		{ "&&", TOKEN_AND },       { "||", TOKEN_OR },      { "==", TOKEN_EQUAL },
		{ "!=", TOKEN_NOT_EQUAL }, { "<=", TOKEN_AT_MOST }, { ">=", TOKEN_AT_LEAST },
		{ "<", TOKEN_LESS },       { ">", TOKEN_GREATER },  { "&", TOKEN_BIT_AND },
		{ "!", TOKEN_NOT },        { "(", TOKEN_OPEN },     { ")", TOKEN_CLOSE },
		{ "~", TOKEN_MATCHES },
	};
	bool is_shift = has_at(text, 0, "<<") || has_at(text, 0, ">>");
	for (size_t i = 0; i < ARRAY_LEN(operators) && !is_shift; i++) {
		if (has_at(text, 0, operators[i].text)) {
			token->kind = operators[i].kind;
			token->span = slice(text, 0, strlen(operators[i].text));
			return true;
		}
	}
	return spec_error(err, slice(text, 0, 1), true, "%s", why_not_an_operator(text));
}

static bool scan(struct spec_span text, struct condition_token *token, struct error *err)
{
	int first = peek(text, 0), second = peek(text, 1);
	if (offset_length(text, 0))
		return scan_name(text, token, err);
	if (first == '"')
		return scan_string(text, token, err);
	if (isdigit(first) || (first == '-' && isdigit(second)))
		return scan_number(text, token, err);
	if (first == '\'')
		return scan_character(text, token, err);
	bool has_prefix = is_one_of(first, "%*") && (isalpha(second) || is_one_of(second, "_$*"));
	if (has_prefix || word_end(text, 0, "$") || has_at(text, 0, "::"))
		return scan_name(text, token, err);
	return scan_operator(text, token, err);
}

bool condition_next_token(struct spec_span *rest, struct condition_token *token, struct error *err)
{
	while (isspace(peek(*rest, 0)))
		*rest = slice(*rest, 1, rest->length);
	*token = (struct condition_token){ .kind = TOKEN_END, .span = *rest };
	if (rest->length && !scan(*rest, token, err))
		return false;
	*rest = slice(*rest, token->span.length, rest->length);
	return true;
}
