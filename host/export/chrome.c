#include "host/export/chrome.h"

#include <assert.h>

#include "host/base/json.h"
#include "host/export/ticks.h"
#include "host/export/timeline_spans.h"
#include "host/wording/cpu_users.h"

#define CPUS_PID 9500000 /* Above every thread's id, and those of the tracks of their states. */

typedef VEC(struct tick) tick_list;

/* The nodes of a profile. A thread's stacks follow them. */
enum {
	ROOT_NODE = 1,
	IDLE_NODE,
	FIRST_STACK_NODE
};

/* The caller adds any other members, and ends the object. */
static void begin_event(struct json *json, const struct timeline_thread *thread, const char *phase,
                        const char *category, const char *name, uint64_t time)
{
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "ph", phase);
	json_string(json, "cat", category);
	json_string(json, "name", name);
	json_uint(json, "pid", thread->process->id);
	json_uint(json, "tid", thread->id);
	json_microseconds(json, "ts", time);
}

/* Of all arguments, the Firefox Profiler shows only one named "detail". */
static void end_with_detail(struct json *json, const char *detail)
{
	json_begin_object(json, "args", JSON_INLINE);
	if (*detail)
		json_string(json, "detail", detail);
	json_end_object(json);
	json_end_object(json);
}

static void write_name(struct json *json, const struct timeline_thread *thread, const char *kind,
                       const char *name)
{
	begin_event(json, thread, "M", "__metadata", kind, 0);
	json_begin_object(json, "args", JSON_INLINE);
	json_string(json, "name", name);
	json_end_object(json);
	json_end_object(json);
}

static void write_slice(struct json *json, const struct timeline_thread *thread, const char *category,
                        const char *name, uint64_t start, uint64_t duration, const char *detail)
{
	begin_event(json, thread, "X", category, name, start);
	json_microseconds(json, "dur", duration);
	end_with_detail(json, detail);
}

static void write_instant(struct json *json, const struct timeline_thread *thread, const char *category,
                          const char *name, uint64_t time, const char *detail)
{
	begin_event(json, thread, "i", category, name, time);
	json_string(json, "s", "t");
	end_with_detail(json, detail);
}

static void write_marks(struct json *json, const struct timeline_thread *thread)
{
	vec_for_each(mark, &thread->marks) {
		const char *category = mark->event->info.kind == EVENT_PROBE ? "probe" : "tracepoint";
		if (mark->is_call)
			write_slice(json, thread,
			            mark->event->info.kind == EVENT_SYSCALL ? "syscall" : "call", mark->name,
			            mark->time, mark->duration, mark->fields);
		else
			write_instant(json, thread, category, mark->name, mark->time, mark->fields);
	}
}

/* Slices of one thread must nest, and spans do not nest with calls. So they go on a thread of their own. */
static struct timeline_thread track_of_spans(const struct timeline_thread *thread)
{
	return (struct timeline_thread){ .process = thread->process, .id = thread->id + IDS_PER_INPUT / 2 };
}

/* The start binds to the slice around it, and the finish to the next slice that begins. */
static void write_arrow(struct json *json, const struct timeline_thread *waker,
                        const struct timeline_thread *woken, uint64_t time, uint64_t id)
{
	const struct timeline_thread ends[] = { track_of_spans(waker), track_of_spans(woken) };
	for (size_t i = 0; i < ARRAY_LEN(ends); i++) {
		begin_event(json, &ends[i], i ? "f" : "s", "waking", "wakes", time);
		json_uint(json, "id", id);
		end_with_detail(json, "");
	}
}

static void write_spans(struct json *json, const struct timeline *timeline,
                        const struct timeline_thread *thread, uint64_t *arrow_count)
{
	const struct timeline_thread track = track_of_spans(thread);
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%s %llu: state", thread->name, (unsigned long long)thread->id);
	if (thread->runs.count)
		write_name(json, &track, "thread_name", buffer_text(&text));
	struct span_reader reader = { timeline, .thread = thread };
	for (const struct timeline_span *span; (span = span_reader_next(&reader));) {
		buffer_clear(&text);
		describe_span_place(&text, span);
		if (span_state_is_blocked(span->whole->state))
			buffer_printf(&text, "; ");
		describe_span_waker(&text, span);
		write_slice(json, &track, "span", span_state_name(span->whole->state), span->start,
		            span->end - span->start, buffer_text(&text));
		const struct timeline_thread *waker = shown_waker(timeline, thread, span);
		if (waker)
			write_arrow(json, waker, thread, span->end, ++*arrow_count);
	}
}

