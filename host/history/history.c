#include "host/history/history.h"

#include "host/history/span_list.h"
#include "host/history/spans.h"
#include "host/history/throttling.h"
#include "host/history/wait_kind.h"

const char *span_state_name(enum span_state state)
{
	static const char *const names[SPAN_STATE_COUNT] = { "running", "runnable", "lock",   "sleep",
		                                             "io",      "other",    "unknown" };
	return names[state];
}

static int compare_intervals(const void *left, const void *right)
{
	return COMPARE(((const struct interval *)left)->start, ((const struct interval *)right)->start);
}

void intervals_merge(interval_list *intervals)
{
	vec_sort(intervals, compare_intervals);
	size_t kept = 0;
	vec_for_each(interval, intervals) {
		struct interval *last = &intervals->items[kept - (kept > 0)];
		if (kept && interval->start <= last->end)
			last->end = MAX_OF(last->end, interval->end);
		else
			intervals->items[kept++] = *interval;
	}
	intervals->count = kept;
}

static struct history_thread *new_thread(struct history *history, uint32_t pid, uint32_t tid)
{
	struct history_thread *thread = must_calloc(1, sizeof(*thread));
	*thread = (struct history_thread){ history_last_input(history), pid, tid, .name = { "", false } };
	spans_add_builder(history, thread);
	vec_push(&history->threads, thread);
	map_put(&history->live_threads, tid, 0, thread);
	return thread;
}

/* Only for the thread of the latest entry, since it takes that one's name. */
static struct history_thread *thread_of(struct history *history, uint32_t pid, uint32_t tid)
{
	assert(history->entry_name.comm);
	struct history_thread *thread = map_get(&history->live_threads, tid, 0);
	if (!thread || thread->pid != pid)
		thread = new_thread(history, pid, tid);
	thread->name = history->entry_name;
	return thread;
}

static bool keep_call(void *context, const struct call *call, struct error *err)
{
	(void)err;
	struct history *history = context;
	const struct history_thread *thread = thread_of(history, call->pid, call->tid);
	vec_push(&history->calls, (struct history_call){ thread, call->function->name, call->start,
	                                                 call->start + call->duration,
	                                                 must_strdup(call->arguments), thread->name });
	return true;
}

static void take_waking(struct history *history, const struct resolved_sample *sample)
{
	const struct sample *raw = sample->raw;
	struct cursor fields = cursor_over(raw->fields, raw->fields_size);
	struct history_thread *woken = map_get(&history->live_threads, cursor_uint(&fields, 4), 0);
	uint64_t context = cursor_uint(&fields, 1);
	if (!woken || fields.failed)
		return;
	struct waking waking = { WAKE_THREAD, raw->cpu, .stack = history_stack_of(history, sample) };
	if (context == WAKING_BY_THREAD)
		waking.thread = thread_of(history, raw->pid, raw->tid);
	else if (is_timer_waking(history, waking.stack))
		waking.source = WAKE_TIMER;
	else if (context == WAKING_BY_SOFTIRQ)
		waking.source = WAKE_SOFTIRQ;
	else
		waking.source = WAKE_INTERRUPT;
	spans_wake(woken, waking, raw->time);
}

static void keep_sample(struct history *history, const struct resolved_sample *sample)
{
	const struct sample *raw = sample->raw;
	struct history_thread *thread = thread_of(history, raw->pid, raw->tid);
	uint64_t time = raw->time;
	if (thread->samples.count)
		time = MAX_OF(time, thread->samples.items[thread->samples.count - 1].time);
	const struct shared_stack *stack = history_stack_of(history, sample);
	uint64_t name = map_number(&history->name_numbers, key_of(thread->name.comm), thread->name.passes);
	struct sample_kind *kind =
		map_get_or_new(&history->sample_kinds, key_of(stack), name << 32 | raw->cpu, sizeof(*kind));
	*kind = (struct sample_kind){ stack, thread->name, raw->cpu };
	vec_push(&thread->samples, (struct history_sample){ time, raw->period, kind });
}

static bool take_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	struct history *history = context;
	const struct history_input *input = history_last_input(history);
	const struct sample *raw = sample->raw;
	bool is_sampled = input->sampled && sample->event->leader == input->sampled->leader;
	if (is_sampled && (input->has_switches || history->keeps_all_samples)) {
		keep_sample(history, sample);
	} else if (sample->event->info.kind == EVENT_WAIT) {
		spans_note_stack(thread_of(history, raw->pid, raw->tid), history_stack_of(history, sample));
	} else if (sample->event->info.kind == EVENT_FIRST_WAIT) {
		spans_note_first_wait(thread_of(history, raw->pid, raw->tid),
		                      history_stack_of(history, sample), raw->time);
	} else if (sample->event->info.kind == EVENT_WAKING) {
		take_waking(history, sample);
	}
	return calls_consumer(&history->pairing).sample(&history->pairing, sample, err);
}

