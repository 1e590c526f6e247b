/*
 * any        = all { "||" all }
 * all        = comparison { "&&" comparison }
 * comparison = bits [ ("==" | "!=" | "<" | "<=" | ">" | ">=") bits ]
 *            | NAME ("==" | "!=" | "~") STRING | STRING ("==" | "!=") NAME
 * bits       = unary { "&" unary }
 * unary      = "!" unary | "(" any ")" | NAME | CONSTANT
 *
 * Unlike C's, "&" binds tighter than a comparison, and a test is not a number. So "flags & 12 == 4" means
 * what it seems to, and "!flags & 4" and "1 < a < 5" are errors.
 */
#include "host/condition/condition_token.h"
#include "host/condition/condition_tree.h"

#include <string.h>

#define STRING_USE "a string is compared with a variable, by ==, != or ~, as in name ~ \"eth*\""

/* A function that returns a term returns NULL after an error. */
struct condition_parser {
	struct condition *condition;
	struct spec_span rest;
	struct condition_token token;
	unsigned nesting;
	struct error *err;
};

static const struct term *parse_any(struct condition_parser *parser);

static bool advance(struct condition_parser *parser)
{
	return condition_next_token(&parser->rest, &parser->token, parser->err);
}

static const struct term *fail(struct condition_parser *parser, struct spec_span span, const char *message)
{
	spec_error(parser->err, span, true, "%s", message);
	return NULL;
}

static const struct term *add(struct condition_parser *parser, struct term term)
{
	struct condition *condition = parser->condition;
	if (condition->term_count == MAX_CONDITION_NODES) {
		spec_error(parser->err, parser->token.span, true,
		           "the condition is too long: it may have %d operators and operands",
		           MAX_CONDITION_NODES);
		return NULL;
	}
	condition->terms[condition->term_count] = term;
	return &condition->terms[condition->term_count++];
}

static const struct term *join(struct condition_parser *parser, enum term_kind kind, const struct term *left,
                               const struct term *right)
{
	if (!left || !right)
		return NULL;
	return add(parser, (struct term){ kind, left, right, .names = left->names | right->names });
}

static const struct term *as_test(struct condition_parser *parser, const struct term *term)
{
	if (!term || !term_is_number(term))
		return term;
	return join(parser, TERM_NOT_EQUAL, term, add(parser, (struct term){ .kind = TERM_CONSTANT }));
}

static const struct term *join_numbers(struct condition_parser *parser, struct spec_span operator_span,
                                       enum term_kind kind, const struct term *left, const struct term *right)
{
	if (left && right && !(term_is_number(left) && term_is_number(right)))
		return fail(
			parser, operator_span,
			"this takes numbers, but one side is a test: join tests with && or ||, and negate one as !(...)");
	return join(parser, kind, left, right);
}

static bool same_text(struct spec_span a, struct spec_span b)
{
	return a.length == b.length && !memcmp(a.spec + a.start, b.spec + b.start, a.length);
}

/* `pattern` is NULL for a number. */
static const struct term *add_name(struct condition_parser *parser, const struct spec_argument *name,
                                   const struct text_pattern *pattern)
{
	struct condition *condition = parser->condition;
	size_t index = pattern ? condition->name_count : 0;
	while (index < condition->name_count &&
	       (condition->text_names & BIT(index) ||
	        !same_text(condition->names[index].expression, name->expression) ||
	        !same_text(condition->names[index].type, name->type)))
		index++;
	if (index == MAX_CONDITION_NAMES) {
		spec_error(parser->err, parser->token.span, true, "a condition may have %d different names",
		           MAX_CONDITION_NAMES);
		return NULL;
	}
	if (index == condition->name_count)
		condition->names[condition->name_count++] = *name;
	if (pattern) {
		condition->patterns[index] = *pattern;
		condition->text_names |= 1U << index;
	}
	return add(parser, (struct term){ .kind = TERM_NAME, .name = index, .names = 1U << index });
}

static const struct term *parse_operand(struct condition_parser *parser)
{
	const struct condition_token *token = &parser->token;
	const struct term *term;
	if (token->kind == TOKEN_NAME)
		term = add_name(parser, &token->name, NULL);
	else if (token->kind == TOKEN_CONSTANT)
		term = add(parser, (struct term){ TERM_CONSTANT, .bits = token->bits,
		                                  .is_negative = token->is_negative });
	else if (token->kind == TOKEN_STRING)
		return fail(parser, token->span, STRING_USE);
	else if (token->kind == TOKEN_MATCHES)
		return fail(parser, token->span, "a condition has no arithmetic, other than &");
	else
		return fail(parser, token->span, "expected a variable or a constant");
	return term && advance(parser) ? term : NULL;
}

static const struct term *parse_group(struct condition_parser *parser, struct spec_span open)
{
	const struct term *term = parse_any(parser);
	if (!term)
		return NULL;
	if (parser->token.kind == TOKEN_END)
		return fail(parser, open, "this '(' is never closed");
	if (parser->token.kind != TOKEN_CLOSE)
		return fail(parser, parser->token.span, "expected an operator or ')'");
	return advance(parser) ? term : NULL;
}

static const struct term *negate(struct condition_parser *parser, const struct term *term)
{
	const struct term *test = as_test(parser, term);
	return test ? add(parser, (struct term){ TERM_NOT, test, .names = test->names }) : NULL;
}

