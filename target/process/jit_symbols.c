#include "target/process/jit_symbols.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "target/base/notice.h"
#include "target/base/text_file.h"

/* How often we see whether a map has appeared, or another has taken its place. */
#define LOOK_INTERVAL (NS_PER_S / 10)
/* A return address may lie just past its function, and one more in Thumb code. No call is shorter than this.
 */
#define INTO_CALL 2

struct map_owner {
	uint32_t pid; /* As the process itself knows it. */
	uint64_t uid;
};

struct announcer {
	struct jit_symbols *symbols;
	struct writer *writer;
	uint32_t segment;
	const struct code_space *space;
	const struct sample *sample;
	struct jit_map *map; /* Read to its end. */
};

static void release(struct jit_process *process)
{
	if (process->pid)
		jit_map_close(&process->map);
	*process = (struct jit_process){ .map.fd = -1 };
}

void jit_symbols_forget(struct jit_symbols *symbols, uint32_t pid)
{
	for (size_t i = 0; i < MAX_JIT_PROCESSES; i++)
		if (symbols->processes[i].pid == pid)
			release(&symbols->processes[i]);
}

void jit_symbols_free(struct jit_symbols *symbols)
{
	for (size_t i = 0; i < MAX_JIT_PROCESSES; i++)
		release(&symbols->processes[i]);
}

static struct jit_process *process_of(struct jit_symbols *symbols, uint32_t pid)
{
	struct jit_process *oldest = symbols->processes;
	for (struct jit_process *process = oldest; process < symbols->processes + MAX_JIT_PROCESSES;
	     process++) {
		if (process->pid == pid)
			return process;
		if (process->sampled_at < oldest->sampled_at)
			oldest = process;
	}
	release(oldest);
	oldest->pid = pid;
	return oldest;
}

/* The last number on these lines is the innermost namespace's pid, and the uid that owns new files. */
static bool take_status_line(void *context, char *line)
{
	struct map_owner *owner = context;
	char *last = strrchr(line, '\t');
	if (!last++)
		return true;
	if (!strncmp(line, "NStgid:", 7))
		owner->pid = (uint32_t)take_decimal(&last);
	else if (!strncmp(line, "Uid:", 4))
		owner->uid = take_decimal(&last);
	return true;
}

/* Anyone can write in /tmp, so a link, or a file of some other user's, is not believed. */
static void look_for_map(struct jit_process *process, uint32_t tid)
{
	struct map_owner owner = { .pid = process->pid };
	if (!take_lines(open_formatted("/proc/%u/status", tid), take_status_line, &owner))
		return;
	char path[64];
	snprintf(path, sizeof(path), "/proc/%u/root/tmp/perf-%u.map", tid, owner.pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
	struct stat file;
	if (fd < 0 || fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) ||
	    (file.st_uid && file.st_uid != owner.uid) ||
	    (process->map.fd >= 0 && file.st_ino == process->inode))
		return;
	jit_map_close(&process->map);
	process->map.fd = fd_take(&fd);
	process->inode = file.st_ino;
}

static struct jit_map *current_map(struct jit_symbols *symbols, const struct sample *sample)
{
	struct jit_process *process = process_of(symbols, sample->pid);
	process->sampled_at = sample->time;
	if (sample->time >= process->next_look) {
		process->next_look = sample->time + LOOK_INTERVAL;
		look_for_map(process, sample->tid);
	}
	bool is_current = process->map.fd >= 0 && jit_map_update(&process->map);
	if (process->map.has_forgotten && !symbols->has_warned) {
		symbols->has_warned = true;
		notice("some generated code of process %u will have no name: only the newest lines of its "
		       "perf map are kept, since the limit is %u",
		       sample->pid, MAX_JIT_LINES);
	}
	return is_current ? &process->map : NULL;
}

/* A map may name code in a file too, as V8's does. */
static void announce_address(struct announcer *announcer, uint64_t address)
{
	if (!address_space_find(announcer->space, address))
		return;
	struct jit_span *span = jit_map_find(announcer->map, address);
	if (!span || span->announced_in == announcer->segment)
		return;
	span->announced_in = announcer->segment;
	char text[JIT_LINE_SIZE];
	writer_jit_symbol(announcer->writer, announcer->sample->pid, span->start, span->end,
	                  span->line.size ? span->start - span->line.start : 0,
	                  jit_map_name(announcer->map, &span->line, text));
}

void jit_symbols_announce(struct jit_symbols *symbols, struct writer *writer, uint32_t segment,
                          const struct code_space *space, const struct sample *sample)
{
	struct announcer announcer = {
		symbols, writer, segment, space, sample, current_map(symbols, sample)
	};
	if (!announcer.map)
		return;
	announce_address(&announcer, sample->user_pc);
	for (uint64_t left = sample->user_regs.present; left;)
		announce_address(&announcer, sample->user_regs.values[mask_pop(&left)] - INTO_CALL);
	for (size_t i = 0; i < sample->stack.word_count; i++)
		announce_address(&announcer, sample->stack.words[i].value - INTO_CALL);
}
