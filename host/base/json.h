/*
 * Writes JSON as it goes. It places the commas, keys and brackets, so a caller gives only values.
 * `key` names a member of an object. It is NULL for an item of an array, and for the outermost value.
 */
#pragma once

#include <stdio.h>

#include "common/buffer.h"

#define JSON_MAX_DEPTH 16

/* Where the items of one object or array go. */
enum json_layout {
	JSON_INLINE,  /* On the same line. */
	JSON_LINES,   /* Each on a line of its own, and so is the closing bracket. */
	JSON_HANGING, /* Each on a line of its own, and the closing bracket follows the last. */
};

/* Only json.c looks inside. */
struct json {
	struct buffer *out;
	FILE *file;
	bool is_readable, wants_new_line;
	size_t depth;
	struct json_level {
		enum json_layout layout;
		bool is_object, has_items;
	} levels[JSON_MAX_DEPTH + 1]; /* The first holds the outermost value. */
};

/* Appends to `out`, with indents, and a space after each comma and colon. */
struct json json_readable(struct buffer *out);
/* Appends to `out`, with no spaces. */
struct json json_compact(struct buffer *out);
/* As compact, but it empties `pending` into `file` in large pieces. A failure shows in ferror(file). */
struct json json_streamed(struct buffer *pending, FILE *file);
/* For a whole document: ends it with a newline, and writes out what is pending. */
void json_finish(struct json *json);

void json_begin_object(struct json *json, const char *key, enum json_layout layout);
void json_begin_array(struct json *json, const char *key, enum json_layout layout);
void json_end_object(struct json *json);
void json_end_array(struct json *json);
/* Puts the next item of an inline object or array on a new line. */
void json_new_line(struct json *json);

void json_null(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
/* Null for NULL. `text` may hold any bytes: it reads as escape_text has it, and is safe in an HTML script. */
void json_string(struct json *json, const char *key, const char *text);
/* A value that another writer has made. */
void json_verbatim(struct json *json, const char *key, const char *value);
/* An inline array of the strings in `texts`, which ends with NULL. */
void json_strings(struct json *json, const char *key, const char *const *texts);

void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
void json_uint_or_null(struct json *json, const char *key, bool is_known, uint64_t value);
/* These two keep every nanosecond, as a fraction with no zeros at its end. */
void json_microseconds(struct json *json, const char *key, uint64_t ns);
void json_milliseconds(struct json *json, const char *key, uint64_t ns);
/* With six decimals, rounded down. */
void json_seconds(struct json *json, const char *key, uint64_t ns);
/* As printf's %f and %g. JSON has no infinity or NaN, so those are null. */
void json_fixed(struct json *json, const char *key, double value, int decimals);
void json_significant(struct json *json, const char *key, double value, int digits);
