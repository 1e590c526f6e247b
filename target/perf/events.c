#include "target/perf/events.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "target/base/notice.h"
#include "target/base/procfs.h"
#include "target/perf/bpf_filter.h"
#include "target/perf/event_attr.h"

/* A working counter has overflowed long before this many periods; at a frequency, the first period is 1. */
#define SILENT_PERIODS 100
#define SILENT_COUNT 1000000
#define STUCK_TIME (50 * NS_PER_MS)
#define KERNEL_ENOTSUPP 524 /* Not meant to reach user space, and so in no header. */

static struct open_event *sources_of(const struct events *events, size_t *count)
{
	*count = events->sources.size / sizeof(struct open_event);
	return (struct open_event *)events->sources.data;
}

static void close_rings(struct events *events)
{
	for (size_t i = 0; events->rings && i < events->ring_count; i++)
		ring_close(&events->rings[i]);
}

static bool open_rings_of_size(struct events *events, const uint16_t *cpus, size_t sample_size)
{
	size_t task_size = MAX_OF(MIN_OF(TASK_RING_SIZE, sample_size / 4), (size_t)getpagesize());
	for (size_t i = 0; i < events->ring_count; i++)
		if (!ring_open(&events->rings[i], cpus[i % events->cpu_count],
		               events_ring_kind(events, i) == RING_OF_SAMPLES ? sample_size : task_size))
			return false;
	return true;
}

/* The rings are locked in memory, so together they take at most a quarter of what is available. */
static size_t affordable_ring_size(size_t size, size_t cpu_count)
{
	uint64_t share = procfs_available_memory() / 4;
	while (size > RING_RECORD_MAX_SIZE &&
	       (uint64_t)(size + 2 * MIN_OF(TASK_RING_SIZE, size / 4)) * cpu_count > share)
		size /= 2;
	return size;
}

static bool open_rings(struct events *events, struct error *err)
{
	uint16_t cpus[MAX_CPUS] = { 0 };
	events->online_count = list_cpus("online", cpus);
	/* A thread's events may name a CPU that is offline, and then work from the moment that it is not. */
	events->cpu_count = list_cpus("present", cpus);
	bool has_switches = false;
	for (size_t i = 0; i < events->count; i++)
		has_switches |= events->infos[i].kind == EVENT_SWITCH;
	events->ring_count = events->cpu_count * (has_switches ? 3 : 2);
	events->rings = events->cpu_count ? calloc(events->ring_count, sizeof(struct ring)) : NULL;
	if (!events->rings)
		return error_set(err, "cannot list the board's CPUs");
	/* Threads switch in bursts, and each switch reserves room for a whole stack. */
	for (size_t size = affordable_ring_size(SAMPLE_RING_SIZE * (has_switches ? 2 : 1), events->cpu_count);
	     size >= RING_RECORD_MAX_SIZE; size /= 2) {
		if (open_rings_of_size(events, cpus, size)) {
			if (size < SAMPLE_RING_SIZE)
				notice("the board allows sample rings of only %zu KiB; if samples are lost, free some memory, raise "
				       "kernel.perf_event_mlock_kb or lower --stack-size",
				       size / KIB);
			return true;
		}
		int refusal = errno;
		close_rings(events);
		if (refusal != ENOMEM)
			return event_explain_refusal(events->infos[0].name, 0, refusal, err);
	}
	return error_set(err, "the board allows too little locked memory for the sample rings; raise "
	                      "kernel.perf_event_mlock_kb or ulimit -l");
}

/*
 * With only inherited events on a probe, the kernel takes it out of a process when one of that process's
 * relatives exits, and hits go missing with no loss reported. One more event, for a whole CPU and never
 * enabled, keeps the probe in every process. It also carries the filter, which holds for all of the probe's
 * events.
 */
