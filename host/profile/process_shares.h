/* A whole system's profile, summed by process. */
#pragma once

#include "host/profile/profile.h"

#define MOST_NAMED_CHILDREN 3

enum share_owner {
	OWNER_PROCESS,
	OWNER_INTERRUPTS,
	OWNER_RECORDER, /* The agent, and the server that carries its link. */
	OWNER_IDLE,
	OWNER_COUNT,
};

struct owner_key {
	enum share_owner owner;
	struct lineage *process; /* Only for OWNER_PROCESS. */
};

/* Sums are of periods. */
struct process_share {
	struct owner_key key;
	uint64_t all, in_kernel, in_children, samples;
	const struct function *hottest; /* By self; or NULL. */
	uint64_t in_hottest;
	struct child_sum {
		const char *name;
		uint64_t sum;
	} children[MOST_NAMED_CHILDREN]; /* The heaviest short-lived ones, by name. */
	size_t child_name_count;         /* Also of those that are not listed. */
};

struct process_shares {
	VEC(struct process_share) processes; /* Heaviest first. */
	struct process_share apart[OWNER_COUNT];
	bool is_of_time; /* Sums are then in ns, and `whole` is the time that passed. Else it is their total.
	                  */
	uint64_t whole;
	uint32_t cpu_count;
	/* Time that no sample shows to be busy is idle, unless it is in `lost`. Filters may hide both. */
	bool has_idle;
	uint64_t lost;
};

/* Whether the selection is of one whole system's sampled event. */
bool has_process_shares(const struct selection *selection);
/* `elapsed` is the time that the profile covers, and `lost_samples` how many of its samples are missing. */
struct process_shares process_shares_of(const struct selection *selection, uint64_t elapsed,
                                        uint64_t lost_samples);
void process_shares_free(struct process_shares *shares);
#define AUTO_PROCESS_SHARES __attribute__((cleanup(process_shares_free)))

/* A short-lived process belongs to the one that started it. */
struct owner_key owner_of(const struct overview *overview, const struct stack_node *stack);

static inline bool owner_keys_equal(struct owner_key a, struct owner_key b)
{
	return a.owner == b.owner && a.process == b.process;
}
