/* A thread's samples, in about ten bytes each. They can only be read in order. A zeroed log is empty. */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"
#include "host/profile/overview.h"

struct timeline_sample {
	const struct event *event; /* A leader. */
	uint64_t time, weight;
	uint64_t cpu_time; /* What it stands for, or 0 if its event is no clock. */
	uint64_t duration; /* As in a resolved_sample. */
	uint32_t stack;
};

struct sample_log {
	struct buffer bytes;
	struct timeline_sample last;
};

/* False when memory runs out. */
bool sample_log_add(struct sample_log *log, const struct timeline_sample *sample);

struct sample_reader {
	struct cursor bytes;
	struct timeline_sample sample;
};

static inline struct sample_reader sample_reader_of(const struct sample_log *log)
{
	return (struct sample_reader){ .bytes = cursor_over(log->bytes.data, log->bytes.size) };
}

/* Valid until the next call. NULL after the last. */
const struct timeline_sample *sample_reader_next(struct sample_reader *reader);
