#include "host/perf_data/perf_framing.h"

#define MAX_TRACING_DATA_SIZE (64 * MIB)
/* Types leave room for later kernels and perfs. Android's simpleperf counts its own from 32768. */
#define TYPE_LIMIT 128
#define PRIVATE_TYPES 32768U
/* After damage, this many plausible records in a row are taken for real ones. */
#define RECORDS_TO_TRUST 4

enum plausibility {
	PLAUSIBLE,
	IMPLAUSIBLE,
	NEEDS_MORE
};

static enum plausibility take_plausible(struct cursor *cur, struct perf_record *record)
{
	struct cursor peek = *cur;
	uint64_t header = cursor_le64(&peek), size = header >> 48;
	uint32_t type = (uint32_t)header;
	if (peek.failed)
		return NEEDS_MORE;
	if (!type || (type & ~PRIVATE_TYPES) >= TYPE_LIMIT || size < PERF_RECORD_HEADER_SIZE ||
	    (type < TOOL_RECORD_FIRST && size % 4))
		return IMPLAUSIBLE;
	*record = perf_record_take(cur);
	return cur->failed ? NEEDS_MORE : PLAUSIBLE;
}

static enum plausibility starts_good_run(struct cursor cur, bool at_end)
{
	struct perf_record record;
	for (int i = 0; i < RECORDS_TO_TRUST && !(at_end && !cursor_left(&cur)); i++) {
		enum plausibility verdict = take_plausible(&cur, &record);
		if (verdict != PLAUSIBLE)
			return at_end ? IMPLAUSIBLE : verdict;
	}
	return PLAUSIBLE;
}

/* Two kinds of record are followed by data that their own size does not count. */
static enum plausibility take_record(struct perf_framing *framing, struct cursor *cur,
                                     struct perf_record *record)
{
	enum plausibility verdict = take_plausible(cur, record);
	if (verdict == PLAUSIBLE && record->type == TOOL_RECORD_HARDWARE_TRACE)
		framing->to_skip = cursor_le64(&record->body);
	if (verdict != PLAUSIBLE || record->type != TOOL_RECORD_TRACING_DATA)
		return verdict;
	uint32_t size = cursor_le32(&record->body);
	if (size > MAX_TRACING_DATA_SIZE)
		return IMPLAUSIBLE;
	record->body = cursor_slice(cur, size);
	return cur->failed ? NEEDS_MORE : PLAUSIBLE;
}

/* Leaves `cur` at the first byte that is still needed. */
static bool walk(struct perf_framing *framing, struct cursor *cur, bool at_end, struct error *err)
{
	for (;;) {
		size_t skipped = (size_t)MIN_OF(framing->to_skip, cursor_left(cur));
		cur->pos += skipped;
		framing->to_skip -= skipped;
		if (!cursor_left(cur))
			break;
		struct cursor next = *cur;
		struct perf_record record;
		enum plausibility verdict = framing->is_lost ? starts_good_run(next, at_end) : PLAUSIBLE;
		if (verdict == PLAUSIBLE)
			verdict = take_record(framing, &next, &record);
		if (verdict == NEEDS_MORE)
			break;
		framing->damage_count += verdict == IMPLAUSIBLE && !framing->is_lost;
		framing->is_lost = verdict == IMPLAUSIBLE;
		cur->pos = framing->is_lost ? cur->pos + 1 : next.pos;
		if (!framing->is_lost && !framing->take(framing->context, &record, err))
			return false;
	}
	framing->ends_inside_record = cursor_left(cur) || framing->to_skip;
	return true;
}

bool perf_framing_whole(struct perf_framing *framing, struct cursor bytes, struct error *err)
{
	return walk(framing, &bytes, true, err);
}

bool perf_framing_feed(struct perf_framing *framing, const void *bytes, size_t size, struct error *err)
{
	buffer_bytes(&framing->pending, bytes, size);
	if (framing->pending.failed)
		return error_set(err, "out of memory");
	struct cursor cur = cursor_over(framing->pending.data, framing->pending.size);
	bool ok = walk(framing, &cur, false, err);
	if (cur.pos)
		buffer_consume(&framing->pending, cur.pos);
	return ok;
}

bool perf_framing_finish(struct perf_framing *framing, struct error *err)
{
	return perf_framing_whole(framing, cursor_over(framing->pending.data, framing->pending.size), err);
}

void perf_framing_free(struct perf_framing *framing)
{
	buffer_free(&framing->pending);
}
