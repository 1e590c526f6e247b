/* Entries of a .xrec, with copies of all that they point at. A zeroed one is empty. */
#pragma once

#include "host/base/vec.h"
#include "host/recording/recording.h"

struct entry_batch {
	VEC(struct entry) entries;
	uint8_t *room;
	size_t used, size;
};

/* False if the batch is too full for it, which an empty one never is. */
bool entry_batch_add(struct entry_batch *batch, const struct entry *entry);
/* Leaves it empty, even if the sink fails. */
bool entry_batch_deliver(struct entry_batch *batch, struct entry_sink sink, struct error *err);
void entry_batch_free(struct entry_batch *batch);