static const struct term *parse_unary(struct condition_parser *parser)
{
	struct condition_token first = parser->token;
	if (first.kind != TOKEN_NOT && first.kind != TOKEN_OPEN)
		return parse_operand(parser);
	if (parser->nesting == MAX_CONDITION_NESTING) {
		spec_error(parser->err, first.span, true, "a condition may nest %d deep",
		           MAX_CONDITION_NESTING);
		return NULL;
	}
	if (!advance(parser))
		return NULL;
	parser->nesting++;
	const struct term *term = first.kind == TOKEN_NOT ? negate(parser, parse_unary(parser))
	                                                  : parse_group(parser, first.span);
	parser->nesting--;
	return term;
}

static const struct term *parse_bits(struct condition_parser *parser)
{
	const struct term *term = parse_unary(parser);
	while (term && parser->token.kind == TOKEN_BIT_AND) {
		struct spec_span span = parser->token.span;
		term = advance(parser) ? join_numbers(parser, span, TERM_BIT_AND, term, parse_unary(parser))
		                       : NULL;
	}
	return term;
}

struct text_test {
	struct condition_token name, operator, string;
	struct spec_span rest;
};

/* Looks at the next three tokens, and takes none. */
static bool find_text_test(const struct condition_parser *parser, struct text_test *out)
{
	struct condition_token first = parser->token, last;
	struct error ignored;
	out->rest = parser->rest;
	if (!condition_next_token(&out->rest, &out->operator, & ignored) ||
	    !condition_next_token(&out->rest, &last, &ignored))
		return false;
	enum token_kind kind = out->operator.kind;
	bool is_reversed = first.kind == TOKEN_STRING && kind != TOKEN_MATCHES;
	out->name = is_reversed ? last : first;
	out->string = is_reversed ? first : last;
	return out->name.kind == TOKEN_NAME && out->string.kind == TOKEN_STRING &&
	       (kind == TOKEN_EQUAL || kind == TOKEN_NOT_EQUAL || kind == TOKEN_MATCHES);
}

static const struct term *parse_text_test(struct condition_parser *parser, const struct text_test *test)
{
	struct text_pattern pattern;
	if (!condition_read_string(test->string.span, test->operator.kind == TOKEN_MATCHES, &pattern,
	                           parser->err))
		return NULL;
	const struct term *name = add_name(parser, &test->name.name, &pattern);
	const struct term *zero = name ? add(parser, (struct term){ .kind = TERM_CONSTANT }) : NULL;
	const struct term *term = join(
		parser, test->operator.kind == TOKEN_NOT_EQUAL ? TERM_EQUAL : TERM_NOT_EQUAL, name, zero);
	parser->rest = test->rest;
	return term && advance(parser) ? term : NULL;
}

static const struct term *parse_comparison(struct condition_parser *parser)
{
	static const enum term_kind kinds[] = {
		[TOKEN_EQUAL] = TERM_EQUAL,      [TOKEN_NOT_EQUAL] = TERM_NOT_EQUAL,
		[TOKEN_LESS] = TERM_GREATER,     [TOKEN_GREATER] = TERM_GREATER,
		[TOKEN_AT_MOST] = TERM_AT_LEAST, [TOKEN_AT_LEAST] = TERM_AT_LEAST,
	};
	struct text_test test;
	const struct term *term =
		find_text_test(parser, &test) ? parse_text_test(parser, &test) : parse_bits(parser);
	if (term && parser->token.kind == TOKEN_MATCHES)
		return fail(parser, parser->token.span, STRING_USE);
	/* A second round only finds that the first gave a test, and says so. */
	while (term && parser->token.kind >= TOKEN_EQUAL) {
		struct condition_token token = parser->token;
		const struct term *other = advance(parser) ? parse_bits(parser) : NULL;
		bool swaps = token.kind == TOKEN_LESS || token.kind == TOKEN_AT_MOST;
		term = join_numbers(parser, token.span, kinds[token.kind], swaps ? other : term,
		                    swaps ? term : other);
	}
	return term;
}

static const struct term *parse_chain(struct condition_parser *parser, enum token_kind separator,
                                      enum term_kind kind,
                                      const struct term *(*parse_item)(struct condition_parser *))
{
	const struct term *term = parse_item(parser);
	while (term && parser->token.kind == separator) {
		term = as_test(parser, term);
		if (!term || !advance(parser))
			return NULL;
		term = join(parser, kind, term, as_test(parser, parse_item(parser)));
	}
	return term;
}

static const struct term *parse_all(struct condition_parser *parser)
{
	return parse_chain(parser, TOKEN_AND, TERM_AND, parse_comparison);
}

static const struct term *parse_any(struct condition_parser *parser)
{
	return parse_chain(parser, TOKEN_OR, TERM_OR, parse_all);
}

static const struct term *parse_whole(struct condition_parser *parser)
{
	const struct term *root = advance(parser) ? as_test(parser, parse_any(parser)) : NULL;
	if (!root || parser->token.kind == TOKEN_END)
		return root;
	return fail(parser, parser->token.span,
	            parser->token.kind == TOKEN_CLOSE ? "this ')' closes nothing" : "expected an operator");
}

bool condition_parse(struct spec_span text, struct condition **out, struct error *err)
{
	AUTO_FREE struct condition *condition = must_calloc(1, sizeof(*condition));
	struct condition_parser parser = { .condition = condition, .rest = text, .err = err };
	condition->root = parse_whole(&parser);
	if (!condition->root)
		return false;
	*out = pointer_take(&condition);
	return true;
}

void condition_free(struct condition *condition)
{
	free(condition);
}
