#include "common/format/sample_codec.h"

#include <string.h>

#include "common/format/stack_codec.h"

#define SLOT_BITS 8
#define SLOT_COUNT (1U << SLOT_BITS)
#define TID_CLASSES 2048
#define EVENT_GROUPS 16
#define REMEMBERED_FIELD_BYTES 128

enum key_salt {
	SALT_KERNEL = 3,
	SALT_PRESENT,
	SALT_PC,
	SALT_INTR,
	SALT_REGISTER
};

/* What a thread's last sample left behind. */
struct slot {
	uint32_t pid, tid, cpu;
	uint8_t word_size;
	bool in_use;
	uint64_t time, last_use;
	uint64_t present_registers;
	struct stack_base stack;
};

/* Events share these by their index, so that the model's size does not depend on their number. */
struct event_group {
	uint64_t period, intr_present;
	size_t fields_size;
	uint8_t fields[REMEMBERED_FIELD_BYTES];
	bit_model same_slot, same_period, paced, in_kernel, same_intr_present, same_fields_size;
	bit_model same_byte[REMEMBERED_FIELD_BYTES + 1];
	struct number_model next_event;
	struct signed_model time_step[2];
};

struct model {
	struct value_model values;
	struct stack_model stack;
	struct event_group groups[EVENT_GROUPS];
	bit_model slot[SLOT_COUNT], has_base, same_cpu, word_size[4], byte[256];
	bit_model registers_seen_before, register_present[MAX_REGISTERS][3][2];
	struct signed_model pid_step, tid_step;
	struct number_model cpu, period, mask, fields_size, kernel_frame_count;
	uint64_t registers_seen;
	uint64_t time;
	uint32_t event, pid;
	unsigned slot_index;
};

struct sample_codec {
	struct codec_settings settings;
	struct model model;
	struct slot slots[SLOT_COUNT];
	/* How many slots have a tid with these low bits. Most threads that end never had one. */
	uint16_t slots_by_tid[TID_CLASSES];
	uint64_t use_count;
	size_t base_memory;
	struct sample sample;
	uint64_t kernel_frames[MAX_KERNEL_FRAMES];
	uint8_t fields[MAX_FIELDS_SIZE];
	struct stack_word scratch[MAX_STACK_WORDS];
};

struct sample_codec *sample_codec_new(void)
{
	return calloc(1, sizeof(struct sample_codec));
}

static size_t memory_of(const struct slot *slot)
{
	return slot->stack.capacity * sizeof(struct stack_word);
}

static void release_slot(struct sample_codec *codec, struct slot *slot)
{
	codec->base_memory -= MIN_OF(codec->base_memory, memory_of(slot));
	if (slot->in_use)
		codec->slots_by_tid[slot->tid % TID_CLASSES]--;
	stack_base_free(&slot->stack);
	*slot = (struct slot){ 0 };
}

static void release_slots(struct sample_codec *codec)
{
	for (unsigned i = 0; i < SLOT_COUNT; i++)
		release_slot(codec, &codec->slots[i]);
}

void sample_codec_free(struct sample_codec *codec)
{
	if (codec)
		release_slots(codec);
	free(codec);
}

void sample_codec_reset(struct sample_codec *codec, const struct codec_settings *settings)
{
	release_slots(codec);
	memset(&codec->model, 0, sizeof(codec->model));
	codec->settings = *settings;
	codec->model.time = settings->start_time / settings->time_unit;
}

static struct slot *slot_of_thread(struct sample_codec *codec, uint32_t tid)
{
	for (size_t i = 0; codec->slots_by_tid[tid % TID_CLASSES] && i < SLOT_COUNT; i++)
		if (codec->slots[i].in_use && codec->slots[i].tid == tid)
			return &codec->slots[i];
	return NULL;
}

void sample_codec_forget_thread(struct sample_codec *codec, uint32_t tid)
{
	struct slot *slot = slot_of_thread(codec, tid);
	if (slot)
		release_slot(codec, slot);
}

/* A free slot counts as the oldest, unless `holding_memory`. */
static struct slot *oldest_slot(struct sample_codec *codec, bool holding_memory)
{
	struct slot *oldest = NULL;
	for (struct slot *slot = codec->slots;
	     slot < codec->slots + SLOT_COUNT && (!oldest || oldest->last_use); slot++)
		if ((!holding_memory || memory_of(slot)) && (!oldest || slot->last_use < oldest->last_use))
			oldest = slot;
	return oldest;
}

/* The encoder's choice of a slot, with room for the sample's stack. It has a base if it is `in_use`. */
static struct slot *prepare_slot(struct sample_codec *codec, const struct sample *sample)
{
	struct slot *slot = slot_of_thread(codec, sample->tid);
	if (!slot || slot->pid != sample->pid || slot->word_size != sample->word_size) {
		slot = slot ? slot : oldest_slot(codec, false);
		release_slot(codec, slot);
	}
	slot->last_use = ++codec->use_count;
	size_t before = memory_of(slot);
	if (!stack_base_reserve(&slot->stack, sample->stack.word_count))
		return NULL;
	codec->base_memory += memory_of(slot) - before;
	/* One base is smaller than the limit, so this never reaches the newest. */
	while (codec->base_memory > CODEC_BASE_MEMORY)
		release_slot(codec, oldest_slot(codec, true));
	return slot;
}

