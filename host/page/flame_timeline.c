#include "host/page/flame_timeline.h"

#include <inttypes.h>

#include "host/history/activity.h"
#include "host/text/history_text.h"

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
	struct buffer places;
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
	size_t *number = map_get_or_new(&all->place_numbers, key_of(stack), 0, sizeof(*number));
	if (!*number) {
		AUTO_BUFFER struct buffer text = { 0 };
		describe_place(&text, stack, true);
		json_after(&all->places, ",", buffer_text(&text));
		*number = all->place_numbers.count;
	}
	return *number;
}

/* Opens an array with the start and the length. */
static void open_item(struct buffer *out, const struct lane *lane, struct interval interval)
{
	uint64_t origin = lane->thread->input->start, start = MAX_OF(interval.start, origin);
	buffer_printf(out, "%s[%" PRIu64 ",%" PRIu64, buffer_text(out)[out->size - 1] == '[' ? "" : ",",
	              start - origin, MAX_OF(interval.end, start) - start);
}

static void extend_run(struct short_run *run, struct interval part)
{
	run->interval.start = run->count++ ? MIN_OF(run->interval.start, part.start) : part.start;
	run->interval.end = MAX_OF(run->interval.end, part.end);
}

static void end_span_run(struct buffer *out, const struct lane *lane, struct short_run *run)
{
	if (run->count) {
		open_item(out, lane, run->interval);
		buffer_printf(out, ",%d,%" PRIu64 ",%" PRIu64 "]", MERGED_STATE, run->count, run->running);
	}
	*run = (struct short_run){ 0 };
}

static void append_span(struct buffer *out, struct lane_set *all, const struct lane *lane,
                        const struct span *span, struct interval part)
{
	const struct waking *waking = &span->waking;
	bool is_blocked = span_state_is_blocked(span->state);
	bool is_partial = span->was_under_way || interval_length(part) < span->end - span->start ||
	                  (is_blocked && waking->source == WAKE_NEVER);
	open_item(out, lane, part);
	buffer_printf(out, ",%d,%zu,%d", span->state, place_number(all, span->stack), is_partial);
	if (is_blocked)
		buffer_printf(out, ",\"%s\"", wake_source_name(waking->source));
	if (is_blocked && waking->source == WAKE_THREAD) {
		size_t number = lane_of(all, waking->thread)->number;
		buffer_printf(out, ",%zu,", place_number(all, waking->stack));
		if (number) {
			buffer_printf(out, "%zu", number - 1);
		} else {
			AUTO_FREE char *name =
				must_asprintf("%s %" PRIu32, waking->thread->name.comm, waking->thread->tid);
			json_after(out, "", name);
		}
	}
	buffer_printf(out, "]");
}

static void append_spans(struct buffer *out, struct lane_set *all, const struct lane *lane)
{
	struct short_run run = { 0 };
	struct interval part;
	for_each_span_in(span, part, lane->thread, lane->thread->input->shown) {
		uint64_t length = interval_length(part);
		bool is_merged = span->name.passes && length <= all->spans.longest;
		if (!is_merged || interval_length(run.interval) > all->spans.run_length)
			end_span_run(out, lane, &run);
		if (is_merged && length) {
			extend_run(&run, part);
			run.running += span->state == SPAN_RUNNING ? length : 0;
		} else if (span->name.passes && length) {
			append_span(out, all, lane, span, part);
		}
	}
	end_span_run(out, lane, &run);
}

static void end_call_run(struct buffer *out, const struct lane *lane, struct short_run *run)
{
	if (run->count) {
		open_item(out, lane, run->interval);
		buffer_printf(out, ",%" PRIu64 "]", run->count);
	}
	*run = (struct short_run){ 0 };
}

static void append_calls(struct buffer *out, const struct lane_set *all, const struct lane *lane)
{
	struct short_run run = { 0 };
	vec_for_each(item, &lane->calls) {
		const struct history_call *call = *item;
		struct interval part = call_interval(call);
		if (interval_length(part) <= all->calls.longest) {
			if (part.end > run.interval.start + all->calls.run_length)
				end_call_run(out, lane, &run);
			extend_run(&run, part);
			continue;
		}
		open_item(out, lane, part);
		json_after(out, ",", call->function);
		json_after(out, ",", call->arguments);
		buffer_printf(out, ",%d,%d]", interval_length(part) < call->end - call->start,
		              map_get(&all->chosen_calls, key_of(call), 0) != NULL);
	}
	end_call_run(out, lane, &run);
}

static void append_lanes(struct buffer *out, struct lane_set *all)
{
	buffer_printf(out, "\"lanes\":[");
	vec_for_each(item, &all->lanes) {
		const struct lane *lane = *item;
		json_after(out, item == all->lanes.items ? "{\"name\":" : ",\n{\"name\":", lane->name);
		json_after(out, ",\"board\":", lane->thread->input->board);
		buffer_printf(out, ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"spans\":[", lane->thread->pid,
		              lane->thread->tid);
		append_spans(out, all, lane);
		buffer_printf(out, "],\"calls\":[");
		append_calls(out, all, lane);
		buffer_printf(out, "]}");
	}
	buffer_printf(out, "],\n\"places\":[\"\"%s]", buffer_text(&all->places));
}

void flame_timeline_json(struct buffer *out, const struct history *history, struct call_choice during)
{
	struct lane_set all = { 0 };
	find_lanes(&all, history);
	call_list chosen = during.function ? choose_calls(history, NULL, during) : (call_list){ 0 };
	vec_for_each(call, &chosen)
		map_put(&all.chosen_calls, key_of(*call), 0, (void *)*call);
	if (all.lanes.count) {
		json_after(out, "{\"during\":", during.function);
		buffer_printf(out, ",\"slowerThan\":%" PRIu64 ",", during.slower_than);
		append_lanes(out, &all);
	}
	buffer_printf(out, "%s", all.lanes.count ? "}" : "null");
	vec_free(&chosen);
	vec_for_each(lane, &all.lanes)
		vec_free(&(*lane)->calls);
	vec_free(&all.lanes);
	map_free_with_values(&all.lanes_by_thread);
	map_free_with_values(&all.place_numbers);
	map_free(&all.chosen_calls);
	buffer_free(&all.places);
}
