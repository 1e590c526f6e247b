#include "host/text/slow_calls.h"

#include <string.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/history/call_causes.h"
#include "host/history/wait_kind.h"
#include "host/wording/cells.h"
#include "host/wording/cpu_users.h"
#include "host/wording/history_text.h"

#define MOST_CALLS_SHOWN 5
#define MOST_ROWS 15

static void describe_table(struct buffer *out, const char *title, const struct causes *causes, uint64_t whole,
                           double min_percent)
{
	size_t count = 0, width = strlen("Thread");
	AUTO_BUFFER struct buffer thread = { 0 };
	for (; count < causes->list.count && (min_percent == 0 || count < MOST_ROWS) &&
	       percent_of(causes->list.items[count]->ns, whole) >= min_percent;
	     count++) {
		buffer_clear(&thread);
		describe_thread(&thread, causes->list.items[count]->comm, causes->list.items[count]->thread);
		width = column_width(width, buffer_text(&thread));
	}
	if (!count)
		return;
	buffer_printf(out, "\n%s\n%8s %10s  %-8s  %-*s  Where\n", title, "Share", "Time", "State", (int)width,
	              "Thread");
	for (size_t i = 0; i < count; i++) {
		const struct cause *cause = causes->list.items[i];
		buffer_printf(out, "%8s %10s  %-8s  ", human_share(cause->ns, whole).text,
		              fine_duration(cause->ns).text, span_state_name(cause->state));
		buffer_clear(&thread);
		describe_thread(&thread, cause->comm, cause->thread);
		escape_padded(out, buffer_text(&thread), width + 2);
		if (cause->taking.taker)
			describe_taking(out, cause);
		else
			describe_place(out, cause->stack, cause->state != SPAN_RUNNING);
		buffer_printf(out, "\n");
	}
	if (count < causes->list.count)
		buffer_printf(out, "%19s  and %zu smaller\n", "", causes->list.count - count);
}

static void describe_own_function(struct buffer *out, const struct shared_stack *stack)
{
	const struct shared_stack *own = own_frame(stack);
	escape_text(out, own->caller ? own->frame.location->function->name : "[no stack]");
	if (own->caller && own->frame.location->module) {
		buffer_printf(out, " (");
		escape_text(out, short_file_name(own->frame.location->function->file));
		buffer_printf(out, ")");
	}
}

static void describe_leading_taker(struct buffer *out, const struct cause *cause)
{
	if (cause->taking.inverted)
		buffer_printf(out, "a priority inversion by ");
	if (cause->taking.taker->kind == USER_IDLE)
		buffer_printf(out, "a CPU that stayed idle");
	else
		describe_taker(out, cause);
}

static void describe_leading_cause(struct buffer *out, const struct call_causes *found)
{
	const struct cause *cause = found->traced.list.items[0];
	buffer_printf(out, "\nLeading cause: ");
	if (cause->taking.taker)
		describe_leading_taker(out, cause);
	else
		describe_own_function(out, cause->stack);
	buffer_printf(out, ", for %s of their time: ",
	              human_share(cause->ns, MAX_OF(found->ns, found->traced.ns)).text);
	describe_thread(out, cause->comm, cause->thread);
	buffer_printf(out, " was %s", span_state_doing(cause->state));
	const struct shared_stack *call =
		span_state_is_blocked(cause->state) ? library_call(cause->stack) : NULL;
	if (call) {
		buffer_printf(out, " in ");
		escape_text(out, call->frame.location->function->name);
	}
	if (cause->taking.inverted) {
		buffer_printf(out, ".\nIt held a lock that ");
		describe_cpu_user(out, cause->taking.inverted, true);
		buffer_printf(out, " waited for");
	}
	buffer_printf(out, ".\n");
}

