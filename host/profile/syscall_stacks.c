#include "host/profile/syscall_stacks.h"

struct kept_stack {
	frame_list frames;
	struct stack_ending ending;
	uint64_t time, loss_count;
	bool is_taken;
};

void syscall_stacks_keep(struct syscall_stacks *stacks, const struct sample *sample, const frame_list *frames,
                         struct stack_ending ending)
{
	struct kept_stack *kept = map_get_or_new(&stacks->by_thread, sample->tid, 0, sizeof(*kept));
	*kept = (struct kept_stack){ kept->frames, ending, sample->time, stacks->loss_count, false };
	kept->frames.count = 0;
	vec_for_each(frame, frames)
		vec_push(&kept->frames, *frame);
}

static void free_stack(struct kept_stack *kept)
{
	if (kept)
		vec_free(&kept->frames);
	free(kept);
}

static void forget_stacks(struct syscall_stacks *stacks)
{
	map_for_each(entry, &stacks->by_thread)
		free_stack(entry->value);
	map_free(&stacks->by_thread);
}

void syscall_stacks_apply(struct syscall_stacks *stacks, const struct entry *entry)
{
	if (entry->kind == ENTRY_LOSS)
		stacks->loss_count += loss_is_of_samples(entry->loss.cause);
	else if (entry->kind == ENTRY_EXIT)
		free_stack(map_remove(&stacks->by_thread, entry->task.tid, 0));
	else if (entry->kind == ENTRY_GAP || entry->kind == ENTRY_MACHINE)
		forget_stacks(stacks);
}

static const struct location *location_of_call(struct syscall_stacks *stacks, const struct syscall *call)
{
	struct call_frame {
		struct function function;
		struct location location;
	} *made = map_get_or_new(&stacks->locations, key_of(intern(&stacks->names, call->name)), 0,
	                         sizeof(*made));
	if (!made->location.function) {
		AUTO_FREE char *text = must_asprintf("[syscall: %s]", call->name);
		const char *name = intern(&stacks->names, text);
		made->function = (struct function){ name, name, "[syscalls]", .is_kernel = true };
		made->location.function = &made->function;
	}
	return &made->location;
}

/* A stack is taken a moment before its call's entry, or after it. After a loss it may be an earlier call's.
 */
struct stack_ending syscall_stacks_take(struct syscall_stacks *stacks, const struct sample *sample,
                                        const struct syscall *call, frame_list *frames)
{
	vec_push(frames, (struct frame){ .location = location_of_call(stacks, call) });
	struct kept_stack *kept = map_get(&stacks->by_thread, sample->tid, 0);
	bool is_its = kept && !kept->is_taken && call->has_entry &&
	              (kept->loss_count == stacks->loss_count || kept->time >= sample->time - sample->period);
	if (kept)
		kept->is_taken = true;
	if (!is_its)
		return (struct stack_ending){ .end = STACK_NOT_RECORDED };
	vec_for_each(frame, &kept->frames)
		vec_push(frames, *frame);
	return kept->ending;
}

void syscall_stacks_free(struct syscall_stacks *stacks)
{
	forget_stacks(stacks);
	map_free_with_values(&stacks->locations);
	interner_free(&stacks->names);
}
