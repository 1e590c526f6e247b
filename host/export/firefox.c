#include "host/export/firefox.h"

#include <string.h>

#include "host/export/json.h"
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
	CATEGORY_COUNT = CATEGORY_FIRST_STATE + SPAN_STATE_COUNT,
};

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
	[CATEGORY_FIRST_STATE + SPAN_RUNNING] = { "Running", "green" },
	[CATEGORY_FIRST_STATE + SPAN_RUNNABLE] = { "Runnable", "yellow" },
	[CATEGORY_FIRST_STATE + SPAN_LOCK] = { "Lock", "red" },
	[CATEGORY_FIRST_STATE + SPAN_SLEEP] = { "Sleep", "lightblue" },
	[CATEGORY_FIRST_STATE + SPAN_IO] = { "I/O", "blue" },
	[CATEGORY_FIRST_STATE + SPAN_OTHER] = { "Other wait", "brown" },
	[CATEGORY_FIRST_STATE + SPAN_UNKNOWN] = { "Unknown", "magenta" },
};

/* Each thread has tables of its own. */
struct thread_writer {
	struct json *json;
	const struct timeline_thread *thread;
	struct numbering frames;  /* By function, and whether it is inlined. */
	struct numbering strings; /* By enum string_kind. */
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

static void write_meta(struct json *json, const struct timeline *timeline, const struct tick_scale *scale)
{
	const struct overview *overview = timeline->overview;
	AUTO_FREE char *title = tick_title(timeline, scale);
	json_string(json, "\"meta\":{\"version\":24,\"product\":", title);
	json_milliseconds(json, ",\"interval\":", scale->interval);
	json_milliseconds(json, ",\"startTime\":", overview->start_realtime);
	/* Otherwise the viewer would hide the markers before the first sample and after the last. */
	json_milliseconds(json, ",\"profilingStartTime\":0,\"profilingEndTime\":",
	                  overview->duration + scale->interval);
	if (!overview->inputs.count && overview->machine.arch_name) {
		AUTO_FREE char *system = must_asprintf("Linux %s", overview->machine.kernel_release);
		json_string(json, ",\"oscpu\":", system);
		json_string(json, ",\"abi\":", overview->machine.arch_name);
		json_number(json, ",\"logicalCPUs\":", overview->machine.cpu_count);
	}
	json_raw(json, ",\"shutdownTime\":null,\"processType\":0,\"stackwalk\":1,\"debug\":0,\"gcpoison\":0,"
	               "\"asyncstack\":0,\"presymbolicated\":true,"
	               "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"},"
	               "\"markerSchema\":[{\"name\":\"Hit\",\"chartLabel\":\"{marker.data.fields}\","
	               "\"tableLabel\":\"{marker.data.fields}\",\"tooltipLabel\":\"{marker.name}\","
	               "\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],"
	               "\"data\":[{\"key\":\"fields\",\"label\":\"Fields\",\"format\":\"string\","
	               "\"searchable\":true}]},"
	               "{\"name\":\"Span\",\"chartLabel\":\"{marker.data.place}\","
	               "\"tableLabel\":\"{marker.data.place} {marker.data.waker}\","
	               "\"tooltipLabel\":\"{marker.name}\",\"display\":[\"marker-chart\",\"marker-table\"],"
	               "\"data\":[{\"key\":\"state\",\"label\":\"State\",\"format\":\"string\"},"
	               "{\"key\":\"place\",\"label\":\"Place\",\"format\":\"string\",\"searchable\":true},"
	               "{\"key\":\"waker\",\"label\":\"Waker\",\"format\":\"string\",\"searchable\":true}]}],"
	               "\"categories\":[");
	for (size_t i = 0; i < CATEGORY_COUNT; i++) {
		json_item(json, "{");
		json_string(json, "\"name\":", categories[i].name);
		json_string(json, ",\"color\":", categories[i].color);
		json_raw(json, i == CATEGORY_USER ? ",\"subcategories\":[\"Other\",\"Inlined\"]}"
		                                  : ",\"subcategories\":[\"Other\"]}");
	}
	json_raw(json, "]}");
}

/* Without CPU time, the viewer would draw a thread as busy all the way from one sample to the next. */
static void write_samples(struct thread_writer *writer, const struct tick_scale *scale)
{
	struct json *json = writer->json;
	tick_list ticks = ticks_of(writer->thread, scale);
	json_raw(json, ",\n\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"eventDelay\":2,"
	               "\"threadCPUDelta\":3},\"data\":[");
	vec_for_each(tick, &ticks) {
		json_item(json, "[");
		json_number(json, "", tick->stack);
		json_milliseconds(json, ",", tick->time);
		uint64_t since =
			tick > ticks.items ? tick[-1].time : tick->time - MIN_OF(tick->time, scale->interval);
		if (writer->thread->spans.count)
			json_number(json, ",0,",
			            running_time(writer->thread, (struct interval){ since, tick->time }));
		else if (tick->cpu_time)
			json_number(json, ",0,", tick->cpu_time);
		else
			json_raw(json, ",0,null");
		json_raw(json, "]");
	}
	json_raw(json, "]}");
	vec_free(&ticks);
}

/* The caller adds the members of its data, and the closing "}]". */
static void begin_marker(struct thread_writer *writer, const struct firefox_marker *marker)
{
	struct json *json = writer->json;
	json_item(json, "[");
	json_number(json, "", number_of(&writer->strings, marker->name, STRING_TEXT));
	json_milliseconds(json, ",", marker->start);
	json_milliseconds(json, ",", marker->start + marker->duration);
	json_number(json, ",", marker->is_interval);
	json_number(json, ",", marker->category);
	json_string(json, ",{\"type\":", marker->category >= CATEGORY_FIRST_STATE ? "Span" : "Hit");
	if (marker->stack != NO_STACK) {
		json_number(json, ",\"stack\":{\"tid\":", writer->thread->id);
		json_number(json, ",\"samples\":{\"schema\":{\"stack\":0,\"time\":1},\"data\":[[",
		            marker->stack);
		json_milliseconds(json, ",", marker->start);
		json_raw(json, "]]}}");
	}
}

