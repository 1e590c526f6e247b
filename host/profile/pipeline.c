#include "host/profile/pipeline.h"

#include <string.h>

#include "host/base/message.h"
#include "host/input/input.h"
#include "host/process/tasks.h"
#include "host/profile/allocator_frames.h"
#include "host/profile/heap_probes.h"
#include "host/profile/input_events.h"
#include "host/profile/syscall_stacks.h"
#include "host/profile/thread_namer.h"
#include "host/profile/unpack.h"
#include "host/profile/walker.h"

struct pipeline {
	const struct filter *filter;
	struct consumer consumer;
	struct overview overview;
	bool has_started;
	struct input_events events;
	struct thread_namer namer;
	struct interner strings;
	struct tasks tasks;
	struct symbolizer *symbolizer;

	/* A sample's frames come from one of these. */
	struct walker walker;
	struct unpacker unpacker;
	struct syscall_stacks syscall_stacks;
	struct heap_probes heap_probes;

	bool is_merging, is_inside_input;
	uint64_t samples_before; /* Those of earlier inputs. */
	const char *path;        /* Of the input being read. */

	frame_list frames;
};

struct pipeline *pipeline_new(struct store *store, const struct pipeline_options *options)
{
	static const struct filter pass_all;
	struct pipeline *pipeline = must_calloc(1, sizeof(*pipeline));
	pipeline->filter = options->filter ?: &pass_all;
	pipeline->tasks.modules.store = store;
	pipeline->symbolizer = symbolizer_new();
	symbolizer_set_naming(pipeline->symbolizer, options->naming);
	pipeline->walker = walker_new(options->uses_libunwind ? libunwind_engine_new() : cached_engine_new(),
	                              pipeline->symbolizer, &pipeline->tasks, &pipeline->overview.machine);
	pipeline->unpacker = (struct unpacker){ .module_set = &pipeline->tasks.modules,
		                                .symbolizer = pipeline->symbolizer };
	pipeline->events.overview = &pipeline->overview;
	pipeline->namer = (struct thread_namer){ &pipeline->tasks, .overview = &pipeline->overview };
	pipeline->overview.filter = pipeline->filter;
	pipeline->overview.modules = &pipeline->tasks.modules;
	pipeline->overview.machine =
		(struct machine_info){ .arch_name = "", .hostname = "", .kernel_release = "" };
	return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	overview_free(&pipeline->overview);
	input_events_free(&pipeline->events);
	thread_namer_free(&pipeline->namer);
	vec_free(&pipeline->frames);
	unpacker_clear(&pipeline->unpacker);
	syscall_stacks_free(&pipeline->syscall_stacks);
	heap_probes_clear(&pipeline->heap_probes);
	walker_free(&pipeline->walker);
	symbolizer_free(pipeline->symbolizer);
	tasks_free(&pipeline->tasks);
	interner_free(&pipeline->strings);
	free(pipeline);
}

const struct overview *pipeline_overview(const struct pipeline *pipeline)
{
	return &pipeline->overview;
}

static bool give_entry(struct pipeline *pipeline, const struct entry *entry, struct error *err)
{
	struct resolved_entry resolved = { .raw = entry, .overview = &pipeline->overview };
	if (pipeline->consumer.wants_names != NAMES_NONE)
		name_threads(&pipeline->namer, pipeline->consumer.wants_names, &resolved);
	return pipeline->consumer.entry(pipeline->consumer.context, &resolved, err);
}

static bool end_input(struct pipeline *pipeline, struct error *err)
{
	struct overview *overview = &pipeline->overview;
	if (!pipeline->is_inside_input)
		return true;
	if (pipeline->consumer.finish &&
	    !pipeline->consumer.finish(pipeline->consumer.context, overview, err))
		return false;
	if (pipeline->is_merging)
		vec_push(&overview->inputs,
		         (struct input){ pipeline->path, pipeline->overview.board, overview->machine,
		                         overview->end - overview->start,
		                         overview->tally.samples - pipeline->samples_before });
	pipeline->is_inside_input = false;
	return true;
}

