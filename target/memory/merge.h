/* Turns the notes of all watched processes into items, in the order of their times. */
#pragma once

#include "target/memory/watched.h"

/*
 * It also tells of the processes that have ended. Each was checked for that after `checked_at`. That is
 * UINT64_MAX in the last round, where no note is waited for.
 */
void merge_round(struct watched_process *first, uint64_t checked_at);