static bool take_event(void *context, const struct event *event, struct error *err)
{
	struct history *history = context;
	struct history_input *input = history_last_input(history);
	input->has_switches |= event->info.kind == EVENT_SWITCH;
	input->has_wait_stacks |= event->info.kind == EVENT_WAIT;
	input->has_wakers |= event->info.kind == EVENT_WAKING;
	if (!input->sampled && event->info.kind == EVENT_SAMPLED && event->passes_filter)
		input->sampled = event;
	return calls_consumer(&history->pairing).event(&history->pairing, event, err);
}

/* A thread that calls exec ends all others of its process, and takes the id of the first. */
static void take_exec(struct history *history, const struct entry *entry)
{
	struct history_thread *thread = thread_of(history, entry->task.pid, entry->task.tid);
	if (spans_have_ended(thread)) {
		map_for_each(live, &history->live_threads)
			if (((struct history_thread *)live->value)->pid == entry->task.pid)
				spans_end(live->value, entry->time, true);
		new_thread(history, entry->task.pid, entry->task.tid);
		thread = thread_of(history, entry->task.pid, entry->task.tid);
	}
	spans_begin(thread, SPAN_RUNNING, NULL, entry->time);
}

static void take_task(struct history *history, const struct entry *entry)
{
	struct history_thread *earlier = map_get(&history->live_threads, entry->task.tid, 0);
	if (entry->kind == ENTRY_FORK) {
		/* One that started while the agent was attaching is told of twice. */
		if (earlier && spans_have_ended(earlier))
			new_thread(history, entry->task.pid, entry->task.tid);
		spans_begin(thread_of(history, entry->task.pid, entry->task.tid), SPAN_RUNNABLE,
		            history_stand_in(history, "[new thread]"), entry->time);
	} else if (entry->kind == ENTRY_EXEC) {
		take_exec(history, entry);
	} else if (entry->kind == ENTRY_EXIT && earlier) {
		spans_end(earlier, entry->time, true);
	}
}

static void take_loss(struct history *history, const struct entry *entry)
{
	struct interval lost = { MIN_OF(entry->loss.since, entry->time), entry->time };
	if (loss_is_of_samples(entry->loss.cause)) {
		vec_push(&history->losses.samples, lost);
		calls_finish(&history->pairing);
	} else if (loss_is_of_switches(entry->loss.cause)) {
		vec_push(&history->losses.switches, lost);
	} else {
		vec_push(&history->losses.tasks, lost);
	}
}

static void close_gap(struct history *history, uint64_t time)
{
	struct interval gap = { history->gap_start, MAX_OF(history->gap_start, time) };
	vec_push(&history->losses.samples, gap);
	vec_push(&history->losses.switches, gap);
	history->gap_start = 0;
}

static void merge_losses(struct losses *losses)
{
	intervals_merge(&losses->samples);
	intervals_merge(&losses->switches);
	intervals_merge(&losses->tasks);
}

static void forget_losses(struct losses *losses)
{
	losses->samples.count = losses->switches.count = losses->tasks.count = 0;
}

static void begin_input(void *context, const struct overview *overview)
{
	struct history *history = context;
	struct history_input *input = must_calloc(1, sizeof(*input));
	input->number = history->inputs.count;
	input->board = overview->board;
	input->filter = overview->filter;
	input->whole_system = overview->machine.whole_system;
	if (history->keeps_cpu_lanes)
		input->cpus = must_calloc(1, sizeof(*input->cpus));
	vec_push(&history->inputs, input);
	map_free(&history->live_threads);
	calls_finish(&history->pairing);
	history->gap_start = history->stop_time = 0;
	forget_losses(&history->losses);
}

static bool take_entry(void *context, const struct resolved_entry *resolved, struct error *err)
{
	struct history *history = context;
	const struct entry *entry = resolved->raw;
	struct history_input *input = history_last_input(history);
	input->start = resolved->overview->start;
	history->entry_name = resolved->thread.name;
	if (history->gap_start)
		close_gap(history, entry->time);
	switch (entry->kind) {
	case ENTRY_SWITCH:
		spans_switch(thread_of(history, entry->change.pid, entry->change.tid), entry->change.kind,
		             entry->change.cpu, entry->time);
		break;
	case ENTRY_CPU_USE:
		if (input->cpus)
			cpu_lanes_take(input->cpus, &entry->cpu_use);
		break;
	case ENTRY_FORK:
	case ENTRY_EXEC:
	case ENTRY_EXIT:
		if (input->has_switches)
			take_task(history, entry);
		return calls_consumer(&history->pairing).task(&history->pairing, entry, "", err);
	case ENTRY_LOSS:
		take_loss(history, entry);
		break;
	case ENTRY_GAP:
		history->gap_start = entry->time;
		if (input->cpus)
			cpu_lanes_break(input->cpus);
		calls_finish(&history->pairing);
		break;
	case ENTRY_END:
		history->stop_time = entry->time;
		break;
	default:
		break;
	}
	return true;
}

