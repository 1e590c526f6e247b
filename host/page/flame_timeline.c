#include "host/page/flame_timeline.h"

#include <inttypes.h>

#include "host/history/activity.h"
#include "host/page/flame_cpus.h"
#include "host/wording/history_text.h"

#define MAX_EXACT_SPANS 50000
#define MAX_EXACT_CALLS 20000
#define MERGED_STATE SPAN_STATE_COUNT

typedef VEC(uint64_t) length_list;

/* Neighbours that are too short to be listed singly. */
struct short_run {
	struct interval interval;
	uint64_t count, running;
};

struct lane {
	const struct history_thread *thread;
	const char *name;
	size_t number;
	call_list calls;
};

/* What is no longer than `longest` joins a run, which takes no more once it is `run_length` long. */
struct merging {
	uint64_t longest, run_length;
};

struct lane_set {
	VEC(struct lane *) lanes;
	struct map lanes_by_thread, chosen_calls;
	struct map place_numbers; /* By stack. */
	VEC(const struct shared_stack *) places;
	struct merging spans, calls;
};

static struct lane *lane_of(struct lane_set *all, const struct history_thread *thread)
{
	return map_get_or_new(&all->lanes_by_thread, key_of(thread), 0, sizeof(struct lane));
}

static int longest_first(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* Frees the lengths. */
static struct merging plan_merging(length_list *lengths, size_t most, uint64_t lane_time)
{
	struct merging merging = { 0, lane_time / most };
	if (lengths->count > most) {
		vec_sort(lengths, longest_first);
		merging.longest = MAX_OF(lengths->items[most], 1);
	}
	vec_free(lengths);
	return merging;
}

/* A whole system has dozens of those. */
static bool is_idle_throughout(const struct history_thread *thread)
{
	return thread->input->whole_system.cpu_count && !filter_chooses_threads(thread->input->filter) &&
	       thread->spans.count == 1 && span_state_is_blocked(thread->spans.items[0].state);
}

static void find_lanes(struct lane_set *all, const struct history *history)
{
	length_list spans = { 0 }, calls = { 0 };
	vec_for_each(call, &history->calls) {
		if (!call->name.passes || !interval_length(call_interval(call)))
			continue;
		struct lane *lane = lane_of(all, call->thread);
		lane->name = call->name.comm;
		vec_push(&lane->calls, call);
		vec_push(&calls, interval_length(call_interval(call)));
	}
	uint64_t lane_time = 0;
	vec_for_each(thread, &history->threads) {
		const struct history_input *input = (*thread)->input;
		struct lane *lane = lane_of(all, *thread);
		if (!lane->name && is_idle_throughout(*thread))
			continue;
		struct interval part;
		for_each_span_in(span, part, *thread, input->shown) {
			if (!span->name.passes || !interval_length(part))
				continue;
			lane->name = span->name.comm;
			vec_push(&spans, interval_length(part));
		}
		if (!lane->name)
			continue;
		lane->thread = *thread;
		vec_push(&all->lanes, lane);
		lane->number = all->lanes.count;
		lane_time += interval_length(
			interval_overlap((struct interval){ input->start, input->end }, input->shown));
	}
	all->spans = plan_merging(&spans, MAX_EXACT_SPANS, lane_time);
	all->calls = plan_merging(&calls, MAX_EXACT_CALLS, lane_time);
}

/* From 1, and 0 for no stack. */
static size_t place_number(struct lane_set *all, const struct shared_stack *stack)
{
	if (!stack)
		return 0;
	uint32_t number = map_number(&all->place_numbers, key_of(stack), 0);
	if (number > all->places.count)
		vec_push(&all->places, stack);
	return number;
}

/* Begins an array with the start and the length. */
static void begin_item(struct json *json, const struct lane *lane, struct interval interval)
{
	uint64_t origin = lane->thread->input->start, start = MAX_OF(interval.start, origin);
	json_begin_array(json, NULL, JSON_INLINE);
	json_uint(json, NULL, start - origin);
	json_uint(json, NULL, MAX_OF(interval.end, start) - start);
}

static void extend_run(struct short_run *run, struct interval part)
{
	if (!run->count || part.start < run->interval.start)
		run->interval.start = part.start;
	run->interval.end = MAX_OF(run->interval.end, part.end);
	run->count++;
}

static void end_span_run(struct json *json, const struct lane *lane, struct short_run *run)
{
	if (run->count) {
		begin_item(json, lane, run->interval);
		json_uint(json, NULL, MERGED_STATE);
		json_uint(json, NULL, run->count);
		json_uint(json, NULL, run->running);
		json_end_array(json);
	}
	*run = (struct short_run){ 0 };
}

/* Its place, and then its lane, or its name if it has no lane. */
static void write_waker(struct json *json, struct lane_set *all, const struct waking *waking)
{
	size_t number = lane_of(all, waking->thread)->number;
	json_uint(json, NULL, place_number(all, waking->stack));
	if (number) {
		json_uint(json, NULL, number - 1);
		return;
	}
	AUTO_FREE char *name = must_asprintf("%s %" PRIu32, waking->thread->name.comm, waking->thread->tid);
	json_string(json, NULL, name);
}

static void write_span(struct json *json, struct lane_set *all, const struct lane *lane,
                       const struct span *span, struct interval part)
{
	const struct waking *waking = &span->waking;
	bool is_blocked = span_state_is_blocked(span->state);
	bool is_partial = span->was_under_way || interval_length(part) < span->end - span->start ||
	                  (is_blocked && waking->source == WAKE_NEVER);
	begin_item(json, lane, part);
	json_uint(json, NULL, span->state);
	json_uint(json, NULL, place_number(all, span->stack));
	json_uint(json, NULL, is_partial);
	if (is_blocked)
		json_string(json, NULL, wake_source_name(waking->source));
	if (is_blocked && waking->source == WAKE_THREAD)
		write_waker(json, all, waking);
	json_end_array(json);
}

static void write_spans(struct json *json, struct lane_set *all, const struct lane *lane)
{
	struct short_run run = { 0 };
	struct interval part;
	json_begin_array(json, "spans", JSON_INLINE);
	for_each_span_in(span, part, lane->thread, lane->thread->input->shown) {
		uint64_t length = interval_length(part);
		bool is_merged = span->name.passes && length <= all->spans.longest;
		if (!is_merged || interval_length(run.interval) > all->spans.run_length)
			end_span_run(json, lane, &run);
		if (is_merged && length) {
			extend_run(&run, part);
			if (span->state == SPAN_RUNNING)
				run.running += length;
		} else if (span->name.passes && length) {
			write_span(json, all, lane, span, part);
		}
	}
	end_span_run(json, lane, &run);
	json_end_array(json);
}

static void end_call_run(struct json *json, const struct lane *lane, struct short_run *run)
{
	if (run->count) {
		begin_item(json, lane, run->interval);
		json_uint(json, NULL, run->count);
		json_end_array(json);
	}
	*run = (struct short_run){ 0 };
}

static void write_calls(struct json *json, const struct lane_set *all, const struct lane *lane)
{
	struct short_run run = { 0 };
	json_begin_array(json, "calls", JSON_INLINE);
	vec_for_each(item, &lane->calls) {
		const struct history_call *call = *item;
		struct interval part = call_interval(call);
		if (interval_length(part) <= all->calls.longest) {
			if (part.end > run.interval.start + all->calls.run_length)
				end_call_run(json, lane, &run);
			extend_run(&run, part);
			continue;
		}
		bool is_partial = interval_length(part) < call->end - call->start;
		bool is_chosen = map_get(&all->chosen_calls, key_of(call), 0) != NULL;
		begin_item(json, lane, part);
		json_string(json, NULL, call->function);
		json_string(json, NULL, call->arguments);
		json_uint(json, NULL, is_partial);
		json_uint(json, NULL, is_chosen);
		json_end_array(json);
	}
	end_call_run(json, lane, &run);
	json_end_array(json);
}

static void write_lanes(struct json *json, struct lane_set *all)
{
	json_begin_array(json, "lanes", JSON_INLINE);
	vec_for_each(item, &all->lanes) {
		const struct lane *lane = *item;
		if (item != all->lanes.items)
			json_new_line(json);
		json_begin_object(json, NULL, JSON_INLINE);
		json_string(json, "name", lane->name);
		json_string(json, "board", lane->thread->input->board);
		json_uint(json, "pid", lane->thread->pid);
		json_uint(json, "tid", lane->thread->tid);
		write_spans(json, all, lane);
		write_calls(json, all, lane);
		json_end_object(json);
	}
	json_end_array(json);
}

/* After the lanes, which number them. */
static void write_places(struct json *json, const struct lane_set *all)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_begin_array(json, "places", JSON_INLINE);
	json_string(json, NULL, "");
	vec_for_each(stack, &all->places) {
		buffer_clear(&text);
		describe_place(&text, *stack, true);
		json_string(json, NULL, buffer_text(&text));
	}
	json_end_array(json);
}

static void find_chosen_calls(struct lane_set *all, const struct history *history, struct call_choice during)
{
	call_list chosen = choose_calls(history, NULL, during);
	vec_for_each(call, &chosen)
		map_put(&all->chosen_calls, key_of(*call), 0, (void *)*call);
	vec_free(&chosen);
}

void flame_timeline_json(struct json *json, const char *key, const struct history *history,
                         struct call_choice during)
{
	struct lane_set all = { 0 };
	find_lanes(&all, history);
	if (during.function)
		find_chosen_calls(&all, history, during);
	if (all.lanes.count) {
		json_begin_object(json, key, JSON_INLINE);
		json_string(json, "during", during.function);
		json_uint(json, "slowerThan", during.slower_than);
		write_lanes(json, &all);
		json_new_line(json);
		write_places(json, &all);
		json_new_line(json);
		flame_cpus_json(json, history);
		json_end_object(json);
	} else {
		json_null(json, key);
	}
	vec_for_each(lane, &all.lanes)
		vec_free(&(*lane)->calls);
	vec_free(&all.lanes);
	map_free_with_values(&all.lanes_by_thread);
	map_free(&all.place_numbers);
	map_free(&all.chosen_calls);
	vec_free(&all.places);
}
