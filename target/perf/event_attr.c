#include "target/perf/event_attr.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "arch/agent.h"
#include "target/base/notice.h"
#include "target/base/text_file.h"

static struct perf_event_attr common_attr(void)
{
	return (struct perf_event_attr){
		.sample_type = COMMON_SAMPLE_FIELDS,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | READ_FORMAT_LOST,
		.sample_id_all = 1,
		.disabled = 1,
	};
}

static void limit_frequency(struct event_info *event)
{
	uint64_t limit = (uint64_t)kernel_setting("perf_event_max_sample_rate", LONG_MAX);
	event->frequency = MIN_OF(event->frequency_asked, limit);
	if (event->frequency < event->frequency_asked)
		notice("sampling %s at %" PRIu64 " Hz, not %" PRIu64
		       " Hz: that is the board's kernel.perf_event_max_sample_rate",
		       event->name, event->frequency, event->frequency_asked);
}

void event_attr_modify(struct perf_event_attr *attr, const struct event_request *request)
{
	attr->config1 = request->further_configs[0];
	attr->config2 = request->further_configs[1];
	if (request->modifiers & EXCLUDES_USER)
		attr->exclude_user = 1;
	if (request->modifiers & EXCLUDES_KERNEL)
		attr->exclude_kernel = attr->exclude_callchain_kernel = 1;
	if (request->modifiers & EXCLUDES_HYPERVISOR)
		attr->exclude_hv = 1;
}

struct perf_event_attr event_attr_for(struct event_info *event)
{
	struct perf_event_attr attr = common_attr();
	attr.type = event->perf_type;
	attr.config = event->perf_config;
	if (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY) {
		if (event->kind == EVENT_SWITCH && kernel_is_before(4, 17))
			notice("before Linux 4.17, a thread that was preempted is shown as blocked");
		attr.context_switch = attr.exclude_kernel = attr.exclude_hv = 1;
		return attr;
	}
	limit_frequency(event);
	attr.freq = event->frequency != 0;
	attr.sample_period = attr.freq ? event->frequency : event->period;
	/* Asked for its period, a software event with a fixed one samples every occurrence. */
	if (attr.freq || event->period == 1)
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	if (event->perf_type == PERF_TYPE_TRACEPOINT)
		attr.sample_type |= PERF_SAMPLE_RAW;

	if (event_kind_is_of_cpu_use(event->kind))
		return attr;

	attr.sample_type |= PERF_SAMPLE_REGS_USER;
	attr.sample_regs_user = BIT(agent_registers->pc) | BIT(agent_registers->sp) | event->exact_user_regs;
	if (event->stack_mode != STACK_NONE && event->kind < EVENT_SYSCALL) {
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr.exclude_callchain_user = 1;
	}
	if (event->stack_size && event->kind != EVENT_SYSCALL) {
		attr.sample_type |= PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user |= agent_registers->unwind_mask;
		attr.sample_stack_user = event->stack_size & ~7U;
	}
	if (event->intr_regs)
		attr.sample_type |= PERF_SAMPLE_REGS_INTR;
	attr.sample_regs_intr = event->intr_regs;
	return attr;
}

struct perf_event_attr event_attr_for_tasks(void)
{
	struct perf_event_attr attr = common_attr();
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.exclude_kernel = attr.exclude_hv = 1;
	/* A loader maps the whole of a file as code, and then its data over that. */
	attr.mmap = attr.mmap_data = attr.mmap2 = 1;
	*attr_flags(&attr) |= ATTR_FLAG_BUILD_ID;
	attr.comm = attr.comm_exec = attr.task = 1;
	return attr;
}

bool event_attr_fall_back(struct perf_event_attr *attr, enum event_kind kind, int refusal)
{
	bool is_forbidden = refusal == EACCES || refusal == EPERM;
	if (refusal == EINVAL && attr->read_format & READ_FORMAT_LOST) /* Before Linux 6.0. */
		attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	else if (refusal == EINVAL && *attr_flags(attr) & ATTR_FLAG_BUILD_ID) /* Before Linux 5.12. */
		*attr_flags(attr) &= ~ATTR_FLAG_BUILD_ID;
	else if (is_forbidden && !attr->exclude_kernel && !attr->exclude_user && kind <= EVENT_PROBE)
		/* Later kernels refuse the kernel's frames too, even where there could be none. */
		attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
	else
		return false;
	return true;
}

static bool explain_permission(int tid, struct error *err)
{
	long paranoid = kernel_setting("perf_event_paranoid", 0), highest = tid < 0 ? 0 : 2;
	if (geteuid() != 0 && paranoid > highest)
		return error_set(err,
		                 "the board's kernel.perf_event_paranoid is %ld, which forbids recording %s; "
		                 "log in as root, use --sudo, or set it to %ld",
		                 paranoid, tid < 0 ? "the whole system" : "without privilege", highest);
	if (geteuid() != 0 && tid > 0)
		return error_set(
			err,
			"this user may not observe thread %d; log in as its owner or root, or use --sudo",
			tid);
	return error_set(err,
	                 "the board's security policy forbids perf_event_open; it needs CAP_PERFMON, and no "
	                 "seccomp filter or security module in the way");
}

bool event_explain_refusal(const char *name, int tid, int refusal, struct error *err)
{
	switch (refusal) {
	case EACCES:
	case EPERM:
		return explain_permission(tid, err);
	case ENOSYS:
		return error_set(err, "the board's kernel has no perf events; it needs CONFIG_PERF_EVENTS");
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return error_set(
			err,
			"the board cannot sample %s: its CPU or kernel has no such counter; try -e cpu-clock",
			name);
	case EMFILE:
		return error_set(
			err,
			"too many threads for the board's limit on open files; raise ulimit -n, or use -a");
	default:
		if (kernel_is_before(4, 4))
			return error_set(err, "the board's kernel is too old for %s; that needs Linux 4.4",
			                 name);
		return error_set(err, "the board's kernel refuses event %s: %s", name, strerror(refusal));
	}
}

bool event_needs_kernel_time(const struct perf_event_attr *attr, int refusal)
{
	/* Cortex-A5, A8 and A9, and older cores. They say EOPNOTSUPP before Linux 5.1. */
	return is_hardware_type(attr->type) && attr->exclude_kernel &&
	       (refusal == EINVAL || refusal == EOPNOTSUPP);
}

/* The kinds that a recording can do without. A report says what is missing without those of CPU use. */
static const char *what_is_missing(enum event_kind kind)
{
	if (kind == EVENT_WAIT)
		return "waits will have no stacks or kinds";
	if (kind == EVENT_WAKING)
		return "waits will have no wakers";
	return kind == EVENT_SYSCALL_PATH ? "system calls will show no paths" : NULL;
}

bool event_do_without(struct event_state *event, const char *reason)
{
	const char *missing = what_is_missing(event->info.kind);
	if (missing)
		notice("%s: %s", missing, reason);
	event->is_absent = missing || event_kind_is_of_cpu_use(event->info.kind) ||
	                   event_kind_is_of_death(event->info.kind);
	return event->is_absent;
}

bool event_survives_refusal(struct event_state *event, int refusal)
{
	char remedy[64];
	snprintf(remedy, sizeof(remedy), "that needs root, or kernel.perf_event_paranoid at %s",
	         event->info.kind == EVENT_WAIT ? "most 1" : "-1");
	return refusal != EMFILE &&
	       event_do_without(event, refusal == EACCES || refusal == EPERM ? remedy : strerror(refusal));
}
