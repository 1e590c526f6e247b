#include "host/profile/heap_probes.h"

#include <string.h>

#define LARGEST_SIZE BIT(47)

const struct allocator_function allocator_functions[] = {
	{ "malloc", .size_argument = 1, .is_essential = true },
	{ "free", .freed_argument = 1, .is_essential = true },
	{ "calloc", .size_argument = 2, .count_argument = 1 },
	{ "realloc", .freed_argument = 1, .size_argument = 2 },
	{ "memalign", .size_argument = 2 },
	{ "aligned_alloc", .size_argument = 2 },
	{ "posix_memalign", .size_argument = 3, .hides_address = true },
	{ 0 },
};

/* The outermost of a thread. What it calls in the allocator is part of it. */
struct open_allocation {
	const struct allocator_function *function; /* NULL between calls. */
	uint64_t sp, old_address, size;
	frame_list frames;
	struct stack_ending ending;
};

const struct allocator_function *heap_probe_function(const struct event *event)
{
	const char *name = event->info.name;
	if (!event_meaning(event) || strncmp(name, HEAP_PROBE_PREFIX, strlen(HEAP_PROBE_PREFIX)) != 0)
		return NULL;
	name += strlen(HEAP_PROBE_PREFIX);
	for (const struct allocator_function *function = allocator_functions; function->name; function++) {
		size_t length = strlen(function->name);
		if (!strncmp(name, function->name, length) &&
		    (!name[length] || !strcmp(name + length, HEAP_RETURN_SUFFIX)))
			return function;
	}
	return NULL;
}

static uint64_t argument(const struct event *event, const struct sample *sample, unsigned number)
{
	return number ? hit_number(event->decoder, sample, number - 1) : 0;
}

/* A block's number is even, as its address is. */
static struct probed_change end_call(struct open_allocation *call, uint64_t result)
{
	const struct allocator_function *function = call->function;
	call->function = NULL;
	bool has_allocated =
		(function->hides_address ? !(uint32_t)result : result) && call->size < LARGEST_SIZE;
	return (struct probed_change){
		.freed_block = has_allocated || !call->size ? call->old_address : 0,
		.has_allocated = has_allocated,
		.allocation = { function->hides_address ? 0 : result, .size = call->size },
		.frames = &call->frames,
		.ending = call->ending,
	};
}

struct probed_change heap_probes_take(struct heap_probes *probes, const struct event *event,
                                      const struct sample *sample, const frame_list *frames,
                                      struct stack_ending ending)
{
	const struct allocator_function *function = heap_probe_function(event);
	struct open_allocation *call = map_get_or_new(&probes->open_calls, sample->tid, 0, sizeof(*call));
	if (!function->size_argument)
		return (struct probed_change){ .freed_block =
			                               argument(event, sample, function->freed_argument) };
	if (strstr(event->info.name, HEAP_RETURN_SUFFIX)) {
		/* A call that ends in a jump to another has only that one's return. */
		bool is_its_end =
			call->function && (call->function == function || sample->stack.start >= call->sp);
		return is_its_end ? end_call(call, argument(event, sample, 1)) : (struct probed_change){ 0 };
	}
	if (call->function && call->function != function && sample->stack.start <= call->sp)
		return (struct probed_change){ 0 };
	call->function = function;
	call->sp = sample->stack.start;
	call->old_address = argument(event, sample, function->freed_argument);
	call->size = argument(event, sample, function->size_argument);
	if (function->count_argument)
		call->size *= argument(event, sample, function->count_argument);
	call->ending = ending;
	call->frames.count = 0;
	vec_for_each(frame, frames)
		if (!frame->location->function->is_kernel)
			vec_push(&call->frames, *frame);
	return (struct probed_change){ 0 };
}

void heap_probes_clear(struct heap_probes *probes)
{
	map_for_each(entry, &probes->open_calls)
		vec_free(&((struct open_allocation *)entry->value)->frames);
	map_free_with_values(&probes->open_calls);
}
