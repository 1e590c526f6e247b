#include "host/export/speedscope.h"

#include <inttypes.h>

#include "host/base/json.h"

/* Samples in a row that have the same stack. */
struct sample_run {
	uint32_t stack;
	uint64_t weight;
};

typedef VEC(struct sample_run) run_list;

struct speedscope_writer {
	struct json json;
	struct numbering frames; /* By function. */
	VEC(uint32_t) path;
};

static run_list runs_of(const struct timeline_thread *thread, const struct event *event, uint64_t *total)
{
	run_list runs = { 0 };
	struct sample_reader reader = sample_reader_of(&thread->samples);
	for (const struct timeline_sample *sample; (sample = sample_reader_next(&reader));) {
		if (sample->event != event || !sample->weight)
			continue;
		if (!runs.count || runs.items[runs.count - 1].stack != sample->stack)
			vec_push(&runs, (struct sample_run){ .stack = sample->stack });
		runs.items[runs.count - 1].weight += sample->weight;
		*total += sample->weight;
	}
	return runs;
}

static void write_stack(struct speedscope_writer *writer, const struct timeline_thread *thread,
                        uint32_t number)
{
	writer->path.count = 0;
	while (number != NO_STACK) {
		struct timeline_stack stack = timeline_stack(thread, number);
		vec_push(&writer->path, number_of(&writer->frames, stack.function, 0));
		number = stack.caller;
	}
	json_begin_array(&writer->json, NULL, JSON_INLINE);
	for (size_t i = writer->path.count; i-- > 0;)
		json_uint(&writer->json, NULL, writer->path.items[i]);
	json_end_array(&writer->json);
}

static void write_profile(struct speedscope_writer *writer, const struct timeline_thread *thread,
                          const run_list *runs, uint64_t total, const struct unit *unit)
{
	struct json *json = &writer->json;
	AUTO_FREE char *name =
		must_asprintf("%s (%" PRIu64 "/%" PRIu64 ")", thread->name, thread->process->id, thread->id);
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "type", "sampled");
	json_string(json, "name", name);
	json_string(json, "unit", unit->speedscope_name);
	json_uint(json, "startValue", 0);
	json_uint(json, "endValue", total);
	json_begin_array(json, "samples", JSON_INLINE);
	vec_for_each(run, runs)
		write_stack(writer, thread, run->stack);
	json_end_array(json);
	json_begin_array(json, "weights", JSON_INLINE);
	vec_for_each(run, runs)
		json_uint(json, NULL, run->weight);
	json_end_array(json);
	json_end_object(json);
}

/* Returns the index of the heaviest. */
static size_t write_profiles(struct speedscope_writer *writer, const struct timeline *timeline)
{
	const struct event *event = timeline->shown;
	size_t count = 0, heaviest = 0;
	uint64_t most = 0;
	vec_for_each(thread, &timeline->threads) {
		uint64_t total = 0;
		run_list runs = runs_of(*thread, event, &total);
		if (runs.count) {
			write_profile(writer, *thread, &runs, total, weight_unit(event, timeline->weight));
			if (total > most) {
				heaviest = count;
				most = total;
			}
			count++;
		}
		vec_free(&runs);
	}
	return heaviest;
}

static void write_frame(struct json *json, const struct function *function)
{
	const char *file = function->definition.file ?: function->file;
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "name", function->name);
	if (*file)
		json_string(json, "file", file);
	if (function->definition.file && function->definition.line)
		json_uint(json, "line", function->definition.line);
	json_end_object(json);
}

void export_speedscope(FILE *out, const struct timeline *timeline)
{
	AUTO_BUFFER struct buffer pending = { 0 };
	struct speedscope_writer writer = { .json = json_streamed(&pending, out) };
	struct json *json = &writer.json;
	AUTO_FREE char *title = timeline_title(timeline);
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(json, "exporter", "xanalyze@" XANALYZE_VERSION);
	json_string(json, "name", title);
	json_begin_array(json, "profiles", JSON_HANGING);
	size_t heaviest = write_profiles(&writer, timeline);
	json_end_array(json);
	json_new_line(json);
	json_uint(json, "activeProfileIndex", heaviest);
	json_begin_object(json, "shared", JSON_INLINE);
	json_begin_array(json, "frames", JSON_HANGING);
	vec_for_each(frame, &writer.frames)
		write_frame(json, frame->thing);
	json_end_array(json);
	json_end_object(json);
	json_end_object(json);
	json_finish(json);
	numbering_free(&writer.frames);
	vec_free(&writer.path);
}
