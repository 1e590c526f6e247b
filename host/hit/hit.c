#include "host/hit/hit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/condition/condition.h"
#include "host/hit/event_format.h"
#include "host/hit/fields.h"
#include "host/hit/meaning.h"
#include "host/variable/unavailable.h"

static const char zero_or_fault[] = MARKER_ZERO_OR_FAULT;

struct hit_decoder {
	struct event_format *format;
	bool has_meaning;
	/* Before Linux 5.0 a string's length may leave out its NUL, so an empty one looks like a fault. */
	bool may_omit_nul;
	struct probe_meaning meaning;
	struct condition *condition;
	struct value_reading *readings; /* One for each of the condition's variables. */
	struct buffer text;             /* Before it is escaped. */
};

static bool read_note(struct hit_decoder *decoder, const struct event_info *event, struct error *err)
{
	decoder->has_meaning = true;
	if (!meaning_read(cursor_over(event->host_note, event->host_note_size), &decoder->meaning))
		return error_set(err, "the description of its values is damaged");
	const char *text = decoder->meaning.condition;
	decoder->readings =
		must_calloc(decoder->meaning.condition_variables.count + 1, sizeof(*decoder->readings));
	if (text && !condition_parse((struct spec_span){ text, 0, strlen(text) }, &decoder->condition, err))
		return error_set(err, "its condition is damaged, or needs a later release");
	return true;
}

bool hit_decoder_new(const struct event_info *event, const struct machine_info *machine,
                     struct hit_decoder **out, struct error *err)
{
	struct hit_decoder *decoder = must_calloc(1, sizeof(*decoder));
	bool has_note = event->kind == EVENT_PROBE && event->host_note_size;
	unsigned long major = strtoul(machine->kernel_release ?: "", NULL, 10);
	decoder->may_omit_nul = major && major < 5;
	unsigned word_size = machine->arch ? machine->arch->word_size : 8;
	if (!event_format_parse(event->format, word_size, !has_note, &decoder->format, err) ||
	    (has_note && !read_note(decoder, event, err))) {
		hit_decoder_free(decoder);
		return error_wrap(err, "event %s", event->name);
	}
	*out = decoder;
	return true;
}

void hit_decoder_free(struct hit_decoder *decoder)
{
	if (!decoder)
		return;
	event_format_free(decoder->format);
	condition_free(decoder->condition);
	meaning_free(&decoder->meaning);
	buffer_free(&decoder->text);
	free(decoder->readings);
	free(decoder);
}

const struct probe_meaning *hit_decoder_meaning(const struct hit_decoder *decoder)
{
	return decoder->has_meaning ? &decoder->meaning : NULL;
}

/* Then the last string that was fetched is cut short, and those after it were never tried. */
static bool ran_out_of_room(const struct hit_decoder *decoder, const struct sample *sample)
{
	struct field_string end = event_format_string(decoder->format, sample, END_FIELD);
	return end.is_recorded && !end.is_fetched && !decoder->may_omit_nul;
}

/* Why a string was not fetched, or NULL. */
static const char *string_marker(const struct hit_decoder *decoder, const struct sample *sample,
                                 struct field_string string, const char *if_faulted)
{
	if (string.is_fetched)
		return NULL;
	if (!string.is_recorded)
		return MARKER_NOT_RECORDED;
	return string.is_last && ran_out_of_room(decoder, sample) ? MARKER_NO_ROOM : if_faulted;
}

/* This and the next return a marker, or NULL. */
static const char *read_part(const struct hit_decoder *decoder, const struct sample *sample,
                             const struct fetch *part, size_t index, uint64_t *bits)
{
	const struct event_format *format = decoder->format;
	*bits = part->constant;
	if (part->base == FROM_CONSTANT)
		return NULL;
	bool is_recorded =
		part->base == FROM_SITE
			? event_format_number(format, sample, "__probe_ip", part->size, 0, bits) ||
				  event_format_number(format, sample, "__probe_func", part->size, 0, bits)
			: event_format_number(format, sample, part->field, part->size, index, bits);
	if (!is_recorded)
		return MARKER_NOT_RECORDED;
	if (!*part->guard || (part->faults_as_zero && *bits))
		return NULL;
	struct field_string guard = event_format_string(format, sample, part->guard);
	if (!decoder->may_omit_nul)
		return string_marker(decoder, sample, guard, MARKER_FAULT);
	/* Those kernels give 0 for a fault at any depth. */
	return *bits ? NULL : string_marker(decoder, sample, guard, zero_or_fault);
}

