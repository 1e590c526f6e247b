#include "host/hit/fields.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* From kernel/trace/trace_probe.h. A line may have 4,094 bytes, of which some are left for its start. */
#define MAX_ARGUMENTS 128
#define MAX_ARGUMENT_TEXT 63
#define MAX_ARGUMENTS_TEXT 3900
#define MAX_FIXED_SIZE 1984 /* Older kernels drop a record of more than 2,048 bytes. */

static bool same_field(const struct field *a, const struct field *b)
{
	const struct fetch *x = &a->fetch, *y = &b->fetch;
	return !a->type == !b->type && a->element_count == b->element_count && x->base == y->base &&
	       x->reg == y->reg && x->constant == y->constant && x->size == y->size && x->depth == y->depth &&
	       !memcmp(x->offsets, y->offsets, x->depth * sizeof(*x->offsets));
}

static const char *name_of(const field_list *fields, const struct field *wanted)
{
	vec_for_each(field, fields)
		if (same_field(field, wanted))
			return field->name;
	return "";
}

static bool is_text(const struct probe_value *value, size_t part)
{
	return value->kind == VALUE_STRING && part == 0;
}

/* A constant travels in the note, and every record has the site's address. */
static bool describe_part(const struct probe_value *value, size_t part, struct field *out)
{
	*out = (struct field){ .value_name = value->name,
		               .fetch = value->parts[part],
		               .element_count = value->element_count };
	bool is_whole = value->part_count == 1 && !value->addend && value->bit_count == 8 * out->fetch.size;
	if (!is_text(value, part))
		out->type = !is_whole                       ? 'x'
		            : value->kind == VALUE_SIGNED   ? 's'
		            : value->kind == VALUE_UNSIGNED ? 'u'
		                                            : 'x';
	return out->fetch.depth || out->fetch.base == FROM_REGISTER;
}

/*
 * The kernel reports a fault only for a string. So a number that may fault is also fetched as one, from its
 * last byte: that is most often 0, which keeps the string short.
 */
static bool describe_guard(const struct probe_value *value, size_t part, struct field *out)
{
	*out = (struct field){ .value_name = value->name, .fetch = value->parts[part] };
	struct fetch *fetch = &out->fetch;
	if (is_text(value, part) || value->is_window || fetch->depth <= fetch->starts_safely)
		return false;
	fetch->offsets[fetch->depth - 1] += (int64_t)(fetch->size * MAX_OF(value->element_count, 1)) - 1;
	fetch->size = 1;
	return true;
}

static bool is_name_taken(const field_list *fields, const char *name)
{
	vec_for_each(field, fields)
		if (!strcmp(field->name, name))
			return true;
	return !strcmp(name, END_FIELD);
}

static void add_field(field_list *fields, struct field field, const char *suffix)
{
	if (*name_of(fields, &field) || fields->count > MAX_ARGUMENTS)
		return;
	const char *name = field.value_name;
	bool is_reserved = !strncmp(name, "common_", 7) || !strncmp(name, "__", 2) ||
	                   (!isalpha((unsigned char)*name) && *name != '_');
	char stem[MAX_FIELD_NAME - 8];
	snprintf(stem, sizeof(stem), "%s%s", is_reserved ? "v" : "", name);
	for (char *next = stem; *next; next++)
		if (!isalnum((unsigned char)*next))
			*next = '_';
	snprintf(field.name, sizeof(field.name), "%s%.3s", stem, suffix);
	for (uint8_t number = 2; is_name_taken(fields, field.name); number++)
		snprintf(field.name, sizeof(field.name), "%s%.3s_%u", stem, suffix, number);
	vec_push(fields, field);
}

static const char *suffix_for(const struct probe_value *value, size_t part, bool is_guard)
{
	if (is_guard)
		return "_ok";
	if (value->is_window)
		return "_at";
	if (part == 0)
		return "";
	return value->kind == VALUE_STRING ? "_n" : "_hi";
}

static void add_fields_of(field_list *fields, const struct probe_value *value, const char *name,
                          bool adds_guards)
{
	for (size_t part = 0; part < value->part_count; part++) {
		struct field field;
		if (adds_guards ? describe_guard(value, part, &field) : describe_part(value, part, &field)) {
			field.value_name = name;
			add_field(fields, field, suffix_for(value, part, adds_guards));
		}
	}
	vec_for_each(operand, &value->operands)
		add_fields_of(fields, operand, name, adds_guards);
}

static void add_fields(field_list *fields, const value_list *values, bool adds_guards)
{
	for (size_t i = 0; i < values->count && fields->count <= MAX_ARGUMENTS; i++)
		add_fields_of(fields, &values->items[i], values->items[i].name, adds_guards);
}

