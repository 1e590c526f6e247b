#include "host/perf_data/page_loader.h"

#include <sys/mman.h>

/* MADV_POPULATE_READ, of Linux 5.14, is newer than some headers that we build with. */
#define POPULATE_FOR_READING 22
/* The reader cannot map memory while a piece is being entered. */
#define PIECE_SIZE (512 * KIB)
/* Further on, pages might be evicted again before the reader is there. */
#define MOST_LOADED (1024 * MIB)

static void *load(void *context)
{
	struct page_loader *loader = context;
	size_t size = MIN_OF(loader->size, MOST_LOADED);
	for (size_t done = 0; done < size && !atomic_load(&loader->must_stop); done += PIECE_SIZE)
		if (madvise(loader->bytes + done, MIN_OF(size - done, PIECE_SIZE), POPULATE_FOR_READING) != 0)
			break;
	return NULL;
}

void page_loader_start(struct page_loader *loader)
{
	loader->has_started = loader->size > PIECE_SIZE && thread_start(&loader->thread, load, loader);
}

void page_loader_stop(struct page_loader *loader)
{
	atomic_store(&loader->must_stop, true);
	if (loader->has_started)
		pthread_join(loader->thread, NULL);
}