static void name_waking_interrupts(const struct cpu_lanes *lanes, struct history_thread *thread)
{
	vec_for_each(span, &thread->spans) {
		struct waking *waking = &span->waking;
		if (waking->source != WAKE_INTERRUPT && waking->source != WAKE_SOFTIRQ)
			continue;
		const struct cpu_slice *slice = cpu_slice_at(lanes, waking->cpu, span->end);
		enum cpu_user_kind kind = waking->source == WAKE_INTERRUPT ? USER_INTERRUPT : USER_SOFTIRQ;
		if (slice && slice->interrupt && slice->interrupt->kind == kind)
			waking->interrupt = slice->interrupt;
	}
}

static void finish_cpu_lanes(struct history *history, const struct history_input *input)
{
	cpu_lanes_finish(input->cpus, history, input);
	vec_for_each(thread, &history->threads) {
		if ((*thread)->input != input)
			continue;
		name_waking_interrupts(input->cpus, *thread);
		throttling_find(input->cpus, *thread);
	}
}

static bool finish_input(void *context, const struct overview *overview, struct error *err)
{
	(void)err;
	struct history *history = context;
	struct history_input *input = history_last_input(history);
	input->end = history->stop_time ?: overview->end;
	input->shown = (struct interval){ overview->range.first,
		                          overview->range.last + (overview->range.last < UINT64_MAX) };
	merge_losses(&history->losses);
	vec_for_each(thread, &history->threads) {
		if ((*thread)->input != input)
			continue;
		spans_end(*thread, input->end, false);
		spans_settle(*thread);
		if (input->cpus)
			spans_unpack(*thread);
	}
	if (input->cpus)
		finish_cpu_lanes(history, input);
	return true;
}

struct consumer history_consumer(struct history *history)
{
	history->pairing = (struct calls){ .on_call = keep_call, .context = history };
	return (struct consumer){
		.context = history,
		.begin = begin_input,
		.entry = take_entry,
		.event = take_event,
		.sample = take_sample,
		.finish = finish_input,
		.wants_unfiltered = true,
		.wants_names = NAMES_OF_THREADS,
	};
}

static void free_thread(struct history_thread *thread)
{
	spans_drop_builder(thread);
	vec_free(&thread->packed);
	vec_free(&thread->spans);
	vec_free(&thread->samples);
	free(thread);
}

void history_hand_over(struct history *history, uint64_t time,
                       void (*take)(void *context, const struct history_thread *past), void *context)
{
	typeof(history->threads) all = history->threads;
	struct map was_live = history->live_threads;
	history->threads = (typeof(all)){ 0 };
	history->live_threads = (struct map){ 0 };
	merge_losses(&history->losses);
	vec_for_each(item, &all) {
		struct history_thread *thread = *item;
		/* One that has exited stays for one more round, so that its last switch does not revive it.
		 */
		bool stays = spans_have_begun(thread) && map_get(&was_live, thread->tid, 0) == thread;
		if (thread->input == history_last_input(history)) {
			struct history_thread past = spans_take_past(thread, time);
			take(context, &past);
			vec_free(&past.packed);
			vec_free(&past.samples);
		}
		if (stays) {
			vec_push(&history->threads, thread);
			*item = NULL;
			map_put(&history->live_threads, thread->tid, 0, thread);
		}
	}
	/* Only now, since spans point to their wakers. */
	vec_for_each(item, &all)
		if (*item)
			free_thread(*item);
	vec_free(&all);
	map_free(&was_live);
	map_free_with_values(&history->span_kinds);
	forget_losses(&history->losses);
}

void history_free(struct history *history)
{
	vec_for_each(thread, &history->threads)
		free_thread(*thread);
	vec_for_each(input, &history->inputs) {
		if ((*input)->cpus)
			cpu_lanes_free((*input)->cpus);
		free((*input)->cpus);
		free(*input);
	}
	vec_for_each(call, &history->calls)
		free(call->arguments);
	vec_free(&history->threads);
	vec_free(&history->inputs);
	vec_free(&history->calls);
	calls_free(&history->pairing);
	map_free_with_values(&history->stacks);
	map_free(&history->wait_stacks);
	map_free_with_values(&history->span_kinds);
	map_free_with_values(&history->sample_kinds);
	map_free(&history->name_numbers);
	map_free_with_values(&history->wait_kinds);
	map_free_with_values(&history->timer_wakings);
	interner_free(&history->stand_in_names);
	map_free(&history->live_threads);
	vec_free(&history->losses.samples);
	vec_free(&history->losses.switches);
	vec_free(&history->losses.tasks);
}
