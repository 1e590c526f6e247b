#include "host/export/pprof.h"

#include <math.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/export/numbering.h"
#include "host/export/protobuf.h"
#include "host/export/stand_in.h"
#include "host/heap/ledger.h"

/* The fields of pprof's profile.proto. */
// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
       PROFILE_DEFAULT_SAMPLE_TYPE = 14 };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS,
       MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_LINE };
// clang-format on

/* One for each module, whichever processes map it; and for the kernel, its modules and each perf map. */
struct pprof_mapping {
	uint64_t id, start, limit;
	const char *file;
	const struct module *module;
	bool has_lines, has_inlines;
};

/* An id is one more than a number. */
struct pprof_writer {
	struct buffer out, message, part; /* Each of these goes inside the one before. */
	struct interner texts;
	struct numbering strings, locations;
	struct numbering functions; /* By function, and the string of a source file that holds lines of it. */
	struct map mappings_by_file;
	VEC(struct pprof_mapping *) mappings;
};

static uint32_t string_of(struct pprof_writer *writer, const char *text)
{
	return number_of(&writer->strings, intern(&writer->texts, text ?: ""), 0);
}

static void write_type(struct pprof_writer *writer, unsigned field, const char *name, const struct unit *unit)
{
	protobuf_number(&writer->message, TYPE_NAME, string_of(writer, name));
	protobuf_number(&writer->message, TYPE_UNIT, string_of(writer, unit->pprof_name));
	protobuf_take(&writer->out, field, &writer->message);
}

static void add_label(struct pprof_writer *writer, const char *key, unsigned field, uint64_t value)
{
	protobuf_number(&writer->part, LABEL_KEY, string_of(writer, key));
	protobuf_number(&writer->part, field, value);
	protobuf_take(&writer->message, SAMPLE_LABEL, &writer->part);
}

static void write_sample(struct pprof_writer *writer, const struct stack_node *stack, const uint64_t *values,
                         size_t count)
{
	const struct stack_origin *origin = stack->origin;
	/* A location of pprof's holds all the frames at one address, so only the innermost starts one. */
	const struct location *covered = NULL;
	for (const struct stack_node *node = stack; node->location; node = node->caller) {
		if (node->location != covered)
			buffer_varint(&writer->part, number_of(&writer->locations, node->location, 0) + 1);
		covered = node->location->inlined_into;
	}
	const struct location *root = stand_in_root(origin->end, stack->caller != NULL);
	if (root)
		buffer_varint(&writer->part, number_of(&writer->locations, root, 0) + 1);
	protobuf_take(&writer->message, SAMPLE_LOCATIONS, &writer->part);

	for (size_t i = 0; i < count; i++)
		buffer_varint(&writer->part, values[i]);
	protobuf_take(&writer->message, SAMPLE_VALUES, &writer->part);

	add_label(writer, "thread", LABEL_TEXT, string_of(writer, origin->comm));
	add_label(writer, "pid", LABEL_NUMBER, origin->pid);
	add_label(writer, "tid", LABEL_NUMBER, origin->tid);
	if (origin->board)
		add_label(writer, "board", LABEL_TEXT, string_of(writer, origin->board));
	protobuf_take(&writer->out, PROFILE_SAMPLE, &writer->message);
}

/* A module lies elsewhere in each process, so each gets a place of its own here. NULL outside all code. */
static struct pprof_mapping *mapping_of(struct pprof_writer *writer, const struct location *location)
{
	if (!location->module && !location->offset)
		return NULL;
	const char *file = intern(&writer->texts, location->function->file);
	struct pprof_mapping *mapping = map_get_or_new(&writer->mappings_by_file, key_of(location->module),
	                                               key_of(file), sizeof(*mapping));
	if (!mapping->id) {
		uint64_t id = writer->mappings.count + 1;
		*mapping = (struct pprof_mapping){ .id = id,
			                           .start = location->module ? id << 32 : location->offset,
			                           .file = file,
			                           .module = location->module };
		vec_push(&writer->mappings, mapping);
	}
	return mapping;
}

