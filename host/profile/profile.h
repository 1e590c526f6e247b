/*
 * Samples summed by thread and stack. Its size follows the distinct stacks, not the samples.
 * It points into the pipeline that fed it. A zeroed one is empty.
 */
#pragma once

#include "host/profile/consumer.h"
#include "host/profile/weight.h"

/* What the stacks of one tree have in common. */
struct stack_origin {
	const struct event *event;
	uint32_t pid, tid;
	const char *board, *comm; /* As in a resolved_sample. */
	enum stack_end end;
	struct stack_node *root; /* It has no location. */
	uint32_t cpu;            /* UNKNOWN_CPU unless the profile keeps them apart. */
	struct lineage *process; /* As in a resolved_sample. */
};

struct stack_node {
	const struct stack_node *caller; /* NULL for a root. */
	const struct location *location;
	const struct stack_origin *origin;
	struct stack_node *last_callee; /* Most often the next one too. */
	uint64_t samples, period;       /* Of the samples whose innermost frame this is. */
	double squares;                 /* The sum of their squared periods. */
	double variance;                /* Of `period`, where that is an estimate of the heap. */
};

struct profile {
	bool keeps_cpus_apart;           /* Set it before the first sample. */
	VEC(struct stack_node *) stacks; /* The nodes that have samples, in the order first seen. */
	struct map threads;              /* By pid and tid together, and name. */
	struct map origins;              /* By thread, and event, CPU and end together. */
	struct map nodes;                /* By caller and location. */
};

struct consumer profile_consumer(struct profile *profile);
/* The node of its innermost frame. The sample is not added. */
struct stack_node *profile_node_of(struct profile *profile, const struct resolved_sample *sample);
void profile_free(struct profile *profile);
#define AUTO_PROFILE __attribute__((cleanup(profile_free)))

struct heap_ledger;

/* One event of a profile, and what to sum of it. */
struct selection {
	const struct overview *overview;
	const struct profile *profile;
	const struct event *event;
	const struct weight *weight;
	const struct heap_ledger *heap; /* NULL unless the weight is of the heap. */
	bool has_other_events;          /* Every one that the filter passes, but for those of scheduling. */
};

static inline bool is_selected(const struct selection *selection, const struct stack_node *stack)
{
	const struct event *event = stack->origin->event;
	return event == selection->event ||
	       (selection->has_other_events && !event_kind_is_scheduling(event->info.kind));
}

static inline uint64_t sample_weight(const struct resolved_sample *sample, const struct weight *weight)
{
	bool is_heaps_own = sample->event->is_replayed && sample->event->info.kind == EVENT_HEAP;
	return is_heaps_own ? sample->raw->period : weigh(weight, 1, sample->raw->period);
}

static inline uint64_t stack_weight(const struct stack_node *stack, const struct weight *weight)
{
	return weigh(weight, stack->samples, stack->period);
}
