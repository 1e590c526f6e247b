#include "host/wording/deaths.h"

#include <inttypes.h>
#include <signal.h>

#include "host/base/escape.h"
#include "host/base/signal_names.h"
#include "host/wording/history_text.h"

#define MOST_SHOWN_DEATHS 5

static void describe_sender(struct buffer *out, const struct death *death)
{
	const struct signal_sender *sender = &death->sender;
	if (sender->is_oom_killer) {
		buffer_printf(out, ", from the OOM killer: memory had run out");
	} else if (sender->pid == death->pid) {
		buffer_printf(out, "%s", death->signal == SIGABRT ? "" : ", from itself");
	} else if (sender->pid) {
		buffer_printf(out, ", from ");
		escape_text(out, sender->name ?: "the brief process");
		buffer_printf(out, " %" PRIu32, sender->pid);
	} else if (death->signal == SIGKILL) {
		buffer_printf(out, ", from the kernel");
	}
}

void describe_death(struct buffer *out, const struct death *death)
{
	escape_text(out, death->name);
	buffer_printf(out, " was killed by %s", signal_name(death->signal).text);
	describe_sender(out, death);
	if (death->frames.count) {
		struct history stacks = { 0 };
		const struct resolved_sample sample = { .frames = death->frames.items,
			                                .frame_count = death->frames.count,
			                                .end = death->ending.end };
		buffer_printf(out, ", in ");
		describe_place(out, history_stack_of(&stacks, &sample), true);
		history_free(&stacks);
	}
	buffer_printf(out, " (pid %" PRIu32 ").", death->pid);
}

void describe_deaths(struct buffer *out, const char *prefix, const struct overview *overview)
{
	uint64_t count = 0;
	for (int wants_crashes = 1; wants_crashes >= 0; wants_crashes--) {
		vec_for_each(death, &overview->deaths.list) {
			if (!death_is_shown(death) || signal_is_crash(death->signal) != wants_crashes ||
			    count++ >= MOST_SHOWN_DEATHS)
				continue;
			buffer_printf(out, "%s", prefix);
			describe_death(out, death);
			buffer_printf(out, "\n");
		}
	}
	if (count > MOST_SHOWN_DEATHS)
		buffer_printf(out, "%sSignals killed %" PRIu64 " more. `report --processes` names them.\n",
		              prefix, count - MOST_SHOWN_DEATHS + overview->deaths.uncounted);
}

const struct death *find_death(const struct overview *overview, size_t input, uint32_t pid, uint64_t from,
                               uint64_t to)
{
	vec_for_each(death, &overview->deaths.list)
		if (death->signal && death->input == input && death->pid == pid && death->time >= from &&
		    death->time <= to)
			return death;
	return NULL;
}