static void code_new_thread(struct sample_codec *codec, struct range_coder *coder, struct slot *slot)
{
	struct model *model = &codec->model;
	const struct sample *sample = &codec->sample;
	if (coder->decoding)
		release_slot(codec, slot);
	slot->in_use = true;
	slot->time = model->time;
	model->pid += (uint32_t)code_signed(coder, &model->pid_step, (uint64_t)sample->pid - model->pid);
	slot->pid = model->pid;
	slot->tid =
		slot->pid + (uint32_t)code_signed(coder, &model->tid_step, (uint64_t)sample->tid - slot->pid);
	codec->slots_by_tid[slot->tid % TID_CLASSES]++;
	slot->word_size = (uint8_t)(4 * code_tree(coder, model->word_size, 2, sample->word_size / 4));
	if (slot->word_size > 8)
		coder->failed = true;
}

static struct slot *code_thread(struct sample_codec *codec, struct range_coder *coder,
                                struct event_group *group, unsigned index)
{
	struct model *model = &codec->model;
	struct sample *sample = &codec->sample;
	if (!code_bit(coder, &group->same_slot, index == model->slot_index))
		model->slot_index = code_tree(coder, model->slot, SLOT_BITS, index);
	struct slot *slot = &codec->slots[model->slot_index];
	if (!code_bit(coder, &model->has_base, slot->in_use))
		code_new_thread(codec, coder, slot);
	if (!slot->in_use)
		coder->failed = true;
	if (!code_bit(coder, &model->same_cpu, sample->cpu == slot->cpu))
		slot->cpu = (uint32_t)code_number_max(coder, &model->cpu, sample->cpu, UINT32_MAX);
	sample->pid = slot->pid;
	sample->tid = slot->tid;
	sample->cpu = slot->cpu;
	sample->word_size = slot->word_size;
	return slot;
}

static void code_period_and_time(struct sample_codec *codec, struct range_coder *coder,
                                 struct event_group *group, struct slot *slot)
{
	struct model *model = &codec->model;
	struct sample *sample = &codec->sample;
	if (!code_bit(coder, &group->same_period, sample->period == group->period))
		group->period = code_number(coder, &model->period, sample->period);
	sample->period = group->period;

	/* A timer's period is in ns, so a busy thread's next sample is due one period after its last. */
	uint64_t unit = codec->settings.time_unit, time = sample->time / unit;
	uint64_t due = slot->time + group->period / unit;
	bool paced =
		code_bit(coder, &group->paced, magnitude_of(time - due) < magnitude_of(time - model->time));
	uint64_t from = paced ? due : model->time;
	model->time = slot->time = from + code_signed(coder, &group->time_step[paced], time - from);
	sample->time = model->time * unit;
}

static void code_kernel_frames(struct sample_codec *codec, struct range_coder *coder,
                               struct event_group *group)
{
	struct sample *sample = &codec->sample;
	struct value_model *values = &codec->model.values;
	size_t count = 0;
	if (code_bit(coder, &group->in_kernel, sample->kernel_frame_count))
		count = 1 + (size_t)code_number_max(coder, &codec->model.kernel_frame_count,
		                                    sample->kernel_frame_count - 1, MAX_KERNEL_FRAMES - 1);
	uint64_t caller = 0;
	for (size_t i = count; i--;) {
		uint64_t frame = coder->decoding ? 0 : sample->kernel_frames[i];
		caller = code_value(coder, values, SITE_KERNEL, key_mix(SALT_KERNEL, caller), 0, frame);
		codec->kernel_frames[i] = caller;
	}
	sample->kernel_frames = codec->kernel_frames;
	sample->kernel_frame_count = count;
}

static uint64_t code_present_registers(struct sample_codec *codec, struct range_coder *coder,
                                       struct slot *slot, uint64_t frame_key, uint64_t present)
{
	struct model *model = &codec->model;
	if (!code_bit(coder, &model->registers_seen_before, !(present & ~model->registers_seen)))
		model->registers_seen |= code_number(coder, &model->mask, present & ~model->registers_seen);
	struct recent_values *history = history_for(&model->values, key_mix(SALT_PRESENT, frame_key));
	uint64_t coded = 0;
	for (uint64_t left = model->registers_seen; left;) {
		unsigned i = mask_pop(&left);
		unsigned in_frame = history->count ? (unsigned)(history->values[0] >> i & 1) : 2;
		if (code_bit(coder, &model->register_present[i][in_frame][slot->present_registers >> i & 1],
		             present >> i & 1))
			coded |= BIT(i);
	}
	history_promote(history, HISTORY_WAYS, coded, 0);
	slot->present_registers = coded;
	return coded;
}