static void write_spans(struct thread_writer *writer)
{
	AUTO_BUFFER struct buffer text = { 0 };
	vec_for_each(span, &writer->thread->spans) {
		enum span_state state = span->whole->state;
		begin_marker(writer, &(struct firefox_marker){ span_state_name(state),
		                                               (enum category)(CATEGORY_FIRST_STATE + state),
		                                               span->start, span->end - span->start, true,
		                                               span->stack });
		json_string(writer->json, ",\"state\":", span_state_name(state));
		buffer_clear(&text);
		describe_span_place(&text, span);
		json_string(writer->json, ",\"place\":", buffer_text(&text));
		buffer_clear(&text);
		describe_span_waker(&text, span);
		json_string(writer->json, ",\"waker\":", buffer_text(&text));
		json_raw(writer->json, "}]");
	}
}

static void write_markers(struct thread_writer *writer)
{
	json_raw(writer->json, ",\n\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,"
	                       "\"phase\":3,\"category\":4,\"data\":5},\"data\":[");
	vec_for_each(mark, &writer->thread->marks) {
		bool is_probe = mark->event->info.kind == EVENT_PROBE;
		begin_marker(writer, &(struct firefox_marker){
					     mark->name, is_probe ? CATEGORY_PROBE : CATEGORY_TRACEPOINT,
					     mark->time, mark->duration, mark->is_call, mark->stack });
		json_string(writer->json, ",\"fields\":", mark->fields);
		json_raw(writer->json, "}]");
	}
	write_spans(writer);
	json_raw(writer->json, "]}");
}

static void write_stacks(struct thread_writer *writer)
{
	struct json *json = writer->json;
	json_raw(json, ",\n\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[");
	for (uint32_t i = 0; i < writer->thread->stacks.count; i++) {
		struct timeline_stack stack = timeline_stack(writer->thread, i);
		json_item(json, stack.caller == NO_STACK ? "[null" : "[");
		if (stack.caller != NO_STACK)
			json_number(json, "", stack.caller);
		json_number(json, ",", number_of(&writer->frames, stack.function, stack.is_inlined));
		json_raw(json, "]");
	}
	json_raw(json, "]}");
}

static void write_frames(struct thread_writer *writer)
{
	struct json *json = writer->json;
	json_raw(json,
	         ",\n\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,\"innerWindowID\":2,"
	         "\"implementation\":3,\"optimizations\":4,\"line\":5,\"column\":6,\"category\":7,"
	         "\"subcategory\":8},\"data\":[");
	vec_for_each(frame, &writer->frames) {
		const struct function *function = frame->thing;
		enum category category = function->is_kernel                      ? CATEGORY_KERNEL
		                         : !strcmp(function->file, STAND_IN_FILE) ? CATEGORY_SCHEDULE
		                                                                  : CATEGORY_USER;
		json_item(json, "[");
		json_number(json, "", number_of(&writer->strings, function, STRING_FUNCTION));
		json_number(json, ",false,0,null,null,null,null,",
		            is_stand_in(function) ? CATEGORY_CUT : category);
		json_number(json, ",", category == CATEGORY_USER && frame->detail);
		json_raw(json, "]");
	}
	json_raw(json, "]}");
}

/* The viewer splits "FUNCTION (in FILE)", as long as FILE has no closing parenthesis. */
static const char *describe(struct buffer *text, const struct function *function)
{
	if (is_stand_in(function))
		return function->name;
	buffer_clear(text);
	buffer_printf(text, "%s (in ", function->name);
	for (const char *next = function->file; *next; next++)
		buffer_bytes(text, *next == ')' ? "\\x29" : next, *next == ')' ? 4 : 1);
	buffer_bytes(text, ")", 1);
	return buffer_text(text);
}

static void write_strings(struct thread_writer *writer)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_raw(writer->json, ",\n\"stringTable\":[");
	vec_for_each(string, &writer->strings) {
		json_item(writer->json, "");
		json_string(writer->json, "",
		            string->detail == STRING_TEXT ? string->thing : describe(&text, string->thing));
	}
	json_raw(writer->json, "]");
}

static void write_thread(struct json *json, const struct timeline_thread *thread,
                         const struct tick_scale *scale)
{
	struct thread_writer writer = { .json = json, .thread = thread };
	json_item(json, "\n{\"processType\":\"default\",\"registerTime\":0,\"unregisterTime\":null");
	json_string(json, ",\"name\":", thread->name);
	json_string(json, ",\"processName\":", thread->process->name);
	json_number(json, ",\"pid\":", thread->process->id);
	json_number(json, ",\"tid\":", thread->id);
	write_samples(&writer, scale);
	write_markers(&writer);
	write_stacks(&writer);
	write_frames(&writer);
	write_strings(&writer);
	json_raw(json, "}");
	numbering_free(&writer.frames);
	numbering_free(&writer.strings);
}

void export_firefox(FILE *out, const struct timeline *timeline)
{
	AUTO_JSON struct json json = { .file = out };
	const struct tick_scale scale = tick_scale_of(timeline);
	json_raw(&json, "{");
	write_meta(&json, timeline, &scale);
	json_raw(&json, ",\"libs\":[],\"processes\":[],\"pausedRanges\":[],\"threads\":[");
	vec_for_each(thread, &timeline->threads)
		write_thread(&json, *thread, &scale);
	json_raw(&json, "]}\n");
}
