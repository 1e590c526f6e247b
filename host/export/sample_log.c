/* Each number is kept as its difference from one that it most often equals, or is near. */
#include "host/export/sample_log.h"

bool sample_log_add(struct sample_log *log, const struct timeline_sample *sample)
{
	const struct timeline_sample *last = &log->last;
	buffer_varint(&log->bytes, key_of(sample->event) ^ key_of(last->event));
	buffer_varint(&log->bytes, sample->time - last->time);
	buffer_varint(&log->bytes, sample->weight ^ last->weight);
	buffer_varint(&log->bytes, sample->cpu_time ^ last->cpu_time);
	buffer_varint(&log->bytes, sample->duration ^ sample->weight);
	buffer_varint(&log->bytes, sample->stack);
	log->last = *sample;
	return !log->bytes.failed;
}

const struct timeline_sample *sample_reader_next(struct sample_reader *reader)
{
	struct cursor *bytes = &reader->bytes;
	struct timeline_sample *sample = &reader->sample;
	if (!cursor_left(bytes))
		return NULL;
	sample->event = pointer_of(key_of(sample->event) ^ cursor_varint(bytes));
	sample->time += cursor_varint(bytes);
	sample->weight ^= cursor_varint(bytes);
	sample->cpu_time ^= cursor_varint(bytes);
	sample->duration = sample->weight ^ cursor_varint(bytes);
	sample->stack = cursor_varint32(bytes);
	return sample;
}
