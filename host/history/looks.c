#include "host/history/looks.h"

#include <string.h>

#include "host/base/signal_names.h"
#include "host/history/wait_kind.h"

/* A futex's word may be a count, which in a container can equal a thread's id. */
#define LARGEST_LIKELY_COUNT 32
#define FRAMES_OF_A_WAIT 6

static void begin_input(void *context, const struct overview *overview)
{
	struct looks *looks = context;
	looks->overview = overview;
	looks->is_in_look = false;
}

static bool take_entry(void *context, const struct resolved_entry *resolved, struct error *err)
{
	(void)err;
	struct looks *looks = context;
	const struct mapping_entry *mapping = &resolved->raw->mapping;
	if (resolved->raw->kind == ENTRY_SEGMENT)
		looks->next_mappings.count = 0;
	else if (resolved->raw->kind == ENTRY_MAPPING)
		vec_push(&looks->next_mappings,
		         (struct mapping){ mapping->start, mapping->end, mapping->file_offset,
		                           module_set_get(resolved->overview->modules, mapping->path,
		                                          &mapping->identity) });
	return true;
}

static void keep_words(struct seen_thread *thread, const struct stack_copy *stack, size_t word_size)
{
	for (uint64_t offset = 0, value; stack && word_size && offset < stack->size; offset += word_size)
		if (stack_copy_read(stack, stack->start + offset, word_size, &value) == STACK_READ_OK)
			vec_push(&thread->words, (struct stack_word){ stack->start + offset, value });
}

static void keep_mappings(struct looks *looks, struct look *look)
{
	vec_for_each(mapping, &looks->next_mappings) {
		bool is_known = false;
		vec_for_each(known, &look->mappings)
			is_known |= known->start == mapping->start && known->module == mapping->module;
		if (!is_known)
			vec_push(&look->mappings, *mapping);
	}
	looks->next_mappings.count = 0;
}

static bool take_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	(void)err;
	struct looks *looks = context;
	const struct sample *raw = sample->raw;
	if (sample->event->info.kind != EVENT_THREADS)
		return true;
	struct seen_thread thread = { raw->tid, sample->comm, thread_facts_read(raw),
		                      .registers = raw->user_regs };
	looks->is_in_look = looks->is_in_look && !thread_has(&thread, DUMP_IS_FIRST) &&
	                    looks->list.items[looks->list.count - 1].pid == raw->pid;
	if (sample->is_filtered_out)
		return true;
	if (!looks->is_in_look)
		vec_push(&looks->list, (struct look){ raw->pid, sample->comm, .count = raw->period });
	looks->is_in_look = true;
	struct look *look = &looks->list.items[looks->list.count - 1];
	const struct arch *kernel = looks->overview->machine.arch;
	if (kernel && raw->word_size && !look->arch)
		look->arch = arch_of_process(kernel, raw->word_size);
	if (*thread.facts.program)
		look->program = module_set_get(looks->overview->modules, thread.facts.program,
		                               &thread.facts.program_identity);
	thread.facts.program = NULL;
	if (raw->tid == raw->pid)
		look->name = sample->comm;
	thread.stack = history_stack_of(&looks->stacks, sample);
	if (looks->keeps_words) {
		keep_words(&thread, &raw->stack, raw->word_size);
		keep_words(&thread, raw->interrupted_stack, raw->word_size);
	}
	vec_push(&look->threads, thread);
	keep_mappings(looks, look);
	return true;
}

struct consumer looks_consumer(struct looks *looks)
{
	return (struct consumer){ .context = looks,
		                  .begin = begin_input,
		                  .entry = take_entry,
		                  .sample = take_sample,
		                  .wants_unfiltered = true };
}

static void add_death(struct looks *looks, const struct death *death)
{
	const struct resolved_sample sample = { .frames = death->frames.items,
		                                .frame_count = death->frames.count,
		                                .end = death->ending.end,
		                                .outermost_module = death->ending.module };
	struct seen_thread thread = { death->tid,
		                      death->thread_name,
		                      { death->realtime, .last_time = death->realtime },
		                      .stack = history_stack_of(&looks->stacks, &sample) };
	thread.facts.of[DUMP_SIGNAL] = death->signal;
	thread.facts.of[DUMP_SIGNAL_CODE] = (uint32_t)death->code;
	thread.facts.of[DUMP_SIGNAL_DETAIL] = death->sender.pid;
	thread.facts.of[DUMP_INNER_TID] = death->pid;
	struct look look = { death->pid, death->name, .count = 1, .is_from_signal = true };
	vec_push(&look.threads, thread);
	vec_push(&looks->list, look);
}

bool stack_mentions(const struct shared_stack *stack, size_t most, const char *word)
{
	for (stack = user_frame(stack); stack->caller && most--; stack = stack->caller)
		if (stack->frame.location->function->has_symbol &&
		    strstr(stack->frame.location->function->name, word))
			return true;
	return false;
}

static void find_awaited(const struct look *look, struct seen_thread *thread)
{
	uint64_t tid = thread->facts.of[DUMP_AWAITED_TID];
	if (!tid || (tid <= LARGEST_LIKELY_COUNT &&
	             !stack_mentions(thread->stack, FRAMES_OF_A_WAIT,
	                             thread_has(thread, DUMP_JOINS) ? "join" : "mutex")))
		return;
	vec_for_each(other, &look->threads)
		if (other->facts.of[DUMP_INNER_TID] == tid)
			thread->awaited = other;
}

void looks_finish(struct looks *looks)
{
	if (!looks->overview)
		return;
	vec_for_each(death, &looks->overview->deaths.list)
		if (death_is_shown(death) && signal_is_crash(death->signal))
			add_death(looks, death);
	vec_for_each(look, &looks->list)
		vec_for_each(thread, &look->threads)
			find_awaited(look, thread);
}

void looks_free(struct looks *looks)
{
	vec_for_each(look, &looks->list) {
		vec_for_each(thread, &look->threads)
			vec_free(&thread->words);
		vec_free(&look->threads);
		vec_free(&look->mappings);
	}
	vec_free(&looks->list);
	vec_free(&looks->next_mappings);
	history_free(&looks->stacks);
}

size_t deadlock_length(const struct look *look, const struct seen_thread *thread)
{
	const struct seen_thread *next = thread;
	for (size_t length = 1; length <= look->threads.count; length++) {
		if (!next->awaited || !thread_has(next, DUMP_IS_STUCK) ||
		    thread_has(next, DUMP_HAS_TIMEOUT) || next->tid < thread->tid)
			return 0;
		next = next->awaited;
		if (next == thread)
			return length;
	}
	return 0;
}