static void code_user_side(struct sample_codec *codec, struct range_coder *coder, struct slot *slot)
{
	struct model *model = &codec->model;
	struct sample *sample = &codec->sample;
	struct register_set *regs = &sample->user_regs;
	uint8_t pc = codec->settings.pc_register, sp = codec->settings.sp_register;
	uint64_t key = code_stack(coder, &model->stack, &model->values, &slot->stack, codec->scratch,
	                          slot->word_size, &sample->stack);
	regs->present = code_present_registers(codec, coder, slot, key, regs->present & ~(BIT(pc) | BIT(sp)));

	/* A link register has a high number, and tells more of where we are than the stack does. */
	bool key_is_register = false;
	for (uint64_t left = regs->present; left;) {
		unsigned i = 63 - (unsigned)__builtin_clzll(left);
		left ^= BIT(i);
		regs->values[i] =
			code_value(coder, &model->values, SITE_REGISTER, key_mix(SALT_REGISTER + i, key),
		                   sample->stack.start, regs->values[i]);
		if (!key_is_register && !points_into_stack(regs->values[i], sample->stack.start)) {
			key = key_mix(SALT_REGISTER, regs->values[i]);
			key_is_register = true;
		}
	}
	sample->user_pc = code_pc(coder, &model->values, key_mix(SALT_PC, key), sample->user_pc);
	register_set_value(regs, pc, sample->user_pc);
	register_set_value(regs, sp, sample->stack.start);
}

static void code_intr_registers(struct sample_codec *codec, struct range_coder *coder,
                                struct event_group *group)
{
	struct register_set *regs = &codec->sample.intr_regs;
	if (!code_bit(coder, &group->same_intr_present, regs->present == group->intr_present))
		group->intr_present = code_number(coder, &codec->model.mask, regs->present);
	regs->present = group->intr_present;
	for (uint64_t left = regs->present; left;) {
		unsigned i = mask_pop(&left);
		regs->values[i] =
			code_value(coder, &codec->model.values, SITE_REGISTER, key_mix(SALT_INTR, i << 8),
		                   codec->sample.stack.start, regs->values[i]);
	}
}

static void code_fields(struct sample_codec *codec, struct range_coder *coder, struct event_group *group)
{
	struct sample *sample = &codec->sample;
	if (!code_bit(coder, &group->same_fields_size, sample->fields_size == group->fields_size))
		group->fields_size = (size_t)code_number_max(coder, &codec->model.fields_size,
		                                             sample->fields_size, MAX_FIELDS_SIZE);
	for (size_t i = 0; i < group->fields_size; i++) {
		size_t place = MIN_OF(i, (size_t)REMEMBERED_FIELD_BYTES);
		uint8_t last = place < REMEMBERED_FIELD_BYTES ? group->fields[place] : 0;
		uint8_t byte = coder->decoding ? 0 : sample->fields[i];
		if (code_bit(coder, &group->same_byte[place], byte == last))
			byte = last;
		else
			byte = (uint8_t)code_tree(coder, codec->model.byte, 8, byte);
		if (place < REMEMBERED_FIELD_BYTES)
			group->fields[place] = byte;
		codec->fields[i] = byte;
	}
	sample->fields = codec->fields;
	sample->fields_size = group->fields_size;
}

static void code_sample(struct sample_codec *codec, struct range_coder *coder, unsigned slot_index)
{
	struct model *model = &codec->model;
	struct sample *sample = &codec->sample;
	model->event = sample->event = (uint32_t)code_number_max(
		coder, &model->groups[model->event % EVENT_GROUPS].next_event, sample->event, MAX_EVENTS - 1);
	struct event_group *group = &model->groups[sample->event % EVENT_GROUPS];
	struct slot *slot = code_thread(codec, coder, group, slot_index);
	if (coder->failed)
		return;
	code_period_and_time(codec, coder, group, slot);
	code_kernel_frames(codec, coder, group);
	if (slot->word_size) {
		code_user_side(codec, coder, slot);
	} else {
		sample->user_pc = 0;
		sample->user_regs.present = 0;
		sample->stack = (struct stack_copy){ 0 };
	}
	code_intr_registers(codec, coder, group);
	code_fields(codec, coder, group);
}

bool sample_encode(struct sample_codec *codec, struct range_coder *coder, const struct sample *sample)
{
	struct slot *slot = prepare_slot(codec, sample);
	if (!slot)
		return false;
	codec->sample = *sample;
	code_sample(codec, coder, (unsigned)(slot - codec->slots));
	return true;
}

const struct sample *sample_decode(struct sample_codec *codec, struct range_coder *coder)
{
	code_sample(codec, coder, 0);
	return coder->failed ? NULL : &codec->sample;
}
