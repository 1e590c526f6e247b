/* Words for what can have a CPU. Whatever these append is harmless. */
#pragma once

#include "host/base/json.h"
#include "host/history/cpu_lanes.h"

/* "motord 412 (SCHED_FIFO 50)", "the soft interrupt NET_RX" and so on. */
void describe_cpu_user(struct buffer *out, const struct cpu_user *user, bool with_id);
/* Only the part in those brackets; nothing if it is not known. */
void describe_priority(struct buffer *out, const struct cpu_user *thread);
/* "thread", "interrupt", "softirq", "idle" or "quota". */
const char *cpu_user_kind_name(enum cpu_user_kind kind);
void write_cpu_user_members(struct json *json, const struct cpu_user *user, bool with_ids);
