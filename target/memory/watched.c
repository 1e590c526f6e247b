#include "target/memory/watched.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "common/io.h"
#include "target/base/small_libc.h"
#include "target/base/text_file.h"
#include "target/dump/named_threads.h"
#include "target/dump/status_field.h"

#define REMEMBERED_VICTIMS 16
#define LONGEST_DEATH (2 * NS_PER_S)

struct watched_process *watched_find(struct watched_process *first, uint32_t pid)
{
	for_each_watched(process, first)
		if (process->pid == pid && !process->has_ended)
			return process;
	return NULL;
}

struct watched_process *watched_add(struct watched_process **first, uint32_t pid)
{
	while (*first)
		first = &(*first)->next;
	struct watched_process *process = *first = table_alloc(sizeof(*process));
	if (!process)
		return NULL;
	process->pid = pid;
	process->if_silent = REMARK_COUNT;
	take_text(open_formatted("/proc/%" PRIu32 "/comm", pid), process->name, sizeof(process->name));
	return process;
}

void watched_sweep(struct watched_process **first)
{
	for (struct watched_process *process; (process = *first);) {
		if (!process->end_is_told) {
			first = &process->next;
			continue;
		}
		*first = process->next;
		heap_reader_close(process->reader);
		buffer_free(&process->anonymous_maps);
		free(process);
	}
}

static struct {
	int log; /* Only that names the victim, and it may need root. */
	uint32_t victims[REMEMBERED_VICTIMS];
	size_t victim_count;
	uint64_t older_kills, newer_kills, last_count_time;
} oom;

void watch_for_oom_killer(void)
{
	oom.log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	lseek(oom.log, 0, SEEK_END);
	oom.older_kills = oom.newer_kills = oom.log < 0 ? procfs_oom_kills() : 0;
}

static enum heap_ending ending_of(const struct watched_process *process)
{
	if (process->reader && process->reader->header->has_exited)
		return ENDING_PLAIN;
	if (oom.log < 0)
		return procfs_oom_kills() > oom.older_kills ? ENDING_LIKELY_OOM_KILLER : ENDING_PLAIN;
	static char line[8 * KIB];
	for (ssize_t size;
	     (size = read(oom.log, line, sizeof(line) - 1)) > 0 || (size < 0 && errno == EPIPE);) {
		line[MAX_OF(size, 0)] = '\0';
		uint32_t victim = status_number(line, "Killed process ");
		if (victim)
			oom.victims[oom.victim_count++ % REMEMBERED_VICTIMS] = victim;
	}
	for (size_t i = 0; i < REMEMBERED_VICTIMS; i++)
		if (oom.victims[i] == process->pid)
			return ENDING_OOM_KILLER;
	return ENDING_PLAIN;
}

void watched_check(struct watched_process *process)
{
	if (process->has_ended)
		return;
	uint64_t now = monotonic_ns();
	if (oom.log < 0 && now - oom.last_count_time > LONGEST_DEATH) {
		oom.last_count_time = now;
		oom.older_kills = oom.newer_kills;
		oom.newer_kills = procfs_oom_kills();
	}
	/* This is the cheapest file that tells. A process whose first thread has ended shows no memory. */
	char text[24] = "0", *rest = text;
	take_text(open_formatted("/proc/%" PRIu32 "/statm", process->pid), text, sizeof(text));
	process->pages = take_decimal(&rest);
	bool is_alive = process->pages || living_thread_of(process->pid);
	if (is_alive)
		process->last_seen = now;
	else
		process->ending = ending_of(process);
	process->has_ended = !is_alive;
}

void watched_check_exec(struct watched_process *process)
{
	/* Listing the mappings costs more, so it waits for a change of size. */
	if (process->has_ended || !process->reader || process->pages == process->pages_of_same_program)
		return;
	process->pages_of_same_program = process->pages;
	if (!heap_reader_is_abandoned(process->reader))
		return;
	process->has_ended = true;
	process->ending = ENDING_EXEC;
	watched_add(&process, process->pid);
}

bool watched_read_memory(struct watched_process *process)
{
	char text[256], *rest = text;
	if (process->has_ended ||
	    !take_text(open_formatted("/proc/%" PRIu32 "/statm", process->pid), text, sizeof(text)) ||
	    !take_decimal(&rest))
		return false;
	const uint64_t page = (uint64_t)getpagesize() / KIB, resident = take_decimal(&rest),
		       shared = take_decimal(&rest);
	const struct resident_memory now = { resident * page, (resident - MIN_OF(resident, shared)) * page,
		                             status_field(process->pid, "VmSwap:\t") };
	if (!memcmp(&now, &process->memory, sizeof(now)))
		return false;
	process->memory = now;
	if (!process->reader)
		take_text(open_formatted("/proc/%" PRIu32 "/comm", process->pid), process->name,
		          sizeof(process->name));
	return true;
}
