#include "host/history/replay.h"

#include <linux/perf_event.h>
#include <string.h>

#include "host/base/human.h"
#include "host/base/message.h"
#include "host/history/activity.h"
#include "host/history/wait_kind.h"

call_list choose_calls(const struct history *history, const struct history_input *input,
                       struct call_choice choice)
{
	call_list all = { 0 }, passing = { 0 };
	vec_for_each(call, &history->calls) {
		const struct history_input *its = call->thread->input;
		if ((input && its != input) || strcmp(call->function, choice.function) != 0 ||
		    (choice.slower_than && call->end - call->start <= choice.slower_than) ||
		    call->end < its->shown.start || call->start >= its->shown.end)
			continue;
		vec_push(&all, call);
		if (call->name.passes)
			vec_push(&passing, call);
	}
	free(passing.count ? all.items : passing.items);
	return passing.count ? passing : all;
}

interval_list chosen_intervals(const struct history *history, const struct history_input *input,
                               struct call_choice choice)
{
	interval_list intervals = { 0 };
	if (!choice.function) {
		vec_push(&intervals, input->shown);
		return intervals;
	}
	call_list calls = choose_calls(history, input, choice);
	vec_for_each(call, &calls)
		vec_push(&intervals, call_interval(*call));
	vec_free(&calls);
	intervals_merge(&intervals);
	return intervals;
}

bool replay_is_active(const struct replay *replay)
{
	return replay->weight->is_of_spans || replay->during.function;
}

/* A wait's innermost frame is its kind and its place, so that even a table of self times tells waits apart.
 */
static const struct shared_stack *with_kind(struct replay *replay, const struct share *share)
{
	if (share->state == SPAN_RUNNING || share->state == SPAN_UNKNOWN)
		return share->stack;
	const struct shared_stack *known = map_get(&replay->with_kinds, key_of(share->stack), share->state);
	if (known)
		return known;
	const struct shared_stack *own = own_frame(share->stack);
	bool has_place = own->caller && own->frame.location->module;
	AUTO_FREE char *name =
		must_asprintf("[wait: %s%s%s]", span_state_name(share->state), has_place ? " in " : "",
	                      has_place ? own->frame.location->function->name : "");
	known = history_extend(&replay->history, share->stack, name);
	map_put(&replay->with_kinds, key_of(share->stack), share->state, (void *)known);
	return known;
}

static void give_sample(void *context, const struct share *share)
{
	struct replay *replay = context;
	const struct history_input *input = share->thread->input;
	if (replay->is_failing || !share->name.passes ||
	    (replay->weight->leaves_out_running && share->state == SPAN_RUNNING))
		return;
	const struct shared_stack *stack = with_kind(replay, share);
	replay->frames.count = 0;
	for (const struct shared_stack *node = stack; node->caller; node = node->caller)
		vec_push(&replay->frames, node->frame);
	const struct sample raw = { .pid = share->thread->pid,
		                    .tid = share->thread->tid,
		                    .cpu = UNKNOWN_CPU,
		                    .time = share->time,
		                    .period = share->ns };
	const struct resolved_sample sample = {
		.raw = &raw,
		.event = &replay->event,
		.board = input->board,
		.comm = share->name.comm,
		.elapsed = share->time - MIN_OF(share->time, input->start),
		.duration = share->span ? share->ns : 0,
		.is_off_cpu = share->state != SPAN_RUNNING,
		.frames = replay->frames.items,
		.frame_count = replay->frames.count,
		.end = stack->ending.end,
		.outermost_module = stack->ending.module,
	};
	tally_add(&replay->event.tally, stack->ending, replay->event.info.stack_size);
	replay->is_failing =
		replay->view.sample && !replay->view.sample(replay->view.context, &sample, replay->err);
}

static void give_recorded_samples(struct replay *replay, const struct history_thread *thread,
                                  const interval_list *intervals)
{
	vec_for_each(interval, intervals) {
		size_t first, past = samples_within(thread, *interval, &first);
		for (size_t i = first; i < past; i++) {
			const struct history_sample *sample = &thread->samples.items[i];
			give_sample(replay,
			            &(struct share){ thread, sample->name, SPAN_RUNNING, sample->stack,
			                             sample->time, sample->period, NULL });
		}
	}
}

static void describe_event(struct replay *replay, const struct history_input *input)
{
	struct event *event = &replay->event;
	event->info = input->sampled ? input->sampled->info : (struct event_info){ .format = "" };
	if (replay->weight->is_of_spans) {
		event->info.name = replay->weight->name;
		event->info.perf_type = PERF_TYPE_SOFTWARE;
		event->info.perf_config = PERF_COUNT_SW_CPU_CLOCK;
		event->info.frequency = event->info.frequency_asked = event->info.period = 0;
	}
	event->leader = event;
	event->passes_filter = true;
	pipeline_show_event(replay->history.pipeline, event);
}

