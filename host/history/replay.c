#include "host/history/replay.h"

#include <linux/perf_event.h>
#include <string.h>

#include "host/history/activity.h"

struct sample_maker {
	struct history *history;
	const struct weight *weight;
	interval_list intervals;
	struct event *event;
	const struct consumer *view;
	frame_list frames;
	bool has_failed;
	struct error *err;
};

static void give_sample(void *context, const struct share *share)
{
	struct sample_maker *maker = context;
	const struct history_input *input = share->thread->input;
	bool is_running = share->state == SPAN_RUNNING;
	if (maker->has_failed || !share->name.passes || (is_running && maker->weight->leaves_out_running))
		return;
	const struct shared_stack *stack = share->stack;
	if (!filter_passes_frames(input->filter, &stack->frame, stack->caller != NULL))
		return;
	if (!is_running && share->state != SPAN_UNKNOWN)
		stack = history_wait_stack(maker->history, stack, share->state);
	shared_stack_frames(stack, &maker->frames);
	const struct sample raw = { .pid = share->thread->pid,
		                    .tid = share->thread->tid,
		                    .cpu = share->cpu,
		                    .time = share->time,
		                    .period = share->ns };
	const struct resolved_sample sample = {
		.raw = &raw,
		.event = maker->event,
		.board = input->board,
		.comm = share->name.comm,
		.elapsed = share->time - MIN_OF(share->time, input->start),
		.duration = share->span ? share->ns : 0,
		.is_off_cpu = !is_running,
		.frames = maker->frames.items,
		.frame_count = maker->frames.count,
		.end = stack->ending.end,
		.outermost_module = stack->ending.module,
	};
	tally_add(&maker->event->tally, stack->ending, maker->event->info.stack_size);
	maker->has_failed = !consumer_give_sample(maker->view, &sample, maker->err);
}

static void give_spans(void *context, const struct history_thread *thread)
{
	struct sample_maker *maker = context;
	share_out(maker->history, thread, &maker->intervals, (struct share_sink){ give_sample, maker });
}

static void give_recorded_samples(struct sample_maker *maker, const struct history_thread *thread)
{
	vec_for_each(interval, &maker->intervals) {
		size_t first, past = samples_within(thread, *interval, &first);
		for (size_t i = first; i < past; i++) {
			const struct history_sample *sample = &thread->samples.items[i];
			give_sample(maker, &(struct share){ thread, sample->kind->name, SPAN_RUNNING,
			                                    sample->kind->stack, sample->time, sample->period,
			                                    .cpu = sample->kind->cpu });
		}
	}
}

/* The first input describes it. Spans count as a clock that has no rate. */
static void describe_event_once(struct event *event, const struct history_input *input,
                                const struct weight *weight)
{
	if (event->is_replayed)
		return;
	*event = (struct event){
		.info.format = "", .leader = event, .passes_filter = true, .is_replayed = true
	};
	if (input->sampled)
		event->info = input->sampled->info;
	if (weight->is_of_spans) {
		event->info.name = weight->name;
		event->info.perf_type = PERF_TYPE_SOFTWARE;
		event->info.perf_config = PERF_COUNT_SW_CPU_CLOCK;
		event->info.frequency = event->info.frequency_asked = event->info.period = 0;
	}
}

bool replay_input(struct history *history, const struct history_input *input, struct replay replay,
                  struct event *event, const struct consumer *view, struct error *err)
{
	if (replay.weight->is_of_spans)
		assert(input->has_switches);
	else if (!input->sampled)
		return true;
	else if (event->is_replayed && strcmp(event->info.name, input->sampled->info.name) != 0)
		return error_set(err, "--during cannot add up %s and %s. Choose one with --event",
		                 event->info.name, input->sampled->info.name);
	describe_event_once(event, input, replay.weight);
	struct sample_maker maker = {
		.history = history,
		.weight = replay.weight,
		.intervals = chosen_intervals(history, input, replay.during),
		.event = event,
		.view = view,
		.err = err,
	};
	vec_for_each(thread, &history->threads) {
		if ((*thread)->input != input)
			continue;
		if (replay.weight->is_of_spans)
			give_spans(&maker, *thread);
		else
			give_recorded_samples(&maker, *thread);
	}
	vec_free(&maker.intervals);
	vec_free(&maker.frames);
	return !maker.has_failed;
}

void replay_recent(struct history *history, struct interval recent, const struct weight *weight,
                   struct event *event, const struct consumer *view)
{
	assert(weight->is_of_spans);
	if (!history->inputs.count || !history_last_input(history)->has_switches)
		return;
	describe_event_once(event, history_last_input(history), weight);
	struct error err;
	struct sample_maker maker = {
		.history = history,
		.weight = weight,
		.intervals = { .items = &recent, .count = 1 },
		.event = event,
		.view = view,
		.err = &err,
	};
	history_hand_over(history, recent.end, give_spans, &maker);
	assert(!maker.has_failed);
	vec_free(&maker.frames);
}
