/* What perf.data adds to the kernel's records, and the shape that all records share. */
#pragma once

#include <endian.h>
#include <linux/perf_event.h>
#include <string.h>

#include "common/cursor.h"

#define PERF_RECORD_HEADER_SIZE 8

/* The records that perf makes itself. */
enum perf_tool_record {
	TOOL_RECORD_FIRST = 64,
	TOOL_RECORD_ATTRIBUTES = 64,
	TOOL_RECORD_TRACING_DATA = 66,
	TOOL_RECORD_BUILD_ID = 67,
	TOOL_RECORD_ROUND_END = 68,
	TOOL_RECORD_HARDWARE_TRACE = 71,
	TOOL_RECORD_EVENT_UPDATE = 78,
	TOOL_RECORD_FEATURE = 80,
	TOOL_RECORD_COMPRESSED = 81,
	TOOL_RECORD_COMPRESSED_PADDED = 83,
};

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;
};

/* As cursor_uint of 8 bytes, but quick enough for the dozens in a sample. */
static inline uint64_t cursor_le64(struct cursor *cur)
{
	uint64_t value = 0;
	if (cursor_left(cur) < sizeof(value)) {
		cur->failed = true;
		return 0;
	}
	memcpy(&value, cur->data + cur->pos, sizeof(value));
	cur->pos += sizeof(value);
	return le64toh(value);
}

static inline uint32_t cursor_le32(struct cursor *cur)
{
	return (uint32_t)cursor_uint(cur, 4);
}

/* Takes `count` items of `size` bytes, whatever their product. */
static inline struct cursor cursor_array(struct cursor *cur, uint64_t count, size_t size)
{
	return cursor_slice(cur, count > cursor_left(cur) / size ? UINT64_MAX : count * size);
}

/* The body has failed unless the whole record is there. */
static inline struct perf_record perf_record_take(struct cursor *cur)
{
	uint64_t header = cursor_le64(cur);
	return (struct perf_record){ (uint32_t)header, (uint16_t)(header >> 32),
		                     cursor_slice(cur, (header >> 48) - PERF_RECORD_HEADER_SIZE) };
}
