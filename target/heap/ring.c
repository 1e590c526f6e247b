#include "target/heap/ring.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "common/atomic.h"
#include "common/util.h"

#define MONOTONIC_CLOCK 1
#define MAPS_CHUNK_SIZE 4096

/* In every C library, the plain symbol has times of one word. */
extern int read_clock(int clock, long time[2]) __asm__("clock_gettime");

static volatile uint32_t is_copying_mappings;

static uint32_t used_size(const struct heap_link *link, uint32_t tail, uint32_t head)
{
	if ((head ^ tail) & 1)
		tail = (tail | (link->invitation.ring_size - 1)) + 1;
	return (head & ~1U) - (tail & ~1U);
}

void *ring_reserve(struct heap_link *link, uint32_t size, bool is_pick)
{
	const uint32_t capacity = link->invitation.ring_size;
	struct heap_header *header = link_header(link);
	uint32_t offset, padding;
	size = (size + HEAP_NOTE_ALIGNMENT - 1) / HEAP_NOTE_ALIGNMENT * HEAP_NOTE_ALIGNMENT;
	for (;;) {
		uint32_t tail = header->tail;
		atomic_barrier();
		uint32_t head = header->head;
		offset = head & (capacity - 2);
		padding = offset + size > capacity ? capacity - offset : 0;
		bool fits = used_size(link, tail, head) + padding + size <=
		            capacity - (is_pick ? capacity / 4 : 0);
		if (fits && atomic_replace(&header->head, head, head + padding + size))
			break;
		if (!fits && tail == header->tail)
			return NULL;
	}
	char *ring = (char *)header + heap_ring_offset(&link->invitation);
	if (padding)
		((struct heap_note *)(ring + offset))->tag = padding | (uint32_t)NOTE_PADDING
		                                                               << HEAP_NOTE_KIND_SHIFT;
	struct heap_note *note = (struct heap_note *)(ring + (padding ? 0 : offset));
	note->tag = size;
	long time[2];
	read_clock(MONOTONIC_CLOCK, time);
	note->time = (uint64_t)(uint32_t)time[0] * (uint32_t)NS_PER_S + (uint32_t)time[1];
	return note;
}

void ring_wake_reader(struct heap_link *link)
{
	struct heap_header *header = link_header(link);
	if (!link_may_make_calls(link) || !atomic_replace(&header->bell_is_armed, true, false))
		return;
	atomic_add(&header->bell, 1);
	system_call(SYS_futex, (word)&header->bell, FUTEX_WAKE, 1);
}

void ring_commit(struct heap_link *link, struct heap_note *note, enum heap_note_kind kind)
{
	const struct heap_header *header = link_header(link);
	atomic_barrier();
	note->tag |= (uint32_t)kind << HEAP_NOTE_KIND_SHIFT;
	if (header->bell_is_armed && used_size(link, header->tail, header->head) >= HEAP_BELL_LEVEL)
		ring_wake_reader(link);
}

bool ring_begin_mappings(struct heap_link *link)
{
	if (!atomic_replace(&is_copying_mappings, false, true))
		return false;
	if (!link_may_make_calls(link))
		return true;
	long fd = system_call(SYS_openat, (word)AT_FDCWD, (word) "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	for (struct heap_note *note;
	     fd >= 0 && (note = ring_reserve(link, sizeof(*note) + MAPS_CHUNK_SIZE, true));) {
		long size = system_call(SYS_read, (word)fd, note + 1, (word)MAPS_CHUNK_SIZE);
		note->number = (uint32_t)MAX_OF(size, 0);
		ring_commit(link, note, size < 0 ? NOTE_PADDING : NOTE_MAPS);
		if (size <= 0)
			break;
	}
	system_call(SYS_close, (word)fd);
	return true;
}

void ring_end_mappings(struct heap_link *link)
{
	struct heap_note *note = link->session ? ring_reserve(link, sizeof(*note), false) : NULL;
	if (note)
		ring_commit(link, note, NOTE_MAPS_END);
	atomic_replace(&is_copying_mappings, true, false);
}

void ring_forget_other_threads(void)
{
	is_copying_mappings = false;
}
