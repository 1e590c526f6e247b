#include "target/dump/thread_look.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>

#include "arch/agent.h"
#include "common/format/thread_dump.h"
#include "target/base/text_file.h"

#define PID_LIMIT (1U << 22)
#define FUTEX_COMMAND_BITS 0x7f
#define SECOND_LOCK_PI 13
#define GLIBC_CONTENDED 2
#define MUSL_PLAIN_LOCK 16 /* It stands where other kinds of mutex have their owner. */
#define MOST_MUTEX_USERS 4096

static bool take_status_line(void *context, char *line)
{
	struct thread_look *look = context;
	char *value = strrchr(line, '\t');
	if (!value++ || !strncmp(line, "Name:", strlen("Name:")))
		return true;
	*strchrnul(line, ':') = '\0';
	if (!strcmp(line, "State"))
		look->state = *value;
	else if (!strcmp(line, "NSpid"))
		look->inner_tid = (uint32_t)take_decimal(&value);
	else if (!strcmp(line, "TracerPid"))
		look->is_debugged = *value != '0';
	else if (!strcmp(line, "SigPnd") || !strcmp(line, "ShdPnd"))
		look->pending_signals |= take_hex(&value);
	else if (!strcmp(line, "SigBlk"))
		look->blocked_signals = take_hex(&value);
	else if (!strcmp(line, "SigCgt"))
		look->caught_signals = take_hex(&value);
	else if (strstr(line, "ctxt_switches"))
		look->switches += take_decimal(&value);
	return true;
}

static uint64_t take_prefixed_hex(char **text)
{
	*text += strncmp(*text, "0x", 2) ? 0 : 2;
	return take_hex(text);
}

/* "running"; or "-1 SP PC"; or the call's number, six arguments, SP and PC. */
static void read_call(struct thread_look *look, const struct process_view *view, uint32_t tid)
{
	char text[256], *next = text;
	look->stands_still =
		view->registers &&
		take_text(open_formatted("/proc/%" PRIu32 "/task/%" PRIu32 "/syscall", view->pid, tid), text,
	                  sizeof(text)) &&
		*text && *text != 'r';
	if (!look->stands_still)
		return;
	bool is_in_call = *next != '-';
	next += !is_in_call;
	uint64_t number = take_decimal(&next),
		 word_mask = view->registers->word_size == 4 ? UINT32_MAX : UINT64_MAX;
	for (size_t i = 0; is_in_call && i < ARRAY_LEN(look->arguments); i++)
		look->arguments[i] = take_prefixed_hex(&next) & word_mask;
	look->sp = take_prefixed_hex(&next) & word_mask;
	look->pc = take_prefixed_hex(&next) & word_mask;
	look->stands_still = look->sp;
	/* Some kernels give an old number for a thread that waits for a page. */
	if (is_in_call &&
	    (!view->registers->saved.call_instruction || call_instruction_before(view, look->pc, true, true)))
		look->call = kernel_version() < agent_threads.first_with_call_numbers ? UNKNOWN_CALL
		                                                                      : (int64_t)number;
}

struct thread_look thread_look(const struct process_view *view, uint32_t tid)
{
	struct thread_look look = { .inner_tid = tid, .call = NO_CALL };
	take_lines(open_formatted("/proc/%" PRIu32 "/task/%" PRIu32 "/status", view->pid, tid),
	           take_status_line, &look);
	if (look.state && look.state != 'R')
		read_call(&look, view, tid);
	return look;
}

unsigned call_instruction_before(const struct process_view *view, uint64_t pc, bool may_be_short,
                                 bool may_be_long)
{
	const struct saved_registers *saved = &view->registers->saved;
	if (may_be_short && saved->short_call_instruction &&
	    view_number(view, pc - 2, 2) == saved->short_call_instruction)
		return 2;
	return may_be_long && view_number(view, pc - 4, 4) == saved->call_instruction ? 4 : 0;
}