static bool give_input(struct replay *replay, const struct history_input *input, struct error *err)
{
	bool by_time = replay->weight->is_of_spans;
	if (by_time && !input->has_switches)
		return error_set(err, "--weight %s needs a recording made with --off-cpu",
		                 replay->weight->name);
	if (!by_time && !input->sampled)
		return true;
	if (!replay->event.leader)
		describe_event(replay, input);
	replay->err = err;
	interval_list intervals = chosen_intervals(&replay->history, input, replay->during);
	vec_for_each(thread, &replay->history.threads) {
		if ((*thread)->input == input && by_time)
			share_out(&replay->history, *thread, &intervals,
			          (struct share_sink){ give_sample, replay });
		else if ((*thread)->input == input)
			give_recorded_samples(replay, *thread, &intervals);
	}
	vec_free(&intervals);
	return !replay->is_failing;
}

struct catching_up {
	struct replay *replay;
	interval_list intervals;
};

static void give_past(void *context, const struct history_thread *past)
{
	struct catching_up *job = context;
	share_out(&job->replay->history, past, &job->intervals,
	          (struct share_sink){ give_sample, job->replay });
}

void replay_catch_up(struct replay *replay, uint64_t longest)
{
	struct history *history = &replay->history;
	if (!history->inputs.count || !history->inputs.items[history->inputs.count - 1]->has_switches)
		return;
	if (!replay->event.leader)
		describe_event(replay, history->inputs.items[history->inputs.count - 1]);
	uint64_t now = pipeline_overview(history->pipeline)->end;
	struct interval recent = { now - MIN_OF(now, longest), now };
	history_hand_over(history, now, give_past,
	                  &(struct catching_up){ replay, { .items = &recent, .count = 1 } });
}

#define FEED(consumer, function, ...)                                                                        \
	(!(consumer).function || (consumer).function((consumer).context, __VA_ARGS__))

static bool take_event(void *context, const struct event *event, struct error *err)
{
	struct replay *replay = context;
	return FEED(replay->recorder, event, event, err) &&
	       (!event->passes_filter || FEED(replay->view, event, event, err));
}

static bool take_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	struct replay *replay = context;
	enum event_kind kind = sample->event->info.kind;
	bool is_replaced =
		replay_is_active(replay) && (kind == EVENT_SAMPLED || event_kind_is_scheduling(kind));
	return FEED(replay->recorder, sample, sample, err) &&
	       (sample->is_filtered_out || is_replaced || FEED(replay->view, sample, sample, err));
}

static bool take_task(void *context, const struct entry *entry, const char *comm, struct error *err)
{
	return FEED(((struct replay *)context)->view, task, entry, comm, err);
}

static bool take_loss(void *context, const struct entry *entry, struct error *err)
{
	return FEED(((struct replay *)context)->view, loss, entry, err);
}

static bool take_entry(void *context, const struct entry *entry, struct error *err)
{
	struct replay *replay = context;
	return FEED(replay->recorder, entry, entry, err) && FEED(replay->view, entry, entry, err);
}

static bool finish_input(void *context, struct error *err)
{
	struct replay *replay = context;
	const struct history *history = &replay->history;
	return FEED(replay->recorder, finish, err) &&
	       (!replay_is_active(replay) ||
	        give_input(replay, history->inputs.items[history->inputs.count - 1], err)) &&
	       FEED(replay->view, finish, err);
}

struct consumer replay_consumer(struct replay *replay, struct consumer view)
{
	replay->history.keeps_all_samples |= replay->during.function != NULL;
	replay->recorder = history_consumer(&replay->history);
	replay->view = view;
	return (struct consumer){ replay,    take_event, take_sample,  take_task,
		                  take_loss, take_entry, finish_input, .wants_unfiltered = true };
}

bool replay_check(const struct replay *replay, struct error *err)
{
	const char *wanted = replay->during.function;
	AUTO_BUFFER struct buffer others = { 0 };
	const struct timed_function *timed = NULL;
	vec_for_each(function, &replay->history.pairing.functions) {
		timed = wanted && !strcmp((*function)->name, wanted) ? *function : timed;
		buffer_printf(&others, "%s%s", others.size ? ", " : "; it timed ", (*function)->name);
	}
	if (!wanted)
		return true;
	if (!timed)
		return error_set(err, "--during needs a recording made with -x PATH --latency %s%s", wanted,
		                 buffer_text(&others));
	call_list calls = choose_calls(&replay->history, NULL, replay->during);
	uint64_t longest = 0;
	vec_for_each(duration, &timed->durations)
		longest = MAX_OF(longest, *duration);
	if (!calls.count)
		message_warning("none of the %zu calls of %s is chosen; the longest took %s",
		                timed->durations.count, wanted, human_duration(longest).text);
	vec_free(&calls);
	return true;
}

bool replay_again(struct replay *replay, const struct weight *weight, struct consumer view, struct error *err)
{
	const struct event first_event = replay->event;
	const struct consumer first_view = replay->view;
	const struct weight *first_weight = replay->weight;
	replay->event = (struct event){ .leader = &replay->event };
	replay->view = view;
	replay->weight = weight;
	bool ok = true;
	vec_for_each(input, &replay->history.inputs)
		ok = ok && give_input(replay, *input, err);
	tally_free(&replay->event.tally);
	replay->event = first_event;
	replay->view = first_view;
	replay->weight = first_weight;
	return ok;
}

void replay_free(struct replay *replay)
{
	history_free(&replay->history);
	tally_free(&replay->event.tally);
	vec_free(&replay->frames);
	map_free(&replay->with_kinds);
}