/* Ids and addresses mean nothing from one recording to the next. Files, and so functions, carry over. */
static void forget_input(struct pipeline *pipeline)
{
	struct overview *overview = &pipeline->overview;
	pipeline->has_started = false;
	input_events_forget(&pipeline->events);
	heap_probes_clear(&pipeline->heap_probes);
	pipeline->samples_before = overview->tally.samples;
	overview->start = overview->end = overview->start_realtime = 0;
	tasks_forget(&pipeline->tasks);
	symbolizer_apply(pipeline->symbolizer, &(struct entry){ .kind = ENTRY_SEGMENT });
}

static void begin_input(struct pipeline *pipeline, const struct machine_info *given)
{
	forget_input(pipeline);
	pipeline->is_inside_input = true;
	pipeline->is_merging |= given->is_one_of_several;
	struct machine_info *machine = &pipeline->overview.machine;
	*machine = *given;
	machine->arch_name = intern(&pipeline->strings, given->arch_name);
	machine->hostname = intern(&pipeline->strings, given->hostname);
	machine->kernel_release = intern(&pipeline->strings, given->kernel_release);
	if (pipeline->is_merging)
		pipeline->overview.board = name_board(&pipeline->namer, machine->hostname, pipeline->path);
	if (!machine->arch && !strcmp(machine->arch_name, "unknown"))
		message_warning(
			"the recording does not name its architecture, so only frame pointers can be followed");
	else if (!machine->arch)
		message_warning("this build cannot unwind %s: user stacks will have one frame",
		                machine->arch_name);
}

static bool take_event(struct pipeline *pipeline, const struct event_info *info, struct error *err)
{
	const struct event *event = input_events_add(&pipeline->events, info);
	return !event || consumer_give_event(&pipeline->consumer, event, err);
}

static bool passes(const struct pipeline *pipeline, uint64_t time, uint32_t pid, uint32_t tid,
                   const char *comm)
{
	return time >= pipeline->overview.range.first && time <= pipeline->overview.range.last &&
	       filter_passes_thread(pipeline->filter, pid, tid, comm);
}

static void keep_syscall_stack(struct pipeline *pipeline, const struct event *event,
                               const struct sample *sample)
{
	struct stack_ending ending = walker_walk(&pipeline->walker, event, sample, &pipeline->frames);
	syscall_stacks_keep(&pipeline->syscall_stacks, sample, &pipeline->frames, ending);
}

/* Returns whether the user asked for that call. Unless it comes from a pack, its frames are then in place. */
static bool take_syscall(struct pipeline *pipeline, const struct event *event, const struct sample *sample,
                         bool is_packed, struct stack_ending *ending)
{
	struct syscall call = syscall_read(pipeline->overview.machine.arch, sample);
	if (!is_packed)
		*ending = syscall_stacks_take(&pipeline->syscall_stacks, sample, &call, &pipeline->frames);
	return syscall_is_wanted(&event->info, &call);
}

static bool take_signal(struct pipeline *pipeline, const struct event *event, const struct sample *sample,
                        const struct packed_stack *packed, struct error *err)
{
	struct overview *overview = &pipeline->overview;
	const char *comm = tasks_thread_name(&pipeline->tasks, sample->tid);
	struct death thread = { overview->inputs.count,
		                sample->pid,
		                sample->tid,
		                with_board(&pipeline->namer,
		                           tasks_known_name(&pipeline->tasks, sample->pid) ?: comm),
		                comm,
		                sample->time,
		                .realtime = overview->start_realtime + (sample->time - overview->start) };
	pipeline->frames.count = 0;
	if (!packed)
		thread.ending = walker_walk(&pipeline->walker, event, sample, &pipeline->frames);
	else if (!unpack_stack(&pipeline->unpacker, packed, &pipeline->frames, &thread.ending, err))
		return false;
	thread.frames = pipeline->frames;
	thread.is_filtered_out = !passes(pipeline, sample->time, sample->pid, sample->tid, comm);
	deaths_take_signal(&overview->deaths, event->info.kind, sample, thread);
	const struct resolved_sample resolved = { sample,
		                                  event,
		                                  .comm = comm,
		                                  .frames = thread.frames.items,
		                                  .frame_count = thread.frames.count,
		                                  .end = thread.ending.end,
		                                  .outermost_module = thread.ending.module };
	return !pipeline->consumer.signal ||
	       pipeline->consumer.signal(pipeline->consumer.context, &resolved, err);
}

