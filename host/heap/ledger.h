/*
 * Follows a recording's picked blocks, and makes the samples of the heap's four weights. Its memory follows
 * the live blocks and the distinct stacks of each process.
 */
#pragma once

#include "host/heap/timeline.h"
#include "host/profile/profile.h"

/* What some picked blocks stand for. */
struct heap_amount {
	int64_t bytes, samples;
	double variance; /* Of the bytes. */
	double count, count_variance;
};

struct heap_process;

/* One stack of one thread. */
struct heap_site {
	const struct stack_node *stack;
	struct heap_process *process;
	struct heap_amount allocated;
	struct heap_amount live;    /* What its process had not freed as it ended stays here. */
	struct heap_amount at_peak; /* See `peak_number`. */
	uint64_t peak_number;       /* `at_peak` is out of date unless this is the ledger's. */
	uint64_t counted_calls;     /* In the samples that were given so far. */
	uint64_t last_time;
	struct heap_timeline growth; /* Of `live`, if the ledger keeps trends. */
};

struct heap_process {
	size_t input;
	uint32_t pid;
	uint64_t start, end; /* Elapsed. It has ended, or its recording has, unless `end` is 0. */
	int64_t live_bytes, most_bytes;
	bool has_ended;
	struct map blocks; /* By number. */
	VEC(struct heap_site *) sites;
};

/* Set the first three, and zero the rest. */
struct heap_ledger {
	/* Gets the samples. Those of live and peak memory come at the end of each input. */
	void (*give)(void *context, enum heap_measure measure, const struct resolved_sample *sample);
	void *context;
	bool keeps_trends;

	struct event event; /* Of those samples. It is zeroed until there is an input to describe it by. */
	VEC(struct heap_process *) processes;
	uint64_t doubted_bytes;     /* Live blocks whose frees may have been lost. They are left out. */
	struct heap_timeline level; /* Of the bytes held, in the last input. */
	int64_t held, peak;         /* The same. */
	uint64_t peak_time, peak_number;

	const struct overview *overview;
	struct profile stacks;
	struct map living, sites; /* By pid; and by process and stack. */
	size_t first_of_input;
	frame_list frames;
};

/* It ignores all but the heap's samples and entries. */
struct consumer ledger_consumer(struct heap_ledger *ledger);
/* Gives the samples of HEAP_LIVE or HEAP_PEAK as they are so far. */
void ledger_give_held(struct heap_ledger *ledger, enum heap_measure measure);
void ledger_free(struct heap_ledger *ledger);

/* Once its input has ended. */
struct heap_amount heap_site_amount(const struct heap_site *site, enum heap_measure measure);
void heap_amount_add(struct heap_amount *sum, const struct heap_amount *part);
