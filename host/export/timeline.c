#include "host/export/timeline.h"

#include <assert.h>
#include <string.h>

#include "host/export/stand_in.h"
#include "host/syscall/syscall.h"

static uint64_t unique_id(size_t input, uint32_t id)
{
	return input * IDS_PER_INPUT + id;
}

/* A process has its main thread's name, once that is known. */
static const struct timeline_process *note_process(struct timeline *timeline, size_t input, uint32_t pid,
                                                   uint32_t tid, const char *comm)
{
	uint64_t id = unique_id(input, pid);
	struct timeline_process *process = map_get_or_new(&timeline->processes, id, 0, sizeof(*process));
	process->id = id;
	if (pid == tid || !process->name) {
		free(process->name);
		process->name = pid == tid ? must_strdup(comm) : must_asprintf("process of %s", comm);
		process->has_own_name = pid == tid;
	}
	return process;
}

void timeline_suggest_name(struct timeline *timeline, size_t input, uint32_t pid, const char *comm)
{
	const struct timeline_process *process = map_get(&timeline->processes, unique_id(input, pid), 0);
	if (!process || !process->has_own_name)
		note_process(timeline, input, pid, pid, comm);
}

struct timeline_thread *timeline_thread(struct timeline *timeline, size_t input, uint32_t pid, uint32_t tid,
                                        const char *comm)
{
	uint64_t id = unique_id(input, tid);
	struct timeline_thread *thread = map_get_or_new(&timeline->threads_by_id, pid, id, sizeof(*thread));
	if (!thread->process)
		vec_push(&timeline->threads, thread);
	if (!thread->process || thread->name != comm)
		thread->process = note_process(timeline, input, pid, tid, comm);
	thread->id = id;
	thread->input = input;
	thread->name = comm;
	return thread;
}

const struct timeline_thread *timeline_find_thread(const struct timeline *timeline, size_t input,
                                                   uint32_t pid, uint32_t tid)
{
	return map_get(&timeline->threads_by_id, pid, unique_id(input, tid));
}

static uint32_t push_frame(struct timeline_thread *thread, uint32_t caller, const struct location *location)
{
	return number_of(&thread->stacks, location->function,
	                 (uint64_t)caller << 1 | (location->inlined_into != NULL));
}

struct timeline_stack timeline_stack(const struct timeline_thread *thread, uint32_t number)
{
	const struct numbered *stack = &thread->stacks.items[number];
	return (struct timeline_stack){ stack->thing, stack->detail & 1, (uint32_t)(stack->detail >> 1) };
}

uint32_t timeline_number_stack(struct timeline_thread *thread, const struct frame *frames, size_t count,
                               enum stack_end end)
{
	const struct location *root = stand_in_root(end, count > 0);
	uint32_t stack = root ? push_frame(thread, NO_STACK, root) : NO_STACK;
	for (size_t i = count; i-- > 0;)
		stack = push_frame(thread, stack, frames[i].location);
	return stack;
}

/* The thread's last mark is the return. It goes, and the entry's mark becomes the call. */
static bool join_marks(void *context, const struct call *call, struct error *err)
{
	(void)err;
	struct timeline_thread *thread = ((struct timeline *)context)->returning;
	assert(thread->marks.count > 0);
	struct mark *last = &thread->marks.items[thread->marks.count - 1];
	uint64_t start = last->time - MIN_OF(last->time, call->duration);
	for (struct mark *mark = last; mark-- > thread->marks.items && mark->time >= start;) {
		if (mark->time != start || mark->is_call || !event_is_latency_probe(mark->event) ||
		    event_meaning(mark->event)->role == ROLE_LATENCY_RETURN ||
		    strcmp(event_meaning(mark->event)->function, call->function->name) != 0)
			continue;
		mark->is_call = true;
		mark->name = call->function->name;
		mark->duration = call->duration;
		free(last->fields);
		thread->marks.count--;
		break;
	}
	return true;
}

static bool add_mark(struct timeline *timeline, struct timeline_thread *thread,
                     const struct resolved_sample *sample, uint32_t stack, struct error *err)
{
	buffer_clear(&timeline->text);
	if (sample->event->decoder)
		hit_format(sample->event->decoder, sample->raw, &timeline->text);
	vec_push(&thread->marks, (struct mark){
					 .event = sample->event,
					 .name = sample->event->info.name,
					 .fields = must_strdup(buffer_text(&timeline->text)),
					 .time = sample->elapsed,
					 .stack = sample->end == STACK_NOT_RECORDED ? NO_STACK : stack,
				 });
	timeline->returning = thread;
	return timeline->pairing.sample(timeline->pairing.context, sample, err);
}

