#include "arch/arm32/decode.h"

#define CALLER_SAVED 0x500f /* r0 to r3, ip and lr */
#define PRESERVED 0x0ff0    /* r4 to r11 */
#define LLD_FILLER 0xd4d4
#define FARTHEST_CASE 0x40000
#define LITERAL_REACH 4096
#define LONGEST_FUNCTION 0x10000

uint8_t arm_condition(uint32_t bits)
{
	if (bits >= ARM_ALWAYS)
		return UNCONDITIONAL;
	return (uint8_t)(bits + 2); /* Opposites still differ only in the lowest bit. */
}

struct instruction arm_clobber(uint32_t mask)
{
	struct instruction out = { .clobbers = mask & (BIT(ARM_PC) - 1) };
	if (mask & BIT(ARM_PC))
		out.flow = FLOW_UNKNOWN_JUMP;
	return out;
}

struct instruction arm_add(uint32_t result, uint32_t base, int32_t offset)
{
	if (result == ARM_PC || base == ARM_PC)
		return arm_clobber(1U << result);
	struct instruction out = { .flow = FLOW_NEXT };
	add_effect(&out, EFFECT_SET, result, base, offset);
	return out;
}

struct instruction arm_add_constant(uint32_t result, uint32_t base, int32_t offset, uint32_t pc)
{
	struct instruction out = arm_add(result, base, offset);
	if (base == ARM_PC)
		out.pointer = pc + (uint32_t)offset;
	return out;
}

struct instruction arm_read_literal(uint32_t loaded, uint32_t address, uint8_t size)
{
	struct instruction out = arm_clobber(loaded);
	out.literal = address;
	out.literal_size = size;
	return out;
}

struct instruction arm_go_to(enum flow flow, uint32_t target)
{
	struct instruction out = { .flow = flow, .target = target };
	if (flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL)
		out.clobbers = CALLER_SAVED;
	return out;
}

struct instruction arm_jump_to_register(uint32_t reg)
{
	return (struct instruction){ .flow = reg == ARM_LR ? FLOW_RETURN : FLOW_UNKNOWN_JUMP };
}

/* Of consecutive words from base + offset. Then `writeback` is added to the base. */
struct word_transfer {
	bool loads;
	uint32_t count, registers[ARM_REGISTERS], base;
	int32_t offset, writeback;
};

static struct instruction store_words(const struct word_transfer *store)
{
	struct instruction out = { .flow = FLOW_NEXT };
	bool is_push = store->base == ARM_SP && store->writeback < 0;
	for (uint32_t i = 0; i < store->count; i++) {
		uint32_t reg = store->registers[i];
		out.pushes_link |= is_push && reg == ARM_LR;
		add_effect(&out, EFFECT_STORE, reg == ARM_PC ? NO_REGISTER : reg, store->base,
		           store->offset + 4 * (int64_t)i);
	}
	if (store->writeback)
		add_effect(&out, EFFECT_SET, store->base, store->base, store->writeback);
	return out;
}

static struct instruction load_words(const struct word_transfer *load)
{
	struct instruction out = { .flow = FLOW_NEXT };
	bool is_pop = load->base == ARM_SP && load->writeback > 0;
	uint32_t base_index = load->count;
	for (uint32_t i = 0; i < load->count; i++) {
		uint32_t reg = load->registers[i];
		int64_t offset = load->offset + 4 * (int64_t)i;
		if (reg == load->base) {
			base_index = i;
		} else if (reg != ARM_PC) {
			out.pops_link |= is_pop && reg == ARM_LR;
			add_effect(&out, EFFECT_LOAD, reg, load->base, offset);
		} else if (is_pop) { /* To the simulation, every return is through the link register. */
			out.flow = FLOW_RETURN;
			add_effect(&out, EFFECT_LOAD, ARM_LR, load->base, offset);
		} else {
			out.flow = FLOW_UNKNOWN_JUMP;
			out.has_target_slot = load->base == ARM_SP && load->count == 1 && !load->writeback;
			out.target_slot = load->offset;
		}
	}
	/* The base changes last, since the other loads need it. */
	if (base_index < load->count)
		add_effect(&out, EFFECT_LOAD, load->base, load->base, load->offset + 4 * (int64_t)base_index);
	else if (load->writeback)
		add_effect(&out, EFFECT_SET, load->base, load->base, load->writeback);
	return out;
}

