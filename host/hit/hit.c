#include "host/hit/hit.h"

#include <string.h>

#include "host/base/escape.h"
#include "host/condition/condition.h"
#include "host/hit/printing.h"

struct hit_decoder {
	struct event_format *format;
	bool has_meaning;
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

uint64_t hit_number(const struct hit_decoder *decoder, const struct sample *sample, size_t index)
{
	const value_list *values = &decoder->meaning.values;
	const struct hit hit = { decoder->format, sample, decoder->may_omit_nul, .trusts_zero = true };
	uint64_t bits;
	return index < values->count && !hit_read_number(&hit, &values->items[index], 0, &bits) ? bits : 0;
}

bool hit_passes(struct hit_decoder *decoder, const struct sample *sample)
{
	if (!decoder->condition)
		return true;
	const value_list *variables = &decoder->meaning.condition_variables;
	struct hit hit = { decoder->format, sample, decoder->may_omit_nul, .trusts_zero = true };
	for (size_t i = 0; i < variables->count; i++) {
		struct value_reading *reading = &decoder->readings[i];
		const struct text_pattern *pattern = condition_pattern(decoder->condition, i);
		if (pattern)
			*reading = hit_match(&hit, &variables->items[i], pattern);
		else
			reading->is_known = !hit_read_number(&hit, &variables->items[i], 0, &reading->bits);
	}
	return condition_holds(decoder->condition, variables, decoder->readings);
}

void hit_format(struct hit_decoder *decoder, const struct sample *sample, struct buffer *out)
{
	struct buffer *text = &decoder->text;
	buffer_clear(text);
	if (!decoder->has_meaning)
		event_format_print(decoder->format, sample, text);
	struct hit hit = { decoder->format, sample, decoder->may_omit_nul, .trusts_zero = false };
	hit_print_values(&hit, &decoder->meaning.values, " ", text);
	escape_text(out, buffer_text(text));
}
