#include "common/sample.h"

#include <endian.h>
#include <string.h>

void event_info_write(struct buffer *out, const struct event_info *event)
{
	const uint64_t numbers[] = {
		event->index,           event->kind,
		event->perf_type,       event->perf_config,
		event->frequency_asked, event->frequency,
		event->period,          event->stack_mode,
		event->stack_size,      event->exact_user_regs,
		event->intr_regs,
	};
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		buffer_varint(out, numbers[i]);
	buffer_string(out, event->name);
	buffer_string(out, event->format ? event->format : "");
	buffer_blob(out, event->host_note, event->host_note_size);
	if (event->kind == EVENT_PROBE)
		buffer_varint(out, event->is_filtered);
}

struct event_info event_info_read(struct cursor *cur)
{
	struct event_info event = { 0 };
	event.index = (uint32_t)cursor_varint_max(cur, MAX_EVENTS - 1);
	event.kind = (enum event_kind)cursor_varint_max(cur, UINT8_MAX);
	event.perf_type = cursor_varint32(cur);
	event.perf_config = cursor_varint(cur);
	event.frequency_asked = cursor_varint(cur);
	event.frequency = cursor_varint(cur);
	event.period = cursor_varint(cur);
	event.stack_mode = (enum stack_mode)cursor_varint_max(cur, STACK_CHAIN);
	event.stack_size = (uint32_t)cursor_varint_max(cur, MAX_STACK_SIZE);
	event.exact_user_regs = cursor_varint(cur);
	event.intr_regs = cursor_varint(cur);
	event.name = cursor_string(cur);
	event.format = cursor_string(cur);
	struct cursor note = cursor_blob(cur);
	event.host_note = note.data;
	event.host_note_size = note.size;
	event.is_filtered = event.kind == EVENT_PROBE && cursor_varint(cur) & 1;
	return event;
}

enum stack_read stack_copy_read(const struct stack_copy *stack, uint64_t address, size_t word_size,
                                uint64_t *value)
{
	if (address < stack->start)
		return stack->start - address <= LARGEST_RED_ZONE ? STACK_READ_JUST_BELOW
		                                                  : STACK_READ_FAR_BELOW;
	if (!stack_copy_covers(stack, address, word_size))
		return STACK_READ_PAST_END;
	if (stack->bytes) {
		uint64_t offset = address - stack->start, stored = 0;
		if (word_size == sizeof(stored)) /* Of a constant size, the copy is one instruction. */
			memcpy(&stored, stack->bytes + offset, sizeof(stored));
		else
			memcpy(&stored, stack->bytes + offset, MIN_OF(word_size, sizeof(stored)));
		*value = le64toh(stored);
		return STACK_READ_OK;
	}
	const struct stack_word *word = stack->words;
	for (size_t count = stack->word_count; count > 1; count -= count / 2)
		word += word[count / 2].address >= address ? count / 2 : 0;
	if (!stack->word_count || word->address != address)
		return STACK_READ_ABSENT;
	*value = word->value;
	return STACK_READ_OK;
}
