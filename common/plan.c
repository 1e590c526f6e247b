#include "common/plan.h"

#include <assert.h>
#include <linux/perf_event.h>

struct event_request scheduling_event(size_t which, const struct event_request *sampled)
{
	static const struct {
		uint8_t kind, perf_type, perf_config;
		const char *name;
	} rows[OFF_CPU_EVENT_COUNT] = {
		{ EVENT_SWITCH, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, "switches" },
		{ EVENT_WAIT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, "waits" },
		{ EVENT_WAKING, PERF_TYPE_TRACEPOINT, 0, "sched:sched_waking" },
		{ EVENT_CPU_SWITCH, PERF_TYPE_TRACEPOINT, 0, "sched:sched_switch" },
		{ EVENT_IRQ_ENTRY, PERF_TYPE_TRACEPOINT, 0, "irq:irq_handler_entry" },
		{ EVENT_IRQ_EXIT, PERF_TYPE_TRACEPOINT, 0, "irq:irq_handler_exit" },
		{ EVENT_SOFTIRQ_ENTRY, PERF_TYPE_TRACEPOINT, 0, "irq:softirq_entry" },
		{ EVENT_SOFTIRQ_EXIT, PERF_TYPE_TRACEPOINT, 0, "irq:softirq_exit" },
	};
	assert(which < OFF_CPU_EVENT_COUNT);
	struct event_request event = { .kind = rows[which].kind,
		                       .name = rows[which].name,
		                       .perf_type = rows[which].perf_type,
		                       .perf_config = rows[which].perf_config,
		                       .period = 1 };
	if (event.kind == EVENT_WAIT || event.kind == EVENT_WAKING) {
		event.stack_mode = sampled->stack_mode;
		event.stack_size = sampled->stack_size;
	}
	event.modifiers = event_kind_is_of_cpu_use(event.kind) ? ON_WHOLE_CPUS : 0;
	return event;
}

/*
 * Any fatal signal that leaves no core reaches each thread as SIGKILL, and so does a sibling's exit. So those
 * take no stack, and the signal that was sent tells which it was.
 */
struct event_request death_event(size_t which, const struct event_request *sampled)
{
	static const char *const filters[DEATH_EVENT_COUNT] = {
		"sa_handler==0&&sig!=9&&sig!=28&&(sig<17||sig>23)", "sig==9",
		"result==0&&(sig<4||sig==6||sig==15||(sig>8&&sig<14&&sig!=11))"
	};
	bool is_sent = which == DEATH_EVENT_COUNT - 1;
	return (struct event_request){ .kind = is_sent ? EVENT_SIGNALLING : EVENT_FATAL_SIGNAL,
		                       .name = is_sent ? "signal:signal_generate" : "signal:signal_deliver",
		                       .perf_type = PERF_TYPE_TRACEPOINT,
		                       .period = 1,
		                       .stack_mode = which ? STACK_NONE : sampled->stack_mode,
		                       .stack_size = which ? 0 : sampled->stack_size,
		                       .modifiers = ON_WHOLE_CPUS,
		                       .filter = filters[which] };
}

bool cpus_include(struct cursor cpus, uint32_t cpu)
{
	while (cursor_left(&cpus))
		if (cursor_varint32(&cpus) == cpu)
			return true;
	return !cpus.size;
}

static void write_event(struct buffer *out, const struct event_request *event)
{
	const uint64_t numbers[] = {
		event->kind,
		event->perf_type,
		event->perf_config,
		event->frequency,
		event->period,
		event->stack_mode,
		event->stack_size,
		event->exact_user_regs,
		event->intr_regs,
		event->further_configs[0],
		event->further_configs[1],
		event->modifiers,
	};
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		buffer_varint(out, numbers[i]);
	buffer_string(out, event->name);
	buffer_blob(out, event->host_note, event->host_note_size);
	buffer_string(out, event->tracepoint ?: "");
	buffer_string(out, event->filter ?: "");
	buffer_blob(out, event->setup.data, event->setup.size);
}

