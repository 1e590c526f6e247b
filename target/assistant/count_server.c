/* Counts events for `stat`. See QUESTION_COUNT. */
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common/assistant.h"
#include "common/facts.h"
#include "common/io.h"
#include "target/assistant/jobs.h"
#include "target/base/cpus.h"
#include "target/base/procfs.h"
#include "target/dump/agent_streams.h"
#include "target/dump/named_threads.h"
#include "target/perf/event_attr.h"
#include "target/perf/tracefs.h"

#define END_CHECK_MS 500
#define EXIT_CHECK_MS 5 /* Once the first thread is on its way out. */
#define EXIT_CHECK_COUNT 100
#define WHOLE_CPU (-1)
#define ANY_CPU (-1)

struct open_counter {
	int fd;
	uint32_t event;
	bool tells_time_enabled; /* A thread's counters on several CPUs all tell the same. */
};

struct counting {
	struct plan plan;
	uint64_t interval, start;
	uint32_t command;
	struct named_threads threads;
	struct buffer counters;
	struct counter_reading *readings; /* One for each event. */
	uint64_t most_open;
};

#define for_each_counter(counter, counting)                                                                  \
	for (const struct open_counter *counter = (const struct open_counter *)(counting)->counters.data;    \
	     (const uint8_t *)(counter) < (counting)->counters.data + (counting)->counters.size;             \
	     (counter)++)

static bool is_unsupported(int refusal)
{
	return refusal == ENOENT || refusal == EOPNOTSUPP || refusal == ENODEV || refusal == EINVAL ||
	       refusal == ENXIO;
}

static bool open_counter(struct counting *counting, struct open_counter counter, struct perf_event_attr *attr,
                         int tid, int cpu, struct error *err)
{
	struct counter_reading *reading = &counting->readings[counter.event];
	const struct event_request *event = &counting->plan.events[counter.event];
	if (counting->counters.size / sizeof(counter) >= counting->most_open)
		return error_set(
			err, "the board has too little free memory for so many counters; count fewer events");
	counter.fd = perf_open_on_any_pmu(attr, tid, cpu);
	if (counter.fd < 0 && event_attr_fall_back(attr, EVENT_SAMPLED, errno))
		counter.fd = perf_open_on_any_pmu(attr, tid, cpu);
	if (counter.fd < 0)
		return errno == ESRCH || is_unsupported(errno) ||
		       event_explain_refusal(event->name, tid, errno, err);
	bool was_narrowed = attr->exclude_kernel && !(event->modifiers & EXCLUDES_KERNEL);
	reading->state = was_narrowed ? COUNTER_LACKS_KERNEL : COUNTER_IS_OPEN;
	buffer_bytes(&counting->counters, &counter, sizeof(counter));
	return !counting->counters.failed || error_set(err, "the board is out of memory");
}

static bool open_on_cpus(struct counting *counting, uint32_t index, struct perf_event_attr *attr, int tid,
                         struct error *err)
{
	struct cursor cpus = counting->plan.events[index].setup;
	size_t size_before = counting->counters.size;
	do {
		struct open_counter counter = { .event = index };
		counter.tells_time_enabled = tid == WHOLE_CPU || counting->counters.size == size_before;
		if (!open_counter(counting, counter, attr, tid,
		                  cpus.size ? (int)cursor_varint32(&cpus) : ANY_CPU, err))
			return false;
	} while (cursor_left(&cpus));
	return true;
}

static bool open_event(struct counting *counting, uint32_t index, struct error *err)
{
	struct event_request *event = &counting->plan.events[index];
	AUTO_FREE char *format = NULL;
	if (event->kind == EVENT_TRACEPOINT &&
	    !tracefs_describe(event->tracepoint ?: event->name, &event->perf_config, &format, err))
		return false;
	struct perf_event_attr attr = {
		.type = event->perf_type,
		.config = event->perf_config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.inherit = !counting->plan.whole_system,
		.enable_on_exec = counting->command != 0,
	};
	event_attr_modify(&attr, event);
	counting->readings[index].state = COUNTER_IS_UNSUPPORTED;
	if (counting->plan.whole_system)
		return open_on_cpus(counting, index, &attr, WHOLE_CPU, err);
	for (size_t i = 0; i < named_thread_count(&counting->threads); i++)
		if (!open_on_cpus(counting, index, &attr, (int)named_thread(&counting->threads, i), err))
			return false;
	return true;
}

/* For the whole system, an event that names no CPUs is on all that were chosen. */
static bool choose_cpus(struct plan *plan, struct buffer *online, struct error *err)
{
	uint16_t cpus[MAX_CPUS];
	size_t count = list_cpus("online", cpus);
	for (size_t i = 0; i < count; i++)
		buffer_varint(online, cpus[i]);
	struct cursor all = cursor_over(online->data, online->size);
	for (struct cursor chosen = plan->cpus; cursor_left(&chosen);) {
		uint32_t cpu = cursor_varint32(&chosen);
		if (!cpus_include(all, cpu))
			return error_set(err, "the board has no CPU %u online; it has %zu", cpu, count);
	}
	for (size_t i = 0; plan->whole_system && i < plan->event_count; i++)
		if (!plan->events[i].setup.size)
			plan->events[i].setup = plan->cpus.size ? plan->cpus : all;
	return true;
}

