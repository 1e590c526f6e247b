/* Loads the program that the host compiled from a probe's condition. */
#pragma once

#include "common/error.h"

/* Attaches it to the probe behind a perf event, for every CPU and thread, until that event is closed. */
bool bpf_filter_attach(int event_fd, const uint8_t *instructions, size_t size, struct error *err);
/* Loads a filter that does nothing, and returns its descriptor; or -1 with errno. */
int bpf_filter_load_trial(bool reads_memory);
