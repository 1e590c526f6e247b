/* A probe's meaning as the note of its event. docs/internals/format.md specifies it. */
#include <stdio.h>

#include "common/sample.h"
#include "host/hit/fields.h"
#include "host/variable/unavailable.h"

enum part_source {
	SOURCE_FIELD,
	SOURCE_CONSTANT,
	SOURCE_SITE
};

#define PART_FAULTS_AS_ZERO 1
#define MEANING_IS_PAIRED_BY_AGENT 1
#define VALUE_HAS_MORE_ELEMENTS 1
#define VALUE_HAS_OPERANDS 2
#define VALUE_IS_TEXT 4
#define MAX_OPERAND_NESTING 48

_Static_assert(VALUE_UNSIGNED == 0 && VALUE_SIGNED == 1 && VALUE_POINTER == 2 && VALUE_FLOAT == 3 &&
                       VALUE_STRING == 4 && VALUE_UNAVAILABLE == 5 && VALUE_ABSENT == 6 &&
                       VALUE_DISTANCE == 7 && VALUE_CHOICE == 8 && VALUE_BUFFER == 9 && VALUE_LIST == 10 &&
                       VALUE_RECORD == 11 && ROLE_LATENCY_ENTRY == 1 && ROLE_LATENCY_RETURN == 2,
               "recordings hold these numbers");

static void write_part(struct buffer *out, const field_list *fields, const struct probe_value *value,
                       size_t index)
{
	const struct fetch *part = &value->parts[index];
	const char *field = field_of_part(fields, value, index);
	AUTO_BUFFER struct buffer blob = { 0 };
	buffer_varint(&blob, *field ? SOURCE_FIELD : part->base == FROM_SITE ? SOURCE_SITE : SOURCE_CONSTANT);
	buffer_varint(&blob, part->size);
	buffer_varint(&blob, *field ? 0 : part->constant);
	buffer_string(&blob, field);
	buffer_string(&blob, field_guarding_part(fields, value, index));
	/* A fault in the last read leaves zeros. One in an earlier read leaves what an earlier hit had. */
	bool faults_as_zero = !value->element_count && part->depth == 1U + part->starts_safely;
	buffer_varint(&blob, faults_as_zero ? PART_FAULTS_AS_ZERO : 0);
	buffer_blob(out, blob.data, blob.size);
}

static void write_values(struct buffer *out, const field_list *fields, const value_list *values);

static void write_value(struct buffer *out, const field_list *fields, const struct probe_value *value)
{
	AUTO_BUFFER struct buffer blob = { 0 };
	buffer_string(&blob, value->name ?: "");
	buffer_varint(&blob, value->kind);
	buffer_string(&blob, value->marker ? value->marker : "");
	buffer_varint(&blob, value->part_count);
	for (size_t i = 0; i < value->part_count; i++)
		write_part(&blob, fields, value, i);
	buffer_varint(&blob, value->addend);
	buffer_varint(&blob, value->bit_offset);
	buffer_varint(&blob, value->bit_count);
	buffer_varint(&blob, value->element_count);
	buffer_varint(&blob, value->string_limit);
	buffer_varint(&blob, (value->has_more_elements ? VALUE_HAS_MORE_ELEMENTS : 0) |
	                             (value->operands.count ? VALUE_HAS_OPERANDS : 0) |
	                             (value->is_text ? VALUE_IS_TEXT : 0));
	buffer_varint(&blob, value->enumerators.count);
	vec_for_each(enumerator, &value->enumerators) {
		buffer_string(&blob, enumerator->name);
		buffer_varint(&blob, enumerator->value);
	}
	if (value->operands.count) {
		buffer_varint(&blob, value->kind == VALUE_CHOICE ? value->threshold : value->stride);
		write_values(&blob, fields, &value->operands);
	}
	buffer_blob(out, blob.data, blob.size);
}

static void write_values(struct buffer *out, const field_list *fields, const value_list *values)
{
	buffer_varint(out, values->count);
	vec_for_each(value, values)
		write_value(out, fields, value);
}

void meaning_write(struct buffer *note, const struct probe_meaning *meaning)
{
	field_list fields = fields_plan(meaning);
	buffer_varint(note, meaning->role);
	buffer_string(note, meaning->function ? meaning->function : "");
	write_values(note, &fields, &meaning->values);
	buffer_string(note, meaning->condition ? meaning->condition : "");
	write_values(note, &fields, &meaning->condition_variables);
	if (meaning->is_paired_by_agent)
		buffer_varint(note, MEANING_IS_PAIRED_BY_AGENT);
	vec_free(&fields);
}

