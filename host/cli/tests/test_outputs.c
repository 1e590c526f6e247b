#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "host/cli/reading.h"
#include "host/export/folded.h"
#include "host/profile/pipeline.h"
#include "host/text/info.h"
#include "host/text/report.h"
#include "host/text/script.h"

static void feed(struct entry_sink sink, struct entry entry)
{
	struct error err;
	assert_true(sink.deliver(sink.context, &entry, &err));
}

static void feed_symbol(struct entry_sink sink, uint64_t start, const char *name, const char *module)
{
	feed(sink, (struct entry){ .kind = ENTRY_KERNEL_SYMBOL,
	                           .kernel_symbol = { start, start + 0x100, name, module } });
}

/* Live entries: a recursive kernel thread, and after a new segment a process whose file is missing. */
static void feed_recording(struct entry_sink sink)
{
	const struct machine_info machine = { 1,    "x86_32", arch_by_name("x86_32"), "cam", "6.1",
		                              4096, 2,        .auth_mask = 0 };
	const struct event_info event = { .name = "cycles",
		                          .frequency_asked = 999,
		                          .frequency = 250,
		                          .stack_mode = STACK_POINTERS,
		                          .exact_user_regs = BIT(7) | BIT(8) };
	feed(sink, (struct entry){ .kind = ENTRY_MACHINE, .machine = &machine });
	feed(sink, (struct entry){ .kind = ENTRY_SEGMENT, .time = NS_PER_S });
	feed(sink, (struct entry){ .kind = ENTRY_EVENT, .event = &event });
	feed(sink, (struct entry){ .kind = ENTRY_THREAD, .task = { 7, 7, 0, 0, "a;b\033" } });
	feed_symbol(sink, 0xc100, "poll", "wifi");
	feed_symbol(sink, 0xc000, "walk", "");
	struct sample sample = { .pid = 7,
		                 .tid = 7,
		                 .cpu = 1,
		                 .time = 1500 * NS_PER_MS,
		                 .period = 30,
		                 .kernel_frames = (const uint64_t[]){ 0xc100, 0xc100, 0xc010 },
		                 .kernel_frame_count = 3 };
	feed(sink, (struct entry){ .kind = ENTRY_SAMPLE, .time = sample.time, .sample = &sample });

	feed(sink, (struct entry){ .kind = ENTRY_SEGMENT });
	feed(sink, (struct entry){ .kind = ENTRY_MAPPING,
	                           .mapping = { 7, 0x5000, 0x6000, 0x1000, "/bin/app", .identity = { 0 } } });
	feed(sink, (struct entry){ .kind = ENTRY_LOSS, .loss = { LOSS_OUTPUT, 2, 0 } });
	feed(sink, (struct entry){ .kind = ENTRY_LOSS, .loss = { LOSS_TASK_RING, 1, 0 } });
	feed(sink, (struct entry){ .kind = ENTRY_THROTTLE, .throttle = { .begins = true } });
	sample.kernel_frame_count = 1;
	sample.period = 10;
	sample.word_size = 4;
	sample.user_pc = 0x5010;
	register_set_value(&sample.user_regs, 3, 0x5020);
	register_set_value(&sample.user_regs, 7, 0xbf00);
	register_set_value(&sample.user_regs, 8, 0x5010);
	feed(sink, (struct entry){ .kind = ENTRY_SAMPLE, .time = sample.time, .sample = &sample });
}

static void test_script_lines(void **state)
{
	(void)state;
	AUTO_FREE char *text = NULL;
	size_t size;
	AUTO_STORE struct store *store = NULL;
	struct error err;
	assert_true(store_open(&(struct store_options){ 0 }, &store, &err));
	struct pipeline *pipeline = pipeline_new(store, &(struct pipeline_options){ 0 });
	struct script script = { .out = open_memstream(&text, &size) };
	assert_true(script_parse_fields((char *[]){ "+uregs" }, 1, &script.fields, &err));
	feed_recording(pipeline_sink(pipeline, script_consumer(&script)));
	fclose(script.out);
	script_free(&script);
	pipeline_free(pipeline);
	assert_string_equal(text, "a;b\\x1b     7 [001]     1.500000:         30 cycles: \n"
	                          "\t            c100 poll+0x0 ([wifi])\n"
	                          "\t            c100 walk+0x100 ([kernel.kallsyms])\n"
	                          "\t            c010 walk+0x10 ([kernel.kallsyms])\n"
	                          "\n"
	                          "a;b\\x1b     7 [001]     1.500000:         10 cycles: \n"
	                          "\t            c100 [kernel] ([kernel.kallsyms])\n"
	                          "\t            5010 [app+0x1010] (/bin/app)\n"
	                          "\t               0 [cut: no-file] ([unknown])\n"
	                          "ABI:1 SP:0xbf00 IP:0x5010\n"
	                          "\n");
}

