/* Seeded sequences of samples that change as real threads' do, and also as no real thread's would. */
#pragma once

#include "common/format/writer.h"

struct sample_source;

struct sample_source *sample_source_new(uint64_t seed, unsigned thread_count, size_t max_stack_size);
void sample_source_free(struct sample_source *source);
/* Valid until the next call. Its event is below SOURCE_EVENT_COUNT. */
const struct sample *sample_source_next(struct sample_source *source);
#define SOURCE_EVENT_COUNT 20

/* Covers every field, so two samples are the same if their digests are. */
uint64_t sample_digest(const struct sample *sample);

/* Appends blocks to `file`. Times are kept to the ns. */
struct writer *test_writer_new(struct buffer *file);
void test_begin_segment(struct writer *writer, uint64_t time);
