#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "target/record/reduce.h"

#define STACK_END UINT64_C(0x7ffc00010000)
#define WORD_COUNT 2048
#define AUTH_MASK UINT64_C(0x007f000000000000)

static uint64_t random_below(uint64_t limit)
{
	static uint64_t state = 1;
	state = state * 6364136223846793005U + 1442695040888963407U;
	return (state >> 20) % limit;
}

static uint64_t random_address(void)
{
	return random_below(4) ? 0x400000 + random_below(0x10000)
	                       : STACK_END - 200 * KIB + random_below(1400 * KIB);
}

static void change_a_mapping(struct code_space *space, struct mapped_file *file)
{
	uint64_t start = random_address() & ~UINT64_C(0xfff);
	const struct mapping_report report = { .start = start,
		                               .end = start + 0x1000 * (1 + random_below(3)) };
	address_space_map(space, &report, random_below(2) ? file : NULL);
}

static void check_words(const struct sample *sample, const uint64_t *memory, struct code_space *space,
                        uint32_t segment)
{
	size_t kept = 0;
	uint64_t sp = sample->stack.start;
	for (size_t i = sample->stack.size / 8; i--;) {
		uint64_t value = memory[i] & ~AUTH_MASK;
		const struct code_mapping *mapping = address_space_find(space, value);
		if (!mapping && (value < sp - STACK_WINDOW_BELOW || value > sp + STACK_WINDOW_ABOVE))
			continue;
		assert_true(!mapping || mapping->is_wanted || mapping->announced_in == segment);
		assert_true(kept < sample->stack.word_count);
		assert_int_equal(sample->stack.words[kept].address, sp + 8 * i);
		assert_int_equal(sample->stack.words[kept++].value, value);
	}
	assert_int_equal(kept, sample->stack.word_count);
	for (struct code_mapping *mapping = space->mappings; mapping < space->mappings + space->count;
	     mapping++) {
		mapping->announced_in = mapping->is_wanted ? segment : mapping->announced_in;
		mapping->is_wanted = false;
	}
}

/* Two processes have the same stack, which changes little, while their mappings and stack pointers move. */
static void what_is_remembered_never_changes_what_is_kept(void **state)
{
	(void)state;
	static uint64_t memory[WORD_COUNT];
	static struct stack_word words[WORD_COUNT];
	struct code_space spaces[2] = { 0 };
	struct mapped_file *file = calloc(1, sizeof(*file));
	struct reduction reduction = { .mode = STACK_POINTERS, .auth_mask = AUTH_MASK, .segment = 1 };
	for (int round = 0; round < 3000; round++) {
		struct code_space *space = &spaces[random_below(2)];
		if (!random_below(20))
			change_a_mapping(space, file);
		reduction.segment += !random_below(50);
		for (int i = 0; i < 3; i++)
			memory[random_below(WORD_COUNT)] = random_address() | (random_below(1 << 7) << 48);
		size_t first = random_below(WORD_COUNT), count = 1 + random_below(WORD_COUNT - first);
		struct sample sample = { .word_size = 8,
			                 .stack = { STACK_END - 8 * (WORD_COUNT / 2) + 8 * first,
			                            (uint32_t)(8 * count),
			                            .bytes = (const uint8_t *)&memory[first] } };
		reduce_sample(&sample, &reduction, space, words);
		check_words(&sample, &memory[first], space, reduction.segment);
	}
	address_space_clear(&spaces[0]);
	address_space_clear(&spaces[1]);
	free(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(what_is_remembered_never_changes_what_is_kept) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