static const char *thread_name_of(struct pipeline *pipeline, const struct event *event,
                                  const struct sample *sample)
{
	if (event->info.kind == EVENT_HEAP)
		return intern(&pipeline->strings, allocation_read(sample).thread_name);
	return tasks_thread_name(&pipeline->tasks, sample->tid);
}

/* `probed` is NULL, unless the sample is an allocation that hits have made. */
static bool take_sample(struct pipeline *pipeline, const struct sample *sample,
                        const struct packed_stack *packed, const struct probed_change *probed,
                        struct error *err)
{
	struct event *event = event_at(&pipeline->events, sample->event);
	if (!event && (event = map_get(&pipeline->events.of_deaths, sample->event, 0)))
		return take_signal(pipeline, event, sample, packed, err);
	if (!event)
		return error_set(err, "a sample belongs to event %u, which the recording does not describe",
		                 sample->event);
	struct stack_ending ending = { .end = STACK_NOT_RECORDED };
	bool is_syscall = event->info.kind == EVENT_SYSCALL;
	pipeline->frames.count = 0;
	if (event->info.kind == EVENT_SYSCALL_STACK) {
		keep_syscall_stack(pipeline, event, sample);
		return true;
	}
	if (is_syscall && !take_syscall(pipeline, event, sample, packed, &ending))
		return true;
	if (event->decoder && !event->info.is_filtered && !hit_passes(event->decoder, sample))
		return true;
	pipeline->overview.all_samples++;
	event->all_samples++;
	if (!packed)
		walker_follow_probed_call(&pipeline->walker, event, sample);
	const char *comm = thread_name_of(pipeline, event, sample);
	note_thread_name(&pipeline->namer, comm);
	bool is_filtered_out = !event->passes_filter || !filter_passes_cpu(pipeline->filter, sample->cpu) ||
	                       !passes(pipeline, sample->time, sample->pid, sample->tid, comm);
	if (is_filtered_out && !pipeline->consumer.wants_unfiltered)
		return true;

	bool needs_frames = pipeline->consumer.sample || pipeline->filter->files.count;
	if (packed && !unpack_stack(&pipeline->unpacker, packed, &pipeline->frames, &ending, err))
		return false;
	if (probed) {
		ending = probed->ending;
		vec_for_each(frame, probed->frames)
			vec_push(&pipeline->frames, *frame);
	} else if (!packed && !is_syscall) {
		ending = walker_walk(&pipeline->walker, event, sample,
		                     needs_frames ? &pipeline->frames : NULL);
	}
	if (!packed && event->info.kind == EVENT_HEAP)
		fold_allocator_frames(&pipeline->frames);
	is_filtered_out |=
		!filter_passes_frames(pipeline->filter, pipeline->frames.items, pipeline->frames.count);
	if (is_filtered_out && !pipeline->consumer.wants_unfiltered)
		return true;
	if (!is_filtered_out) {
		event->passed_samples++;
		const char *program = tasks_known_name(&pipeline->tasks, sample->pid) ?: comm;
		tally_add_for(&event->leader->tally, program, ending, event->info.stack_size);
		tally_add_for(&pipeline->overview.tally, program, ending, event->info.stack_size);
	}
	if (!pipeline->consumer.sample)
		return true;
	const struct resolved_sample resolved = {
		.raw = sample,
		.event = event,
		.process = pipeline->tasks.keeps_lineages
		                   ? lineages_meet(&pipeline->tasks.lineages, sample->pid, sample->time)
		                   : NULL,
		.board = pipeline->overview.board,
		.comm = with_board(&pipeline->namer, comm),
		.elapsed = sample->time - MIN_OF(sample->time, pipeline->overview.start),
		.is_filtered_out = is_filtered_out,
		.frames = pipeline->frames.items,
		.frame_count = pipeline->frames.count,
		.end = ending.end,
		.outermost_module = ending.module,
	};
	return pipeline->consumer.sample(pipeline->consumer.context, &resolved, err);
}

static bool give_heap_change(struct pipeline *pipeline, uint64_t time, struct heap_change change,
                             struct error *err)
{
	return !pipeline->consumer.entry ||
	       give_entry(pipeline, &(struct entry){ ENTRY_HEAP, time, .heap = change }, err);
}

