/* xassist's end of one process's shared memory. Nothing in it is trusted. See common/heap_channel.h. */
#pragma once

#include <pthread.h>

#include "common/heap_channel.h"
#include "target/dump/process_view.h"

struct heap_reader {
	struct heap_invitation invitation;
	struct heap_header *header;
	uint64_t inode;
	struct process_view view; /* Only of code. It holds for the note that was given last. */
	uint64_t view_hash;
	/* Places in the ring, each at or after the one before. */
	uint32_t tail, usable_end, scanned_end;
	struct buffer listing;        /* Of mappings, as far as it has come. */
	uint64_t listing_holds_until; /* A time, while no end of a whole listing has been met; else 0. */
	bool has_unseen_picks;        /* Up to `scanned_end`. */
	bool is_final, round_is_over;
	uint64_t last_listing_time; /* A process lists its mappings as it exits. */
	bool is_broken;             /* Notes were lost or garbled. */
	uint32_t noticed_frees, noticed_at;
	pthread_t bell_watcher;
	int bell_fd;
	volatile bool is_closing;
};

/* NULL unless the file comes from one whom we invited. `bell_fd` is an eventfd, for when the ring fills. */
struct heap_reader *heap_reader_open(int fd, uint32_t pid, const struct heap_invitation *invitation,
                                     int bell_fd);
/* The library then lies dormant again. Accepts NULL. */
void heap_reader_close(struct heap_reader *reader);

/* In a final round, no note is waited for. */
void heap_reader_begin_round(struct heap_reader *reader, bool is_final);
/* The next free, unmapping or pick of this round, with at least its size; or NULL. */
const struct heap_note *heap_reader_peek(struct heap_reader *reader, enum heap_note_kind *kind,
                                         uint32_t *size);
void heap_reader_consume(struct heap_reader *reader, uint32_t size);
/* After the round's last note. `visit` gets each node that was freed while the ring was full. */
void heap_reader_end_round(struct heap_reader *reader, void (*visit)(void *context, uint32_t node),
                           void *context);

/* Whether the process lives on as another program. */
bool heap_reader_is_abandoned(const struct heap_reader *reader);
