#include "target/probe/probes.h"

#include <errno.h>
#include <string.h>

#include "target/base/notice.h"
#include "target/base/text_file.h"
#include "target/perf/bpf_filter.h"
#include "target/perf/event_attr.h"
#include "target/perf/uprobes.h"

#define KERNEL_ENOTSUPP 524 /* Not meant to reach user space, and so in no header. */

/*
 * With only inherited events on a probe, the kernel takes it out of a process when one of that process's
 * relatives exits, and hits go missing with no loss reported. One more event, for a whole CPU and never
 * enabled, keeps the probe in every process. It also carries the filter, which holds for all of the probe's
 * events.
 */
static bool open_keeper(struct probe_group *group, const struct events *events, struct error *err)
{
	const struct event_info *event = &group->state.info;
	struct perf_event_attr attr = { .type = event->perf_type,
		                        .config = event->perf_config,
		                        .disabled = 1 };
	size_t cpu = 0;
	do
		group->keeper = perf_open(&attr, -1, events->rings[cpu].cpu);
	while (group->keeper < 0 && errno == ENODEV && ++cpu < events->cpu_count);
	if (group->keeper >= 0)
		return true;
	if (errno == KERNEL_ENOTSUPP || errno == EINVAL || errno == ENOEXEC)
		return error_set(
			err, "the board's kernel cannot probe the instruction at %s%s; try a place near it",
			event->name, group->count > 1 ? " or at another of the probes" : "");
	if (errno == EIO) /* Its file system gives the kernel no pages to copy the instruction from. */
		return error_set(err,
		                 "the board's kernel cannot probe files where %s is%s; copy it to a tmpfs",
		                 group->target->file->path,
		                 kernel_is_before(4, 17) ? " (overlayfs needs Linux 4.17)" : "");
	return event_explain_refusal(event->name, -1, errno, err);
}

static bool attach_filter(struct probe_group *group, const char *snapshot_event, struct error *err)
{
	const struct probe_request *probe = group->probes;
	struct event_info *event = &group->state.info;
	if (!probe->filter_size)
		return true;
	event->is_filtered = bpf_filter_attach(group->keeper, probe->filter, probe->filter_size, err);
	if (event->is_filtered)
		return true;
	if (snapshot_event && !strcmp(snapshot_event, event->name))
		return error_wrap(err, "--snapshot-on needs the board's kernel to apply the condition of %s",
		                  snapshot_event);
	notice("the host applies the condition of %s, so every hit crosses the link: the kernel did not load it (%s)",
	       event->name, err->text);
	if (kernel_is_before(5, 0) && strstr(probe->arguments, ":string"))
		notice("before Linux 5.0, a condition takes a number behind a bad pointer for 0");
	return true;
}

static void ask_for_word(struct event_request *request, struct word_place word)
{
	if (word.is_on_stack)
		request->stack_size = MAX_OF(request->stack_size, (word.index + 15U) & ~7U);
	else
		request->exact_user_regs |= BIT(word.index % MAX_REGISTERS);
}

/* Its samples must hold what any of its events records, and the words that the agent itself reads. */
static struct event_request request_for(const struct probe_group *group, const struct plan *plan)
{
	struct event_request request = { .kind = EVENT_PROBE,
		                         .name = group->target->file->path,
		                         .perf_type = PERF_TYPE_TRACEPOINT,
		                         .period = 1 };
	const struct probe_request *first = group->probes, *end = first + group->count;
	if (plan->breakpoints.size) { /* Their samples are all alike. */
		first = plan->probes;
		end = first + plan->probe_count;
	}
	for (const struct probe_request *probe = first; probe < end; probe++) {
		if (probe->event != NO_EVENT && plan->events[probe->event].stack_size >= request.stack_size)
			request = plan->events[probe->event];
	}
	for (const struct probe_request *probe = first; probe < end; probe++) {
		for (size_t i = 0; probe->job >= PROBE_ENTRY && i < ARRAY_LEN(probe->words); i++)
			ask_for_word(&request, probe->words[i]);
		for (struct cursor places = probe->sampled_places; cursor_left(&places);)
			ask_for_word(&request, word_place_read(&places));
	}
	return request;
}

static void describe_events(struct probes *probes, const struct probe_group *group)
{
	for (const struct probe_request *probe = group->probes; probe < group->probes + group->count;
	     probe++) {
		if (probe->event == NO_EVENT)
			continue;
		struct event_info *event = &probes->states[group->target->first_event + probe->event].info;
		event->perf_config = group->state.info.perf_config;
		event->format = *probe->sampled_format ? probe->sampled_format : group->state.info.format;
		event->is_filtered = group->state.info.is_filtered;
	}
}