/* Returns whether this release understands it. */
static bool read_part(struct cursor *cur, struct fetch *part)
{
	struct cursor blob = cursor_blob(cur);
	uint64_t source = cursor_varint(&blob), size = cursor_varint(&blob);
	part->base = source == SOURCE_FIELD  ? FROM_REGISTER
	             : source == SOURCE_SITE ? FROM_SITE
	                                     : FROM_CONSTANT;
	part->size = (uint8_t)size;
	part->constant = cursor_varint(&blob);
	snprintf(part->field, sizeof(part->field), "%s", cursor_string(&blob));
	snprintf(part->guard, sizeof(part->guard), "%s", cursor_string(&blob));
	part->faults_as_zero = cursor_varint(&blob) & PART_FAULTS_AS_ZERO;
	cur->failed |= blob.failed;
	return source <= SOURCE_SITE && (size == 1 || size == 2 || size == 4 || size == 8);
}

static bool has_sound_operands(const struct probe_value *value, uint64_t kind)
{
	size_t count = value->operands.count;
	switch (kind) {
	case VALUE_ABSENT:
	case VALUE_RECORD:
		return true;
	case VALUE_DISTANCE:
		return count == DISTANCE_OPERANDS;
	case VALUE_CHOICE:
		return count == CHOICE_OPERANDS;
	case VALUE_BUFFER:
		return count > BUFFER_WINDOW && value->stride <= 8 && (!value->is_text || value->stride == 1);
	case VALUE_LIST:
		return count >= LIST_ELEMENTS;
	default:
		return false;
	}
}

static void read_values(struct cursor *cur, unsigned depth, value_list *values);

static struct probe_value read_value(struct cursor *cur, unsigned depth)
{
	struct cursor blob = cursor_blob(cur);
	struct probe_value value = { .name = must_strdup(cursor_string(&blob)) };
	uint64_t kind = cursor_varint(&blob);
	const char *marker = cursor_string(&blob);
	uint64_t part_count = cursor_varint(&blob);
	bool is_understood =
		kind < VALUE_UNAVAILABLE && part_count >= 1 && part_count <= ARRAY_LEN(value.parts);
	for (uint64_t i = 0; i < part_count && !blob.failed; i++)
		is_understood &= read_part(&blob, &value.parts[i % ARRAY_LEN(value.parts)]);
	value.addend = cursor_varint(&blob);
	value.bit_offset = (uint8_t)cursor_varint_max(&blob, 63);
	value.bit_count = (uint8_t)cursor_varint_max(&blob, 64);
	value.element_count = cursor_varint_max(&blob, MAX_FIELDS_SIZE);
	value.string_limit = cursor_varint(&blob);
	uint64_t flags = cursor_varint(&blob);
	value.has_more_elements = flags & VALUE_HAS_MORE_ELEMENTS;
	value.is_text = flags & VALUE_IS_TEXT;
	for (uint64_t left = cursor_varint(&blob); left && !blob.failed; left--) {
		char *name = must_strdup(cursor_string(&blob));
		vec_push(&value.enumerators, (struct enumerator){ name, cursor_varint(&blob) });
	}
	if (flags & VALUE_HAS_OPERANDS && kind >= VALUE_STRING && kind <= VALUE_RECORD) {
		value.threshold = value.stride = cursor_varint(&blob);
		read_values(&blob, depth + 1, &value.operands);
	}
	is_understood |= !part_count && has_sound_operands(&value, kind);
	value.kind = is_understood ? (enum value_kind)kind : VALUE_UNAVAILABLE;
	value.part_count = is_understood ? part_count : 0;
	if (!is_understood || kind == VALUE_ABSENT)
		value.marker = value.marker_storage = must_strdup(*marker ? marker : MARKER_TYPE);
	cur->failed |= blob.failed;
	return value;
}

static void read_values(struct cursor *cur, unsigned depth, value_list *values)
{
	cur->failed |= depth > MAX_OPERAND_NESTING;
	for (uint64_t left = cursor_varint(cur); left && !cur->failed; left--)
		vec_push(values, read_value(cur, depth));
}

bool meaning_read(struct cursor note, struct probe_meaning *meaning)
{
	uint64_t role = cursor_varint(&note);
	*meaning = (struct probe_meaning){ .role = role <= ROLE_LATENCY_RETURN ? (enum probe_role)role
		                                                               : ROLE_PLAIN };
	meaning->function = must_strdup(cursor_string(&note));
	read_values(&note, 0, &meaning->values);
	const char *condition = cursor_string(&note);
	meaning->condition = *condition ? must_strdup(condition) : NULL;
	read_values(&note, 0, &meaning->condition_variables);
	meaning->is_paired_by_agent = cursor_left(&note) && cursor_varint(&note) & MEANING_IS_PAIRED_BY_AGENT;
	return !note.failed;
}

void meaning_free(struct probe_meaning *meaning)
{
	free(meaning->function);
	free(meaning->condition);
	value_list_free(&meaning->values);
	value_list_free(&meaning->condition_variables);
	*meaning = (struct probe_meaning){ 0 };
}
