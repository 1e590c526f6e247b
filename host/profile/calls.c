#include "host/profile/calls.h"

#include <assert.h>
#include <string.h>

#include "common/plan.h"

struct open_call {
	struct timed_function *function;
	uint64_t start, stack_pointer;
	char *arguments;
};

typedef VEC(struct open_call) call_stack;

bool event_is_latency_probe(const struct event *event)
{
	return event_meaning(event) && event_meaning(event)->role != ROLE_PLAIN;
}

static bool add_event(void *context, const struct event *event, struct error *err)
{
	(void)err;
	struct calls *calls = context;
	if (!event_is_latency_probe(event))
		return true;
	struct timed_function *function = NULL;
	vec_for_each(known, &calls->functions)
		if (!strcmp((*known)->name, event_meaning(event)->function))
			function = *known;
	if (!function) {
		function = must_calloc(1, sizeof(*function));
		function->name = event_meaning(event)->function;
		vec_push(&calls->functions, function);
	}
	map_put(&calls->by_event, key_of(event), 0, function);
	return true;
}

/* Gives up on all but the outermost `count`. */
static void abandon_calls(call_stack *stack, size_t count)
{
	for (; stack->count > count; stack->count--) {
		stack->items[stack->count - 1].function->unpaired_entries++;
		free(stack->items[stack->count - 1].arguments);
	}
}

static void enter(call_stack *stack, struct timed_function *function, const struct resolved_sample *sample)
{
	AUTO_BUFFER struct buffer arguments = { 0 };
	hit_format(sample->event->decoder, sample->raw, &arguments);
	vec_push(stack, (struct open_call){ function, sample->raw->time, sample->raw->stack.start,
	                                    must_strdup(buffer_text(&arguments)) });
}

/*
 * A function returns with the stack pointer at or just above where it was on entry, and below where it was
 * for any caller. So its entry is the highest that is not above it: those lower were left by a longjmp. Of
 * equals, as after a tail call, the latest returns first.
 */
static size_t find_entry(const call_stack *stack, const struct timed_function *function,
                         uint64_t stack_pointer)
{
	const uint64_t most_popped = 256;
	size_t best = stack->count;
	for (size_t i = stack->count; i--;) {
		const struct open_call *call = &stack->items[i];
		if (call->function == function && stack_pointer - call->stack_pointer <= most_popped &&
		    (best == stack->count || call->stack_pointer > stack->items[best].stack_pointer))
			best = i;
	}
	return best;
}

static bool finish_call(struct calls *calls, struct open_call entry, const struct resolved_sample *sample,
                        struct error *err)
{
	const struct sample *raw = sample->raw;
	struct timed_function *function = entry.function;
	AUTO_FREE char *arguments = entry.arguments;
	uint64_t duration = raw->time - MIN_OF(raw->time, entry.start);
	vec_push(&function->durations, duration);
	struct call call = { function, raw->pid, raw->tid, sample->comm, entry.start, duration, arguments };
	return !calls->on_call || calls->on_call(calls->context, &call, err);
}

static bool leave(struct calls *calls, call_stack *stack, struct timed_function *function,
                  const struct resolved_sample *sample, struct error *err)
{
	const struct sample *raw = sample->raw;
	size_t index = find_entry(stack, function, raw->stack.start);
	if (index == stack->count) {
		function->unpaired_returns++;
		return true;
	}
	abandon_calls(stack, index + 1);
	assert(stack->count == index + 1);
	struct open_call entry = stack->items[--stack->count];
	return finish_call(calls, entry, sample, err);
}

static uint64_t key_of_process(const struct timed_function *function, const struct sample *raw)
{
	return key_of(function) ^ (uint64_t)raw->pid << 40;
}

static void enter_paired(struct calls *calls, struct timed_function *function,
                         const struct resolved_sample *sample)
{
	const struct sample *raw = sample->raw;
	call_stack *same_start = map_get_or_new(&calls->by_start, key_of_process(function, raw), raw->time,
	                                        sizeof(*same_start));
	enter(same_start, function, sample);
}

/* The duration leads back to the entry, which may have been on another thread. */
static bool leave_paired(struct calls *calls, struct timed_function *function,
                         const struct resolved_sample *sample, struct error *err)
{
	const struct sample *raw = sample->raw;
	struct cursor fields = cursor_over(raw->fields, raw->fields_size);
	cursor_seek(&fields, raw->fields_size - CALL_DURATION_SIZE);
	uint64_t duration = cursor_uint(&fields, CALL_DURATION_SIZE), start = raw->time - duration;
	call_stack *same_start = NULL;
	if (!fields.failed && duration != NO_DURATION)
		same_start = map_get(&calls->by_start, key_of_process(function, raw), start);
	if (!same_start) {
		function->unpaired_returns++;
		return true;
	}
	struct open_call entry = same_start->items[--same_start->count];
	if (!same_start->count) {
		vec_free(same_start);
		free(map_remove(&calls->by_start, key_of_process(function, raw), start));
	}
	return finish_call(calls, entry, sample, err);
}

static bool add_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	struct calls *calls = context;
	struct timed_function *function = map_get(&calls->by_event, key_of(sample->event), 0);
	if (!function)
		return true;
	const struct probe_meaning *meaning = event_meaning(sample->event);
	if (meaning->is_paired_by_agent && meaning->role == ROLE_LATENCY_RETURN)
		return leave_paired(calls, function, sample, err);
	if (meaning->is_paired_by_agent) {
		enter_paired(calls, function, sample);
		return true;
	}
	call_stack *stack = map_get_or_new(&calls->threads, sample->raw->tid, 0, sizeof(*stack));
	if (meaning->role == ROLE_LATENCY_RETURN)
		return leave(calls, stack, function, sample, err);
	enter(stack, function, sample);
	return true;
}

static bool end_thread(void *context, const struct entry *entry, const char *comm, struct error *err)
{
	(void)comm, (void)err;
	call_stack *stack = map_get(&((struct calls *)context)->threads, entry->task.tid, 0);
	if (stack && entry->kind != ENTRY_RENAME) {
		abandon_calls(stack, 0);
		vec_free(stack);
	}
	return true;
}

static void abandon_all(struct map *stacks)
{
	map_for_each(slot, stacks) {
		call_stack *stack = slot->value;
		abandon_calls(stack, 0);
		vec_free(stack);
	}
	map_free_with_values(stacks);
}

void calls_finish(struct calls *calls)
{
	abandon_all(&calls->threads);
	abandon_all(&calls->by_start);
}

/* A return and the next entry may both be among the lost, and two calls would then pass for one long one. */
static bool forget_open_calls(void *context, const struct entry *loss, struct error *err)
{
	(void)loss, (void)err;
	calls_finish(context);
	return true;
}

static void take_gap(void *context)
{
	calls_finish(context);
}

static void begin_input(void *context, const struct overview *overview)
{
	(void)overview;
	calls_finish(context);
}

struct consumer calls_consumer(struct calls *calls)
{
	return (struct consumer){
		.context = calls,
		.begin = begin_input,
		.event = add_event,
		.sample = add_sample,
		.task = end_thread,
		.loss = forget_open_calls,
		.gap = take_gap,
	};
}

void calls_free(struct calls *calls)
{
	calls_finish(calls);
	vec_for_each(function, &calls->functions) {
		vec_free(&(*function)->durations);
		free(*function);
	}
	vec_free(&calls->functions);
	map_free(&calls->by_event);
}
