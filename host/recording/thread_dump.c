#include "host/recording/thread_dump.h"

#include <string.h>

#include "host/recording/difference.h"

struct thread_facts thread_facts_read(const struct sample *sample)
{
	struct cursor fields = cursor_over(sample->fields, sample->fields_size);
	struct thread_facts facts = { .first_time = cursor_varint(&fields) };
	facts.last_time = cursor_varint(&fields);
	facts.program = cursor_string(&fields);
	facts.program_identity = identity_read(&fields);
	facts.program_identity.fingerprint = cursor_varint32(&fields);
	for (size_t i = 0; i < DUMP_FACT_COUNT; i++)
		facts.of[i] = cursor_varint(&fields);
	return facts;
}

void thread_facts_write(struct buffer *out, const struct thread_facts *facts)
{
	buffer_varint(out, facts->first_time);
	buffer_varint(out, facts->last_time);
	buffer_string(out, facts->program ?: "");
	identity_write(out, &facts->program_identity);
	buffer_varint(out, facts->program_identity.fingerprint);
	for (size_t i = 0; i < DUMP_FACT_COUNT; i++)
		buffer_varint(out, facts->of[i]);
}

void sample_take_saved_words(struct sample *sample, const struct register_table *table,
                             const struct register_set *saved, const struct thread_facts *facts)
{
	for (const struct arch_register *reg = table->registers; reg < table->registers + table->count;
	     reg++) {
		unsigned word = saved_word_of(table, reg->perf_index);
		if (register_present(saved, word))
			register_set_value(&sample->user_regs, reg->perf_index, saved->values[word]);
	}
	sample->user_pc = sample->user_regs.values[table->pc];
	sample->may_be_wild_call = facts->of[DUMP_SIGNAL] && !(facts->of[DUMP_FLAGS] & DUMP_RETURNED_TO_PC);
}

struct kernel_frame_name {
	const char *name, *module;
};

/* It points into the record. */
struct parsed_dump {
	enum event_kind kind;
	struct sample sample;
	uint32_t parent_pid;
	const char *name;
	struct thread_facts facts;
	VEC(struct kernel_frame_name) kernel_frames;
	struct dumped_words words;
	VEC(struct mapping_entry) mappings;
};

void dumped_words_free(struct dumped_words *words)
{
	for (size_t i = 0; i < MAX_DUMPED_STACKS; i++)
		vec_free(&words->of[i]);
}

static void parsed_dump_free(struct parsed_dump *dump)
{
	vec_free(&dump->kernel_frames);
	dumped_words_free(&dump->words);
	vec_free(&dump->mappings);
}

static int compare_words(const void *left, const void *right)
{
	return COMPARE(((const struct stack_word *)right)->address,
	               ((const struct stack_word *)left)->address);
}

static void read_stack(struct cursor *cur, struct sample *sample, struct dumped_words *words, size_t which)
{
	struct stack_copy *stack = which ? &words->interrupted : &sample->stack;
	size_t word_size = sample->word_size;
	stack->start = cursor_varint_max(cur, UINT64_MAX - MAX_STACK_SIZE);
	stack->size = (uint32_t)cursor_varint_max(cur, MAX_STACK_SIZE);
	stack->hit_size_limit = cursor_varint_max(cur, 1);
	struct cursor coded = cursor_blob(cur);
	for (uint64_t index = 0, last_far = 0; cursor_left(&coded); index++) {
		uint64_t head = cursor_varint_max(&coded, UINT32_MAX), value = read_difference(&coded);
		uint64_t base = head & (BIT(WORD_BASE_BITS) - 1);
		index += head >> WORD_BASE_BITS;
		if (coded.failed || base >= WORD_BASE_COUNT || index >= stack->size / word_size) {
			cur->failed = true;
			return;
		}
		uint64_t address = stack->start + index * word_size;
		if (base == BASE_OWN_ADDRESS)
			value += address;
		else if (base == BASE_LAST_FAR_VALUE)
			value = last_far += value;
		vec_push(&words->of[which],
		         (struct stack_word){ address, word_size == 4 ? (uint32_t)value : value });
	}
	vec_sort(&words->of[which], compare_words);
	stack->words = words->of[which].items;
	stack->word_count = words->of[which].count;
}

struct mapping_entry dumped_mapping_read(struct cursor *cur, uint32_t pid)
{
	struct mapping_entry mapping = { pid, .start = cursor_varint(cur) };
	mapping.end = mapping.start + cursor_varint_max(cur, UINT64_MAX - mapping.start);
	mapping.file_offset = cursor_varint(cur);
	mapping.path = cursor_string(cur);
	mapping.identity = identity_read(cur);
	mapping.identity.fingerprint = cursor_varint32(cur);
	cur->failed |= mapping.end == mapping.start || strlen(mapping.path) >= MAX_PATH_SIZE;
	return mapping;
}

static void read_mapping(struct cursor *cur, struct parsed_dump *dump)
{
	struct mapping_entry mapping = dumped_mapping_read(cur, dump->sample.pid);
	if (mapping.start == dump->facts.of[DUMP_PROGRAM_ADDRESS] && dump->kind == EVENT_THREADS) {
		dump->facts.program = mapping.path;
		dump->facts.program_identity = mapping.identity;
	}
	/* A recording keeps its own account of generated code. */
	if (dump->kind != EVENT_FIRST_WAIT || strcmp(mapping.path, "//anon") != 0)
		vec_push(&dump->mappings, mapping);
}

