#include "target/crash/catcher.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>

#include "common/checksum.h"
#include "common/core_notes.h"
#include "common/io.h"
#include "target/base/small_libc.h"
#include "target/base/text_file.h"
#include "target/crash/crash_log.h"
#include "target/crash/earlier_handler.h"
#include "target/dump/thread_dump.h"
#include "target/dump/thread_look.h"

#define MOST_READ_BYTES (6 * MIB)
#define MOST_CRASH_BYTES (2 * MIB)
#define TIME_LIMIT_S 30
#define NULL_PAGES (64 * KIB)
#define SIGNAL_NOTE 0x53494749 /* Older SDKs lack NT_SIGINFO. */

struct catching {
	struct catch_settings settings;
	struct process_view view;
	struct buffer core; /* As much as has been read. */
	struct buffer tids; /* Pairs of u32: the inner id, and ours. */
	struct crash_forms forms;
};

/* The cursor lasts until the next call. It has what there was. */
static struct cursor read_core(struct buffer *core, uint64_t offset, uint64_t size)
{
	size_t end = (size_t)MIN_OF(offset + MIN_OF(size, MOST_READ_BYTES), MOST_READ_BYTES);
	for (ssize_t count = 1; count > 0 && core->size < end; core->size += (size_t)MAX_OF(count, 0)) {
		uint8_t *room = buffer_reserve(core, end - core->size);
		count = room ? read(STDIN_FILENO, room, end - core->size) : 0;
	}
	end = MIN_OF(end, core->size);
	return offset < end ? cursor_over(core->data + offset, end - (size_t)offset) : cursor_over(NULL, 0);
}

/* The kernel writes them as the first segment. */
static struct cursor read_notes(struct buffer *core, unsigned word_size)
{
	struct core_header header;
	if (!core_header_read(read_core(core, 0, CORE_HEADER_SIZE), &header) || header.word_size != word_size)
		return cursor_over(NULL, 0);
	struct cursor table = read_core(core, header.table_offset, header.entry_size);
	struct core_segment first = core_segment_read(&table, &header);
	return first.type == PT_NOTE ? read_core(core, first.offset, first.file_size) : cursor_over(NULL, 0);
}

static bool note_tid(void *context, uint32_t tid)
{
	struct catching *catching = context;
	const uint32_t pair[] = {
		thread_look(&(struct process_view){ .pid = catching->view.pid }, tid).inner_tid, tid
	};
	buffer_bytes(&catching->tids, pair, sizeof(pair));
	return true;
}

static uint32_t outer_tid(const struct catching *catching, uint32_t inner)
{
	const uint32_t *pairs = (const uint32_t *)catching->tids.data;
	for (size_t i = 0; i + 1 < catching->tids.size / sizeof(*pairs); i += 2)
		if (pairs[i] == inner)
			return pairs[i + 1];
	return inner;
}

static void append_record(struct buffer *out, enum record_type type, const struct buffer *fields)
{
	buffer_varint(out, type);
	buffer_blob(out, fields->data, fields->size);
	out->failed |= fields->failed;
}

void write_bare_crash(struct buffer *out, const char *name, uint64_t signal)
{
	struct thread_dump dump = {
		.facts = { [DUMP_FLAGS] = DUMP_IS_FIRST | DUMP_HAD_NO_ROOM, [DUMP_SIGNAL] = signal }
	};
	AUTO_BUFFER struct buffer fields = { 0 };
	copy_text(dump.name, sizeof(dump.name), name);
	dump_write(&fields, &dump, &(struct process_view){ 0 }, STACK_POINTERS);
	append_record(out, RECORD_THREAD_DUMP, &fields);
}

static void describe_crashed_thread(struct thread_dump *dump, const struct process_view *view,
                                    struct cursor notes)
{
	const struct register_table *table = view->registers;
	struct cursor contents;
	while (cursor_left(&notes) && !dump->facts[DUMP_SIGNAL])
		if (core_note_read(&notes, &contents) == SIGNAL_NOTE)
			core_signal_read(contents, table->word_size, dump->facts);
	uint64_t pc = dump_register(dump, view, table->pc), sp = dump_register(dump, view, table->sp);
	dump->facts[DUMP_FLAGS] = DUMP_IS_FIRST;
	if (pc && (view_number(view, sp - table->word_size, table->word_size) | 1) == (pc | 1))
		dump->facts[DUMP_FLAGS] |= DUMP_RETURNED_TO_PC;
}

