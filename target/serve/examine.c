#include "target/serve/examine.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <time.h>

#include "arch/agent.h"
#include "common/facts.h"
#include "common/io.h"
#include "target/base/procfs.h"
#include "target/base/text_file.h"
#include "target/perf/bpf_filter.h"
#include "target/perf/event_attr.h"
#include "target/perf/events.h"
#include "target/perf/tracefs.h"
#include "target/spool/spool.h"

#define TRIAL_CYCLES 1000000
#define TRIAL_SPINS 5000000

static int outcome(int fd)
{
	return fd < 0 ? errno : close(fd);
}

/* Opens it as a recording would, but never enables it. */
static int try_event(const struct event_request *event, int tid, bool excludes_kernel)
{
	struct event_state state = event_state_for(event, 0);
	struct perf_event_attr attr = event_attr_for(&state.info);
	if (excludes_kernel)
		event_attr_fall_back(&attr, event->kind, EACCES);
	int fd, cpu = tid < 0 ? sched_getcpu() : -1;
	do
		fd = perf_open(&attr, tid, cpu);
	while (fd < 0 && errno == EINVAL && event_attr_fall_back(&attr, event->kind, errno));
	return outcome(fd);
}

/* Counts a few milliseconds of our own cycles. With a period, gives the overflows in place of the count. */
static int64_t spin_with_cycles(uint64_t period, bool excludes_kernel)
{
	struct perf_event_attr attr = { .sample_period = period,
		                        .wakeup_events = 1,
		                        .exclude_kernel = excludes_kernel };
	int cpu = sched_getcpu();
	cpu_set_t here = { 0 };
	CPU_SET((size_t)cpu, &here);
	sched_setaffinity(0, sizeof(here), &here);
	struct ring ring = { 0 };
	AUTO_CLOSE int fd = perf_open_on_any_pmu(&attr, 0, cpu);
	if (fd < 0 ||
	    (period && (!ring_open(&ring, cpu, RING_RECORD_MAX_SIZE, 0) || !ring_connect(&ring, fd)))) {
		ring_close(&ring);
		return FACT_UNKNOWN;
	}
	for (volatile unsigned spins = 0; spins < TRIAL_SPINS; spins++)
		;
	int64_t count = 0;
	if (!period)
		return read(fd, &count, sizeof(count)) > 0 ? count : FACT_UNKNOWN;
	for (ring_refresh(&ring); ring.tail != ring.head; ring_pop(&ring))
		count++;
	ring_close(&ring);
	return count;
}

/* "NAME: COUNT COUNT ... DRIVER" */
static bool add_pmu_interrupts(void *total, char *line)
{
	char *next = strstr(line, "PMI:") || strstr(line, "arm-pmu") ? strchr(line, ':') : NULL;
	for (next += next != NULL; next && *(next += strspn(next, " ")) >= '0' && *next <= '9';)
		*(int64_t *)total += (int64_t)take_decimal(&next);
	return true;
}

static void examine_counters(int64_t *facts, struct event_request event)
{
	event.perf_type = PERF_TYPE_HARDWARE;
	event.perf_config = PERF_COUNT_HW_CPU_CYCLES;
	/* As in a recording, the kernel's time is left out only if it must be. Some counters cannot do that.
	 */
	bool excludes_kernel = facts[TRIED_KERNEL_SAMPLING] != 0;
	facts[FACT_CYCLES_COUNTED] = spin_with_cycles(0, excludes_kernel);
	int refusal = facts[FACT_CYCLES_COUNTED] < 0 ? errno : 0;
	facts[TRIED_COUNTING_CYCLES] = refusal;
	facts[FACT_CYCLES_NEED_KERNEL_TIME] = event_needs_kernel_time(
		&(struct perf_event_attr){ .exclude_kernel = excludes_kernel }, refusal);
	facts[TRIED_SAMPLING_CYCLES] = try_event(&event, 0, excludes_kernel);
	facts[FACT_INTERRUPTS_SINCE_BOOT] = 0;
	take_lines(open_formatted("/proc/interrupts"), add_pmu_interrupts,
	           &facts[FACT_INTERRUPTS_SINCE_BOOT]);
	/* Otherwise even one slow interrupt can make the kernel lower its limit on the rate, for good. */
	if (kernel_setting("perf_cpu_time_max_percent", 1) % 100 == 0)
		facts[FACT_INTERRUPTS_PROVOKED] = spin_with_cycles(TRIAL_CYCLES, excludes_kernel);
}

