/* Turns the notes of all watched processes into items, in the order of their times. */
#pragma once

#include "target/memory/watched.h"

/* It also tells of the processes that have ended. In the last round, no note is waited for. */
void merge_round(struct watched_process *first, bool is_last);
