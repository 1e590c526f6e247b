/* Keeps the CPU busy inside the calling function itself. */
#pragma once

#include <time.h>

#define CALLED __attribute__((noinline, used))

static volatile unsigned busy_sink;

static long long now_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

#define busy_for_ms(ms)                                                                                      \
	for (long long busy_until = now_us() + (ms) * 1000LL; now_us() < busy_until;)                        \
		for (unsigned busy_round = 0; busy_round < 50000; busy_round++)                              \
	busy_sink += busy_round
