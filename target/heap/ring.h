/* Writes notes into the shared ring. Any thread or signal handler may, and none ever waits. */
#pragma once

#include "target/heap/link.h"

#pragma GCC visibility push(hidden)

/* NULL if there is no room. Picks leave the last quarter to the rest. The note has its time. */
void *ring_reserve(struct heap_link *link, uint32_t size, bool is_pick);
void ring_commit(struct heap_link *link, struct heap_note *note, enum heap_note_kind kind);

void ring_wake_reader(struct heap_link *link);

/*
 * The first copies the process's mappings, which hold for all that is picked before the second. It returns
 * false, and the second must not follow, if another thread or an outer call is between the two.
 */
bool ring_begin_mappings(struct heap_link *link);
void ring_end_mappings(struct heap_link *link);

/* After a fork. */
void ring_forget_other_threads(void);

#pragma GCC visibility pop
