/* The records of a pack, as docs/internals/pack-format.md specifies them. One description both writes and
 * reads each.
 */
#pragma once

#include "host/recording/recording.h"

struct pack_coder;

struct pack_coder *pack_coder_new(void);
void pack_coder_free(struct pack_coder *coder);

/* Appends the entry's record; nothing for a kind of entry that a pack does not hold. */
void pack_encode(struct pack_coder *coder, const struct entry *entry, struct buffer *out);

enum pack_decoded {
	PACK_ENTRY, /* Valid until the next call. */
	PACK_SKIPPED,
	PACK_MALFORMED,
	PACK_TOO_NEW,
};

enum pack_decoded pack_decode(struct pack_coder *coder, struct cursor *records, struct entry *entry);
