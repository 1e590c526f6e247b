#include "target/assistant/breakpoint_table.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/facts.h"
#include "common/io.h"
#include "target/assistant/breakpoint_trial.h"
#include "target/assistant/mapped_code.h"

#define MAX_UNDOINGS 3
#define MAX_PER_PROCESS (2 * MAX_BREAKPOINTS) /* Some may be left from a library that was unloaded. */

struct open_event {
	int fd;
	uint32_t tid, output;
};

/* One address, in the threads of one process and in all that inherit from those. */
struct breakpoint {
	const struct breakpoint_place *place;
	uint64_t address;
	uint64_t begun, finished; /* When setting it was. */
	size_t process_count;
	struct buffer events;
};

struct followed_process {
	struct followed_process *next;
	uint32_t pid;
	uint64_t updated; /* When its mappings were last read. */
	size_t thread_count, undoing_count, count;
	struct breakpoint *breakpoints[MAX_PER_PROCESS];
};

static bool kernel_takes(struct perf_event_attr attr)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.exclude_kernel = attr.exclude_hv = attr.disabled = 1;
	AUTO_CLOSE int fd = perf_open(&attr, 0, -1);
	return fd >= 0;
}

/*
 * A breakpoint that is inherited past an exec would take up a register. Worse, arm64 refuses to copy a 64-bit
 * address in a 32-bit program, whose every fork would then fail.
 */
void breakpoint_table_prepare(struct breakpoint_table *table)
{
	struct perf_event_attr trial = { 0 };
	*attr_flags(&trial) |= ATTR_FLAG_REMOVE_ON_EXEC;
	table->attr.inherit = table->is_inherited = kernel_takes(trial);
	if (table->is_inherited)
		*attr_flags(&table->attr) |= ATTR_FLAG_REMOVE_ON_EXEC;
	bool counts_losses = kernel_takes((struct perf_event_attr){ .read_format = READ_FORMAT_LOST });
	table->attr.read_format = counts_losses ? READ_FORMAT_LOST : 0;
	table->most_events = procfs_available_memory() / EVENT_MEMORY_DIVISOR / KERNEL_BYTES_PER_EVENT;
}

static struct followed_process *find_process(const struct breakpoint_table *table, uint32_t pid)
{
	struct followed_process *process = table->processes;
	while (process && process->pid != pid)
		process = process->next;
	return process;
}

static struct followed_process *get_process(struct breakpoint_table *table, uint32_t pid)
{
	struct followed_process *process = find_process(table, pid);
	if (!process && (process = calloc(1, sizeof(*process)))) {
		*process =
			(struct followed_process){ .next = table->processes, .pid = pid, .thread_count = 1 };
		table->processes = process;
	}
	return process;
}

/* Those of one thread, or with 0 all. */
static void close_events(struct breakpoint_table *table, struct breakpoint *breakpoint, uint32_t tid)
{
	struct open_event *events = (struct open_event *)breakpoint->events.data;
	size_t kept = 0;
	for (size_t i = 0; i < breakpoint->events.size / sizeof(*events); i++) {
		if (tid && events[i].tid != tid) {
			events[kept++] = events[i];
			continue;
		}
		struct {
			uint64_t hits, lost;
		} counts = { 0 };
		if (read(events[i].fd, &counts, sizeof(counts)) > 0)
			table->outputs[events[i].output].lost += counts.lost;
		close(events[i].fd);
	}
	breakpoint->events.size = kept * sizeof(*events);
}

/* The last takes its place. */
static void drop(struct breakpoint_table *table, struct followed_process *process, size_t index)
{
	struct breakpoint *breakpoint = process->breakpoints[index];
	process->breakpoints[index] = process->breakpoints[--process->count];
	if (--breakpoint->process_count)
		return;
	close_events(table, breakpoint, 0);
	buffer_free(&breakpoint->events);
	free(breakpoint);
}

static bool explain_refusal(uint32_t tid, struct error *err)
{
	if (errno == ENOSPC)
		return error_set(err, "thread %" PRIu32 " has no hardware breakpoint left", tid);
	return error_errno(err, "cannot set a hardware breakpoint in thread %" PRIu32, tid);
}

