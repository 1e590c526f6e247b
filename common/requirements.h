/* What a kernel needs for a feature, in the words that both the agent's errors and `doctor` use. */
#pragma once

#include "common/util.h"

struct requirement {
	char text[48];
};

/* Both versions are as KERNEL_VERSION makes them. The second is the architecture's first with uprobes. */
struct requirement uprobe_requirement(uint32_t version, uint32_t first_with_uprobes);
