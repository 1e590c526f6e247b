/* Reads a value's numbers and bytes from one hit, and tells them from what a fault leaves. */
#pragma once

#include "host/condition/condition.h"
#include "host/hit/event_format.h"

struct hit {
	const struct event_format *format;
	const struct sample *sample;
	/* Before Linux 5.0 a string's length may leave out its NUL, so an empty one looks like a fault. */
	bool may_omit_nul;
	/* Takes "0 or fault" for 0. Otherwise a condition would lose every hit with a true 0. */
	bool trusts_zero;
};

/* Then the last string that was fetched is cut short, and those after it were never tried. */
bool hit_ran_out_of_room(const struct hit *hit);

/* Each of these returns a marker, or NULL. */

const char *hit_string_marker(const struct hit *hit, struct field_string string, const char *if_faulted);
const char *hit_read_part(const struct hit *hit, const struct fetch *part, size_t index, uint64_t *bits);
/* `index` is of an array's element. */
const char *hit_read_number(const struct hit *hit, const struct probe_value *value, size_t index,
                            uint64_t *bits);
const char *hit_read_length(const struct hit *hit, const struct probe_value *value, uint64_t *length);
/* Replaces a choice with the operand that holds at this hit. */
const char *hit_choose(const struct hit *hit, const struct probe_value **value);

/* The start of a buffer, as far as it was certainly read. It may go past the buffer's length. */
struct hit_bytes {
	uint8_t bytes[MAX_WINDOW];
	size_t size;
};

const char *hit_read_buffer(const struct hit *hit, const struct probe_value *buffer, struct hit_bytes *out);

/* 1 if the text matches, and 0 if not. */
struct value_reading hit_match(const struct hit *hit, const struct probe_value *value,
                               const struct text_pattern *pattern);
