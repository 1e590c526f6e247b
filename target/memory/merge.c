#include "target/memory/merge.h"

#include "common/io.h"
#include "target/memory/anonymous_maps.h"
#include "target/memory/batch.h"

/* What a process has next in this round. */
struct merge_lane {
	struct watched_process *process;
	const struct heap_note *note; /* NULL for its end. */
	enum heap_note_kind kind;
	uint32_t size;
	uint64_t time; /* UINT64_MAX if there is no more. */
};

static void tell_of_late_free(void *process, uint32_t node)
{
	BATCH_ITEM(process, ITEM_FREE, 0, 2 * (uint64_t)node);
}

/* Returns by how much a counter has risen since it was last told. */
static uint32_t rise_of(uint32_t now, uint32_t *told)
{
	uint32_t rise = now - *told;
	*told = now;
	return rise;
}

static void end_round(struct watched_process *process)
{
	const struct heap_header *header = process->reader->header;
	heap_reader_end_round(process->reader, tell_of_late_free, process);
	uint32_t lost = rise_of(header->lost_allocations, &process->lost_allocations);
	uint32_t children = rise_of(header->unwatched_children, &process->unwatched_children);
	if (lost)
		BATCH_ITEM(process, ITEM_LOSS, 0, lost);
	if (children)
		BATCH_ITEM(process, ITEM_REMARK, 0, REMARK_UNWATCHED_CHILDREN, children);
	if (rise_of(header->lost_unmaps, &process->lost_unmaps)) {
		buffer_free(&process->anonymous_maps);
		BATCH_ITEM(process, ITEM_DOUBT, 0, BLOCK_IS_MAPPING);
	}
	if (process->reader->is_broken) {
		BATCH_ITEM(process, ITEM_DOUBT, 0, 0);
		heap_reader_close(pointer_take(&process->reader));
	}
}

static void advance(struct merge_lane *lane)
{
	struct watched_process *process = lane->process;
	lane->note = process->reader ? heap_reader_peek(process->reader, &lane->kind, &lane->size) : NULL;
	if (lane->note) {
		lane->time = MIN_OF(lane->note->time, UINT64_MAX - 1);
		return;
	}
	if (process->reader) {
		process->last_seen = MAX_OF(process->last_seen,
		                            MIN_OF(process->reader->last_listing_time, monotonic_ns()));
		end_round(process);
	}
	/* It ended after its last note and after we last saw it, and before the program that took its place.
	 */
	if (!process->has_ended)
		lane->time = UINT64_MAX;
	else if (process->ending != ENDING_EXEC)
		lane->time = MAX_OF(lane->time, process->last_seen);
}

/*
 * A process may have ended since it was checked. A later note of another has to wait for the next check, or
 * the two would seem to have held their memory at one time. A note from the future is by a faked clock.
 */
static bool has_to_wait(const struct merge_lane *lane, uint64_t checked_at)
{
	return lane->note && lane->time > checked_at && lane->time <= monotonic_ns();
}

static void take_next(struct merge_lane *lane)
{
	struct watched_process *process = lane->process;
	const struct heap_pick *pick = (const struct heap_pick *)lane->note;
	if (!lane->note) {
		if (process->if_silent != REMARK_COUNT)
			BATCH_ITEM(process, ITEM_REMARK, 0, process->if_silent, 1);
		BATCH_ITEM(process, ITEM_END, lane->time, process->ending);
		process->end_is_told = true;
		lane->time = UINT64_MAX;
		return;
	}
	if (lane->kind == NOTE_FREE)
		BATCH_ITEM(process, ITEM_FREE, lane->time, 2 * (uint64_t)lane->note->number);
	else if (lane->kind == NOTE_UNMAP)
		anonymous_maps_unmap(process, *(const struct heap_range *)(lane->note + 1), lane->time);
	else if (lane->kind == NOTE_ALLOCATION)
		batch_allocation(process, pick, lane->size, 2 * (uint64_t)lane->note->number,
		                 pick->block.size);
	else
		anonymous_maps_take_pick(process, pick, lane->size, lane->kind == NOTE_REMAP);
	heap_reader_consume(process->reader, lane->size);
	advance(lane);
}

void merge_round(struct watched_process *first, uint64_t checked_at)
{
	size_t count = 0;
	for_each_watched(process, first)
		count++;
	AUTO_FREE struct merge_lane *lanes = calloc(count + 1, sizeof(*lanes));
	if (!lanes)
		return;
	bool are_several = count > 1;
	count = 0;
	for_each_watched(process, first) {
		if (process->reader)
			heap_reader_begin_round(process->reader,
			                        checked_at == UINT64_MAX || process->has_ended);
		lanes[count] = (struct merge_lane){ .process = process };
		advance(&lanes[count]);
		count += lanes[count].time != UINT64_MAX;
	}
	for (;;) {
		struct merge_lane *earliest = lanes;
		for (size_t i = 1; i < count; i++)
			if (lanes[i].time < earliest->time)
				earliest = &lanes[i];
		if (!count || earliest->time == UINT64_MAX)
			return;
		if (are_several && has_to_wait(earliest, checked_at))
			return;
		take_next(earliest);
	}
}
