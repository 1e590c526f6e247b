#include "host/text/diagnosis.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/version.h>
#include <stdio.h>
#include <string.h>

#include "arch/arch.h"
#include "arch/probe_rules.h"
#include "common/plan.h"
#include "common/requirements.h"
#include "host/base/alloc.h"
#include "host/base/escape.h"
#include "host/base/fold.h"
#include "host/base/human.h"
#include "host/base/json.h"

#define AS_ROOT "log in as root or use --sudo"
#define FEWEST_THREADS 256
#define AGENT_MEMORY (8.0 * MIB)
#define CLOCK_TOLERANCE_S 5

enum verdict {
	VERDICT_OK,
	VERDICT_LIMITED,
	VERDICT_MISSING,
	VERDICT_UNKNOWN
};

struct finding {
	enum verdict verdict;
	struct buffer detail;
	const char *remedy;   /* NULL only when all is well. */
	char remedy_text[96]; /* For one that is not a constant. */
};

#define SAY(finding, ...) buffer_printf(&(finding)->detail, __VA_ARGS__)

static void note_problem(struct finding *finding, enum verdict verdict, const char *detail,
                         const char *remedy)
{
	SAY(finding, "%s%s", finding->detail.size ? "; " : "", detail);
	finding->verdict = verdict;
	finding->remedy = remedy;
}

static bool is_forbidden(int64_t refusal)
{
	return refusal == EACCES || refusal == EPERM;
}

struct trial {
	const char *works, *without; /* What the user gets, and does not. */
	const char *if_forbidden, *if_absent;
	enum verdict failure;
};

static const char *remedy_for(const struct trial *trial, int64_t refusal, bool is_root)
{
	if (!is_forbidden(refusal))
		return trial->if_absent;
	if (is_root)
		return "root is refused: grant CAP_SYS_ADMIN, and lift any seccomp filter or security module";
	return trial->if_forbidden;
}

static bool note_trial(struct finding *finding, const int64_t *facts, enum fact fact, struct trial trial)
{
	int64_t refusal = facts[fact];
	if (!refusal) {
		SAY(finding, "%s%s", finding->detail.size && *trial.works ? "; " : "", trial.works);
		return true;
	}
	note_problem(finding, trial.failure ?: VERDICT_MISSING, trial.without,
	             remedy_for(&trial, refusal, facts[FACT_UID] == 0));
	SAY(finding, " (%s)", strerror((int)refusal));
	return false;
}

static bool has_prerequisite(struct finding *finding, const int64_t *facts, enum fact fact)
{
	if (facts[fact])
		note_problem(finding, VERDICT_UNKNOWN,
		             fact == TRIED_TRACEFS ? "needs tracefs" : "needs perf events",
		             "mend that first");
	return !facts[fact];
}

static void say_setting(struct finding *finding, const char *name, int64_t value)
{
	if (value == FACT_UNKNOWN)
		SAY(finding, "kernel.%s is unreadable", name);
	else
		SAY(finding, "kernel.%s is %" PRId64, name, value);
}

static void check_kernel(struct finding *finding, const struct board_facts *board)
{
	const int64_t *facts = board->values;
	SAY(finding, "Linux %s, %s, %" PRId64 " of %" PRId64 " CPUs online, %" PRId64 " KiB pages",
	    board->release, board->arch, facts[FACT_CPUS_ONLINE], facts[FACT_CPUS_PRESENT],
	    facts[FACT_PAGE_SIZE] / 1024);
	if (!facts[FACT_KERNEL_VERSION])
		note_problem(finding, VERDICT_LIMITED, "/proc cannot be read", "mount -t proc proc /proc");
	else if (facts[FACT_KERNEL_VERSION] < KERNEL_VERSION(4, 4, 0))
		note_problem(finding, VERDICT_LIMITED, "older than is supported", "use Linux 4.4 or later");
}

