#include "host/event/cpu_list.h"

#include <string.h>

#include "common/parse.h"
#include "host/base/typed_text.h"

#define HIGHEST_CPU 1023

bool cpu_list_has(const cpu_list *cpus, uint32_t cpu)
{
	vec_for_each(listed, cpus)
		if (*listed == cpu)
			return true;
	return false;
}

bool cpu_list_parse(const char *text, cpu_list *cpus)
{
	AUTO_FREE char *copy = must_strdup(text);
	for (char *rest = copy, *range; (range = strsep(&rest, ","));) {
		uint64_t first, last;
		if (!parse_decimal(trim_blanks(strsep(&range, "-")), &first))
			return false;
		last = first;
		if ((range && !parse_decimal(trim_blanks(range), &last)) || last < first ||
		    last > HIGHEST_CPU)
			return false;
		for (uint32_t cpu = (uint32_t)first; cpu <= last; cpu++)
			if (!cpu_list_has(cpus, cpu))
				vec_push(cpus, cpu);
	}
	return true;
}
