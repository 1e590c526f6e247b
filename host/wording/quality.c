#include "host/wording/quality.h"

#include <inttypes.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/wording/cut_advice.h"
#include "host/wording/deaths.h"
#include "host/wording/memory.h"
#include "host/wording/runtime_advice.h"

#define MAX_PROGRAMS_SHOWN 5

static const struct {
	const char *name, *explanation;
} losses[LOSS_CAUSE_COUNT] = {
	[LOSS_SAMPLE_RING] = { "sample-ring", "the kernel's ring buffer was full. Lower -F or --stack-size" },
	[LOSS_TASK_RING] = { "task-ring",
	                     "the kernel's ring buffer was full. Some names and mappings may be missing" },
	[LOSS_OUTPUT] = { "output", "the link or the disk did not keep up. Lower -F" },
	[LOSS_MEMORY] = { "memory", "the agent reached its memory limit. Watch fewer processes or threads" },
	[LOSS_TASK_OUTPUT] = { "task-output",
	                       "the link or disk was too slow, or the agent ran out of memory. Some forks and exits are missing" },
	[LOSS_MAPPINGS] = { "mappings",
	                    "the ring buffer for mappings was full, so they might have been misnamed" },
	[LOSS_SWITCH_RING] = { "switch-ring",
	                       "the kernel's ring buffer was full. The time around them is marked unknown" },
	[LOSS_SWITCH_OUTPUT] = { "switch-output",
	                         "the link or disk was too slow, or the agent ran out of memory. The time around them is marked unknown" },
	[LOSS_STARVED] = { "starved",
	                   "busy or real-time threads kept the agent from running. Use --realtime" },
	[LOSS_CPU_USE] = { "cpu-use",
	                   "the ring buffer or the link was full. What ran on the CPUs then is not known" },
	[LOSS_HEAP] = { "heap", "the agent fell behind, so amounts are too low. Raise --heap-interval" },
	[LOSS_SYSCALLS] = { "syscalls",
	                    "the ring buffer or the link was full. Name fewer calls with --syscalls=NAME,..." },
};

const char *loss_cause_name(enum loss_cause cause)
{
	return losses[cause].name;
}

static void describe_board(struct buffer *out, uint64_t duration, const char *name, const char *arch)
{
	buffer_printf(out, "%s on ", human_duration(duration).text);
	escape_text(out, name);
	buffer_printf(out, " (");
	escape_text(out, arch);
	buffer_printf(out, ")");
}

void describe_origin(struct buffer *out, const struct overview *overview)
{
	if (!overview->inputs.count)
		describe_board(out, overview->duration, overview->machine.hostname,
		               overview->machine.arch_name);
	vec_for_each(input, &overview->inputs) {
		if (input != overview->inputs.items)
			buffer_printf(out, " and ");
		describe_board(out, input->duration, input->board, input->machine.arch_name);
	}
}

void describe_event(struct buffer *out, const char *name, const struct event_info *event)
{
	escape_text(out, name);
	if (event->frequency)
		buffer_printf(out, " at %" PRIu64 " Hz", event->frequency);
	else if (event->kind == EVENT_HEAP && event->period > 1)
		buffer_printf(out, " every %s", human_size(event->period).text);
	else if (event->period > 1)
		buffer_printf(out, " every %" PRIu64, event->period);
}

static void describe_losses(struct buffer *out, const char *prefix, const struct overview *overview)
{
	uint64_t taken = overview->all_samples + overview_lost_samples(overview);
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
		uint64_t count = overview->lost[cause];
		if (!count)
			continue;
		buffer_printf(out, "%sLost %" PRIu64, prefix, count);
		if (cause == LOSS_SYSCALLS || cause == LOSS_CPU_USE)
			buffer_printf(out, " record%s of %s", plural(count),
			              cause == LOSS_SYSCALLS ? "system calls" : "CPU use");
		else if (loss_is_of_samples(cause))
			buffer_printf(out, " sample%s (%s)", plural(count), human_share(count, taken).text);
		else
			buffer_printf(out, " %s record%s", loss_is_of_switches(cause) ? "switch" : "task",
			              plural(count));
		buffer_printf(out, ": %s.\n", losses[cause].explanation);
	}
	if (overview->throttled)
		buffer_printf(out, "%sThe kernel throttled sampling %" PRIu64 " time%s. Lower -F.\n", prefix,
		              overview->throttled, plural(overview->throttled));
}

/* In Hz; 0 for an event that has none. The period of a clock is in ns. */
static uint64_t nominal_rate(const struct event *event)
{
	const struct event_info *info = &event->info;
	if (info->frequency)
		return info->frequency;
	if (event_is_clock(event) && info->period)
		return NS_PER_S / info->period;
	return 0;
}

static void describe_rate(struct buffer *out, const char *prefix, const struct event *event)
{
	const struct event_info *info = &event->info;
	uint64_t rate = nominal_rate(event);
	bool was_lowered = info->frequency_asked > info->frequency;
	bool was_throttled = rate && event->throttled_time;
	if (!was_lowered && !was_throttled)
		return;
	buffer_printf(out, "%sRate of ", prefix);
	escape_text(out, info->name);
	buffer_printf(out, ": %" PRIu64 " Hz asked", was_lowered ? info->frequency_asked : rate);
	if (was_lowered)
		buffer_printf(out, ", %" PRIu64 " Hz allowed by kernel.perf_event_max_sample_rate", rate);
	double samples = (double)event->all_samples;
	if (was_throttled)
		buffer_printf(out, ", about %.0f Hz achieved under throttling",
		              samples / (samples / (double)rate +
		                         (double)event->throttled_time / (double)NS_PER_S));
	buffer_printf(out, ".\n");
}

