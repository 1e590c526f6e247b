/*
 * stepper OUT.xrec STEPS PROGRAM: single-steps a program from its entry point, and passes the registers and
 * stack of every step through the agent's own encoder. It learns the true call stack by watching calls and
 * returns, and prints for each step, in hexadecimal: the pc, the depth, and the innermost return address.
 */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "arch/agent.h"
#include "common/io.h"
#include "common/parse.h"
#include "target/base/text_file.h"
#include "target/record/output.h"

#define MAX_DEPTH 256
#define LONGEST_CALL 8
#define STACK_COPY_SIZE 32768

struct call {
	uint64_t return_address, sp;
};

static pid_t child;
static int recording_fd;
static unsigned long raw_registers[64]; /* Laid out as pt_regs is. */
static struct iovec register_bytes = { raw_registers, sizeof(raw_registers) };
static const struct arch_register *pc_register, *sp_register, *link_register;
static struct call calls[MAX_DEPTH];
static size_t depth;

static void check(bool ok, const char *what)
{
	if (ok)
		return;
	write_all(STDERR_FILENO, what, strlen(what));
	exit(1);
}

static unsigned long *place_of(const struct arch_register *reg)
{
	return &raw_registers[reg->pt_regs_offset / sizeof(long)];
}

static unsigned long peek(unsigned long address)
{
	return (unsigned long)ptrace(PTRACE_PEEKDATA, child, address, NULL);
}

static void wait_for(int signal_number)
{
	int status;
	check(waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) == signal_number,
	      "the program ended, or got a signal");
	check(ptrace(PTRACE_GETREGSET, child, (unsigned long)NT_PRSTATUS, &register_bytes) == 0,
	      "no registers");
}

static void run_to_entry_point(void)
{
	unsigned long pair[2] = { 0 };
	AUTO_CLOSE int auxv = open_formatted("/proc/%d/auxv", (int)child);
	while (pair[0] != AT_ENTRY)
		check(read(auxv, pair, sizeof(pair)) == sizeof(pair), "no entry point");
	const unsigned long undefined_everywhere = 0x0b0f; /* ud2, and udf. */
	unsigned long code = peek(pair[1]);
	ptrace(PTRACE_POKEDATA, child, pair[1], undefined_everywhere);
	ptrace(PTRACE_CONT, child, NULL, NULL);
	wait_for(SIGILL);
	ptrace(PTRACE_POKEDATA, child, pair[1], code);
}

/* A step clears arm64's exclusive monitor, so a store-exclusive would fail for ever. This does it by hand. */
static bool emulate_store_exclusive(void)
{
	uint32_t instruction = link_register ? (uint32_t)peek(*place_of(pc_register)) : 0;
	if ((instruction & 0x3fe00000) != 0x08000000)
		return false;
	unsigned long address = raw_registers[instruction >> 5 & 31], word = peek(address);
	unsigned long value = (instruction & 31) == 31 ? 0 : raw_registers[instruction & 31];
	memcpy(&word, &value, MIN_OF((size_t)1 << (instruction >> 30), sizeof(word)));
	ptrace(PTRACE_POKEDATA, child, address, word);
	raw_registers[instruction >> 16 & 31] = 0;
	*place_of(pc_register) += 4;
	check(ptrace(PTRACE_SETREGSET, child, (unsigned long)NT_PRSTATUS, &register_bytes) == 0,
	      "cannot emulate");
	return true;
}

/* A call jumps, and leaves the address of the next instruction behind. A return goes back there. */
static void step(void)
{
	unsigned long old_pc = *place_of(pc_register), old_sp = *place_of(sp_register);
	if (emulate_store_exclusive())
		return;
	ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
	wait_for(SIGTRAP);
	unsigned long pc = *place_of(pc_register), sp = *place_of(sp_register);
	unsigned long left = link_register                 ? *place_of(link_register)
	                     : sp == old_sp - sizeof(long) ? peek(sp)
	                                                   : 0;
	bool is_next = link_register ? left == old_pc + 4 : left - old_pc - 1 < LONGEST_CALL;
	if (depth && pc == calls[depth - 1].return_address && sp >= calls[depth - 1].sp) {
		depth--;
	} else if (is_next && pc != left) {
		check(depth < MAX_DEPTH, "too deep");
		calls[depth++] = (struct call){ left, old_sp };
	}
}

