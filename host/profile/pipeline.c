#include "host/profile/pipeline.h"

#include <linux/perf_event.h>
#include <string.h>

#include "host/base/message.h"
#include "host/input/input.h"
#include "host/process/tasks.h"
#include "host/profile/unpack.h"

struct pipeline {
	const struct filter *filter;
	struct consumer consumer;
	struct overview overview;
	bool has_started;
	struct event *events[MAX_EVENTS]; /* By the index that this input gives them. */
	struct interner strings;
	struct tasks tasks;
	struct unwind_engine *engine;
	struct symbolizer *symbolizer;

	struct unpacker unpacker;

	bool is_merging, is_inside_input;
	uint64_t samples_before;   /* Those of earlier inputs. */
	const char *path;          /* Of the input being read. */
	uint32_t first_event;      /* What this input's event indexes are raised by. */
	struct map labelled_names; /* By a thread's own name. */

	struct user_stack stack;
	frame_list frames;
};

struct pipeline *pipeline_new(struct store *store, const struct filter *filter)
{
	static const struct filter pass_all;
	struct pipeline *pipeline = must_calloc(1, sizeof(*pipeline));
	pipeline->filter = filter ?: &pass_all;
	pipeline->tasks.modules.store = store;
	pipeline->engine = cached_engine_new();
	pipeline->symbolizer = symbolizer_new();
	pipeline->unpacker = (struct unpacker){ .module_set = &pipeline->tasks.modules,
		                                .symbolizer = pipeline->symbolizer };
	pipeline->overview.modules = &pipeline->tasks.modules;
	pipeline->overview.machine =
		(struct machine_info){ .arch_name = "", .hostname = "", .kernel_release = "" };
	return pipeline;
}

void pipeline_adopt_engine(struct pipeline *pipeline, struct unwind_engine *engine)
{
	unwind_engine_free(pipeline->engine);
	pipeline->engine = engine;
}

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	overview_free(&pipeline->overview);
	map_free(&pipeline->labelled_names);
	vec_free(&pipeline->stack.frames);
	vec_free(&pipeline->frames);
	unpacker_clear(&pipeline->unpacker);
	unwind_engine_free(pipeline->engine);
	symbolizer_free(pipeline->symbolizer);
	tasks_free(&pipeline->tasks);
	interner_free(&pipeline->strings);
	free(pipeline);
}

void pipeline_set_naming(struct pipeline *pipeline, struct naming naming)
{
	symbolizer_set_naming(pipeline->symbolizer, naming);
}

const struct overview *pipeline_overview(const struct pipeline *pipeline)
{
	return &pipeline->overview;
}

static const char *name_board(struct pipeline *pipeline, const char *hostname)
{
	const char *name = *hostname ? hostname : short_file_name(pipeline->path);
	for (unsigned copy = 1;; copy++) {
		AUTO_FREE char *numbered = must_asprintf("%s#%u", name, copy);
		const char *board = intern(&pipeline->strings, copy > 1 ? numbered : name);
		bool is_taken = false;
		vec_for_each(input, &pipeline->overview.inputs)
			is_taken |= input->board == board;
		if (!is_taken)
			return board;
	}
}

static const char *labelled(struct pipeline *pipeline, const char *comm)
{
	const char *name =
		pipeline->overview.board ? map_get(&pipeline->labelled_names, key_of(comm), 0) : comm;
	if (name)
		return name;
	AUTO_FREE char *text = must_asprintf("%s:%s", pipeline->overview.board, comm);
	name = intern(&pipeline->strings, text);
	map_put(&pipeline->labelled_names, key_of(comm), 0, (void *)name);
	return name;
}

const char *pipeline_thread_name(struct pipeline *pipeline, uint32_t pid, uint32_t tid, bool *passes)
{
	const char *comm = tasks_thread_name(&pipeline->tasks, tid);
	*passes = filter_passes_thread(pipeline->filter, pid, tid, comm);
	return labelled(pipeline, comm);
}

void pipeline_show_event(struct pipeline *pipeline, const struct event *event)
{
	pipeline->overview.shown = event;
}

static bool end_input(struct pipeline *pipeline, struct error *err)
{
	struct overview *overview = &pipeline->overview;
	if (!pipeline->is_inside_input)
		return true;
	if (pipeline->consumer.finish && !pipeline->consumer.finish(pipeline->consumer.context, err))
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
	size_t events = overview->events.count;
	pipeline->has_started = false;
	pipeline->first_event = events ? overview->events.items[events - 1]->info.index + 1 : 0;
	pipeline->samples_before = overview->tally.samples;
	overview->start = overview->end = overview->start_realtime = 0;
	memset(pipeline->events, 0, sizeof(pipeline->events));
	map_free(&pipeline->labelled_names);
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
		pipeline->overview.board = name_board(pipeline, machine->hostname);
	if (!machine->arch && !strcmp(machine->arch_name, "unknown"))
		message_warning(
			"the recording does not name its architecture: only frame pointers can be followed");
	else if (!machine->arch)
		message_warning("this build cannot unwind %s: user stacks will have one frame",
		                machine->arch_name);
}