static void write_cpu_track(struct json *json, const struct timeline_track *track, bool is_first_of_input)
{
	const struct history_input *input = track->input;
	const struct timeline_process cpus = { .id = input->number * IDS_PER_INPUT + CPUS_PID };
	const struct timeline_thread lane = {
		.process = &cpus, .id = cpus.id + (uint64_t)track->cpu * CPU_TRACK_COUNT + track->kind
	};
	AUTO_FREE char *title = must_asprintf("%s%sCPUs", input->board ?: "", input->board ? ":" : "");
	AUTO_FREE char *name = must_asprintf("CPU %u%s", track->cpu,
	                                     track->kind == TRACK_OF_INTERRUPTS ? ": interrupts" : "");
	AUTO_BUFFER struct buffer text = { 0 };
	if (is_first_of_input)
		write_name(json, &lane, "process_name", title);
	write_name(json, &lane, "thread_name", name);
	vec_for_each(item, &track->items) {
		buffer_clear(&text);
		describe_cpu_user(&text, item->user, true);
		write_slice(json, &lane, "cpu", item->user->name, item->interval.start - input->start,
		            interval_length(item->interval), buffer_text(&text));
	}
}

/* The Firefox Profiler keeps all threads' nodes in one table, so each thread has ids of its own from `first`.
 */
static uint64_t node_of(uint32_t stack, uint64_t first)
{
	return stack == NO_STACK ? ROOT_NODE : first + stack;
}

static void write_node(struct json *json, uint64_t id, uint64_t parent, const char *name, const char *file)
{
	json_begin_object(json, NULL, JSON_INLINE);
	json_uint(json, "id", id);
	if (parent)
		json_uint(json, "parent", parent);
	json_begin_object(json, "callFrame", JSON_INLINE);
	json_string(json, "functionName", name);
	json_string(json, "url", file);
	json_uint(json, "scriptId", 0);
	json_int(json, "lineNumber", -1);
	json_int(json, "columnNumber", -1);
	json_end_object(json);
	json_end_object(json);
}

static void write_nodes(struct json *json, const struct timeline_thread *thread, uint64_t first)
{
	json_begin_array(json, "nodes", JSON_INLINE);
	write_node(json, ROOT_NODE, 0, "(root)", "");
	write_node(json, IDLE_NODE, ROOT_NODE, "(idle)", "");
	for (uint32_t i = 0; i < thread->stacks.count; i++) {
		struct timeline_stack stack = timeline_stack(thread, i);
		write_node(json, node_of(i, first), node_of(stack.caller, first), stack.function->name,
		           stack.function->file);
	}
	json_end_array(json);
}

static void add_idle_tick(tick_list *ticks, uint64_t time)
{
	vec_push(ticks, (struct tick){ .time = time, .stack = NO_STACK });
}

/*
 * A viewer draws each sample up to the next, so an idle one ends each burst. The Firefox Profiler shows only
 * the time that samples span, so two more take in the thread's marks.
 */
static tick_list with_idle_ticks(const tick_list *ticks, const struct timeline_thread *thread,
                                 uint64_t interval)
{
	tick_list all = { 0 };
	if (!ticks->count)
		return all;
	if (thread->marks.count && thread->marks.items[0].time + NS_PER_MS < ticks->items[0].time)
		add_idle_tick(&all, thread->marks.items[0].time);
	vec_for_each(tick, ticks) {
		vec_push(&all, *tick);
		if (tick == &ticks->items[ticks->count - 1] ||
		    tick[1].time - tick->time > interval + MAX_OF(interval, NS_PER_MS))
			add_idle_tick(&all, tick->time + interval);
	}
	uint64_t end = 0;
	vec_for_each(mark, &thread->marks)
		end = MAX_OF(end, mark->time + mark->duration);
	if (all.count && end > all.items[all.count - 1].time)
		add_idle_tick(&all, end + NS_PER_MS);
	return all;
}

