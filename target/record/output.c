#include "target/record/output.h"

#include <signal.h>
#include <string.h>
#include <sys/utsname.h>

#include "arch/agent.h"
#include "common/checksum.h"
#include "common/io.h"
#include "target/base/notice.h"
#include "target/base/text_file.h"
#include "target/process/code_origin.h"
#include "target/process/jit_symbols.h"
#include "target/process/kernel_names.h"
#include "target/process/kernel_symbol_cache.h"
#include "target/process/vdso.h"
#include "target/record/realtime.h"
#include "target/record/reduce.h"

struct pending_loss {
	uint64_t count, since, time;
};

struct output {
	const struct plan *plan;
	const struct event_state *events;
	struct task_table *tasks;
	struct output_sink sink;
	struct writer *writer;
	uint64_t auth_mask;
	struct kernel_names kernel;
	struct jit_symbols jit;
	struct vdso vdso, compat_vdso;

	uint32_t segment; /* Counts from 1. */
	uint64_t segment_start;
	bool needs_segment, has_losses, is_dropping_cpu_use;
	uint32_t compat_vdso_announced_in;
	bool is_event_announced[MAX_EVENTS];
	struct pending_loss losses[LOSS_CAUSE_COUNT];
	struct starvation starvation;

	struct stack_word words[MAX_STACK_SIZE / 4];
};

struct output *output_new(const struct plan *plan, const struct event_state *events, struct task_table *tasks,
                          bool with_kernel_symbols)
{
	struct output *output = calloc(1, sizeof(*output));
	if (!output)
		return NULL;
	output->plan = plan;
	output->events = events;
	output->tasks = tasks;
	output->auth_mask = agent_auth_mask();
	vdso_read(&output->vdso, (uint32_t)getpid());
	if (with_kernel_symbols)
		kernel_symbols_load_cached(&output->kernel.symbols);
	if (!kernel_names_prepare(&output->kernel)) {
		output_free(output);
		return NULL;
	}
	kernel_names_bound_modules(&output->kernel, open_formatted("/proc/modules"));
	if (with_kernel_symbols && !output->kernel.symbols.count)
		notice("kernel functions will have no names: /proc/kallsyms is missing or hidden; "
		       "see CONFIG_KALLSYMS and kernel.kptr_restrict");
	return output;
}

void output_free(struct output *output)
{
	if (!output)
		return;
	writer_free(output->writer);
	kernel_names_free(&output->kernel);
	jit_symbols_free(&output->jit);
	buffer_free(&output->vdso.image);
	buffer_free(&output->compat_vdso.image);
	free(output);
}

static void announce_event(struct output *output, uint32_t index)
{
	const struct event_state *event = &output->events[index];
	if (!event->is_absent && event->info.kind < STORED_EVENT_KIND_COUNT &&
	    !output->is_event_announced[index])
		writer_event(output->writer, &event->info);
	output->is_event_announced[index] = true;
}

static bool take_segment_request(const struct output *output)
{
	return output->sink.take_segment_request &&
	       output->sink.take_segment_request(output->sink.blocks.context);
}

static void enter_segment(struct output *output, uint64_t time)
{
	if (!take_segment_request(output) && !output->needs_segment &&
	    time < output->segment_start + SEGMENT_DURATION)
		return;
	output->needs_segment = false;
	output->segment++;
	output->segment_start = time;
	memset(output->is_event_announced, 0, sizeof(output->is_event_announced));
	kernel_names_begin_segment(&output->kernel);
	mapped_files_sweep(&output->tasks->files);
	writer_begin_segment(output->writer, time, realtime_ns() - (monotonic_ns() - time));
	take_segment_request(output); /* The last block of the segment before may have made one. */
	/* The first tells even of events that will have no sample. Without the others, waits would be
	 * misread. */
	for (uint32_t i = 0; i < output->plan->event_count; i++) {
		enum event_kind kind = output->plan->events[i].kind;
		if ((output->segment == 1 || kind > EVENT_PROBE) && !event_kind_is_of_death(kind))
			announce_event(output, i);
	}
}

