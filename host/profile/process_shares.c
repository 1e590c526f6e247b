#include "host/profile/process_shares.h"

#include <string.h>

#define SHORT_LIFE NS_PER_S
#define KTHREADD_PID 2 /* It starts the kernel's threads, and they do nothing for it. */

bool has_process_shares(const struct selection *selection)
{
	const struct event *event = selection->event;
	return selection->overview->machine.whole_system.cpu_count && !selection->overview->board && event &&
	       event->info.kind == EVENT_SAMPLED && !event->is_replayed;
}

static bool is_in_interrupt(const struct stack_node *stack)
{
	for (; stack->caller && stack->location->function->is_kernel; stack = stack->caller) {
		const char *name = stack->location->function->name;
		if (strstr(name, "irq_exit") || strstr(name, "handle_irq_event"))
			return true;
	}
	return false;
}

static bool is_short_lived(const struct overview *overview, const struct lineage *process)
{
	uint64_t end = process->has_exited ? process->last_seen : overview->end;
	return process->parent && end - MIN_OF(end, process->start) < SHORT_LIFE;
}

struct owner_key owner_of(const struct overview *overview, const struct stack_node *stack)
{
	const struct whole_system *system = &overview->machine.whole_system;
	struct lineage *process = stack->origin->process;
	if (is_in_interrupt(stack))
		return (struct owner_key){ OWNER_INTERRUPTS, NULL };
	if (!process || !process->pid)
		return (struct owner_key){ OWNER_IDLE, NULL };
	if (is_recorder(system, process->pid))
		return (struct owner_key){ OWNER_RECORDER, NULL };
	while (is_short_lived(overview, process) && process->parent->pid != KTHREADD_PID &&
	       !is_recorder(system, process->parent->pid))
		process = process->parent;
	return (struct owner_key){ OWNER_PROCESS, process };
}

struct summing {
	struct map shares;    /* By owner. */
	struct map functions; /* Sums, by share and function. */
	struct map children;  /* Sums, by share and name. */
};

static uint64_t add_to_sum(struct map *sums, const struct process_share *share, const void *part,
                           uint64_t period)
{
	uint64_t *sum = map_get_or_new(sums, key_of(share), key_of(part), sizeof(*sum));
	return *sum += period;
}

static void add_stack(struct summing *summing, struct owner_key key, const struct stack_node *stack)
{
	struct process_share *share =
		map_get_or_new(&summing->shares, key.owner, key_of(key.process), sizeof(*share));
	share->key = key;
	share->all += stack->period;
	share->samples += stack->samples;
	const struct lineage *process = stack->origin->process;
	if (key.process && key.process != process) {
		share->in_children += stack->period;
		add_to_sum(&summing->children, share, process->name ?: stack->origin->comm, stack->period);
	}
	if (!stack->location)
		return;
	const struct function *function = stack->location->function;
	share->in_kernel += function->is_kernel ? stack->period : 0;
	uint64_t sum = add_to_sum(&summing->functions, share, function, stack->period);
	if (sum > share->in_hottest) {
		share->in_hottest = sum;
		share->hottest = function;
	}
}

static void offer_child(struct process_share *share, struct child_sum child)
{
	share->child_name_count++;
	for (struct child_sum *place = share->children;
	     place < share->children + MOST_NAMED_CHILDREN && child.name; place++) {
		if (place->name && (COMPARE(child.sum, place->sum) ?: strcmp(place->name, child.name)) < 0)
			continue;
		struct child_sum lighter = *place;
		*place = child;
		child = lighter;
	}
}

static int compare_shares(const void *left, const void *right)
{
	const struct process_share *a = left, *b = right;
	return COMPARE(b->all, a->all) ?: COMPARE(a->key.process->pid, b->key.process->pid);
}

static void sum_stacks(struct process_shares *shares, const struct selection *selection)
{
	struct summing summing = { 0 };
	vec_for_each(stack, &selection->profile->stacks)
		if ((*stack)->origin->event == selection->event)
			add_stack(&summing, owner_of(selection->overview, *stack), *stack);
	map_for_each(entry, &summing.children)
		offer_child(pointer_of(entry->first),
		            (struct child_sum){ pointer_of(entry->second), *(uint64_t *)entry->value });
	map_for_each(entry, &summing.shares) {
		const struct process_share *share = entry->value;
		if (share->key.process)
			vec_push(&shares->processes, *share);
		else
			shares->apart[share->key.owner] = *share;
	}
	vec_sort(&shares->processes, compare_shares);
	map_free_with_values(&summing.shares);
	map_free_with_values(&summing.functions);
	map_free_with_values(&summing.children);
}

static uint32_t chosen_cpu_count(const struct overview *overview)
{
	uint32_t recorded = overview->machine.whole_system.cpu_count, chosen = 0;
	vec_for_each(cpu, &overview->filter->cpus)
		chosen += *cpu < overview->machine.cpu_count;
	return chosen ? MIN_OF(chosen, recorded) : recorded;
}

/* An idle CPU gives fewer samples than are due, so its own samples do not measure it. */
static void find_idle_time(struct process_shares *shares, uint64_t busy)
{
	uint64_t all = shares->whole * shares->cpu_count, rest = all - MIN_OF(all, busy);
	shares->lost = MIN_OF(shares->lost, rest);
	shares->apart[OWNER_IDLE].all = rest - shares->lost;
}

struct process_shares process_shares_of(const struct selection *selection, uint64_t elapsed,
                                        uint64_t lost_samples)
{
	const struct overview *overview = selection->overview;
	struct process_shares shares = { .is_of_time = event_is_clock(selection->event),
		                         .cpu_count = chosen_cpu_count(overview) };
	sum_stacks(&shares, selection);
	uint64_t sum = 0, samples = 0;
	vec_for_each(share, &shares.processes) {
		sum += share->all;
		samples += share->samples;
	}
	for (enum share_owner owner = 0; owner < OWNER_COUNT; owner++) {
		shares.apart[owner].key.owner = owner;
		sum += shares.apart[owner].all;
		samples += shares.apart[owner].samples;
	}
	shares.whole = shares.is_of_time ? elapsed : sum;
	/* With a modifier such as :u, busy time goes unsampled too. */
	shares.has_idle = shares.is_of_time && !filter_chooses_threads(overview->filter) &&
	                  !overview->filter->files.count && !strchr(selection->event->info.name, ':');
	if (shares.has_idle) {
		shares.lost = samples ? lost_samples * (sum / samples) : 0;
		find_idle_time(&shares, sum - shares.apart[OWNER_IDLE].all);
	}
	return shares;
}

void process_shares_free(struct process_shares *shares)
{
	vec_free(&shares->processes);
}
