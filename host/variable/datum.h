/* An object with its type: following an expression through it, and turning it into values. */
#pragma once

#include "host/type/member_text.h"
#include "host/variable/expression.h"
#include "host/variable/sequence.h"

struct datum {
	struct object object;
	struct type type;
	unsigned bit_offset, bit_count; /* For a bit field. */
	bool is_untyped;                /* The memory that +N(...) names. A cast says what is there. */
	/* For a structure's `char *`. */
	enum text_end text_end;
	uint64_t length_offset; /* In place of the object's own. */
	unsigned length_size;
};

/* What an expression leads to is there only if the count is above the index. */
struct bound {
	struct count count;
	uint64_t index;
	const char *marker;
};

typedef VEC(struct bound) bound_list;

/* A C++ reference becomes what it refers to. */
struct datum datum_new(const struct probed_file *file, struct object object, struct type type);
struct datum datum_member(const struct probed_file *file, const struct datum *structure,
                          const struct member *member);
/* The array, value or pointer in a library's type. */
struct datum datum_inner(const struct probed_file *file, const struct datum *outer,
                         const struct library_type *library);
struct datum datum_element(const struct probed_file *file, const struct sequence *sequence, uint64_t index);
/* A pointer, an array, or an integer that is wide enough. */
bool datum_is_address(const struct probed_file *file, const struct datum *datum);

/* Appends a bound for a step into a container or an optional. */
bool datum_step(const struct probed_file *file, struct datum *datum, const struct expression_step *step,
                bound_list *bounds, struct error *err);

/* How a datum is to be shown. */
struct value_request {
	const struct probed_file *file;
	struct cast cast;
	const struct probe_value *length; /* What the cast's length gave, or NULL. */
	bool is_compared;                 /* With a text, in a condition. */
	size_t compared_length;
};

/* Appends a value; or for a structure one for each member, as NAME.MEMBER. It fails only for an unfit cast.
 */
bool datum_add_values(const struct value_request *request, struct datum datum, const char *name,
                      value_list *values, struct error *err);
/* Appends what the expression's method gives. It fails for a type that has no such method. */
bool datum_add_method(const struct probed_file *file, const struct datum *datum,
                      const struct expression *expression, const char *name, value_list *values,
                      struct error *err);