static void take_sample(struct output *output, struct thread *thread, uint64_t time)
{
	static unsigned long stack[STACK_COPY_SIZE / sizeof(long)];
	unsigned long sp = *place_of(sp_register);
	struct iovec remote = { .iov_len = sizeof(stack) };
	memcpy((void *)&remote.iov_base, &sp, sizeof(sp));
	ssize_t size = process_vm_readv(child, &(struct iovec){ stack, sizeof(stack) }, 1, &remote, 1, 0);
	check(size > 0, "no stack");
	struct sample sample = {
		.pid = (uint32_t)child,
		.tid = (uint32_t)child,
		.time = time,
		.period = 1,
		.word_size = sizeof(long),
		.user_pc = *place_of(pc_register),
		.stack = { sp, (uint32_t)size, size == sizeof(stack), (const uint8_t *)stack, NULL, 0 },
	};
	for (uint64_t left = agent_registers->unwind_mask; left;) {
		unsigned index = mask_pop(&left);
		register_set_value(&sample.user_regs, index,
		                   *place_of(register_by_perf_index(agent_registers, index)));
	}
	output_sample(output, thread, &sample);
}

static void write_block(void *context, enum block_kind kind, const uint8_t *block, size_t size)
{
	(void)context, (void)kind;
	check(write_all(recording_fd, block, size), "cannot write");
}

static size_t no_backlog(void *context)
{
	(void)context;
	return 0;
}

static void start(char **argv)
{
	/* Stepping is several times as fast when neither process has to wake another CPU. */
	cpu_set_t one = { 0 };
	CPU_SET(0, &one);
	sched_setaffinity(0, sizeof(one), &one);
	child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(argv[0], argv);
		_exit(127);
	}
	wait_for(SIGTRAP);
	ptrace(PTRACE_SETOPTIONS, child, NULL, (unsigned long)PTRACE_O_EXITKILL);
	run_to_entry_point();
}

int main(int argc, char **argv)
{
	uint64_t steps = 0;
	check(argc == 4 && parse_decimal(argv[2], &steps), "usage: stepper OUT.xrec STEPS PROGRAM");
	recording_fd = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	pc_register = register_by_name(agent_registers, "pc");
	sp_register = register_by_name(agent_registers, "sp");
	link_register = register_by_name(agent_registers, "lr");
	start(argv + 3);

	static struct task_table tasks;
	struct event_request event = {
		.name = "step", .period = 1, .stack_mode = STACK_POINTERS, .stack_size = STACK_COPY_SIZE
	};
	struct plan plan = { .events = &event, .event_count = 1 };
	struct event_state state = event_state_for(&event, 0);
	struct output *output = output_new(&plan, &state, &tasks, false);
	struct thread *thread = tasks_get(&tasks, (uint32_t)child, (uint32_t)child);
	uint64_t time = monotonic_ns();
	check(output && thread &&
	              output_start(output,
	                           (struct output_sink){ { write_block, NULL }, .backlog = no_backlog }, 1,
	                           time),
	      "cannot record");
	AUTO_BUFFER struct buffer truth = { 0 };
	for (; steps; steps--) {
		take_sample(output, thread, time += NS_PER_MS);
		buffer_printf(&truth, "%lx %zx %" PRIx64 "\n", *place_of(pc_register), depth,
		              depth ? calls[depth - 1].return_address : 0);
		step();
	}
	output_end(output, time);
	return !write_all(STDOUT_FILENO, truth.data, truth.size);
}
