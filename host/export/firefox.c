#include "host/export/firefox.h"

#include <string.h>

#include "host/base/json.h"
#include "host/export/stand_in.h"
#include "host/export/ticks.h"
#include "host/export/timeline_spans.h"

enum category {
	CATEGORY_OTHER, /* The viewer takes the grey one as its default. */
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_CUT,
	CATEGORY_PROBE,
	CATEGORY_TRACEPOINT,
	CATEGORY_SCHEDULE,
	CATEGORY_FIRST_STATE, /* One for each enum span_state. */
	CATEGORY_COUNT = CATEGORY_FIRST_STATE + (int)SPAN_STATE_COUNT,
};

#define STATE_CATEGORY(state) ((enum category)(CATEGORY_FIRST_STATE + (int)(state)))

static const struct {
	const char *name, *color;
} categories[CATEGORY_COUNT] = {
	[CATEGORY_OTHER] = { "Other", "grey" },
	[CATEGORY_USER] = { "User", "yellow" },
	[CATEGORY_KERNEL] = { "Kernel", "orange" },
	[CATEGORY_CUT] = { "Cut", "red" },
	[CATEGORY_PROBE] = { "Probe", "blue" },
	[CATEGORY_TRACEPOINT] = { "Tracepoint", "purple" },
	[CATEGORY_SCHEDULE] = { "Schedule", "lightblue" },
	[STATE_CATEGORY(SPAN_RUNNING)] = { "Running", "green" },
	[STATE_CATEGORY(SPAN_RUNNABLE)] = { "Runnable", "yellow" },
	[STATE_CATEGORY(SPAN_LOCK)] = { "Lock", "red" },
	[STATE_CATEGORY(SPAN_SLEEP)] = { "Sleep", "lightblue" },
	[STATE_CATEGORY(SPAN_IO)] = { "I/O", "blue" },
	[STATE_CATEGORY(SPAN_OTHER)] = { "Other wait", "brown" },
	[STATE_CATEGORY(SPAN_UNKNOWN)] = { "Unknown", "magenta" },
};

/* Each thread has tables of its own. */
struct thread_writer {
	struct json *json;
	const struct timeline *timeline;
	const struct tick_scale *scale;
	const struct timeline_thread *thread;
	bool has_ticks;
	uint64_t last_tick_time;
	struct numbering frames;   /* By function, and whether it is inlined. */
	struct numbering strings;  /* By enum string_kind. */
	struct map places, wakers; /* The texts of spans, as JSON. They recur, and take long to make. */
};

enum string_kind {
	STRING_TEXT,
	STRING_FUNCTION,
};

struct firefox_marker {
	const char *name; /* It must outlive the writer. */
	enum category category;
	uint64_t start, duration;
	bool is_interval;
	uint32_t stack;
};

struct marker_field {
	const char *key, *label;
	bool is_searchable;
};

/* How the viewer shows a type of marker. Each list ends with a zeroed item. */
static const struct marker_schema {
	const char *name, *chart_label, *table_label;
	const char *display[4];
	struct marker_field fields[4];
} marker_schemas[] = {
	{
		.name = "Hit",
		.chart_label = "{marker.data.fields}",
		.table_label = "{marker.data.fields}",
		.display = { "marker-chart", "marker-table", "timeline-overview" },
		.fields = { { "fields", "Fields", true } },
	},
	{
		.name = "Span",
		.chart_label = "{marker.data.place}",
		.table_label = "{marker.data.place} {marker.data.waker}",
		.display = { "marker-chart", "marker-table" },
		.fields = { { "state", "State", false },
	                    { "place", "Place", true },
	                    { "waker", "Waker", true } },
	},
};

static void write_marker_schema(struct json *json, const struct marker_schema *schema)
{
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "name", schema->name);
	json_string(json, "chartLabel", schema->chart_label);
	json_string(json, "tableLabel", schema->table_label);
	json_string(json, "tooltipLabel", "{marker.name}");
	json_strings(json, "display", schema->display);
	json_begin_array(json, "data", JSON_INLINE);
	for (const struct marker_field *field = schema->fields; field->key; field++) {
		json_begin_object(json, NULL, JSON_INLINE);
		json_string(json, "key", field->key);
		json_string(json, "label", field->label);
		json_string(json, "format", "string");
		if (field->is_searchable)
			json_bool(json, "searchable", true);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_category(struct json *json, enum category category)
{
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "name", categories[category].name);
	json_string(json, "color", categories[category].color);
	json_begin_array(json, "subcategories", JSON_INLINE);
	json_string(json, NULL, "Other");
	if (category == CATEGORY_USER)
		json_string(json, NULL, "Inlined");
	json_end_array(json);
	json_end_object(json);
}