static bool take_heap_hit(struct pipeline *pipeline, const struct event *event, const struct sample *hit,
                          struct error *err)
{
	pipeline->frames.count = 0;
	walker_follow_probed_call(&pipeline->walker, event, hit);
	struct stack_ending ending = walker_walk(&pipeline->walker, event, hit, &pipeline->frames);
	struct probed_change change =
		heap_probes_take(&pipeline->heap_probes, event, hit, &pipeline->frames, ending);
	if (change.freed_block &&
	    !give_heap_change(pipeline, hit->time,
	                      (struct heap_change){ HEAP_FREE, hit->pid, "", { change.freed_block } }, err))
		return false;
	if (!change.has_allocated)
		return true;
	AUTO_BUFFER struct buffer fields = { 0 };
	struct sample sample = { pipeline->events.probed_heap->info.index - pipeline->events.first_index,
		                 hit->pid, hit->tid, hit->cpu, .time = hit->time };
	change.allocation.thread_name = tasks_thread_name(&pipeline->tasks, hit->tid);
	allocation_write(&change.allocation, &fields, &sample);
	return take_sample(pipeline, &sample, NULL, &change, err);
}

static bool take_any_sample(struct pipeline *pipeline, const struct entry *entry, struct error *err)
{
	const struct event *event = event_at(&pipeline->events, entry->sample->event);
	if (pipeline->events.probed_heap && event && heap_probe_function(event))
		return take_heap_hit(pipeline, event, entry->sample, err);
	return take_sample(pipeline, entry->sample, entry->packed_stack, NULL, err);
}

/* Probes see no exec, and a lost hit may have been any block's free. */
static bool follow_probed_heap(struct pipeline *pipeline, const struct entry *entry, struct error *err)
{
	if (entry->kind == ENTRY_EXEC || (entry->kind == ENTRY_EXIT && entry->task.pid == entry->task.tid)) {
		enum heap_ending ending = entry->kind == ENTRY_EXEC ? ENDING_EXEC : ENDING_PLAIN;
		return give_heap_change(pipeline, entry->time,
		                        (struct heap_change){ HEAP_END, entry->task.pid, "", { ending } },
		                        err);
	}
	if (entry->kind != ENTRY_GAP && (entry->kind != ENTRY_LOSS || !loss_is_of_samples(entry->loss.cause)))
		return true;
	heap_probes_clear(&pipeline->heap_probes);
	return give_heap_change(pipeline, entry->time, (struct heap_change){ HEAP_DOUBT, .name = "" }, err);
}

static void take_heap_change(struct pipeline *pipeline, const struct entry *entry)
{
	struct overview *overview = &pipeline->overview;
	const struct heap_change *change = &entry->heap;
	if (passes(pipeline, entry->time, change->pid, change->pid, change->name))
		memory_use_apply(&overview->memory, change, overview->inputs.count,
		                 entry->time - MIN_OF(entry->time, overview->start));
}

static bool take_task(struct pipeline *pipeline, const struct entry *entry, struct error *err)
{
	const struct consumer *consumer = &pipeline->consumer;
	const char *comm = tasks_thread_name(&pipeline->tasks, entry->task.tid);
	if (!consumer->task || !passes(pipeline, entry->time, entry->task.pid, entry->task.tid, comm))
		return true;
	return consumer->task(consumer->context, entry, with_board(&pipeline->namer, comm), err);
}

static bool take_loss(struct pipeline *pipeline, const struct entry *entry, struct error *err)
{
	const struct consumer *consumer = &pipeline->consumer;
	if (entry->loss.cause < LOSS_CAUSE_COUNT)
		pipeline->overview.lost[entry->loss.cause] += entry->loss.count;
	if (!consumer->loss || !loss_is_of_samples(entry->loss.cause))
		return true;
	return consumer->loss(consumer->context, entry, err);
}

static void follow_time(struct pipeline *pipeline, const struct entry *entry)
{
	struct overview *overview = &pipeline->overview;
	overview->end = MAX_OF(overview->end, entry->time);
	if (pipeline->has_started)
		overview->duration = MAX_OF(overview->duration, overview->end - overview->start);
	if (pipeline->has_started ||
	    (entry->kind != ENTRY_SEGMENT && entry->kind != ENTRY_SAMPLE && !entry->time))
		return;
	pipeline->has_started = true;
	overview->start = entry->time;
	if (entry->kind == ENTRY_SEGMENT)
		overview->start_realtime = entry->segment.realtime;
	pipeline->overview.range =
		filter_time_range(pipeline->filter, overview->start, overview->start_realtime);
}