field_list fields_plan(const struct probe_meaning *meaning)
{
	field_list fields = { 0 };
	add_fields(&fields, &meaning->values, false);
	add_fields(&fields, &meaning->condition_variables, false);
	add_fields(&fields, &meaning->values, true);
	add_fields(&fields, &meaning->condition_variables, true);
	size_t string_count = 0;
	vec_for_each(field, &fields)
		string_count += !field->type;
	/* Any memory that is certainly readable will do, such as the probed code. */
	if (string_count > 1)
		vec_push(&fields, (struct field){ .name = END_FIELD,
		                                  .value_name = END_FIELD,
		                                  .fetch = { .base = FROM_SITE, .depth = 1 } });
	return fields;
}

bool value_is_fetched(const struct probe_value *value)
{
	field_list fields = { 0 };
	add_fields_of(&fields, value, value->name, false);
	bool has_field = fields.count;
	vec_free(&fields);
	return has_field;
}

const char *field_of_part(const field_list *fields, const struct probe_value *value, size_t part)
{
	struct field field;
	return describe_part(value, part, &field) ? name_of(fields, &field) : "";
}

const char *field_guarding_part(const field_list *fields, const struct probe_value *value, size_t part)
{
	struct field field;
	return describe_guard(value, part, &field) ? name_of(fields, &field) : "";
}

/*
 * The first `depth` reads of a fetch. A global is found from the pc, which the kernel sets back to the probed
 * instruction. Its own @+OFFSET adds the offset twice, from Linux 4.20 until a fix of 2026.
 */
static void print_fetch(struct buffer *out, const struct fetch *fetch, size_t depth,
                        const struct arch_register *pc)
{
	if (!depth) {
		buffer_printf(out, "%%%s", (fetch->base == FROM_SITE ? pc : fetch->reg)->probe_name);
		return;
	}
	int64_t offset = fetch->offsets[depth - 1];
	if (depth == 1 && fetch->base == FROM_CONSTANT) {
		buffer_printf(out, "@0x%" PRIx64, fetch->constant + (uint64_t)offset);
	} else {
		buffer_printf(out, "%+" PRId64 "(", offset);
		print_fetch(out, fetch, depth - 1, pc);
		buffer_printf(out, ")");
	}
}

static bool print_field(struct buffer *out, const struct field *field, const struct arch_register *pc,
                        struct error *err)
{
	buffer_printf(out, " %s=", field->name);
	size_t start = out->size;
	print_fetch(out, &field->fetch, field->fetch.depth, pc);
	if (field->type)
		buffer_printf(out, ":%c%u", field->type, 8U * field->fetch.size);
	else
		buffer_printf(out, ":string");
	if (field->element_count)
		buffer_printf(out, "[%zu]", field->element_count);
	if (out->size - start > MAX_ARGUMENT_TEXT)
		return error_set(
			err,
			"%s follows too many pointers: the kernel takes %d characters for a fetch, and it needs %zu",
			field->value_name, MAX_ARGUMENT_TEXT, out->size - start);
	return true;
}

size_t fields_size(const field_list *fields)
{
	size_t size = 0;
	vec_for_each(field, fields)
		size += field->type ? field->fetch.size * MAX_OF(field->element_count, 1) : 4;
	return size;
}

bool fields_are_too_deep(const field_list *fields, const struct register_table *registers)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct error ignored;
	vec_for_each(field, fields)
		if (!print_field(&text, field, register_by_perf_index(registers, registers->pc), &ignored))
			return true;
	return false;
}

static bool print_fields(struct buffer *out, const field_list *fields, const struct arch_register *pc,
                         struct error *err)
{
	if (fields->count > MAX_ARGUMENTS)
		return error_set(
			err,
			"too many values: the kernel takes %d fetches, and a number behind a pointer needs two",
			MAX_ARGUMENTS);
	size_t start = out->size, record_size = fields_size(fields);
	vec_for_each(field, fields)
		if (!print_field(out, field, pc, err))
			return false;
	if (out->size - start > MAX_ARGUMENTS_TEXT)
		return error_set(
			err,
			"too many values: their fetches exceed the kernel's limit on the length of a line");
	if (record_size > MAX_FIXED_SIZE)
		return error_set(err, "the values take %zu bytes a hit, and the limit is %d", record_size,
		                 MAX_FIXED_SIZE);
	return true;
}

bool meaning_fetch_arguments(const struct probe_meaning *meaning, const struct register_table *registers,
                             struct buffer *out, struct error *err)
{
	field_list fields = fields_plan(meaning);
	bool fits = print_fields(out, &fields, register_by_perf_index(registers, registers->pc), err);
	vec_free(&fields);
	return fits;
}