/* The members of "meta" that every profile of ours has alike. */
static void write_constants(struct json *json)
{
	json_null(json, "shutdownTime");
	json_uint(json, "processType", 0);
	json_uint(json, "stackwalk", 1);
	json_uint(json, "debug", 0);
	json_uint(json, "gcpoison", 0);
	json_uint(json, "asyncstack", 0);
	json_bool(json, "presymbolicated", true);
	json_begin_object(json, "sampleUnits", JSON_INLINE);
	json_string(json, "time", "ms");
	json_string(json, "eventDelay", "ms");
	json_string(json, "threadCPUDelta", "ns");
	json_end_object(json);
	json_begin_array(json, "markerSchema", JSON_INLINE);
	for (size_t i = 0; i < ARRAY_LEN(marker_schemas); i++)
		write_marker_schema(json, &marker_schemas[i]);
	json_end_array(json);
	json_begin_array(json, "categories", JSON_INLINE);
	for (enum category category = 0; category < CATEGORY_COUNT; category++)
		write_category(json, category);
	json_end_array(json);
}

static void write_meta(struct json *json, const struct timeline *timeline, const struct tick_scale *scale)
{
	const struct overview *overview = timeline->overview;
	AUTO_FREE char *title = tick_title(timeline, scale);
	json_begin_object(json, "meta", JSON_INLINE);
	json_uint(json, "version", 24);
	json_string(json, "product", title);
	json_milliseconds(json, "interval", scale->interval);
	json_milliseconds(json, "startTime", overview->start_realtime);
	/* Otherwise the viewer would hide the markers before the first sample and after the last. */
	json_milliseconds(json, "profilingStartTime", 0);
	json_milliseconds(json, "profilingEndTime", overview->duration + scale->interval);
	if (!overview->inputs.count && overview->machine.arch_name) {
		AUTO_FREE char *system = must_asprintf("Linux %s", overview->machine.kernel_release);
		json_string(json, "oscpu", system);
		json_string(json, "abi", overview->machine.arch_name);
		json_uint(json, "logicalCPUs", overview->machine.cpu_count);
	}
	write_constants(json);
	json_end_object(json);
}

/* `columns` ends with NULL. The caller adds an array for each row. */
static void begin_table(struct json *json, const char *key, const char *const *columns)
{
	json_begin_object(json, key, JSON_INLINE);
	json_begin_object(json, "schema", JSON_INLINE);
	for (size_t i = 0; columns[i]; i++)
		json_uint(json, columns[i], i);
	json_end_object(json);
	json_begin_array(json, "data", JSON_INLINE);
}

static void end_table(struct json *json)
{
	json_end_array(json);
	json_end_object(json);
}

/* Without CPU time, the viewer would draw a thread as busy all the way from one sample to the next. */
static void write_cpu_time(struct thread_writer *writer, struct tick tick)
{
	uint64_t since = writer->last_tick_time;
	if (!writer->has_ticks)
		since = tick.time - MIN_OF(tick.time, writer->scale->interval);
	if (writer->thread->runs.count)
		json_uint(writer->json, NULL,
		          running_time(writer->thread, (struct interval){ since, tick.time }));
	else
		json_uint_or_null(writer->json, NULL, tick.cpu_time != 0, tick.cpu_time);
}

static void write_tick(void *context, struct tick tick)
{
	struct thread_writer *writer = context;
	struct json *json = writer->json;
	json_begin_array(json, NULL, JSON_INLINE);
	json_uint(json, NULL, tick.stack);
	json_milliseconds(json, NULL, tick.time);
	json_uint(json, NULL, 0);
	write_cpu_time(writer, tick);
	json_end_array(json);
	writer->has_ticks = true;
	writer->last_tick_time = tick.time;
}

static void write_samples(struct thread_writer *writer)
{
	begin_table(writer->json, "samples",
	            (const char *[]){ "stack", "time", "eventDelay", "threadCPUDelta", NULL });
	give_ticks(writer->thread, writer->scale, write_tick, writer);
	end_table(writer->json);
}