static bool keep_probe(struct events *events, const struct probe_request *probe, struct event_info *event,
                       const char *trigger, struct error *err)
{
	struct perf_event_attr attr = { .type = event->perf_type,
		                        .config = event->perf_config,
		                        .disabled = 1 };
	int fd;
	size_t cpu = 0;
	do
		fd = perf_open(&attr, -1, events->rings[cpu].cpu);
	while (fd < 0 && errno == ENODEV && ++cpu < events->cpu_count);
	if (fd < 0 && (errno == KERNEL_ENOTSUPP || errno == EINVAL || errno == ENOEXEC))
		return error_set(err,
		                 "the board's kernel cannot probe the instruction at %s; try a place near it",
		                 event->name);
	if (fd < 0)
		return event_explain_refusal(event->name, -1, errno, err);
	buffer_bytes(&events->probe_keepers, &fd, sizeof(fd));
	if (events->probe_keepers.failed) {
		close(fd);
		return error_set(err, "out of memory");
	}
	event->is_filtered =
		probe->filter_size && bpf_filter_attach(fd, probe->filter, probe->filter_size, err);
	if (probe->filter_size && !event->is_filtered && trigger && !strcmp(trigger, event->name))
		return error_wrap(err, "--snapshot-on needs the board's kernel to apply the condition of %s",
		                  trigger);
	if (probe->filter_size && !event->is_filtered)
		notice("the host applies the condition of %s, so every hit crosses the link: the kernel did not load it (%s)",
		       event->name, err->text);
	notice_still_working();
	return true;
}

void events_raise_file_limit(void)
{
	/* Not setrlimit, which in musl brings in the means to signal every thread. */
	const rlim_t plenty = 65536; /* Root may go past the hard limit. */
	struct rlimit limit;
	if (prlimit(0, RLIMIT_NOFILE, NULL, &limit) == 0 &&
	    (limit.rlim_max >= plenty || prlimit(0, RLIMIT_NOFILE, &(struct rlimit){ plenty, plenty }, NULL)))
		prlimit(0, RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }, NULL);
}

bool events_open(struct events *events, struct plan *plan, struct error *err)
{
	*events = (struct events){ .infos = plan->events, .count = plan->event_count };
	events->attrs = calloc(events->count + 1, sizeof(*events->attrs));
	if (!events->attrs)
		return error_set(err, "out of memory");
	for (size_t i = 0; i < events->count; i++)
		events->attrs[i] = event_attr_for(&plan->events[i]);
	events->attrs[events->count] = event_attr_for_tasks();
	bool ok = open_rings(events, err);
	for (size_t i = 0; ok && i < plan->probe_count; i++)
		ok = keep_probe(events, &plan->probes[i], &plan->events[plan->probes[i].event],
		                plan->snapshot_event, err);
	return ok;
}

void events_close(struct events *events)
{
	size_t count;
	struct open_event *sources = sources_of(events, &count);
	for (size_t i = 0; i < count; i++) {
		close(sources[i].fd);
		notice_still_working();
	}
	/* The kernel waits for a grace period at each. */
	for (size_t i = 0; i < events->probe_keepers.size / sizeof(int); i++) {
		close(((const int *)events->probe_keepers.data)[i]);
		notice_still_working();
	}
	buffer_free(&events->probe_keepers);
	buffer_free(&events->sources);
	buffer_free(&events->whole_cpu_sources);
	close_rings(events);
	free(events->rings);
	free(events->attrs);
	*events = (struct events){ 0 };
}

/* Whether the refusal was of an event that the recording can do without. */
static bool do_without(struct event_info *event, int refusal)
{
	if ((event->kind != EVENT_WAIT && event->kind != EVENT_WAKING) || refusal == EMFILE)
		return false;
	bool is_forbidden = refusal == EACCES || refusal == EPERM;
	event_do_without(event, !is_forbidden ? strerror(refusal)
	                        : event->kind == EVENT_WAIT
	                                ? "that needs root, or kernel.perf_event_paranoid at most 1"
	                                : "that needs root, or kernel.perf_event_paranoid at -1");
	return true;
}

/* `source` has its event, and says whether it is for outsiders. */
static bool open_source(struct events *events, struct open_event source, int tid, size_t cpu_index,
                        struct error *err)
{
	size_t event = source.event;
	struct event_info *info = &events->infos[event < events->count ? event : 0];
	enum ring_kind kind = event == events->count       ? RING_OF_TASKS
	                      : info->kind == EVENT_SWITCH ? RING_OF_SWITCHES
	                                                   : RING_OF_SAMPLES;
	size_t ring = kind * events->cpu_count + cpu_index;
	const char *name = info->name;
	if (info->is_absent)
		return true;
	struct perf_event_attr *attr = events_attr_of(events, &source);
	int cpu = events->rings[ring].cpu;
	AUTO_CLOSE int fd = perf_open_on_any_pmu(attr, tid, cpu);
	while (fd < 0 && event_attr_fall_back(attr, info->kind, errno))
		fd = perf_open_on_any_pmu(attr, tid, cpu);
	if (fd < 0 && errno == ENODEV && tid < 0) /* It is offline. */
		return true;
	if (fd < 0 && (errno == ENOENT || errno == EOPNOTSUPP) && is_hardware_type(attr->type)) {
		events->cpus_without_counter++;
		events->last_without_counter = cpu;
		return true;
	}
	if (fd < 0 && errno == ESRCH)
		return error_not_found(err, "thread %d has ended", tid);
	if (fd < 0)
		return do_without(info, errno) || event_explain_refusal(name, tid, errno, err);

