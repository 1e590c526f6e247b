#include "target/perf/events.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "common/facts.h"
#include "target/base/notice.h"
#include "target/base/procfs.h"
#include "target/perf/alarms.h"
#include "target/perf/event_attr.h"

struct event_handle *events_handles(const struct events *events, size_t *count)
{
	*count = events->handles.size / sizeof(struct event_handle);
	return (struct event_handle *)events->handles.data;
}

static void close_rings(struct events *events)
{
	for (size_t i = 0; events->rings && i < events->ring_count; i++)
		ring_close(&events->rings[i]);
}

static bool open_rings_of_size(struct events *events, const uint16_t *cpus, size_t sample_size,
                               unsigned flags)
{
	size_t task_size = MAX_OF(MIN_OF(TASK_RING_SIZE, sample_size / 4), (size_t)getpagesize());
	for (size_t i = 0; i < events->ring_count; i++) {
		enum ring_kind kind = events_ring_kind(events, i);
		size_t size = kind == RING_OF_SAMPLES || kind == RING_OF_SYSCALLS ? sample_size : task_size;
		bool is_urgent = kind == RING_OF_TASKS && flags & EVENTS_TELL_OF_TASKS_AT_ONCE;
		if (!ring_open(&events->rings[i], cpus[i % events->cpu_count], size,
		               is_urgent ? 1 : size / 4))
			return false;
	}
	return true;
}

/* The rings are locked in memory, so together they take at most a quarter of what is available. */
static size_t affordable_ring_size(size_t size, size_t cpu_count, unsigned flags)
{
	uint64_t share = procfs_available_memory() / 4;
	size_t large_count = flags & 1U << RING_OF_SYSCALLS ? 2 : 1;
	size_t small_count = flags & 1U << RING_OF_CPU_USE ? 3 : 2;
	while (size > RING_RECORD_MAX_SIZE &&
	       (uint64_t)(large_count * size + small_count * MIN_OF(TASK_RING_SIZE, size / 4)) * cpu_count >
	               share)
		size /= 2;
	return size;
}

enum ring_kind ring_kind_for(enum event_kind kind)
{
	if (kind == EVENT_SWITCH)
		return RING_OF_SWITCHES;
	if (event_kind_is_of_cpu_use(kind))
		return RING_OF_CPU_USE;
	return event_kind_is_part_of_syscall(kind) ? RING_OF_SYSCALLS : RING_OF_SAMPLES;
}