static void write_marker_stack(struct thread_writer *writer, const struct firefox_marker *marker)
{
	struct json *json = writer->json;
	json_begin_object(json, "stack", JSON_INLINE);
	json_uint(json, "tid", writer->thread->id);
	begin_table(json, "samples", (const char *[]){ "stack", "time", NULL });
	json_begin_array(json, NULL, JSON_INLINE);
	json_uint(json, NULL, marker->stack);
	json_milliseconds(json, NULL, marker->start);
	json_end_array(json);
	end_table(json);
	json_end_object(json);
}

/* The caller adds the members of its data. */
static void begin_marker(struct thread_writer *writer, const struct firefox_marker *marker)
{
	struct json *json = writer->json;
	json_begin_array(json, NULL, JSON_INLINE);
	json_uint(json, NULL, number_of(&writer->strings, marker->name, STRING_TEXT));
	json_milliseconds(json, NULL, marker->start);
	json_milliseconds(json, NULL, marker->start + marker->duration);
	json_uint(json, NULL, marker->is_interval);
	json_uint(json, NULL, marker->category);
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "type", marker->category >= CATEGORY_FIRST_STATE ? "Span" : "Hit");
	if (marker->stack != NO_STACK)
		write_marker_stack(writer, marker);
}

static void end_marker(struct thread_writer *writer)
{
	json_end_object(writer->json);
	json_end_array(writer->json);
}

static const char *span_text(struct map *known, uint64_t first, uint64_t second,
                             const struct timeline_span *span,
                             void (*describe)(struct buffer *out, const struct timeline_span *span))
{
	char *kept = map_get(known, first, second);
	if (kept)
		return kept;
	AUTO_BUFFER struct buffer text = { 0 }, quoted = { 0 };
	struct json json = json_compact(&quoted);
	describe(&text, span);
	json_string(&json, NULL, buffer_text(&text));
	kept = must_strdup(buffer_text(&quoted));
	map_put(known, first, second, kept);
	return kept;
}

static const char *place_text(struct thread_writer *writer, const struct timeline_span *span)
{
	return span_text(&writer->places, key_of(span->whole->stack), 0, span, describe_span_place);
}

static const char *waker_text(struct thread_writer *writer, const struct timeline_span *span)
{
	const struct waking *waking = &span->whole->waking;
	if (!span_state_is_blocked(span->whole->state))
		return "\"\"";
	uint64_t who = waking->interrupt ? key_of(waking->interrupt) : key_of(waking->thread);
	return span_text(&writer->wakers, who ?: waking->source, key_of(waking->stack), span,
	                 describe_span_waker);
}

static void write_spans(struct thread_writer *writer)
{
	struct span_reader reader = { writer->timeline, .thread = writer->thread };
	for (const struct timeline_span *span; (span = span_reader_next(&reader));) {
		enum span_state state = span->whole->state;
		begin_marker(writer, &(struct firefox_marker){ span_state_name(state), STATE_CATEGORY(state),
		                                               span->start, span->end - span->start, true,
		                                               span->stack });
		json_string(writer->json, "state", span_state_name(state));
		json_verbatim(writer->json, "place", place_text(writer, span));
		json_verbatim(writer->json, "waker", waker_text(writer, span));
		end_marker(writer);
	}
}

static void write_markers(struct thread_writer *writer)
{
	begin_table(writer->json, "markers",
	            (const char *[]){ "name", "startTime", "endTime", "phase", "category", "data", NULL });
	vec_for_each(mark, &writer->thread->marks) {
		bool is_probe = mark->event->info.kind == EVENT_PROBE;
		begin_marker(writer, &(struct firefox_marker){
					     mark->name, is_probe ? CATEGORY_PROBE : CATEGORY_TRACEPOINT,
					     mark->time, mark->duration, mark->is_call, mark->stack });
		json_string(writer->json, "fields", mark->fields);
		end_marker(writer);
	}
	write_spans(writer);
	end_table(writer->json);
}

static void write_stacks(struct thread_writer *writer)
{
	struct json *json = writer->json;
	begin_table(json, "stackTable", (const char *[]){ "prefix", "frame", NULL });
	for (uint32_t i = 0; i < writer->thread->stacks.count; i++) {
		struct timeline_stack stack = timeline_stack(writer->thread, i);
		json_begin_array(json, NULL, JSON_INLINE);
		json_uint_or_null(json, NULL, stack.caller != NO_STACK, stack.caller);
		json_uint(json, NULL, number_of(&writer->frames, stack.function, stack.is_inlined));
		json_end_array(json);
	}
	end_table(json);
}

