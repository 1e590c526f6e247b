/* Writes heap records. Each needs no other: it has its own mappings, and each of its stacks once. */
#pragma once

#include "common/plan.h"
#include "target/memory/watched.h"

void batch_start(uint64_t event_index, const struct event_request *event);

/* An item with a time, and its numbers. A time that is not in order is moved. */
void batch_item(const struct watched_process *process, enum heap_item kind, uint64_t time,
                const uint64_t *numbers, size_t count);
#define BATCH_ITEM(process, kind, time, ...)                                                                 \
	batch_item(process, kind, time, (const uint64_t[]){ __VA_ARGS__ },                                   \
	           ARRAY_LEN(((const uint64_t[]){ __VA_ARGS__ })))

/* `note_size` is the whole pick's. Only the words that a sample may hold are kept. */
void batch_allocation(const struct watched_process *process, const struct heap_pick *pick, uint32_t note_size,
                      uint64_t block, uint64_t size);

/* Sends what it has, if that is older than `age`. False once the agent has gone. */
bool batch_flush(uint64_t age);
