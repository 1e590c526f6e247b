#include "target/perf/tracepoints.h"

#include <stdio.h>
#include <string.h>

#include "common/lines.h"
#include "target/perf/event_attr.h"
#include "target/perf/tracefs.h"
#include "target/perf/uprobes.h"

/* By name, since a real-time kernel has more common fields before them. */
static const char field_names[EVENT_KIND_COUNT][sizeof("prev_pid")] = {
	[EVENT_WAKING] = "pid",       [EVENT_SYSCALL] = "id",        [EVENT_SYSCALL_STACK] = "id",
	[EVENT_SYSCALL_ENTRY] = "id", [EVENT_SYSCALL_PATH] = "from", [EVENT_CPU_SWITCH] = "prev_pid",
	[EVENT_IRQ_ENTRY] = "irq",    [EVENT_SOFTIRQ_ENTRY] = "vec", [EVENT_FATAL_SIGNAL] = "sig",
	[EVENT_SIGNALLING] = "sig",
};

static bool find_field(const char *format, const char *name, uint16_t *offset, struct error *err)
{
	char label[32];
	int length = snprintf(label, sizeof(label), " %s;\toffset:", name);
	char *number = strstr(format, label);
	if (!number)
		return error_set(err, "its tracepoint has no field %s", name);
	number += length;
	*offset = (uint16_t)take_decimal(&number);
	return true;
}

static bool describe(struct event_state *event, struct error *err)
{
	enum event_kind kind = event->info.kind;
	const char *name = event->request->tracepoint ?: event->info.name;
	if (kind == EVENT_SYSCALL_PATH)
		name = uprobes_define_in_kernel(event->request->setup, err);
	AUTO_FREE char *format = NULL;
	if (!name || !tracefs_describe(name, &event->info.perf_config, &format, err))
		return false;
	if (kind == EVENT_TRACEPOINT) {
		event->info.format = pointer_take(&format);
		return true;
	}
	return (!*field_names[kind] ||
	        find_field(format, field_names[kind], &event->field_offsets[0], err)) &&
	       (kind != EVENT_CPU_SWITCH || find_field(format, "next_pid", &event->field_offsets[1], err));
}

bool tracepoint_find(struct event_state *event, struct error *err)
{
	struct event_info *info = &event->info;
	if (info->perf_type != PERF_TYPE_TRACEPOINT || info->kind == EVENT_PROBE || describe(event, err))
		return true;
	if (info->kind != EVENT_CPU_SWITCH)
		return event_do_without(event, err->text);
	/* Its switch records need no tracing, and tell less. */
	info->perf_type = PERF_TYPE_SOFTWARE;
	info->perf_config = PERF_COUNT_SW_DUMMY;
	return true;
}
