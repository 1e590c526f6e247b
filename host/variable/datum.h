/* An object with its type: following an expression through it, and turning it into values. */
#pragma once

#include "host/variable/expression.h"
#include "host/variable/member_text.h"
#include "host/variable/object.h"
#include "host/variable/types.h"

struct datum {
	struct object object;
	struct type type;
	unsigned bit_offset, bit_count; /* For a bit field. */
	/* For a structure's `char *`. */
	enum text_end text_end;
	uint64_t length_offset; /* In place of the object's own. */
	unsigned length_size;
};

/* A C++ reference becomes what it refers to. */
struct datum datum_new(const struct probed_file *file, struct object object, struct type type);
bool datum_step(const struct probed_file *file, struct datum *datum, const struct expression_step *step,
                struct error *err);

/* Appends a value; or for a structure one for each member, as NAME.MEMBER. It fails only for an unfit cast.
 */
bool datum_add_values(const struct probed_file *file, struct datum datum, const struct cast *cast,
                      const char *name, value_list *values, struct error *err);
