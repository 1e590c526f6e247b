/* Codes addresses cheaply by remembering which ones came in like places before. Zero it to reset it. */
#pragma once

#include "common/format/range_coder.h"

#define HISTORY_WAYS 4
#define HISTORY_BITS 13
#define RECENT_BITS 11
#define PAGE_BITS 10

/* A value that is this near the address that holds it is taken to point into the stack. */
#define STACK_REACH (2 * MIB)

/* The last few different things seen under one key, most recent first. */
struct recent_values {
	uint64_t values[HISTORY_WAYS];
	uint16_t tags[HISTORY_WAYS];
	uint16_t check;
	uint8_t count;
	uint8_t first_way_hits; /* Whether each of the last two uses hit way 0. */
};

struct way_model {
	bit_model hit[HISTORY_WAYS][4][HISTORY_WAYS]; /* By count - 1, first_way_hits, and way. */
};

/* Where a value comes from; each has its own statistics. */
enum value_site {
	SITE_WORD,
	SITE_REGISTER,
	SITE_PC,
	SITE_KERNEL,
	SITE_COUNT
};

struct site_model {
	struct way_model ways;
	bit_model in_stack, stack_unaligned, is_recent, page_is_recent, low_bits[4];
	struct signed_model stack_offset, page_step;
	uint64_t last_new_page;
};

struct value_model {
	struct recent_values histories[1 << HISTORY_BITS];
	uint64_t recent[1 << RECENT_BITS], pages[1 << PAGE_BITS];
	bit_model recent_index[1 << RECENT_BITS], page_index[1 << PAGE_BITS];
	struct site_model sites[SITE_COUNT];
	struct way_model pc_ways;
	struct signed_model pc_step;
	bit_model pc_step_low_bits[4];
};

static inline uint64_t key_mix(uint64_t key, uint64_t more)
{
	uint64_t product = (key ^ more) * UINT64_C(0x9e3779b97f4a7c15);
	return product ^ product >> 32;
}

static inline bool points_into_stack(uint64_t value, uint64_t near)
{
	return magnitude_of(value - near) < STACK_REACH;
}

/* The history for a key from key_mix; empty if another key had its place. */
static inline struct recent_values *history_for(struct value_model *model, uint64_t key)
{
	struct recent_values *history = &model->histories[key >> (64 - HISTORY_BITS)];
	if (history->check != (uint16_t)key) {
		history->check = (uint16_t)key;
		history->count = 0;
		history->first_way_hits = 0;
	}
	return history;
}

/* The way that holds this, or HISTORY_WAYS. */
static inline unsigned history_find(const struct recent_values *history, uint64_t value, uint16_t tag)
{
	for (unsigned way = 0; way < history->count; way++)
		if (history->values[way] == value && history->tags[way] == tag)
			return way;
	return HISTORY_WAYS;
}

/* Codes a way, or HISTORY_WAYS for none of them. */
ALWAYS_INLINE unsigned code_way(struct range_coder *coder, struct way_model *model,
                                const struct recent_values *history, unsigned way)
{
	const unsigned count = history->count, first_way_hits = history->first_way_hits;
	for (unsigned i = 0; i < count; i++)
		if (code_bit_inline(coder, &model->hit[count - 1][first_way_hits][i], i == way))
			return i;
	return HISTORY_WAYS;
}

/* Puts this first, in place of `way`; or, for HISTORY_WAYS, of the oldest. */
static inline void history_promote(struct recent_values *history, unsigned way, uint64_t value, uint16_t tag)
{
	history->first_way_hits = (uint8_t)((history->first_way_hits << 1 | (way == 0)) & 3);
	if (way == HISTORY_WAYS)
		way = history->count < HISTORY_WAYS ? history->count++ : HISTORY_WAYS - 1;
	for (; way; way--) {
		history->values[way] = history->values[way - 1];
		history->tags[way] = history->tags[way - 1];
	}
	history->values[0] = value;
	history->tags[0] = tag;
}

/* Codes a value by the history for `key`. `near` is an address in the stack, or 0. */
uint64_t code_value(struct range_coder *coder, struct value_model *model, enum value_site site, uint64_t key,
                    uint64_t near, uint64_t value);
/* Codes a program counter, which seldom repeats, as a step from one in the history for `key`. */
uint64_t code_pc(struct range_coder *coder, struct value_model *model, uint64_t key, uint64_t pc);
