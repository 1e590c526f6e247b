/* A parsed condition, for the files that implement condition.h. */
#pragma once

#include "host/condition/condition.h"

/* Each name takes 16 of the 512 bytes in a BPF program's stack. */
#define MAX_CONDITION_NAMES 24
#define MAX_CONDITION_NODES 256
#define MAX_CONDITION_NESTING 32

enum term_kind {
	/* Numbers. */
	TERM_CONSTANT,
	TERM_NAME,
	TERM_BIT_AND,
	/* Tests. "a < b" is kept as "b > a", "a <= b" as "b >= a", and a bare "a" as "a != 0". */
	TERM_EQUAL,
	TERM_NOT_EQUAL,
	TERM_GREATER,
	TERM_AT_LEAST,
	TERM_NOT,
	TERM_AND,
	TERM_OR,
};

struct term {
	enum term_kind kind;
	const struct term *left, *right; /* TERM_NOT has only the left. */
	uint64_t bits;                   /* A constant, in two's complement. */
	bool is_negative;
	size_t name;    /* Indexes the names, and so the variables and their readings. */
	uint32_t names; /* A bit for each name in this term and below it. */
};

struct condition {
	const struct term *root;
	struct term terms[MAX_CONDITION_NODES];
	size_t term_count;
	struct spec_argument names[MAX_CONDITION_NAMES]; /* By first use, and none twice. */
	size_t name_count;
	/* Each comparison with a string has a name of its own, and is kept as "name != 0" or "name == 0". */
	struct text_pattern patterns[MAX_CONDITION_NAMES];
	uint32_t text_names;
};

static inline bool term_is_number(const struct term *term)
{
	return term->kind <= TERM_BIT_AND;
}

static inline bool term_is_comparison(const struct term *term)
{
	return term->kind >= TERM_EQUAL && term->kind <= TERM_AT_LEAST;
}

/* Whether bit 63 of a number is its sign. */
bool term_is_signed(const struct term *number, const value_list *variables);

/* `order` is below, at or above 0 as the left side is less than, equal to or greater than the right. */
bool comparison_holds(enum term_kind kind, int order);
