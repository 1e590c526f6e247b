#include "common/requirements.h"

#include <linux/version.h>
#include <stdio.h>

struct requirement uprobe_requirement(uint32_t version, uint32_t first_with_uprobes)
{
	struct requirement out;
	int length = 0;
	if (version && version < first_with_uprobes) {
		version = first_with_uprobes;
		length = snprintf(out.text, sizeof(out.text), "Linux %u.%u with ", version >> 16 & 0xff,
		                  version >> 8 & 0xff);
	}
	bool has_old_name = version && version < KERNEL_VERSION(4, 11, 0);
	snprintf(out.text + length, sizeof(out.text) - (size_t)length, "CONFIG_UPROBE_EVENT%s",
	         has_old_name ? "" : "S");
	return out;
}