static void check_sampling(struct finding *finding, const struct board_facts *board)
{
	note_trial(finding, board->values, TRIED_SAMPLING,
	           (struct trial){ .works = "cpu-clock opens, with registers and stacks",
	                           .without = "cpu-clock does not open",
	                           .if_forbidden = AS_ROOT ", or set kernel.perf_event_paranoid to 2 or less",
	                           .if_absent = "use Linux 4.4 or later, built with CONFIG_PERF_EVENTS" });
}

static void check_counters(struct finding *finding, const struct board_facts *board)
{
	static const char instead[] =
		"keep to -e cpu-clock, the default; or check the PMU and its interrupt in the "
		"device tree, firmware or hypervisor, and CONFIG_HW_PERF_EVENTS";
	const int64_t *facts = board->values;
	struct trial trial = { "", "cycles does not open", AS_ROOT, instead, VERDICT_MISSING };
	if (facts[FACT_CYCLES_NEED_KERNEL_TIME] == 1) {
		trial.without = "cycles cannot be counted in programs alone";
		trial.if_absent = AS_ROOT ", or set kernel.perf_event_paranoid to 1 or less";
	}
	if (!has_prerequisite(finding, facts, TRIED_SAMPLING) ||
	    !note_trial(finding, facts, TRIED_COUNTING_CYCLES, trial))
		return;
	if (!facts[FACT_CYCLES_COUNTED])
		note_problem(finding, VERDICT_MISSING, "cycles opens, but never counts", instead);
	else if (facts[TRIED_SAMPLING_CYCLES] == EOPNOTSUPP || !facts[FACT_INTERRUPTS_PROVOKED])
		note_problem(finding, VERDICT_MISSING, "cycles counts, but never interrupts", instead);
	else if (facts[FACT_INTERRUPTS_PROVOKED] > 0)
		SAY(finding, "cycles counts and interrupts");
	else if (facts[FACT_INTERRUPTS_SINCE_BOOT] > 0)
		SAY(finding, "cycles counts, and the PMU has interrupted since boot");
	else
		note_problem(
			finding, VERDICT_UNKNOWN,
			"cycles counts; no interrupt was provoked, as a slow one lowers the rate limit for good",
			"run doctor while kernel.perf_cpu_time_max_percent is 0; or record -e cycles, which fails if none comes");
}

static void check_permissions(struct finding *finding, const struct board_facts *board)
{
	const int64_t *facts = board->values;
	SAY(finding, "uid %" PRId64 ", ", facts[FACT_UID]);
	say_setting(finding, "perf_event_paranoid", facts[FACT_PARANOID]);
	if (has_prerequisite(finding, facts, TRIED_SAMPLING))
		note_trial(finding, facts, TRIED_KERNEL_SAMPLING,
		           (struct trial){ "time in the kernel is seen", "time in the kernel is left out",
		                           AS_ROOT ", or set kernel.perf_event_paranoid to 1 or less",
		                           AS_ROOT, VERDICT_LIMITED });
}

static void check_whole_system(struct finding *finding, const struct board_facts *board)
{
	static const char remedy[] = AS_ROOT ", or set kernel.perf_event_paranoid to 0 or less";
	const int64_t *facts = board->values;
	if (!has_prerequisite(finding, facts, TRIED_SAMPLING))
		return;
	if (facts[TRIED_WHOLE_SYSTEM] != FACT_UNKNOWN)
		note_trial(finding, facts, TRIED_WHOLE_SYSTEM,
		           (struct trial){ "-a and --wait work", "no -a or --wait", remedy, remedy,
		                           VERDICT_MISSING });
	else if (!facts[FACT_UID] || facts[FACT_PARANOID] == 0 || facts[FACT_PARANOID] == -1)
		SAY(finding, "-a and --wait should be allowed; not tried on this machine");
	else
		note_problem(finding, VERDICT_UNKNOWN,
		             "-a and --wait need privilege; not tried on this machine", remedy);
}

