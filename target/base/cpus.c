#include "target/base/cpus.h"

#include <sched.h>
#include <sys/syscall.h>

#include "target/base/text_file.h"

/* The file reads like "0-2,5". */
size_t list_cpus(const char *state, uint16_t cpus[MAX_CPUS])
{
	char text[512];
	size_t count = 0;
	if (!take_text(open_formatted("/sys/devices/system/cpu/%s", state), text, sizeof(text))) {
		cpu_set_t usable = { 0 };
		syscall(SYS_sched_getaffinity, 0, sizeof(usable), &usable);
		for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++)
			if (CPU_ISSET(cpu, &usable))
				cpus[count++] = cpu;
		return count;
	}
	for (char *next = text; *next;) {
		uint64_t first = take_decimal(&next), last = next[-1] == '-' ? take_decimal(&next) : first;
		for (; first <= last && count < MAX_CPUS; first++)
			cpus[count++] = (uint16_t)first;
	}
	return count;
}