/* The caller adds the members of its data. */
static void begin_profile_event(struct json *json, const struct timeline_thread *thread, const char *name,
                                uint64_t time)
{
	AUTO_FREE char *id = must_asprintf("0x%llx", (unsigned long long)thread->id);
	begin_event(json, thread, "P", "disabled-by-default-v8.cpu_profiler", name, time);
	json_string(json, "id", id);
	json_begin_object(json, "args", JSON_INLINE);
	json_begin_object(json, "data", JSON_INLINE);
}

static void end_profile_event(struct json *json)
{
	json_end_object(json);
	json_end_object(json);
	json_end_object(json);
}

/* V8 counts in whole microseconds, and some readers take nothing else. */
static void write_time_deltas(struct json *json, const tick_list *ticks)
{
	uint64_t previous = 0;
	json_begin_array(json, "timeDeltas", JSON_INLINE);
	vec_for_each(tick, ticks) {
		json_uint(json, NULL, tick->time / NS_PER_US - previous);
		previous = tick->time / NS_PER_US;
	}
	json_end_array(json);
}

static void write_profile(struct json *json, const struct timeline_thread *thread, const tick_list *ticks,
                          uint64_t *next_node)
{
	assert(ticks->count > 0);
	uint64_t first = *next_node;
	*next_node += thread->stacks.count;
	begin_profile_event(json, thread, "Profile", 0);
	json_uint(json, "startTime", 0);
	end_profile_event(json);

	begin_profile_event(json, thread, "ProfileChunk", ticks->items[ticks->count - 1].time);
	json_begin_object(json, "cpuProfile", JSON_INLINE);
	write_nodes(json, thread, first);
	json_begin_array(json, "samples", JSON_INLINE);
	vec_for_each(tick, ticks)
		json_uint(json, NULL, tick->stack == NO_STACK ? IDLE_NODE : node_of(tick->stack, first));
	json_end_array(json);
	json_end_object(json);
	write_time_deltas(json, ticks);
	end_profile_event(json);
}

static void add_tick(void *context, struct tick tick)
{
	vec_push((tick_list *)context, tick);
}

static void write_samples(struct json *json, const struct timeline_thread *thread,
                          const struct tick_scale *scale, uint64_t *next_node)
{
	/* As samples, the entries of calls would be drawn over the calls' own slices. */
	if (!scale->event || event_is_latency_probe(scale->event))
		return;
	tick_list busy = { 0 };
	give_ticks(thread, scale, add_tick, &busy);
	tick_list all = with_idle_ticks(&busy, thread, scale->interval);
	if (all.count)
		write_profile(json, thread, &all, next_node);
	vec_free(&busy);
	vec_free(&all);
}

void export_chrome(FILE *out, const struct timeline *timeline)
{
	AUTO_BUFFER struct buffer pending = { 0 };
	struct json json = json_streamed(&pending, out);
	AUTO_NUMBERING struct numbering processes = { 0 };
	const struct tick_scale scale = tick_scale_of(timeline);
	AUTO_FREE char *title = tick_title(timeline, &scale);
	uint64_t arrow_count = 0, next_node = FIRST_STACK_NODE;
	json_begin_object(&json, NULL, JSON_INLINE);
	json_begin_array(&json, "traceEvents", JSON_LINES);
	vec_for_each(item, &timeline->threads) {
		const struct timeline_thread *thread = *item;
		size_t named = processes.count;
		if (number_of(&processes, thread->process, 0) == named)
			write_name(&json, thread, "process_name", thread->process->name);
		write_name(&json, thread, "thread_name", thread->name);
		write_marks(&json, thread);
		write_samples(&json, thread, &scale, &next_node);
		write_spans(&json, timeline, thread, &arrow_count);
	}
	vec_for_each(track, &timeline->tracks)
		write_cpu_track(&json, track,
		                track == timeline->tracks.items || track->input != track[-1].input);
	json_end_array(&json);
	json_string(&json, "displayTimeUnit", "ns");
	json_begin_object(&json, "otherData", JSON_INLINE);
	json_string(&json, "title", title);
	json_end_object(&json);
	json_end_object(&json);
	json_finish(&json);
}
