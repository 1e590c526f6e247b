#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "target/base/procfs.h"

static bool find_mapping(void *context, const struct mapping_report *mapping)
{
	struct mapping_report *want = context;
	if (mapping->start != want->start)
		return true;
	assert_string_equal(mapping->path, want->path);
	*want = *mapping;
	return false;
}

static void test_mapping_of_a_deleted_file_with_blanks_in_its_name(void **state)
{
	(void)state;
	size_t page = (size_t)getpagesize();
	AUTO_CLOSE int fd = memfd_create("a b  c", 0);
	struct stat status;
	assert_int_equal(fstat(fd, &status), 0);
	void *code = mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, (off_t)(10 * page));
	struct mapping_report found = { .start = (uintptr_t)code, .path = "/memfd:a b  c" };
	assert_true(procfs_each_mapping((uint32_t)getpid(), find_mapping, &found));
	assert_int_equal(found.end - found.start, page);
	assert_int_equal(found.file_offset, 10 * page);
	assert_int_equal(found.inode, status.st_ino);

	mprotect(code, page, PROT_READ);
	found.end = 0;
	assert_true(procfs_each_mapping((uint32_t)getpid(), find_mapping, &found));
	assert_int_equal(found.end, 0);
}

static void test_name_that_imitates_a_field(void **state)
{
	(void)state;
	uint32_t pid = (uint32_t)getpid();
	struct task_status status;
	prctl(PR_SET_NAME, "x\nTgid:\t1\n.....");
	assert_true(procfs_status(pid, &status));
	assert_string_equal(status.name, "x\nTgid:\t1\n.....");
	assert_int_equal(status.pid, pid);
	assert_int_equal(status.parent_pid, getppid());
	assert_true(procfs_has_name(pid, status.name));
	assert_true(procfs_has_name(pid, "test_procfs"));
	assert_false(procfs_has_name(pid, "procfs"));
	assert_false(procfs_status(INT32_MAX, &status));
}

static void test_tidy_paths(void **state)
{
	(void)state;
	char rows[][2][32] = {
		{ "/bin/app (deleted)", "/bin/app" }, { "[vdso]", "[vdso]" },     { "", "//anon" },
		{ "/dev/zero (deleted)", "//anon" },  { "[anon:jit]", "//anon" }, { "[heap]", "//anon" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		assert_string_equal(tidy_mapping_path(rows[i][0]), rows[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_mapping_of_a_deleted_file_with_blanks_in_its_name),
		cmocka_unit_test(test_name_that_imitates_a_field),
		cmocka_unit_test(test_tidy_paths),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