/* Returns whether tracefs can be read. If it has to be mounted, nobody else sees that. */
static bool examine_tracefs(int64_t *facts)
{
	struct error err;
	const char *root = tracefs_find();
	facts[FACT_TRACEFS_WAS_MOUNTED] = root != NULL;
	/* The kernel makes this folder if it has tracefs. */
	if (!root && access("/sys/kernel", F_OK) == 0 && access(TRACEFS_PLACE, F_OK) != 0) {
		facts[TRIED_TRACEFS] = ENOENT;
		return false;
	}
	if (!root && unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
		root = tracefs_path(&err);
	facts[TRIED_TRACEFS] = root ? outcome(open_formatted("%s/events", root)) : errno;
	if (facts[TRIED_TRACEFS])
		return false;
	char path[64];
	snprintf(path, sizeof(path), "%s/uprobe_events", root);
	facts[TRIED_UPROBES] = outcome(open(path, O_WRONLY | O_APPEND | O_CLOEXEC));
	return true;
}

static void examine_scheduling(int64_t *facts, const struct event_request *sampled, bool has_tracefs)
{
	for (size_t i = 0; i < SCHEDULING_EVENT_COUNT; i++) {
		struct event_request event = scheduling_event(i, sampled);
		struct error err;
		AUTO_FREE char *format = NULL;
		int64_t *fact = &facts[TRIED_SWITCHES + i];
		if (event.kind != EVENT_WAKING ||
		    (has_tracefs && tracefs_describe(event.name, &event.perf_config, &format, &err)))
			*fact = try_event(&event, 0, false);
		else if (has_tracefs)
			*fact = errno;
	}
}

static void examine_events(int64_t *facts, bool may_try_whole_system)
{
	struct event_request event = { .name = "",
		                       .perf_type = PERF_TYPE_SOFTWARE,
		                       .frequency = 1,
		                       .stack_mode = STACK_POINTERS,
		                       .stack_size = DEFAULT_STACK_SIZE };
	facts[TRIED_SAMPLING] = try_event(&event, 0, true);
	facts[TRIED_KERNEL_SAMPLING] = try_event(&event, 0, false);
	if (may_try_whole_system)
		facts[TRIED_WHOLE_SYSTEM] = try_event(&event, -1, false);

	struct events events;
	struct error err;
	bool has_rings = events_open(&events, event.name, 0, &err);
	facts[FACT_RING_SIZE] =
		has_rings ? (int64_t)events.rings[RING_OF_SAMPLES * events.cpu_count].size : 0;
	facts[FACT_RING_SIZE_WANTED] = SAMPLE_RING_SIZE;
	/* With the rings mapped, since they may use up the locked memory that a program needs. */
	facts[TRIED_BPF] = outcome(bpf_filter_load_trial(false));
	facts[TRIED_BPF_READING] = outcome(bpf_filter_load_trial(true));
	events_close(&events);

	examine_scheduling(facts, &event, examine_tracefs(facts));
	examine_counters(facts, event);
}

/* Hidden addresses read as 0, as do some of the first symbols, which are not code. */
static bool note_kernel_address(void *is_seen, char *line)
{
	bool is_code = strstr(line, " T ");
	*(int64_t *)is_seen = take_hex(&line) != 0;
	return !is_code;
}

static void examine_shell(int64_t *facts)
{
	Elf32_Ehdr header; /* The entry starts at the same place in a 64-bit file. */
	AUTO_CLOSE int fd = open_formatted("/bin/sh");
	if (read(fd, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return;
	facts[FACT_SHELL_WORD_SIZE] = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	facts[FACT_SHELL_ENTRY] = header.e_entry & 0xff;
}

static void examine_system(int64_t *facts, const char *agent_path)
{
	static const char *const settings[] = { "perf_event_paranoid", "kptr_restrict", "perf_event_mlock_kb",
		                                "perf_event_max_sample_rate" };
	for (size_t i = 0; i < ARRAY_LEN(settings); i++)
		facts[FACT_PARANOID + i] = kernel_setting(settings[i], FACT_UNKNOWN);
	uint16_t cpus[MAX_CPUS];
	facts[FACT_CPUS_ONLINE] = (int64_t)list_cpus("online", cpus);
	facts[FACT_CPUS_PRESENT] = (int64_t)list_cpus("present", cpus);
	facts[FACT_UID] = geteuid();
	facts[FACT_KERNEL_VERSION] = kernel_version();
	facts[FACT_FIRST_WITH_UPROBES] = agent_kernel.first_with_uprobes;
	examine_shell(facts);
	facts[FACT_PAGE_SIZE] = getpagesize();
	uint64_t memory = procfs_available_memory();
	facts[FACT_MEMORY_AVAILABLE] = memory == UINT64_MAX ? FACT_UNKNOWN : (int64_t)memory;
	take_lines(open_formatted("/proc/kallsyms"), note_kernel_address, &facts[FACT_SEES_KERNEL_ADDRESSES]);

	struct rlimit files;
	events_raise_file_limit();
	if (prlimit(0, RLIMIT_NOFILE, NULL, &files) == 0)
		facts[FACT_OPEN_FILES] = (int64_t)files.rlim_cur;
	struct timespec resolution;
	if (clock_getres(CLOCK_MONOTONIC, &resolution) == 0)
		facts[FACT_CLOCK_RESOLUTION] = resolution.tv_nsec;
	struct statfs disk;
	if (statfs(agent_path, &disk) == 0) {
		facts[FACT_DISK_IS_MEMORY] = disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC;
		if (disk.f_blocks)
			facts[FACT_DISK_FREE] = (int64_t)(disk.f_bavail * (uint64_t)disk.f_bsize);
	}
	facts[FACT_DISK_RESERVE] = DISK_RESERVE;
}

void examine(struct cursor *request, struct buffer *out)
{
	int64_t facts[FACT_COUNT];
	for (size_t i = 0; i < FACT_COUNT; i++)
		facts[i] = FACT_UNKNOWN;
	bool may_try_whole_system = cursor_varint(request);
	examine_system(facts, cursor_string(request));
	examine_events(facts, may_try_whole_system);
	facts[FACT_TIME_OF_DAY] = (int64_t)(realtime_ns() / NS_PER_MS);

	AUTO_BUFFER struct buffer reply = { 0 };
	for (size_t i = 0; i < FACT_COUNT; i++)
		buffer_varint(&reply, (uint64_t)facts[i]);
	struct utsname names = { 0 };
	uname(&names);
	buffer_string(&reply, names.release);
	frame_write(out, FRAME_REPLY, reply.data, reply.size);
}