static const char *read_string_or_null(struct cursor *cur)
{
	const char *text = cursor_string(cur);
	return *text ? text : NULL;
}

static struct event_request read_event(struct cursor *cur)
{
	struct event_request event;
	event.kind = (enum event_kind)cursor_varint_max(cur, EVENT_KIND_COUNT - 1);
	event.perf_type = cursor_varint32(cur);
	event.perf_config = cursor_varint(cur);
	event.frequency = cursor_varint(cur);
	event.period = cursor_varint(cur);
	event.stack_mode = (enum stack_mode)cursor_varint_max(cur, STACK_FULL);
	event.stack_size = (uint32_t)cursor_varint_max(cur, MAX_STACK_SIZE);
	event.exact_user_regs = cursor_varint(cur);
	event.intr_regs = cursor_varint(cur);
	event.further_configs[0] = cursor_varint(cur);
	event.further_configs[1] = cursor_varint(cur);
	event.modifiers = cursor_varint32(cur);
	event.name = cursor_string(cur);
	struct cursor note = cursor_blob(cur);
	event.host_note = note.data;
	event.host_note_size = note.size;
	event.tracepoint = read_string_or_null(cur);
	event.filter = read_string_or_null(cur);
	event.setup = cursor_blob(cur);
	return event;
}

static void write_list(struct buffer *out, const char *const *list)
{
	size_t count = 0;
	while (list && list[count])
		count++;
	buffer_varint(out, count);
	for (size_t i = 0; i < count; i++)
		buffer_string(out, list[i]);
}

/* Reads a count, and makes room for that many and one more. */
static void *read_array(struct cursor *cur, size_t max_count, size_t item_size, size_t *count)
{
	*count = (size_t)cursor_varint_max(cur, MIN_OF(max_count, cursor_left(cur)));
	void *items = calloc(*count + 1, item_size);
	if (!items) {
		cur->failed = true;
		*count = 0;
	}
	return items;
}

static const char **read_list(struct cursor *cur)
{
	size_t count;
	const char **list = read_array(cur, SIZE_MAX, sizeof(*list), &count);
	for (size_t i = 0; i < count; i++)
		list[i] = cursor_string(cur);
	return list;
}

static void write_probe(struct buffer *out, const struct probe_request *probe)
{
	const uint64_t numbers[] = {
		probe->file,        (uint32_t)(probe->event + 1), probe->job,      probe->flags,
		probe->file_offset, probe->semaphore_offset,      probe->function, probe->frame_size,
	};
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		buffer_varint(out, numbers[i]);
	for (size_t i = 0; i < ARRAY_LEN(probe->words); i++)
		buffer_varint(out, word_place_number(probe->words[i]));
	buffer_string(out, probe->arguments);
	buffer_blob(out, probe->filter, probe->filter_size);
	buffer_string(out, probe->sampled_format ?: "");
	buffer_blob(out, probe->sampled_places.data, probe->sampled_places.size);
}

struct word_place word_place_read(struct cursor *cur)
{
	uint32_t place = (uint32_t)cursor_varint_max(cur, UINT16_MAX);
	return (struct word_place){ .is_on_stack = place % 2, .index = (uint16_t)(place / 2) };
}

static struct probe_request read_probe(struct cursor *cur, const struct plan *plan)
{
	struct probe_request probe;
	probe.file = cursor_varint32(cur);
	cur->failed |= probe.file >= plan->probed_file_count;
	probe.event = (uint32_t)cursor_varint_max(cur, plan->event_count) - 1;
	probe.job = (enum probe_job)cursor_varint_max(cur, PROBE_JOB_COUNT - 1);
	probe.flags = cursor_varint32(cur);
	probe.file_offset = cursor_varint(cur);
	probe.semaphore_offset = cursor_varint(cur);
	probe.function = cursor_varint32(cur);
	probe.frame_size = cursor_varint32(cur);
	for (size_t i = 0; i < ARRAY_LEN(probe.words); i++)
		probe.words[i] = word_place_read(cur);
	probe.arguments = cursor_string(cur);
	struct cursor filter = cursor_blob(cur);
	probe.filter = filter.data;
	probe.filter_size = filter.size;
	probe.sampled_format = cursor_string(cur);
	probe.sampled_places = cursor_blob(cur);
	return probe;
}

