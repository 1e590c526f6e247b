#include "target/perf/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* In a sample: the header, identifier, ip, and pid with tid come first. Other records end in time,
 * identifier. */
#define SAMPLE_TIME_OFFSET 32
#define TRAILER_TIME_FROM_END 16

bool ring_connect(const struct ring *ring, int event_fd)
{
	return perf_control(event_fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)ring->fd);
}

static size_t page_size(void)
{
	return (size_t)getpagesize();
}

bool ring_open(struct ring *ring, int cpu, size_t size, size_t enough)
{
	/* An idle event on ourselves owns the ring. One on a watched thread would report a hang-up when that
	 * ends. */
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.watermark = 1,
		.wakeup_watermark = (uint32_t)enough,
	};
	int fd = perf_open(&attr, 0, cpu);
	if (fd < 0)
		return false;
	uint8_t *memory = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		close(fd);
		errno = ENOMEM; /* The kernel says EPERM for the limit on locked memory. */
		return false;
	}
	*ring = (struct ring){
		.fd = fd,
		.cpu = cpu,
		.control = (struct perf_event_mmap_page *)memory,
		.data = memory + page_size(),
		.size = size,
	};
	return true;
}

void ring_close(struct ring *ring)
{
	if (!ring->control)
		return;
	munmap(ring->control, page_size() + ring->size);
	close(ring->fd);
	*ring = (struct ring){ 0 };
}

/* The kernel's own counters are longs, so one word is all that it writes, and all that we need to read whole.
 */
static unsigned long *low_word(__u64 *counter)
{
	return (unsigned long *)counter;
}

/*
 * linux/perf_event.h asks for a read barrier between loading the head and reading records, and for those
 * reads to be done before the tail is stored. An acquire here and a release in ring_pop are just that.
 */
static uint64_t kernels_head(const struct ring *ring)
{
	unsigned long head = __atomic_load_n(low_word(&ring->control->data_head), __ATOMIC_ACQUIRE);
	return ring->tail + (head - (unsigned long)ring->tail);
}

void ring_refresh(struct ring *ring)
{
	uint64_t head = kernels_head(ring);
	if (head != ring->head)
		ring->was_last_full = head - ring->tail + RING_RECORD_MAX_SIZE > ring->size;
	ring->head = head;
}

/* Records are aligned to 8 bytes, so such a word never wraps. */
static uint64_t word_at(const struct ring *ring, size_t offset)
{
	uint64_t word;
	memcpy(&word, ring->data + (((size_t)ring->tail + offset) & (ring->size - 1)), sizeof(word));
	return word;
}

static struct perf_event_header front_header(const struct ring *ring)
{
	struct perf_event_header header;
	uint64_t word = word_at(ring, 0);
	memcpy(&header, &word, sizeof(header));
	return header;
}

uint64_t ring_next_time(const struct ring *ring)
{
	if (ring->tail == ring->head)
		return UINT64_MAX;
	struct perf_event_header header = front_header(ring);
	bool is_sample = header.type == PERF_RECORD_SAMPLE;
	return word_at(ring, is_sample ? SAMPLE_TIME_OFFSET : (size_t)header.size - TRAILER_TIME_FROM_END);
}

struct cursor ring_front(const struct ring *ring, uint8_t scratch[RING_RECORD_MAX_SIZE])
{
	size_t size = front_header(ring).size, start = (size_t)ring->tail & (ring->size - 1);
	size_t before_wrap = ring->size - start;
	if (size <= before_wrap)
		return cursor_over(ring->data + start, size);
	memcpy(scratch, ring->data + start, before_wrap);
	memcpy(scratch + before_wrap, ring->data, size - before_wrap);
	return cursor_over(scratch, size);
}

void ring_pop(struct ring *ring)
{
	size_t size = front_header(ring).size;
	ring->tail = size && size <= ring->head - ring->tail ? ring->tail + size : ring->head;
	__atomic_store_n(low_word(&ring->control->data_tail), (unsigned long)ring->tail, __ATOMIC_RELEASE);
}

/* A ring is at its fullest just before a pop. */
bool ring_pop_watching(struct ring *ring, size_t largest)
{
	uint64_t head = kernels_head(ring);
	if (head - ring->tail + largest >= ring->size) {
		ring->doubt_start = ring->doubt_start ?: head;
		ring->doubt_end = head;
	}
	ring_pop(ring);
	if (!ring->doubt_start || ring->tail < ring->doubt_start)
		return false;
	if (ring->tail >= ring->doubt_end)
		ring->doubt_start = 0;
	return true;
}
