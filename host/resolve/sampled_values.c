#include "host/resolve/sampled_values.h"

#include <assert.h>

#include "host/hit/fields.h"

#define MARKER_NEEDS_UPROBE "needs a uprobe"
#define MAX_STACK_OFFSET 1024

static bool is_stack_slot(const struct fetch *fetch, const struct probed_file *file)
{
	return fetch->base == FROM_REGISTER && fetch->reg->perf_index == file->kernel->registers->sp &&
	       fetch->depth == 1 && fetch->offsets[0] >= 0 && fetch->offsets[0] <= MAX_STACK_OFFSET;
}

static bool can_be_sampled(const struct probe_value *value, const struct probed_file *file)
{
	if (value->marker)
		return true;
	bool is_number = value->kind == VALUE_UNSIGNED || value->kind == VALUE_SIGNED ||
	                 value->kind == VALUE_POINTER || value->kind == VALUE_FLOAT;
	for (const struct fetch *part = value->parts; part < value->parts + value->part_count; part++)
		if (part->depth && !is_stack_slot(part, file))
			return false;
	return is_number && !value->element_count;
}

const char *values_keep_to_sampled(value_list *values, const struct probed_file *file)
{
	const char *first = NULL;
	vec_for_each(value, values) {
		if (can_be_sampled(value, file))
			continue;
		first = first ?: value->name;
		value_give_up(value, MARKER_NEEDS_UPROBE);
	}
	return first;
}

bool probe_can_be_sampled(const struct probe *probe)
{
	vec_for_each(value, &probe->meaning.values)
		if (!can_be_sampled(value, probe->file))
			return false;
	vec_for_each(value, &probe->meaning.condition_variables)
		if (!can_be_sampled(value, probe->file))
			return false;
	return true;
}

/* The agent ends the fields at a slot that it lacks, so none needs a guard. Returns whether one is the site.
 */
static bool prepare_parts(value_list *values)
{
	bool uses_site = false;
	vec_for_each(value, values) {
		for (struct fetch *part = value->parts; part < value->parts + value->part_count; part++) {
			part->starts_safely |= part->depth > 0;
			uses_site |= part->base == FROM_SITE;
		}
	}
	return uses_site;
}

struct sampled_layout {
	struct probe *probe;
	size_t word_size, size;
};

static void add_field(struct sampled_layout *layout, const char *name, size_t size, struct word_place place)
{
	buffer_printf(&layout->probe->sampled_format, "\tfield:u%zu %s;\toffset:%zu;\tsize:%zu;\tsigned:0;\n",
	              8 * size, name, layout->size, size);
	for (size_t done = 0; done < size; done += layout->word_size) {
		assert(!done || place.is_on_stack);
		buffer_varint(&layout->probe->sampled_places, word_place_number(place));
		place.index += (uint16_t)layout->word_size;
		layout->size += layout->word_size;
	}
}

void probe_use_sampled_values(struct probe *probe, const struct arch *kernel)
{
	assert(probe_can_be_sampled(probe));
	struct sampled_layout layout = { .probe = probe, .word_size = probe->file->arch->word_size };
	const struct word_place pc = { .index = kernel->registers->pc };
	bool uses_site = prepare_parts(&probe->meaning.values);
	uses_site |= prepare_parts(&probe->meaning.condition_variables);
	buffer_printf(&probe->sampled_format, "name: sampled\nID: 0\nformat:\n\n");
	if (uses_site)
		add_field(&layout, "__probe_ip", layout.word_size, pc);
	field_list fields = fields_plan(&probe->meaning);
	vec_for_each(field, &fields) {
		const struct fetch *fetch = &field->fetch;
		/* A 32-bit program's other registers have the same numbers under a 64-bit kernel. */
		struct word_place place = { .index = fetch->reg->perf_index };
		if (fetch->depth)
			place = (struct word_place){ .is_on_stack = true,
				                     .index = (uint16_t)fetch->offsets[0] };
		else if (place.index == probe->file->kernel->registers->pc)
			place = pc;
		add_field(&layout, field->name,
		          fetch->depth ? fetch->size : MIN_OF(fetch->size, layout.word_size), place);
	}
	vec_free(&fields);
	buffer_printf(&probe->sampled_format, "\nprint fmt: \"\"\n");
	*probe->fetch_arguments = '\0';
}
