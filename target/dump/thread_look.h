/* What /proc tells of a thread, which does not notice. */
#pragma once

#include "common/assistant.h"
#include "target/dump/process_view.h"

#define NO_CALL (-1)
#define UNKNOWN_CALL (-2)

struct thread_look {
	char state; /* 0 once it is gone. */
	uint32_t inner_tid;
	bool is_debugged;
	uint64_t switches;
	uint64_t pending_signals, blocked_signals, caught_signals;

	bool stands_still; /* Only then are the rest known. */
	int64_t call;
	uint64_t arguments[6], sp, pc;
};

struct thread_look thread_look(const struct process_view *view, uint32_t tid);
/* Whether the instruction before `pc` makes a system call, on a CPU that has one such. Gives its size, or 0.
 */
unsigned call_instruction_before(const struct process_view *view, uint64_t pc, bool may_be_short,
                                 bool may_be_long);
/* `rules` are those of QUESTION_DUMPS. */
enum stop_rule stop_rule_for(struct cursor rules, const struct process_view *view, int64_t call);
/* Whether it would go on as before. */
bool thread_may_be_stopped(const struct process_view *view, uint32_t tid, const struct thread_look *look,
                           struct cursor rules);
/* For a thread in a futex call: notes the thread that it waits for, if the futex tells. */
void note_awaited_thread(const struct process_view *view, const struct thread_look *look, uint64_t *facts);