static void write_location(struct pprof_writer *writer, const struct location *location, uint64_t id)
{
	protobuf_number(&writer->message, LOCATION_ID, id);
	struct pprof_mapping *mapping = mapping_of(writer, location);
	if (mapping) {
		uint64_t address = location->offset + (mapping->module ? mapping->start : 0);
		mapping->start = MIN_OF(mapping->start, address);
		mapping->limit = MAX_OF(mapping->limit, address + 1);
		mapping->has_lines |= location->source.file != NULL;
		mapping->has_inlines |= location->inlined_into != NULL;
		protobuf_number(&writer->message, LOCATION_MAPPING, mapping->id);
		protobuf_number(&writer->message, LOCATION_ADDRESS, address);
	}
	for (; location; location = location->inlined_into) {
		const struct function *function = location->function;
		uint32_t file = string_of(writer, location->source.file ?: function->definition.file);
		protobuf_number(&writer->part, LINE_FUNCTION,
		                number_of(&writer->functions, function, file) + 1);
		protobuf_number(&writer->part, LINE_NUMBER, location->source.line);
		protobuf_take(&writer->message, LOCATION_LINE, &writer->part);
	}
	protobuf_take(&writer->out, PROFILE_LOCATION, &writer->message);
}

static void write_function(struct pprof_writer *writer, const struct function *function, uint64_t file,
                           uint64_t id)
{
	struct buffer *message = &writer->message;
	protobuf_number(message, FUNCTION_ID, id);
	protobuf_number(message, FUNCTION_NAME, string_of(writer, function->name));
	/* When the two are equal, pprof rewrites the name, and drops whatever is in <> or (). */
	if (strcmp(function->name, function->mangled) != 0)
		protobuf_number(message, FUNCTION_SYSTEM_NAME, string_of(writer, function->mangled));
	protobuf_number(message, FUNCTION_FILE, file);
	if (file == string_of(writer, function->definition.file))
		protobuf_number(message, FUNCTION_LINE, function->definition.line);
	protobuf_take(&writer->out, PROFILE_FUNCTION, message);
}

static void write_mapping(struct pprof_writer *writer, const struct pprof_mapping *mapping)
{
	struct buffer *message = &writer->message;
	char text[IDENTITY_TEXT_SIZE];
	protobuf_number(message, MAPPING_ID, mapping->id);
	protobuf_number(message, MAPPING_START, mapping->start);
	protobuf_number(message, MAPPING_LIMIT, mapping->limit);
	protobuf_number(message, MAPPING_FILE, string_of(writer, mapping->file));
	if (mapping->module && mapping->module->identity.kind == IDENTITY_BUILD_ID)
		protobuf_number(message, MAPPING_BUILD_ID,
		                string_of(writer, identity_text(&mapping->module->identity, text)));
	/* Even without symbols, or pprof would name the code from a file of that path on this machine. */
	protobuf_number(message, MAPPING_HAS_FUNCTIONS, true);
	protobuf_number(message, MAPPING_HAS_FILES, mapping->has_lines);
	protobuf_number(message, MAPPING_HAS_LINES, mapping->has_lines);
	protobuf_number(message, MAPPING_HAS_INLINES, mapping->has_inlines);
	protobuf_take(&writer->out, PROFILE_MAPPING, message);
}

/* pprof takes the first mapping for the main program. We take the one that is no library and weighs most. */
static void map_main_program(struct pprof_writer *writer, const struct profile *profile,
                             const struct event *event)
{
	struct map samples_by_module = { 0 };
	const struct location *best = NULL;
	uint64_t most = 0;
	vec_for_each(stack, &profile->stacks) {
		if ((*stack)->origin->event != event)
			continue;
		for (const struct stack_node *node = *stack; node->caller; node = node->caller) {
			const struct module *module = node->location->module;
			if (!module || module->kind != MODULE_FILE ||
			    strstr(short_file_name(module->path), ".so"))
				continue;
			uint64_t *samples =
				map_get_or_new(&samples_by_module, key_of(module), 0, sizeof(*samples));
			*samples += (*stack)->samples;
			if (*samples > most) {
				best = node->location;
				most = *samples;
			}
			break;
		}
	}
	if (best)
		mapping_of(writer, best);
	map_free_with_values(&samples_by_module);
}

static void write_tables(struct pprof_writer *writer)
{
	for (size_t i = 0; i < writer->locations.count; i++)
		write_location(writer, writer->locations.items[i].thing, i + 1);
	for (size_t i = 0; i < writer->functions.count; i++)
		write_function(writer, writer->functions.items[i].thing, writer->functions.items[i].detail,
		               i + 1);
	vec_for_each(mapping, &writer->mappings)
		write_mapping(writer, *mapping);
	vec_for_each(string, &writer->strings) {
		escape_text(&writer->message, string->thing);
		protobuf_take(&writer->out, PROFILE_STRING, &writer->message);
	}
}

