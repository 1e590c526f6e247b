#include "host/hit/printing.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/variable/unavailable.h"

/* With the fewest digits, from those that always count, that read back as the same number. */
static void print_float(struct buffer *out, uint64_t bits, bool is_single)
{
	union {
		uint32_t bits;
		float number;
	} single = { (uint32_t)bits };
	union {
		uint64_t bits;
		double number;
	} wide = { bits };
	double number = is_single ? single.number : wide.number;
	char text[32];
	for (int digits = is_single ? 6 : 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (is_single ? strtof(text, NULL) == single.number : strtod(text, NULL) == number)
			break;
	}
	buffer_printf(out, "%s", text);
}

static void print_number(struct buffer *out, const struct probe_value *value, uint64_t bits)
{
	vec_for_each(enumerator, &value->enumerators) {
		if (enumerator->value == bits) {
			buffer_printf(out, "%s", enumerator->name);
			return;
		}
	}
	if (value->kind == VALUE_FLOAT)
		print_float(out, bits, value->bit_count == 32);
	else if (value->kind == VALUE_SIGNED)
		buffer_printf(out, "%" PRId64, (int64_t)bits);
	else
		buffer_printf(out, value->kind == VALUE_POINTER ? "0x%" PRIx64 : "%" PRIu64, bits);
}

/* Each that takes a hit returns a marker, having printed nothing, or NULL. */
static const char *print_numbers(const struct hit *hit, const struct probe_value *value, struct buffer *out)
{
	uint64_t bits;
	size_t count = value->element_count;
	const char *marker = hit_read_number(hit, value, count ? count - 1 : 0, &bits);
	if (marker)
		return marker;
	if (!count)
		print_number(out, value, bits);
	for (size_t i = 0; i < count; i++) {
		hit_read_number(hit, value, i, &bits);
		buffer_printf(out, i ? "," : "{");
		print_number(out, value, bits);
	}
	if (count)
		buffer_printf(out, value->has_more_elements ? ",...}" : "}");
	return NULL;
}

static void print_quoted(struct buffer *out, const char *text, size_t length, bool is_cut)
{
	buffer_printf(out, "\"");
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '"' || text[i] == '\\')
			buffer_bytes(out, "\\", 1);
		if (text[i])
			buffer_bytes(out, &text[i], 1);
		else
			buffer_printf(out, "\\x00");
	}
	buffer_printf(out, is_cut ? "\"..." : "\"");
}

static const char *print_string(const struct hit *hit, const struct probe_value *value, struct buffer *out)
{
	bool is_counted = value->part_count == 2;
	uint64_t limit = value->string_limit ?: UINT64_MAX;
	if (is_counted) {
		const char *marker = hit_read_part(hit, &value->parts[1], 0, &limit);
		if (marker)
			return marker;
	}
	if (!limit) { /* An empty view may point anywhere. */
		print_quoted(out, "", 0, false);
		return NULL;
	}
	struct field_string string = event_format_string(hit->format, hit->sample, value->parts[0].field);
	if (!string.is_fetched)
		return hit_string_marker(hit, string,
		                         hit->may_omit_nul ? MARKER_EMPTY_OR_UNREADABLE : MARKER_STRING);
	/* The kernel stops at a NUL, which a counted string may hold. */
	bool is_cut = string.length < limit && (is_counted || (string.is_last && hit_ran_out_of_room(hit)));
	print_quoted(out, string.text, MIN_OF((uint64_t)string.length, limit), is_cut);
	return NULL;
}

static uint64_t element_bits(const struct probe_value *buffer, const struct hit_bytes *data, size_t index)
{
	if (!buffer->stride)
		return data->bytes[index / 8] >> index % 8 & 1;
	struct cursor cur = cursor_over(data->bytes + index * buffer->stride, buffer->stride);
	return cursor_uint(&cur, buffer->stride);
}

static void end_list(struct buffer *out, uint64_t shown, uint64_t length)
{
	if (shown < length)
		buffer_printf(out, shown ? ",..." : "...");
	buffer_printf(out, "}");
}

static const char *print_buffer(const struct hit *hit, const struct probe_value *value, struct buffer *out)
{
	uint64_t length;
	struct hit_bytes data = { 0 };
	const char *marker = hit_read_length(hit, &value->operands.items[BUFFER_LENGTH], &length);
	if (!marker && length) /* An empty one may point anywhere. */
		marker = hit_read_buffer(hit, value, &data);
	if (marker)
		return marker;
	uint64_t shown = value->stride ? data.size / value->stride : 8 * data.size;
	shown = MIN_OF(shown, MIN_OF(length, value->element_count));
	if (value->is_text) {
		print_quoted(out, (const char *)data.bytes, shown, shown < length);
		return NULL;
	}
	const struct probe_value *element = &value->operands.items[BUFFER_ELEMENT];
	buffer_printf(out, "{");
	for (size_t i = 0; i < shown; i++) {
		buffer_printf(out, "%s", i ? "," : "");
		print_number(out, element,
		             value_assemble(element, (uint64_t[2]){ element_bits(value, &data, i) }));
	}
	end_list(out, shown, length);
	return NULL;
}

static void print_value(const struct hit *hit, const struct probe_value *value, struct buffer *out);

static const char *print_list(const struct hit *hit, const struct probe_value *value, struct buffer *out)
{
	uint64_t length;
	const char *marker = hit_read_length(hit, &value->operands.items[LIST_LENGTH], &length);
	if (marker)
		return marker;
	uint64_t shown = MIN_OF(length, value->operands.count - LIST_ELEMENTS);
	buffer_printf(out, "{");
	for (size_t i = 0; i < shown; i++) {
		buffer_printf(out, "%s", i ? "," : "");
		print_value(hit, &value->operands.items[LIST_ELEMENTS + i], out);
	}
	end_list(out, shown, length);
	return NULL;
}

static const char *print_chosen(const struct hit *hit, const struct probe_value *value, struct buffer *out)
{
	switch (value->kind) {
	case VALUE_STRING:
		return print_string(hit, value, out);
	case VALUE_BUFFER:
		return print_buffer(hit, value, out);
	case VALUE_LIST:
		return print_list(hit, value, out);
	case VALUE_ABSENT:
		buffer_printf(out, "%s", value->marker);
		return NULL;
	case VALUE_RECORD:
		buffer_printf(out, "{");
		hit_print_values(hit, &value->operands, ",", out);
		buffer_printf(out, "}");
		return NULL;
	default:
		return print_numbers(hit, value, out);
	}
}

static void print_value(const struct hit *hit, const struct probe_value *value, struct buffer *out)
{
	const char *marker = hit_choose(hit, &value);
	if (!marker)
		marker = print_chosen(hit, value, out);
	if (marker)
		buffer_printf(out, "(%s)", marker);
}

void hit_print_values(const struct hit *hit, const value_list *values, const char *separator,
                      struct buffer *out)
{
	vec_for_each(value, values) {
		buffer_printf(out, "%s%s=", value == values->items ? "" : separator, value->name);
		print_value(hit, value, out);
	}
}