static enum category category_of(const struct function *function)
{
	if (is_stand_in(function))
		return CATEGORY_CUT;
	if (function->is_kernel)
		return CATEGORY_KERNEL;
	if (!strcmp(function->file, STAND_IN_FILE))
		return CATEGORY_SCHEDULE;
	return CATEGORY_USER;
}

static void write_frames(struct thread_writer *writer)
{
	static const char *const columns[] = {
		"location", "relevantForJS", "innerWindowID", "implementation", "optimizations",
		"line",     "column",        "category",      "subcategory",    NULL
	};
	struct json *json = writer->json;
	begin_table(json, "frameTable", columns);
	vec_for_each(frame, &writer->frames) {
		const struct function *function = frame->thing;
		enum category category = category_of(function);
		bool is_inlined = frame->detail;
		json_begin_array(json, NULL, JSON_INLINE);
		json_uint(json, NULL, number_of(&writer->strings, function, STRING_FUNCTION));
		json_bool(json, NULL, false);
		json_uint(json, NULL, 0);
		for (int i = 0; i < 4; i++) /* From "implementation" to "column". */
			json_null(json, NULL);
		json_uint(json, NULL, category);
		json_uint(json, NULL, is_inlined && category == CATEGORY_USER);
		json_end_array(json);
	}
	end_table(json);
}

/* The viewer splits "FUNCTION (in FILE)", as long as FILE has no closing parenthesis. */
static const char *frame_text(struct buffer *text, const struct function *function)
{
	if (is_stand_in(function))
		return function->name;
	buffer_clear(text);
	buffer_printf(text, "%s (in ", function->name);
	for (const char *next = function->file; *next; next++) {
		if (*next == ')')
			buffer_printf(text, "\\x29");
		else
			buffer_bytes(text, next, 1);
	}
	buffer_bytes(text, ")", 1);
	return buffer_text(text);
}

static void write_strings(struct thread_writer *writer)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_begin_array(writer->json, "stringTable", JSON_INLINE);
	vec_for_each(string, &writer->strings) {
		if (string->detail == STRING_TEXT)
			json_string(writer->json, NULL, string->thing);
		else
			json_string(writer->json, NULL, frame_text(&text, string->thing));
	}
	json_end_array(writer->json);
}

static void write_thread(struct json *json, const struct timeline *timeline,
                         const struct timeline_thread *thread, const struct tick_scale *scale)
{
	struct thread_writer writer = { json, timeline, scale, .thread = thread };
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "processType", "default");
	json_uint(json, "registerTime", 0);
	json_null(json, "unregisterTime");
	json_string(json, "name", thread->name);
	json_string(json, "processName", thread->process->name);
	json_uint(json, "pid", thread->process->id);
	json_uint(json, "tid", thread->id);
	json_new_line(json);
	write_samples(&writer);
	json_new_line(json);
	write_markers(&writer);
	json_new_line(json);
	write_stacks(&writer);
	json_new_line(json);
	write_frames(&writer);
	json_new_line(json);
	write_strings(&writer);
	json_end_object(json);
	numbering_free(&writer.frames);
	numbering_free(&writer.strings);
	map_free_with_values(&writer.places);
	map_free_with_values(&writer.wakers);
}

static void write_empty_array(struct json *json, const char *key)
{
	json_begin_array(json, key, JSON_INLINE);
	json_end_array(json);
}

void export_firefox(FILE *out, const struct timeline *timeline)
{
	AUTO_BUFFER struct buffer pending = { 0 };
	struct json json = json_streamed(&pending, out);
	const struct tick_scale scale = tick_scale_of(timeline);
	json_begin_object(&json, NULL, JSON_INLINE);
	write_meta(&json, timeline, &scale);
	write_empty_array(&json, "libs");
	write_empty_array(&json, "processes");
	write_empty_array(&json, "pausedRanges");
	json_begin_array(&json, "threads", JSON_HANGING);
	vec_for_each(thread, &timeline->threads)
		write_thread(&json, timeline, *thread, &scale);
	json_end_array(&json);
	json_end_object(&json);
	json_finish(&json);
}
