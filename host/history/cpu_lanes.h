/* What had each CPU, and when: any thread, watched or not, and interrupts. */
#pragma once

#include "host/history/history.h"

#define UNKNOWN_PRIORITY INT32_MAX
#define UNKNOWN_POLICY (-1)
/* On the kernel's own scale, where less is stronger. */
#define DEADLINE_PRIORITY (-1)
#define FIRST_NORMAL_PRIORITY 100
#define DEFAULT_PRIORITY 120

enum cpu_user_kind {
	USER_THREAD,
	USER_INTERRUPT,
	USER_SOFTIRQ,
	USER_IDLE,
	USER_QUOTA, /* Not in a lane: a cgroup that may not run for now. */
};

/* Equal ones are the same pointer, and so are equal names. */
struct cpu_user {
	enum cpu_user_kind kind;
	const char *name;
	uint32_t pid, tid; /* Of a thread. The pid is 0 if it is not known. */
	int32_t priority, policy;
};

struct cpu_slice {
	uint64_t start, end;
	const struct cpu_user *thread;    /* Or idle; NULL if it is not known. */
	const struct cpu_user *interrupt; /* That ran on top of it; or NULL. */
};

struct cpu_lane {
	uint32_t cpu;
	VEC(struct cpu_slice) slices; /* In order. Where nothing is known, there is none. */
	struct lane_builder *builder;
};

struct quota_reading {
	uint64_t time;
	uint32_t throttled_us;
	const struct cpu_user *cgroup;
};

typedef VEC(struct quota_reading) quota_reading_list;

/* Of one recording. A zeroed one is empty. */
struct cpu_lanes {
	VEC(struct cpu_lane *) lanes; /* By CPU, once finished. */
	struct map by_cpu;
	struct map quota_readings; /* A quota_reading_list by pid. */
	struct map throttled;      /* A cgroup by span. */
	struct map threads;        /* The history's, by tid and which of that tid it is. */

	uint64_t first_time;
	struct interner names;
	struct map users, described, parked_softirqs;
};

void cpu_lanes_take(struct cpu_lanes *lanes, const struct cpu_use *use);
/* Nothing is known from each lane's last item to its next. */
void cpu_lanes_break(struct cpu_lanes *lanes);
/* Once the input's spans are settled. A CPU of which nothing was recorded gets its lane from those. */
void cpu_lanes_finish(struct cpu_lanes *lanes, const struct history *history,
                      const struct history_input *input);
void cpu_lanes_free(struct cpu_lanes *lanes);

/* These accept NULL for `lanes`, and give NULL for what is not known. */
const struct cpu_lane *cpu_lane_of(const struct cpu_lanes *lanes, uint32_t cpu);
const struct cpu_slice *cpu_slice_at(const struct cpu_lanes *lanes, uint32_t cpu, uint64_t time);
const struct history_thread *watched_thread_at(const struct cpu_lanes *lanes, uint32_t tid, uint64_t time);
/* The thread with its priority, as it ran next to that span of its own. */
const struct cpu_user *cpu_user_near(const struct history_thread *thread, const struct span *span);

/* Whether it is one of the kernel's threads that do the work of interrupts. */
bool serves_interrupts(const struct cpu_user *thread);

/* `part` is the slice within the interval. `lane` may be NULL. */
#define for_each_slice_in(slice, part, lane, within)                                                         \
	for (const struct cpu_slice *slice =                                                                 \
	             (lane) && (lane)->slices.count                                                          \
	                     ? (lane)->slices.items + vec_count_up_to(&(lane)->slices, end, (within).start)  \
	                     : NULL;                                                                         \
	     (slice) && (slice) < (lane)->slices.items + (lane)->slices.count &&                             \
	     (slice)->start < (within).end &&                                                                \
	     ((part) = interval_overlap((struct interval){ (slice)->start, (slice)->end }, within), true);   \
	     (slice)++)
