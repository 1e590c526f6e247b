#include "host/history/analysis.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <linux/perf_event.h>
#include <string.h>

enum {
	TID = 7
};

static const struct machine_info machine = { .arch_name = "unknown", .hostname = "", .kernel_release = "" };

static void deliver(struct entry_sink sink, struct entry entry)
{
	struct error err;
	assert_true(sink.deliver(sink.context, &entry, &err));
}

static void deliver_switch(struct entry_sink sink, enum switch_kind kind, uint64_t time)
{
	deliver(sink, (struct entry){ ENTRY_SWITCH, time, .change = { kind, TID, TID, 0 } });
}

/* From 100 to 200, the thread runs for 30 with one sample of period 9, and then waits. */
static void deliver_recording(struct entry_sink sink, bool has_switches)
{
	const struct event_info clock = { .name = "cpu-clock", .perf_type = PERF_TYPE_SOFTWARE };
	const struct event_info switches = { .index = 1, .kind = EVENT_SWITCH, .name = "switches" };
	const struct sample sample = { .pid = TID, .tid = TID, .time = 110, .period = 9 };
	deliver(sink, (struct entry){ ENTRY_MACHINE, .machine = &machine });
	deliver(sink, (struct entry){ ENTRY_SEGMENT, .time = 100 });
	deliver(sink, (struct entry){ ENTRY_EVENT, 100, .event = &clock });
	deliver(sink, (struct entry){ ENTRY_THREAD, 100, .task = { TID, TID, .name = "app" } });
	if (has_switches) {
		deliver(sink, (struct entry){ ENTRY_EVENT, 100, .event = &switches });
		deliver_switch(sink, SWITCH_IN, 100);
	}
	deliver(sink, (struct entry){ ENTRY_SAMPLE, sample.time, .sample = &sample });
	if (has_switches)
		deliver_switch(sink, SWITCH_BLOCKED, 130);
	deliver(sink, (struct entry){ ENTRY_END, .time = 200 });
}

/* An input ends where the next begins. */
static bool end_input(struct entry_sink sink, struct error *err)
{
	return sink.deliver(sink.context, &(struct entry){ ENTRY_MACHINE, .machine = &machine }, err);
}

static const struct weight *weight_named(const char *name)
{
	for (size_t i = 0; weight_table[i]; i++)
		if (!strcmp(weight_table[i]->name, name))
			return weight_table[i];
	return NULL;
}

static uint64_t sum_of(const struct analysis *analysis, const struct profile *profile)
{
	const struct selection selection = analysis_selection(analysis, profile);
	uint64_t sum = 0;
	vec_for_each(stack, &profile->stacks) {
		assert_ptr_equal((*stack)->origin->event, selection.event);
		assert_string_equal((*stack)->origin->comm, "app");
		sum += stack_weight(*stack, selection.weight);
	}
	return sum;
}

static void test_a_view_gets_recorded_or_replayed_samples_but_not_both(void **state)
{
	(void)state;
	static uint32_t other_tid = TID + 1;
	static const struct filter other_thread = { .tids = { &other_tid, 1, 1 } };
	static const struct {
		const char *weight;
		bool keeps_history;
		const struct filter *filter;
		uint64_t want;
	} rows[] = {
		{ "period", .want = 9 },
		{ "period", .keeps_history = true, .want = 9 },
		{ "period", .keeps_history = true, .filter = &other_thread, .want = 0 },
		{ "samples", .want = 1 },
		{ "off-cpu", .want = 70 },
		{ "wall", .want = 100 },
		{ "wall", .filter = &other_thread, .want = 0 },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		const struct analysis_options options = { .pipeline.filter = rows[i].filter,
			                                  .weight = weight_named(rows[i].weight),
			                                  .keeps_history = rows[i].keeps_history };
		struct analysis *analysis = analysis_new(NULL, &options);
		AUTO_PROFILE struct profile profile = { 0 };
		struct entry_sink sink = analysis_sink(analysis, profile_consumer(&profile));
		struct error err;
		deliver_recording(sink, true);
		assert_true(end_input(sink, &err));
		assert_int_equal(sum_of(analysis, &profile), rows[i].want);
		analysis_free(analysis);
	}
}

static void test_every_input_must_have_what_the_weight_needs(void **state)
{
	(void)state;
	static const struct weight of_recorded_samples = { "new", .needs = { EVENT_SWITCH, "--new" } };
	static const struct {
		const struct weight *weight;
		const char *want;
	} rows[] = {
		{ &weight_wall, "--weight wall needs a recording made with --off-cpu" },
		{ &of_recorded_samples, "--weight new needs a recording made with --new" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct analysis *analysis =
			analysis_new(NULL, &(struct analysis_options){ .weight = rows[i].weight });
		struct entry_sink sink = analysis_sink(analysis, (struct consumer){ 0 });
		struct error err;
		deliver_recording(sink, true);
		deliver_recording(sink, false);
		assert_false(end_input(sink, &err));
		assert_string_equal(err.text, rows[i].want);
		analysis_free(analysis);
	}
}

static void test_calls_are_not_weighed_by_two_events_at_once(void **state)
{
	(void)state;
	const struct event_info cycles = { .name = "cycles", .perf_type = PERF_TYPE_HARDWARE };
	struct analysis *analysis =
		analysis_new(NULL, &(struct analysis_options){ .during.function = "handle" });
	struct entry_sink sink = analysis_sink(analysis, (struct consumer){ 0 });
	struct error err;
	deliver_recording(sink, false);
	deliver_recording(sink, false);
	assert_true(end_input(sink, &err));
	deliver(sink, (struct entry){ ENTRY_EVENT, 100, .event = &cycles });
	assert_false(end_input(sink, &err));
	assert_string_equal(err.text, "--during cannot add up cpu-clock and cycles. Choose one with --event");
	analysis_free(analysis);
}

static void test_catching_up_gives_each_moment_once(void **state)
{
	(void)state;
	struct analysis *analysis = analysis_new(NULL, &(struct analysis_options){ .weight = &weight_wall });
	AUTO_PROFILE struct profile profile = { 0 };
	struct entry_sink sink = analysis_sink(analysis, profile_consumer(&profile));
	deliver_recording(sink, true);
	assert_int_equal(sum_of(analysis, &profile), 0);
	analysis_catch_up(analysis, 1000);
	analysis_catch_up(analysis, 1000);
	assert_int_equal(sum_of(analysis, &profile), 100);
	deliver(sink, (struct entry){ ENTRY_SEGMENT, .time = 300 });
	analysis_catch_up(analysis, 40);
	assert_int_equal(sum_of(analysis, &profile), 140);
	analysis_free(analysis);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_view_gets_recorded_or_replayed_samples_but_not_both),
		cmocka_unit_test(test_every_input_must_have_what_the_weight_needs),
		cmocka_unit_test(test_calls_are_not_weighed_by_two_events_at_once),
		cmocka_unit_test(test_catching_up_gives_each_moment_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