enum stop_rule stop_rule_for(struct cursor rules, const struct process_view *view, int64_t call)
{
	while (cursor_left(&rules)) {
		uint64_t word_size = cursor_varint(&rules), number = cursor_varint(&rules),
			 rule = cursor_varint(&rules);
		if (word_size == view->registers->word_size && (int64_t)number == call)
			return (enum stop_rule)rule;
	}
	return STOP_NEVER;
}

/* An eventfd and its kin behave as a pipe does. A socket may have a timeout, and a terminal half a line. */
static bool is_like_a_pipe(uint32_t tid, uint64_t fd)
{
	char path[64], target[16] = "";
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/fd/%" PRIu32, tid, (uint32_t)fd);
	return readlink(path, target, sizeof(target) - 1) > 0 &&
	       (!strncmp(target, "pipe:", strlen("pipe:")) ||
	        !strncmp(target, "anon_inode:[", strlen("anon_inode:[")));
}

static bool sleeps_in_a_safe_place(uint32_t tid)
{
	static const char *const safe[] = { "futex_",    "nanosleep", "poll_schedule", "do_wait",
		                            "pipe_read", "sys_pause", "sigsuspend" };
	char place[64];
	take_text(open_formatted("/proc/%" PRIu32 "/wchan", tid), place, sizeof(place));
	for (size_t i = 0; i < ARRAY_LEN(safe); i++)
		if (strstr(place, safe[i]))
			return true;
	return false;
}

bool thread_may_be_stopped(const struct process_view *view, uint32_t tid, const struct thread_look *look,
                           struct cursor rules)
{
	if (!view->registers || look->is_debugged)
		return false;
	if (look->state != 'S')
		return look->state == 'R' || look->state == 'T';
	if (look->call == UNKNOWN_CALL)
		return sleeps_in_a_safe_place(tid);
	switch (stop_rule_for(rules, view, look->call)) {
	case STOP_ALWAYS:
	case STOP_FUTEX:
		return true;
	case STOP_IF_ON_PIPE:
		return is_like_a_pipe(tid, look->arguments[0]);
	case STOP_IF_THIRD_IS_NULL:
		return !look->arguments[2];
	case STOP_IF_FOURTH_IS_NEGATIVE:
		return (int32_t)look->arguments[3] < 0;
	default:
		return false;
	}
}

/* glibc's mutex is its lock, a count, its owner and how many use it; on a 32-bit CPU, its kind comes before
 * that. */
static uint32_t owner_of_plain_mutex(const struct process_view *view, uint64_t futex)
{
	uint64_t count = view_number(view, futex + 4, 4), owner = view_number(view, futex + 8, 4);
	uint64_t users = view_number(view, futex + (view->registers->word_size == 8 ? 12 : 16), 4);
	return count < MOST_MUTEX_USERS && owner < PID_LIMIT && users && users < MOST_MUTEX_USERS
	               ? (uint32_t)owner
	               : 0;
}

void note_awaited_thread(const struct process_view *view, const struct thread_look *look, uint64_t *facts)
{
	uint64_t futex = look->arguments[0], command = look->arguments[1] & FUTEX_COMMAND_BITS;
	uint32_t word = (uint32_t)view_number(view, futex, 4), tid = word & FUTEX_TID_MASK;
	bool is_wait = (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
	               word == (uint32_t)look->arguments[2];
	if (tid >= PID_LIMIT)
		return;
	facts[DUMP_FLAGS] |= look->arguments[3] ? DUMP_HAS_TIMEOUT : 0;
	if (command == FUTEX_LOCK_PI || command == SECOND_LOCK_PI ||
	    (is_wait && word & FUTEX_WAITERS && tid != MUSL_PLAIN_LOCK)) {
		facts[DUMP_AWAITED_TID] = tid;
	} else if (is_wait && word == GLIBC_CONTENDED) {
		facts[DUMP_AWAITED_TID] = owner_of_plain_mutex(view, futex);
	} else if (is_wait && word == tid && tid > GLIBC_CONTENDED &&
	           !(look->arguments[1] & FUTEX_PRIVATE_FLAG)) {
		facts[DUMP_AWAITED_TID] = tid; /* The kernel clears that word as the thread ends. */
		facts[DUMP_FLAGS] |= DUMP_JOINS;
	}
}
