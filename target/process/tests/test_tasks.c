#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/io.h"
#include "target/base/small_libc.h"
#include "target/process/tasks.h"

/* Above any kernel's pid_max, so /proc knows nothing of it. */
#define FAR 5000000U

static struct thread *own_thread(struct task_table *tasks)
{
	return tasks_get(tasks, (uint32_t)getpid(), (uint32_t)getpid());
}

static bool maps_our_code(const struct thread *thread)
{
	return address_space_find(&thread->process->space, (uintptr_t)own_thread);
}

static void test_threads_share_mappings_and_children_copy_them(void **state)
{
	(void)state;
	struct task_table tasks = { 0 };
	struct thread *parent = own_thread(&tasks);
	assert_int_equal(parent->process->parent_pid, getppid());
	assert_ptr_equal(tasks_fork(&tasks, parent, parent->tid, FAR)->process, parent->process);
	struct thread *child = tasks_fork(&tasks, parent, FAR + 1, FAR + 1);
	assert_string_equal(child->name, "test_tasks");
	assert_true(maps_our_code(child));
	tasks_exec(&tasks, child);
	assert_false(maps_our_code(child));
	assert_true(maps_our_code(parent));

	tasks_refresh(&tasks);
	assert_int_equal(tasks.thread_count, 1);
	assert_true(maps_our_code(parent));
	tasks_clear(&tasks);
	assert_int_equal(tasks.files.count, 0);
}

static void test_exec_by_another_thread_takes_the_first_one_s_id(void **state)
{
	(void)state;
	struct task_table tasks = { 0 };
	struct thread *first = own_thread(&tasks), *caller = tasks_fork(&tasks, first, first->tid, FAR);
	tasks_exit(&tasks, first);
	assert_true(maps_our_code(caller));
	tasks_exec(&tasks, first);
	assert_false(first->has_exited);
	assert_null(tasks_find(&tasks, FAR));
	assert_int_equal(first->process->live_thread_count, 1);
	tasks_clear(&tasks);
}

static void test_reused_id_outlives_the_memory_of_its_earlier_exit(void **state)
{
	(void)state;
	struct task_table tasks = { 0 };
	struct thread *parent = own_thread(&tasks);
	tasks_exit(&tasks, tasks_fork(&tasks, parent, FAR, FAR));
	struct thread *again = tasks_fork(&tasks, parent, FAR, FAR);
	for (uint32_t pid = FAR + 1; pid < FAR + 1000; pid++)
		tasks_exit(&tasks, tasks_fork(&tasks, parent, pid, pid));
	assert_ptr_equal(tasks_find(&tasks, FAR), again);
	assert_true(maps_our_code(again));
	assert_int_equal(tasks.thread_count, 2 + REMEMBERED_EXITS);
	tasks_clear(&tasks);
}

static void test_thread_limit(void **state)
{
	(void)state;
	struct task_table tasks = { 0 };
	struct thread *parent = own_thread(&tasks);
	for (uint32_t i = 1; i < MAX_THREADS; i++)
		assert_non_null(tasks_fork(&tasks, parent, parent->tid, FAR + i));
	assert_null(tasks_fork(&tasks, parent, parent->tid, FAR));
	/* The thread that did not fit may map something over what we know. */
	tasks_miss_change(&tasks, parent->tid);
	assert_false(maps_our_code(parent));
	assert_false(tasks_know_mappings(&tasks, parent, monotonic_ns()));
	tasks_clear(&tasks);
}

static void test_mappings_that_did_not_fit_are_unknown_until_read_again(void **state)
{
	(void)state;
	struct task_table tasks = { 0 };
	struct thread *parent = own_thread(&tasks), *child = tasks_fork(&tasks, parent, FAR, FAR);
	void *ballast = small_malloc(HEAP_LIMIT_FOR_TABLES);
	tasks_map(&tasks, parent->process, &(struct mapping_report){ .start = 1, .end = 2, .path = "/new" });
	small_free(ballast);
	assert_false(maps_our_code(parent));
	assert_true(tasks_know_mappings(&tasks, child, 1));
	struct thread *heir = tasks_fork(&tasks, parent, FAR + 1, FAR + 1);
	assert_int_equal(heir->process->mappings_known_since, MAPPINGS_LOST);
	tasks_exec(&tasks, heir);
	assert_true(tasks_know_mappings(&tasks, heir, 1));

	uint64_t before = monotonic_ns();
	assert_false(tasks_know_mappings(&tasks, parent, before));
	assert_true(maps_our_code(parent));
	assert_false(tasks_know_mappings(&tasks, parent, before));
	assert_true(tasks_know_mappings(&tasks, parent, monotonic_ns()));

	for (uint64_t i = 0; i < MAX_MAPPINGS; i++)
		tasks_map(&tasks, child->process,
		          &(struct mapping_report){ .start = i, .end = i + 1, .path = "/a" });
	assert_false(tasks_know_mappings(&tasks, child, UINT64_MAX - 1));
	tasks_clear(&tasks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_threads_share_mappings_and_children_copy_them),
		cmocka_unit_test(test_exec_by_another_thread_takes_the_first_one_s_id),
		cmocka_unit_test(test_reused_id_outlives_the_memory_of_its_earlier_exit),
		cmocka_unit_test(test_thread_limit),
		cmocka_unit_test(test_mappings_that_did_not_fit_are_unknown_until_read_again),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
