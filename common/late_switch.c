#include "common/late_switch.h"

#include <string.h>

bool late_switch_is_in(const char *kernel_function)
{
	/* The compiler may add a suffix. */
	return !strncmp(kernel_function, "finish_task_switch", strlen("finish_task_switch"));
}

void late_switch_drop_stack(const struct late_switch *late, enum event_kind kind, struct sample *sample)
{
	for (size_t i = 0; late->happens && i < sample->kernel_frame_count; i++) {
		uint64_t address = sample->kernel_frames[i];
		bool is_suspect =
			late->end ? address >= late->start && address < late->end : kind == EVENT_SAMPLED;
		if (is_suspect) {
			sample->stack.size = 0;
			sample->stack.hit_size_limit = false;
			sample->user_chain_length = MIN_OF(sample->user_chain_length, 1);
		}
	}
}
