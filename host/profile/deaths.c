#include "host/profile/deaths.h"

#include <signal.h>

/* After this long, a signal that was sent was handled, and is not what kills. */
#define LONGEST_DELIVERY NS_PER_S

struct dying_process {
	struct signal_fields sent; /* Its signal is 0 if none was. */
	struct signal_sender sender;
	uint64_t sent_time;
	size_t number; /* One more than its place in the list; SIZE_MAX if it has none; 0 while it lives. */
};

static struct death *death_of(struct deaths *deaths, const struct dying_process *process)
{
	return process && process->number && process->number <= deaths->list.count
	               ? &deaths->list.items[process->number - 1]
	               : NULL;
}

static void take_sending(struct deaths *deaths, struct signal_fields fields, const struct death *sender)
{
	struct dying_process *process = map_get_or_new(&deaths->dying, fields.pid, 0, sizeof(*process));
	if (process->number || process->sent.signal == SIGKILL)
		return;
	bool is_by_process = fields.code <= 0 && fields.code != SI_TIMER && fields.signal != SIGPIPE;
	*process = (struct dying_process){ fields,
		                           { is_by_process ? sender->pid : 0,
		                             *sender->thread_name == ':' ? NULL : sender->name,
		                             fields.code == SENT_BY_OOM_KILLER },
		                           .sent_time = sender->time };
}

/*
 * A signal that leaves no core reaches every thread as SIGKILL, and so does a sibling's exit or exec. So that
 * tells of a death only after a signal was sent.
 */
static void take_delivery(struct deaths *deaths, struct signal_fields fields, struct death death)
{
	struct dying_process *process = map_get_or_new(&deaths->dying, death.pid, 0, sizeof(*process));
	bool was_sent = process->sent.signal == SIGKILL ||
	                (process->sent.signal && death.time - process->sent_time < LONGEST_DELIVERY);
	map_put(&deaths->killed_threads, death.tid, 0, deaths);
	if (process->number || (fields.signal == SIGKILL && !was_sent))
		return;
	death.is_in_doubt = fields.signal == SIGKILL && process->sent.signal != SIGKILL;
	if (fields.signal == SIGKILL || (was_sent && fields.signal == process->sent.signal)) {
		fields = process->sent;
		death.sender = process->sender;
	}
	death.signal = fields.signal;
	death.code = fields.code;
	process->number = deaths->list.count < MOST_KEPT_DEATHS ? deaths->list.count + 1 : SIZE_MAX;
	if (process->number == SIZE_MAX) {
		deaths->uncounted += !death.is_in_doubt;
		return;
	}
	frame_list frames = death.frames;
	death.frames = (frame_list){ 0 };
	vec_for_each(frame, &frames)
		if (death.ending.end != STACK_NOT_RECORDED && !frame->location->function->is_kernel)
			vec_push(&death.frames, *frame);
	vec_push(&deaths->list, death);
}

void deaths_take_signal(struct deaths *deaths, enum event_kind kind, const struct sample *sample,
                        struct death thread)
{
	struct cursor bytes = cursor_over(sample->fields, sample->fields_size);
	struct signal_fields fields = { .signal = (uint32_t)cursor_uint(&bytes, 4) };
	fields.pid = (uint32_t)cursor_uint(&bytes, 4);
	fields.code = (int32_t)cursor_uint(&bytes, 4);
	if (bytes.failed || !fields.signal)
		return;
	if (kind == EVENT_SIGNALLING)
		take_sending(deaths, fields, &thread);
	else
		take_delivery(deaths, fields, thread);
}

/* A thread that ends or execs by itself shows that the signal was handled. */
static void take_own_act(struct deaths *deaths, uint32_t pid)
{
	struct dying_process *process = map_get(&deaths->dying, pid, 0);
	struct death *death = death_of(deaths, process);
	if (death && death->is_in_doubt)
		death->signal = 0;
	if (process && process->sent.signal != SIGKILL && (!death || !death->signal))
		free(map_remove(&deaths->dying, pid, 0));
}

void deaths_apply(struct deaths *deaths, const struct entry *entry)
{
	if (entry->kind == ENTRY_MACHINE) {
		map_free_with_values(&deaths->dying);
		map_free(&deaths->killed_threads);
	} else if (entry->kind == ENTRY_FORK && entry->task.pid != entry->task.parent_pid) {
		free(map_remove(&deaths->dying, entry->task.pid, 0));
	} else if (entry->kind == ENTRY_EXEC ||
	           (entry->kind == ENTRY_EXIT && !map_remove(&deaths->killed_threads, entry->task.tid, 0))) {
		take_own_act(deaths, entry->task.pid);
	}
}

void deaths_free(struct deaths *deaths)
{
	vec_for_each(death, &deaths->list)
		vec_free(&death->frames);
	vec_free(&deaths->list);
	map_free_with_values(&deaths->dying);
	map_free(&deaths->killed_threads);
}
