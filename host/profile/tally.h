/* How the stacks of some samples ended. A zeroed tally is empty. */
#pragma once

#include "host/unwind/unwind.h"

struct stack_tally {
	uint64_t samples;
	uint64_t ends[STACK_END_COUNT];
	struct map cuts_by_module; /* By the end and the outermost frame's module. */
	uint32_t cut_stack_size;   /* The largest --stack-size that was too small. */
	uint64_t lacking_generated_names;
	struct map programs; /* A struct program_tally by each interned name. */
};

void tally_add(struct stack_tally *tally, struct stack_ending ending, uint32_t stack_size);
/* The same, and it also counts for that program. */
void tally_add_for(struct stack_tally *tally, const char *program, struct stack_ending ending,
                   uint32_t stack_size);
void tally_free(struct stack_tally *tally);

/* The samples whose stacks are complete or cut. */
static inline uint64_t tally_walked(const struct stack_tally *tally)
{
	return tally->samples - tally->ends[STACK_NOT_RECORDED] - tally->ends[STACK_UNCHECKED];
}

static inline uint64_t tally_cut(const struct stack_tally *tally)
{
	return tally_walked(tally) - tally->ends[STACK_COMPLETE];
}

/* A few always do, since a perf map is a little behind its code. */
static inline bool tally_lacks_generated_names(const struct stack_tally *tally)
{
	return tally->lacking_generated_names * 100 > tally_walked(tally);
}

struct program_tally {
	const char *name;
	struct stack_tally tally;
};

typedef VEC(const struct program_tally *) program_list;

/* Those that have cut stacks, with the most first. The caller frees the list. */
program_list tally_cut_programs(const struct stack_tally *tally);

struct blame {
	const struct module *module; /* In which most of those stacks ended; NULL outside every mapping. */
	bool is_alone;
};

struct blame tally_blame(const struct stack_tally *tally, enum stack_end end);