static void write_header(struct pprof_writer *writer, const struct selection *selection,
                         const struct weight *second, bool prefers_second)
{
	const struct event *event = selection->event;
	const char *name = event ? event_title(event) : "events";
	if (!second->is_uneven)
		write_type(writer, PROFILE_SAMPLE_TYPE, "samples", &unit_samples);
	write_type(writer, PROFILE_SAMPLE_TYPE, name, weight_unit(event, second));
	protobuf_number(&writer->out, PROFILE_DEFAULT_SAMPLE_TYPE,
	                string_of(writer, prefers_second ? name : "samples"));
	write_type(writer, PROFILE_PERIOD_TYPE, name, period_unit(event));
	if (event && event_is_clock(event) && event->info.frequency)
		protobuf_number(&writer->out, PROFILE_PERIOD, NS_PER_S / event->info.frequency);
	else if (event)
		protobuf_number(&writer->out, PROFILE_PERIOD, event->info.period);
}

static void write_profile(struct pprof_writer *writer, const struct selection *selection)
{
	const struct weight *weight = selection->weight;
	const struct weight *second = weight->counts_samples ? &weight_period : weight;
	write_header(writer, selection, second, weight == second);
	map_main_program(writer, selection->profile, selection->event);
	vec_for_each(stack, &selection->profile->stacks) {
		const uint64_t values[] = { (*stack)->samples, stack_weight(*stack, second) };
		if ((*stack)->origin->event == selection->event)
			write_sample(writer, *stack, values + second->is_uneven,
			             ARRAY_LEN(values) - second->is_uneven);
	}
}

/* The first four are those of Go's heap profiles. The peak is added only on request. */
static const struct {
	const char *name;
	enum heap_measure measure;
	bool is_count;
} heap_types[] = { { "alloc_objects", HEAP_ALLOCATIONS, true },
	           { "alloc_space", HEAP_ALLOCATED, false },
	           { "inuse_objects", HEAP_LIVE, true },
	           { "inuse_space", HEAP_LIVE, false },
	           { "peak_space", HEAP_PEAK, false } };

static void write_heap(struct pprof_writer *writer, const struct selection *selection)
{
	size_t count = ARRAY_LEN(heap_types) - (selection->weight->of_heap != HEAP_PEAK), chosen = 0;
	for (size_t i = 0; i < count; i++) {
		write_type(writer, PROFILE_SAMPLE_TYPE, heap_types[i].name,
		           heap_types[i].is_count ? &unit_calls : &unit_bytes);
		chosen = heap_types[i].measure == selection->weight->of_heap ? i : chosen;
	}
	protobuf_number(&writer->out, PROFILE_DEFAULT_SAMPLE_TYPE,
	                string_of(writer, heap_types[chosen].name));
	write_type(writer, PROFILE_PERIOD_TYPE, "space", &unit_bytes);
	protobuf_number(&writer->out, PROFILE_PERIOD, selection->heap->event.info.period);
	map_main_program(writer, selection->profile, selection->event);
	vec_for_each(process, &selection->heap->processes) {
		vec_for_each(site, &(*process)->sites) {
			uint64_t values[ARRAY_LEN(heap_types)];
			for (size_t i = 0; i < count; i++) {
				const struct heap_amount amount =
					heap_site_amount(*site, heap_types[i].measure);
				values[i] = heap_types[i].is_count ? (uint64_t)llround(amount.count)
				                                   : (uint64_t)amount.bytes;
			}
			write_sample(writer, (*site)->stack, values, count);
		}
	}
}

static void writer_free(struct pprof_writer *writer)
{
	buffer_free(&writer->out);
	buffer_free(&writer->message);
	buffer_free(&writer->part);
	interner_free(&writer->texts);
	numbering_free(&writer->strings);
	numbering_free(&writer->locations);
	numbering_free(&writer->functions);
	map_free_with_values(&writer->mappings_by_file);
	vec_free(&writer->mappings);
}

bool export_pprof(FILE *out, const struct selection *selection, struct error *err)
{
	__attribute__((cleanup(writer_free))) struct pprof_writer writer = { 0 };
	string_of(&writer, ""); /* It must be the first. */
	protobuf_number(&writer.out, PROFILE_TIME, selection->overview->start_realtime);
	protobuf_number(&writer.out, PROFILE_DURATION, selection->overview->duration);
	(selection->heap ? write_heap : write_profile)(&writer, selection);
	write_tables(&writer);
	return protobuf_write_gzipped(out, &writer.out, err);
}