static bool deliver(void *context, const struct entry *entry, struct error *err)
{
	struct pipeline *pipeline = context;
	if (entry->kind == ENTRY_MACHINE) {
		if (!end_input(pipeline, err))
			return false;
		begin_input(pipeline, entry->machine);
		if (pipeline->consumer.begin)
			pipeline->consumer.begin(pipeline->consumer.context, &pipeline->overview);
	}
	follow_time(pipeline, entry);
	tasks_apply(&pipeline->tasks, entry);
	symbolizer_apply(pipeline->symbolizer, entry);
	probed_calls_apply(&pipeline->walker.engine->probed_calls, entry);
	syscall_stacks_apply(&pipeline->syscall_stacks, entry);
	deaths_apply(&pipeline->overview.deaths, entry);
	if (pipeline->consumer.entry && !give_entry(pipeline, entry, err))
		return false;
	if (pipeline->events.probed_heap && !follow_probed_heap(pipeline, entry, err))
		return false;
	switch (entry->kind) {
	case ENTRY_EVENT:
		return take_event(pipeline, entry->event, err);
	case ENTRY_SAMPLE:
		return take_any_sample(pipeline, entry, err);
	case ENTRY_HEAP:
		take_heap_change(pipeline, entry);
		return true;
	case ENTRY_FORK:
	case ENTRY_EXEC:
	case ENTRY_RENAME:
	case ENTRY_EXIT:
		return take_task(pipeline, entry, err);
	case ENTRY_LOSS:
		return take_loss(pipeline, entry, err);
	case ENTRY_GAP:
		if (pipeline->consumer.gap)
			pipeline->consumer.gap(pipeline->consumer.context);
		return true;
	case ENTRY_THROTTLE:
		overview_note_throttle(&pipeline->overview,
		                       event_at(&pipeline->events, entry->throttle.event), entry);
		return true;
	default:
		return unpacker_apply(&pipeline->unpacker, entry, err);
	}
}

struct entry_sink pipeline_sink(struct pipeline *pipeline, struct consumer consumer)
{
	pipeline->consumer = consumer;
	return (struct entry_sink){ deliver, pipeline };
}

static bool check_filtered_event(const struct pipeline *pipeline, struct error *err)
{
	AUTO_BUFFER struct buffer names = { 0 };
	vec_for_each(event, &pipeline->overview.events) {
		if ((*event)->passes_filter)
			return true;
		buffer_printf(&names, "%s%s", names.size ? ", " : "", (*event)->info.name);
	}
	if (!pipeline->filter->event)
		return true;
	return error_set(err, "the recording has no event '%s'. It has %s", pipeline->filter->event,
	                 names.size ? buffer_text(&names) : "none");
}

static bool read_input(struct pipeline *pipeline, const char *path, struct consumer consumer,
                       struct error *err)
{
	struct recording_facts facts = { 0 }, *all = &pipeline->overview.file;
	pipeline->path = path;
	if (!recording_read(path, pipeline->tasks.modules.store, pipeline_sink(pipeline, consumer), &facts,
	                    err) ||
	    !end_input(pipeline, err))
		return false;
	unpacker_clear(&pipeline->unpacker);
	if (!facts.finished) {
		message_warning("%s: %s", strcmp(path, "-") ? path : "standard input", facts.damage);
		memcpy(all->damage, facts.damage, sizeof(all->damage));
	}
	all->format = facts.format;
	all->bytes += facts.bytes;
	all->finished &= facts.finished;
	return true;
}

bool pipeline_read(struct pipeline *pipeline, const char *const *paths, size_t path_count,
                   struct consumer consumer, struct error *err)
{
	pipeline->is_merging = path_count > 1;
	pipeline->overview.file.finished = true;
	for (size_t i = 0; i < path_count; i++)
		if (!read_input(pipeline, paths[i], consumer, err))
			return false;
	return check_filtered_event(pipeline, err);
}
