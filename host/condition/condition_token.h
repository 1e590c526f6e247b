/* The words of a condition. */
#pragma once

#include "host/condition/condition.h"

enum token_kind {
	TOKEN_END,
	TOKEN_CONSTANT,
	TOKEN_NAME,
	TOKEN_STRING,
	TOKEN_MATCHES,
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

/* The bytes of a TOKEN_STRING. After ~ it is a glob. */
bool condition_read_string(struct spec_span quoted, bool is_glob, struct text_pattern *out,
                           struct error *err);

/* Takes the first token off `rest`. */
bool condition_next_token(struct spec_span *rest, struct condition_token *token, struct error *err);
