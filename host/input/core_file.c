#include "host/input/core_file.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>

#include "common/signal_stack.h"
#include "host/input/core_contents.h"
#include "host/recording/thread_dump.h"

#define LARGEST_VDSO (256 * KIB)
#define FIRST_PAGE_SIZE (4 * KIB)
#define LARGEST_OVERFLOW MIB

struct core_reading {
	struct core_contents core;
	struct entry_sink sink;
	struct mapping_entry program;
	uint8_t stacks[MAX_DUMPED_STACKS][MAX_STACK_SIZE];
};

static bool give(const struct core_reading *reading, struct entry entry, struct error *err)
{
	return reading->sink.deliver(reading->sink.context, &entry, err);
}

static bool give_mapping(const struct core_reading *reading, struct mapping_entry mapping, struct error *err)
{
	mapping.pid = reading->core.pid;
	return give(reading, (struct entry){ ENTRY_MAPPING, .mapping = mapping }, err);
}

/* The kernel writes the first page of each ELF file, and linkers put the build id there. False for another
 * file. */
static bool read_identity(const struct core_contents *core, uint64_t address, struct identity *out)
{
	_Alignas(uint64_t) char page[FIRST_PAGE_SIZE];
	size_t size = core_read_memory(core, address, page, sizeof(page));
	*out = (struct identity){ 0 };
	if (size < SELFMAG || memcmp(page, ELFMAG, SELFMAG) != 0)
		return false;
	elf_version(EV_CURRENT);
	Elf *elf = elf_memory(page, size);
	const void *id;
	ssize_t id_size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
	if (id_size > 0)
		*out = identity_from_build_id(id, (size_t)id_size);
	elf_end(elf);
	return true;
}

static bool give_files(struct core_reading *reading, struct error *err)
{
	const struct core_contents *core = &reading->core;
	const char *identified = "";
	struct identity identity = { 0 };
	bool is_elf = false;
	vec_for_each(file, &core->files) {
		if (strcmp(file->path, identified) != 0)
			is_elf = read_identity(core, file->start, &identity);
		identified = file->path;
		/* gdb leaves out the segments that the file has. */
		const struct core_segment *segment = core_segment_from(core, file->start);
		if (!(segment && segment->address <= file->start ? segment->flags & PF_X : is_elf))
			continue;
		const struct mapping_entry mapping = { 0,          file->start,
			                               file->end,  file->file_offset,
			                               file->path, .identity = identity };
		if (core->entry_point >= file->start && core->entry_point < file->end)
			reading->program = mapping;
		if (!give_mapping(reading, mapping, err))
			return false;
	}
	return true;
}

/* Those of files are given later, and replace theirs. */
static bool give_other_code(const struct core_reading *reading, struct error *err)
{
	const struct core_contents *core = &reading->core;
	AUTO_FREE uint8_t *bytes = must_calloc(1, LARGEST_VDSO);
	vec_for_each(segment, &core->memory) {
		struct mapping_entry mapping = { 0, segment->address, segment->address + segment->memory_size,
			                         .path = "//anon" };
		if (segment->address == core->vdso) {
			size_t size = core_read_memory(core, segment->address, bytes, LARGEST_VDSO);
			mapping.path = "[vdso]";
			if (identity_of_memory(bytes, size, &mapping.identity) &&
			    !give(reading, (struct entry){ ENTRY_VDSO, .vdso = { bytes, size } }, err))
				return false;
		} else if (core->arch->unnamed_code && segment->memory_size == core->page_size &&
		           segment->flags == (PF_R | PF_X)) {
			mapping.path = core->arch->unnamed_code;
		}
		if (segment->flags & PF_X && !give_mapping(reading, mapping, err))
			return false;
	}
	return true;
}

/* What lies below an overflowed stack reads as zeros. Returns the stack's lowest address, or 0. */
static uint64_t copy_stack(const struct core_contents *core, uint64_t sp, uint8_t *bytes,
                           struct stack_copy *out)
{
	*out = (struct stack_copy){ .start = sp, .bytes = bytes };
	const struct core_segment *stack = core_segment_from(core, sp);
	if (stack && !(stack->flags & PF_W)) /* A guard. */
		stack = core_segment_from(core, stack->address + stack->memory_size);
	if (!stack || !(stack->flags & PF_W) ||
	    (stack->address > sp && stack->address - sp > LARGEST_OVERFLOW))
		return 0;
	size_t below = (size_t)MIN_OF(MAX_STACK_SIZE, stack->address - MIN_OF(stack->address, sp));
	memset(bytes, 0, below);
	size_t size = below + core_read_memory(core, sp + below, bytes + below, MAX_STACK_SIZE - below);
	out->size = (uint32_t)(size - size % core->arch->word_size);
	out->hit_size_limit = size == MAX_STACK_SIZE;
	return stack->address;
}