static bool set_in_thread(struct breakpoint_table *table, struct breakpoint *breakpoint, uint32_t tid,
                          struct error *err)
{
	struct perf_event_attr attr = table->attr;
	breakpoint_aim(&attr, breakpoint->address, breakpoint->place->unit);
	attr.disabled = 1; /* Until it has somewhere to put its hits. */
	for (uint32_t i = 0; i < table->output_count; i++) {
		AUTO_CLOSE int fd = perf_open(&attr, (int)tid, table->outputs[i].cpu);
		if (fd < 0)
			return errno == ESRCH || explain_refusal(tid, err);
		if (!perf_control(fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)table->outputs[i].fd) ||
		    !perf_control(fd, PERF_EVENT_IOC_ENABLE, 0))
			return explain_refusal(tid, err);
		buffer_bytes(&breakpoint->events, &(struct open_event){ fd, tid, i },
		             sizeof(struct open_event));
		if (breakpoint->events.failed)
			return error_set(err, "out of memory");
		fd_take(&fd);
	}
	return true;
}

bool breakpoint_table_fits(const struct breakpoint_table *table)
{
	uint64_t count = 0;
	for (const struct followed_process *process = table->processes; process; process = process->next)
		count += (uint64_t)process->thread_count * process->count * table->output_count;
	return count <= table->most_events;
}

static bool list_thread(void *tids, uint32_t tid)
{
	buffer_bytes(tids, &tid, sizeof(tid));
	return true;
}

/* The threads are listed first: one that starts later may inherit it, and must not get it twice. */
static bool set_in_process(struct breakpoint_table *table, struct followed_process *process,
                           const struct breakpoint_place *place, uint64_t address, struct error *err)
{
	struct breakpoint *breakpoint =
		process->count < MAX_PER_PROCESS ? calloc(1, sizeof(*breakpoint)) : NULL;
	if (!breakpoint)
		return error_set(err, "process %" PRIu32 " has too many breakpoints", process->pid);
	*breakpoint = (struct breakpoint){
		.place = place, .address = address, .begun = process->updated, .process_count = 1
	};
	process->breakpoints[process->count++] = breakpoint;
	AUTO_BUFFER struct buffer listed = { 0 };
	procfs_each_thread(process->pid, list_thread, &listed);
	const uint32_t *tids = (const uint32_t *)listed.data;
	process->thread_count = listed.size / sizeof(*tids);
	bool ok =
		breakpoint_table_fits(table) ||
		error_set(err, "breakpoints for the %zu threads of process %" PRIu32 " need too much memory",
	                  process->thread_count, process->pid);
	for (size_t i = 0; ok && i < process->thread_count; i++)
		ok = set_in_thread(table, breakpoint, tids[i], err);
	breakpoint->finished = monotonic_ns();
	if (!ok)
		drop(table, process, process->count - 1);
	return ok;
}

struct wanted_breakpoint {
	const struct breakpoint_place *place;
	struct mapping_report mapping; /* Without its path. */
	uint64_t address;
};

struct table_survey {
	const struct breakpoint_table *table;
	bool has_mappings;
	size_t count;
	struct wanted_breakpoint wanted[MAX_PER_PROCESS];
};

static bool note_places(void *context, const struct mapping_report *mapping)
{
	struct table_survey *survey = context;
	survey->has_mappings = true;
	for (size_t i = 0; i < survey->table->place_count && survey->count < MAX_PER_PROCESS; i++) {
		const struct breakpoint_place *place = &survey->table->places[i];
		uint64_t distance = place->offset - mapping->file_offset;
		if (distance < mapping->end - mapping->start &&
		    mapping_may_be_of(mapping, &place->file, place->inode))
			survey->wanted[survey->count++] =
				(struct wanted_breakpoint){ place, *mapping, mapping->start + distance };
	}
	return true;
}

static bool is_wanted(const struct table_survey *survey, const struct breakpoint *breakpoint)
{
	for (size_t i = 0; i < survey->count; i++)
		if (survey->wanted[i].address == breakpoint->address)
			return true;
	return false;
}

static bool has_address(const struct followed_process *process, uint64_t address)
{
	for (size_t i = 0; i < process->count; i++)
		if (process->breakpoints[i]->address == address)
			return true;
	return false;
}

bool breakpoint_table_update(struct breakpoint_table *table, uint32_t pid, uint32_t tid, uint64_t time,
                             struct breakpoint_change *change, struct error *err)
{
	*change = (struct breakpoint_change){ 0 };
	struct followed_process *process = get_process(table, pid);
	if (!process)
		return error_set(err, "out of memory");
	if (time < process->updated)
		return true;
	uint64_t now = monotonic_ns();
	struct table_survey survey = { .table = table };
	procfs_each_mapping(tid, note_places, &survey);
	if (!survey.has_mappings) /* That thread has ended. */
		procfs_each_mapping(tid = pid, note_places, &survey);
	if (!survey.has_mappings)
		return true;
	process->updated = now;

