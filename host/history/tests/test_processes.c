#include "host/history/processes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "host/profile/pipeline.h"

#define TASK(what, when, ...) ((struct entry){ .kind = (what), .time = (when), .task = { __VA_ARGS__ } })
#define FORK(when, child, parent)                                                                            \
	TASK(ENTRY_FORK, when, .pid = (child), .tid = (child), .parent_pid = (parent), .parent_tid = (parent))
#define EXEC(when, pid, text) TASK(ENTRY_EXEC, when, pid, pid, .name = (text))
#define EXIT(when, process, thread) TASK(ENTRY_EXIT, when, .pid = (process), .tid = (thread))

/* Feeds a recording that lasts from 100 to 100000, and then checks it. */
static void read_entries(const struct entry *entries, size_t count, void (*check)(const struct processes *))
{
	static const struct machine_info machine = { FORMAT_VERSION, "unknown", .hostname = "",
		                                     .kernel_release = "" };
	struct pipeline *pipeline = pipeline_new(NULL, &(struct pipeline_options){ 0 });
	struct history history = { 0 };
	struct processes processes = { .history = &history };
	struct consumer_list both = { { history_consumer(&history), processes_consumer(&processes) }, 2 };
	struct consumer consumer = consumer_of_list(&both);
	struct entry_sink sink = pipeline_sink(pipeline, consumer);
	struct error err;
	assert_true(sink.deliver(sink.context, &(struct entry){ ENTRY_MACHINE, .machine = &machine }, &err));
	assert_true(sink.deliver(sink.context, &(struct entry){ ENTRY_SEGMENT, .time = 100 }, &err));
	for (size_t i = 0; i < count; i++)
		assert_true(sink.deliver(sink.context, &entries[i], &err));
	assert_true(sink.deliver(sink.context, &(struct entry){ ENTRY_END, .time = 100000 }, &err));
	assert_true(consumer.finish(consumer.context, pipeline_overview(pipeline), &err));
	check(&processes);
	processes_free(&processes);
	history_free(&history);
	pipeline_free(pipeline);
}

static void check_lives(const struct processes *processes)
{
	static const struct {
		uint32_t pid;
		enum process_start start;
		enum process_end end;
		uint32_t wall;
		bool is_reused;
	} rows[] = {
		{ 1, START_BEFORE, END_AFTER, 99900, false },
		{ 2, START_FORK, END_EXIT, 40, false },
		{ 2, START_FORK, END_LOST, 0, true },
		{ 4, START_LOST, END_EXIT, 0, false },
	};
	assert_true(processes->lost_tasks);
	assert_int_equal(processes->listed.count, ARRAY_LEN(rows));
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		const struct profiled_process *process = processes->listed.items[i];
		assert_int_equal(process->pid, rows[i].pid);
		assert_int_equal(process->start, rows[i].start);
		assert_int_equal(process->end, rows[i].end);
		assert_int_equal(interval_length(process->life), rows[i].wall);
		assert_int_equal(process->earlier != NULL, rows[i].is_reused);
		assert_int_equal(process->cpu_source, CPU_UNKNOWN);
	}
}

static void test_reuse_loss_and_exec_by_a_second_thread(void **state)
{
	(void)state;
	const struct entry entries[] = {
		FORK(110, 2, 1),
		TASK(ENTRY_FORK, 120, .pid = 2, .tid = 3, .parent_pid = 2, .parent_tid = 2),
		EXIT(130, 2, 2),
		EXEC(140, 2, "next"),
		EXIT(150, 2, 2),
		FORK(160, 2, 1),
		{ ENTRY_LOSS, 180, .loss = { LOSS_TASK_RING, 2, 170 } },
		EXIT(190, 4, 4),
		EXEC(200, 1, "init"),
	};
	read_entries(entries, ARRAY_LEN(entries), check_lives);
}

static void check_lives_within_recording(const struct processes *processes)
{
	assert_int_equal(processes->listed.count, 2);
	vec_for_each(process, &processes->listed) {
		assert_int_equal((*process)->start, START_BEFORE);
		assert_int_equal((*process)->life.start, 100);
	}
	const struct profiled_process *child = processes->listed.items[1];
	assert_int_equal(child->pid, 3);
	assert_int_equal(child->end, END_EXIT);
	assert_int_equal(child->life.end, 150);
}

static void test_tasks_before_the_start_and_after_their_exit(void **state)
{
	(void)state;
	const struct entry entries[] = {
		FORK(10, 2, 1),
		EXIT(20, 2, 2),
		FORK(30, 3, 1),
		EXIT(150, 3, 3),
		{ ENTRY_SWITCH, 160, .change = { SWITCH_BLOCKED, 3, RELEASED_TASK_ID, 0 } },
	};
	read_entries(entries, ARRAY_LEN(entries), check_lives_within_recording);
}

#define CHAIN_LENGTH 20000

static void check_chain(const struct processes *processes)
{
	assert_int_equal(processes->listed.items[CHAIN_LENGTH]->depth, CHAIN_LENGTH);
}

static void test_long_chain_of_forks(void **state)
{
	(void)state;
	AUTO_FREE struct entry *entries = must_calloc(CHAIN_LENGTH, sizeof(*entries));
	for (uint32_t i = 0; i < CHAIN_LENGTH; i++)
		entries[i] = FORK(200 + i, i + 2, i + 1);
	read_entries(entries, CHAIN_LENGTH, check_chain);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_reuse_loss_and_exec_by_a_second_thread),
		                            cmocka_unit_test(
						    test_tasks_before_the_start_and_after_their_exit),
		                            cmocka_unit_test(test_long_chain_of_forks) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
