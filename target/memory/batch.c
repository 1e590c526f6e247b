#include "target/memory/batch.h"

#include <string.h>

#include "arch/agent.h"
#include "common/checksum.h"
#include "common/io.h"
#include "target/dump/thread_dump.h"

#define FULL_SIZE (48 * KIB)
#define REMEMBERED_STACKS 256

static struct {
	uint64_t event_index;
	enum stack_mode stack_mode;
	struct buffer record;
	uint64_t serial; /* Of that record, from 1. */
	uint64_t time, begun_at;
	uint64_t clock; /* No item's time is later than this, unless it has just been read. */
	uint32_t pid, tid;
	char thread_name[HEAP_NAME_SIZE];
	uint32_t stack_count;
	struct known_stack {
		uint64_t hash;
		uint32_t number; /* From 1. */
	} stacks[REMEMBERED_STACKS];
	bool has_failed;
} batch;

void batch_start(uint64_t event_index, const struct event_request *event)
{
	batch.event_index = event_index;
	batch.stack_mode = event->stack_mode;
	batch.time = monotonic_ns();
}

bool batch_flush(uint64_t age)
{
	struct buffer *record = &batch.record;
	if (record->size && monotonic_ns() - batch.begun_at >= age) {
		/* One that ran out of memory is left out, and its reader sees the gap. */
		batch.has_failed |=
			!record->failed && !send_record(RECORD_HEAP, cursor_over(record->data, record->size));
		buffer_clear(record);
	}
	return !batch.has_failed;
}

static void select_process(const struct watched_process *process)
{
	struct buffer *out = &batch.record;
	if (out->size >= FULL_SIZE)
		batch_flush(0);
	if (!out->size) {
		buffer_varint(out, batch.event_index);
		buffer_varint(out, ++batch.serial);
		buffer_varint(out, batch.time);
		batch.begun_at = monotonic_ns();
		batch.pid = batch.stack_count = 0;
		memset(batch.stacks, 0, sizeof(batch.stacks));
	}
	if (batch.pid == process->pid)
		return;
	batch.pid = process->pid;
	batch.tid = 0;
	buffer_varint(out, ITEM_PROCESS);
	buffer_varint(out, process->pid);
	buffer_string(out, process->name);
}

static void write_item(enum heap_item kind, uint64_t time, const uint64_t *numbers, size_t count)
{
	/* A program may have a clock of its own. */
	if (time > batch.clock)
		batch.clock = monotonic_ns();
	time = MIN_OF(time, batch.clock);
	uint32_t us = time > batch.time ? (uint32_t)MIN_OF((time - batch.time) / NS_PER_US, UINT32_MAX) : 0;
	batch.time += us * NS_PER_US;
	buffer_varint(&batch.record, kind);
	buffer_varint(&batch.record, us);
	for (size_t i = 0; i < count; i++)
		buffer_varint(&batch.record, numbers[i]);
}

void batch_item(const struct watched_process *process, enum heap_item kind, uint64_t time,
                const uint64_t *numbers, size_t count)
{
	select_process(process);
	write_item(kind, time, numbers, count);
	if (kind == ITEM_END)
		batch.pid = 0;
}

static void select_thread(uint32_t tid, const char *shared_name)
{
	char name[HEAP_NAME_SIZE] = "";
	memcpy(name, shared_name, sizeof(name) - 1);
	if (tid == batch.tid && !strcmp(name, batch.thread_name))
		return;
	batch.tid = tid;
	memcpy(batch.thread_name, name, sizeof(name));
	buffer_varint(&batch.record, ITEM_THREAD);
	buffer_varint(&batch.record, tid);
	buffer_string(&batch.record, name);
}

static void announce_mappings(struct process_view *view)
{
	view_for_each_mapping(mapping, view) {
		if (!mapping->is_wanted || mapping->announced_in == batch.serial)
			continue;
		mapping->announced_in = batch.serial;
		buffer_varint(&batch.record, ITEM_MAPPING);
		dump_write_mapping(&batch.record, view, mapping);
		AUTO_BUFFER struct buffer vdso = { 0 };
		if (view->registers != agent_registers && !mapping->inode && dump_write_vdso(&vdso, view))
			send_record(RECORD_VDSO, cursor_over(vdso.data, vdso.size));
	}
}

static uint32_t number_stack(struct process_view *view, const struct heap_pick *pick, uint32_t note_size)
{
	static struct buffer words;
	static struct thread_dump dump;
	const size_t word_size = view->registers->word_size, copied = pick->stack_size;
	dump_take_registers(&dump, view, cursor_over(pick->saved, sizeof(pick->saved)));
	dump.saved.present &= pick->saved_mask;
	dump.stacks[0] = (struct stack_copy){
		.start = dump_register(&dump, view, view->registers->sp),
		.size = (uint32_t)(MIN_OF(copied, MIN_OF(note_size - sizeof(*pick), MAX_STACK_SIZE)) &
		                   -word_size),
		.hit_size_limit = pick->hit_size_limit,
		.bytes = (const uint8_t *)(pick + 1),
	};
	buffer_clear(&words);
	dump_write_user_side(&words, &dump, view, batch.stack_mode);
	announce_mappings(view);
	uint64_t hash = fnv_update(FNV_START, words.data, words.size);
	struct known_stack *known = &batch.stacks[(uint32_t)(hash >> 32 ^ hash) % REMEMBERED_STACKS];
	if (!known->number || known->hash != hash) {
		*known = (struct known_stack){ hash, ++batch.stack_count };
		buffer_varint(&batch.record, ITEM_STACK);
		buffer_bytes(&batch.record, words.data, words.size);
		batch.record.failed |= words.failed;
	}
	return known->number - 1;
}

void batch_allocation(const struct watched_process *process, const struct heap_pick *pick, uint32_t note_size,
                      uint64_t block, uint64_t size)
{
	select_process(process);
	select_thread(pick->tid ?: process->pid, *pick->name ? pick->name : process->name);
	const uint64_t numbers[] = { block, size, number_stack(&process->reader->view, pick, note_size) };
	write_item(ITEM_ALLOCATION, pick->note.time, numbers, ARRAY_LEN(numbers));
}
