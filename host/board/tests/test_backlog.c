#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>

#include "host/board/backlog.h"

#define PIECE_SIZE 70001 /* It divides no limit. */

static uint8_t byte_at(uint64_t position)
{
	return (uint8_t)(position * 0x9e3779b97f4a7c15 >> 56);
}

static bool put_piece(struct backlog *backlog, uint64_t *put)
{
	static uint8_t piece[PIECE_SIZE];
	for (size_t i = 0; i < sizeof(piece); i++)
		piece[i] = byte_at(*put + i);
	if (!backlog_put(backlog, piece, sizeof(piece)))
		return false;
	*put += sizeof(piece);
	return true;
}

static void take_some(struct backlog *backlog, uint64_t *taken)
{
	AUTO_BUFFER struct buffer out = { 0 };
	assert_true(backlog_take(backlog, &out));
	assert_in_range(out.size, 1, BACKLOG_MEMORY_LIMIT);
	for (size_t i = 0; i < out.size; i++)
		if (out.data[i] != byte_at((*taken)++))
			fail_msg("a wrong byte before %llu", (unsigned long long)*taken);
}

static void bytes_keep_their_order_around_the_ring(void **state)
{
	(void)state;
	const uint64_t disk_limit = 3 * MIB + 17;
	struct backlog backlog = backlog_new("build", disk_limit);
	uint64_t put = 0, taken = 0;
	for (int round = 0; round < 12; round++) {
		while (put_piece(&backlog, &put))
			assert_true(put - taken <= BACKLOG_MEMORY_LIMIT + disk_limit);
		assert_int_equal(errno, EFBIG);
		assert_true(put - taken > disk_limit - PIECE_SIZE);
		take_some(&backlog, &taken);
		while (round % 6 == 5 && !backlog_is_empty(&backlog))
			take_some(&backlog, &taken);
	}
	assert_int_equal(taken, put);
	assert_int_equal(backlog.file, -1);
	backlog_free(&backlog);
}

static void without_a_disk_it_keeps_what_fits_in_memory(void **state)
{
	(void)state;
	struct backlog backlog = backlog_new("build/no-such-folder", BACKLOG_DISK_LIMIT);
	uint64_t put = 0, taken = 0;
	for (int round = 0; round < 2; round++) {
		while (put_piece(&backlog, &put))
			continue;
		assert_int_equal(errno, ENOENT);
		assert_int_equal(put - taken, BACKLOG_MEMORY_LIMIT / PIECE_SIZE * PIECE_SIZE);
		take_some(&backlog, &taken);
		assert_true(backlog_is_empty(&backlog));
	}
	backlog_free(&backlog);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bytes_keep_their_order_around_the_ring),
		cmocka_unit_test(without_a_disk_it_keeps_what_fits_in_memory),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
