#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "target/process/address_space.h"

#define ADDRESSES 64

static void test_random_mappings_match_a_table_of_addresses(void **state)
{
	(void)state;
	struct mapped_files files = { 0 };
	struct code_space space = { 0 };
	const struct mapped_file *want_file[ADDRESSES] = { 0 };
	uint64_t want_offset[ADDRESSES] = { 0 };
	unsigned seed = 1;
	for (unsigned round = 0; round < 500; round++) {
		struct mapping_report report = { .start = (unsigned)rand_r(&seed) % (ADDRESSES - 12),
			                         .file_offset = round,
			                         .path = round % 2 ? "/a" : "/b" };
		report.end = report.start + 1 + (unsigned)rand_r(&seed) % 12;
		/* With no file, what the mapping covers must still go. */
		struct mapped_file *file = round % 5 ? mapped_files_get(&files, &report) : NULL;
		address_space_map(&space, &report, file);
		for (uint64_t address = report.start; address < report.end; address++) {
			want_file[address] = file;
			want_offset[address] = round + address - report.start;
		}
		for (uint64_t address = 0; address < ADDRESSES; address++) {
			const struct code_mapping *found = address_space_find(&space, address);
			assert_ptr_equal(found ? found->file : NULL, want_file[address]);
			if (found)
				assert_int_equal(found->file_offset + address - found->start,
				                 want_offset[address]);
		}
	}
	address_space_clear(&space);
	mapped_files_sweep(&files);
	assert_int_equal(files.count, 0);
}

static void test_copy_keeps_its_files_and_is_announced_afresh(void **state)
{
	(void)state;
	struct mapped_files files = { 0 };
	struct code_space space = { 0 }, copy = { 0 };
	struct mapping_report report = { .start = 10, .end = 20, .path = "/a" };
	address_space_map(&space, &report, mapped_files_get(&files, &report));
	space.mappings[0].announced_in = 1;
	address_space_copy(&copy, &space);
	address_space_clear(&space);
	mapped_files_sweep(&files);
	assert_int_equal(copy.count, 1);
	assert_string_equal(copy.mappings[0].file->path, "/a");
	assert_int_equal(copy.mappings[0].announced_in, 0);
	address_space_clear(&copy);
	mapped_files_sweep(&files);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_random_mappings_match_a_table_of_addresses),
		cmocka_unit_test(test_copy_keeps_its_files_and_is_announced_afresh),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