static void check_kernel_names(struct finding *finding, const struct board_facts *board)
{
	const int64_t *facts = board->values;
	const char *remedy = "set kernel.kptr_restrict to 1 or less";
	if (facts[FACT_UID])
		remedy = AS_ROOT ", or set kernel.kptr_restrict to 0 and kernel.perf_event_paranoid to 1";
	say_setting(finding, "kptr_restrict", facts[FACT_KPTR_RESTRICT]);
	if (facts[FACT_SEES_KERNEL_ADDRESSES] == FACT_UNKNOWN)
		note_problem(finding, VERDICT_MISSING, "there is no /proc/kallsyms",
		             "build the kernel with CONFIG_KALLSYMS");
	else if (!facts[FACT_SEES_KERNEL_ADDRESSES])
		note_problem(finding, VERDICT_MISSING, "/proc/kallsyms hides its addresses", remedy);
}

static void check_locked_memory(struct finding *finding, const struct board_facts *board)
{
	static const char remedy[] = "raise kernel.perf_event_mlock_kb or ulimit -l";
	const int64_t *facts = board->values;
	say_setting(finding, "perf_event_mlock_kb", facts[FACT_MLOCK_KB]);
	if (!has_prerequisite(finding, facts, TRIED_SAMPLING))
		return;
	if (facts[FACT_RING_SIZE] <= 0) {
		note_problem(finding, VERDICT_MISSING, "too little for any ring", remedy);
		return;
	}
	SAY(finding, "; sample rings of %s", human_size((uint64_t)facts[FACT_RING_SIZE]).text);
	if (facts[FACT_RING_SIZE] < facts[FACT_RING_SIZE_WANTED])
		note_problem(finding, VERDICT_LIMITED, "samples may be lost", remedy);
}

static void check_open_files(struct finding *finding, const struct board_facts *board)
{
	const int64_t *facts = board->values;
	int64_t threads = MAX_OF(facts[FACT_OPEN_FILES], 0) / 2 / MAX_OF(facts[FACT_CPUS_PRESENT], 1);
	SAY(finding, "%" PRId64 ", for -p on about %" PRId64 " threads", facts[FACT_OPEN_FILES], threads);
	if (threads < FEWEST_THREADS)
		note_problem(finding, VERDICT_LIMITED, "that is few", "raise ulimit -Hn, or use -a");
}

static void check_rate(struct finding *finding, const struct board_facts *board)
{
	int64_t limit = board->values[FACT_MAX_SAMPLE_RATE];
	say_setting(finding, "perf_event_max_sample_rate", limit);
	if (limit == FACT_UNKNOWN)
		note_problem(finding, VERDICT_UNKNOWN, "the limit is not known",
		             "mount /proc, on a kernel with CONFIG_PERF_EVENTS");
	else if (limit < DEFAULT_FREQUENCY)
		note_problem(finding, VERDICT_LIMITED, "that is below the default rate",
		             "raise it; the kernel lowers it by itself after slow interrupts");
}

static void check_waits(struct finding *finding, const struct board_facts *board)
{
	static const char newer[] = "use Linux 4.17 or later";
	const int64_t *facts = board->values;
	if (has_prerequisite(finding, facts, TRIED_SAMPLING) &&
	    note_trial(finding, facts, TRIED_SWITCHES,
	               (struct trial){ "--off-cpu times waits", "no --off-cpu", AS_ROOT, newer,
	                               VERDICT_MISSING }) &&
	    note_trial(finding, facts, TRIED_WAITS,
	               (struct trial){ "they have stacks", "they have no stacks",
	                               AS_ROOT ", or set kernel.perf_event_paranoid to 1 or less", newer,
	                               VERDICT_LIMITED }) &&
	    facts[FACT_KERNEL_VERSION] < KERNEL_VERSION(4, 17, 0))
		note_problem(finding, VERDICT_LIMITED, "preemption is shown as blocking", newer);
}

