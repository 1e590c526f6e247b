#include "target/heap/blocks.h"

#include "common/atomic.h"
#include "target/heap/ring.h"
#include "target/heap/thread.h"

static struct heap_node *node_at(const struct heap_link *link, uint32_t number)
{
	return (struct heap_node *)((char *)link_header(link) + heap_nodes_offset(&link->invitation)) +
	       number - 1;
}

/* Makes it NODE_BUSY. A thread that slept through a change of link must not go astray, hence the bounds. */
static uint32_t take_node(const struct heap_link *link, word address, enum heap_node_state state)
{
	uint32_t count = link->invitation.node_count, number = bucket_of(link, address)->first_node;
	for (uint32_t steps = 0; number - 1 < count && steps < count; steps++) {
		struct heap_node *node = node_at(link, number);
		if (node->state == state && (state == NODE_UNUSED || node->address == address) &&
		    atomic_replace(&node->state, state, NODE_BUSY)) {
			if (state == NODE_UNUSED || node->address == address)
				return number;
			node->state = state;
		}
		number = node->next;
	}
	return 0;
}

static uint32_t add_node(const struct heap_link *link, word address)
{
	struct heap_header *header = link_header(link);
	struct heap_bucket *bucket = bucket_of(link, address);
	uint32_t used;
	do
		if ((used = header->used_nodes) >= link->invitation.node_count)
			return 0;
	while (!atomic_replace(&header->used_nodes, used, used + 1));
	struct heap_node *node = node_at(link, used + 1);
	node->state = NODE_BUSY;
	do
		node->next = bucket->first_node;
	while (!atomic_replace(&bucket->first_node, node->next, used + 1));
	return used + 1;
}

__attribute__((noinline)) uint32_t claim_block(word address)
{
	const struct heap_link *link = link_checked();
	return link ? take_node(link, address, NODE_LIVE) : 0;
}

void keep_block(uint32_t node)
{
	const struct heap_link *link = current_link;
	if (link && node <= link->invitation.node_count)
		atomic_replace(&node_at(link, node)->state, NODE_BUSY, NODE_LIVE);
}

void report_free(word address, uint32_t node)
{
	struct heap_link *link = current_link;
	if (!link || node > link->invitation.node_count || node_at(link, node)->state != NODE_BUSY)
		return;
	atomic_add(&bucket_of(link, address)->live_count, -1);
	struct heap_note *note = ring_reserve(link, sizeof(*note), false);
	if (note) {
		note->number = node;
		ring_commit(link, note, NOTE_FREE);
	} else {
		atomic_add(&link_header(link)->late_frees, 1);
	}
	atomic_replace(&node_at(link, node)->state, NODE_BUSY, note ? NODE_UNUSED : NODE_FREED);
}

__attribute__((noinline)) void report_block(word address, word size)
{
	/* An earlier block there was freed in some way that we do not see. */
	uint32_t node = claim_block(address);
	if (node)
		report_free(address, node);
	struct heap_link *link = current_link;
	if (!link)
		return;
	if (this_thread.session != link->session)
		thread_meet(link);
	/* No allocation may overtake a late free, or the peak would be too high. */
	struct heap_header *header = link_header(link);
	node = header->late_frees ? 0 : take_node(link, address, NODE_UNUSED) ?: add_node(link, address);
	struct heap_pick *pick = node ? thread_begin_pick(link) : NULL;
	if (pick) {
		pick->note.number = node;
		pick->block.size = size;
		node_at(link, node)->address = address;
		atomic_add(&bucket_of(link, address)->live_count, 1);
		ring_commit(link, &pick->note, NOTE_ALLOCATION);
	} else {
		atomic_add(&header->lost_allocations, 1);
	}
	if (node)
		atomic_replace(&node_at(link, node)->state, NODE_BUSY, pick ? NODE_LIVE : NODE_UNUSED);
}

void report_map(word address, word size, struct heap_range remapped)
{
	struct heap_link *link = link_checked();
	if (!link || (remapped.size && !link->has_mapped))
		return;
	if (this_thread.session != link->session)
		thread_meet(link);
	link->has_mapped = true;
	struct heap_pick *pick = thread_begin_pick(link);
	if (pick) {
		pick->block = (struct heap_range){ address, size };
		pick->remapped = remapped;
		ring_commit(link, &pick->note, remapped.size ? NOTE_REMAP : NOTE_MAP);
		return;
	}
	atomic_add(&link_header(link)->lost_allocations, 1);
	report_unmap(address, size);
	if (remapped.size)
		report_unmap((word)remapped.address, (word)remapped.size);
}

void report_unmap(word address, word size)
{
	struct heap_link *link = link_checked();
	if (!link || !link->has_mapped)
		return;
	struct heap_note *note = ring_reserve(link, sizeof(*note) + sizeof(struct heap_range), false);
	if (!note) {
		atomic_add(&link_header(link)->lost_unmaps, 1);
		return;
	}
	*(struct heap_range *)(note + 1) = (struct heap_range){ address, size };
	ring_commit(link, note, NOTE_UNMAP);
}