static bool add_group(struct probes *probes, const struct plan *plan, const struct probe_request *first,
                      size_t count, struct error *err)
{
	struct probe_target *target = probes->targets;
	struct probe_group *group = calloc(1, sizeof(*group));
	if (!group)
		return error_set(err, "out of memory");
	*group = (struct probe_group){
		.next = target->groups, .target = target, .probes = first, .count = count, .keeper = -1
	};
	target->groups = group;
	struct event_request request = request_for(group, plan);
	group->state = event_state_for(&request, probes->group_count++);
	group->state.request = NULL;
	struct events *events = probes->events;
	if (!probes->are_breakpoints &&
	    (!uprobes_define(&group->state.info, target->guard.fd, plan, first, count, err) ||
	     !open_keeper(group, events, err) || !attach_filter(group, plan->snapshot_event, err)))
		return false;
	describe_events(probes, group);
	if (target->first_event)
		return events_add_late(events, &group->state, err);
	if (!events_add(events, &group->state, err))
		return false;
	group->event = (uint16_t)(events->count - 1);
	events->list[group->event].is_late = probes->are_breakpoints;
	return true;
}

static bool add_target(struct probes *probes, const struct file_request *file, uint32_t first_event,
                       struct error *err)
{
	struct probe_target *target = calloc(1, sizeof(*target));
	if (!target)
		return error_set(err, "out of memory");
	*target = (struct probe_target){ .next = probes->targets, .file = file, .first_event = first_event };
	probes->targets = target;
	return file_guard_open(&target->guard, file, err);
}

bool probes_install(struct probes *probes, const struct plan *plan, uint32_t first_event, struct error *err)
{
	probes->are_breakpoints = plan->breakpoints.size;
	bool can_join = probes->are_breakpoints || uprobes_can_join();
	const struct probe_request *end = plan->probes + plan->probe_count;
	for (const struct probe_request *first = plan->probes, *next; first < end; first = next) {
		const struct file_request *file = &plan->probed_files[first->file];
		bool is_new_file = !probes->targets || probes->targets->file != file;
		if (is_new_file && !add_target(probes, file, first_event, err))
			return false;
		for (next = first + 1; next < end && next->flags & PROBE_JOINS_PREVIOUS; next++)
			if (!can_join && next->file_offset != first->file_offset)
				break;
		if (!add_group(probes, plan, first, (size_t)(next - first), err))
			return false;
	}
	return !probes->are_breakpoints || breakpoints_open(&probes->breakpoints, plan, probes->events, err);
}

void probes_free(struct probes *probes)
{
	for (struct probe_target *target; (target = probes->targets);) {
		for (struct probe_group *group; (group = target->groups);) {
			target->groups = group->next;
			fd_close(&group->keeper);
			notice_still_working();
			free((void *)group->state.info.format);
			free(group);
		}
		probes->targets = target->next;
		file_guard_close(&target->guard);
		free(target);
	}
	open_calls_forget(&probes->calls, 0);
}

/* Returns whether they are all gone. A child of ours may hold an event open for a moment. */
static bool remove_probes(struct probes *probes, struct probe_target *target)
{
	bool are_gone = true;
	for (struct probe_group *group = target->groups; group; group = group->next) {
		events_remove(probes->events, &group->state);
		fd_close(&group->keeper);
		are_gone &= uprobes_delete(&group->state.info);
		notice_still_working();
	}
	return are_gone;
}

const struct probe_target *probes_follow_files(struct probes *probes)
{
	for (struct probe_target *target = probes->targets; target; target = target->next) {
		struct file_guard *guard = &target->guard;
		if (guard->fd >= 0 && file_guard_sees_writer(guard) && remove_probes(probes, target)) {
			file_guard_release(guard);
			notice("%s is being overwritten, so its probes have been removed",
			       target->file->path);
		} else if (!target->has_successor && file_guard_sees_successor(guard)) {
			target->has_successor = true;
			return target;
		}
	}
	return NULL;
}

bool probes_need_looking_at(const struct probes *probes)
{
	for (const struct probe_target *target = probes->targets; target; target = target->next) {
		const struct file_guard *guard = &target->guard;
		if (guard->fd < 0 ? !target->has_successor
		                  : !guard->has_lease || file_guard_sees_writer(guard))
			return true;
	}
	return false;
}

const struct probe_group *probes_find_breakpoint(const struct probes *probes, const struct identity *identity,
                                                 uint64_t offset)
{
	for (const struct probe_target *target = probes->targets; target; target = target->next) {
		const struct probe_group *group = target->groups;
		for (size_t i = 0; i < group->count; i++)
			if (group->probes[i].file_offset == offset &&
			    identity_equal(identity, &target->file->identity))
				return group;
	}
	return NULL;
}

bool probes_note_mapping(struct probes *probes, const struct identity *identity, uint64_t inode)
{
	bool is_probed = false;
	for (struct probe_target *target = probes->targets; target; target = target->next)
		if (inode == target->guard.opened.st_ino || identity_equal(identity, &target->file->identity))
			is_probed = target->was_mapped = true;
	return is_probed;
}

void probes_explain_silence(const struct probes *probes)
{
	for (const struct probe_target *target = probes->targets; target; target = target->next)
		if (!target->was_hit && !target->was_mapped && !target->first_event)
			notice("no watched process loaded %s, so its probes had no hits", target->file->path);
}
