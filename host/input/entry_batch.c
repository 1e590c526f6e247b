#include "host/input/entry_batch.h"

#include <string.h>

/* Large enough that threads seldom wake each other, and small enough to stay in the CPU's cache. */
#define USUAL_ROOM (512 * KIB)
#define MAX_ENTRIES 2048
#define CACHE_LINE 64
#define PREFETCH_MARGIN (16 * KIB)

/* Once there is no room it gives NULL, and `used` goes on counting. */
static void *take_room(struct entry_batch *batch, size_t size)
{
	size_t start = batch->used;
	batch->used += (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
	return batch->used <= batch->size ? batch->room + start : NULL;
}

static void *keep(struct entry_batch *batch, const void *bytes, size_t size)
{
	void *copy = bytes ? take_room(batch, size) : NULL;
	return copy ? memcpy(copy, bytes, size) : NULL;
}

static void keep_text(struct entry_batch *batch, const char **text)
{
	*text = *text ? keep(batch, *text, strlen(*text) + 1) : NULL;
}

static const struct machine_info *keep_machine(struct entry_batch *batch, struct machine_info machine)
{
	keep_text(batch, &machine.arch_name);
	keep_text(batch, &machine.hostname);
	keep_text(batch, &machine.kernel_release);
	return keep(batch, &machine, sizeof(machine));
}

static const struct event_info *keep_event(struct entry_batch *batch, struct event_info event)
{
	keep_text(batch, &event.name);
	keep_text(batch, &event.format);
	event.host_note = keep(batch, event.host_note, event.host_note_size);
	return keep(batch, &event, sizeof(event));
}

static const struct sample *keep_sample(struct entry_batch *batch, const struct sample *sample)
{
	struct sample spare, *copy = keep(batch, sample, sizeof(*sample)) ?: &spare;
	const struct stack_copy *stack = &sample->stack;
	copy->kernel_frames =
		keep(batch, sample->kernel_frames, sample->kernel_frame_count * sizeof(uint64_t));
	copy->stack.words = keep(batch, stack->words, stack->word_count * sizeof(*stack->words));
	copy->fields = keep(batch, sample->fields, sample->fields_size);
	if (sample->interrupted_stack) {
		struct stack_copy other = *sample->interrupted_stack;
		other.words = keep(batch, other.words, other.word_count * sizeof(*other.words));
		copy->interrupted_stack = keep(batch, &other, sizeof(other));
	}
	return copy == &spare ? NULL : copy;
}

static void keep_parts(struct entry_batch *batch, struct entry *entry)
{
	switch (entry->kind) {
	case ENTRY_MACHINE:
		entry->machine = keep_machine(batch, *entry->machine);
		break;
	case ENTRY_VDSO:
		entry->vdso.bytes = keep(batch, entry->vdso.bytes, entry->vdso.size);
		break;
	case ENTRY_EVENT:
		entry->event = keep_event(batch, *entry->event);
		break;
	case ENTRY_THREAD:
	case ENTRY_EXEC:
	case ENTRY_RENAME:
		keep_text(batch, &entry->task.name);
		break;
	case ENTRY_MAPPING:
		keep_text(batch, &entry->mapping.path);
		break;
	case ENTRY_KERNEL_SYMBOL:
		keep_text(batch, &entry->kernel_symbol.name);
		keep_text(batch, &entry->kernel_symbol.module);
		break;
	case ENTRY_JIT_SYMBOL:
		keep_text(batch, &entry->jit_symbol.name);
		break;
	case ENTRY_CPU_USE:
		keep_text(batch, &entry->cpu_use.text);
		break;
	case ENTRY_HEAP:
		keep_text(batch, &entry->heap.name);
		break;
	case ENTRY_SAMPLE:
		entry->sample = keep_sample(batch, entry->sample);
		break;
	/* There is no default, so that the compiler asks about a new kind. */
	case ENTRY_SEGMENT:
	case ENTRY_FORK:
	case ENTRY_EXIT:
	case ENTRY_LOSS:
	case ENTRY_THROTTLE:
	case ENTRY_END:
	case ENTRY_SWITCH:
	case ENTRY_GAP:
	case ENTRY_PACKED_MODULE:
	case ENTRY_PACKED_FRAME:
	case ENTRY_PACKED_PART:
		break;
	}
}

bool entry_batch_add(struct entry_batch *batch, const struct entry *entry)
{
	while (batch->entries.count < MAX_ENTRIES) {
		struct entry copy = *entry;
		keep_parts(batch, &copy);
		if (batch->room && batch->used <= batch->size) {
			vec_push(&batch->entries, copy);
			return true;
		}
		if (batch->entries.count)
			break;
		batch->size = MAX_OF(batch->used, USUAL_ROOM);
		batch->room = must_reallocarray(batch->room, batch->size, 1);
		batch->used = 0;
	}
	return false;
}

bool entry_batch_deliver(struct entry_batch *batch, struct entry_sink sink, struct error *err)
{
	bool ok = true;
	size_t fetched = 0;
	for (size_t i = 0; ok && i < batch->entries.count; i++) {
		/* Another CPU wrote the batch, and a walk does not read a stack in an order that this one
		 * foresees. */
		size_t wanted = batch->used * MIN_OF(i + 2, batch->entries.count) / batch->entries.count;
		for (wanted = MIN_OF(wanted + PREFETCH_MARGIN, batch->size); fetched < wanted;
		     fetched += CACHE_LINE)
			__builtin_prefetch(batch->room + fetched);
		ok = sink.deliver(sink.context, &batch->entries.items[i], err);
	}
	batch->entries.count = batch->used = 0;
	return ok;
}

void entry_batch_free(struct entry_batch *batch)
{
	vec_free(&batch->entries);
	free(batch->room);
	*batch = (struct entry_batch){ 0 };
}
