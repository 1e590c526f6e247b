#include "host/recording/heap_record.h"

#include <string.h>

/* No allocation is larger, and sums of such stay far from overflowing. */
#define LARGEST_SIZE BIT(48)

struct allocation allocation_read(const struct sample *sample)
{
	struct cursor fields = cursor_over(sample->fields, sample->fields_size);
	struct allocation allocation = { .block = cursor_varint(&fields) };
	allocation.size = cursor_varint_max(&fields, LARGEST_SIZE);
	allocation.interval = cursor_varint_max(&fields, UINT32_MAX);
	allocation.thread_name = cursor_string(&fields);
	if (allocation.interval <= allocation.size)
		allocation.interval = 0;
	return allocation;
}

uint64_t allocation_weight(const struct allocation *allocation)
{
	return allocation->size ? MAX_OF(allocation->size, allocation->interval) : 0;
}

void allocation_write(const struct allocation *allocation, struct buffer *storage, struct sample *sample)
{
	buffer_clear(storage);
	buffer_varint(storage, allocation->block);
	buffer_varint(storage, allocation->size);
	buffer_varint(storage, allocation->interval);
	buffer_string(storage, allocation->thread_name);
	sample->fields = storage->data;
	sample->fields_size = storage->size;
	sample->period = allocation_weight(allocation);
}

struct numbered_stack {
	struct sample sample;
	struct dumped_words words;
};

struct heap_reading {
	const struct dump_source *source;
	struct cursor *cur;
	uint64_t interval, time;
	uint32_t event, pid, tid;
	const char *process_name, *thread_name;
	VEC(struct numbered_stack *) stacks;
	struct buffer fields;
};

static void heap_reading_free(struct heap_reading *reading)
{
	vec_for_each(stack, &reading->stacks) {
		dumped_words_free(&(*stack)->words);
		free(*stack);
	}
	vec_free(&reading->stacks);
	buffer_free(&reading->fields);
}

static bool give(const struct heap_reading *reading, struct entry entry, struct error *err)
{
	entry.time = reading->time;
	return reading->cur->failed ||
	       reading->source->sink.deliver(reading->source->sink.context, &entry, err);
}

static bool give_change(const struct heap_reading *reading, enum heap_change_kind kind, size_t count,
                        struct error *err)
{
	struct heap_change change = { kind, reading->pid, reading->process_name, { 0 } };
	for (size_t i = 0; i < count; i++)
		change.numbers[i] =
			cursor_varint_max(reading->cur, LARGEST_SIZE) * (kind == HEAP_MEMORY ? KIB : 1);
	return give(reading, (struct entry){ ENTRY_HEAP, .heap = change }, err);
}

static bool give_allocation(struct heap_reading *reading, struct error *err)
{
	struct cursor *cur = reading->cur;
	struct allocation allocation = { cursor_varint(cur), .thread_name = reading->thread_name };
	allocation.size = cursor_varint_max(cur, LARGEST_SIZE);
	uint64_t number = cursor_varint(cur);
	cur->failed |= number >= reading->stacks.count || strlen(reading->thread_name) > MAX_FIELDS_SIZE / 2;
	if (cur->failed)
		return true;
	if (!(allocation.block & BLOCK_IS_MAPPING) && MAX_OF(allocation.size, 1) < reading->interval)
		allocation.interval = reading->interval;
	struct sample *sample = &reading->stacks.items[number]->sample;
	sample->event = reading->event;
	sample->pid = reading->pid;
	sample->tid = reading->tid;
	sample->time = reading->time;
	allocation_write(&allocation, &reading->fields, sample);
	return give(reading, (struct entry){ ENTRY_SAMPLE, .sample = sample }, err);
}

static void read_stack(struct heap_reading *reading)
{
	struct numbered_stack *stack = must_calloc(1, sizeof(*stack));
	vec_push(&reading->stacks, stack);
	stack->sample = (struct sample){ .cpu = UNKNOWN_CPU, .is_dump = true, .is_of_heap = true };
	dumped_user_side_read(reading->cur, reading->source->kernel, &(struct thread_facts){ 0 },
	                      &stack->sample, &stack->words);
}

static bool read_item(struct heap_reading *reading, struct error *err)
{
	struct cursor *cur = reading->cur;
	enum heap_item kind = (enum heap_item)cursor_varint_max(cur, ITEM_KIND_COUNT - 1);
	struct entry entry;
	if (kind >= ITEM_ALLOCATION)
		reading->time += cursor_varint32(cur) * NS_PER_US;
	switch (kind) {
	case ITEM_PROCESS:
		reading->tid = reading->pid = cursor_varint32(cur);
		reading->thread_name = reading->process_name = cursor_string(cur);
		return true;
	case ITEM_THREAD:
		reading->tid = cursor_varint32(cur);
		reading->thread_name = cursor_string(cur);
		return true;
	case ITEM_MAPPING:
		entry = (struct entry){ ENTRY_MAPPING, .mapping = dumped_mapping_read(cur, reading->pid) };
		entry.mapping.is_of_heap = true;
		return give(reading, entry, err);
	case ITEM_STACK:
		read_stack(reading);
		return true;
	case ITEM_ALLOCATION:
		return give_allocation(reading, err);
	case ITEM_LOSS:
		return give(reading,
		            (struct entry){ ENTRY_LOSS,
		                            .loss = { LOSS_HEAP, cursor_varint32(cur), reading->time } },
		            err);
	case ITEM_FREE:
		return give_change(reading, HEAP_FREE, 1, err);
	case ITEM_SHRINK:
		return give_change(reading, HEAP_SHRINK, 2, err);
	case ITEM_MEMORY:
		return give_change(reading, HEAP_MEMORY, 3, err);
	case ITEM_DOUBT:
		return give_change(reading, HEAP_DOUBT, 1, err);
	case ITEM_REMARK:
		return give_change(reading, HEAP_REMARK, 2, err);
	case ITEM_COST:
		return give_change(reading, HEAP_COST, 1, err);
	default:
		return give_change(reading, HEAP_END, 1, err);
	}
}

bool heap_record_deliver(struct heap_stream *stream, const struct dump_source *source, struct cursor *record,
                         struct error *err)
{
	__attribute__((cleanup(heap_reading_free))) struct heap_reading reading = {
		source, record, stream->interval, .process_name = "", .thread_name = ""
	};
	reading.event = (uint32_t)cursor_varint_max(record, MAX_EVENTS - 1);
	enum event_kind kind = (enum event_kind)(source->event_kinds[reading.event] - 1);
	uint64_t serial = cursor_varint(record);
	reading.time = cursor_varint(record);
	record->failed |= kind != EVENT_HEAP && kind != EVENT_MEMORY;
	/* A record that is missing, as a ring leaves out, may have had any block's free. */
	bool ok = give_change(&reading, HEAP_RECORD_BEGINS, 0, err) &&
	          (serial == stream->serial + 1 || give_change(&reading, HEAP_DOUBT, 0, err));
	while (ok && cursor_left(record))
		ok = read_item(&reading, err);
	if (!record->failed)
		stream->serial = serial;
	return ok;
}
