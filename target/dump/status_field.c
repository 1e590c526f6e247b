#include "target/dump/status_field.h"

#include <inttypes.h>
#include <string.h>

#include "target/base/procfs.h"
#include "target/base/text_file.h"

#define SECCOMP_FILTER 2

struct field_search {
	const char *label;
	uint32_t value;
};

static bool take_if_labelled(void *context, char *line)
{
	struct field_search *search = context;
	if (strncmp(line, search->label, strlen(search->label)) != 0)
		return true;
	search->value = status_number(line, search->label);
	return false;
}

uint32_t status_field(uint32_t pid, const char *label)
{
	struct field_search search = { .label = label };
	take_lines(open_formatted("/proc/%" PRIu32 "/status", pid), take_if_labelled, &search);
	return search.value;
}

bool has_seccomp_filter(uint32_t pid)
{
	return status_field(pid, "Seccomp:\t") == SECCOMP_FILTER;
}
