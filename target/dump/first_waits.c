/*
 * A stop would show in the recording as a wake-up. So threads are copied before it begins, and a copy counts
 * if its thread is found in the same wait afterwards.
 */
#include "arch/agent.h"
#include "common/checksum.h"
#include "common/io.h"
#include "common/signal_stack.h"
#include "target/dump/agent_streams.h"
#include "target/dump/dump_job.h"
#include "target/dump/stopping.h"

#define MOST_KEPT_BYTES (4 * MIB)
#define LONGEST_LOOK (2 * NS_PER_S)
#define SETTLING_TIME (2 * NS_PER_MS)
#define MOST_SETTLINGS 25

struct first_waits {
	const struct dump_job *job;
	struct buffer kept; /* For each thread: its id, its signature, and a blob of its record. */
	uint64_t deadline;
	size_t next;
};

/* A restarted call may have another number; and the kernel and other threads may write data to the stack. */
static uint64_t signature_of(const struct thread_dump *dump, const struct process_view *view,
                             const struct thread_look *look)
{
	const uint64_t numbers[] = { look->sp, look->pc, look->arguments[0], look->arguments[1] };
	uint64_t hash = fnv_update(FNV_START, numbers, sizeof(numbers)), address_bits = ~agent_auth_mask();
	for (size_t i = 0; i < dump->stacks[0].size / view->registers->word_size; i++) {
		uint64_t word = copied_word(dump->stacks, i, view->registers->word_size) & address_bits;
		const struct viewed_mapping *mapping = view_mapping_from(view, word);
		if (mapping && mapping->is_code && word >= mapping->start)
			hash = fnv_update(hash, &word, sizeof(word));
	}
	return hash;
}

static bool copy_wait(void *context, struct process_view *view, uint32_t tid, bool is_first)
{
	(void)is_first;
	struct first_waits *waits = context;
	const struct event_request *event = waits->job->event;
	struct thread_dump dump;
	struct thread_look look = thread_look(view, tid);
	if (!look.stands_still ||
	    !dump_live_thread(&dump, view, tid, waits->job->rules, event->stack_size, &look) ||
	    !look.stands_still || !dump.saved.present)
		return true;
	AUTO_BUFFER struct buffer rest = { 0 };
	dump_write(&rest, &dump, view, event->stack_mode);
	buffer_varint(&waits->kept, tid);
	buffer_varint(&waits->kept, signature_of(&dump, view, &look));
	buffer_blob(&waits->kept, rest.data, rest.size);
	/* Its way back into the call must not be recorded either. */
	for (unsigned i = 0;
	     dump.facts[DUMP_STOPPED_NS] && i < MOST_SETTLINGS && thread_look(view, tid).state == 'R'; i++)
		stopping_pause(SETTLING_TIME * i / MOST_SETTLINGS);
	return waits->kept.size < MOST_KEPT_BYTES && monotonic_ns() < waits->deadline;
}

static bool send_if_unmoved(void *context, struct process_view *view, uint32_t tid, bool is_first)
{
	(void)is_first;
	struct first_waits *waits = context;
	struct cursor kept = cursor_over(waits->kept.data, waits->kept.size), rest;
	uint64_t signature;
	cursor_seek(&kept, waits->next);
	for (bool is_found = false; !is_found;) {
		is_found = cursor_varint(&kept) == tid;
		signature = cursor_varint(&kept);
		rest = cursor_blob(&kept);
		if (kept.failed)
			return waits->next < waits->kept.size;
	}
	waits->next = kept.pos;
	struct thread_dump dump = { .tid = tid };
	struct thread_look look = thread_look(view, tid);
	const struct dump_head head = { waits->job->event_index, monotonic_ns(), .period = 1 };
	if (dump_still_thread(&dump, view, waits->job->event->stack_size, &look) &&
	    signature_of(&dump, view, &look) == signature)
		send_dump(&head, rest);
	return true;
}

void dump_first_waits(struct dump_job *job)
{
	struct first_waits waits = { job, .deadline = monotonic_ns() + LONGEST_LOOK };
	char has_begun;
	each_job_thread(job, copy_wait, &waits);
	say_ready();
	if (!waits.kept.failed && read_input(&has_begun, 1))
		each_job_thread(job, send_if_unmoved, &waits);
	buffer_free(&waits.kept);
}
