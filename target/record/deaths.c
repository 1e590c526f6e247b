#include "target/record/deaths.h"

#include <signal.h>

#include "target/perf/kernel_record.h"

/* In both tracepoints, from the signal. The thread that gets one is named only as it is sent. */
#define CODE_OFFSET 8
#define TARGET_OFFSET 28

void deaths_take(struct death_watch *watch, struct output *output, const struct task_table *tasks,
                 const struct event_state *event, struct sample *sample)
{
	size_t offset = event->field_offsets[0];
	bool is_sent = event->info.kind == EVENT_SIGNALLING;
	struct thread *thread = tasks_find(
		tasks, is_sent ? (uint32_t)sample_field(sample, offset + TARGET_OFFSET, 4) : sample->tid);
	if (!thread || !thread->process->live_thread_count || !thread_is_watched(thread))
		return;
	static struct signal_fields fields;
	fields = (struct signal_fields){ (uint32_t)sample_field(sample, offset, 4), thread->process->pid,
		                         (int32_t)sample_field(sample, offset + CODE_OFFSET, 4) };
	if (is_sent) {
		/* The kernel counts its victim before it sends the signal. */
		if (fields.code == SI_KERNEL && fields.signal == SIGKILL &&
		    procfs_oom_kills() > watch->oom_kills) {
			watch->oom_kills++;
			fields.code = SENT_BY_OOM_KILLER;
		}
		thread = tasks_find(tasks, sample->tid)
		                 ?: meet_outsider(&watch->sender, sample->pid, sample->tid);
	}
	if (!event->info.stack_size)
		sample->word_size = 0;
	sample->fields = (const uint8_t *)&fields;
	sample->fields_size = sizeof(fields);
	output_sample(output, thread, sample);
}
