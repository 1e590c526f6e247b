/* A heap record as entries: a sample for each allocation, and ENTRY_HEAP for the rest. */
#pragma once

#include "common/format/heap_record.h"
#include "host/recording/thread_dump.h"

/* It travels as its sample's fields, so a pack keeps it. */
struct allocation {
	uint64_t block, size;
	uint64_t interval; /* Its chance was its size over this; or 0 if it was certain to be picked. */
	const char *thread_name;
};

struct allocation allocation_read(const struct sample *sample);
/* The bytes that it stands for. */
uint64_t allocation_weight(const struct allocation *allocation);
/* Gives the sample that weight as its period, and its fields, which `storage` holds. */
void allocation_write(const struct allocation *allocation, struct buffer *storage, struct sample *sample);

/* What one record must know of those before it. A zeroed one has seen none. */
struct heap_stream {
	uint64_t interval; /* From the event. */
	uint64_t serial;
};

/* A malformed record leaves the cursor failed. False only if the sink fails. */
bool heap_record_deliver(struct heap_stream *stream, const struct dump_source *source, struct cursor *record,
                         struct error *err);