bool events_open(struct events *events, const char *name, unsigned flags, struct error *err)
{
	bool has_switches = flags & 1U << RING_OF_SWITCHES;
	*events = (struct events){ 0 };
	uint16_t cpus[MAX_CPUS] = { 0 };
	events->online_count = list_cpus("online", cpus);
	/* A thread's events may name a CPU that is offline, and then work from the moment that it is not. */
	events->cpu_count = list_cpus("present", cpus);
	size_t kind_count = 0;
	for (unsigned kind = 0; kind < RING_KIND_COUNT; kind++)
		if (kind <= RING_OF_SAMPLES || flags & 1U << kind)
			events->ring_kinds[kind_count++] = (uint8_t)kind;
	events->ring_count = events->cpu_count * kind_count;
	events->rings = events->cpu_count ? calloc(events->ring_count, sizeof(struct ring)) : NULL;
	if (!events->rings)
		return error_set(err, "cannot list the board's CPUs");
	/* Threads switch in bursts, and each switch reserves room for a whole stack. */
	for (size_t size = affordable_ring_size(SAMPLE_RING_SIZE * (has_switches ? 2 : 1), events->cpu_count,
	                                        flags);
	     size >= RING_RECORD_MAX_SIZE; size /= 2) {
		if (open_rings_of_size(events, cpus, size, flags)) {
			if (size < SAMPLE_RING_SIZE)
				notice("the board allows sample rings of only %zu KiB; if samples are lost, free some memory, raise "
				       "kernel.perf_event_mlock_kb or lower --stack-size",
				       size / KIB);
			events->most_open =
				procfs_available_memory() / EVENT_MEMORY_DIVISOR / KERNEL_BYTES_PER_EVENT;
			return true;
		}
		int refusal = errno;
		close_rings(events);
		if (refusal != ENOMEM)
			return event_explain_refusal(name, 0, refusal, err);
	}
	return error_set(err, "the board allows too little locked memory for the sample rings; raise "
	                      "kernel.perf_event_mlock_kb or ulimit -l");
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

static bool append_event(struct events *events, struct kernel_event event, struct error *err)
{
	struct kernel_event *list = realloc(events->list, (events->count + 1) * sizeof(*list));
	if (!list)
		return error_set(err, "out of memory");
	events->list = list;
	list[events->count++] = event;
	return true;
}

bool events_add(struct events *events, struct event_state *state, struct error *err)
{
	if (!events->count &&
	    !append_event(events, (struct kernel_event){ .state = state, .attr = event_attr_for_tasks() },
	                  err))
		return false;
	struct kernel_event event = { .state = state, .attr = event_attr_for(&state->info) };
	if (state->request)
		event_attr_modify(&event.attr, state->request);
	return append_event(events, event, err);
}

void events_remove(struct events *events, struct event_state *state)
{
	size_t count;
	struct event_handle *handles = events_handles(events, &count);
	state->is_absent = true;
	for (struct event_handle *handle = handles; handle < handles + count; handle++) {
		if (handle->event == TASK_EVENT || events->list[handle->event].state != state)
			continue;
		events->rings[handle->ring].lost_by_closed += event_handle_read(handle).lost;
		fd_close(&handle->fd);
	}
}

void events_close(struct events *events)
{
	size_t count;
	struct event_handle *handles = events_handles(events, &count);
	for (size_t i = 0; i < count; i++) {
		close(handles[i].fd);
		notice_still_working();
	}
	buffer_free(&events->handles);
	buffer_free(&events->for_each_cpu);
	close_rings(events);
	free(events->rings);
	free(events->list);
	*events = (struct events){ 0 };
}

bool events_fit(const struct events *events, size_t thread_count)
{
	return (uint64_t)thread_count * (events->count - events->late_count) * events->cpu_count <=
	       events->most_open;
}

void events_close_those_of_threads(struct events *events)
{
	size_t count, kept = 0;
	struct event_handle *handles = events_handles(events, &count);
	for (size_t i = 0; i < count; i++) {
		if (handles[i].is_for_whole_cpu) {
			handles[kept++] = handles[i];
			continue;
		}
		events->rings[handles[i].ring].lost_by_closed += event_handle_read(&handles[i]).lost;
		fd_close(&handles[i].fd);
		notice_still_working();
	}
	events->handles.size = kept * sizeof(*handles);
	events->ended_count = 0;
}

static size_t ring_for(const struct events *events, size_t event, size_t cpu_index)
{
	enum ring_kind kind =
		event == TASK_EVENT ? RING_OF_TASKS : ring_kind_for(events->list[event].state->info.kind);
	size_t ring = cpu_index;
	while (events_ring_kind(events, ring) != kind)
		ring += events->cpu_count;
	return ring;
}

/* `handle` has its event, and says whether it is for outsiders. */
static bool open_on_cpu(struct events *events, struct event_handle handle, int tid, size_t cpu_index,
                        struct error *err)
{
	struct event_state *state = events->list[handle.event].state;
	size_t ring = ring_for(events, handle.event, cpu_index);
	const char *name = state->info.name;
	int cpu = events->rings[ring].cpu;
	if (handle.event != TASK_EVENT &&
	    (state->is_absent || !cpus_include(events->sampled_cpus, (uint32_t)cpu)))
		return true;
	struct perf_event_attr *attr = events_attr_of(events, &handle);
	AUTO_CLOSE int fd = perf_open_on_any_pmu(attr, tid, cpu);
	while (fd < 0 && event_attr_fall_back(attr, state->info.kind, errno))
		fd = perf_open_on_any_pmu(attr, tid, cpu);
	if (fd < 0 && errno == ENODEV && tid < 0) /* It is offline. */
		return true;
	if (fd < 0 && event_needs_kernel_time(attr, errno))
		return error_set(
			err,
			"the board cannot sample %s in programs alone; log in as root, use --sudo, set "
			"kernel.perf_event_paranoid to 1, or try -e cpu-clock",
			name);
	if (fd < 0 && (errno == ENOENT || errno == EOPNOTSUPP) && is_type_of_a_pmu(attr->type)) {
		events->cpus_without_counter++;
		events->last_without_counter = cpu;
		return true;
	}
	if (fd < 0 && errno == ESRCH)
		return error_not_found(err, "thread %d has ended", tid);
	if (fd < 0)
		return event_survives_refusal(state, errno) || event_explain_refusal(name, tid, errno, err);

	handle.fd = fd;
	handle.is_for_whole_cpu = tid < 0;
	handle.attachment = events->attachment_count;
	handle.ring = (uint16_t)ring;
	const char *filter = state->request && handle.event != TASK_EVENT ? state->request->filter : NULL;
	/* A filter only saves work. But without that of a death, the alarm's own signal would be a sample. */
	bool is_filtered = filter && perf_control(fd, (unsigned)PERF_EVENT_IOC_SET_FILTER, (uintptr_t)filter);
	handle.brings_news = handle.event == TASK_EVENT || event_kind_brings_news(state->info.kind) ||
	                     (is_filtered && state->info.kind == EVENT_FATAL_SIGNAL);
	if (!ring_connect(&events->rings[ring], fd) ||
	    !perf_control(fd, (unsigned)PERF_EVENT_IOC_ID, (uintptr_t)&handle.id))
		return error_errno(err, "cannot connect event %s to its ring", name);
	buffer_bytes(&events->handles, &handle, sizeof(handle));
	if (events->handles.failed)
		return error_set(err, "out of memory");
	fd_take(&fd);
	return true;
}

static bool open_on_each_cpu(struct events *events, struct event_handle handle, int tid, struct error *err)
{
	size_t size_before = events->handles.size;
	events->cpus_without_counter = 0;
	for (size_t cpu = 0; cpu < events->cpu_count; cpu++)
		if (!open_on_cpu(events, handle, tid, cpu, err))
			return false;
	const struct event_state *state = events->list[handle.event].state;
	if (events->handles.size == size_before && !state->is_absent)
		return event_explain_refusal(state->info.name, tid, ENOENT, err);
	if (events->cpus_without_counter && events->attachment_count == 1)
		notice("%s is not sampled on %zu of %zu CPUs, such as CPU %d, for lack of that counter; "
		       "-e cpu-clock covers them all",
		       state->info.name, events->cpus_without_counter, events->cpu_count,
		       events->last_without_counter);
	if (tid < 0)
		buffer_bytes(&events->for_each_cpu, &handle, sizeof(handle));
	return true;
}

static bool attach_event(struct events *events, struct event_handle handle, int tid, unsigned flags,
                         struct error *err)
{
	if (events->list[handle.event].is_late)
		return true;
	struct perf_event_attr *attr = &events->list[handle.event].attr;
	attr->inherit = tid >= 0;
	attr->enable_on_exec = (flags & ATTACH_ON_EXEC) != 0;
	return open_on_each_cpu(events, handle, tid, err);
}

bool events_attach(struct events *events, int tid, unsigned flags, struct error *err)
{
	bool takes_samples = !(flags & ATTACH_TASKS_ONLY);
	if (!events_fit(events, 1))
		return error_set(err, "the board has too little free memory for %zu events", events->count);
	events->attachment_count++;
	for (uint16_t event = TASK_EVENT + 1; takes_samples && event < events->count; event++)
		if (!attach_event(events, (struct event_handle){ .event = event }, tid, flags, err))
			return false;
	return attach_event(events,
	                    (struct event_handle){ .event = TASK_EVENT, .tells_of_end = takes_samples }, tid,
	                    flags, err);
}

bool events_add_late(struct events *events, struct event_state *state, struct error *err)
{
	if (!events_add(events, state, err))
		return false;
	struct kernel_event *event = &events->list[events->count - 1];
	event->is_late = true;
	events->late_count++;
	event->attr.disabled = 0;
	return open_on_each_cpu(events, (struct event_handle){ .event = (uint16_t)(events->count - 1) }, -1,
	                        err);
}

bool events_attach_outside_wakers(struct events *events, struct error *err)
{
	for (size_t event = TASK_EVENT + 1; event < events->count; event++) {
		if (events->list[event].state->info.kind != EVENT_WAKING)
			continue;
		struct event_info bare = events->list[event].state->info;
		bare.stack_mode = STACK_POINTERS; /* The kernel's frames tell a timer from a device. */
		bare.stack_size = 0;
		events->outside_attr = event_attr_for(&bare);
		events->outside_attr.disabled = 0;
		if (!open_on_each_cpu(
			    events,
			    (struct event_handle){ .event = (uint16_t)event, .is_for_outsiders = true }, -1,
			    err))
			return false;
	}
	return true;
}

static void control(const struct events *events, bool of_tasks, unsigned request)
{
	size_t count;
	const struct event_handle *handles = events_handles(events, &count);
	for (size_t i = 0; i < count; i++) {
		if ((handles[i].event == TASK_EVENT) == of_tasks)
			perf_control(handles[i].fd, request, 0);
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

struct event_handle *events_find_handle(const struct events *events, uint64_t id)
{
	size_t count;
	struct event_handle *handle = events_handles(events, &count);
	if (!count)
		return NULL;
	for (; count > 1; count -= count / 2)
		handle += handle[count / 2].id <= id ? count / 2 : 0;
	return handle->id == id ? handle : NULL;
}

bool events_all_ended(struct events *events)
{
	size_t count;
	const struct event_handle *handles = events_handles(events, &count);
	/* The kernel's word holds even when exit records were lost. */
	for (; events->ended_count < count; events->ended_count++) {
		const struct event_handle *handle = &handles[events->ended_count];
		struct pollfd state = { .fd = handle->fd };
		if (handle->tells_of_end && (poll(&state, 1, 0) <= 0 || !(state.revents & POLLHUP)))
			return false;
	}
	return true;
}

struct event_counts event_handle_read(const struct event_handle *handle)
{
	struct event_counts counts = { 0 };
	return read(handle->fd, &counts, sizeof(counts)) > 0 ? counts : (struct event_counts){ 0 };
}

uint64_t events_lost_from(const struct events *events, size_t ring)
{
	size_t count;
	const struct event_handle *handles = events_handles(events, &count);
	uint64_t total = events->rings[ring].lost_by_closed;
	for (size_t i = 0; i < count; i++)
		if (handles[i].ring == ring)
			total += event_handle_read(&handles[i]).lost;
	return total;
}

/* The kernel ends a whole CPU's events for good as it goes offline. Their clocks show it, however brief it
 * was. */
static bool close_if_stopped(struct events *events, size_t cpu_index)
{
	size_t count, kept = 0;
	struct event_handle *handles = events_handles(events, &count);
	for (size_t i = 0; i < count; i++) {
		struct event_handle *handle = &handles[i];
		if (handle->fd < 0 || !handle->is_for_whole_cpu ||
		    handle->ring % events->cpu_count != cpu_index) {
			handles[kept++] = *handle;
			continue;
		}
		struct event_counts counts = event_handle_read(handle);
		if (kept == i && counts.time_enabled != handle->time_enabled) {
			handle->time_enabled = counts.time_enabled;
			return false;
		}
		events->rings[handle->ring].lost_by_closed += counts.lost;
		close(handle->fd);
		events->ended_count = 0;
	}
	events->handles.size = kept * sizeof(*handles);
	return true;
}

bool events_follow_cpus(struct events *events)
{
	const struct event_handle *wanted = (const struct event_handle *)events->for_each_cpu.data;
	size_t count = events->for_each_cpu.size / sizeof(*wanted);
	bool has_news = false;
	for (size_t cpu = 0; count && cpu < events->cpu_count; cpu++) {
		if (!close_if_stopped(events, cpu))
			continue;
		size_t size_before = events->handles.size;
		struct error err;
		bool ok = true, were_samples_missed = false;
		for (size_t i = 0; i < count; i++) {
			were_samples_missed |=
				!event_kind_is_of_death(events->list[wanted[i].event].state->info.kind);
			events_attr_of(events, &wanted[i])->disabled = 0;
			ok &= open_on_cpu(events, wanted[i], -1, cpu, &err);
		}
		if (events->handles.size == size_before || !were_samples_missed)
			continue;
		has_news = true;
		notice("CPU %d has come online; %s", events->rings[cpu].cpu,
		       ok ? "up to its first second is missing" : err.text);
	}
	return has_news;
}

bool events_see_kernel(const struct events *events)
{
	for (const struct kernel_event *event = events->list + 1; event < events->list + events->count;
	     event++)
		if (event->state->info.kind != EVENT_PROBE && event->state->info.kind < EVENT_SYSCALL &&
		    !event->state->is_absent && !event->attr.exclude_kernel)
			return true;
	return false;
}
