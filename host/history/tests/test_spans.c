#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <inttypes.h>
#include <string.h>

#include "host/history/span_list.h"
#include "host/profile/pipeline.h"

enum {
	TID = 7,
	WAKING_EVENT = 1
};

static void deliver(struct entry_sink sink, struct entry entry)
{
	struct error err;
	assert_true(sink.deliver(sink.context, &entry, &err));
}

static void deliver_step(struct entry_sink sink, char step, uint64_t time)
{
	static const char switches[] = "ibpAB";
	static const uint8_t fields[WAKING_FIELDS_SIZE] = { TID, 0, 0, 0, WAKING_BY_INTERRUPT };
	const struct sample waking = {
		.event = WAKING_EVENT, .time = time, .fields = fields, .fields_size = sizeof(fields)
	};
	if (strchr(switches, step))
		deliver(sink,
		        (struct entry){ ENTRY_SWITCH, time,
		                        .change = { (enum switch_kind)(strchr(switches, step) - switches),
		                                    TID, TID, 0 } });
	else if (step == 'w')
		deliver(sink, (struct entry){ ENTRY_SAMPLE, time, .sample = &waking });
	else if (step == 'f' || step == 'x')
		deliver(sink, (struct entry){ step == 'f' ? ENTRY_FORK : ENTRY_EXIT, time,
		                              .task = { .pid = TID, .tid = TID } });
	else if (step == 's' || step == 'l')
		deliver(sink, (struct entry){ ENTRY_LOSS, time,
		                              .loss = { step == 's' ? LOSS_SAMPLE_RING : LOSS_SWITCH_RING, 1,
		                                        time - 1 } });
	else
		deliver(sink, (struct entry){ .kind = step == 'g' ? ENTRY_GAP : ENTRY_END, .time = time });
}

/*
 * A step every 10 ns: switch (i)n, (b)lock, be (p)reempted, be (w)oken, (f)ork, e(x)it, be found (A)ctive or
 * (B)locked; lose (s)amples, (l)ose switches, meet a (g)ap; and (e)nd.
 */
static void check(const char *steps, const char *expected)
{
	struct pipeline *pipeline = pipeline_new(NULL, &(struct pipeline_options){ 0 });
	struct history history = { 0 };
	struct consumer consumer = history_consumer(&history);
	struct entry_sink sink = pipeline_sink(pipeline, consumer);
	const struct machine_info machine = {
		.arch_name = "arm64", .arch = arch_by_name("arm64"), .hostname = "", .kernel_release = ""
	};
	deliver(sink, (struct entry){ ENTRY_MACHINE, .machine = &machine });
	deliver(sink, (struct entry){ .kind = ENTRY_SEGMENT, .time = 10 });
	deliver(sink,
	        (struct entry){ ENTRY_EVENT, 10,
	                        .event = &(struct event_info){ .kind = EVENT_SWITCH, .name = "switches" } });
	deliver(sink, (struct entry){ ENTRY_EVENT, 10,
	                              .event = &(struct event_info){ WAKING_EVENT, EVENT_WAKING,
	                                                             .name = "wakings" } });
	for (size_t i = 0; steps[i]; i++)
		deliver_step(sink, steps[i], 10 * (i + 1));
	struct error err;
	assert_true(consumer.finish(consumer.context, pipeline_overview(pipeline), &err));

	AUTO_BUFFER struct buffer found = { 0 };
	const struct interval always = { 0, UINT64_MAX };
	struct interval part;
	vec_for_each(thread, &history.threads)
		for_each_span_in(span, part, *thread, always)
			buffer_printf(&found, "%s%s%s %" PRIu64, found.size ? ", " : "",
			              span_state_name(span->state), span->met_sample_loss ? "?" : "",
			              interval_length(part));
	assert_string_equal(buffer_text(&found), expected);
	history_free(&history);
	pipeline_free(pipeline);
}

static void a_wait_is_blocked_until_it_is_woken(void **state)
{
	(void)state;
	check("fibwipix",
	      "runnable 10, running 10, other 10, runnable 10, running 10, runnable 10, running 10");
	check("iwbix", "running 20, runnable 10, running 10");
	check("fixfibe", "runnable 10, running 10, runnable 10, running 10, other 10");
}

static void the_first_switch_settles_what_came_before(void **state)
{
	(void)state;
	check("Be", "other 10");
	check("Ae", "running 10");
	check("Bwie", "other 10, runnable 10, running 10");
	check("Bbe", "running 10, other 10");
	check("Aie", "runnable 10, running 10");
}

static void what_a_loss_touches_is_unknown(void **state)
{
	(void)state;
	check("ibwilbwix",
	      "running 10, other 10, runnable 10, unknown 20, other 10, runnable 10, running 10");
	check("ibsix", "running 10, unknown 20, running 10");
	check("ibswix", "running 10, other 20, runnable 10, running 10");
	check("iwbsix", "running 20, unknown 20, running 10");
	check("Bsie", "unknown 20, running 10");
	check("Bse", "unknown 20");
	check("BsBe", "other 30");
	check("isx", "running 9, running? 1, running 10");
	check("isssbwix",
	      "running 9, running? 1, running 9, running? 1, running 9, running? 1, running 10, other 10, runnable 10, running 10");
	check("ibgwipix", "running 10, unknown 20, unknown 10, running 10, runnable 10, running 10");
	check("iibbx", "unknown 10, running 10, unknown 10, unknown 10");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_is_blocked_until_it_is_woken),
		cmocka_unit_test(the_first_switch_settles_what_came_before),
		cmocka_unit_test(what_a_loss_touches_is_unknown),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