void plan_write(struct buffer *out, const struct plan *plan)
{
	write_list(out, plan->processes);
	write_list(out, plan->threads);
	write_list(out, plan->command);
	write_list(out, plan->environment);
	buffer_varint(out, plan->gated_pid);
	buffer_varint(out, plan->whole_system);
	buffer_varint(out, plan->awaits_processes);
	buffer_varint(out, plan->duration);
	buffer_string(out, plan->output_path ?: "");
	buffer_varint(out, plan->ring_size);
	buffer_string(out, plan->snapshot_event ?: "");
	buffer_varint(out, plan->event_count);
	for (size_t i = 0; i < plan->event_count; i++)
		write_event(out, &plan->events[i]);
	buffer_varint(out, plan->probed_file_count);
	for (size_t i = 0; i < plan->probed_file_count; i++)
		file_request_write(out, &plan->probed_files[i]);
	buffer_varint(out, plan->probe_count);
	for (size_t i = 0; i < plan->probe_count; i++)
		write_probe(out, &plan->probes[i]);
	buffer_varint(out, plan->realtime_priority);
	buffer_blob(out, plan->breakpoints.data, plan->breakpoints.size);
	buffer_blob(out, plan->cpus.data, plan->cpus.size);
}

bool plan_read(struct cursor *cur, struct plan *plan)
{
	*plan = (struct plan){ 0 };
	plan->processes = read_list(cur);
	plan->threads = read_list(cur);
	plan->command = read_list(cur);
	plan->environment = read_list(cur);
	plan->gated_pid = cursor_varint32(cur);
	plan->whole_system = cursor_varint_max(cur, 1);
	plan->awaits_processes = cursor_varint_max(cur, 1);
	plan->duration = cursor_varint(cur);
	plan->output_path = read_string_or_null(cur);
	plan->ring_size = cursor_varint(cur);
	plan->snapshot_event = read_string_or_null(cur);
	plan->events = read_array(cur, MAX_EVENTS, sizeof(*plan->events), &plan->event_count);
	for (size_t i = 0; i < plan->event_count; i++)
		plan->events[i] = read_event(cur);
	plan->probed_files =
		read_array(cur, MAX_PROBES, sizeof(*plan->probed_files), &plan->probed_file_count);
	for (size_t i = 0; i < plan->probed_file_count; i++)
		plan->probed_files[i] = file_request_read(cur);
	plan->probes = read_array(cur, MAX_PROBES, sizeof(*plan->probes), &plan->probe_count);
	for (size_t i = 0; i < plan->probe_count; i++)
		plan->probes[i] = read_probe(cur, plan);
	plan->realtime_priority = cursor_varint_max(cur, MAX_REALTIME_PRIORITY);
	plan->breakpoints = cursor_blob(cur);
	plan->cpus = cursor_blob(cur);
	return !cur->failed && plan->event_count > 0;
}

void plan_free(struct plan *plan)
{
	free(plan->events);
	free(plan->probes);
	free(plan->probed_files);
	free((void *)plan->processes);
	free((void *)plan->threads);
	free((void *)plan->command);
	free((void *)plan->environment);
	*plan = (struct plan){ 0 };
}

void file_request_write(struct buffer *out, const struct file_request *request)
{
	buffer_string(out, request->path);
	identity_write(out, &request->identity);
	buffer_varint(out, request->pid);
	buffer_varint(out, request->address);
	buffer_varint(out, request->identity.fingerprint);
}

struct file_request file_request_read(struct cursor *cur)
{
	struct file_request request;
	request.path = cursor_string(cur);
	request.identity = identity_read(cur);
	request.pid = cursor_varint32(cur);
	request.address = cursor_varint(cur);
	request.identity.fingerprint = cursor_varint32(cur);
	return request;
}
