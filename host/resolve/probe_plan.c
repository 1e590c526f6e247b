#include "host/resolve/probe_plan.h"

#include <linux/perf_event.h>
#include <string.h>

#include "host/base/intern.h"
#include "host/resolve/sampled_values.h"

/* Removing each takes some 50 ms. */
#define FEW_KERNEL_EVENTS 8

static struct event_request event_for(struct probe_plan *probes, const struct probe *probe,
                                      const struct event_request *template)
{
	struct buffer note = { 0 };
	meaning_write(&note, &probe->meaning);
	vec_push(&probes->notes, note);

	struct event_request event = *template;
	event.kind = EVENT_PROBE;
	event.perf_type = PERF_TYPE_TRACEPOINT;
	event.period = 1;
	/* The kernel's return probe is about to replace the return address, which other stacks will need. */
	bool precedes_kernel_return =
		probe->meaning.role == ROLE_LATENCY_ENTRY && !probe->meaning.is_paired_by_agent;
	if (precedes_kernel_return && event.stack_mode == STACK_NONE)
		event.stack_size = sizeof(uint64_t);
	event.name = probe->name;
	event.host_note = note.data;
	event.host_note_size = note.size;
	return event;
}

static void add_requests(struct probe_plan *probes, const struct probe *probe, uint32_t event)
{
	uint32_t file = 0;
	while (probes->opened.items[file] != probe->file)
		file++;
	vec_for_each(place, &probe->places) {
		struct probe_request request = *place;
		request.file = file;
		request.event = event;
		request.arguments = probe->fetch_arguments;
		request.filter = probe->filter.data;
		request.filter_size = probe->filter.size;
		request.sampled_format = (const char *)probe->sampled_format.data;
		request.sampled_places = cursor_over(probe->sampled_places.data, probe->sampled_places.size);
		vec_push(&probes->requests, request);
	}
}

/*
 * One that the agent cannot tell from others by its place, or that has something of its own in the kernel.
 * Whether a snapshot's condition is applied there matters too much to share.
 */
static uint64_t sole_owner(const struct probe_request *probe, const struct plan *plan)
{
	bool is_alone = probe->job == PROBE_KERNEL_RETURN || probe->semaphore_offset ||
	                (probe->filter_size && plan->snapshot_event);
	return is_alone ? 1 + (uint64_t)probe->event : 0;
}

static uint32_t stack_size_of(const struct probe_request *probe, const struct event_request *events)
{
	return probe->event == NO_EVENT ? 0 : events[probe->event].stack_size;
}

/* 0 for two that can be one event of the kernel's. */
static int compare_groups(const struct probe_request *a, const struct probe_request *b,
                          const struct plan *plan)
{
	const struct event_request *events = plan->events;
	if (a->file != b->file)
		return COMPARE(a->file, b->file);
	if (sole_owner(a, plan) != sole_owner(b, plan))
		return COMPARE(sole_owner(a, plan), sole_owner(b, plan));
	if (a->filter_size != b->filter_size)
		return COMPARE(a->filter_size, b->filter_size);
	if (a->filter_size && memcmp(a->filter, b->filter, a->filter_size) != 0)
		return memcmp(a->filter, b->filter, a->filter_size);
	return COMPARE(stack_size_of(a, events), stack_size_of(b, events))
	               ?: strcmp(a->arguments, b->arguments);
}

/* At one instruction, calls begin before any ends. */
static int compare_requests(const void *left, const void *right, void *plan)
{
	const struct probe_request *a = left, *b = right;
	int order = compare_groups(a, b, plan) ?: COMPARE(a->file_offset, b->file_offset);
	if (!order)
		order = COMPARE(a->job, b->job);
	return order ?: COMPARE(a->event, b->event);
}

static bool only_gives_samples(const struct probe *probe)
{
	vec_for_each(place, &probe->places)
		if (place->job != PROBE_SAMPLES || place->semaphore_offset)
			return false;
	return !probe->filter.size;
}

/* Probes that fetch different values cannot be one event of the kernel's, unless the agent does the fetching.
 */
static void share_kernel_events(probe_list *probes)
{
	struct interner fetches = { 0 };
	vec_for_each(probe, probes)
		intern(&fetches, probe->fetch_arguments);
	bool are_many = fetches.strings.count > FEW_KERNEL_EVENTS;
	interner_free(&fetches);
	vec_for_each(probe, probes)
		if (are_many && *probe->fetch_arguments && only_gives_samples(probe) &&
		    probe_can_be_sampled(probe))
			probe_use_sampled_values(probe, probe->file->kernel);
}

bool probe_plan_finish(struct probe_plan *probes, const struct event_request *template,
                       event_request_list *events, struct plan *plan, struct error *err)
{
	share_kernel_events(&probes->probes);
	vec_for_each(probe, &probes->probes) {
		add_requests(probes, probe, probe->name ? (uint32_t)events->count : NO_EVENT);
		if (probe->name)
			vec_push(events, event_for(probes, probe, template));
	}
	if (events->count > MAX_EVENTS)
		return error_set(
			err,
			"that makes %zu probes, and a recording has at most %d events. Narrow the pattern",
			probes->notes.count, MAX_EVENTS);
	if (probes->requests.count > MAX_PROBES)
		return error_set(err, "those probes have %zu places, and the limit is %d. Narrow the pattern",
		                 probes->requests.count, MAX_PROBES);
	if (!events->count)
		return error_set(err, "there is nothing to probe");

	struct probe_request *requests = probes->requests.items;
	plan->events = events->items;
	if (requests)
		qsort_r(requests, probes->requests.count, sizeof(*requests), compare_requests, plan);
	for (size_t i = 1; requests && i < probes->requests.count; i++)
		if (!compare_groups(&requests[i - 1], &requests[i], plan))
			requests[i].flags |= PROBE_JOINS_PREVIOUS;
	plan->event_count = events->count;
	plan->probes = requests;
	plan->probe_count = probes->requests.count;
	plan->probed_files = probes->files.items;
	plan->probed_file_count = probes->files.count;
	return true;
}

void probe_plan_free(struct probe_plan *probes)
{
	probe_list_free(&probes->probes);
	vec_for_each(file, &probes->opened)
		probed_file_close(*file);
	vec_for_each(note, &probes->notes)
		buffer_free(note);
	vec_free(&probes->files);
	vec_free(&probes->opened);
	vec_free(&probes->notes);
	vec_free(&probes->requests);
	buffer_free(&probes->breakpoints);
}