static void add_syscall(struct timeline *timeline, struct timeline_thread *thread,
                        const struct resolved_sample *sample, uint32_t stack)
{
	struct syscall call = syscall_read(timeline->arch, sample->raw);
	uint64_t duration = MIN_OF(call.duration, sample->elapsed);
	buffer_clear(&timeline->text);
	syscall_describe(&timeline->text, &call);
	vec_push(&thread->marks, (struct mark){
					 .event = sample->event,
					 .name = intern(&timeline->syscall_names, call.name),
					 .fields = must_strdup(buffer_text(&timeline->text)),
					 .time = sample->elapsed - duration,
					 .duration = duration,
					 .is_call = true,
					 .stack = sample->end == STACK_NOT_RECORDED ? NO_STACK : stack,
				 });
}

static bool add_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	struct timeline *timeline = context;
	enum event_kind kind = sample->event->info.kind;
	if (event_kind_is_scheduling(kind) && !timeline->wants_scheduling)
		return true;
	struct timeline_thread *thread =
		timeline_thread(timeline, timeline->input, sample->raw->pid, sample->raw->tid, sample->comm);
	uint32_t stack = timeline_number_stack(thread, sample->frames, sample->frame_count, sample->end);
	bool is_cpu_time = event_is_clock(sample->event) && !sample->is_off_cpu;
	const struct timeline_sample kept = {
		.event = sample->event->leader,
		.time = sample->elapsed,
		.weight = sample_weight(sample, timeline->weight),
		.duration = sample->duration,
		.cpu_time = is_cpu_time ? sample->raw->period : 0,
		.stack = stack,
	};
	if (!sample_log_add(&thread->samples, &kept))
		return error_set(err, "out of memory");
	bool is_hit = event_traits(kind)->is_hit || event_kind_is_scheduling(kind);
	if (!timeline->wants_marks || !is_hit)
		return true;
	if (kind != EVENT_SYSCALL)
		return add_mark(timeline, thread, sample, stack, err);
	add_syscall(timeline, thread, sample, stack);
	return true;
}

static void begin_input(void *context, const struct overview *overview)
{
	struct timeline *timeline = context;
	if (timeline->input != overview->inputs.count)
		calls_finish(&timeline->calls);
	timeline->input = overview->inputs.count;
	timeline->arch = overview->machine.arch;
}

static bool add_event(void *context, const struct event *event, struct error *err)
{
	const struct consumer *pairing = &((struct timeline *)context)->pairing;
	return pairing->event(pairing->context, event, err);
}

static bool add_task(void *context, const struct entry *entry, const char *comm, struct error *err)
{
	struct timeline *timeline = context;
	if (entry->task.pid == entry->task.tid)
		note_process(timeline, timeline->input, entry->task.pid, entry->task.tid, comm);
	return timeline->pairing.task(timeline->pairing.context, entry, comm, err);
}

static bool add_loss(void *context, const struct entry *entry, struct error *err)
{
	const struct consumer *pairing = &((struct timeline *)context)->pairing;
	return pairing->loss(pairing->context, entry, err);
}

struct consumer timeline_consumer(struct timeline *timeline)
{
	timeline->calls = (struct calls){ .on_call = join_marks, .context = timeline };
	timeline->pairing = calls_consumer(&timeline->calls);
	return (struct consumer){
		.context = timeline,
		.begin = begin_input,
		.event = add_event,
		.sample = add_sample,
		.task = add_task,
		.loss = add_loss,
	};
}

void timeline_free(struct timeline *timeline)
{
	vec_for_each(thread, &timeline->threads) {
		vec_for_each(mark, &(*thread)->marks)
			free(mark->fields);
		vec_free(&(*thread)->marks);
		buffer_free(&(*thread)->samples.bytes);
		vec_free(&(*thread)->runs);
		numbering_free(&(*thread)->stacks);
	}
	vec_free(&timeline->threads);
	vec_for_each(track, &timeline->tracks)
		vec_free(&track->items);
	vec_free(&timeline->tracks);
	map_free_with_values(&timeline->span_stacks);
	map_free_with_values(&timeline->threads_by_id);
	map_for_each(process, &timeline->processes)
		free(((struct timeline_process *)process->value)->name);
	map_free_with_values(&timeline->processes);
	calls_free(&timeline->calls);
	buffer_free(&timeline->text);
	interner_free(&timeline->syscall_names);
}

char *timeline_title(const struct timeline *timeline)
{
	const struct overview *overview = timeline->overview;
	const struct event *event = timeline->shown;
	const char *what = event ? event_title(event) : "No samples", *host = overview->machine.hostname;
	if (overview->inputs.count)
		return must_asprintf("%s in %zu recordings", what, overview->inputs.count);
	if (host && *host)
		return must_asprintf("%s on %s", what, host);
	return must_strdup(what);
}
