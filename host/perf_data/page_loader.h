/* Enters a mapped file's pages on a second thread, so that the reader does not stop for each few. */
#pragma once

#include <stdatomic.h>

#include "common/util.h"
#include "host/base/thread.h"

/* Set the first two, and zero the rest. It only saves time, so nothing fails. */
struct page_loader {
	uint8_t *bytes;
	size_t size;

	pthread_t thread;
	bool has_started;
	atomic_bool must_stop;
};

void page_loader_start(struct page_loader *loader);
/* Before the file is unmapped. */
void page_loader_stop(struct page_loader *loader);
