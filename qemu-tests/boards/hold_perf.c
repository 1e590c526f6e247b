/*
 * Keeps one idle perf event open for as long as the board runs.
 *
 * The kernel patches its scheduler when the first per-task event opens, and again after the last one closes.
 * With two CPUs running, QEMU may miss a patch (see emulator.py). So init runs this before it starts the
 * second CPU, and that code is patched only once.
 */
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER0,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
		return 1;
	if (fork() != 0)
		return 0;
	for (;;)
		pause();
}