	/* One that other processes share cannot be taken from just this one. */
	for (size_t i = process->count; i--;)
		if (process->breakpoints[i]->process_count == 1 &&
		    !is_wanted(&survey, process->breakpoints[i]))
			drop(table, process, i);
	uint64_t places_set = 0;
	for (const struct wanted_breakpoint *wanted = survey.wanted; wanted < survey.wanted + survey.count;
	     wanted++) {
		if (!has_address(process, wanted->address)) {
			if (!mapping_is_of(tid, &wanted->mapping, &wanted->place->file))
				continue;
			if (!set_in_process(table, process, wanted->place, wanted->address, err))
				return false;
			change->newly_set_in = wanted->place->file.path;
		}
		places_set |= BIT(wanted->place - table->places);
	}
	change->is_complete = places_set == BIT(table->place_count) - 1;
	return true;
}

enum inheritance breakpoint_table_inherit(struct breakpoint_table *table, uint32_t pid, uint64_t time)
{
	struct followed_process *process = find_process(table, pid);
	enum inheritance result = INHERITANCE_IS_KNOWN;
	for (size_t i = process && table->is_inherited ? process->count : 0; i--;) {
		const struct breakpoint *breakpoint = process->breakpoints[i];
		if (time < breakpoint->begun || time > breakpoint->finished)
			continue;
		if (process->undoing_count == MAX_UNDOINGS || breakpoint->process_count > 1)
			return INHERITANCE_IS_DOUBTFUL;
		drop(table, process, i);
		process->updated = 0;
		result = INHERITANCE_WAS_UNDONE;
	}
	if (result == INHERITANCE_WAS_UNDONE)
		process->undoing_count++;
	return result;
}

bool breakpoint_table_add_thread(struct breakpoint_table *table, uint32_t pid, uint32_t tid,
                                 struct error *err)
{
	struct followed_process *process = find_process(table, pid);
	if (!process)
		return true;
	process->thread_count++;
	for (size_t i = 0; !table->is_inherited && i < process->count; i++) {
		struct breakpoint *breakpoint = process->breakpoints[i];
		const struct open_event *event = (const struct open_event *)breakpoint->events.data;
		size_t left = breakpoint->events.size / sizeof(*event);
		while (left && event[left - 1].tid != tid)
			left--;
		if (!left && !set_in_thread(table, breakpoint, tid, err))
			return false;
	}
	return true;
}

void breakpoint_table_add_child(struct breakpoint_table *table, uint32_t pid, uint32_t child_pid,
                                uint64_t time)
{
	const struct followed_process *parent = find_process(table, pid);
	struct followed_process *child = get_process(table, child_pid);
	for (size_t i = 0; table->is_inherited && parent && child && i < parent->count; i++) {
		struct breakpoint *breakpoint = parent->breakpoints[i];
		if (time < breakpoint->begun || child->count == MAX_PER_PROCESS)
			continue;
		child->breakpoints[child->count++] = breakpoint;
		breakpoint->process_count++;
	}
}

void breakpoint_table_exec(struct breakpoint_table *table, uint32_t pid, uint64_t time)
{
	struct followed_process *process = find_process(table, pid);
	if (!process)
		return;
	for (size_t i = process->count; i--;) {
		if (process->breakpoints[i]->begun > time)
			continue;
		drop(table, process, i);
		process->updated = 0; /* It may have passed for a breakpoint of the new program. */
	}
}

void breakpoint_table_end_thread(struct breakpoint_table *table, uint32_t pid, uint32_t tid)
{
	struct followed_process *process = find_process(table, pid);
	if (!process)
		return;
	process->thread_count -= process->thread_count > 1;
	/* Closing an inherited event would close its copies. */
	for (size_t i = 0; !table->is_inherited && i < process->count; i++)
		close_events(table, process->breakpoints[i], tid);
}

void breakpoint_table_end_process(struct breakpoint_table *table, uint32_t pid)
{
	struct followed_process **link = &table->processes;
	while (*link && (*link)->pid != pid)
		link = &(*link)->next;
	struct followed_process *process = *link;
	if (!process)
		return;
	while (process->count)
		drop(table, process, 0);
	*link = process->next;
	free(process);
}

void breakpoint_table_clear(struct breakpoint_table *table)
{
	while (table->processes)
		breakpoint_table_end_process(table, table->processes->pid);
}
