#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/util.h"
#include "host/base/shrunk_file.h"
#include "host/base/thread.h"

static void *read_first_byte(void *mapping)
{
	_exit(*(volatile const uint8_t *)mapping);
}

/* The file is empty, as if it had been truncated after it was mapped. */
static void read_past_the_end(bool in_second_thread)
{
	void *mapping = mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("libfoo.so", 0), 0);
	exit_if_mapped_file_shrinks();
	pthread_t thread;
	if (!in_second_thread)
		read_first_byte(mapping);
	else if (thread_start(&thread, read_first_byte, mapping))
		pthread_join(thread, NULL);
}

static void test_the_file_is_named_whichever_thread_reads_it(void **state)
{
	(void)state;
	for (int in_second_thread = 0; in_second_thread <= 1; in_second_thread++) {
		AUTO_CLOSE int messages = memfd_create("messages", 0);
		pid_t child = fork();
		assert_true(child >= 0);
		if (!child) {
			setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
			dup2(messages, STDERR_FILENO);
			read_past_the_end(in_second_thread);
			_exit(0);
		}
		int status;
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_true(WIFEXITED(status));
		assert_int_equal(WEXITSTATUS(status), EXIT_FAILURE);
		char text[256] = "";
		assert_true(pread(messages, text, sizeof(text) - 1, 0) > 0);
		assert_non_null(strstr(text, "libfoo.so"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		test_the_file_is_named_whichever_thread_reads_it) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
