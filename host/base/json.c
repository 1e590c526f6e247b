#include "host/base/json.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "host/base/escape.h"

#define PIECE_SIZE (64 * KIB)
#define INDENT_WIDTH 2
#define HANGING_DEPTH 3

struct json json_readable(struct buffer *out)
{
	return (struct json){ .out = out, .is_readable = true };
}

struct json json_compact(struct buffer *out)
{
	return (struct json){ .out = out };
}

struct json json_streamed(struct buffer *pending, FILE *file)
{
	return (struct json){ .out = pending, .file = file };
}

/* An export has millions of tiny items, so these two make no call while there is room. */
static inline void put(struct json *json, const char *bytes, size_t size)
{
	struct buffer *out = json->out;
	if (size >= out->capacity - out->size && !buffer_reserve(out, size))
		return;
	memcpy(out->data + out->size, bytes, size);
	out->size += size;
}

static inline void put_char(struct json *json, char character)
{
	put(json, &character, 1);
}

static void flush(struct json *json)
{
	if (json->out->size)
		fwrite(json->out->data, 1, json->out->size, json->file);
	json->out->size = 0;
}

static void start_line(struct json *json, size_t depth)
{
	put_char(json, '\n');
	if (json->is_readable)
		buffer_printf(json->out, "%*s", (int)depth * INDENT_WIDTH, "");
}

static void put_escaped(struct json *json, const char *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	escape_text(&printable, text);
	for (const char *next = buffer_text(&printable); *next; next++) {
		if (*next == '<') {
			put(json, "\\u003c", strlen("\\u003c"));
			continue;
		}
		if (*next == '"' || *next == '\\')
			put_char(json, '\\');
		put_char(json, *next);
	}
}

static void put_string(struct json *json, const char *text)
{
	static const bool is_plain[256] = {
		[' ' ... '!'] = true, ['#' ... ';'] = true, ['=' ... '['] = true, [']' ... '~'] = true
	};
	size_t length = 0;
	while (is_plain[(uint8_t)text[length]])
		length++;
	put_char(json, '"');
	put(json, text, length);
	if (text[length])
		put_escaped(json, text + length);
	put_char(json, '"');
}

/* Writes all that comes before a value. */
static void begin_item(struct json *json, const char *key)
{
	struct json_level *level = &json->levels[json->depth];
	assert(level->is_object == (key != NULL));
	if (level->has_items) {
		assert(json->depth > 0);
		put_char(json, ',');
	}
	if (level->layout == JSON_HANGING)
		start_line(json, HANGING_DEPTH);
	else if (level->layout == JSON_LINES || json->wants_new_line)
		start_line(json, json->depth);
	else if (json->is_readable && level->has_items)
		put_char(json, ' ');
	level->has_items = true;
	json->wants_new_line = false;
	if (json->out->size >= PIECE_SIZE && json->file)
		flush(json);
	if (!key)
		return;
	put_string(json, key);
	put_char(json, ':');
	if (json->is_readable)
		put_char(json, ' ');
}

static void begin_level(struct json *json, const char *key, struct json_level level, char bracket)
{
	assert(json->depth < JSON_MAX_DEPTH);
	begin_item(json, key);
	put_char(json, bracket);
	json->levels[++json->depth] = level;
}

static void end_level(struct json *json, char bracket)
{
	assert(json->depth > 0);
	if (json->levels[json->depth--].layout == JSON_LINES)
		start_line(json, json->depth);
	put_char(json, bracket);
}

void json_begin_object(struct json *json, const char *key, enum json_layout layout)
{
	begin_level(json, key, (struct json_level){ .layout = layout, .is_object = true }, '{');
}

void json_begin_array(struct json *json, const char *key, enum json_layout layout)
{
	begin_level(json, key, (struct json_level){ .layout = layout }, '[');
}

void json_end_object(struct json *json)
{
	assert(json->levels[json->depth].is_object);
	end_level(json, '}');
}

void json_end_array(struct json *json)
{
	assert(!json->levels[json->depth].is_object);
	end_level(json, ']');
}

void json_new_line(struct json *json)
{
	json->wants_new_line = true;
}

void json_finish(struct json *json)
{
	assert(json->depth == 0 && json->levels[0].has_items);
	put_char(json, '\n');
	if (json->file)
		flush(json);
}

void json_null(struct json *json, const char *key)
{
	begin_item(json, key);
	put(json, "null", strlen("null"));
}

void json_bool(struct json *json, const char *key, bool value)
{
	const char *word = value ? "true" : "false";
	begin_item(json, key);
	put(json, word, strlen(word));
}

void json_string(struct json *json, const char *key, const char *text)
{
	if (!text) {
		json_null(json, key);
		return;
	}
	begin_item(json, key);
	put_string(json, text);
}

void json_verbatim(struct json *json, const char *key, const char *value)
{
	begin_item(json, key);
	put(json, value, strlen(value));
}

void json_strings(struct json *json, const char *key, const char *const *texts)
{
	json_begin_array(json, key, JSON_INLINE);
	for (; *texts; texts++)
		json_string(json, NULL, *texts);
	json_end_array(json);
}

/* Writes number / 10^decimals. */
static inline void put_decimal(struct json *json, uint64_t number, int decimals)
{
	char text[sizeof("18446744073709551615.")];
	char *end = text + sizeof(text), *start = end;
	for (int i = 0; i < decimals; i++, number /= 10)
		*--start = (char)('0' + number % 10);
	if (decimals)
		*--start = '.';
	do {
		*--start = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	put(json, start, (size_t)(end - start));
}

static void put_short_decimal(struct json *json, uint64_t number, int decimals)
{
	for (; decimals && number % 10 == 0; decimals--)
		number /= 10;
	put_decimal(json, number, decimals);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	begin_item(json, key);
	put_decimal(json, value, 0);
}

void json_int(struct json *json, const char *key, int64_t value)
{
	uint64_t magnitude = (uint64_t)value;
	begin_item(json, key);
	if (value < 0) {
		put_char(json, '-');
		magnitude = -magnitude;
	}
	put_decimal(json, magnitude, 0);
}

void json_uint_or_null(struct json *json, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		json_uint(json, key, value);
	else
		json_null(json, key);
}

void json_microseconds(struct json *json, const char *key, uint64_t ns)
{
	begin_item(json, key);
	put_short_decimal(json, ns, 3);
}

void json_milliseconds(struct json *json, const char *key, uint64_t ns)
{
	begin_item(json, key);
	put_short_decimal(json, ns, 6);
}

void json_seconds(struct json *json, const char *key, uint64_t ns)
{
	begin_item(json, key);
	put_decimal(json, ns / NS_PER_US, 6);
}

void json_fixed(struct json *json, const char *key, double value, int decimals)
{
	if (!isfinite(value)) {
		json_null(json, key);
		return;
	}
	begin_item(json, key);
	buffer_printf(json->out, "%.*f", decimals, value);
}

void json_significant(struct json *json, const char *key, double value, int digits)
{
	if (!isfinite(value)) {
		json_null(json, key);
		return;
	}
	begin_item(json, key);
	buffer_printf(json->out, "%.*g", digits, value);
}
