#include "arch/arm32/infer_set.h"

/* Weights of evidence for ARM code, as rough logarithms of odds. */
#define WINDOW_WORDS 24
#define SET_CHANGE 16
#define CONVINCING 6

#define PLT_JUMP 0xe5bcf000 /* ldr pc, [ip, #N]! */

static int evidence_for_arm(uint32_t word)
{
	uint32_t top = word >> 24;
	if (word == 0xe12fff1e || (word & 0xfffff000) == PLT_JUMP) /* bx lr, or a PLT entry's jump */
		return 2 * SET_CHANGE;
	if ((word & 0xffffc000) == 0xe92d4000) /* A push of lr. */
		return 3;
	if (top >= 0xe0 && top <= 0xe5) /* As Thumb code, this would be a far branch. */
		return 6;
	if ((word & 0xff70f000) == 0xf550f000) /* pld */
		return 6;
	if ((word & 0xffd00000) == 0xf4000000 && field(word, 0, 4) >= ARM_SP &&
	    field(word, 8, 4) < 0xb) /* vld1, vst1 */
		return 2;
	if (top >= 0xe6 && top <= 0xef) /* Or the first half of a wide instruction. */
		return 0;
	bool is_literal_like = word >> 20 == 0 || word >> 20 == 0xfff;
	return is_literal_like || (top & 0xf) == 0xa ? 0 : -2;
}

/* What lies to one side counts for no more than a change of set in between would explain. */
static int evidence_from(struct cursor code, uint32_t place, int step)
{
	int sum = 0;
	for (int i = WINDOW_WORDS; i; i--) {
		sum += evidence_for_arm(code_bits(code, place + (uint32_t)(i * step), 4));
		sum = MIN_OF(sum, SET_CHANGE);
		sum = MAX_OF(sum, -SET_CHANGE);
	}
	return sum;
}

bool arm_infer_mode(struct cursor code, uint8_t *mode)
{
	uint32_t place = (uint32_t)code.pos, word = code_bits(code, place, 4);
	*mode = THUMB_BIT;
	if (place % 4 || word == 0x46c04778 || word == 0xe7fd4778) /* bx pc, before a PLT entry. */
		return true;
	for (uint32_t at = place; at <= place + 8; at += 4) {
		if (word >> 28 == ARM_ALWAYS && (code_bits(code, at, 4) & 0xfffff000) == PLT_JUMP) {
			*mode = 0;
			return true;
		}
	}
	/* Near a change of set the two sides differ, and neither says on which this instruction is. */
	int own = evidence_for_arm(word), before = own + evidence_from(code, place, -4),
	    after = own + evidence_from(code, place, 4);
	if (before + after >= 0)
		*mode = 0;
	return MIN_OF(before, after) >= CONVINCING || MAX_OF(before, after) <= -CONVINCING;
}
