#include "target/memory/heap_reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "arch/agent.h"
#include "common/atomic.h"
#include "common/checksum.h"
#include "common/format/record_kinds.h"
#include "common/io.h"
#include "target/base/small_libc.h"
#include "target/base/text_file.h"

#define LONGEST_LISTING (4 * MIB)
#define LONGEST_UNLOADING NS_PER_S
#define WATCHER_STACK_SIZE (16 * KIB)
#define GET_SEALS 1034
#define SEAL_SHRINK 2

/* A futex cannot be polled. */
static void *watch_bell(void *context)
{
	struct heap_reader *reader = context;
	for (;;) {
		uint32_t rings = reader->header->bell;
		atomic_barrier();
		if (reader->is_closing)
			return NULL;
		write_all(reader->bell_fd, &(uint64_t){ 1 }, sizeof(uint64_t));
		syscall(SYS_futex, &reader->header->bell, FUTEX_WAIT, rings, NULL);
	}
}

static bool start_watching_bell(struct heap_reader *reader)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, WATCHER_STACK_SIZE);
	return !pthread_create(&reader->bell_watcher, &small, watch_bell, reader);
}

struct heap_reader *heap_reader_open(int fd, uint32_t pid, const struct heap_invitation *invitation,
                                     int bell_fd)
{
	struct heap_header given;
	struct stat status;
	int seals = fcntl(fd, GET_SEALS);
	if (seals < 0 || !(seals & SEAL_SHRINK) || fstat(fd, &status) != 0)
		return NULL;
	const struct register_table *registers = NULL;
	if (status.st_size == heap_shared_size(invitation) && read_exactly_at(fd, &given, sizeof(given), 0) &&
	    !memcmp(&given.invitation, invitation, sizeof(*invitation)))
		registers = given.word_size == agent_registers->word_size ? agent_registers
		                                                          : agent_threads.compat;
	struct heap_reader *reader = registers ? table_alloc(sizeof(*reader)) : NULL;
	void *memory =
		reader ? mmap(NULL, heap_shared_size(invitation), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
		       : MAP_FAILED;
	if (memory != MAP_FAILED) {
		*reader = (struct heap_reader){
			*invitation, memory, status.st_ino,
			.view = { pid, .tid = pid, .registers = registers, .memory = -1 }, .bell_fd = bell_fd
		};
		if (start_watching_bell(reader))
			return reader;
		munmap(memory, heap_shared_size(invitation));
	}
	free(reader);
	syscall(SYS_write, fd, &(struct heap_header){ 0 }, sizeof(struct heap_header));
	return NULL;
}

void heap_reader_close(struct heap_reader *reader)
{
	if (!reader)
		return;
	reader->is_closing = true;
	atomic_add(&reader->header->bell, 1);
	syscall(SYS_futex, &reader->header->bell, FUTEX_WAKE, INT32_MAX);
	pthread_join(reader->bell_watcher, NULL);
	reader->header->is_open = false;
	madvise(reader->header, heap_shared_size(&reader->invitation), MADV_REMOVE);
	munmap(reader->header, heap_shared_size(&reader->invitation));
	process_view_close(&reader->view);
	buffer_free(&reader->listing);
	free(reader);
}

struct view_reading {
	struct process_view view;
	uint64_t hash, wanted_inode;
	bool has_shared_memory;
};

static bool take_mapping(void *context, const struct mapping_report *report)
{
	struct view_reading *reading = context;
	reading->has_shared_memory |= report->inode == reading->wanted_inode && path_is_memfd(report->path);
	if (report->permissions[2] != 'x' || report->start < reading->view.code_end ||
	    report->end <= report->start)
		return true;
	const uint64_t numbers[] = { report->start, report->end, report->file_offset, report->inode };
	reading->hash = fnv_update(reading->hash, numbers, sizeof(numbers));
	return view_add_mapping(&reading->view, report);
}

static struct view_reading begin_view(const struct heap_reader *reader)
{
	const struct process_view *old = &reader->view;
	return (struct view_reading){ { old->pid, .tid = old->tid, .registers = old->registers,
		                        .memory = -1 },
		                      FNV_START,
		                      reader->inode,
		                      false };
}

static struct view_reading read_present_view(const struct heap_reader *reader)
{
	struct view_reading reading = begin_view(reader);
	procfs_each_mapping_of_any_kind(reader->view.pid, take_mapping, &reading);
	return reading;
}

/* Without the shared memory, it is of a process that has ended or become another program. */
static void use_view(struct heap_reader *reader, struct view_reading *reading)
{
	if (!reading->has_shared_memory || reading->hash == reader->view_hash) {
		process_view_close(&reading->view);
		return;
	}
	process_view_close(&reader->view);
	reader->view = reading->view;
	reader->view_hash = reading->hash;
}

static bool lacks_shared_memory(const struct heap_reader *reader)
{
	struct view_reading reading = read_present_view(reader);
	process_view_close(&reading.view);
	return reading.view.code_end && !reading.has_shared_memory;
}

bool heap_reader_is_abandoned(const struct heap_reader *reader)
{
	/* A death cuts the first listing short, and leaves the second empty. */
	for (int listing = 0; listing < 2; listing++)
		if (!lacks_shared_memory(reader))
			return false;
	return true;
}

static void take_listing(struct heap_reader *reader, const struct heap_note *note, uint32_t size)
{
	uint32_t length = note->number;
	if (length && length <= size - sizeof(*note) && reader->listing.size < LONGEST_LISTING)
		buffer_bytes(&reader->listing, note + 1, length);
	if (length)
		return;
	struct view_reading reading = begin_view(reader);
	if (reader->listing.size && !reader->listing.failed)
		each_mapping_in((char *)buffer_text(&reader->listing), take_mapping, &reading);
	use_view(reader, &reading);
	buffer_free(&reader->listing);
	reader->listing_holds_until = monotonic_ns() + LONGEST_UNLOADING;
}

/* NULL if it is not finished, or cannot be a note. */
static struct heap_note *note_at(struct heap_reader *reader, uint32_t place, enum heap_note_kind *kind,
                                 uint32_t *size)
{
	uint32_t offset = place & (reader->invitation.ring_size - 2);
	struct heap_note *note =
		(void *)((char *)reader->header + heap_ring_offset(&reader->invitation) + offset);
	uint32_t tag = note->tag;
	atomic_barrier();
	*kind = (enum heap_note_kind)(tag >> HEAP_NOTE_KIND_SHIFT);
	*size = tag & ((1U << HEAP_NOTE_KIND_SHIFT) - 1);
	if (*kind == NOTE_UNFINISHED && !reader->is_final)
		return NULL;
	reader->is_broken |=
		!*size || *size % HEAP_NOTE_ALIGNMENT || *size > reader->invitation.ring_size - offset;
	return reader->is_broken ? NULL : note;
}

/* Looks ahead for the library's own copy of the mappings. Returns whether it stopped at the end of one. */
static bool scan(struct heap_reader *reader)
{
	enum heap_note_kind kind;
	uint32_t size, head = reader->header->head;
	for (const struct heap_note *note;
	     reader->scanned_end != head &&
	     reader->scanned_end - reader->tail < reader->invitation.ring_size &&
	     (note = note_at(reader, reader->scanned_end, &kind, &size));) {
		reader->scanned_end += size;
		if (kind == NOTE_MAPS)
			reader->last_listing_time = note->time;
		reader->has_unseen_picks |= kind >= NOTE_ALLOCATION;
		if (kind == NOTE_MAPS)
			take_listing(reader, note, size);
		if (kind == NOTE_MAPS_END) {
			buffer_free(&reader->listing);
			reader->listing_holds_until = 0;
			return true;
		}
	}
	return false;
}

/* What /proc says now holds for earlier notes only if no library was closed in between. */
static void find_usable_notes(struct heap_reader *reader)
{
	bool met_end = scan(reader);
	uint32_t end = reader->scanned_end;
	if (!met_end && reader->has_unseen_picks && monotonic_ns() >= reader->listing_holds_until) {
		struct view_reading present = read_present_view(reader);
		reader->has_unseen_picks = false;
		met_end = scan(reader);
		present.has_shared_memory &= !met_end && monotonic_ns() >= reader->listing_holds_until;
		use_view(reader, &present);
	}
	reader->usable_end = met_end ? reader->scanned_end : end;
	reader->has_unseen_picks &= reader->usable_end != reader->scanned_end;
	reader->round_is_over = !met_end;
}

static struct heap_node *nodes_of(const struct heap_reader *reader, size_t *count)
{
	uint32_t used = reader->header->used_nodes;
	*count = MIN_OF(used, reader->invitation.node_count);
	return (void *)((char *)reader->header + heap_nodes_offset(&reader->invitation));
}

void heap_reader_begin_round(struct heap_reader *reader, bool is_final)
{
	reader->is_final = is_final;
	reader->round_is_over = false;
	atomic_replace(&reader->header->bell_is_armed, false, true);
	if (!reader->header->late_frees)
		return;
	size_t count;
	struct heap_node *nodes = nodes_of(reader, &count);
	for (size_t i = 0; i < count; i++)
		if (nodes[i].state == NODE_FREED)
			reader->noticed_frees += atomic_replace(&nodes[i].state, NODE_FREED, NODE_NOTICED);
	reader->noticed_at = reader->header->head;
}

const struct heap_note *heap_reader_peek(struct heap_reader *reader, enum heap_note_kind *kind,
                                         uint32_t *size)
{
	for (;;) {
		if (reader->tail == reader->usable_end && !reader->round_is_over)
			find_usable_notes(reader);
		const struct heap_note *note =
			reader->tail == reader->usable_end ? NULL : note_at(reader, reader->tail, kind, size);
		reader->is_broken |= note && *size > reader->usable_end - reader->tail;
		if (!note || reader->is_broken)
			return NULL;
		if (*kind == NOTE_FREE || (*kind == NOTE_UNMAP && *size > sizeof(*note)) ||
		    (*kind >= NOTE_ALLOCATION && *size >= sizeof(struct heap_pick)))
			return note;
		heap_reader_consume(reader, *size);
	}
}

void heap_reader_consume(struct heap_reader *reader, uint32_t size)
{
	uint32_t offset = reader->tail & (reader->invitation.ring_size - 2);
	memset((char *)reader->header + heap_ring_offset(&reader->invitation) + offset, 0, size);
	atomic_barrier();
	reader->header->tail = reader->tail += size;
}

static void rewind_if_empty(struct heap_reader *reader)
{
	uint32_t last = reader->invitation.ring_size - 1;
	uint32_t start = ((reader->tail | last) + 1) | (~reader->tail & 1);
	if (reader->tail & (last - 1) && atomic_replace(&reader->header->head, reader->tail, start))
		reader->header->tail = reader->tail = reader->usable_end = reader->scanned_end = start;
}

void heap_reader_end_round(struct heap_reader *reader, void (*visit)(void *context, uint32_t node),
                           void *context)
{
	/* Only now is each one's allocation sure to have been read. */
	if (reader->noticed_frees && (int32_t)(reader->tail - reader->noticed_at) >= 0) {
		size_t count;
		struct heap_node *nodes = nodes_of(reader, &count);
		for (size_t i = 0; i < count; i++)
			if (nodes[i].state == NODE_NOTICED &&
			    atomic_replace(&nodes[i].state, NODE_NOTICED, NODE_UNUSED))
				visit(context, (uint32_t)i + 1);
		atomic_add(&reader->header->late_frees, -(int32_t)reader->noticed_frees);
		reader->noticed_frees = 0;
	}
	rewind_if_empty(reader);
}
