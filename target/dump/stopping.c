#include "target/dump/stopping.h"

#include <elf.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "arch/agent.h"
#include "common/io.h"
#include "target/dump/thread_look.h"

#define PATIENCE (500 * NS_PER_MS) /* For a thread that waits for a CPU. */
#define LOOK_INTERVAL (10 * NS_PER_MS)
#define RESTART_UNLESS_HANDLED 514 /* The kernel's ERESTARTNOHAND. */
#define GET_SYSCALL_INFO 0x420e    /* An SDK's headers may be too old for these three. */
#define SYSCALL_INFO_OF_SECCOMP 3
#define SECCOMP_EVENT 7
#define SIGNAL_FRAME_REACH (16 * KIB)

static struct cursor stop_rules;
static sigset_t child_signal;

void stopping_prepare(struct cursor rules)
{
	stop_rules = rules;
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, NULL);
}

/* glibc's ptrace and musl's take their requests as different types. */
static bool request(int what, uint32_t tid, unsigned long address, void *data)
{
	return syscall(SYS_ptrace, what, tid, address, data) == 0;
}

/* So that nothing comes between a thread's stop and its release. Without the right, it stays as it is. */
static void be_urgent(bool is_urgent)
{
	const int priority = is_urgent ? MAX_REALTIME_PRIORITY : 0;
	syscall(SYS_sched_setscheduler, 0, is_urgent ? SCHED_FIFO : SCHED_OTHER, &priority);
}

struct stopped_thread {
	uint32_t tid;
	int signal; /* That it was about to take, or 0. */
	uint8_t bytes[MAX_REGISTERS * sizeof(long)];
	struct iovec registers;
};

static bool read_registers(struct stopped_thread *thread, uint32_t tid, int status)
{
	thread->tid = tid;
	thread->signal = status >> 16 ? 0 : WSTOPSIG(status);
	thread->registers = (struct iovec){ thread->bytes, sizeof(thread->bytes) };
	return request(PTRACE_GETREGSET, tid, NT_PRSTATUS, &thread->registers);
}

static uint64_t get_word(const struct stopped_thread *thread, const struct register_table *table,
                         unsigned index)
{
	uint64_t word = 0;
	memcpy(&word, thread->bytes + (size_t)index * table->word_size, table->word_size);
	return word;
}

static void set_word(struct stopped_thread *thread, const struct register_table *table, unsigned index,
                     uint64_t word)
{
	memcpy(thread->bytes + (size_t)index * table->word_size, &word, table->word_size);
}

static bool has_eintr(const struct stopped_thread *thread, const struct register_table *table)
{
	uint64_t result = get_word(thread, table, table->saved.call_result);
	return (table->word_size == 4 ? (int32_t)result : (int64_t)result) == -EINTR;
}

/* A handler that has just returned leaves the same registers, and its frame, with that pc, below the stack.
 */
static bool may_come_from_handler(const struct process_view *view, uint64_t sp, uint64_t pc)
{
	static uint8_t below[SIGNAL_FRAME_REACH];
	const struct viewed_mapping *stack = view_mapping_from(view, sp);
	size_t size = stack && stack->start <= sp ? (size_t)MIN_OF(sizeof(below), sp - stack->start) : 0;
	return read_exactly_at(view->memory, below, size, sp - size) &&
	       memmem(below, size, &pc, view->registers->word_size);
}

/* From Linux 5.3. The kernel tells a call's arguments only at some kinds of stop, and goes by the siginfo. */
static bool ask_for_first_argument(uint32_t tid, uint64_t *argument)
{
	struct {
		uint8_t kind;
		uint64_t pc __attribute__((aligned(8))), sp, number, first_argument;
	} call = { 0 };
	siginfo_t real, pretended = { .si_signo = SIGTRAP, .si_code = SIGTRAP | SECCOMP_EVENT << 8 };
	if (!request(PTRACE_GETSIGINFO, tid, 0, &real) || !request(PTRACE_SETSIGINFO, tid, 0, &pretended))
		return false;
	request(GET_SYSCALL_INFO, tid, sizeof(call), &call);
	request(PTRACE_SETSIGINFO, tid, 0, &real);
	*argument = call.first_argument;
	return call.kind == SYSCALL_INFO_OF_SECCOMP;
}

static bool find_first_argument(const struct stopped_thread *thread, const struct process_view *view,
                                int call, uint64_t *argument)
{
	const struct register_table *table = view->registers;
	if (table->saved.first_argument) {
		*argument = get_word(thread, table, table->saved.first_argument);
		return true;
	}
	if (ask_for_first_argument(thread->tid, argument))
		return true;
	/* Only for older kernels: on later ones, to set the number overwrites that argument. */
	struct iovec number = { &call, sizeof(call) };
	if (agent_threads.call_number_set)
		request(PTRACE_SETREGSET, thread->tid, agent_threads.call_number_set, &number);
	struct thread_look look = thread_look(view, thread->tid);
	call = NO_CALL;
	if (agent_threads.call_number_set)
		request(PTRACE_SETREGSET, thread->tid, agent_threads.call_number_set, &number);
	*argument = look.arguments[0];
	return look.call != NO_CALL && (int64_t)*argument != -EINTR;
}

