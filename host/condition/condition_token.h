/* The words of a condition. */
#pragma once

#include "host/probe/spec.h"

enum token_kind {
	TOKEN_END,
	TOKEN_CONSTANT,
	TOKEN_NAME,
	TOKEN_OPEN,
	TOKEN_CLOSE,
	TOKEN_NOT,
	TOKEN_BIT_AND,
	TOKEN_AND,
	TOKEN_OR,
	/* The comparisons come last. */
	TOKEN_EQUAL,
	TOKEN_NOT_EQUAL,
	TOKEN_LESS,
	TOKEN_AT_MOST,
	TOKEN_GREATER,
	TOKEN_AT_LEAST,
};

struct condition_token {
	enum token_kind kind;
	struct spec_span span;
	uint64_t bits; /* A constant, in two's complement. */
	bool is_negative;
	struct spec_argument name;
};

/* Takes the first token off `rest`. */
bool condition_next_token(struct spec_span *rest, struct condition_token *token, struct error *err);
