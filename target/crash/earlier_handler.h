/* Does with a core what the kernel would have done under the earlier core_pattern. */
#pragma once

#include "target/crash/catch_settings.h"

struct crash_arguments {
	char *const *texts; /* In the order of CATCHER_SPECIFIERS. */
	uint32_t pid, inner_pid, tid, uid, gid;
	uint64_t dump_mode, signal, size_limit;
};

bool crash_arguments_read(char *const *texts, struct crash_arguments *out);
bool earlier_handler_wants_core(const char *pattern, const struct crash_arguments *crash);
/* The core is `start`, and then the rest of stdin. Returns when the handler has ended. */
void pass_core_on(const char *pattern, const struct crash_arguments *crash, const struct buffer *start);