	source.fd = fd;
	source.is_for_whole_cpu = tid < 0;
	source.attachment = events->attachment_count;
	source.ring = (uint16_t)ring;
	if (!ring_connect(&events->rings[ring], fd) ||
	    !perf_control(fd, (unsigned)PERF_EVENT_IOC_ID, (uintptr_t)&source.id))
		return error_errno(err, "cannot connect event %s to its ring", name);
	buffer_bytes(&events->sources, &source, sizeof(source));
	if (events->sources.failed)
		return error_set(err, "out of memory");
	fd_take(&fd);
	return true;
}

static bool open_on_each_cpu(struct events *events, struct open_event source, int tid, struct error *err)
{
	size_t size_before = events->sources.size;
	events->cpus_without_counter = 0;
	for (size_t cpu = 0; cpu < events->cpu_count; cpu++)
		if (!open_source(events, source, tid, cpu, err))
			return false;
	const struct event_info *info = &events->infos[source.event < events->count ? source.event : 0];
	if (events->sources.size == size_before && !info->is_absent)
		return event_explain_refusal(info->name, tid, ENOENT, err);
	if (events->cpus_without_counter && events->attachment_count == 1)
		notice("%s is not sampled on %zu of %zu CPUs, such as CPU %d, for lack of that counter; "
		       "-e cpu-clock covers them all",
		       info->name, events->cpus_without_counter, events->cpu_count,
		       events->last_without_counter);
	if (tid < 0)
		buffer_bytes(&events->whole_cpu_sources, &source, sizeof(source));
	return true;
}

bool events_attach(struct events *events, int tid, unsigned flags, struct error *err)
{
	events->attachment_count++;
	for (size_t event = flags & ATTACH_TASKS_ONLY ? events->count : 0; event <= events->count; event++) {
		events->attrs[event].inherit = tid >= 0;
		events->attrs[event].enable_on_exec = (flags & ATTACH_ON_EXEC) != 0;
		if (!open_on_each_cpu(events, (struct open_event){ .event = (uint16_t)event }, tid, err))
			return false;
	}
	return true;
}

bool events_attach_outside_wakers(struct events *events, struct error *err)
{
	for (size_t event = 0; event < events->count; event++) {
		if (events->infos[event].kind != EVENT_WAKING)
			continue;
		struct event_info bare = events->infos[event];
		bare.stack_mode = STACK_POINTERS; /* The kernel's frames tell a timer from a device. */
		bare.stack_size = 0;
		events->outside_attr = event_attr_for(&bare);
		events->outside_attr.disabled = 0;
		if (!open_on_each_cpu(
			    events, (struct open_event){ .event = (uint16_t)event, .is_for_outsiders = true },
			    -1, err))
			return false;
	}
	return true;
}

static void control(const struct events *events, bool of_tasks, unsigned request)
{
	size_t count;
	const struct open_event *sources = sources_of(events, &count);
	for (size_t i = 0; i < count; i++) {
		if ((sources[i].event == events->count) == of_tasks)
			perf_control(sources[i].fd, request, 0);
		notice_still_working();
	}
}

/*
 * A thread that is being created copies its parent's state before the kernel lists it as a child
 * (inherit_event), so it can miss the first request.
 */
static void enable(const struct events *events, bool of_tasks)
{
	control(events, of_tasks, PERF_EVENT_IOC_ENABLE);
	control(events, of_tasks, PERF_EVENT_IOC_ENABLE);
}

void events_enable_tasks(const struct events *events)
{
	enable(events, true);
}

void events_enable_samples(const struct events *events)
{
	enable(events, false);
}

void events_disable(const struct events *events)
{
	control(events, false, PERF_EVENT_IOC_DISABLE);
	control(events, true, PERF_EVENT_IOC_DISABLE);
}

const struct open_event *events_source(const struct events *events, uint64_t id)
{
	size_t count;
	const struct open_event *source = sources_of(events, &count);
	if (!count)
		return NULL;
	for (; count > 1; count -= count / 2)
		source += source[count / 2].id <= id ? count / 2 : 0;
	return source->id == id ? source : NULL;
}

