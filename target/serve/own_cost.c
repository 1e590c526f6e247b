#include "target/serve/own_cost.h"

#include <time.h>

#include "common/io.h"
#include "target/base/procfs.h"

/* The id that clock_getcpuclockid gives. Any user may read any process's. */
static uint64_t cpu_time_of(uint32_t pid)
{
	struct timespec time = { 0 };
	clock_gettime((clockid_t)(~pid << 3 | 2), &time);
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static void read_times(uint32_t server_pid, uint64_t times[COST_COUNT])
{
	times[COST_ELAPSED] = monotonic_ns();
	times[COST_AGENT] = cpu_time_of(0);
	times[COST_SERVER] = server_pid ? cpu_time_of(server_pid) : 0;
}

void own_cost_start(struct own_cost *cost)
{
	cost->server_pid = procfs_find_server();
	read_times(cost->server_pid, cost->times);
}

void own_cost_tell(const struct own_cost *cost, struct buffer *out)
{
	uint64_t times[COST_COUNT];
	uint8_t storage[10 * COST_COUNT];
	struct buffer payload = buffer_fixed(storage, sizeof(storage));
	read_times(cost->server_pid, times);
	times[COST_SERVER] += cost->server_pid != 0; /* 0 would mean that there is none. */
	for (size_t i = 0; i < COST_COUNT; i++)
		buffer_varint(&payload, times[i] - MIN_OF(times[i], cost->times[i]));
	frame_write(out, FRAME_COST, payload.data, payload.size);
}
