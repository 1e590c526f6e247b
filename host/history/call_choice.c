#include "host/history/call_choice.h"

#include <string.h>

#include "host/base/human.h"
#include "host/base/message.h"

call_list choose_calls(const struct history *history, const struct history_input *input,
                       struct call_choice choice)
{
	assert(choice.function);
	call_list all = { 0 }, passing = { 0 };
	vec_for_each(call, &history->calls) {
		const struct history_input *its = call->thread->input;
		if ((input && its != input) || strcmp(call->function, choice.function) != 0 ||
		    (choice.slower_than && call->end - call->start <= choice.slower_than) ||
		    call->end < its->shown.start || call->start >= its->shown.end)
			continue;
		vec_push(&all, call);
		if (call->name.passes)
			vec_push(&passing, call);
	}
	if (!passing.count)
		return all;
	vec_free(&all);
	return passing;
}

interval_list chosen_intervals(const struct history *history, const struct history_input *input,
                               struct call_choice choice)
{
	interval_list intervals = { 0 };
	if (!choice.function) {
		vec_push(&intervals, input->shown);
		return intervals;
	}
	call_list calls = choose_calls(history, input, choice);
	vec_for_each(call, &calls)
		vec_push(&intervals, call_interval(*call));
	vec_free(&calls);
	intervals_merge(&intervals);
	return intervals;
}

bool check_call_choice(const struct history *history, struct call_choice choice, struct error *err)
{
	if (!choice.function)
		return true;
	AUTO_BUFFER struct buffer others = { 0 };
	const struct timed_function *timed = NULL;
	vec_for_each(function, &history->pairing.functions) {
		if (!strcmp((*function)->name, choice.function))
			timed = *function;
		buffer_printf(&others, "%s%s", others.size ? ", " : ". This one timed ", (*function)->name);
	}
	if (!timed)
		return error_set(err, "--during needs a recording made with -x PATH --latency %s%s",
		                 choice.function, buffer_text(&others));
	call_list calls = choose_calls(history, NULL, choice);
	uint64_t longest = 0;
	vec_for_each(duration, &timed->durations)
		longest = MAX_OF(longest, *duration);
	if (!calls.count && !timed->durations.count)
		message_warning("no complete call of %s was recorded.", choice.function);
	else if (!calls.count && choice.slower_than && longest <= choice.slower_than)
		message_warning("no call of %s took longer than %s. The slowest of %zu took %s.",
		                choice.function, human_duration(choice.slower_than).text,
		                timed->durations.count, human_duration(longest).text);
	else if (!calls.count)
		message_warning("no call of %s matches the filters. The slowest of %zu took %s.",
		                choice.function, timed->durations.count, human_duration(longest).text);
	vec_free(&calls);
	return true;
}