/* Microseconds are as fine as a timer's samples need. */
static uint64_t time_unit_for(const struct plan *plan)
{
	for (size_t i = 0; i < plan->event_count; i++)
		if (event_traits(plan->events[i].kind)->needs_exact_times)
			return 1;
	return NS_PER_US;
}

bool output_start(struct output *output, struct output_sink sink, size_t cpu_count,
                  struct whole_system whole_system, uint64_t time)
{
	struct utsname names = { 0 };
	uname(&names);
	const uint64_t unique[] = { time, realtime_ns(), (uint64_t)getpid() };
	struct preamble preamble = {
		.recording_id = fnv_update(FNV_START, unique, sizeof(unique)),
		.arch_name = agent_registers->arch_name,
		.hostname = names.nodename,
		.kernel_release = names.release,
		.page_size = (uint32_t)getpagesize(),
		.cpu_count = (uint32_t)cpu_count,
		.auth_mask = output->auth_mask,
		.pc_register = agent_registers->pc,
		.sp_register = agent_registers->sp,
		.time_unit = time_unit_for(output->plan),
		.vdso = output->vdso.image.size ? output->vdso.image.data : NULL,
		.vdso_size = output->vdso.image.size,
	};
	if (output->plan->whole_system)
		preamble.whole_system = whole_system;
	output->sink = sink;
	starvation_start(&output->starvation);
	output->writer = writer_new(&preamble, sink.blocks);
	if (!output->writer)
		return false;
	output->needs_segment = true;
	if (!output->plan->awaits_processes) /* Otherwise the recording begins when one does. */
		enter_segment(output, time);
	return output_flush(output);
}

// NOLINTNEXTLINE(misc-no-recursion): only once.
static void announce_thread(struct output *output, struct thread *thread)
{
	if (thread->announced_in == output->segment)
		return;
	thread->announced_in = output->segment;
	struct thread *first = tasks_find(output->tasks, thread->process->pid);
	if (first && first->tid == first->process->pid &&
	    output->plan->whole_system) /* It names the process. */
		announce_thread(output, first);
	writer_task(output->writer, RECORD_THREAD,
	            &(struct task_record){ .pid = thread->process->pid,
	                                   .tid = thread->tid,
	                                   .parent_pid = thread->process->parent_pid,
	                                   .name = thread->name });
}

/* 32-bit and 64-bit processes have different images under the one name. */
static uint32_t announce_vdso(struct output *output, const struct sample *sample)
{
	if (sample->word_size == agent_registers->word_size)
		return writer_file(output->writer, "[vdso]", &output->vdso.identity);
	struct vdso *vdso = &output->compat_vdso;
	vdso_read(vdso, sample->tid);
	if (vdso->image.size && output->compat_vdso_announced_in != output->segment) {
		output->compat_vdso_announced_in = output->segment;
		writer_vdso(output->writer, vdso->image.data, vdso->image.size);
	}
	return writer_file(output->writer, "[vdso]", &vdso->identity);
}

static uint32_t announce_file(struct output *output, const struct code_mapping *mapping,
                              const struct sample *sample)
{
	struct mapped_file *file = mapping->file;
	if (!strcmp(file->path, "[vdso]"))
		return announce_vdso(output, sample);
	if (file->announced_in != output->segment) {
		file->announced_in = output->segment;
		mapped_file_identify(file, sample->tid, mapping->start);
		file->number = writer_file(output->writer, file->path, &file->identity);
	}
	return file->number;
}

static void announce_mappings(struct output *output, const struct thread *thread, const struct sample *sample)
{
	struct process *process = thread->process;
	struct code_space *space = &process->space;
	for (size_t i = 0; space->has_wanted && i < space->count; i++) {
		struct code_mapping *mapping = &space->mappings[i];
		if (!mapping->is_wanted)
			continue;
		if (!mapping->announced_in)
			find_code_origin(output->tasks, thread, mapping);
		mapping->is_wanted = false;
		process->runs_generated_code |= path_may_be_generated_code(mapping->file->path);
		mapping->announced_in = output->segment;
		writer_mapping(output->writer, sample->pid, mapping->start, mapping->end,
		               mapping->file_offset, announce_file(output, mapping, sample));
	}
	space->has_wanted = false;
}

