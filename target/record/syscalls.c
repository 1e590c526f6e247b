#include "target/record/syscalls.h"

#include "common/syscall_fields.h"
#include "target/perf/kernel_record.h"

#define WORD sizeof(long) /* The agent's is the kernel's. */

static unsigned long word_at(const struct event_state *event, const struct sample *sample, size_t index)
{
	return (unsigned long)sample_field(sample, event->field_offsets[0] + index * WORD, WORD);
}

/* Or SYSCALL_IS_UNWANTED. */
static size_t argument_count(const struct syscalls *syscalls, const struct sample *sample,
                             unsigned long number)
{
	const struct cursor *table = &syscalls->event->request->setup;
	size_t index =
		MIN_OF(number, SYSCALL_TABLE_SIZE - 1) + (sample->word_size == 4 ? SYSCALL_TABLE_SIZE : 0);
	bool is_ours = sample->pid == syscalls->own->agent_pid || sample->pid == syscalls->own->server_pid;
	return is_ours || index >= table->size ? SYSCALL_IS_UNWANTED : table->data[index];
}

static void open_call(struct thread *thread, const struct sample *sample, unsigned flags,
                      unsigned long number, size_t count)
{
	struct buffer *fields = &thread->syscall_fields;
	buffer_clear(fields);
	buffer_varint(fields, flags | (sample->word_size == 4 ? SYSCALL_IS_32_BIT : 0));
	buffer_varint(fields, (uint32_t)number);
	buffer_varint(fields, count);
	thread->syscall_state = SYSCALL_OPEN;
	thread->syscall_start = sample->time;
}

static void take_entry(const struct syscalls *syscalls, const struct event_state *event,
                       struct thread *thread, const struct sample *sample)
{
	unsigned long number = word_at(event, sample, 0);
	size_t count = argument_count(syscalls, sample, number);
	thread->syscall_state = SYSCALL_UNKNOWN;
	if (count > MAX_SYSCALL_ARGUMENTS)
		return;
	open_call(thread, sample, 0, number, count);
	for (size_t i = 1; i <= count; i++)
		buffer_varint(&thread->syscall_fields, word_at(event, sample, i));
}

static void take_path(const struct event_state *event, struct thread *thread, const struct sample *sample)
{
	unsigned long address = word_at(event, sample, 0);
	if (thread->syscall_state != SYSCALL_OPEN || !address ||
	    thread->syscall_fields.size > MAX_FIELDS_SIZE / 2)
		return;
	buffer_varint(&thread->syscall_fields, address);
	buffer_string(&thread->syscall_fields, sample_string_field(sample, event->field_offsets[0] + WORD));
}

static void put_call(struct syscalls *syscalls, struct thread *thread, struct sample *sample)
{
	thread->syscall_state = SYSCALL_UNKNOWN;
	sample->event = syscalls->event->info.index;
	sample->period = sample->time - thread->syscall_start;
	sample->kernel_frame_count = sample->word_size = 0;
	sample->intr_regs.present = 0;
	sample->fields = thread->syscall_fields.data;
	sample->fields_size = thread->syscall_fields.size;
	if (thread->syscall_fields.failed)
		output_loss(syscalls->output, LOSS_SYSCALLS, 1, sample->time, sample->time);
	else
		output_sample(syscalls->output, thread, sample);
}

static bool has_open_call(const struct syscalls *syscalls, const struct thread *thread)
{
	return thread->syscall_state == SYSCALL_OPEN && thread->syscall_start > syscalls->unsure_until;
}

/* After an exec, or a return from a signal handler, the kernel has forgotten the number. */
static void take_end(struct syscalls *syscalls, struct thread *thread, struct sample *sample)
{
	unsigned long number = word_at(syscalls->event, sample, 0),
		      result = word_at(syscalls->event, sample, 1);
	if (thread->syscall_state == SYSCALL_IN_EXEC) {
		open_call(thread, sample, SYSCALL_LACKS_ENTRY | SYSCALL_IS_EXEC, 0, 0);
	} else if (!has_open_call(syscalls, thread)) {
		bool is_wanted = thread->syscall_state != SYSCALL_IN_FORK && (int32_t)number >= 0 &&
		                 argument_count(syscalls, sample, number) != SYSCALL_IS_UNWANTED;
		thread->syscall_state = SYSCALL_UNKNOWN;
		if (!is_wanted)
			return;
		open_call(thread, sample, SYSCALL_LACKS_ENTRY, number, 0);
	}
	buffer_varint(&thread->syscall_fields, 0);
	buffer_varint(&thread->syscall_fields,
	              (long)result < 0 ? (uint64_t)~result << 1 | 1 : (uint64_t)result << 1);
	put_call(syscalls, thread, sample);
}

void syscalls_take(struct syscalls *syscalls, const struct event_state *event, struct thread *thread,
                   struct sample *sample)
{
	if (event->info.kind == EVENT_SYSCALL_ENTRY)
		take_entry(syscalls, event, thread, sample);
	else if (event->info.kind == EVENT_SYSCALL_PATH)
		take_path(event, thread, sample);
	else
		take_end(syscalls, thread, sample);
}

bool syscalls_take_stack(const struct syscalls *syscalls, const struct event_state *event,
                         struct sample *sample)
{
	bool is_wanted = argument_count(syscalls, sample, word_at(event, sample, 0)) != SYSCALL_IS_UNWANTED;
	sample->kernel_frame_count = sample->fields_size = 0;
	return is_wanted;
}

void syscalls_end_thread(struct syscalls *syscalls, struct thread *thread, struct sample *scratch,
                         uint64_t time)
{
	if (!has_open_call(syscalls, thread))
		return;
	scratch->pid = thread->process->pid;
	scratch->tid = thread->tid;
	scratch->cpu = UNKNOWN_CPU;
	scratch->time = MAX_OF(time, thread->syscall_start);
	buffer_varint(&thread->syscall_fields, 0);
	put_call(syscalls, thread, scratch);
}
