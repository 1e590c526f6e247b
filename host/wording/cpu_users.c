#include "host/wording/cpu_users.h"

#include <inttypes.h>
#include <linux/sched.h>

#include "host/base/escape.h"

static bool is_real_time(const struct cpu_user *thread)
{
	return thread->priority > DEADLINE_PRIORITY && thread->priority < FIRST_NORMAL_PRIORITY;
}

static bool has_nice_value(const struct cpu_user *thread)
{
	return thread->priority >= FIRST_NORMAL_PRIORITY && thread->priority != UNKNOWN_PRIORITY;
}

/* The agent asks for a policy a moment later, so it counts only if it fits the priority. Or NULL. */
static const char *policy_name(const struct cpu_user *thread)
{
	static const char *const real_time[] = { [SCHED_FIFO] = "SCHED_FIFO", [SCHED_RR] = "SCHED_RR" };
	static const char *const normal[] = {
		[SCHED_NORMAL] = "SCHED_OTHER", [SCHED_BATCH] = "SCHED_BATCH", [SCHED_IDLE] = "SCHED_IDLE"
	};
	size_t policy = (size_t)thread->policy;
	if (is_real_time(thread))
		return policy < ARRAY_LEN(real_time) ? real_time[policy] : NULL;
	if (has_nice_value(thread))
		return policy < ARRAY_LEN(normal) ? normal[policy] : NULL;
	return thread->priority == DEADLINE_PRIORITY ? "SCHED_DEADLINE" : NULL;
}

static int32_t real_time_priority(const struct cpu_user *thread)
{
	return FIRST_NORMAL_PRIORITY - 1 - thread->priority;
}

void describe_priority(struct buffer *out, const struct cpu_user *thread)
{
	const char *policy = policy_name(thread);
	if (is_real_time(thread))
		buffer_printf(out, "%s %" PRId32, policy ?: "real-time priority", real_time_priority(thread));
	else if (has_nice_value(thread))
		buffer_printf(out, "%s%snice %" PRId32, policy ?: "", policy ? ", " : "",
		              thread->priority - DEFAULT_PRIORITY);
	else
		buffer_printf(out, "%s", policy ?: "");
}

void describe_cpu_user(struct buffer *out, const struct cpu_user *user, bool with_id)
{
	static const char *const openings[] = { [USER_THREAD] = "",
		                                [USER_INTERRUPT] = "the interrupt ",
		                                [USER_SOFTIRQ] = "the soft interrupt ",
		                                [USER_IDLE] = "",
		                                [USER_QUOTA] = "the CPU quota of cgroup " };
	buffer_printf(out, "%s", openings[user->kind]);
	escape_text(out, user->name);
	if (user->tid && with_id)
		buffer_printf(out, " %" PRIu32, user->tid);
	if (user->priority == UNKNOWN_PRIORITY)
		return;
	buffer_printf(out, " (");
	describe_priority(out, user);
	buffer_printf(out, ")");
}

const char *cpu_user_kind_name(enum cpu_user_kind kind)
{
	static const char *const names[] = { [USER_THREAD] = "thread",
		                             [USER_INTERRUPT] = "interrupt",
		                             [USER_SOFTIRQ] = "softirq",
		                             [USER_IDLE] = "idle",
		                             [USER_QUOTA] = "quota" };
	return names[kind];
}

void write_cpu_user_members(struct json *json, const struct cpu_user *user, bool with_ids)
{
	json_string(json, "kind", cpu_user_kind_name(user->kind));
	json_string(json, "name", user->name);
	json_uint_or_null(json, "pid", with_ids && user->pid, user->pid);
	json_uint_or_null(json, "tid", with_ids && user->tid, user->tid);
	json_string(json, "policy", policy_name(user));
	json_uint_or_null(json, "priority", is_real_time(user),
	                  is_real_time(user) ? (uint64_t)real_time_priority(user) : 0);
	if (has_nice_value(user))
		json_int(json, "nice", user->priority - DEFAULT_PRIORITY);
	else
		json_null(json, "nice");
}