static void describe_crashed_thread(const struct core_contents *core, uint64_t pc, uint64_t sp,
                                    struct thread_facts *facts)
{
	uint64_t popped = 0;
	memcpy(facts->of, core->signal_facts, sizeof(facts->of));
	core_read_memory(core, sp - core->arch->word_size, &popped, core->arch->word_size);
	facts->of[DUMP_FLAGS] = DUMP_IS_FIRST | (pc && (popped | 1) == (pc | 1) ? DUMP_RETURNED_TO_PC : 0);
}

static bool give_thread(struct core_reading *reading, const struct core_thread *thread, struct error *err)
{
	const struct core_contents *core = &reading->core;
	const struct register_table *table = core->arch->registers;
	const uint64_t *words = thread->saved.values, sp = words[saved_word_of(table, table->sp)];
	struct sample sample = { 0,
		                 core->pid,
		                 thread->tid,
		                 UNKNOWN_CPU,
		                 .period = 1,
		                 .word_size = table->word_size,
		                 .is_dump = true };
	struct thread_facts facts = { core->time, .last_time = core->time, .program = reading->program.path,
		                      .program_identity = reading->program.identity };
	if (thread == core->threads.items)
		describe_crashed_thread(core, words[saved_word_of(table, table->pc)], sp, &facts);
	facts.of[DUMP_FLAGS] |= DUMP_IS_FULL;
	facts.of[DUMP_INNER_TID] = thread->tid;
	facts.of[DUMP_STATUS_REGISTER] = table->saved.status ? words[table->saved.status] : 0;
	facts.of[DUMP_STACK_BOTTOM] = copy_stack(core, sp, reading->stacks[0], &sample.stack);
	struct stack_copy interrupted;
	uint64_t interrupted_sp =
		find_interrupted_sp(&sample.stack, table->word_size, table->saved.interrupted_sp_distance);
	if (interrupted_sp && copy_stack(core, interrupted_sp, reading->stacks[1], &interrupted))
		sample.interrupted_stack = &interrupted;
	sample_take_saved_words(&sample, table, &thread->saved, &facts);
	AUTO_BUFFER struct buffer fields = { 0 };
	thread_facts_write(&fields, &facts);
	sample.fields = fields.data;
	sample.fields_size = fields.size;
	return give(reading,
	            (struct entry){ ENTRY_THREAD, .task = { core->pid, thread->tid, core->parent_pid,
	                                                    .name = core->name } },
	            err) &&
	       give(reading, (struct entry){ ENTRY_SAMPLE, .sample = &sample }, err);
}

static bool give_core(struct core_reading *reading, struct error *err)
{
	const struct core_contents *core = &reading->core;
	const struct machine_info machine = { 1,
		                              core->arch->name,
		                              core->arch,
		                              "",
		                              "",
		                              (uint32_t)core->page_size,
		                              .auth_mask = core->auth_mask };
	const struct event_info event = { 0,
		                          EVENT_THREADS,
		                          "crashes",
		                          .period = 1,
		                          .stack_mode = STACK_FULL,
		                          .stack_size = MAX_STACK_SIZE };
	bool ok = give(reading, (struct entry){ ENTRY_MACHINE, .machine = &machine }, err) &&
	          give(reading, (struct entry){ ENTRY_SEGMENT, .segment.realtime = core->time }, err) &&
	          give(reading, (struct entry){ ENTRY_EVENT, .event = &event }, err) &&
	          give_other_code(reading, err) && give_files(reading, err);
	vec_for_each(thread, &core->threads)
		ok = ok && give_thread(reading, thread, err);
	return ok && give(reading, (struct entry){ .kind = ENTRY_END }, err);
}

bool core_file_read(int fd, struct entry_sink sink, struct recording_facts *facts, struct error *err)
{
	AUTO_FREE struct core_reading *reading = must_calloc(1, sizeof(*reading));
	reading->core.fd = fd;
	reading->sink = sink;
	bool ok = core_contents_read(&reading->core, err) && give_core(reading, err);
	*facts = (struct recording_facts){ "core", reading->core.size,
		                           .finished = !reading->core.is_cut_short };
	if (!facts->finished)
		snprintf(
			facts->damage, sizeof(facts->damage),
			"the core is cut short, so stacks may be too. Check ulimit -c and the free disk space.");
	core_contents_free(&reading->core);
	return ok;
}