static void check_wakers(struct finding *finding, const struct board_facts *board)
{
	if (board->values[TRIED_TRACEFS] == ENOENT)
		note_problem(finding, VERDICT_MISSING, "waits will have none",
		             "build the kernel with CONFIG_FTRACE and CONFIG_EVENT_TRACING");
	else if (has_prerequisite(finding, board->values, TRIED_SAMPLING) &&
	         has_prerequisite(finding, board->values, TRIED_TRACEFS))
		note_trial(finding, board->values, TRIED_WAKERS,
		           (struct trial){ "sched:sched_waking opens", "sched:sched_waking does not open",
		                           AS_ROOT, "build the kernel with CONFIG_EVENT_TRACING",
		                           VERDICT_MISSING });
}

static void check_tracefs(struct finding *finding, const struct board_facts *board)
{
	const int64_t *facts = board->values;
	const char *works = "the agent will mount it when it is needed";
	if (facts[FACT_TRACEFS_WAS_MOUNTED])
		works = "mounted";
	if (facts[TRIED_TRACEFS] == EINVAL) /* From a chroot, or a kernel with no mount namespaces. */
		note_problem(finding, VERDICT_UNKNOWN, "not mounted, and it cannot be tried in private",
		             "mount -t tracefs tracefs /sys/kernel/tracing");
	else
		note_trial(finding, facts, TRIED_TRACEFS,
		           (struct trial){ works, "no tracepoints or probes", AS_ROOT,
		                           "build the kernel with CONFIG_FTRACE", VERDICT_MISSING });
}

/* The kernel may have uprobes, and none that work in the board's own programs. */
static void check_probed_code(struct finding *finding, const struct board_facts *board)
{
	const struct arch *kernel = arch_by_name(board->arch);
	int64_t word_size = board->values[FACT_SHELL_WORD_SIZE];
	if (word_size == FACT_UNKNOWN)
		return;
	if (word_size < kernel->word_size && kernel->probe_rules->compat_refusal)
		note_problem(finding, VERDICT_LIMITED, "but not in 32-bit programs, such as /bin/sh",
		             "use --breakpoints, or build the program to probe for 64 bits");
	else if ((uint64_t)board->values[FACT_SHELL_ENTRY] & kernel->mode_bits)
		note_problem(finding, VERDICT_LIMITED, "but not in Thumb code, such as /bin/sh",
		             "use --breakpoints, or build the code to probe with -marm");
}

static void check_uprobes(struct finding *finding, const struct board_facts *board)
{
	const int64_t *facts = board->values;
	snprintf(finding->remedy_text, sizeof(finding->remedy_text), "the kernel needs %s%s",
	         facts[TRIED_TRACEFS] ? "CONFIG_FTRACE and " : "",
	         uprobe_requirement((uint32_t)facts[FACT_KERNEL_VERSION],
	                            (uint32_t)facts[FACT_FIRST_WITH_UPROBES])
	                 .text);
	const struct trial trial = { "uprobe_events can be written", "trace and --probe need --breakpoints",
		                     AS_ROOT, finding->remedy_text, VERDICT_MISSING };
	if (facts[TRIED_TRACEFS] == ENOENT)
		note_trial(finding, facts, TRIED_TRACEFS, trial);
	else if (has_prerequisite(finding, facts, TRIED_SAMPLING) &&
	         has_prerequisite(finding, facts, TRIED_TRACEFS) &&
	         note_trial(finding, facts, TRIED_UPROBES, trial))
		check_probed_code(finding, board);
	if (finding->verdict == VERDICT_OK && facts[FACT_KERNEL_VERSION] < KERNEL_VERSION(4, 20, 0))
		note_problem(finding, VERDICT_LIMITED, "but not with arrays, or markers that have semaphores",
		             "use Linux 4.20 or later");
}

static void check_breakpoints(struct finding *finding, const struct board_facts *board)
{
	static const char instead[] = "use uprobes, which trace and --probe do by default";
	const struct breakpoint_trial *trial = &board->breakpoints;
	if (!has_prerequisite(finding, board->values, TRIED_SAMPLING))
		return;
	if (board->why_no_trial) {
		note_problem(finding, VERDICT_UNKNOWN, board->why_no_trial,
		             "mount /proc, and allow programs to run from a memfd");
	} else if (trial->refusal) {
		note_problem(finding, VERDICT_MISSING, "no --breakpoints",
		             is_forbidden(trial->refusal) ? AS_ROOT : instead);
		SAY(finding, " (%s)", strerror((int)trial->refusal));
	} else {
		SAY(finding, "%" PRIu32 " in the CPU; one caught %" PRIu32 " of %d calls", trial->count,
		    trial->hits, BREAKPOINT_TRIAL_CALLS);
		if (trial->hits != BREAKPOINT_TRIAL_CALLS)
			note_problem(finding, VERDICT_MISSING, "no --breakpoints", instead);
	}
}

