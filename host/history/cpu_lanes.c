#include "host/history/cpu_lanes.h"

#include <inttypes.h>
#include <string.h>

#include "host/history/activity.h"

#define MAX_LANES 4096
#define NET_RX_SOFTIRQ 3
/* A soft interrupt that starts this soon after an interrupt runs on that one's way out. */
#define INTERRUPT_EXIT_TIME (200 * NS_PER_US)

struct lane_builder {
	uint64_t time; /* Of the last item. */
	bool is_broken, has_switched;
	const struct cpu_user *thread, *interrupt, *softirq;
	size_t run_start; /* The first slice since the last switch or gap. */
	uint64_t interrupt_end;
};

static const struct cpu_user *user_like(struct cpu_lanes *lanes, struct cpu_user user)
{
	user.name = intern(&lanes->names, user.name);
	const void *who =
		map_get_or_new(&lanes->users, key_of(user.name), (uint64_t)user.pid << 32 | user.tid, 1);
	uint64_t how =
		(uint64_t)(uint32_t)user.priority << 32 | (uint32_t)(uint16_t)user.policy << 8 | user.kind;
	struct cpu_user *kept = map_get_or_new(&lanes->users, key_of(who), how, sizeof(*kept));
	*kept = user;
	return kept;
}

static const struct cpu_user *user_named(struct cpu_lanes *lanes, enum cpu_user_kind kind, const char *name,
                                         uint32_t tid)
{
	return user_like(lanes, (struct cpu_user){ kind, name, 0, tid, UNKNOWN_PRIORITY, UNKNOWN_POLICY });
}

