#include "host/perf_data/perf_samples.h"

/* Newer than some kernel headers that we build with. */
#define FORMAT_LOST BIT(4)
#define BRANCHES_HAVE_COUNTERS BIT(19)

#define BRANCH_SIZE 24

static void skip_words(struct cursor *cur, uint64_t fields)
{
	cursor_bytes(cur, 8 * (uint64_t)__builtin_popcountll(fields));
}

static void skip_counter_values(struct cursor *cur, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_le64(cur) : 1;
	skip_words(cur, format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	cursor_array(cur, count,
	             8 * (size_t)(1 + __builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST))));
}

static void skip_branches(struct cursor *cur, uint64_t kinds)
{
	uint64_t count = cursor_le64(cur);
	skip_words(cur, kinds & PERF_SAMPLE_BRANCH_HW_INDEX);
	cursor_array(cur, count, BRANCH_SIZE + (kinds & BRANCHES_HAVE_COUNTERS ? 8 : 0));
}

static void take_deferred_chain(const struct deferred_chains *deferred, uint64_t cookie,
                                struct perf_sample *out)
{
	struct cursor chain = { 0 };
	out->lacks_deferred_chain = !deferred_chains_find(deferred, cookie, &chain);
	while (cursor_left(&chain) && out->sample.user_chain_length < MAX_CHAIN_LENGTH)
		out->user_chain[out->sample.user_chain_length++] = cursor_le64(&chain);
}

/* Markers in the chain say whose the next addresses are. A guest's and a hypervisor's are left out. */
static void take_chain(struct cursor *cur, const struct deferred_chains *deferred, struct perf_sample *out)
{
	struct sample *sample = &out->sample;
	struct cursor chain = cursor_array(cur, cursor_le64(cur), 8);
	uint64_t context = (uint64_t)(out->is_in_user_mode ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL);
	while (cursor_left(&chain)) {
		uint64_t address = cursor_le64(&chain);
		if (context == CONTEXT_USER_DEFERRED) {
			take_deferred_chain(deferred, address, out);
			return;
		}
		if (address >= (uint64_t)PERF_CONTEXT_MAX)
			context = address;
		else if (context == (uint64_t)PERF_CONTEXT_USER)
			out->user_chain[sample->user_chain_length++] = address;
		else if (context == (uint64_t)PERF_CONTEXT_KERNEL && address &&
		         sample->kernel_frame_count < MAX_KERNEL_FRAMES)
			out->kernel_frames[sample->kernel_frame_count++] = address;
	}
}

/* Returns the word size of the code that they are from, or 0 if there was none. */
static uint8_t take_registers(struct cursor *cur, uint64_t mask, struct register_set *regs)
{
	uint64_t abi = cursor_le64(cur);
	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return 0;
	bool is_narrow = abi == PERF_SAMPLE_REGS_ABI_32;
	while (mask) {
		uint64_t value = cursor_le64(cur);
		register_set_value(regs, mask_pop(&mask), is_narrow ? (uint32_t)value : value);
	}
	return is_narrow ? 4 : 8;
}

static void take_stack(struct cursor *cur, struct stack_copy *stack)
{
	struct cursor room = cursor_slice(cur, cursor_le64(cur));
	uint64_t used = room.size ? cursor_le64(cur) : 0;
	cur->failed |= used > room.size;
	*stack = (struct stack_copy){ .bytes = room.data,
		                      .size = (uint32_t)used,
		                      .hit_size_limit = used && used == room.size };
}

