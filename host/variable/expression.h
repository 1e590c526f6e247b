/* An argument's EXPR and TYPE, parsed. */
#pragma once

#include "host/variable/value.h"

enum step_kind {
	STEP_MEMBER, /* .name */
	STEP_ARROW,  /* ->name */
	STEP_INDEX,  /* [N], or a leading * */
	STEP_OFFSET, /* +N(...) */
};

struct expression_step {
	enum step_kind kind;
	struct spec_span span;
	char *member;
	int64_t index;
};

/* What :TYPE asks for. */
struct cast {
	bool is_given;
	enum value_kind kind;
	unsigned bits;               /* 0 keeps the value's own. */
	size_t element_count;        /* From TYPE[N], or 0. */
	struct spec_argument length; /* From TYPE[EXPR]; or its expression is empty. */
	bool is_raw;                 /* A library's type is a structure like any other. Not `is_given`. */
	struct spec_span span;
};

/* What may end an expression. */
enum method {
	METHOD_NONE,
	METHOD_SIZE,
	METHOD_HAS_VALUE,
};

struct expression {
	char *root; /* A variable, %REG or $NAME. */
	struct spec_span root_span;
	VEC(struct expression_step) steps;
	enum method method;
	struct spec_span method_span;
	struct cast cast;
};

/* `out` starts zeroed. Free it even after a failure. */
bool expression_parse(const struct spec_argument *argument, struct expression *out, struct error *err);
void expression_free(struct expression *expression);
#define AUTO_EXPRESSION __attribute__((cleanup(expression_free)))

/* Its last member, or else its root without any % or $. NULL if only all its text would do. */
const char *expression_default_name(const struct expression *expression);
