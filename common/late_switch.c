#include "common/late_switch.h"

#include <string.h>

bool late_switch_is_in(const char *kernel_function)
{
	/* The compiler may add a suffix. */
	return !strncmp(kernel_function, "finish_task_switch", strlen("finish_task_switch"));
}

static bool may_be_in_switch(const struct late_switch *late, enum event_kind kind,
                             const struct sample *sample)
{
	const uint64_t *frames = sample->kernel_frames;
	for (size_t i = 0; i < sample->kernel_frame_count; i++)
		if (frames[i] >= late->start && frames[i] < late->end)
			return true;
	if (kind != EVENT_SAMPLED || !sample->kernel_frame_count)
		return false;
	/* The kernel finds no caller for much of its assembly code, such as that which switches the memory.
	 */
	bool is_entering = frames[0] >= late->entry_start && frames[0] < late->entry_end;
	return !late->end || (sample->kernel_frame_count == 1 && !is_entering);
}

void late_switch_drop_stack(const struct late_switch *late, enum event_kind kind, struct sample *sample)
{
	if (!late->happens || !may_be_in_switch(late, kind, sample))
		return;
	sample->stack.size = 0;
	sample->stack.hit_size_limit = false;
	sample->user_chain_length = MIN_OF(sample->user_chain_length, 1);
}
