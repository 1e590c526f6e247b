#include "host/wording/header.h"

#include <inttypes.h>

#include "host/base/escape.h"
#include "host/wording/cells.h"
#include "host/wording/memory.h"
#include "host/wording/quality.h"

#define MAX_PROBES_LISTED 8

static const struct stack_tally *tally_of(const struct overview *overview, const struct event *event)
{
	return event ? &event->tally : &overview->tally;
}

void describe_source(struct buffer *out, const struct overview *overview)
{
	buffer_printf(out, ", from ");
	describe_origin(out, overview);
	buffer_printf(out, ", %" PRIu64 " lost.\n", overview_lost_samples(overview));
}

static void describe_samples(struct buffer *out, const struct overview *overview, const struct event *event)
{
	uint64_t samples = tally_of(overview, event)->samples;
	buffer_printf(out, "%" PRIu64 " sample%s", samples, plural(samples));
	if (event) {
		buffer_printf(out, " of ");
		describe_event(out, event_title(event), &event->info);
	}
	describe_source(out, overview);
}

void describe_weighed_sum(struct buffer *out, const struct selection *selection)
{
	const struct weight *weight = selection->weight;
	uint64_t sum = selection_weight(selection);
	struct human_text error = error_text(selection_variance(selection), (double)sum);
	buffer_printf(out, "%s%s%s %s%s", weight->text(sum).text, *error.text ? " " : "", error.text,
	              weight->unit == &unit_calls ? "" : "of ", weight->words);
}

void describe_selection(struct buffer *out, const struct selection *selection)
{
	const struct weight *weight = selection->weight;
	if (!weight->text) {
		describe_samples(out, selection->overview, selection->event);
		return;
	}
	describe_weighed_sum(out, selection);
	if (weight->is_of_spans)
		buffer_printf(out, ", summed over threads");
	describe_source(out, selection->overview);
}

void write_recording_members(struct json *json, const struct overview *overview, const struct event *event)
{
	const struct stack_tally *tally = tally_of(overview, event);
	json_string(json, "event", event ? event_title(event) : NULL);
	json_string(json, "hostname", overview->machine.hostname);
	json_string(json, "arch", overview->machine.arch_name);
	json_fixed(json, "duration", (double)overview->duration / (double)NS_PER_S, 6);
	json_uint(json, "samples", tally->samples);
	json_uint(json, "lost", overview_lost_samples(overview));
	json_uint(json, "throttled", overview->throttled);
	json_bool(json, "finished", overview->file.finished);
	write_stack_ends(json, "stacks", tally);
}

void begin_view_object(struct json *json, const struct overview *overview, const struct event *event)
{
	json_begin_object(json, NULL, JSON_LINES);
	json_uint(json, "version", 1);
	json_begin_object(json, "recording", JSON_INLINE);
	write_recording_members(json, overview, event);
	json_end_object(json);
}

void describe_damage(struct buffer *out, const struct overview *overview)
{
	if (!overview->file.finished)
		buffer_printf(out, "# The file is cut short or damaged. This is what could be read.\n");
}

void describe_other_event(struct buffer *out, const struct event *other)
{
	if (other->info.kind == EVENT_SWITCH && other->leader == other)
		buffer_printf(
			out,
			"# Waits were recorded too: see report --waits, and --weight off-cpu or wall.\n");
	if (other->info.kind == EVENT_SYSCALL && other->leader == other)
		buffer_printf(out, "# System calls were recorded too: see report --syscalls.\n");
	if (!other->tally.samples || event_kind_is_scheduling(other->info.kind))
		return;
	buffer_printf(out, "# Not shown: %" PRIu64 " more, for --event ", other->tally.samples);
	escape_text(out, event_title(other));
	buffer_printf(out, ".\n");
}

static void describe_other_events(struct buffer *out, const struct overview *overview,
                                  const struct event *event)
{
	uint64_t probe_count = 0, unlisted_hits = 0;
	vec_for_each(other, &overview->events) {
		if (*other == event ||
		    (event && event->info.kind == EVENT_HEAP && (*other)->info.kind == EVENT_HEAP))
			continue;
		bool is_probe = (*other)->info.kind == EVENT_PROBE && (*other)->tally.samples;
		if (is_probe && ++probe_count > MAX_PROBES_LISTED)
			unlisted_hits += (*other)->tally.samples;
		else
			describe_other_event(out, *other);
	}
	if (unlisted_hits)
		buffer_printf(out,
		              "# Not shown: %" PRIu64 " more, of %" PRIu64
		              " other probe%s. report --json counts each.\n",
		              unlisted_hits, probe_count - MAX_PROBES_LISTED,
		              plural(probe_count - MAX_PROBES_LISTED));
}

void describe_caveats(struct buffer *out, const struct overview *overview, const struct event *event)
{
	describe_damage(out, overview);
	if (event && event->info.kind == EVENT_SYSCALL)
		buffer_printf(
			out,
			"# Shares are of the time in system calls. report --syscalls also gives their errors.\n");
	if (!event || !event->is_replayed || event->info.kind == EVENT_HEAP)
		describe_other_events(out, overview, event);
	describe_quality(out, "# ", overview, tally_of(overview, event));
}

void describe_header(struct buffer *out, const struct overview *overview, const struct event *event)
{
	buffer_printf(out, "# ");
	describe_samples(out, overview, event);
	describe_caveats(out, overview, event);
}

void describe_selection_header(struct buffer *out, const struct selection *selection)
{
	const struct overview *overview = selection->overview;
	buffer_printf(out, "# ");
	if (selection->has_other_events) {
		uint64_t samples = selection_weight(selection);
		buffer_printf(out, "%" PRIu64 " sample%s of all events", samples, plural(samples));
		describe_source(out, overview);
		describe_damage(out, overview);
		describe_quality(out, "# ", overview, &overview->tally);
		return;
	}
	describe_selection(out, selection);
	describe_memory(out, selection);
	describe_caveats(out, selection->overview, selection->event);
}
