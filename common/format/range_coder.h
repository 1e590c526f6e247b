/*
 * An adaptive binary arithmetic coder. Each function both encodes and decodes: it writes the value that it is
 * given, or ignores it and reads one, and returns the value. So a model is written once, and the two
 * directions cannot drift apart. A zeroed model knows nothing.
 */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"

#define CHANCE_BITS 13
#define CHANCE_CERTAIN (1U << CHANCE_BITS)
#define CHANCE_EVEN (CHANCE_CERTAIN / 2)

struct coder_range {
	uint32_t low, high;
};

struct range_coder {
	struct coder_range range;
	uint32_t code;
	bool decoding, failed;
	struct buffer *out;
	const uint8_t *in;
	size_t in_size, in_pos;
};

/* The top 13 bits are the chance of a 1, with the highest inverted; the low 3 count uses. */
typedef uint16_t bit_model;

struct number_model {
	bit_model length[16], long_length[64];
	bit_model leading_bits[16][4];
};

struct signed_model {
	bit_model negative;
	struct number_model magnitude;
};

struct range_coder range_encoder(struct buffer *out);
void range_encoder_finish(struct range_coder *coder);
/* Reading well past the end sets `failed`. */
struct range_coder range_decoder(const uint8_t *data, size_t size);

/* Writes or reads the bytes that the ends of the range have come to share, and returns what is left. */
struct coder_range range_coder_shift(struct range_coder *coder, struct coder_range range);

/* A loop passes its own copies of `range` and `decoding`, so that they can stay in registers. */
ALWAYS_INLINE bool narrow_range(struct range_coder *coder, struct coder_range *range, bool decoding,
                                uint32_t chance, bool bit)
{
	uint32_t middle = range->low + ((range->high - range->low) >> CHANCE_BITS) * chance;
	if (decoding)
		bit = coder->code <= middle;
	if (bit)
		range->high = middle;
	else
		range->low = middle + 1;
	if (__builtin_expect((range->low ^ range->high) >> 24 == 0, 0))
		*range = range_coder_shift(coder, *range);
	return bit;
}

ALWAYS_INLINE bool narrow_by_model(struct range_coder *coder, struct coder_range *range, bool decoding,
                                   bit_model *model, bool bit)
{
	/* Models start afresh in every segment, so the first few uses teach them the most. */
	static const struct {
		uint8_t shift, counts;
	} lessons[8] = { { 2, 1 }, { 2, 1 }, { 3, 1 }, { 3, 1 }, { 4, 1 }, { 4, 1 }, { 4, 1 }, { 5, 0 } };
	const uint32_t state = *model, chance = state >> 3 ^ CHANCE_EVEN, uses = state & 7;
	const uint32_t counted = state + lessons[uses].counts, shift = lessons[uses].shift;
	bit = narrow_range(coder, range, decoding, chance, bit);
	/* Inverting the highest bit is adding to it, so a change of the chance can be added as it is. */
	*model = (bit_model)(bit ? counted + ((CHANCE_CERTAIN - chance) >> shift << 3)
	                         : counted - (chance >> shift << 3));
	return bit;
}

/* As code_bit, for the few places that code most of the bits. */
ALWAYS_INLINE bool code_bit_inline(struct range_coder *coder, bit_model *model, bool bit)
{
	return narrow_by_model(coder, &coder->range, coder->decoding, model, bit);
}

bool code_bit(struct range_coder *coder, bit_model *model, bool bit);
uint64_t code_plain_bits(struct range_coder *coder, unsigned count, uint64_t value);
/* `tree` has 1 << count models. */
unsigned code_tree(struct range_coder *coder, bit_model *tree, unsigned count, unsigned value);
uint64_t code_number(struct range_coder *coder, struct number_model *model, uint64_t value);
/* `value` is a difference, in two's complement. */
uint64_t code_signed(struct range_coder *coder, struct signed_model *model, uint64_t value);
/* A decoded number above `max` sets `failed`, and gives 0. */
uint64_t code_number_max(struct range_coder *coder, struct number_model *model, uint64_t value, uint64_t max);

static inline uint64_t magnitude_of(uint64_t difference)
{
	return difference >> 63 ? -difference : difference;
}
