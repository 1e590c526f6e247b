#include "host/input/tests/random_samples.h"

#include "common/checksum.h"
#include "host/base/alloc.h"

#define PC_REGISTER 32
#define SP_REGISTER 31
#define STACK_SLOTS (MAX_STACK_SIZE / 4 + 64)

struct thread {
	uint32_t pid, tid;
	uint8_t word_size;
	uint64_t top;
	size_t depth;
	uint64_t *values; /* From the top down; UINT64_MAX - 1 for an absent word. */
};

struct sample_source {
	uint64_t state, time;
	size_t max_stack_size;
	unsigned thread_count;
	struct thread *threads;
	struct sample sample;
	struct stack_word words[STACK_SLOTS];
	uint64_t kernel_frames[MAX_KERNEL_FRAMES];
	uint8_t fields[MAX_FIELDS_SIZE];
};

static const uint64_t absent = UINT64_MAX - 1;

static uint64_t any(struct sample_source *source)
{
	uint64_t mixed = source->state += UINT64_C(0x9e3779b97f4a7c15);
	mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return mixed ^ mixed >> 29;
}

static uint64_t below(struct sample_source *source, uint64_t limit)
{
	return any(source) % limit;
}

static bool one_in(struct sample_source *source, uint64_t count)
{
	return !below(source, count);
}

static uint64_t any_value(struct sample_source *source, uint64_t near)
{
	static const uint64_t edges[] = { 0, 1, UINT64_MAX, BIT(63), UINT32_MAX, 2 * MIB, 2 * MIB - 1 };
	switch (below(source, 8)) {
	case 0:
		return any(source) >> below(source, 64);
	case 1:
		return edges[below(source, ARRAY_LEN(edges))] + (one_in(source, 2) ? near : 0);
	case 2:
	case 3:
		return near + below(source, 512) - 100;
	default:
		return 0x400000 + 52 * below(source, 40);
	}
}

static void start_thread(struct sample_source *source, struct thread *thread)
{
	thread->pid = one_in(source, 8) ? (uint32_t)any(source) : 100;
	thread->word_size = (uint8_t)(one_in(source, 10) ? 0 : 4 << below(source, 2));
	thread->top = MIB + (any(source) >> (one_in(source, 2) ? 1 : 33));
	thread->depth = 0;
}

struct sample_source *sample_source_new(uint64_t seed, unsigned thread_count, size_t max_stack_size)
{
	struct sample_source *source = must_calloc(1, sizeof(*source));
	source->state = seed;
	source->time = NS_PER_S;
	source->max_stack_size = max_stack_size;
	source->thread_count = thread_count;
	source->threads = must_calloc(thread_count, sizeof(struct thread));
	for (unsigned i = 0; i < thread_count; i++) {
		source->threads[i].tid = i ? 99 + i : UINT32_MAX;
		source->threads[i].values = must_calloc(max_stack_size / 4 + 64, sizeof(uint64_t));
		start_thread(source, &source->threads[i]);
	}
	return source;
}

void sample_source_free(struct sample_source *source)
{
	for (unsigned i = 0; i < source->thread_count; i++)
		free(source->threads[i].values);
	free(source->threads);
	free(source);
}

static void change_stack(struct sample_source *source, struct thread *thread)
{
	size_t limit = source->max_stack_size / thread->word_size;
	size_t kept = one_in(source, 10) ? 0 : thread->depth - below(source, MIN_OF(thread->depth, 30) + 1);
	size_t depth =
		one_in(source, 20) ? limit + 60 : kept + below(source, one_in(source, 10) ? limit : 40);
	bool is_dense = one_in(source, 5);
	thread->depth = MIN_OF(depth, limit + 60);
	for (size_t i = kept; i < thread->depth; i++)
		if (!one_in(source, 4)) /* Otherwise a stale word shows again. */
			thread->values[i] = is_dense || one_in(source, 3)
			                            ? any_value(source, thread->top - i * thread->word_size)
			                            : absent;
	if (thread->depth && one_in(source, 3))
		thread->values[below(source, thread->depth)] = one_in(source, 2) ? absent : any(source);
	if (one_in(source, 50))
		thread->top += below(source, 9);

	size_t first = thread->depth - MIN_OF(thread->depth, limit), count = 0;
	for (size_t i = first; i < thread->depth; i++)
		if (thread->values[i] != absent)
			source->words[count++] =
				(struct stack_word){ thread->top - (i + 1) * thread->word_size,
				                     thread->values[i] };
	source->sample.stack = (struct stack_copy){
		.start = thread->top - thread->depth * thread->word_size,
		.size = (uint32_t)((thread->depth - first) * thread->word_size),
		.hit_size_limit = first,
		.words = source->words,
		.word_count = count,
	};
}