static void announce_kernel_symbols(struct output *output, const struct sample *sample)
{
	for (size_t i = 0; i < sample->kernel_frame_count; i++) {
		/* All but the first are return addresses, which may lie just past their function. */
		uint64_t address = sample->kernel_frames[i] - (i > 0);
		struct kernel_symbol symbol;
		if (!kernel_names_take_new(&output->kernel, address, &symbol))
			continue;
		do
			writer_kernel_symbol(output->writer, symbol.start, symbol.end, symbol.name,
			                     symbol.module);
		while (kernel_symbols_next_is_return_point(&output->kernel.symbols, &symbol));
	}
}

static void write_losses(struct output *output)
{
	for (enum loss_cause cause = 0; output->has_losses && cause < LOSS_CAUSE_COUNT; cause++) {
		struct pending_loss *loss = &output->losses[cause];
		if (!loss->count)
			continue;
		enter_segment(output, loss->time);
		writer_loss(output->writer, loss->since, loss->time, cause, loss->count);
		loss->count = 0;
	}
	output->has_losses = false;
}

static bool backlog_is_below(const struct output *output, size_t limit)
{
	return output->sink.backlog(output->sink.blocks.context) < limit;
}

static bool has_room_for_records(const struct output *output)
{
	return backlog_is_below(output, OUTPUT_BACKLOG_LIMIT + OUTPUT_BACKLOG_LIMIT / 2);
}

static void begin_record(struct output *output, uint64_t time)
{
	write_losses(output);
	enter_segment(output, time);
}

void output_watch_for_starvation(struct output *output, uint64_t due)
{
	starvation_watch(&output->starvation, due);
}

void output_loss(struct output *output, enum loss_cause cause, uint64_t count, uint64_t since, uint64_t time)
{
	if (cause == LOSS_SAMPLE_RING && starvation_explains(&output->starvation, since))
		cause = LOSS_STARVED;
	struct pending_loss *loss = &output->losses[cause];
	loss->since = loss->count ? MIN_OF(loss->since, since) : since;
	loss->time = time;
	loss->count += count;
	output->has_losses = true;
}

void output_new_build(struct output *output, const char *path, const char *route)
{
	if (output->sink.tell_of_new_build)
		output->sink.tell_of_new_build(output->sink.blocks.context, path, route);
	else
		notice("%s has a new build, which is not probed", path);
}

void output_start_afresh(struct output *output)
{
	output->needs_segment = true;
}

void output_sample(struct output *output, struct thread *thread, struct sample *sample)
{
	const struct event_info *event = &output->events[sample->event].info;
	bool is_syscall = event->kind == EVENT_SYSCALL,
	     is_precious = is_syscall || event_kind_is_of_death(event->kind);
	if (!backlog_is_below(output, OUTPUT_BACKLOG_LIMIT + is_precious * OUTPUT_BACKLOG_LIMIT / 4)) {
		output_loss(output, is_syscall ? LOSS_SYSCALLS : LOSS_OUTPUT, 1, sample->time, sample->time);
		return;
	}
	if (sample->word_size && sample->time < output->tasks->mappings_unsure_until) {
		output_loss(output, LOSS_MAPPINGS, 1, sample->time, sample->time);
		return;
	}
	if (sample->word_size && !tasks_know_mappings(output->tasks, thread, sample->time)) {
		output_loss(output, LOSS_MEMORY, 1, sample->time, sample->time);
		return;
	}
	begin_record(output, sample->time);
	const char *trigger = output->plan->snapshot_event;
	bool is_crash = event->kind == EVENT_FATAL_SIGNAL && *sample->fields != SIGKILL;
	if (output->sink.take_snapshot && (is_crash || (trigger && !strcmp(trigger, event->name))))
		output->sink.take_snapshot(output->sink.blocks.context, sample->time);
	announce_event(output, sample->event);
	announce_thread(output, thread);
	announce_kernel_symbols(output, sample);
	if (sample->word_size) {
		struct reduction reduction = {
			.mode = event->stack_mode == STACK_NONE && event->stack_size ? STACK_POINTERS
			                                                             : event->stack_mode,
			.exact_registers =
				event->exact_user_regs | BIT(agent_registers->pc) | BIT(agent_registers->sp),
			.auth_mask = output->auth_mask,
			.segment = output->segment,
		};
		reduce_sample(sample, &reduction, &thread->process->space, output->words);
		announce_mappings(output, thread, sample);
		if (thread->process->runs_generated_code)
			jit_symbols_announce(&output->jit, output->writer, output->segment,
			                     &thread->process->space, sample);
	}
	if (!writer_sample(output->writer, sample))
		output_loss(output, LOSS_MEMORY, 1, sample->time, sample->time);
}