/* NULL if this input has not described it. */
static struct event *event_at(const struct pipeline *pipeline, uint32_t index)
{
	return index < MAX_EVENTS ? pipeline->events[index] : NULL;
}

static int compare_events(const void *left, const void *right)
{
	const struct event *const *a = left, *const *b = right;
	return COMPARE((*a)->info.index, (*b)->info.index);
}

static struct event *leader_of(const struct pipeline *pipeline, struct event *event)
{
	const struct probe_meaning *meaning = event_meaning(event);
	vec_for_each(other, &pipeline->overview.events) {
		const struct probe_meaning *its = event_meaning(*other);
		bool is_of_earlier_input = (*other)->info.index < pipeline->first_event;
		if ((*other)->info.name == event->info.name &&
		    (meaning && its ? its->role == meaning->role : !meaning && !its && is_of_earlier_input))
			return (*other)->leader;
	}
	return event;
}

static bool take_event(struct pipeline *pipeline, const struct event_info *info, struct error *err)
{
	if (info->index >= MAX_EVENTS || pipeline->events[info->index])
		return true;
	struct event *event = must_calloc(1, sizeof(*event));
	event->info = *info;
	event->info.index += pipeline->first_event;
	event->info.name = intern(&pipeline->strings, info->name);
	event->info.format = intern(&pipeline->strings, info->format ?: "");
	event->info.host_note =
		info->host_note_size ? must_memdup(info->host_note, info->host_note_size) : NULL;
	struct error why;
	if (*event->info.format &&
	    !hit_decoder_new(&event->info, &pipeline->overview.machine, &event->decoder, &why))
		message_warning("the fields of %s cannot be read: %s", event->info.name, why.text);
	event->leader = leader_of(pipeline, event);
	event->passes_filter = filter_passes_event(pipeline->filter, info->name);
	pipeline->events[info->index] = event;
	vec_push(&pipeline->overview.events, event);
	vec_sort(&pipeline->overview.events, compare_events);
	const struct consumer *consumer = &pipeline->consumer;
	return !consumer->event || (!event->passes_filter && !consumer->wants_unfiltered) ||
	       consumer->event(consumer->context, event, err);
}

static bool passes(const struct pipeline *pipeline, uint64_t time, uint32_t pid, uint32_t tid,
                   const char *comm)
{
	return time >= pipeline->overview.range.first && time <= pipeline->overview.range.last &&
	       filter_passes_thread(pipeline->filter, pid, tid, comm);
}

static const struct location *locate(struct pipeline *pipeline, uint32_t pid, const struct user_frame *frame)
{
	if (frame->note && *frame->note)
		return *frame->note;
	const struct location *location =
		symbolize_generated(pipeline->symbolizer, pid, frame->module,
	                            frame->address - frame->is_return_address)
			?: symbolize_user(pipeline->symbolizer, frame->module, frame->file_offset);
	if (frame->note && !path_may_be_generated_code(frame->module->path))
		*frame->note = location;
	return location;
}

/*
 * For an event that its own code raises, the kernel takes its handler's return address as the pc. Some
 * kernels then unwind from the handler's frame, and so give that address twice.
 */
static bool repeats_its_pc(const struct event_info *event, const struct sample *sample)
{
	bool is_raised = event->kind != EVENT_SAMPLED || (event->perf_type == PERF_TYPE_SOFTWARE &&
	                                                  event->perf_config != PERF_COUNT_SW_CPU_CLOCK &&
	                                                  event->perf_config != PERF_COUNT_SW_TASK_CLOCK);
	return is_raised && sample->kernel_frame_count > 1 &&
	       sample->kernel_frames[0] == sample->kernel_frames[1];
}

static void name_frames(struct pipeline *pipeline, const struct event *event, const struct sample *sample)
{
	for (size_t i = repeats_its_pc(&event->info, sample); i < sample->kernel_frame_count; i++) {
		uint64_t address = sample->kernel_frames[i];
		const struct location *location = symbolize_kernel(pipeline->symbolizer, address - (i > 0));
		vec_push(&pipeline->frames, (struct frame){ address, location, i > 0 });
	}
	vec_for_each(user, &pipeline->stack.frames) {
		const struct location *location = locate(pipeline, sample->pid, user);
		frames_append(&pipeline->frames,
		              (struct frame){ user->address, location, user->is_return_address });
	}
}

