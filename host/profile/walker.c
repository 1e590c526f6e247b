#include "host/profile/walker.h"

#include <linux/perf_event.h>

static const struct location *locate_in_file(struct walker *walker, const struct user_frame *frame)
{
	if (frame->note && *frame->note)
		return *frame->note;
	const struct location *location =
		symbolize_user(walker->symbolizer, frame->module, frame->file_offset);
	if (frame->note)
		*frame->note = location;
	return location;
}

/* A perf map also names what a stripped runtime generated as it was built. */
static const struct location *locate(struct walker *walker, uint32_t pid, const struct user_frame *frame)
{
	const struct location *location = locate_in_file(walker, frame);
	if (location->function->has_symbol || !frame->module)
		return location;
	return symbolize_generated(walker->symbolizer, pid, frame->address - frame->is_return_address)
	               ?: location;
}

static bool has_unnamed_generated_code(const struct walker *walker, uint32_t pid)
{
	uint64_t start;
	vec_for_each(frame, &walker->stack.frames)
		if (module_is_generated(frame->module) &&
		    !generated_function_at(walker->symbolizer, pid, frame->address - frame->is_return_address,
		                           &start))
			return true;
	return false;
}

/*
 * For an event that its own code raises, the kernel takes its handler's return address as the pc. Some
 * kernels then unwind from the handler's frame, and so give that address twice.
 */
static bool repeats_its_pc(const struct event *event, const struct sample *sample)
{
	if (sample->kernel_frame_count < 2 || sample->kernel_frames[0] != sample->kernel_frames[1])
		return false;
	return event->info.kind != EVENT_SAMPLED ||
	       (event->info.perf_type == PERF_TYPE_SOFTWARE && !event_is_clock(event));
}

static void name_frames(struct walker *walker, const struct event *event, const struct sample *sample,
                        frame_list *frames)
{
	for (size_t i = repeats_its_pc(event, sample); i < sample->kernel_frame_count; i++) {
		uint64_t address = sample->kernel_frames[i];
		bool follows_call =
			i > 0 && !sample->is_dump && !is_kernel_return_point(walker->symbolizer, address);
		const struct location *location =
			symbolize_kernel(walker->symbolizer, address - follows_call);
		vec_push(frames, (struct frame){ sample->is_dump ? 0 : address, location, follows_call });
	}
	vec_for_each(user, &walker->stack.frames) {
		const struct location *location = locate(walker, sample->pid, user);
		frames_append(frames, (struct frame){ user->address, location, user->is_return_address });
	}
}

static struct generated_function find_generated(void *symbolizer, uint32_t pid, uint64_t address)
{
	struct generated_function function = { 0 };
	function.name = generated_function_at(symbolizer, pid, address, &function.start);
	return function;
}

struct walker walker_new(struct unwind_engine *engine, struct symbolizer *symbolizer,
                         const struct tasks *tasks, const struct machine_info *machine)
{
	engine->generated.find = find_generated;
	engine->generated.context = symbolizer;
	return (struct walker){
		.engine = engine, .symbolizer = symbolizer, .tasks = tasks, .machine = machine
	};
}

struct stack_ending walker_walk(struct walker *walker, const struct event *event, const struct sample *sample,
                                frame_list *frames)
{
	struct user_stack *stack = &walker->stack;
	unwind(walker->engine, walker->machine, tasks_space_of_sample(walker->tasks, sample), sample,
	       event->info.stack_mode, stack);
	if (frames)
		name_frames(walker, event, sample, frames);
	struct stack_ending ending = { .end = stack->end };
	ending.lacks_generated_names =
		stack->has_generated_code && has_unnamed_generated_code(walker, sample->pid);
	if (stack->frames.count)
		ending.module = stack->frames.items[stack->frames.count - 1].module;
	return ending;
}

void walker_follow_probed_call(struct walker *walker, const struct event *event, const struct sample *sample)
{
	const struct probe_meaning *meaning = event_meaning(event);
	struct probed_calls *calls = &walker->engine->probed_calls;
	if (!meaning || meaning->is_paired_by_agent)
		return;
	if (meaning->role == ROLE_LATENCY_ENTRY)
		probed_calls_enter(calls, walker->machine, tasks_address_space(walker->tasks, sample->pid),
		                   sample);
	else if (meaning->role == ROLE_LATENCY_RETURN)
		probed_calls_return(calls, sample);
}

void walker_free(struct walker *walker)
{
	vec_free(&walker->stack.frames);
	unwind_engine_free(walker->engine);
}