static const char *read_number(const struct hit_decoder *decoder, const struct sample *sample,
                               const struct probe_value *value, size_t index, uint64_t *bits)
{
	uint64_t parts[ARRAY_LEN(value->parts)] = { 0 };
	const char *marker = value->marker;
	for (size_t i = 0; !marker && i < value->part_count; i++)
		marker = read_part(decoder, sample, &value->parts[i], index, &parts[i]);
	*bits = marker ? 0 : value_assemble(value, parts);
	return marker;
}

bool hit_passes(struct hit_decoder *decoder, const struct sample *sample)
{
	if (!decoder->condition)
		return true;
	const value_list *variables = &decoder->meaning.condition_variables;
	for (size_t i = 0; i < variables->count; i++) {
		struct value_reading *reading = &decoder->readings[i];
		const char *marker = read_number(decoder, sample, &variables->items[i], 0, &reading->bits);
		/* Otherwise every hit with a true 0 would be lost. */
		reading->is_known = !marker || marker == zero_or_fault;
	}
	return condition_holds(decoder->condition, variables, decoder->readings);
}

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

/* This and the next return a marker, having printed nothing, or NULL. */
static const char *print_numbers(const struct hit_decoder *decoder, const struct sample *sample,
                                 const struct probe_value *value, struct buffer *out)
{
	uint64_t bits;
	size_t count = value->element_count;
	const char *marker = read_number(decoder, sample, value, count ? count - 1 : 0, &bits);
	if (marker)
		return marker;
	if (!count)
		print_number(out, value, bits);
	for (size_t i = 0; i < count; i++) {
		read_number(decoder, sample, value, i, &bits);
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
		buffer_bytes(out, &text[i], 1);
	}
	buffer_printf(out, is_cut ? "\"..." : "\"");
}

static const char *print_string(const struct hit_decoder *decoder, const struct sample *sample,
                                const struct probe_value *value, struct buffer *out)
{
	bool is_counted = value->part_count == 2;
	uint64_t limit = value->string_limit ?: UINT64_MAX;
	if (is_counted) {
		const char *marker = read_part(decoder, sample, &value->parts[1], 0, &limit);
		if (marker)
			return marker;
	}
	if (!limit) { /* An empty view may point anywhere. */
		print_quoted(out, "", 0, false);
		return NULL;
	}
	struct field_string string = event_format_string(decoder->format, sample, value->parts[0].field);
	if (!string.is_fetched)
		return string_marker(decoder, sample, string,
		                     decoder->may_omit_nul ? MARKER_EMPTY_OR_UNREADABLE : MARKER_STRING);
	/* The kernel stops at a NUL, which a counted string may hold. */
	bool is_cut =
		string.length < limit && (is_counted || (string.is_last && ran_out_of_room(decoder, sample)));
	print_quoted(out, string.text, MIN_OF((uint64_t)string.length, limit), is_cut);
	return NULL;
}

void hit_format(struct hit_decoder *decoder, const struct sample *sample, struct buffer *out)
{
	struct buffer *text = &decoder->text;
	buffer_clear(text);
	if (!decoder->has_meaning)
		event_format_print(decoder->format, sample, text);
	vec_for_each(value, &decoder->meaning.values) {
		buffer_printf(text, "%s%s=", text->size ? " " : "", value->name);
		const char *marker = value->kind == VALUE_STRING
		                             ? print_string(decoder, sample, value, text)
		                             : print_numbers(decoder, sample, value, text);
		if (marker)
			buffer_printf(text, "(%s)", marker);
	}
	escape_text(out, buffer_text(text));
}
