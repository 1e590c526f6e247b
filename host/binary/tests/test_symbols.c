#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "common/io.h"
#include "host/binary/eh_frame.h"
#include "host/binary/symbols.h"

/* Eight bytes between labels, in this program's own file. */
__asm__(".pushsection named_code, \"ax\"\n"
        ".globl __inner_alias, __GI_open_door\n"
        ".weak open_door\n"
        "door:\n __inner_alias:\n __GI_open_door:\n open_door:\n .skip 8\n"
        "label_inside:\n .skip 8\n"
        ".size door, 16\n .size __inner_alias, 16\n .size __GI_open_door, 16\n .size open_door, 16\n"
        ".skip 8\n"
        "sizeless:\n .skip 8\n"
        "\"$d.1\":\n .skip 4\n \"$xrv64i2p1_c2p0\":\n .skip 4\n"
        "around:\n .skip 8\n"
        "nested:\n .skip 8\n .size nested, 8\n .skip 8\n .size around, 24\n"
        "last:\n .skip 8\n"
        ".popsection");

static void test_each_address_gets_the_name_to_show(void **state)
{
	(void)state;
	static const char *const want[] = { "open_door", "open_door", "",       "sizeless", "sizeless",
		                            "around",    "nested",    "around", "last" };
	AUTO_IMAGE struct image *image = NULL;
	struct error err;
	GElf_Shdr section;
	assert_true(image_open("/proc/self/exe", &image, &err));
	assert_non_null(image_section(image, "named_code", &section));
	struct symbol_table table = symbol_table_read(image, NULL);
	for (size_t i = 0; i < 8 * ARRAY_LEN(want); i++) {
		const struct symbol *symbol = symbol_table_find(&table, section.sh_addr + i);
		assert_string_equal(symbol ? symbol->name : "", want[i / 8]);
	}
	const struct symbol *beyond = symbol_table_find(&table, section.sh_addr + section.sh_size);
	assert_true(!beyond || strcmp(beyond->name, "last") != 0);

	struct eh_frame frames = eh_frame_read(image);
	assert_null(eh_frame_find(&frames, section.sh_addr));
	size_t checked = 0;
	vec_for_each(symbol, &table.symbols) {
		if (strncmp(symbol->name, "symbol_table_", 13) != 0)
			continue;
		const struct fde *fde = eh_frame_find(&frames, symbol->end - 1);
		assert_true(fde && fde->start == symbol->start && fde->end == symbol->end);
		checked++;
	}
	assert_true(checked >= 3);
	eh_frame_free(&frames);
	symbol_table_free(&table);
}

static void test_a_damaged_file_is_refused_or_read_within_bounds(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer file = { 0 };
	assert_true(read_file("/bin/true", 64 * MIB, &file));
	unsigned seed = 1, opened = 0;
	for (int round = 0; round < 300; round++) {
		AUTO_FREE uint8_t *copy = must_memdup(file.data, file.size);
		for (int i = 0; i < 200; i++)
			copy[(size_t)rand_r(&seed) % file.size] = (uint8_t)rand_r(&seed);
		AUTO_IMAGE struct image *image = NULL;
		struct error err;
		assert_false(image_open_memory(file.data, (size_t)rand_r(&seed) % file.size, &image, &err));
		if (!image_open_memory(copy, file.size, &image, &err))
			continue;
		opened++;
		image_entry_point(image);
		struct symbol_table table = symbol_table_read(image, NULL);
		struct eh_frame frames = eh_frame_read(image);
		vec_for_each(fde, &frames.fdes)
			assert_true(fde->offset < frames.size);
		eh_frame_free(&frames);
		symbol_table_free(&table);
	}
	assert_true(opened > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_address_gets_the_name_to_show),
		cmocka_unit_test(test_a_damaged_file_is_refused_or_read_within_bounds),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
