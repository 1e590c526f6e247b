#include "host/hit/reading.h"

#include <string.h>

#include "host/hit/fields.h"
#include "host/variable/unavailable.h"

#define SMALLEST_PAGE 4096

bool hit_ran_out_of_room(const struct hit *hit)
{
	struct field_string end = event_format_string(hit->format, hit->sample, END_FIELD);
	return end.is_recorded && !end.is_fetched && !hit->may_omit_nul;
}

const char *hit_string_marker(const struct hit *hit, struct field_string string, const char *if_faulted)
{
	if (string.is_fetched)
		return NULL;
	if (!string.is_recorded)
		return MARKER_NOT_RECORDED;
	return string.is_last && hit_ran_out_of_room(hit) ? MARKER_NO_ROOM : if_faulted;
}

const char *hit_read_part(const struct hit *hit, const struct fetch *part, size_t index, uint64_t *bits)
{
	const struct event_format *format = hit->format;
	*bits = part->constant;
	if (part->base == FROM_CONSTANT)
		return NULL;
	bool is_recorded =
		part->base == FROM_SITE
			? event_format_number(format, hit->sample, "__probe_ip", part->size, 0, bits) ||
				  event_format_number(format, hit->sample, "__probe_func", part->size, 0,
	                                              bits)
			: event_format_number(format, hit->sample, part->field, part->size, index, bits);
	if (!is_recorded)
		return MARKER_NOT_RECORDED;
	if (!*part->guard || (part->faults_as_zero && *bits))
		return NULL;
	struct field_string guard = event_format_string(format, hit->sample, part->guard);
	if (!hit->may_omit_nul)
		return hit_string_marker(hit, guard, MARKER_FAULT);
	/* Those kernels give 0 for a fault at any depth. */
	if (*bits || (hit->trusts_zero && guard.is_recorded))
		return NULL;
	return hit_string_marker(hit, guard, MARKER_ZERO_OR_FAULT);
}

const char *hit_choose(const struct hit *hit, const struct probe_value **value)
{
	while ((*value)->kind == VALUE_CHOICE) {
		const struct probe_value *operands = (*value)->operands.items;
		uint64_t number;
		const char *marker = hit_read_number(hit, &operands[CHOICE_NUMBER], 0, &number);
		if (marker)
			return marker;
		*value = &operands[number > (*value)->threshold ? CHOICE_IF_ABOVE : CHOICE_OTHERWISE];
	}
	return NULL;
}

static const char *read_distance(const struct hit *hit, const struct probe_value *value, uint64_t *count)
{
	uint64_t numbers[DISTANCE_OPERANDS];
	for (size_t i = 0; i < DISTANCE_OPERANDS; i++) {
		const char *marker = hit_read_number(hit, &value->operands.items[i], 0, &numbers[i]);
		if (marker)
			return marker;
	}
	uint64_t bytes = numbers[DISTANCE_END] - numbers[DISTANCE_START];
	if (bytes > LONGEST_LENGTH || (value->stride && bytes % value->stride))
		return MARKER_BAD_LENGTH;
	*count = (value->stride ? bytes / value->stride : 8 * bytes) + numbers[DISTANCE_EXTRA];
	return NULL;
}

const char *hit_read_number(const struct hit *hit, const struct probe_value *value, size_t index,
                            uint64_t *bits)
{
	*bits = 0;
	const char *marker = hit_choose(hit, &value);
	if (marker || value->marker)
		return marker ?: value->marker;
	if (value->kind == VALUE_DISTANCE)
		return read_distance(hit, value, bits);
	if (!value->part_count)
		return MARKER_TYPE;
	uint64_t parts[ARRAY_LEN(value->parts)] = { 0 };
	for (size_t i = 0; !marker && i < value->part_count; i++)
		marker = hit_read_part(hit, &value->parts[i], index, &parts[i]);
	if (!marker)
		*bits = value_assemble(value, parts);
	return marker;
}

const char *hit_read_length(const struct hit *hit, const struct probe_value *value, uint64_t *length)
{
	const char *marker = hit_read_number(hit, value, 0, length);
	return !marker && *length > LONGEST_LENGTH ? MARKER_BAD_LENGTH : marker;
}

/* A window as the kernel stored it, with the lead. */
struct stored_window {
	uint8_t bytes[WINDOW_LEAD + MAX_WINDOW];
	uint16_t read_end[WINDOW_LEAD + MAX_WINDOW]; /* Where the read that gave each byte ended. */
	size_t size;
};

