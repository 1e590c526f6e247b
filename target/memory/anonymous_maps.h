/* Follows a process's anonymous mappings, so that no address of theirs need leave the board. */
#pragma once

#include "target/memory/watched.h"

/* These write the items that follow from a note. */
void anonymous_maps_take_pick(struct watched_process *process, const struct heap_pick *pick,
                              uint32_t note_size, bool is_remap);
/* Returns whether any of the range was known. */
bool anonymous_maps_unmap(struct watched_process *process, struct heap_range range, uint64_t time);
