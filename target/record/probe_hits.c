#include "target/record/probe_hits.h"

#include <string.h>

#include "arch/agent.h"

/* The most that a latency probe's fields take; the kernel allows no more. */
#define MAX_TIMED_FIELDS_SIZE 8192

struct probe_hit_state {
	struct probes *probes;
	const struct probe_group *group;
	struct output *output;
	struct thread *thread;
	const struct sample *sample;
};

/* 0 if the kernel did not copy it. */
static uint64_t read_word(const struct sample *sample, struct word_place place)
{
	uint64_t word = 0;
	if (place.is_on_stack)
		stack_copy_read(&sample->stack, sample->stack.start + place.index, sample->word_size, &word);
	else
		word = sample->user_regs.values[place.index % MAX_REGISTERS];
	return word;
}

static struct call_key call_at(const struct probe_hit_state *hit, const struct probe_request *probe)
{
	const struct sample *sample = hit->sample;
	return (struct call_key){
		.pid = sample->pid,
		.function = hit->group->target->first_event * MAX_PROBES + probe->function,
		.stack_pointer = sample->stack.start + probe->frame_size,
		.return_address = read_word(sample, probe->words[0]) & ~agent_auth_mask(),
		.may_be_foreign = probe->flags & PROBE_IS_SHARED,
	};
}

/* They end early at a word that the kernel did not copy. */
static void add_sampled_fields(struct buffer *fields, const struct sample *sample, struct cursor places)
{
	while (cursor_left(&places)) {
		struct word_place place = word_place_read(&places);
		if (place.is_on_stack && place.index + sample->word_size > sample->stack.size)
			return;
		buffer_uint(fields, read_word(sample, place), sample->word_size);
	}
}

static void give_sample(const struct probe_hit_state *hit, const struct probe_request *probe,
                        uint64_t duration)
{
	if (probe->event == NO_EVENT)
		return;
	struct sample sample = *hit->sample;
	sample.event = hit->group->target->first_event + probe->event;
	if (!hit->probes->states[sample.event].info.stack_size)
		sample.stack = (struct stack_copy){ .start = sample.stack.start };
	static uint8_t storage[MAX_TIMED_FIELDS_SIZE + CALL_DURATION_SIZE];
	struct buffer fields = buffer_fixed(storage, sizeof(storage));
	add_sampled_fields(&fields, hit->sample, probe->sampled_places);
	if (probe->flags & PROBE_TELLS_DURATION) {
		buffer_bytes(&fields, sample.fields, MIN_OF(sample.fields_size, MAX_TIMED_FIELDS_SIZE));
		buffer_uint(&fields, duration, CALL_DURATION_SIZE);
	}
	if (fields.size || *probe->sampled_format) {
		sample.fields = fields.data;
		sample.fields_size = fields.size;
	}
	output_sample(hit->output, hit->thread, &sample);
}

static void enter(const struct probe_hit_state *hit, const struct probe_request *probe)
{
	struct call_key call = call_at(hit, probe);
	uint64_t now = hit->sample->time, start;
	bool is_tail_call = hit->thread->tail_callee == call.function + 1;
	if (is_tail_call)
		hit->thread->tail_callee = 0;
	else if (probe->flags & PROBE_IS_LOOP_HEAD && open_calls_find(&hit->probes->calls, &call, &start))
		return;
	if (open_calls_begin(&hit->probes->calls, &call, now, is_tail_call))
		give_sample(hit, probe, 0);
	else
		output_loss(hit->output, LOSS_MEMORY, 1, now, now);
}

static void leave(const struct probe_hit_state *hit, const struct probe_request *probe)
{
	struct call_key call = call_at(hit, probe);
	uint64_t start;
	bool has_ended_any = false;
	while (open_calls_end(&hit->probes->calls, &call, &start)) {
		has_ended_any = true;
		give_sample(hit, probe, hit->sample->time - start);
	}
	if (!has_ended_any && !(probe->flags & PROBE_IS_SHARED))
		give_sample(hit, probe, NO_DURATION);
}

static void move_stack(const struct probe_hit_state *hit, const struct probe_request *probe)
{
	const struct sample *sample = hit->sample;
	uint64_t bottom = read_word(sample, probe->words[0]), top = read_word(sample, probe->words[1]);
	if (bottom && top && hit->thread->new_stack_top)
		open_calls_move(&hit->probes->calls, sample->pid, bottom, top, hit->thread->new_stack_top);
	else
		open_calls_forget(&hit->probes->calls, sample->pid);
}

static void run_probe(const struct probe_hit_state *hit, const struct probe_request *probe)
{
	const struct sample *sample = hit->sample;
	if (probe->job == PROBE_ENTRY)
		enter(hit, probe);
	else if (probe->job == PROBE_EXIT)
		leave(hit, probe);
	else if (probe->job == PROBE_TAIL_CALL)
		hit->thread->tail_callee = call_at(hit, probe).function + 1;
	else if (probe->job == PROBE_NEW_STACK)
		hit->thread->new_stack_top = read_word(sample, probe->words[0]);
	else if (probe->job == PROBE_OLD_STACK)
		move_stack(hit, probe);
	else
		give_sample(hit, probe, 0);
}

/* The first of the group's probes that is at or after the offset. */
static const struct probe_request *first_probe_from(const struct probe_group *group, uint64_t offset)
{
	size_t low = 0, high = group->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (group->probes[middle].file_offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return &group->probes[low];
}

void probe_hit(struct probes *probes, struct event_state *state, struct output *output, struct thread *thread,
               const struct sample *sample)
{
	const struct probe_group *group = (const struct probe_group *)state;
	const struct probe_request *end = group->probes + group->count;
	group->target->was_hit = true;
	uint64_t offset = group->probes->file_offset;
	if (offset != end[-1].file_offset) {
		const struct code_mapping *mapping =
			address_space_find(&thread->process->space, sample->user_pc);
		offset = mapping ? mapping->file_offset + (sample->user_pc - mapping->start) : UINT64_MAX;
	}
	const struct probe_request *probe = first_probe_from(group, offset);
	if (probe == end || probe->file_offset != offset) {
		output_loss(output, LOSS_MAPPINGS, 1, sample->time, sample->time);
		open_calls_forget(&probes->calls, sample->pid);
	}
	for (; probe < end && probe->file_offset == offset; probe++)
		run_probe(&(struct probe_hit_state){ probes, group, output, thread, sample }, probe);
}
