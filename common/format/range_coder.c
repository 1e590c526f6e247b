#include "common/format/range_coder.h"

#define SHORT_LENGTHS 15

struct range_coder range_encoder(struct buffer *out)
{
	return (struct range_coder){ .range.high = UINT32_MAX, .out = out };
}

void range_encoder_finish(struct range_coder *coder)
{
	/* The top bytes of low and high differ, so this byte, then zeros, lies between them. */
	buffer_uint(coder->out, (coder->range.low >> 24) + 1, 1);
}

static void shift_in(struct range_coder *coder)
{
	size_t pos = coder->in_pos++;
	coder->code = coder->code << 8 | (pos < coder->in_size ? coder->in[pos] : 0);
	if (pos >= coder->in_size + 3)
		coder->failed = true;
}

struct range_coder range_decoder(const uint8_t *data, size_t size)
{
	struct range_coder coder = {
		.range.high = UINT32_MAX, .decoding = true, .in = data, .in_size = size
	};
	for (int i = 0; i < 4; i++)
		shift_in(&coder);
	return coder;
}

static void shift_out(struct buffer *out, uint8_t byte)
{
	if (out->size < out->capacity)
		out->data[out->size++] = byte;
	else
		buffer_uint(out, byte, 1);
}

struct coder_range range_coder_shift(struct range_coder *coder, struct coder_range range)
{
	do {
		if (coder->decoding)
			shift_in(coder);
		else
			shift_out(coder->out, (uint8_t)(range.low >> 24));
		range = (struct coder_range){ range.low << 8, range.high << 8 | 0xff };
	} while ((range.low ^ range.high) >> 24 == 0);
	return range;
}

bool code_bit(struct range_coder *coder, bit_model *model, bool bit)
{
	return code_bit_inline(coder, model, bit);
}

uint64_t code_plain_bits(struct range_coder *coder, unsigned count, uint64_t value)
{
	struct coder_range range = coder->range;
	uint64_t result = 0;
	if (coder->decoding) {
		while (count--)
			result = result << 1 | narrow_range(coder, &range, true, CHANCE_EVEN, false);
	} else if (count) {
		result = value & UINT64_MAX >> (64 - count);
		for (uint64_t left = value << (64 - count); count--; left <<= 1)
			narrow_range(coder, &range, false, CHANCE_EVEN, left >> 63);
	}
	coder->range = range;
	return result;
}

unsigned code_tree(struct range_coder *coder, bit_model *tree, unsigned count, unsigned value)
{
	struct coder_range range = coder->range;
	const unsigned top = 1U << count;
	unsigned node = 1;
	if (coder->decoding) {
		while (node < top)
			node = node << 1 | narrow_by_model(coder, &range, true, &tree[node], false);
	} else {
		node = top | (value & (top - 1));
		while (count--)
			narrow_by_model(coder, &range, false, &tree[node >> count >> 1], node >> count & 1);
	}
	coder->range = range;
	return node - top;
}

uint64_t code_number(struct range_coder *coder, struct number_model *model, uint64_t value)
{
	unsigned length = value ? 64 - (unsigned)__builtin_clzll(value) : 0;
	unsigned short_length = code_tree(coder, model->length, 4, MIN_OF(length, SHORT_LENGTHS));
	length = short_length < SHORT_LENGTHS
	                 ? short_length
	                 : SHORT_LENGTHS + code_tree(coder, model->long_length, 6, length - SHORT_LENGTHS);
	if (length > 64)
		coder->failed = true;
	if (length < 2 || length > 64)
		return length == 1;
	unsigned modelled = MIN_OF(length - 1, 2), plain = length - 1 - modelled;
	uint64_t leading = BIT(modelled) | code_tree(coder, model->leading_bits[short_length], modelled,
	                                             (unsigned)(value >> plain));
	return leading << plain | code_plain_bits(coder, plain, value);
}

uint64_t code_signed(struct range_coder *coder, struct signed_model *model, uint64_t value)
{
	uint64_t magnitude = code_number(coder, &model->magnitude, magnitude_of(value));
	return magnitude && code_bit(coder, &model->negative, value >> 63) ? -magnitude : magnitude;
}

uint64_t code_number_max(struct range_coder *coder, struct number_model *model, uint64_t value, uint64_t max)
{
	value = code_number(coder, model, value);
	if (value > max)
		coder->failed = true;
	return coder->failed ? 0 : value;
}
