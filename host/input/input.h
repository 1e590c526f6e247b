/* Opens a recording of any format, which it tells by the first bytes. */
#pragma once

#include "host/recording/recording.h"

/*
 * Reads the file at `path`, or stdin for "-". A damaged file gives all that can be read, and succeeds.
 * It fails for a file with nothing readable, or one that needs a later release.
 * The store, which may be NULL, supplies what a perf.data leaves out.
 */
bool recording_read(const char *path, struct store *store, struct entry_sink sink,
                    struct recording_facts *facts, struct error *err);