/* The first is the one that crashed. `later_notes` follow its own. */
static void add_thread(struct catching *catching, struct cursor status, struct cursor later_notes)
{
	struct process_view *view = &catching->view;
	struct crash_forms *forms = &catching->forms;
	size_t word_size = view->registers->word_size;
	bool is_first = !forms->whole.size;
	cursor_seek(&status, PRSTATUS_TID_OFFSET(word_size));
	uint32_t inner_tid = (uint32_t)cursor_uint(&status, 4);
	struct thread_dump dump = { outer_tid(catching, inner_tid), .facts[DUMP_INNER_TID] = inner_tid };
	take_text(open_formatted("/proc/%" PRIu32 "/task/%" PRIu32 "/comm", view->pid, dump.tid), dump.name,
	          sizeof(dump.name));
	cursor_seek(&status, PRSTATUS_REGISTERS_OFFSET(word_size));
	dump_take_registers(&dump, view, status);
	dump_copy_stacks(&dump, view, (uint32_t)catching->settings.stack_size);
	if (is_first)
		describe_crashed_thread(&dump, view, later_notes);
	AUTO_BUFFER struct buffer fields = { 0 };
	uint64_t hash = dump_write(&fields, &dump, view, (enum stack_mode)catching->settings.stack_mode);
	append_record(&forms->whole, RECORD_THREAD_DUMP, &fields);
	buffer_clear(&fields);
	if (!forms->vdso.size && dump_write_vdso(&fields, view))
		append_record(&forms->vdso, RECORD_VDSO, &fields);
	if (is_first) {
		const uint64_t numbers[] = { forms->key, hash, dump.facts[DUMP_SIGNAL_CODE],
			                     dump.facts[DUMP_SIGNAL_DETAIL] < NULL_PAGES };
		forms->key = fnv_update(FNV_START, numbers, sizeof(numbers));
	}
}

static void copy_threads(struct catching *catching, const struct crash_arguments *crash)
{
	struct process_view *view = &catching->view;
	if (!view->registers)
		return;
	if (crash->pid != crash->inner_pid)
		procfs_each_thread(view->pid, note_tid, catching);
	struct cursor notes = read_notes(&catching->core, view->registers->word_size), contents;
	size_t most = (size_t)MIN_OF(MOST_CRASH_BYTES, catching->settings.room);
	while (cursor_left(&notes) && catching->forms.whole.size < most)
		if (core_note_read(&notes, &contents) == NT_PRSTATUS)
			add_thread(catching, contents, notes);
}

int catch_crash(char **argv)
{
	static struct catching catching;
	struct crash_arguments crash;
	prctl(PR_SET_NAME, CATCHER_NAME);
	char *slash = strrchr(argv[0], '/');
	if (!slash || !crash_arguments_read(argv + 1, &crash))
		return 2;
	*slash = '\0';
	/* The process lasts until we close the pipe, or end. */
	alarm(TIME_LIMIT_S);
	AUTO_CLOSE int folder = open(argv[0], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (!catch_settings_read(folder, &catching.settings))
		return 1;
	char name[TASK_NAME_SIZE];
	take_text(open_formatted("/proc/%" PRIu32 "/comm", crash.pid), name, sizeof(name));
	write_bare_crash(&catching.forms.bare, name, crash.signal);
	catching.forms.key = fnv_update(FNV_START, catching.forms.bare.data, catching.forms.bare.size);
	process_view_open(&catching.view, crash.tid);
	copy_threads(&catching, &crash);
	process_view_close(&catching.view);

	/* Whoever sees the process die, and then asks for its crash, waits for this lock. */
	AUTO_CLOSE int log = crash_log_open(folder, true);
	bool is_passed_on = earlier_handler_wants_core(catching.settings.earlier_pattern, &crash);
	if (!is_passed_on)
		close(STDIN_FILENO);
	crash_log_add(log, catching.settings.room, &catching.forms);
	flock(log, LOCK_UN);
	alarm(0);
	if (is_passed_on)
		pass_core_on(catching.settings.earlier_pattern, &crash, &catching.core);
	close(STDIN_FILENO);
	fdatasync(log);
	return 0;
}
