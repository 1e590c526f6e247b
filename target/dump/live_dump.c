#include "target/dump/live_dump.h"

#include <inttypes.h>

#include "target/base/text_file.h"
#include "target/dump/stopping.h"

#define MOST_TRIES 20

static bool has_not_run_since(const struct process_view *view, uint32_t tid, const struct thread_look *look)
{
	struct thread_look after = thread_look(view, tid);
	return after.stands_still && after.switches == look->switches;
}

bool dump_still_thread(struct thread_dump *dump, const struct process_view *view, uint32_t stack_size,
                       const struct thread_look *look)
{
	if (!look->stands_still)
		return false;
	const struct register_table *table = view->registers;
	register_set_value(&dump->saved, saved_word_of(table, table->pc), look->pc);
	register_set_value(&dump->saved, saved_word_of(table, table->sp), look->sp);
	dump->facts[DUMP_FLAGS] |= DUMP_WAS_LEFT_ALONE;
	dump_copy_stacks(dump, view, stack_size);
	dump_copy_kernel_stack(dump, view);
	return has_not_run_since(view, dump->tid, look);
}

static void begin_dump(struct thread_dump *dump, const struct process_view *view, uint32_t tid,
                       const struct thread_look *look)
{
	*dump = (struct thread_dump){ .tid = tid };
	take_text(open_formatted("/proc/%" PRIu32 "/comm", tid), dump->name, sizeof(dump->name));
	dump->facts[DUMP_FLAGS] =
		(look->is_debugged ? DUMP_IS_DEBUGGED : 0) | (view->is_forbidden ? DUMP_IS_FORBIDDEN : 0);
	dump->facts[DUMP_STATE] = (uint8_t)look->state;
	dump->facts[DUMP_INNER_TID] = look->inner_tid;
}

/* The kernel's stack belongs with the user's only if the thread did not move between the two. */
static bool dump_by_stopping(struct thread_dump *dump, const struct process_view *view, uint32_t stack_size,
                             struct thread_look *look)
{
	if (look->stands_still)
		dump_copy_kernel_stack(dump, view);
	if (!stop_and_copy(dump, view, stack_size))
		return false;
	const struct register_table *table = view->registers;
	/* A call that will be restarted has its pc on the instruction that made it. */
	bool has_moved = dump_register(dump, view, table->sp) != look->sp ||
	                 look->pc - dump_register(dump, view, table->pc) > 4;
	if (look->stands_still && has_moved) {
		dump->kernel_frames.size = 0;
		dump->facts[DUMP_STATE] = 'R';
		look->stands_still = false;
		look->call = NO_CALL;
	} else if (look->stands_still) {
		dump->saved.values[saved_word_of(table, table->pc)] = look->pc;
	}
	if (look->call == UNKNOWN_CALL)
		look->call = (int64_t)dump->saved.values[table->saved.call_number];
	return true;
}

static bool is_in_futex(const struct process_view *view, const struct thread_look *look, struct cursor rules)
{
	return stop_rule_for(rules, view, look->call) == STOP_FUTEX;
}

static void forget_awaited_thread(struct thread_dump *dump)
{
	dump->facts[DUMP_AWAITED_TID] = 0;
	dump->facts[DUMP_FLAGS] &= ~(uint64_t)(DUMP_JOINS | DUMP_HAS_TIMEOUT);
}

bool dump_live_thread(struct thread_dump *dump, const struct process_view *view, uint32_t tid,
                      struct cursor rules, uint32_t stack_size, struct thread_look *look)
{
	bool has_tried_stopping = false, has_copy = false;
	for (unsigned tries = 0; !has_copy && tries < MOST_TRIES; tries++) {
		*look = thread_look(view, tid);
		if (!look->state)
			return false;
		begin_dump(dump, view, tid, look);
		if (!view->registers || look->state == 'Z') {
			if (look->state != 'R')
				dump_copy_kernel_stack(dump, view);
			return true;
		}
		bool will_stop = !has_tried_stopping && thread_may_be_stopped(view, tid, look, rules);
		/* Once the thread has run, as after a stop, the mutex's owner may be the thread itself. */
		if (look->call == UNKNOWN_CALL ? will_stop : is_in_futex(view, look, rules)) {
			note_awaited_thread(view, look, dump->facts);
			if (dump->facts[DUMP_AWAITED_TID] && !has_not_run_since(view, tid, look))
				forget_awaited_thread(dump);
		}
		if (will_stop) {
			has_tried_stopping = true;
			has_copy = dump_by_stopping(dump, view, stack_size, look);
		} else {
			has_copy = dump_still_thread(dump, view, stack_size, look);
		}
	}
	if (!has_copy)
		begin_dump(dump, view, tid, look);
	if (look->call >= 0)
		dump->facts[DUMP_SYSCALL] = (uint64_t)look->call + 1;
	if (!is_in_futex(view, look, rules))
		forget_awaited_thread(dump);
	return true;
}