static const struct cpu_user *described_user(struct cpu_lanes *lanes, enum cpu_user_kind kind,
                                             uint32_t number)
{
	/* In the order that they have had since Linux 2.6.25. */
	static const char *const softirqs[] = { "HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
		                                "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
	const struct cpu_user *user = map_get(&lanes->described, kind, number);
	if (user)
		return user;
	AUTO_FREE char *name = must_asprintf("%s%" PRIu32, kind == USER_THREAD ? ":" : "", number);
	if (kind == USER_THREAD)
		user = number ? user_named(lanes, kind, name, number)
		              : user_named(lanes, USER_IDLE, "idle", 0);
	else
		user = user_named(
			lanes, kind,
			kind == USER_SOFTIRQ && number < ARRAY_LEN(softirqs) ? softirqs[number] : name, 0);
	map_put(&lanes->described, kind, number, (void *)user);
	return user;
}

static void take_thread(struct cpu_lanes *lanes, const struct cpu_use *use)
{
	const uint32_t *numbers = use->numbers;
	struct cpu_user user = { USER_THREAD,
		                 use->text,
		                 numbers[1],
		                 numbers[0],
		                 (int32_t)(numbers[2] % 256) - 1,
		                 (int32_t)(numbers[3] % 256) - 1 };
	const struct cpu_user *before = map_get(&lanes->described, USER_THREAD, user.tid);
	if (before && !strcmp(before->name, user.name)) {
		user.pid = user.pid ?: before->pid;
		user.policy = user.policy == UNKNOWN_POLICY ? before->policy : user.policy;
	}
	if (user.tid)
		map_put(&lanes->described, USER_THREAD, user.tid, (void *)user_like(lanes, user));
}

static struct cpu_lane *lane_for(struct cpu_lanes *lanes, uint32_t cpu)
{
	struct cpu_lane *lane = map_get_or_new(&lanes->by_cpu, cpu, 0, sizeof(*lane));
	if (!lane->builder) {
		*lane = (struct cpu_lane){ cpu, .builder = must_calloc(1, sizeof(*lane->builder)) };
		lane->builder->time = lanes->first_time;
		vec_push(&lanes->lanes, lane);
	}
	return lane;
}

static void advance(struct cpu_lane *lane, uint64_t time)
{
	struct lane_builder *now = lane->builder;
	struct cpu_slice slice = { now->time, MAX_OF(now->time, time), now->thread,
		                   now->interrupt ?: now->softirq };
	struct cpu_slice *last =
		lane->slices.count > now->run_start ? &lane->slices.items[lane->slices.count - 1] : NULL;
	if (last && last->interrupt == slice.interrupt)
		last->end = slice.end;
	else if (slice.start < slice.end && !now->is_broken)
		vec_push(&lane->slices, slice);
	now->time = slice.end;
	now->is_broken = false;
}

static void break_lane(struct cpu_lane *lane)
{
	struct lane_builder *now = lane->builder;
	*now = (struct lane_builder){ now->time, true, now->has_switched, .run_start = lane->slices.count };
}

void cpu_lanes_break(struct cpu_lanes *lanes)
{
	vec_for_each(lane, &lanes->lanes)
		break_lane(*lane);
	map_free(&lanes->parked_softirqs);
}

/* A priority may be lent for a part of a run, and the stronger one explains why the thread ran. */
static const struct cpu_user *user_of_run(struct cpu_lanes *lanes, const struct cpu_user *came,
                                          const struct cpu_user *left)
{
	if (came && came->tid != left->tid)
		return NULL;
	if (!came || came->priority >= left->priority)
		return left;
	struct cpu_user stronger = *left;
	stronger.priority = came->priority;
	return user_like(lanes, stronger);
}

/* On a real-time kernel, a soft interrupt can be preempted with its thread. */
static void take_switch(struct cpu_lanes *lanes, struct cpu_lane *lane, uint32_t leaving, uint32_t coming)
{
	struct lane_builder *now = lane->builder;
	const struct cpu_user *user =
		user_of_run(lanes, now->thread, described_user(lanes, USER_THREAD, leaving));
	for (size_t i = now->run_start; i < lane->slices.count; i++)
		lane->slices.items[i].thread = user;
	if (now->softirq && leaving)
		map_put(&lanes->parked_softirqs, leaving, 0, (void *)now->softirq);
	*now = (struct lane_builder){ .time = now->time,
		                      .has_switched = true,
		                      .thread = described_user(lanes, USER_THREAD, coming),
		                      .softirq = map_remove(&lanes->parked_softirqs, coming, 0),
		                      .run_start = lane->slices.count };
}

bool serves_interrupts(const struct cpu_user *thread)
{
	static const char *const prefixes[] = { "ksoftirqd/", "irq/", "ktimers/", "napi/" };
	for (size_t i = 0; thread && i < ARRAY_LEN(prefixes); i++)
		if (!strncmp(thread->name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

/* A thread that sends to a loopback socket delivers the packet itself. That is its own work. */
static bool is_own_work(const struct lane_builder *now, uint32_t softirq)
{
	return softirq == NET_RX_SOFTIRQ && now->time - now->interrupt_end > INTERRUPT_EXIT_TIME &&
	       now->thread && now->thread->kind == USER_THREAD && !serves_interrupts(now->thread);
}

static void take_change(struct cpu_lanes *lanes, struct cpu_lane *lane, const struct cpu_use *use)
{
	struct lane_builder *now = lane->builder;
	if (use->kind == CPU_USE_GAP && now->is_broken)
		return;
	advance(lane, use->time);
	if (use->kind == CPU_USE_SWITCH) {
		take_switch(lanes, lane, use->numbers[0], use->numbers[1]);
	} else if (use->kind == CPU_USE_GAP) {
		break_lane(lane);
	} else if (use->kind == CPU_USE_IRQ) {
		now->interrupt = described_user(lanes, USER_INTERRUPT, use->numbers[0]);
	} else if (use->kind == CPU_USE_SOFTIRQ) {
		now->softirq = is_own_work(now, use->numbers[0])
		                       ? NULL
		                       : described_user(lanes, USER_SOFTIRQ, use->numbers[0]);
	} else if (pointer_take(use->kind == CPU_USE_IRQ_END ? &now->interrupt : &now->softirq)) {
		now->interrupt_end = now->time;
	}
}

static void take_quota(struct cpu_lanes *lanes, const struct cpu_use *use)
{
	quota_reading_list *readings =
		map_get_or_new(&lanes->quota_readings, use->numbers[0], 0, sizeof(*readings));
	if (!readings->count || readings->items[readings->count - 1].time < use->time)
		vec_push(readings, (struct quota_reading){ use->time, use->numbers[1],
		                                           user_named(lanes, USER_QUOTA, use->text, 0) });
}

void cpu_lanes_take(struct cpu_lanes *lanes, const struct cpu_use *use)
{
	if (use->kind == CPU_USE_THREAD) {
		take_thread(lanes, use);
	} else if (use->kind == CPU_USE_IRQ_NAME) {
		map_put(&lanes->described, USER_INTERRUPT, use->numbers[0],
		        (void *)user_named(lanes, USER_INTERRUPT, use->text, 0));
	} else if (use->kind == CPU_USE_QUOTA) {
		take_quota(lanes, use);
	} else if (use->kind == CPU_USE_GAP && use->numbers[0]) {
		cpu_lanes_break(lanes);
		lanes->first_time = 0;
	} else if (use->cpu < MAX_LANES) {
		lanes->first_time = lanes->first_time ?: use->time;
		take_change(lanes, lane_for(lanes, use->cpu), use);
	}
}

/* /proc does not say where a thread runs, but its samples do. */
static uint32_t cpu_of_run(const struct history_thread *thread, const struct span *span)
{
	size_t first;
	if (span->cpu == UNKNOWN_CPU && samples_within(thread, span_interval(span), &first) > first)
		return thread->samples.items[first].kind->cpu;
	return span->cpu;
}

static void add_runs(struct cpu_lanes *lanes, const struct history_thread *thread)
{
	vec_for_each(span, &thread->spans) {
		uint32_t cpu = span->state == SPAN_RUNNING ? cpu_of_run(thread, span) : UNKNOWN_CPU;
		struct cpu_lane *lane = cpu < MAX_LANES ? lane_for(lanes, cpu) : NULL;
		if (!lane || lane->builder->has_switched)
			continue;
		const struct cpu_user user = { thread->tid ? USER_THREAD : USER_IDLE,
			                       span->name.comm,
			                       thread->pid,
			                       thread->tid,
			                       UNKNOWN_PRIORITY,
			                       UNKNOWN_POLICY };
		vec_push(&lane->slices,
		         (struct cpu_slice){ span->start, span->end, user_like(lanes, user), NULL });
	}
}

/* An interrupt goes before the run that it is on top of. */
static int compare_slices(const void *left, const void *right)
{
	const struct cpu_slice *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(!b->thread, !a->thread);
}

/* The slices are runs from spans, and among them interrupts on top of an unknown thread. */
static void lay_interrupts_over_runs(struct cpu_lane *lane)
{
	vec_sort(&lane->slices, compare_slices);
	typeof(lane->slices) mixed = lane->slices;
	lane->slices = (typeof(mixed)){ 0 };
	struct cpu_slice run = { 0 };
	uint64_t done = 0;
	vec_push(&mixed, (struct cpu_slice){ .start = UINT64_MAX });
	vec_for_each(slice, &mixed) {
		uint64_t start = MAX_OF(done, run.start), end = MIN_OF(run.end, slice->start);
		if (start < end)
			vec_push(&lane->slices, (struct cpu_slice){ start, done = end, run.thread, NULL });
		start = MAX_OF(done, slice->start);
		if (slice->thread)
			run = *slice;
		else if (slice->interrupt && start < slice->end)
			vec_push(&lane->slices,
			         (struct cpu_slice){ start, done = slice->end,
			                             start < run.end ? run.thread : NULL, slice->interrupt });
	}
	vec_free(&mixed);
}

static int compare_lanes(const void *left, const void *right)
{
	return COMPARE((*(struct cpu_lane *const *)left)->cpu, (*(struct cpu_lane *const *)right)->cpu);
}

void cpu_lanes_finish(struct cpu_lanes *lanes, const struct history *history,
                      const struct history_input *input)
{
	vec_for_each(lane, &lanes->lanes)
		advance(*lane, input->end);
	vec_for_each(thread, &history->threads) {
		if ((*thread)->input != input || !(*thread)->spans.count)
			continue;
		add_runs(lanes, *thread);
		uint64_t which = 0;
		while (map_get(&lanes->threads, (*thread)->tid, which))
			which++;
		map_put(&lanes->threads, (*thread)->tid, which, *thread);
	}
	vec_for_each(lane, &lanes->lanes)
		if (!(*lane)->builder->has_switched)
			lay_interrupts_over_runs(*lane);
	vec_sort(&lanes->lanes, compare_lanes);
}

void cpu_lanes_free(struct cpu_lanes *lanes)
{
	vec_for_each(lane, &lanes->lanes) {
		vec_free(&(*lane)->slices);
		free((*lane)->builder);
	}
	vec_free(&lanes->lanes);
	map_for_each(entry, &lanes->quota_readings)
		vec_free((quota_reading_list *)entry->value);
	map_free_with_values(&lanes->quota_readings);
	map_free_with_values(&lanes->by_cpu);
	map_free_with_values(&lanes->users);
	map_free(&lanes->throttled);
	map_free(&lanes->threads);
	map_free(&lanes->described);
	map_free(&lanes->parked_softirqs);
	interner_free(&lanes->names);
}

const struct cpu_lane *cpu_lane_of(const struct cpu_lanes *lanes, uint32_t cpu)
{
	return lanes ? map_get(&lanes->by_cpu, cpu, 0) : NULL;
}

const struct cpu_slice *cpu_slice_at(const struct cpu_lanes *lanes, uint32_t cpu, uint64_t time)
{
	const struct cpu_lane *lane = cpu_lane_of(lanes, cpu);
	size_t index = lane ? vec_count_up_to(&lane->slices, end, time) : 0;
	return lane && index < lane->slices.count && lane->slices.items[index].start <= time
	               ? &lane->slices.items[index]
	               : NULL;
}

const struct history_thread *watched_thread_at(const struct cpu_lanes *lanes, uint32_t tid, uint64_t time)
{
	const struct history_thread *thread;
	for (uint64_t which = 0; lanes && (thread = map_get(&lanes->threads, tid, which)); which++)
		if (time < thread->spans.items[thread->spans.count - 1].end)
			return thread->spans.items[0].start <= time ? thread : NULL;
	return NULL;
}

const struct cpu_user *cpu_user_near(const struct history_thread *thread, const struct span *span)
{
	static const int distances[] = { 0, -1, 1, -2, 2 }; /* A wait may be followed by one for a CPU. */
	for (size_t i = 0; i < ARRAY_LEN(distances); i++) {
		size_t index = (size_t)(span - thread->spans.items + distances[i]);
		const struct span *run = index < thread->spans.count ? &thread->spans.items[index] : NULL;
		if (!run || run->state != SPAN_RUNNING)
			continue;
		const struct cpu_slice *slice =
			cpu_slice_at(thread->input->cpus, run->cpu, run->start + (run->end - run->start) / 2);
		if (slice && slice->thread && slice->thread->tid == thread->tid)
			return slice->thread;
	}
	return NULL;
}
