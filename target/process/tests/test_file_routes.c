#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "common/io.h"
#include "target/process/file_routes.h"

extern char image_start[] __asm__("__executable_start"), code_end[] __asm__("etext");

/* A program that wants huge pages puts such a copy where its file was mapped. */
static void a_copy_of_only_the_code_is_not_the_file(void **state)
{
	(void)state;
	AUTO_CLOSE int program = open("/proc/self/exe", O_RDONLY);
	AUTO_CLOSE int copy = memfd_create("code", 0);
	size_t size = (uintptr_t)code_end - (uintptr_t)image_start;
	assert_int_equal(sendfile(copy, program, NULL, size), size);
	char path[64];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
	struct identity whole, found;
	assert_true(identity_of_file(program, &whole));
	struct file_request request = { .path = path, .identity = whole, .pid = (uint32_t)getpid() };
	request.identity.fingerprint = 0; /* The kernel gives only the build id. */

	AUTO_CLOSE int opened = open_and_identify(&request, &found);
	struct stat wanted, got;
	assert_int_equal(fstat(program, &wanted), 0);
	assert_int_equal(fstat(opened, &got), 0);
	assert_int_equal(got.st_size, wanted.st_size);
	assert_int_equal(found.fingerprint, whole.fingerprint);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_copy_of_only_the_code_is_not_the_file) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