static struct stack_ending walk_stack(struct pipeline *pipeline, const struct event *event,
                                      const struct sample *sample)
{
	struct user_stack *stack = &pipeline->stack;
	unwind(pipeline->engine, &pipeline->overview.machine,
	       tasks_address_space(&pipeline->tasks, sample->pid), sample, event->info.stack_mode, stack);
	if (pipeline->consumer.sample)
		name_frames(pipeline, event, sample);
	size_t count = stack->frames.count;
	return (struct stack_ending){ stack->end, count ? stack->frames.items[count - 1].module : NULL };
}

static void follow_probed_call(struct pipeline *pipeline, const struct event *event,
                               const struct sample *sample)
{
	const struct probe_meaning *meaning = event_meaning(event);
	struct probed_calls *calls = &pipeline->engine->probed_calls;
	if (meaning && meaning->role == ROLE_LATENCY_ENTRY)
		probed_calls_enter(calls, &pipeline->overview.machine,
		                   tasks_address_space(&pipeline->tasks, sample->pid), sample);
	else if (meaning && meaning->role == ROLE_LATENCY_RETURN)
		probed_calls_return(calls, sample);
}

static bool take_sample(struct pipeline *pipeline, const struct sample *sample,
                        const struct packed_stack *packed, struct error *err)
{
	struct event *event = event_at(pipeline, sample->event);
	if (!event)
		return error_set(err, "a sample belongs to event %u, which the recording does not describe",
		                 sample->event);
	if (event->decoder && !event->info.is_filtered && !hit_passes(event->decoder, sample))
		return true;
	pipeline->overview.all_samples++;
	event->all_samples++;
	if (!packed)
		follow_probed_call(pipeline, event, sample);
	const char *comm = tasks_thread_name(&pipeline->tasks, sample->tid);
	bool is_filtered_out =
		!event->passes_filter || !passes(pipeline, sample->time, sample->pid, sample->tid, comm);
	if (is_filtered_out && !pipeline->consumer.wants_unfiltered)
		return true;

	struct stack_ending ending;
	pipeline->frames.count = 0;
	if (!packed)
		ending = walk_stack(pipeline, event, sample);
	else if (!unpack_stack(&pipeline->unpacker, packed, &pipeline->frames, &ending, err))
		return false;
	if (!is_filtered_out) {
		tally_add(&event->leader->tally, ending, event->info.stack_size);
		tally_add(&pipeline->overview.tally, ending, event->info.stack_size);
	}
	if (!pipeline->consumer.sample)
		return true;
	const struct resolved_sample resolved = {
		.raw = sample,
		.event = event,
		.board = pipeline->overview.board,
		.comm = labelled(pipeline, comm),
		.elapsed = sample->time - MIN_OF(sample->time, pipeline->overview.start),
		.is_filtered_out = is_filtered_out,
		.frames = pipeline->frames.items,
		.frame_count = pipeline->frames.count,
		.end = ending.end,
		.outermost_module = ending.module,
	};
	return pipeline->consumer.sample(pipeline->consumer.context, &resolved, err);
}

static bool take_task(struct pipeline *pipeline, const struct entry *entry, struct error *err)
{
	const struct consumer *consumer = &pipeline->consumer;
	const char *comm = tasks_thread_name(&pipeline->tasks, entry->task.tid);
	return !consumer->task || !passes(pipeline, entry->time, entry->task.pid, entry->task.tid, comm) ||
	       consumer->task(consumer->context, entry, labelled(pipeline, comm), err);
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
	overview->start_realtime = entry->kind == ENTRY_SEGMENT ? entry->segment.realtime : 0;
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
	}
	follow_time(pipeline, entry);
	tasks_apply(&pipeline->tasks, entry);
	symbolizer_apply(pipeline->symbolizer, entry);
	probed_calls_apply(&pipeline->engine->probed_calls, entry);
	if (pipeline->consumer.entry && !pipeline->consumer.entry(pipeline->consumer.context, entry, err))
		return false;
	switch (entry->kind) {
	case ENTRY_EVENT:
		return take_event(pipeline, entry->event, err);
	case ENTRY_SAMPLE:
		return take_sample(pipeline, entry->sample, entry->packed_stack, err);
	case ENTRY_FORK:
	case ENTRY_EXEC:
	case ENTRY_RENAME:
	case ENTRY_EXIT:
		return take_task(pipeline, entry, err);
	case ENTRY_LOSS:
		if (entry->loss.cause < LOSS_CAUSE_COUNT)
			pipeline->overview.lost[entry->loss.cause] += entry->loss.count;
		return !pipeline->consumer.loss || !loss_is_of_samples(entry->loss.cause) ||
		       pipeline->consumer.loss(pipeline->consumer.context, entry, err);
	case ENTRY_THROTTLE:
		overview_note_throttle(&pipeline->overview, event_at(pipeline, entry->throttle.event), entry);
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
	return !pipeline->filter->event ||
	       error_set(err, "the recording has no event '%s'; it has %s", pipeline->filter->event,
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
