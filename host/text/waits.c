#include "host/text/waits.h"

#include "host/base/human.h"
#include "host/history/wait_kind.h"
#include "host/text/cells.h"
#include "host/text/history_text.h"

#define MOST_CAUSES 3
#define LEAST_CAUSE_PERCENT 10

struct wait {
	const struct history_thread *thread;
	const struct span *span;
};

struct wait_list {
	VEC(struct wait) waits;
	bool drops_idle_waits;
	size_t count, idle_count; /* The first is of all, before the limit. */
	uint64_t ns;
};

static uint64_t length_of(const struct wait *wait)
{
	return interval_length(span_interval(wait->span));
}

static int compare_waits(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	if (length_of(a) != length_of(b))
		return COMPARE(length_of(b), length_of(a));
	return COMPARE(a->span->start, b->span->start) ?: COMPARE(a->thread->tid, b->thread->tid);
}

static void add_waits(struct wait_list *list, struct map *seen, const struct history_thread *thread,
                      struct interval interval, uint64_t min)
{
	struct interval part;
	for_each_span_in(span, part, thread, interval) {
		const struct wait wait = { thread, span };
		if (span->state == SPAN_RUNNING || !span->name.passes || !interval_length(part) ||
		    length_of(&wait) < min || (seen && map_get(seen, key_of(span), 0)))
			continue;
		if (seen)
			map_put(seen, key_of(span), 0, list);
		vec_push(&list->waits, wait);
		list->ns += length_of(&wait);
	}
}

/* Of a whole system, most waits are for work. Of a program, those may matter, once the thread has run. */
static bool is_idle(const struct wait *wait)
{
	const struct history_input *input = wait->thread->input;
	if (filter_chooses_threads(input->filter))
		return false;
	if (input->whole_system.cpu_count)
		return is_idle_wait(wait->span->state, wait->span->stack);
	return span_state_is_blocked(wait->span->state) && wait->thread->spans.count == 1;
}

/* Unless there is nothing else. */
static void drop_idle_waits(struct wait_list *list)
{
	size_t kept = 0;
	vec_for_each(wait, &list->waits)
		if (!is_idle(wait))
			list->waits.items[kept++] = *wait;
	list->idle_count = kept ? list->waits.count - kept : 0;
	list->waits.count -= list->idle_count;
}

static bool list_waits(const struct history *history, struct wait_choice choice, struct wait_list *list,
                       struct error *err)
{
	if (!require_switches(history, "--waits", err))
		return false;
	if (choice.during.function) {
		struct map seen = { 0 }; /* Recursive calls share their waits. */
		call_list calls = choose_calls(history, NULL, choice.during);
		vec_for_each(call, &calls)
			add_waits(list, &seen, (*call)->thread, call_interval(*call), choice.min);
		vec_free(&calls);
		map_free(&seen);
	} else {
		vec_for_each(thread, &history->threads)
			add_waits(list, NULL, *thread, (*thread)->input->shown, choice.min);
	}
	vec_sort(&list->waits, compare_waits);
	list->count = list->waits.count;
	if (list->drops_idle_waits && list->count > choice.limit && !choice.during.function)
		drop_idle_waits(list);
	list->waits.count = MIN_OF(list->waits.count, choice.limit);
	return true;
}

/* The chain starts with the wait itself. There are causes only if it led to another thread, or is for a CPU
 * whose lane is known. */
static struct chain explain(struct history *history, const struct wait *wait, struct causes *causes)
{
	AUTO_WAIT_TRACE struct wait_trace trace = { 0 };
	wait_trace_add(&trace, wait->thread, span_interval(wait->span));
	struct chain chain = wait_trace_main_chain(&trace);
	bool has_lane =
		wait->span->state == SPAN_RUNNABLE && cpu_lane_of(wait->thread->input->cpus, wait->span->cpu);
	if (trace.threads.count > 1 || chain.length || has_lane)
		wait_trace_share_out(&trace, history, causes_sink(causes));
	causes_sort(causes);
	if (!chain.length)
		chain = (struct chain){ { wait->span },
			                span_state_is_blocked(wait->span->state),
			                wait->thread };
	return chain;
}

static void describe_wait(struct buffer *out, struct history *history, const struct wait *wait)
{
	static const char indent[] = "              ";
	const struct span *span = wait->span;
	buffer_printf(out, "\n%1s%10s  at %s  ",
	              span->was_under_way || span->waking.source == WAKE_NEVER ? ">" : "",
	              fine_duration(length_of(wait)).text, seconds_text(span->start).text);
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
	struct chain chain = explain(history, wait, &causes);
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
	if (!list_waits(history, choice, &list, err))
		return false;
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
	struct chain chain = explain(history, wait, &causes);
	json_begin_object(json, NULL, JSON_INLINE);
	write_thread_members(json, span->name.comm, wait->thread);
	json_uint(json, "start_ns", span->start);
	json_uint(json, "ns", length_of(wait));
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
	if (!list_waits(history, choice, &list, err))
		return false;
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
