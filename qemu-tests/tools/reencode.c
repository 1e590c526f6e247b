/* reencode FULL.xrec OUT.xrec: passes a --stack full recording's samples through the agent's default
 * encoding. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/format/writer.h"
#include "common/io.h"
#include "host/base/map.h"
#include "host/input/input.h"
#include "host/recording/recording.h"
#include "target/record/reduce.h"

static int output_fd;
static struct writer *writer;
static struct reduction reduction = { .mode = STACK_POINTERS };
static struct map spaces;
static struct mapped_file any_file;

static void write_block(void *context, enum block_kind kind, const uint8_t *block, size_t size)
{
	(void)context, (void)kind;
	if (!write_all(output_fd, block, size))
		abort();
}

static struct code_space *space_of(uint32_t pid)
{
	return map_get_or_new(&spaces, pid, 0, sizeof(struct code_space));
}

static void clear_spaces(void)
{
	map_for_each(entry, &spaces)
		address_space_clear(entry->value);
	map_free_with_values(&spaces);
}

static void begin(const struct machine_info *machine)
{
	const struct register_table *registers = machine->arch->registers;
	reduction.auth_mask = machine->auth_mask;
	reduction.exact_registers = BIT(registers->pc) | BIT(registers->sp);
	struct preamble preamble = {
		.arch_name = machine->arch_name,
		.hostname = machine->hostname,
		.kernel_release = machine->kernel_release,
		.auth_mask = machine->auth_mask,
		.pc_register = registers->pc,
		.sp_register = registers->sp,
		.time_unit = NS_PER_US,
	};
	writer = writer_new(&preamble, (struct block_sink){ write_block, NULL });
}

static void copy_mapping(const struct mapping_entry *mapping)
{
	address_space_map(space_of(mapping->pid),
	                  &(struct mapping_report){ .start = mapping->start, .end = mapping->end },
	                  &any_file);
	writer_mapping(writer, mapping->pid, mapping->start, mapping->end, mapping->file_offset,
	               writer_file(writer, mapping->path, &mapping->identity));
}

static void copy_task(enum record_type type, const struct entry *entry)
{
	if (type == RECORD_EXEC || (type == RECORD_FORK && entry->task.pid == entry->task.tid))
		address_space_clear(space_of(entry->task.pid));
	writer_task(writer, type,
	            &(struct task_record){ entry->time, entry->task.pid, entry->task.tid,
	                                   entry->task.parent_pid, entry->task.parent_tid,
	                                   entry->task.name });
}

static void reencode_sample(struct sample sample)
{
	static _Alignas(uint64_t) uint8_t bytes[MAX_STACK_SIZE];
	static struct stack_word words[MAX_STACK_SIZE / 4];
	if (sample.word_size) {
		if (sample.stack.word_count * sample.word_size != sample.stack.size)
			abort(); /* Not every word is there. */
		for (size_t i = 0; i < sample.stack.word_count; i++)
			memcpy(bytes + (sample.stack.words[i].address - sample.stack.start),
			       &sample.stack.words[i].value, sample.word_size);
		sample.stack.bytes = bytes;
		reduce_sample(&sample, &reduction, space_of(sample.pid), words);
	}
	writer_sample(writer, &sample);
}

static bool copy_entry(void *context, const struct entry *entry, struct error *err)
{
	(void)context, (void)err;
	static const enum record_type task_types[] = {
		[ENTRY_THREAD] = RECORD_THREAD, [ENTRY_FORK] = RECORD_FORK, [ENTRY_EXEC] = RECORD_EXEC,
		[ENTRY_RENAME] = RECORD_RENAME, [ENTRY_EXIT] = RECORD_EXIT,
	};
	static bool in_segment;
	static struct buffer vdso;
	if (entry->kind == ENTRY_MACHINE) {
		begin(entry->machine);
	} else if (entry->kind == ENTRY_VDSO && !in_segment) {
		buffer_bytes(&vdso, entry->vdso.bytes, entry->vdso.size);
	} else if (entry->kind == ENTRY_SEGMENT) {
		in_segment = true;
		clear_spaces();
		writer_begin_segment(writer, entry->time, entry->segment.realtime);
		writer_vdso(writer, vdso.data, vdso.size);
	} else if (entry->kind == ENTRY_EVENT) {
		struct event_info event = *entry->event;
		event.stack_mode = STACK_POINTERS;
		writer_event(writer, &event);
	} else if (entry->kind == ENTRY_MAPPING) {
		copy_mapping(&entry->mapping);
	} else if (entry->kind == ENTRY_KERNEL_SYMBOL) {
		writer_kernel_symbol(writer, entry->kernel_symbol.start, entry->kernel_symbol.end,
		                     entry->kernel_symbol.name, entry->kernel_symbol.module);
	} else if (entry->kind == ENTRY_SAMPLE) {
		reencode_sample(*entry->sample);
	} else if (entry->kind == ENTRY_END) {
		writer_end(writer, entry->time);
	} else if (entry->kind < ARRAY_LEN(task_types) && task_types[entry->kind]) {
		copy_task(task_types[entry->kind], entry);
	}
	return true;
}

int main(int argc, char **argv)
{
	struct error err = { .text = "usage: reencode FULL.xrec OUT.xrec" };
	struct recording_facts facts;
	output_fd = argc == 3 ? open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0600) : -1;
	if (output_fd < 0 ||
	    !recording_read(argv[1], NULL, (struct entry_sink){ copy_entry, NULL }, &facts, &err)) {
		fprintf(stderr, "%s\n", err.text);
		return 1;
	}
	clear_spaces();
	writer_free(writer);
	return 0;
}