static void take_start(struct cursor *cur, const struct perf_event_attr *attr, struct perf_sample *out)
{
	struct sample *sample = &out->sample;
	uint64_t has = attr->sample_type;
	skip_words(cur, has & PERF_SAMPLE_IDENTIFIER);
	out->ip = has & PERF_SAMPLE_IP ? cursor_le64(cur) : 0;
	uint64_t ids = has & PERF_SAMPLE_TID ? cursor_le64(cur) : UINT64_MAX;
	sample->pid = (uint32_t)ids;
	sample->tid = (uint32_t)(ids >> 32);
	sample->time = has & PERF_SAMPLE_TIME ? cursor_le64(cur) : 0;
	skip_words(cur, has & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	sample->cpu = has & PERF_SAMPLE_CPU ? (uint32_t)cursor_le64(cur) : UNKNOWN_CPU;
	sample->period = has & PERF_SAMPLE_PERIOD ? cursor_le64(cur) : attr->freq ? 1 : attr->sample_period;
	if (has & PERF_SAMPLE_READ)
		skip_counter_values(cur, attr->read_format);
}

/* The user's pc is in the registers, the chain or the ip, depending on how perf was run. */
static void settle_user_side(struct perf_sample *out, const struct arch *arch, uint8_t word_size)
{
	struct sample *sample = &out->sample;
	const struct register_set *regs = &sample->user_regs;
	bool has_pc = arch && register_present(regs, arch->registers->pc);
	if (has_pc && register_present(regs, arch->registers->sp))
		sample->stack.start = regs->values[arch->registers->sp];
	else
		sample->stack = (struct stack_copy){ 0 };
	/* The chain serves only where there is no stack to walk. */
	if (sample->stack.size)
		sample->user_chain_length = 0;
	if (sample->user_chain_length)
		sample->user_pc = out->user_chain[0];
	else if (has_pc && (sample->stack.size || !out->is_in_user_mode))
		sample->user_pc = regs->values[arch->registers->pc];
	else
		sample->user_pc = out->is_in_user_mode ? out->ip : 0;
	bool has_user_side = sample->user_pc || out->is_in_user_mode;
	sample->word_size = !has_user_side ? 0 : word_size ?: arch ? arch->word_size : 8;
}

bool perf_sample_read(const struct perf_record *record, const struct perf_event *event,
                      const struct arch *arch, const struct deferred_chains *deferred,
                      struct perf_sample *out)
{
	const struct perf_event_attr *attr = &event->attr;
	uint64_t has = attr->sample_type;
	struct cursor cur = record->body;
	struct sample *sample = &out->sample;
	*sample = (struct sample){ .event = event->index,
		                   .kernel_frames = out->kernel_frames,
		                   .user_chain = out->user_chain };
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	out->lacks_deferred_chain = false;
	out->is_in_user_mode = mode == PERF_RECORD_MISC_USER;
	sample->is_precise = out->is_in_user_mode && record->misc & PERF_RECORD_MISC_EXACT_IP;

	take_start(&cur, attr, out);
	if (has & PERF_SAMPLE_CALLCHAIN)
		take_chain(&cur, deferred, out);
	/* A guest's address must not get a name from the host's kernel. */
	if (!sample->kernel_frame_count && !out->is_in_user_mode)
		out->kernel_frames[sample->kernel_frame_count++] =
			mode == PERF_RECORD_MISC_KERNEL ? out->ip : 0;
	struct cursor fields = cursor_slice(&cur, has & PERF_SAMPLE_RAW ? cursor_le32(&cur) : 0);
	sample->fields = fields.data;
	sample->fields_size = MIN_OF(fields.size, MAX_FIELDS_SIZE);
	if (has & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&cur, attr->branch_sample_type);
	uint8_t word_size = 0;
	if (has & PERF_SAMPLE_REGS_USER)
		word_size = take_registers(&cur, attr->sample_regs_user, &sample->user_regs);
	if (has & PERF_SAMPLE_STACK_USER)
		take_stack(&cur, &sample->stack);
	if (has & PERF_SAMPLE_REGS_INTR) {
		skip_words(&cur,
		           has & (PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
		uint8_t interrupted_size = take_registers(&cur, attr->sample_regs_intr, &sample->intr_regs);
		word_size = word_size ?: interrupted_size;
	}
	settle_user_side(out, arch, word_size);
	return !cur.failed;
}

const struct arch *perf_sample_guess_arch(const struct perf_sample *parsed)
{
	const struct register_set *regs = &parsed->sample.user_regs;
	for (const struct arch *const *arch = arch_list; *arch && parsed->is_in_user_mode; arch++) {
		unsigned pc = (*arch)->registers->pc;
		if ((*arch)->word_size == parsed->sample.word_size && register_present(regs, pc) &&
		    regs->values[pc] == parsed->ip)
			return *arch;
	}
	return NULL;
}