bool events_all_ended(struct events *events)
{
	size_t count;
	const struct open_event *sources = sources_of(events, &count);
	/* The kernel's word holds even when exit records were lost. */
	for (; events->ended_sources < count; events->ended_sources++) {
		const struct open_event *source = &sources[events->ended_sources];
		struct pollfd state = { .fd = source->fd };
		if (source->event == 0 && (poll(&state, 1, 0) <= 0 || !(state.revents & POLLHUP)))
			return false;
	}
	return true;
}

struct event_counts {
	uint64_t count, time_enabled, lost;
};

static struct event_counts read_source(const struct open_event *source)
{
	struct event_counts reading = { 0 };
	return read(source->fd, &reading, sizeof(reading)) > 0 ? reading : (struct event_counts){ 0 };
}

uint64_t events_lost_from(const struct events *events, size_t ring)
{
	size_t count;
	const struct open_event *sources = sources_of(events, &count);
	uint64_t total = events->rings[ring].lost_by_closed;
	for (size_t i = 0; i < count; i++)
		if (sources[i].ring == ring)
			total += read_source(&sources[i]).lost;
	return total;
}

static bool check_counter(const struct events *events, const struct event_info *event, struct error *err)
{
	size_t count;
	const struct open_event *sources = sources_of(events, &count);
	uint64_t total = 0, longest = 0;
	for (const struct open_event *source = sources; source < sources + count; source++) {
		if (source->event != event->index)
			continue;
		struct event_counts reading = read_source(source);
		if (reading.lost || events->rings[source->ring].lost)
			return true;
		total += reading.count;
		longest = MAX_OF(longest, reading.time_enabled);
	}
	/* A thread's clock runs only while the thread does, and no code runs without cycles or instructions.
	 */
	bool is_stuck = !total && longest > STUCK_TIME && event->perf_type == PERF_TYPE_HARDWARE &&
	                event->perf_config <= PERF_COUNT_HW_INSTRUCTIONS;
	if (!is_stuck && (event->frequency ? total < SILENT_COUNT : total / SILENT_PERIODS < event->period))
		return true;
	return error_set(err,
	                 "the board's %s counter opens but never %s, so it gave no samples; try -e cpu-clock",
	                 event->name, is_stuck ? "counts" : "interrupts");
}

bool events_check_counters(const struct events *events, struct error *err)
{
	for (const struct event_info *event = events->infos; event < events->infos + events->count; event++)
		if (is_hardware_type(event->perf_type) && !event->has_fired &&
		    !check_counter(events, event, err))
			return false;
	return true;
}

/* The kernel ends a whole CPU's events for good as it goes offline. Their clocks show it, however brief it
 * was. */
static bool close_if_stopped(struct events *events, size_t cpu_index)
{
	size_t count, kept = 0;
	struct open_event *sources = sources_of(events, &count);
	for (size_t i = 0; i < count; i++) {
		struct open_event *source = &sources[i];
		if (!source->is_for_whole_cpu || source->ring % events->cpu_count != cpu_index) {
			sources[kept++] = *source;
			continue;
		}
		struct event_counts reading = read_source(source);
		if (kept == i && reading.time_enabled != source->time_enabled) {
			source->time_enabled = reading.time_enabled;
			return false;
		}
		events->rings[source->ring].lost_by_closed += reading.lost;
		close(source->fd);
		events->ended_sources = 0;
	}
	events->sources.size = kept * sizeof(*sources);
	return true;
}

bool events_follow_cpus(struct events *events)
{
	const struct open_event *wanted = (const struct open_event *)events->whole_cpu_sources.data;
	size_t count = events->whole_cpu_sources.size / sizeof(*wanted);
	bool has_news = false;
	for (size_t cpu = 0; count && cpu < events->cpu_count; cpu++) {
		if (!close_if_stopped(events, cpu))
			continue;
		size_t size_before = events->sources.size;
		struct error err;
		bool ok = true;
		for (size_t i = 0; i < count; i++) {
			events_attr_of(events, &wanted[i])->disabled = 0;
			ok &= open_source(events, wanted[i], -1, cpu, &err);
		}
		if (events->sources.size == size_before)
			continue;
		has_news = true;
		notice("CPU %d has come online; %s", events->rings[cpu].cpu,
		       ok ? "up to its first second is missing" : err.text);
	}
	return has_news;
}

bool events_see_kernel(const struct events *events)
{
	for (size_t i = 0; i < events->count; i++)
		if (events->infos[i].kind != EVENT_PROBE && !events->infos[i].is_absent &&
		    !events->attrs[i].exclude_kernel)
			return true;
	return false;
}