static void check_bpf(struct finding *finding, const struct board_facts *board)
{
	if (note_trial(finding, board->values, TRIED_BPF,
	               (struct trial){ "the kernel loads probes' conditions",
	                               "the host applies conditions, so every hit crosses the link", AS_ROOT,
	                               "build the kernel with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS",
	                               VERDICT_MISSING }))
		note_trial(finding, board->values, TRIED_BPF_READING,
		           (struct trial){ "", "but not those that read memory", AS_ROOT,
		                           "use Linux 5.5 or later, without lockdown", VERDICT_LIMITED });
}

static void check_memory(struct finding *finding, const struct board_facts *board)
{
	const int64_t *facts = board->values;
	if (facts[FACT_MEMORY_AVAILABLE] < 0) {
		note_problem(finding, VERDICT_UNKNOWN, "/proc/meminfo does not say",
		             "mount -t proc proc /proc");
		return;
	}
	/* A ring for tasks is an eighth of one for samples. */
	double rings = (double)MAX_OF(facts[FACT_RING_SIZE], 0) * 1.125 * (double)facts[FACT_CPUS_PRESENT];
	SAY(finding, "%s available", human_size((uint64_t)facts[FACT_MEMORY_AVAILABLE]).text);
	if (rings > 0) {
		/* One event samples, and one reports on tasks. */
		double for_each_thread = 2.0 * KERNEL_BYTES_PER_EVENT * (double)facts[FACT_CPUS_PRESENT];
		double budget =
			MAX_OF((double)facts[FACT_MEMORY_AVAILABLE] - rings, 0) / EVENT_MEMORY_DIVISOR;
		SAY(finding, "; the rings take %.1f MiB; events take up to %.1f MiB, or %.0f threads",
		    rings / MIB, budget / MIB, budget / for_each_thread);
	}
	if ((double)facts[FACT_MEMORY_AVAILABLE] < rings + AGENT_MEMORY)
		note_problem(finding, VERDICT_LIMITED, "that leaves the agent little",
		             "free some memory before recording");
}

static void check_agent(struct finding *finding, const struct board_facts *board)
{
	SAY(finding, "installed as %s", board->agent_path);
}

static void check_room(struct finding *finding, const struct board_facts *board)
{
	static const char remedy[] = "free some space, or give record --detach another place with -o";
	const int64_t *facts = board->values;
	int64_t room = facts[FACT_DISK_FREE], memory = facts[FACT_MEMORY_AVAILABLE];
	bool is_memory = facts[FACT_DISK_IS_MEMORY] == 1;
	if (is_memory && memory >= 0 && (room < 0 || memory < room))
		room = memory;
	if (room < 0) {
		note_problem(finding, VERDICT_UNKNOWN, "the agent's folder does not tell its free space",
		             remedy);
		return;
	}
	SAY(finding, "%s free beside the agent%s", human_size((uint64_t)room).text,
	    is_memory ? ", in memory and so lost at a reboot" : "");
	if (room - (int64_t)MIN_RING_SIZE < facts[FACT_DISK_RESERVE])
		note_problem(finding, VERDICT_MISSING, "too little for a detached recording", remedy);
}

static void check_time(struct finding *finding, const struct board_facts *board)
{
	double ahead = ((double)board->values[FACT_TIME_OF_DAY] - (double)board->host_time_of_day) / 1000;
	double gap = ahead < 0 ? -ahead : ahead;
	SAY(finding, "%.1f s %s this machine's", gap, ahead < 0 ? "behind" : "ahead of");
	if (gap > CLOCK_TOLERANCE_S)
		note_problem(finding, VERDICT_LIMITED, "recordings' times of day will be off by that",
		             "set the board's clock, with date -s or NTP");
}