static void fill_registers(struct sample_source *source, struct register_set *regs)
{
	for (uint64_t left = any(source) & any(source) >> below(source, 64); left;)
		register_set_value(regs, mask_pop(&left), any_value(source, source->sample.stack.start));
}

const struct sample *sample_source_next(struct sample_source *source)
{
	struct thread *thread = &source->threads[below(source, source->thread_count)];
	if (one_in(source, 100))
		start_thread(source, thread);
	source->time += one_in(source, 10) ? -below(source, 1000) : below(source, 3000000);
	struct sample *sample = &source->sample;
	*sample = (struct sample){ .pid = thread->pid,
		                   .tid = thread->tid,
		                   .time = source->time,
		                   .word_size = thread->word_size,
		                   .kernel_frames = source->kernel_frames,
		                   .fields = source->fields };
	sample->event = (uint32_t)(one_in(source, 4) ? below(source, SOURCE_EVENT_COUNT) : 0);
	sample->cpu = (uint32_t)(one_in(source, 50) ? any(source) : below(source, 2));
	sample->period = one_in(source, 10) ? any_value(source, 0) : 2004008;
	if (one_in(source, 5))
		sample->kernel_frame_count = one_in(source, 100) ? MAX_KERNEL_FRAMES : below(source, 12);
	for (size_t i = 0; i < sample->kernel_frame_count; i++)
		source->kernel_frames[i] = ~any_value(source, 0);
	if (thread->word_size) {
		change_stack(source, thread);
		fill_registers(source, &sample->user_regs);
		sample->user_pc = any_value(source, 0);
		register_set_value(&sample->user_regs, PC_REGISTER, sample->user_pc);
		register_set_value(&sample->user_regs, SP_REGISTER, sample->stack.start);
	}
	if (one_in(source, 10))
		fill_registers(source, &sample->intr_regs);
	if (sample->event % 2)
		sample->fields_size =
			below(source, MIN_OF(source->max_stack_size, (size_t)MAX_FIELDS_SIZE) + 1);
	for (size_t i = 0; i < sample->fields_size; i++)
		source->fields[i] = one_in(source, 4) ? (uint8_t)any(source) : source->fields[i];
	return sample;
}

static uint64_t digest_registers(uint64_t digest, const struct register_set *regs)
{
	digest = fnv_update(digest, &regs->present, sizeof(regs->present));
	for (uint64_t left = regs->present; left;)
		digest = fnv_update(digest, &regs->values[mask_pop(&left)], sizeof(uint64_t));
	return digest;
}

uint64_t sample_digest(const struct sample *sample)
{
	const struct stack_copy *stack = &sample->stack;
	const uint64_t numbers[] = {
		sample->event,         sample->pid,       sample->tid,
		sample->cpu,           sample->time,      sample->period,
		sample->word_size,     sample->user_pc,   sample->kernel_frame_count,
		sample->fields_size,   stack->start,      stack->size,
		stack->hit_size_limit, stack->word_count,
	};
	uint64_t digest = fnv_update(FNV_START, numbers, sizeof(numbers));
	digest = fnv_update(digest, sample->kernel_frames, sample->kernel_frame_count * sizeof(uint64_t));
	digest = fnv_update(digest, stack->words, stack->word_count * sizeof(*stack->words));
	digest = fnv_update(digest, sample->fields, sample->fields_size);
	return digest_registers(digest_registers(digest, &sample->user_regs), &sample->intr_regs);
}

static void append_block(void *file, enum block_kind kind, const uint8_t *block, size_t size)
{
	(void)kind;
	buffer_bytes(file, block, size);
}

struct writer *test_writer_new(struct buffer *file)
{
	const struct preamble preamble = {
		.recording_id = 7,
		.arch_name = "arm64",
		.hostname = "cam",
		.kernel_release = "6.1",
		.pc_register = PC_REGISTER,
		.sp_register = SP_REGISTER,
		.time_unit = 1,
	};
	return writer_new(&preamble, (struct block_sink){ append_block, file });
}

void test_begin_segment(struct writer *writer, uint64_t time)
{
	writer_begin_segment(writer, time, 0);
	for (uint32_t i = 0; i < SOURCE_EVENT_COUNT; i++)
		writer_event(writer, &(struct event_info){ .index = i, .name = "event" });
}
