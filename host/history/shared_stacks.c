/* A history's stacks. Each distinct one is kept once. */
#include "host/history/history.h"
#include "host/history/wait_kind.h"

static const struct shared_stack *root_for(struct history *history, struct stack_ending ending)
{
	struct shared_stack *root =
		map_get_or_new(&history->stacks, ending.end, key_of(ending.module), sizeof(*root));
	root->ending = ending;
	return root;
}

static const struct shared_stack *callee_of(struct history *history, const struct shared_stack *caller,
                                            struct frame frame)
{
	struct shared_stack *callee =
		map_get_or_new(&history->stacks, key_of(caller), key_of(frame.location), sizeof(*callee));
	if (!callee->caller)
		*callee = (struct shared_stack){ caller, frame, caller->ending };
	return callee;
}

const struct shared_stack *history_stack_of(struct history *history, const struct resolved_sample *sample)
{
	const struct shared_stack *stack = root_for(
		history, (struct stack_ending){ .end = sample->end, .module = sample->outermost_module });
	for (size_t i = sample->frame_count; i-- > 0;)
		stack = callee_of(history, stack, sample->frames[i]);
	return stack;
}

void shared_stack_frames(const struct shared_stack *stack, frame_list *frames)
{
	for (frames->count = 0; stack->caller; stack = stack->caller)
		vec_push(frames, stack->frame);
}

static const struct shared_stack *with_stand_in(struct history *history, const struct shared_stack *stack,
                                                const char *name)
{
	name = intern(&history->stand_in_names, name);
	struct stand_in_frame {
		struct function function;
		struct location location;
	} *made = map_get_or_new(&history->stacks, key_of(name), 0, sizeof(*made));
	made->function = (struct function){ name, name, STAND_IN_FILE, .has_symbol = false };
	made->location.function = &made->function;
	return callee_of(history, stack, (struct frame){ .location = &made->location });
}

const struct shared_stack *history_stand_in(struct history *history, const char *name)
{
	return with_stand_in(history, root_for(history, (struct stack_ending){ .end = STACK_NOT_RECORDED }),
	                     name);
}

const struct shared_stack *history_wait_stack(struct history *history, const struct shared_stack *stack,
                                              enum span_state state)
{
	assert(state != SPAN_RUNNING && state != SPAN_UNKNOWN);
	const struct shared_stack *known = map_get(&history->wait_stacks, key_of(stack), state);
	if (known)
		return known;
	const struct shared_stack *own = own_frame(stack);
	AUTO_BUFFER struct buffer name = { 0 };
	buffer_printf(&name, "[wait: %s", span_state_name(state));
	if (own->caller && own->frame.location->module)
		buffer_printf(&name, " in %s", own->frame.location->function->name);
	buffer_printf(&name, "]");
	known = with_stand_in(history, stack, buffer_text(&name));
	map_put(&history->wait_stacks, key_of(stack), state, (void *)known);
	return known;
}