static void check_timer(struct finding *finding, const struct board_facts *board)
{
	int64_t resolution = board->values[FACT_CLOCK_RESOLUTION];
	SAY(finding, "resolution %" PRId64 " ns", resolution);
	if (resolution < 0 || resolution > (int64_t)NS_PER_US)
		note_problem(finding, VERDICT_LIMITED, "cpu-clock can sample only at the kernel's tick",
		             "build the kernel with CONFIG_HIGH_RES_TIMERS");
}

static const struct {
	const char *name;
	void (*run)(struct finding *finding, const struct board_facts *board);
} checks[] = {
	{ "kernel", check_kernel },
	{ "perf-events", check_sampling },
	{ "counters", check_counters },
	{ "permissions", check_permissions },
	{ "whole-system", check_whole_system },
	{ "kernel-names", check_kernel_names },
	{ "locked-memory", check_locked_memory },
	{ "open-files", check_open_files },
	{ "sample-rate", check_rate },
	{ "waits", check_waits },
	{ "wakers", check_wakers },
	{ "tracefs", check_tracefs },
	{ "uprobes", check_uprobes },
	{ "breakpoints", check_breakpoints },
	{ "bpf-filters", check_bpf },
	{ "memory", check_memory },
	{ "agent", check_agent },
	{ "room", check_room },
	{ "time-of-day", check_time },
	{ "timer", check_timer },
};

static const char *const verdict_names[] = { "ok", "limited", "missing", "unknown" };

static void write_json(struct buffer *out, const struct board_facts *facts, struct finding *findings)
{
	struct json json = json_readable(out);
	json_begin_object(&json, NULL, JSON_LINES);
	json_string(&json, "board", facts->name);
	json_string(&json, "arch", facts->arch);
	json_string(&json, "kernel", facts->release);
	json_bool(&json, "can_record", diagnosis_can_record(facts));
	json_begin_array(&json, "checks", JSON_LINES);
	for (size_t i = 0; i < ARRAY_LEN(checks); i++) {
		json_begin_object(&json, NULL, JSON_INLINE);
		json_string(&json, "name", checks[i].name);
		json_string(&json, "status", verdict_names[findings[i].verdict]);
		json_string(&json, "detail", buffer_text(&findings[i].detail));
		json_string(&json, "remedy", findings[i].remedy);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	json_finish(&json);
}

static void write_text(struct buffer *out, const struct board_facts *facts, struct finding *findings)
{
	for (size_t i = 0; i < ARRAY_LEN(checks); i++) {
		buffer_printf(out, "%-8s %-14s ", verdict_names[findings[i].verdict], checks[i].name);
		escape_text(out, buffer_text(&findings[i].detail));
		buffer_printf(out, "\n");
		if (findings[i].remedy) {
			AUTO_FREE char *line = must_asprintf("%24sRemedy: %s\n", "", findings[i].remedy);
			fold_lines(out, line);
		}
	}
	if (diagnosis_can_record(facts))
		buffer_printf(out, "\nRecording works on ");
	else
		buffer_printf(out, "\nNothing can be recorded on ");
	escape_text(out, facts->name);
	buffer_printf(out, ".\n");
}

bool diagnosis_can_record(const struct board_facts *facts)
{
	return !facts->values[TRIED_SAMPLING] && facts->values[FACT_RING_SIZE] > 0;
}

void diagnosis_write(struct buffer *out, const struct board_facts *facts, bool as_json)
{
	struct finding findings[ARRAY_LEN(checks)] = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(checks); i++)
		checks[i].run(&findings[i], facts);
	if (as_json)
		write_json(out, facts, findings);
	else
		write_text(out, facts, findings);
	for (size_t i = 0; i < ARRAY_LEN(checks); i++)
		buffer_free(&findings[i].detail);
}
