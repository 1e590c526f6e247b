#include "common/format/value_model.h"

#define PAGE_SHIFT 12
#define PC_REACH 1024

enum value_tag {
	TAG_ABSOLUTE,
	TAG_RELATIVE
};

/* A table whose index is a hash of the value. Returns whether it held the value, and so has given it. */
static bool code_if_held(struct range_coder *coder, bit_model *is_held, const uint64_t *table,
                         bit_model *tree, unsigned bits, uint64_t *value)
{
	unsigned index = (unsigned)(key_mix(0, *value) >> (64 - bits));
	if (!code_bit(coder, is_held, table[index] == *value))
		return false;
	*value = table[code_tree(coder, tree, bits, index)];
	return true;
}

static void hold(uint64_t *table, unsigned bits, uint64_t value)
{
	table[key_mix(0, value) >> (64 - bits)] = value;
}

static uint64_t code_by_page(struct range_coder *coder, struct value_model *model, struct site_model *site,
                             uint64_t value)
{
	uint64_t page = value >> PAGE_SHIFT;
	if (!code_if_held(coder, &site->page_is_recent, model->pages, model->page_index, PAGE_BITS, &page)) {
		page = site->last_new_page + code_signed(coder, &site->page_step, page - site->last_new_page);
		site->last_new_page = page;
		hold(model->pages, PAGE_BITS, page);
	}
	uint64_t middle = code_plain_bits(coder, PAGE_SHIFT - 2, value >> 2);
	/* Modelled, so that fixed-width instructions pay nothing for them. */
	return page << PAGE_SHIFT | middle << 2 | code_tree(coder, site->low_bits, 2, (unsigned)value);
}

static uint64_t code_stack_offset(struct range_coder *coder, struct site_model *site, uint64_t offset)
{
	if (code_bit(coder, &site->stack_unaligned, offset & 3))
		return code_signed(coder, &site->stack_offset, offset);
	return code_signed(coder, &site->stack_offset, (uint64_t)((int64_t)offset / 4)) * 4;
}

static uint64_t code_unpredicted(struct range_coder *coder, struct value_model *model,
                                 struct site_model *site, uint64_t near, uint64_t value)
{
	if (near && code_bit(coder, &site->in_stack, points_into_stack(value, near)))
		return near + code_stack_offset(coder, site, value - near);
	if (!code_if_held(coder, &site->is_recent, model->recent, model->recent_index, RECENT_BITS, &value)) {
		value = code_by_page(coder, model, site, value);
		hold(model->recent, RECENT_BITS, value);
	}
	return value;
}

static enum value_tag tag_of(uint64_t value, uint64_t near)
{
	return near && points_into_stack(value, near) ? TAG_RELATIVE : TAG_ABSOLUTE;
}

uint64_t code_value(struct range_coder *coder, struct value_model *model, enum value_site site, uint64_t key,
                    uint64_t near, uint64_t value)
{
	struct recent_values *history = history_for(model, key);
	enum value_tag tag = tag_of(value, near);
	unsigned way = coder->decoding ? 0 : history_find(history, tag ? value - near : value, (uint16_t)tag);
	way = code_way(coder, &model->sites[site].ways, history, way);
	if (way < HISTORY_WAYS)
		value = history->values[way] + (history->tags[way] == TAG_RELATIVE ? near : 0);
	else
		value = code_unpredicted(coder, model, &model->sites[site], near, value);
	tag = tag_of(value, near);
	history_promote(history, way, tag ? value - near : value, (uint16_t)tag);
	return value;
}

static unsigned nearest_way(const struct recent_values *history, uint64_t pc)
{
	unsigned nearest = HISTORY_WAYS;
	uint64_t distance = PC_REACH;
	for (unsigned way = 0; way < history->count; way++) {
		if (magnitude_of(pc - history->values[way]) < distance) {
			distance = magnitude_of(pc - history->values[way]);
			nearest = way;
		}
	}
	return nearest;
}

uint64_t code_pc(struct range_coder *coder, struct value_model *model, uint64_t key, uint64_t pc)
{
	struct recent_values *history = history_for(model, key);
	unsigned way =
		code_way(coder, &model->pc_ways, history, coder->decoding ? 0 : nearest_way(history, pc));
	if (way < HISTORY_WAYS) {
		uint64_t from = history->values[way] >> 2;
		uint64_t high = from + code_signed(coder, &model->pc_step, (pc >> 2) - from);
		pc = high << 2 | code_tree(coder, model->pc_step_low_bits, 2, (unsigned)pc);
	} else {
		pc = code_unpredicted(coder, model, &model->sites[SITE_PC], 0, pc);
	}
	history_promote(history, way, pc, TAG_ABSOLUTE);
	return pc;
}