static struct instruction transfer_words(const struct word_transfer *transfer)
{
	if (transfer->base != ARM_PC)
		return transfer->loads ? load_words(transfer) : store_words(transfer);
	uint32_t loaded = 0;
	for (uint32_t i = 0; transfer->loads && i < transfer->count; i++)
		loaded |= 1U << transfer->registers[i];
	return arm_clobber(loaded);
}

struct instruction arm_transfer(struct indexed_transfer transfer)
{
	assert(transfer.count == 1 || transfer.count == 2);
	struct word_transfer words = { .loads = transfer.loads,
		                       .count = transfer.count,
		                       .registers = { transfer.registers[0], transfer.registers[1] },
		                       .base = transfer.base };
	if (transfer.indexes_first)
		words.offset = transfer.offset;
	if (transfer.writes_back)
		words.writeback = transfer.offset;
	return transfer_words(&words);
}

struct instruction arm_decode_multiple(uint32_t word)
{
	struct word_transfer words = { .loads = field(word, 20, 1), .base = field(word, 16, 4) };
	for (uint64_t left = field(word, 0, 16); left;)
		words.registers[words.count++] = mask_pop(&left);
	bool indexes_first = field(word, 24, 1), goes_up = field(word, 23, 1);
	if (!goes_up)
		words.offset = -4 * (int32_t)words.count;
	if (indexes_first == goes_up)
		words.offset += 4;
	if (field(word, 21, 1))
		words.writeback = signed_by(4 * words.count, goes_up);
	return transfer_words(&words);
}

struct instruction arm_decode_coprocessor(uint32_t word, uint32_t pc)
{
	uint32_t base = field(word, 16, 4), first = field(word, 12, 4);
	if ((word & 0x0ff00000) == 0x0c500000) /* To two core registers. */
		return arm_clobber(1U << base | 1U << first);
	if ((word & 0x0f100010) == 0x0e100010) /* To one, where pc stands for the flags. */
		return arm_clobber(first == ARM_PC ? 0 : 1U << first);
	int32_t offset = signed_by(4 * field(word, 0, 8), field(word, 23, 1));
	if ((word & 0x0f3f0e00) == 0x0d1f0a00)
		return arm_read_literal(0, pc + (uint32_t)offset, field(word, 8, 1) ? 8 : 4);
	if ((word & 0x0e200000) == 0x0c200000)
		return arm_add(base, base, offset);
	return arm_clobber(0);
}

/* A table also ends where the first of its cases starts, or with an entry that cannot be a case. */
struct instruction arm_switch(struct cursor code, int distance, struct jump_table table, uint32_t mode)
{
	uint32_t start = (uint32_t)table.address, size = table.count * (uint32_t)table.entry_size;
	table.count = 0;
	for (uint32_t at = 0; at < size; at += table.entry_size) {
		uint32_t entry = (uint32_t)code_at(code, distance + (int)at, table.entry_size);
		uint32_t target = (uint32_t)table.base + entry * table.scale;
		if (!entry || (target & THUMB_BIT) != mode ||
		    target - start + FARTHEST_CASE > 2 * FARTHEST_CASE)
			break;
		if (target > start)
			size = MIN_OF(size, target - mode - start);
		table.count++;
	}
	return (struct instruction){ .flow = table.count ? FLOW_TABLE : FLOW_UNKNOWN_JUMP, .table = table };
}

/* The ABI aligns the stack to 8 bytes only at public functions, so a call says no more than a word does. */
const struct instruction_set instructions_arm32[2] = {
	{
		.decode = arm_decode,
		.alignment = 4,
		.max_length = 4,
		.direct_call_length = 4,
		.frame_pointer = ARM_FP,
		.call_alignment = 4,
		.has_conditions = true,
		.literal_reach = LITERAL_REACH,
		.prologue_reach = LONGEST_FUNCTION,
		.preserved = PRESERVED,
		.filler = LLD_FILLER,
	},
	{
		.decode = thumb_decode,
		.alignment = 2,
		.max_length = 4,
		.direct_call_length = 4,
		.frame_pointer = ARM_R7,
		.call_alignment = 4,
		.has_conditions = true,
		.literal_reach = LITERAL_REACH,
		.prologue_reach = LONGEST_FUNCTION,
		.preserved = PRESERVED,
		.filler = LLD_FILLER,
		.starts_instruction = thumb_starts_instruction,
	},
};