/* The shares are of `walked`, which may be more than the tally's own. Returns whether advice was left out. */
static bool describe_cuts(struct buffer *out, const char *prefix, const struct overview *overview,
                          const struct stack_tally *tally, uint64_t walked, bool with_advice)
{
	bool left_out = false;
	for (enum stack_end end = FIRST_CUT; end < STACK_END_COUNT; end++) {
		if (!tally->ends[end])
			continue;
		buffer_printf(out, "%s%7s of stacks stop ", prefix,
		              human_share(tally->ends[end], walked).text);
		left_out |= describe_cut(out, overview, tally, end, with_advice);
		buffer_printf(out, "\n");
	}
	return left_out;
}

/* Each program has its own files to blame, and so its own remedies. */
static bool describe_cuts_by_program(struct buffer *out, const char *prefix, const struct overview *overview,
                                     const struct stack_tally *tally, bool with_advice)
{
	program_list programs = tally_cut_programs(tally);
	uint64_t left = tally_cut(tally), walked = tally_walked(tally);
	bool left_out = false;
	for (size_t i = 0; i < MIN_OF(programs.count, (size_t)MAX_PROGRAMS_SHOWN); i++) {
		const struct stack_tally *own = &programs.items[i]->tally;
		buffer_printf(out, "%s  In ", prefix);
		escape_text(out, programs.items[i]->name);
		buffer_printf(out, ", %s of stacks are complete:\n",
		              human_share(own->ends[STACK_COMPLETE], tally_walked(own)).text);
		left_out |= describe_cuts(out, prefix, overview, own, walked, with_advice);
		left -= tally_cut(own);
	}
	if (left) {
		size_t others = programs.count - MAX_PROGRAMS_SHOWN;
		buffer_printf(
			out,
			"%s  %s of stacks stop early in %zu more program%s. Add --comm NAME to see why.\n",
			prefix, human_share(left, walked).text, others, plural(others));
	}
	vec_free(&programs);
	return left_out;
}

static void describe_stacks(struct buffer *out, const char *prefix, const struct overview *overview,
                            const struct stack_tally *tally, bool with_advice)
{
	uint64_t walked = tally_walked(tally);
	if (tally->ends[STACK_UNCHECKED])
		buffer_printf(
			out,
			"%sStacks: %s by frame pointers, which may skip callers or end early. For whole stacks, use perf record --call-graph dwarf.\n",
			prefix, human_share(tally->ends[STACK_UNCHECKED], tally->samples).text);
	if (!walked) {
		if (tally->samples && !tally->ends[STACK_UNCHECKED])
			buffer_printf(out, "%sStacks: not recorded.\n", prefix);
		return;
	}
	buffer_printf(out, "%sStacks: %s complete.\n", prefix,
	              human_share(tally->ends[STACK_COMPLETE], walked).text);
	bool has_more_advice = tally->programs.count > 1
	                               ? describe_cuts_by_program(out, prefix, overview, tally, with_advice)
	                               : describe_cuts(out, prefix, overview, tally, walked, with_advice);
	if (has_more_advice)
		buffer_printf(out, "%s  'xanalyze info' says what to do about these.\n", prefix);
	if (tally_lacks_generated_names(tally)) {
		buffer_printf(out, "%sNames: %s of stacks have generated code with no name. ", prefix,
		              human_share(tally->lacking_generated_names, walked).text);
		advise_on_runtimes(out, overview);
		buffer_printf(out, ".\n");
	}
}

static void describe_scheduling(struct buffer *out, const char *prefix, const struct overview *overview)
{
	size_t counts[EVENT_KIND_COUNT] = { 0 };
	vec_for_each(event, &overview->events)
		counts[(*event)->info.kind]++;
	if (counts[EVENT_WAIT] < counts[EVENT_SWITCH])
		buffer_printf(
			out,
			"%sWaits have no stacks or kinds. Those need root, or kernel.perf_event_paranoid at most 1.\n",
			prefix);
	if (counts[EVENT_WAKING] < counts[EVENT_SWITCH])
		buffer_printf(
			out,
			"%sWaits have no wakers, and include the wait for a CPU that follows them. Wakers need root, and the tracepoint sched:sched_waking.\n",
			prefix);
}

static void describe(struct buffer *out, const char *prefix, const struct overview *overview,
                     const struct stack_tally *tally, bool with_advice)
{
	vec_for_each(event, &overview->events)
		describe_rate(out, prefix, *event);
	describe_losses(out, prefix, overview);
	describe_scheduling(out, prefix, overview);
	describe_stacks(out, prefix, overview, tally, with_advice);
	describe_deaths(out, prefix, overview);
	describe_memory_events(out, prefix, overview);
}

void describe_quality(struct buffer *out, const char *prefix, const struct overview *overview,
                      const struct stack_tally *tally)
{
	describe(out, prefix, overview, tally, false);
}

void describe_quality_with_advice(struct buffer *out, const struct overview *overview)
{
	describe(out, "", overview, &overview->tally, true);
}

void write_stack_ends(struct json *json, const char *key, const struct stack_tally *tally)
{
	json_begin_object(json, key, JSON_INLINE);
	json_uint(json, "complete", tally->ends[STACK_COMPLETE]);
	json_begin_object(json, "cut", JSON_INLINE);
	for (enum stack_end end = FIRST_CUT; end < STACK_END_COUNT; end++)
		if (tally->ends[end])
			json_uint(json, cut_reason(end), tally->ends[end]);
	json_end_object(json);
	json_end_object(json);
}
