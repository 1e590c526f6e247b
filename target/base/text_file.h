/* Reads the small text files of /proc and /sys without stdio, which would add to the agent's size. */
#pragma once

#include "common/lines.h"

/* Opens a path made by a format, read-only and close-on-exec. -1 with errno on failure. */
int open_formatted(const char *format, ...) PRINTF_LIKE(1, 2);

/* Reads the start of a file as a string, less a final newline, and closes it. Accepts -1, and fails. */
bool take_text(int fd, char *text, size_t size);
/* The number in /proc/sys/kernel/NAME, or `fallback`. */
long kernel_setting(const char *name, long fallback);
/* The running kernel's, as KERNEL_VERSION makes it. */
uint32_t kernel_version(void);
/* False if the version cannot be read. */
bool kernel_is_before(unsigned major, unsigned minor);