/* Except on x86, the kernel has decided against a restart before the stop. So we step back ourselves. */
static bool prepare_restart(struct stopped_thread *thread, const struct process_view *view, int call)
{
	const struct register_table *table = view->registers;
	const struct saved_registers *saved = &table->saved;
	if (!saved->call_instruction) {
		set_word(thread, table, saved->call_result, (uint64_t)-RESTART_UNLESS_HANDLED);
		return call >= 0;
	}
	unsigned pc_word = saved_word_of(table, table->pc);
	uint64_t pc = get_word(thread, table, pc_word),
		 sp = get_word(thread, table, saved_word_of(table, table->sp)), argument;
	bool is_short = get_word(thread, table, saved->status) & saved->short_code_flag;
	unsigned size = call_instruction_before(view, pc, is_short, !is_short);
	if (!size || may_come_from_handler(view, sp, pc) ||
	    !find_first_argument(thread, view, call, &argument))
		return false;
	set_word(thread, table, pc_word, pc - size);
	set_word(thread, table, saved->call_result, argument);
	return true;
}

/* A running thread may enter any call as we stop it. If a handler is about to run, the EINTR is its own. */
static void restart_if_interrupted(struct stopped_thread *thread, const struct process_view *view)
{
	const struct register_table *table = view->registers;
	if (!table || thread->registers.iov_len != (size_t)table->saved.count * table->word_size ||
	    !has_eintr(thread, table))
		return;
	struct thread_look look = thread_look(view, thread->tid);
	uint64_t coming = (look.pending_signals & ~look.blocked_signals) |
	                  (thread->signal ? BIT(thread->signal - 1) : 0);
	int call = (int)get_word(thread, table, table->saved.call_number);
	if (!(coming & look.caught_signals) &&
	    stop_rule_for(stop_rules, view, call) != STOP_NEVER_NOR_RESTART &&
	    prepare_restart(thread, view, call))
		request(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS, &thread->registers);
}

static void release(struct stopped_thread *thread, const struct process_view *view)
{
	restart_if_interrupted(thread, view);
	syscall(SYS_ptrace, PTRACE_DETACH, thread->tid, 0UL, (unsigned long)thread->signal);
}

static void release_latecomer(uint32_t tid, int status)
{
	struct stopped_thread thread;
	AUTO_PROCESS_VIEW struct process_view view;
	process_view_open(&view, tid);
	read_registers(&thread, tid, status);
	release(&thread, &view);
}

/* Returns whether `wanted` has stopped or ended by the deadline. */
static bool await_thread(uint32_t wanted, uint64_t deadline, int *status)
{
	for (;;) {
		pid_t tid = waitpid(-1, status, __WALL | WNOHANG);
		uint64_t now = monotonic_ns();
		if (tid > 0 && (uint32_t)tid == wanted)
			return true;
		if (tid > 0 && WIFSTOPPED(*status))
			release_latecomer((uint32_t)tid, *status);
		if (tid <= 0 && now >= deadline)
			return false;
		if (tid <= 0)
			sigtimedwait(&child_signal, NULL,
			             &(struct timespec){ (time_t)((deadline - now) / NS_PER_S),
			                                 (long)((deadline - now) % NS_PER_S) });
	}
}

void stopping_pause(uint64_t ns)
{
	int status;
	await_thread(0, monotonic_ns() + ns, &status);
}

static bool await_stop(const struct process_view *view, uint32_t tid, int *status)
{
	for (uint64_t deadline = monotonic_ns() + PATIENCE; monotonic_ns() < deadline;) {
		if (await_thread(tid, monotonic_ns() + LOOK_INTERVAL, status))
			return WIFSTOPPED(*status);
		if (thread_look(view, tid).state == 'D')
			break;
	}
	return false;
}

bool stop_and_copy(struct thread_dump *dump, const struct process_view *view, uint32_t stack_size)
{
	struct stopped_thread thread;
	int status;
	be_urgent(true);
	bool has_stopped = request(PTRACE_SEIZE, dump->tid, 0, NULL) &&
	                   request(PTRACE_INTERRUPT, dump->tid, 0, NULL) &&
	                   await_stop(view, dump->tid, &status);
	if (has_stopped) {
		uint64_t start = monotonic_ns();
		const struct register_table *table = view->registers;
		if (read_registers(&thread, dump->tid, status) &&
		    thread.registers.iov_len == (size_t)table->saved.count * table->word_size) {
			dump_take_registers(dump, view, cursor_over(thread.bytes, thread.registers.iov_len));
			dump_copy_stacks(dump, view, stack_size);
		}
		dump->facts[DUMP_STOPPED_NS] = monotonic_ns() - start;
		release(&thread, view);
	}
	be_urgent(false);
	return has_stopped && dump->saved.present;
}
