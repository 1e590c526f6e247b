/* Pairs the entries of --latency functions with their returns, thread by thread. A zeroed one is empty. */
#pragma once

#include "host/profile/consumer.h"

struct timed_function {
	const char *name;
	VEC(uint64_t) durations; /* In ns, in the order of the returns. */
	/* Calls that began before the recording or outlasted it, were left by longjmp, or met a loss. */
	uint64_t unpaired_entries, unpaired_returns;
};

struct call {
	const struct timed_function *function;
	uint32_t pid, tid;
	const char *comm;
	uint64_t start, duration;
	const char *arguments; /* "NAME=VALUE ...", escaped. */
};

struct calls {
	/* Or NULL. Gets each call as it returns. */
	bool (*on_call)(void *context, const struct call *call, struct error *err);
	void *context;

	VEC(struct timed_function *) functions; /* In the order in which they were asked for. */
	struct map by_event;
	struct map threads; /* The open calls that the kernel's return probe will end, as a stack for each. */
	struct map by_start; /* Those that the agent pairs. */
};

/* It ignores all but the events of --latency. */
struct consumer calls_consumer(struct calls *calls);
/* Counts the calls that are still open as unpaired. */
void calls_finish(struct calls *calls);
void calls_free(struct calls *calls);
#define AUTO_CALLS __attribute__((cleanup(calls_free)))

bool event_is_latency_probe(const struct event *event);
