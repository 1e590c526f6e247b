#include "host/text/waits.h"

#include "host/base/human.h"
#include "host/wording/cells.h"
#include "host/wording/history_text.h"

#define MOST_CAUSES 3
#define LEAST_CAUSE_PERCENT 10

static void describe_wait(struct buffer *out, struct history *history, const struct wait *wait)
{
	static const char indent[] = "              ";
	const struct span *span = wait->span;
	buffer_printf(out, "\n%1s%10s  at %s  ",
	              span->was_under_way || span->waking.source == WAKE_NEVER ? ">" : "",
	              fine_duration(wait_length(wait)).text, seconds_text(span->start).text);
	describe_thread(out, span->name.comm, wait->thread);
	buffer_printf(out, "  %s", span_state_name(span->state));
	if (span->state == SPAN_UNKNOWN) {
		buffer_printf(out, ": records were lost\n");
		return;
	}
	buffer_printf(out, "  ");
	describe_place(out, span->stack, true);
	buffer_printf(out, "\n");

	AUTO_CAUSES struct causes causes = { 0 };
	struct chain chain = wait_explain(history, wait, &causes);
	for (size_t i = 0; i < chain.length && wait->thread->input->has_wakers; i++) {
		buffer_printf(out, "%s", indent);
		if (i) {
			buffer_printf(out, "which was ");
			describe_doing(out, chain.waits[i]->state, chain.waits[i]->stack);
			buffer_printf(out, ", and was\n%s", indent);
		}
		describe_waking(out, &chain.waits[i]->waking);
		buffer_printf(out, "\n");
	}
	for (size_t i = 0; i < MIN_OF(causes.list.count, MOST_CAUSES); i++) {
		const struct cause *cause = causes.list.items[i];
		if (i && cause->ns < causes.ns / 100 * LEAST_CAUSE_PERCENT)
			break;
		buffer_printf(out, "%smeanwhile, for %s: ", indent, human_share(cause->ns, causes.ns).text);
		describe_thread(out, cause->comm, cause->thread);
		buffer_printf(out, " was ");
		if (cause->taking.taker)
			describe_taking(out, cause);
		else
			describe_doing(out, cause->state, cause->stack);
		buffer_printf(out, "\n");
	}
}

bool describe_waits(struct buffer *out, const struct overview *overview, struct history *history,
                    struct wait_choice choice, struct error *err)
{
	struct wait_list list = { .drops_idle_waits = true };
	if (!require_switches(history, "--waits", err))
		return false;
	wait_list_fill(history, choice, &list);
	buffer_printf(out, "# %zu wait%s", list.count, plural(list.count));
	if (choice.min)
		buffer_printf(out, " of at least %s", fine_duration(choice.min).text);
	buffer_printf(out, ", %s in all.", fine_duration(list.ns).text);
	if (list.waits.count < list.count)
		buffer_printf(out, " These are the %zu longest. --min T shows all of at least T.",
		              list.waits.count);
	buffer_printf(out, "\n");
	if (list.idle_count)
		buffer_printf(out,
		              "# Left out: %zu wait%s of idle threads. --min, --comm or --tid shows them.\n",
		              list.idle_count, plural(list.idle_count));
	describe_history(out, overview, history);
	vec_for_each(wait, &list.waits)
		describe_wait(out, history, wait);
	vec_free(&list.waits);
	return true;
}

static void write_wait(struct json *json, struct history *history, const struct wait *wait)
{
	const struct span *span = wait->span;
	AUTO_CAUSES struct causes causes = { 0 };
	struct chain chain = wait_explain(history, wait, &causes);
	json_begin_object(json, NULL, JSON_INLINE);
	write_thread_members(json, span->name.comm, wait->thread);
	json_uint(json, "start_ns", span->start);
	json_uint(json, "ns", wait_length(wait));
	json_string(json, "state", span_state_name(span->state));
	json_bool(json, "was_under_way", span->was_under_way);
	write_stack_members(json, span->stack);
	json_begin_array(json, "chain", JSON_HANGING);
	for (size_t i = 0; i < chain.length; i++)
		write_waking(json, NULL, &chain.waits[i]->waking, true);
	json_end_array(json);
	write_causes(json, "causes", &causes);
	json_end_object(json);
}

bool describe_waits_json(struct buffer *out, const struct overview *overview, struct history *history,
                         struct wait_choice choice, struct error *err)
{
	struct wait_list list = { 0 };
	if (!require_switches(history, "--waits", err))
		return false;
	wait_list_fill(history, choice, &list);
	struct json json = json_readable(out);
	begin_history_object(&json, overview, history, "waits");
	json_uint(&json, "count", list.count);
	json_uint(&json, "ns", list.ns);
	json_begin_array(&json, "waits", JSON_LINES);
	vec_for_each(wait, &list.waits)
		write_wait(&json, history, wait);
	json_end_array(&json);
	json_end_object(&json);
	json_finish(&json);
	vec_free(&list.waits);
	return true;
}