void dumped_user_side_read(struct cursor *cur, const struct arch *kernel, const struct thread_facts *facts,
                           struct sample *sample, struct dumped_words *words)
{
	sample->word_size = (uint8_t)cursor_varint_max(cur, 8);
	cur->failed |= sample->word_size % 4 != 0;
	if (!sample->word_size || cur->failed)
		return;
	struct register_set saved = { .present = cursor_varint(cur) };
	for (uint64_t left = saved.present; left;) {
		unsigned index = mask_pop(&left);
		saved.values[index] = cursor_varint(cur);
	}
	const struct arch *arch = kernel ? arch_of_process(kernel, sample->word_size) : NULL;
	if (arch)
		sample_take_saved_words(sample, arch->registers, &saved, facts);
	uint64_t count = cursor_varint_max(cur, MAX_DUMPED_STACKS);
	for (size_t i = 0; i < count; i++)
		read_stack(cur, sample, words, i);
	sample->interrupted_stack = count > 1 ? &words->interrupted : NULL;
}

static void read_dump(struct cursor *cur, const struct dump_source *source, struct parsed_dump *dump)
{
	struct sample *sample = &dump->sample;
	sample->event = (uint32_t)cursor_varint_max(cur, MAX_EVENTS - 1);
	dump->kind = (enum event_kind)(source->event_kinds[sample->event] - 1);
	cur->failed |=
		dump->kind != EVENT_THREADS && dump->kind != EVENT_FIRST_WAIT && dump->kind != EVENT_POLLED;
	sample->time = cursor_varint(cur) ?: source->time;
	sample->period = cursor_varint(cur);
	dump->facts.first_time = cursor_varint(cur);
	dump->facts.last_time = cursor_varint(cur);
	sample->pid = cursor_varint32(cur);
	sample->tid = cursor_varint32(cur);
	sample->cpu = UNKNOWN_CPU;
	sample->is_dump = true;
	dump->parent_pid = cursor_varint32(cur);
	dump->name = cursor_string(cur);
	struct cursor facts = cursor_blob(cur), frames = cursor_blob(cur);
	for (size_t i = 0; i < DUMP_FACT_COUNT; i++)
		dump->facts.of[i] = cursor_varint(&facts);
	while (cursor_left(&frames) && dump->kernel_frames.count < MAX_KERNEL_FRAMES) {
		struct kernel_frame_name frame = { .name = cursor_string(&frames) };
		frame.module = cursor_string(&frames);
		cur->failed |= frames.failed;
		vec_push(&dump->kernel_frames, frame);
	}
	dumped_user_side_read(cur, source->kernel, &dump->facts, sample, &dump->words);
	while (sample->word_size && cursor_left(cur))
		read_mapping(cur, dump);
}

static bool give(const struct dump_source *source, uint64_t time, struct entry entry, struct error *err)
{
	entry.time = time;
	return source->sink.deliver(source->sink.context, &entry, err);
}

/* /proc gives only names. No kernel has code at the addresses that stand in for theirs. */
static bool give_kernel_frames(const struct dump_source *source, struct parsed_dump *dump,
                               uint64_t *addresses, struct error *err)
{
	struct sample *sample = &dump->sample;
	sample->kernel_frames = addresses;
	vec_for_each(frame, &dump->kernel_frames) {
		uint64_t address = addresses[sample->kernel_frame_count] = sample->kernel_frame_count + 1;
		sample->kernel_frame_count++;
		if (!give(source, sample->time,
		          (struct entry){
				  ENTRY_KERNEL_SYMBOL,
				  .kernel_symbol = { address, address + 1, frame->name, frame->module } },
		          err))
			return false;
	}
	return true;
}

static bool give_dump(const struct dump_source *source, struct parsed_dump *dump, struct error *err)
{
	struct sample *sample = &dump->sample;
	uint64_t time = sample->time, addresses[MAX_KERNEL_FRAMES];
	/* An earlier process of that pid must leave no mappings behind. */
	bool starts_afresh = dump->kind == EVENT_POLLED || dump->facts.of[DUMP_FLAGS] & DUMP_IS_FIRST;
	if (starts_afresh && !give(source, time,
	                           (struct entry){ ENTRY_SEGMENT, .segment.realtime = source->realtime +
	                                                                              (time - source->time) },
	                           err))
		return false;
	if (!give(source, time,
	          (struct entry){ ENTRY_THREAD, .task = { sample->pid, sample->tid, dump->parent_pid,
	                                                  .name = dump->name } },
	          err))
		return false;
	vec_for_each(mapping, &dump->mappings)
		if (!give(source, time, (struct entry){ ENTRY_MAPPING, .mapping = *mapping }, err))
			return false;
	AUTO_BUFFER struct buffer fields = { 0 };
	thread_facts_write(&fields, &dump->facts);
	sample->fields = fields.data;
	sample->fields_size = fields.size;
	bool ok = give_kernel_frames(source, dump, addresses, err) &&
	          give(source, time, (struct entry){ ENTRY_SAMPLE, .sample = sample }, err);
	sample->kernel_frames = NULL;
	return ok;
}

bool thread_dump_deliver(const struct dump_source *source, struct cursor *record, struct error *err)
{
	__attribute__((cleanup(parsed_dump_free))) struct parsed_dump dump = { 0 };
	read_dump(record, source, &dump);
	return record->failed || give_dump(source, &dump, err);
}
