#include "target/memory/anonymous_maps.h"

#include "target/memory/batch.h"

/* What is left of one mapping, in no order. */
struct mapped_piece {
	uint64_t start, end, block;
};

static uint64_t whole_pages(uint64_t size)
{
	uint64_t last = (uint64_t)getpagesize() - 1;
	return (size + last) & ~last;
}

/* One that does not fit is no longer followed, and so must not stay live. */
static void keep_piece(struct watched_process *process, struct mapped_piece piece, uint64_t time)
{
	struct buffer *pieces = &process->anonymous_maps;
	if (piece.start < piece.end)
		buffer_bytes(pieces, &piece, sizeof(piece));
	if (pieces->failed) {
		buffer_free(pieces);
		BATCH_ITEM(process, ITEM_DOUBT, time, BLOCK_IS_MAPPING);
	}
}

bool anonymous_maps_unmap(struct watched_process *process, struct heap_range range, uint64_t time)
{
	struct buffer *pieces = &process->anonymous_maps;
	const uint64_t start = range.address, end = start + whole_pages(range.size);
	bool was_known = false;
	if (start != whole_pages(start)) /* The call fails. */
		return false;
	for (size_t i = 0; i < pieces->size / sizeof(struct mapped_piece);) {
		struct mapped_piece *items = (struct mapped_piece *)pieces->data, piece = items[i];
		if (MAX_OF(start, piece.start) >= MIN_OF(end, piece.end)) {
			i++;
			continue;
		}
		was_known = true;
		BATCH_ITEM(process, ITEM_SHRINK, time, piece.block,
		           MIN_OF(end, piece.end) - MAX_OF(start, piece.start));
		pieces->size -= sizeof(piece);
		items[i] = items[pieces->size / sizeof(piece)];
		keep_piece(process, (struct mapped_piece){ piece.start, start, piece.block }, time);
		keep_piece(process, (struct mapped_piece){ end, piece.end, piece.block }, time);
	}
	return was_known;
}

void anonymous_maps_take_pick(struct watched_process *process, const struct heap_pick *pick,
                              uint32_t note_size, bool is_remap)
{
	static uint64_t map_count;
	const struct heap_range range = { pick->block.address, whole_pages(pick->block.size) };
	bool is_anonymous = !is_remap || anonymous_maps_unmap(process, pick->remapped, pick->note.time);
	anonymous_maps_unmap(process, range, pick->note.time);
	if (!is_anonymous)
		return;
	uint64_t block = 2 * map_count++ + BLOCK_IS_MAPPING;
	batch_allocation(process, pick, note_size, block, range.size);
	keep_piece(process, (struct mapped_piece){ range.address, range.address + range.size, block },
	           pick->note.time);
}