static void test_profile_views(void **state)
{
	(void)state;
	AUTO_STORE struct store *store = NULL;
	struct error err;
	assert_true(store_open(&(struct store_options){ 0 }, &store, &err));
	struct pipeline *pipeline = pipeline_new(store, &(struct pipeline_options){ 0 });
	const struct overview *overview = pipeline_overview(pipeline);
	AUTO_PROFILE struct profile profile = { 0 };
	feed_recording(pipeline_sink(pipeline, profile_consumer(&profile)));

	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	struct selection selection = { overview, &profile, overview_main_event(overview),
		                       .weight = &weight_samples };
	export_folded(out, &selection);
	selection.weight = &weight_period;
	AUTO_REPORT struct report report = { selection, .keys = BY_FUNCTION };
	AUTO_BUFFER struct buffer table = { 0 };
	report_build(&report);
	describe_report(&table, &report);
	fputs(buffer_text(&table), out);
	AUTO_BUFFER struct buffer json = { 0 };
	describe_info_json(&json, overview);
	fputs(buffer_text(&json), out);
	fclose(out);
	pipeline_free(pipeline);
	static const char *const wanted[] = {
		"a\\x3bb\\x1b;[cut: no-file];[app+0x1010];[kernel]_[k] 1\na\\x3bb\\x1b;walk_[k];walk_[k];poll_[k] 1\n",
		"# 2 samples of cycles at 250 Hz, from 500 ms on cam (x86_32), 2 lost.\n",
		"999 Hz asked, 250 Hz allowed",
		"# Lost 2 samples (50.0%): the link",
		"# Lost 1 task record: ",
		"throttled sampling 1 time. Lower -F.",
		"# Stacks: 50.0% complete.\n#   50.0% of stacks stop in /bin/app (no-file). ",
		"Function\n  75.00%   75.00%        1  [wifi]             poll\n",
		"   0.00%   75.00%        0  [kernel.kallsyms]  walk\n",
		"\"lost\": 2,",
		"\"stacks\": {\"complete\": 1, \"cut\": {\"no-file\": 1}}",
	};
	for (size_t i = 0; i < ARRAY_LEN(wanted); i++)
		if (!strstr(text, wanted[i]))
			fail_msg("'%s' is not in:\n%s", wanted[i], text);
}

static void test_a_new_weight_needs_only_its_entry(void **state)
{
	(void)state;
	static const struct unit bytes = { .name = "bytes" };
	static const struct weight held = { .name = "held",
		                            .unit = &bytes,
		                            .text = human_size,
		                            .heading = "Bytes",
		                            .words = "memory held",
		                            .folded_unit = 25 };
	AUTO_STORE struct store *store = NULL;
	struct error err;
	assert_true(store_open(&(struct store_options){ 0 }, &store, &err));
	struct analysis *analysis = analysis_new(store, &(struct analysis_options){ .weight = &held });
	AUTO_PROFILE struct profile profile = { 0 };
	feed_recording(analysis_sink(analysis, profile_consumer(&profile)));

	AUTO_REPORT struct report report = { analysis_selection(analysis, &profile), .keys = BY_FUNCTION };
	AUTO_BUFFER struct buffer text = { 0 };
	report_build(&report);
	describe_report(&text, &report);
	describe_report_json(&text, &report, &(struct calls){ 0 });
	AUTO_FREE char *folded = NULL;
	size_t size;
	FILE *out = open_memstream(&folded, &size);
	export_folded(out, &report.selection);
	fclose(out);
	analysis_free(analysis);

	assert_string_equal(folded, "a\\x3bb\\x1b;walk_[k];walk_[k];poll_[k] 1\n");
	static const char *const wanted[] = {
		"# 40 B of memory held, from 500 ms",
		"Total    Bytes  Module",
		"75.00%     30 B  [wifi]",
		"\"unit\": \"bytes\",\n  \"weight\": \"held\",\n  \"whole\": 40,",
	};
	for (size_t i = 0; i < ARRAY_LEN(wanted); i++)
		if (!strstr(buffer_text(&text), wanted[i]))
			fail_msg("'%s' is not in:\n%s", wanted[i], buffer_text(&text));
}

static void test_the_help_names_every_weight(void **state)
{
	(void)state;
	const struct option_spec *option = weight_option_group.options;
	assert_int_equal(option->id, OPTION_WEIGHT);
	for (size_t i = 0; weight_table[i]; i++)
		assert_non_null(strstr(option->help, weight_table[i]->name));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_script_lines),
		cmocka_unit_test(test_profile_views),
		cmocka_unit_test(test_a_new_weight_needs_only_its_entry),
		cmocka_unit_test(test_the_help_names_every_weight),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