/* Returns how many there were. */
static size_t drop_idle_causes(struct causes *causes)
{
	size_t all = causes->list.count, kept = 0;
	vec_for_each(cause, &causes->list) {
		if (is_idle_wait((*cause)->state, (*cause)->stack))
			causes->ns -= (*cause)->ns;
		else
			causes->list.items[kept++] = *cause;
	}
	causes->list.count = kept;
	return all - kept;
}

static void describe_others(struct buffer *out, struct causes *others, double min_percent)
{
	size_t idle = min_percent > 0 ? drop_idle_causes(others) : 0;
	describe_table(out, "What the other threads did meanwhile", others, others->ns, min_percent);
	if (idle && others->list.count)
		buffer_printf(out, "%19s  and %zu idle, which are not in these shares\n", "", idle);
}

static void describe_longest(struct buffer *out, const call_list *calls)
{
	buffer_printf(out, "\nThe longest\n");
	for (size_t i = 0; i < MIN_OF(calls->count, MOST_CALLS_SHOWN); i++) {
		const struct history_call *call = calls->items[i];
		buffer_printf(out, "%19s  at %s  ", fine_duration(history_call_duration(call)).text,
		              seconds_text(call->start).text);
		describe_thread(out, call->name.comm, call->thread);
		buffer_printf(out, "%s%s\n", *call->arguments ? "  " : "", call->arguments);
	}
}

static bool tells_what_held_up(const struct history *history, const struct causes *traced)
{
	vec_for_each(input, &history->inputs)
		if ((*input)->has_wakers)
			return true;
	vec_for_each(cause, &traced->list)
		if ((*cause)->taking.taker)
			return true;
	return false;
}

void describe_slow_calls(struct buffer *out, const struct overview *overview, struct history *history,
                         struct call_choice choice, double min_percent)
{
	AUTO_CALL_CAUSES struct call_causes found = { 0 };
	call_causes_find(history, choice, &found);
	buffer_printf(out, "# %zu of %zu call%s of ", found.calls.count, found.all_calls,
	              plural(found.all_calls));
	escape_text(out, choice.function);
	if (choice.slower_than)
		buffer_printf(out, " took over %s", fine_duration(choice.slower_than).text);
	buffer_printf(out, ": %s in all.\n", fine_duration(found.ns).text);
	describe_history(out, overview, history);
	if (!found.calls.count)
		return;
	/* Without switches, most of the time may be one that nothing here shows. */
	if (found.traced.list.count && found.traced.ns >= found.ns / 2)
		describe_leading_cause(out, &found);
	describe_table(out, "Where their time went", &found.own, MAX_OF(found.ns, found.own.ns), min_percent);
	if (tells_what_held_up(history, &found.traced))
		describe_table(out, "What they waited for", &found.traced, MAX_OF(found.ns, found.traced.ns),
		               min_percent);
	describe_others(out, &found.others, min_percent);
	describe_longest(out, &found.calls);
}

static void write_call(struct json *json, const struct history_call *call)
{
	json_begin_object(json, NULL, JSON_INLINE);
	write_thread_members(json, call->name.comm, call->thread);
	json_uint(json, "start_ns", call->start);
	json_uint(json, "ns", history_call_duration(call));
	json_string(json, "arguments", call->arguments);
	json_end_object(json);
}

void describe_slow_calls_json(struct buffer *out, const struct overview *overview, struct history *history,
                              struct call_choice choice)
{
	AUTO_CALL_CAUSES struct call_causes found = { 0 };
	call_causes_find(history, choice, &found);
	struct json json = json_readable(out);
	begin_history_object(&json, overview, history, "during");
	json_string(&json, "function", choice.function);
	json_uint(&json, "all_calls", found.all_calls);
	json_uint(&json, "ns", found.ns);
	json_begin_array(&json, "calls", JSON_HANGING);
	vec_for_each(call, &found.calls)
		write_call(&json, *call);
	json_end_array(&json);
	write_causes(&json, "own", &found.own);
	write_causes(&json, "causes", &found.traced);
	write_causes(&json, "others", &found.others);
	json_end_object(&json);
	json_finish(&json);
}