static void control_counters(const struct counting *counting, unsigned request)
{
	for_each_counter(counter, counting)
		perf_control(counter->fd, request, 0);
}

static bool start_counting(struct counting *counting, struct buffer *online, struct error *err)
{
	struct plan *plan = &counting->plan;
	struct rlimit files;
	if (prlimit(0, RLIMIT_NOFILE, NULL, &files) == 0)
		prlimit(0, RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max }, NULL);
	counting->most_open = procfs_available_memory() / EVENT_MEMORY_DIVISOR / KERNEL_BYTES_PER_EVENT;
	counting->readings = calloc(plan->event_count, sizeof(*counting->readings));
	if (!counting->readings)
		return error_set(err, "the board is out of memory");
	if (!choose_cpus(plan, online, err) ||
	    !named_threads_find(&counting->threads, plan, counting->command, err))
		return false;
	for (uint32_t i = 0; i < plan->event_count; i++)
		if (!open_event(counting, i, err))
			return false;
	counting->start = monotonic_ns();
	if (!counting->command)
		control_counters(counting, PERF_EVENT_IOC_ENABLE);
	return true;
}

static void send_reading(struct counting *counting, bool is_last)
{
	AUTO_BUFFER struct buffer numbers = { 0 };
	AUTO_BUFFER struct buffer blob = { 0 };
	struct counter_reading *readings = counting->readings;
	buffer_varint(&numbers, is_last);
	buffer_varint(&numbers, monotonic_ns() - counting->start);
	for (size_t i = 0; i < counting->plan.event_count; i++)
		readings[i] = (struct counter_reading){ .state = readings[i].state };
	for_each_counter(counter, counting) {
		uint64_t values[3];
		if (read(counter->fd, values, sizeof(values)) != sizeof(values))
			continue;
		readings[counter->event].count += values[0];
		readings[counter->event].time_enabled += counter->tells_time_enabled ? values[1] : 0;
		readings[counter->event].time_running += values[2];
	}
	for (size_t i = 0; i < counting->plan.event_count; i++) {
		buffer_varint(&numbers, readings[i].state);
		buffer_varint(&numbers, readings[i].count);
		buffer_varint(&numbers, readings[i].time_enabled);
		buffer_varint(&numbers, readings[i].time_running);
	}
	buffer_blob(&blob, numbers.data, numbers.size);
	write_all(STDOUT_FILENO, blob.data, blob.size);
}

/* It hangs up as the first thread ends, so that the elapsed time is exact. Only a mapped event can be polled.
 */
static int open_end_signal(const struct named_threads *threads)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
		                        .config = PERF_COUNT_SW_DUMMY,
		                        .exclude_kernel = 1,
		                        .exclude_hv = 1 };
	int fd = named_thread_count(threads) ? perf_open(&attr, (int)named_thread(threads, 0), ANY_CPU) : -1;
	if (mmap(NULL, (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED)
		fd_close(&fd);
	return fd;
}

static void count_to_the_end(struct counting *counting, int end_signal)
{
	struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN }, { .fd = end_signal } };
	uint64_t next = counting->interval ? counting->start + counting->interval : UINT64_MAX;
	for (unsigned exit_checks = 0; !fds[0].revents && !named_threads_have_ended(&counting->threads);) {
		uint64_t now = monotonic_ns();
		if (counting->interval && now >= next) {
			send_reading(counting, false);
			next += ((now - next) / counting->interval + 1) * counting->interval;
		}
		uint64_t pause = exit_checks ? EXIT_CHECK_MS : END_CHECK_MS;
		exit_checks -= exit_checks > 0;
		poll(fds, ARRAY_LEN(fds), (int)MIN_OF(pause, (next - now) / NS_PER_MS + 1));
		if (fds[1].revents) {
			fds[1] = (struct pollfd){ .fd = -1 };
			exit_checks = EXIT_CHECK_COUNT;
		}
	}
	control_counters(counting, PERF_EVENT_IOC_DISABLE);
	send_reading(counting, true);
}

void serve_counts(struct cursor *question)
{
	struct counting counting = { .interval = cursor_varint(question) };
	struct error err;
	AUTO_BUFFER struct buffer online = { 0 };
	if (!read_input(&counting.command, sizeof(counting.command)) || !plan_read(question, &counting.plan))
		return;
	if (start_counting(&counting, &online, &err)) {
		int end_signal = open_end_signal(&counting.threads);
		say_ready();
		count_to_the_end(&counting, end_signal);
	} else {
		say_refused(err.text);
	}
	free(counting.readings);
}
