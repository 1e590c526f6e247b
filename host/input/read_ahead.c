#include "host/input/read_ahead.h"

#include "host/base/thread.h"
#include "host/input/entry_batch.h"

#define BATCH_COUNT 4

struct queue {
	struct entry_source source;
	struct entry_batch batches[BATCH_COUNT];
	bool source_succeeded;
	struct error source_error;

	pthread_mutex_t lock; /* Guards the rest. Each count is changed by one thread only. */
	pthread_cond_t changed;
	size_t filled, emptied;
	bool source_has_ended, sink_has_failed;
};

static void announce_and_unlock(struct queue *queue)
{
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
}

/* Hands over the batch that was being filled. Returns whether to fill another. */
static bool hand_over(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->filled++;
	pthread_cond_signal(&queue->changed);
	while (queue->filled - queue->emptied == BATCH_COUNT && !queue->sink_has_failed)
		pthread_cond_wait(&queue->changed, &queue->lock);
	bool is_wanted = !queue->sink_has_failed;
	pthread_mutex_unlock(&queue->lock);
	return is_wanted;
}

static bool enqueue(void *context, const struct entry *entry, struct error *err)
{
	struct queue *queue = context;
	while (!entry_batch_add(&queue->batches[queue->filled % BATCH_COUNT], entry))
		if (!hand_over(queue))
			return error_set(err, "the reading was stopped");
	return true;
}

static void *fill(void *context)
{
	struct queue *queue = context;
	queue->source_succeeded = queue->source.read(
		queue->source.context, (struct entry_sink){ enqueue, queue }, &queue->source_error);
	pthread_mutex_lock(&queue->lock);
	queue->filled++;
	queue->source_has_ended = true;
	announce_and_unlock(queue);
	return NULL;
}

/* NULL after the last. */
static struct entry_batch *next_batch(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (queue->emptied == queue->filled && !queue->source_has_ended)
		pthread_cond_wait(&queue->changed, &queue->lock);
	bool has_one = queue->emptied < queue->filled;
	pthread_mutex_unlock(&queue->lock);
	return has_one ? &queue->batches[queue->emptied % BATCH_COUNT] : NULL;
}

static bool empty(struct queue *queue, struct entry_sink sink, struct error *err)
{
	bool ok = true;
	for (struct entry_batch *batch; ok && (batch = next_batch(queue));) {
		ok = entry_batch_deliver(batch, sink, err);
		pthread_mutex_lock(&queue->lock);
		queue->emptied++;
		queue->sink_has_failed = !ok;
		announce_and_unlock(queue);
	}
	return ok;
}

bool read_ahead(struct entry_source source, struct entry_sink sink, struct error *err)
{
	struct queue queue = { .source = source,
		               .lock = PTHREAD_MUTEX_INITIALIZER,
		               .changed = PTHREAD_COND_INITIALIZER };
	pthread_t thread;
	if (!thread_start(&thread, fill, &queue))
		return source.read(source.context, sink, err);
	bool sink_succeeded = empty(&queue, sink, err);
	pthread_join(thread, NULL);
	for (size_t i = 0; i < BATCH_COUNT; i++)
		entry_batch_free(&queue.batches[i]);
	if (sink_succeeded && !queue.source_succeeded)
		*err = queue.source_error;
	return sink_succeeded && queue.source_succeeded;
}
