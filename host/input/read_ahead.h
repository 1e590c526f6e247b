/* Decodes on a second thread, while the first unwinds and names what came before. */
#pragma once

#include "host/recording/recording.h"

/* It must share nothing with the sink, and gives no entries of a pack or of perf's own. */
struct entry_source {
	bool (*read)(void *context, struct entry_sink sink, struct error *err);
	void *context;
};

/*
 * As source.read. `sink` gets the same entries in the same order, on the calling thread, but in batches: so
 * this is not for input that is still arriving.
 */
bool read_ahead(struct entry_source source, struct entry_sink sink, struct error *err);
