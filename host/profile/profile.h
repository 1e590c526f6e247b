/*
 * Samples summed by thread and stack. Its size follows the distinct stacks, not the samples.
 * It points into the pipeline that fed it. A zeroed one is empty.
 */
#pragma once

#include "host/profile/pipeline.h"

enum weight {
	WEIGHT_PERIOD,
	WEIGHT_SAMPLES,
	/* For these, host/history/replay.h makes samples whose periods are the times. */
	WEIGHT_OFF_CPU,
	WEIGHT_WALL,
};

extern const char *const weight_names[]; /* Ends with NULL. */

static inline const char *weight_name(enum weight weight)
{
	return weight_names[weight];
}

static inline bool weight_needs_switches(enum weight weight)
{
	return weight >= WEIGHT_OFF_CPU;
}

/* What the stacks of one tree have in common. */
struct stack_origin {
	const struct event *event;
	uint32_t pid, tid;
	const char *board, *comm; /* As in a resolved_sample. */
	enum stack_end end;
	struct stack_node *root; /* It has no location. */
};

struct stack_node {
	const struct stack_node *caller; /* NULL for a root. */
	const struct location *location;
	const struct stack_origin *origin;
	struct stack_node *last_callee; /* Most often the next one too. */
	uint64_t samples, period;       /* Of the samples whose innermost frame this is. */
	double squares;                 /* The sum of their squared periods. */
};

struct profile {
	VEC(struct stack_node *) stacks; /* The nodes that have samples, in the order first seen. */
	struct map threads;              /* By pid and tid together, and name. */
	struct map origins;              /* By thread, and event and end together. */
	struct map nodes;                /* By caller and location. */
};

struct consumer profile_consumer(struct profile *profile);
void profile_free(struct profile *profile);
#define AUTO_PROFILE __attribute__((cleanup(profile_free)))

/* The one event that a profile shows: the first sampled one that has samples, else the first that has any.
 * A scheduling event only if the filter names it. NULL when none has. */
const struct event *shown_event(const struct overview *overview);

enum weight_unit {
	UNIT_SAMPLES,
	UNIT_NANOSECONDS,
	UNIT_EVENTS, /* Such as cycles or page faults. */
};

enum weight_unit weight_unit(const struct event *event, enum weight weight);

static inline uint64_t sample_weight(const struct resolved_sample *sample, enum weight weight)
{
	return weight == WEIGHT_SAMPLES ? 1 : sample->raw->period;
}

static inline uint64_t stack_weight(const struct stack_node *stack, enum weight weight)
{
	return weight == WEIGHT_SAMPLES ? stack->samples : stack->period;
}
