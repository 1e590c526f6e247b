/* `report --syscalls`. The sums must be sorted. */
#pragma once

#include "host/history/syscall_sums.h"

void describe_syscalls(struct buffer *out, const struct overview *overview, const struct syscall_sums *sums);
void describe_syscalls_json(struct buffer *out, const struct overview *overview,
                            const struct syscall_sums *sums);