void output_task(struct output *output, enum record_type type, struct thread *actor,
                 const struct task_record *task)
{
	if (actor->process->is_ignored)
		return;
	if (type != RECORD_RENAME && task->pid == task->tid)
		jit_symbols_forget(&output->jit, task->pid);
	if (!has_room_for_records(output)) {
		output_loss(output, LOSS_TASK_OUTPUT, 1, task->time, task->time);
		output_start_afresh(output);
		return;
	}
	begin_record(output, task->time);
	announce_thread(output, actor);
	writer_task(output->writer, type, task);
}

void output_switch(struct output *output, struct thread *thread, enum switch_kind kind, uint32_t cpu,
                   uint64_t time)
{
	if (!backlog_is_below(output, OUTPUT_BACKLOG_LIMIT + OUTPUT_BACKLOG_LIMIT / 4)) {
		output_loss(output, LOSS_SWITCH_OUTPUT, 1, time, time);
		return;
	}
	begin_record(output, time);
	announce_thread(output, thread);
	writer_switch(output->writer, time,
	              &(struct switch_record){ kind, thread->process->pid, thread->tid, cpu });
}

uint32_t output_admit_cpu_use(struct output *output, uint64_t time)
{
	bool was_dropping = output->is_dropping_cpu_use;
	output->is_dropping_cpu_use = !backlog_is_below(output, OUTPUT_BACKLOG_LIMIT / 2);
	if (!output->is_dropping_cpu_use) {
		enter_segment(output, time);
		return output->segment;
	}
	if (!was_dropping && output->segment)
		output_cpu_use(output,
		               &(struct cpu_use){ .kind = CPU_USE_GAP, .time = time, .numbers = { true } });
	output_loss(output, LOSS_CPU_USE, 1, time, time);
	return 0;
}

void output_cpu_use(struct output *output, const struct cpu_use *use)
{
	writer_cpu_use(output->writer, use);
}

bool output_has_room(const struct output *output)
{
	return backlog_is_below(output, OUTPUT_BACKLOG_LIMIT);
}

void output_record(struct output *output, enum record_type type, const struct cursor *fields)
{
	begin_record(output, monotonic_ns());
	writer_record(output->writer, type, fields);
}

void output_counts(struct output *output, const struct buffer *counts)
{
	output->sink.pass_on_counts(output->sink.blocks.context, counts);
}

const struct kernel_symbols *output_kernel_symbols(const struct output *output)
{
	return &output->kernel.symbols;
}

void output_throttle(struct output *output, uint64_t time, uint32_t event, uint32_t cpu, bool begins)
{
	if (!has_room_for_records(output)) {
		output_loss(output, LOSS_TASK_OUTPUT, 1, time, time);
		return;
	}
	begin_record(output, time);
	writer_throttle(output->writer, time, event, cpu, begins);
}

bool output_flush(struct output *output)
{
	if (has_room_for_records(output))
		write_losses(output);
	writer_flush(output->writer);
	return !writer_failed(output->writer);
}

void output_end(struct output *output, uint64_t time)
{
	begin_record(output, time);
	writer_end(output->writer, time);
}