static const char *load_window(const struct hit *hit, const value_list *operands, struct stored_window *out)
{
	out->size = 0;
	for (size_t i = BUFFER_WINDOW; i < operands->count; i++) {
		const struct probe_value *read = &operands->items[i];
		size_t unit = read->parts[0].size;
		if (read->part_count != 1)
			return MARKER_TYPE;
		for (size_t n = 0;
		     n < MAX_OF(read->element_count, 1) && out->size + unit <= sizeof(out->bytes); n++) {
			uint64_t bits;
			const char *marker = hit_read_part(hit, read->parts, n, &bits);
			if (marker)
				return marker;
			for (size_t end = out->size + unit; out->size < end; out->size++, bits >>= 8) {
				out->bytes[out->size] = (uint8_t)bits;
				out->read_end[out->size] = (uint16_t)end;
			}
		}
	}
	return NULL;
}

/*
 * A read that faults leaves zeros, and says nothing. So a zero counts only if its read lay wholly in pages
 * that gave some other byte. A window is smaller than a page, and so touches at most two.
 */
static size_t count_sure_bytes(const struct stored_window *window, uint64_t start)
{
	size_t second_page = SMALLEST_PAGE - (start - WINDOW_LEAD) % SMALLEST_PAGE;
	bool is_mapped[2] = { false, false };
	for (size_t i = 0; i < window->size; i++)
		is_mapped[i >= second_page] |= window->bytes[i] != 0;
	size_t end = WINDOW_LEAD;
	while (end < window->size && (window->bytes[end] || (is_mapped[end >= second_page] &&
	                                                     is_mapped[window->read_end[end] > second_page])))
		end++;
	return end - WINDOW_LEAD;
}

const char *hit_read_buffer(const struct hit *hit, const struct probe_value *buffer, struct hit_bytes *out)
{
	/* If a pointer on the way to the start faults, the window holds what an earlier hit left. */
	uint64_t start;
	struct stored_window window;
	out->size = 0;
	const char *marker = hit_read_number(hit, &buffer->operands.items[BUFFER_START], 0, &start);
	if (!marker)
		marker = load_window(hit, &buffer->operands, &window);
	if (marker)
		return marker;
	out->size = count_sure_bytes(&window, start);
	memcpy(out->bytes, window.bytes + WINDOW_LEAD, out->size);
	if (out->size >= MAX_OF(buffer->stride, 1))
		return NULL;
	return start < SMALLEST_PAGE ? MARKER_FAULT : MARKER_ZEROS_OR_FAULT;
}

/* The first byte that differs settles it, whatever comes after. BPF compares in the same way. */
static struct value_reading match_bytes(const void *bytes, size_t size, const uint8_t *wanted, size_t count)
{
	if (memcmp(bytes, wanted, MIN_OF(size, count)) != 0)
		return (struct value_reading){ true, 0 };
	return (struct value_reading){ size >= count, 1 };
}

static struct value_reading match_c_string(const struct hit *hit, const struct probe_value *value,
                                           const struct text_pattern *pattern)
{
	size_t count;
	if (!pattern_bytes_in_c_string(pattern, value->string_limit, &count))
		return (struct value_reading){ true, 0 };
	struct field_string string = event_format_string(hit->format, hit->sample, value->parts[0].field);
	bool is_cut = string.is_last && hit_ran_out_of_room(hit);
	struct hit_bytes start = { 0 };
	if (string.is_fetched && (!is_cut || string.length >= count)) {
		memcpy(start.bytes, string.text, MIN_OF(string.length, sizeof(start.bytes)));
		start.size = MIN_OF(string.length + 1, sizeof(start.bytes));
	} else if (value->operands.count && value->operands.items[0].kind == VALUE_BUFFER) {
		hit_read_buffer(hit, value->operands.items, &start);
	}
	return match_bytes(start.bytes, start.size, pattern->bytes, count);
}

struct value_reading hit_match(const struct hit *hit, const struct probe_value *value,
                               const struct text_pattern *pattern)
{
	uint64_t length;
	if (hit_choose(hit, &value))
		return (struct value_reading){ 0 };
	if (value->kind == VALUE_STRING)
		return match_c_string(hit, value, pattern);
	if (value->kind != VALUE_BUFFER ||
	    hit_read_length(hit, &value->operands.items[BUFFER_LENGTH], &length))
		return (struct value_reading){ 0 };
	if (length < pattern->length || (length > pattern->length && !pattern->is_prefix))
		return (struct value_reading){ true, 0 };
	struct hit_bytes text;
	hit_read_buffer(hit, value, &text);
	return match_bytes(text.bytes, text.size, pattern->bytes, pattern->length);
}
