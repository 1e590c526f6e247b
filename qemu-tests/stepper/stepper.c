/*
 * stepper OUT.xrec STEPS PROGRAM [ARG...]: single-steps a program from its entry point, and passes the
 * registers and stack of every step through the agent's own encoder. It learns the true call stack by
 * watching calls and returns, and prints for each step, in hexadecimal: the pc, the depth, and the innermost
 * return address.
 *
 * An arm32 kernel cannot single-step, so the arm32 stepper runs on an arm64 one. The CPU then finds each next
 * instruction, and the truth owes nothing to the unwinder's decoder. A riscv64 kernel cannot either. There a
 * breakpoint goes on each place that can come next, and the CPU chooses.
 *
 * With --go first, it starts when the program's first thread gets SIGUSR1, and passes later signals on. Go
 * switches stacks, so the test follows the calls itself. Each line then has the pc, the stack pointer, the
 * return address if a call led here or else 0, what a return would now go to, and any signal that led here.
 */
#include <elf.h>
#include <errno.h>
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
#include "qemu-tests/stepper/other_threads.h"
#include "target/base/text_file.h"
#include "target/record/output.h"

#define MAX_DEPTH 256
#define LONGEST_CALL 8
#define STACK_COPY_SIZE 32768
#define STEPS_BETWEEN_PREEMPTIONS 9973

#define ARM32_CPSR 16 /* Its word in pt_regs. */
#define CPSR_THUMB 0x20
#define FIRST_WIDE_THUMB 0xe800

#define RISCV_T0 5 /* The link register of helper routines. */
#define RISCV_C_EBREAK 0x9002

struct call {
	uint64_t return_address, sp;
};

/* Registers are indexes of `raw_registers`. */
struct exclusive_store {
	size_t size; /* 0 for any other instruction. */
	unsigned status_register;
	unsigned long address, value;
	unsigned long upper_value; /* If it stores two words. */
};

static pid_t child;
static bool is_arm32, is_arm64, is_riscv, is_go;
static int passed_signal; /* In the last step. */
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

/* For RISC-V, QEMU 7 takes very long over any system call that copies to or from a process. */
static unsigned long peek_code(unsigned long address)
{
	static struct {
		unsigned long address, word;
	} seen[16384];
	size_t slot = address / 2 % ARRAY_LEN(seen);
	if (seen[slot].address != address) {
		seen[slot].address = address;
		seen[slot].word = peek(address);
	}
	return seen[slot].word;
}

/* Returns the signal that stopped it. */
static int wait_for_stop(void)
{
	int status = 0;
	/* A thread that is held may have a lock that this one waits for. */
	while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
		other_threads_run_briefly(child);
		alarm(1);
	}
	check(WIFSTOPPED(status), "the program ended");
	check(ptrace(PTRACE_GETREGSET, child, (unsigned long)NT_PRSTATUS, &register_bytes) == 0,
	      "no registers");
	return WSTOPSIG(status);
}

static void wait_for(int signal_number)
{
	check(wait_for_stop() == signal_number, "the program got a signal");
}

static void interrupt_wait(int signal_number)
{
	(void)signal_number;
}

/* Its clock starts again after each tick, so under steps it may never return. */
static void hide_vdso(void)
{
	unsigned long address = *place_of(sp_register);
	for (int lists = 2; lists; lists -= !peek(address)) /* The arguments and the environment. */
		address += sizeof(long);
	for (address += sizeof(long); peek(address) != AT_NULL; address += 2 * sizeof(long))
		if (peek(address) == AT_SYSINFO_EHDR)
			ptrace(PTRACE_POKEDATA, child, address, (unsigned long)AT_IGNORE);
}

static void run_to_marker(void)
{
	hide_vdso();
	for (int stop = 0; stop != SIGUSR1; stop = wait_for_stop())
		ptrace(PTRACE_CONT, child, NULL, (unsigned long)stop);
	other_threads_hold(child);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt_wait }, NULL);
}

static void run_to_entry_point(void)
{
	unsigned long pair[2] = { 0 };
	AUTO_CLOSE int auxv = open_formatted("/proc/%d/auxv", (int)child);
	while (pair[0] != AT_ENTRY)
		check(read(auxv, pair, sizeof(pair)) == sizeof(pair), "no entry point");
	unsigned long entry = pair[1];
	unsigned long undefined = 0x0b0f; /* ud2, and arm64's udf. */
	if (is_arm32) {
		entry &= ~1UL;
		undefined = 0xe7f0def0; /* udf in both ARM and Thumb code. */
	}
	if (is_riscv)
		undefined = 0;
	unsigned long code = peek(entry);
	ptrace(PTRACE_POKEDATA, child, entry, undefined);
	ptrace(PTRACE_CONT, child, NULL, NULL);
	wait_for(SIGILL);
	ptrace(PTRACE_POKEDATA, child, entry, code);
}

static bool is_in_thumb_code(void)
{
	return is_arm32 && raw_registers[ARM32_CPSR] & CPSR_THUMB;
}

static unsigned long riscv_register(uint32_t word, unsigned low)
{
	unsigned number = word >> low & 31;
	return number ? raw_registers[number] : 0;
}

/* `layout` gives, from bit `high` down, the place of each in the offset, or a dot. The first is the sign. */
static unsigned long riscv_offset(uint32_t word, unsigned high, const char *layout)
{
	static const char places[] = "0123456789abcdefghijk";
	unsigned long offset = 0;
	for (unsigned i = 0; layout[i]; i++)
		if (layout[i] != '.' && word >> (high - i) & 1)
			offset |= (i ? 1UL : ~0UL) << (strchr(places, layout[i]) - places);
	return offset;
}

static unsigned long riscv_next(unsigned long pc)
{
	return pc + ((peek_code(pc) & 3) == 3 ? 4 : 2);
}

/* Where the instruction goes if it jumps. Any other gives the next one. */
static unsigned long riscv_target(unsigned long pc)
{
	uint32_t word = (uint32_t)peek_code(pc);
	if ((word & 0x7f) == 0x6f) /* jal */
		return pc + riscv_offset(word, 31, "ka987654321bjihgfedc");
	if ((word & 0x7f) == 0x63) /* A branch. */
		return pc + riscv_offset(word, 31, "ca98765.............4321b");
	if ((word & 0x7f) == 0x67) /* jalr */
		return (riscv_register(word, 15) + riscv_offset(word, 31, "ba9876543210")) & ~1UL;
	if ((word & 0xe003) == 0xa001) /* c.j */
		return pc + riscv_offset(word, 12, "b498a673215");
	if ((word & 0xc003) == 0xc001) /* c.beqz, c.bnez */
		return pc + riscv_offset(word, 12, "843...76215");
	if ((word & 0xe07f) == 0x8002) /* c.jr, c.jalr */
		return riscv_register(word, 7) & ~1UL;
	return riscv_next(pc);
}

static void step_by_breakpoints(unsigned long pc)
{
	unsigned long places[] = { riscv_next(pc), riscv_target(pc) }, code[ARRAY_LEN(places)];
	size_t count = places[0] == places[1] ? 1 : 2;
	for (size_t i = 0; i < count; i++)
		code[i] = peek_code(places[i]);
	/* The two words may overlap, so the lower one goes first. */
	for (size_t i = 0, lower = places[1] < places[0]; i < count; i++)
		check(ptrace(PTRACE_POKEDATA, child, places[i ^ lower],
		             (code[i ^ lower] & ~0xffffUL) | RISCV_C_EBREAK) == 0,
		      "cannot set a breakpoint");
	/* No breakpoint is in a handler, so Go's requests to preempt are dropped. */
	int stop;
	do {
		ptrace(PTRACE_CONT, child, NULL, NULL);
		stop = wait_for_stop();
	} while (is_go && stop == SIGURG);
	check(stop == SIGTRAP, "the program got a signal");
	while (count--)
		ptrace(PTRACE_POKEDATA, child, places[count], code[count]);
}

/* In Thumb code, only those of one word. Any other would leave the program in its loop, which a test sees. */
static struct exclusive_store exclusive_store_at(unsigned long pc)
{
	const unsigned long *registers = raw_registers;
	uint32_t word = (uint32_t)peek_code(pc);
	if (is_arm64 && (word & 0x3fe00000) == 0x08000000) {
		bool stores_zero = (word & 31) == 31;
		return (struct exclusive_store){ (size_t)1 << (word >> 30), word >> 16 & 31,
			                         registers[word >> 5 & 31],
			                         stores_zero ? 0 : registers[word & 31], 0 };
	}
	if (is_riscv && (word & 0xf800007f) == 0x1800002f)
		return (struct exclusive_store){ (size_t)1 << (word >> 12 & 7), word >> 7 & 31,
			                         riscv_register(word, 15), riscv_register(word, 20), 0 };
	if (is_in_thumb_code() && (word & 0xfff0) == 0xe840)
		return (struct exclusive_store){ 4, word >> 24 & 15,
			                         registers[word & 15] + 4UL * (word >> 16 & 0xff),
			                         registers[word >> 28], 0 };
	static const size_t arm_sizes[] = { 4, 8, 1, 2 };
	if (is_arm32 && !is_in_thumb_code() && (word & 0x0f900ff0) == 0x01800f90)
		return (struct exclusive_store){ arm_sizes[word >> 21 & 3], word >> 12 & 15,
			                         registers[word >> 16 & 15], registers[word & 15],
			                         registers[(word & 15) + 1] };
	return (struct exclusive_store){ 0 };
}

/* A step clears the exclusive monitor, so the store would fail for ever. This makes it succeed. */
static void complete_store(const struct exclusive_store *store)
{
	unsigned long word = peek(store->address);
	memcpy(&word, &store->value, MIN_OF(store->size, sizeof(word)));
	ptrace(PTRACE_POKEDATA, child, store->address, word);
	if (store->size > sizeof(word))
		ptrace(PTRACE_POKEDATA, child, store->address + sizeof(word), store->upper_value);
	raw_registers[store->status_register] = 0;
	check(ptrace(PTRACE_SETREGSET, child, (unsigned long)NT_PRSTATUS, &register_bytes) == 0,
	      "cannot complete a store");
}

/* What the link register would hold after this instruction, if it were a call. */
static unsigned long link_after(unsigned long pc)
{
	if (is_riscv)
		return riscv_next(pc);
	if (!is_in_thumb_code())
		return pc + 4;
	bool is_wide = (peek_code(pc) & 0xffff) >= FIRST_WIDE_THUMB;
	return (pc + (is_wide ? 4 : 2)) | 1;
}

static void step_instruction(void)
{
	struct exclusive_store store = { 0 };
	if (link_register)
		store = exclusive_store_at(*place_of(pc_register));
	if (is_riscv) {
		step_by_breakpoints(*place_of(pc_register));
	} else {
		check(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) == 0, "this kernel cannot single-step");
		int stop = wait_for_stop();
		check(is_go || stop == SIGTRAP, "the program got a signal");
		passed_signal = stop == SIGTRAP ? 0 : stop;
	}
	/* The instruction has not run. This step ends before the handler's first. */
	if (passed_signal) {
		ptrace(PTRACE_SINGLESTEP, child, NULL, (unsigned long)passed_signal);
		wait_for(SIGTRAP);
	} else if (store.size && raw_registers[store.status_register] == 1)
		complete_store(&store);
}

/* A call jumps, and leaves the address of the next instruction behind. A return goes back there. */
static void step(void)
{
	unsigned long old_pc = *place_of(pc_register), old_sp = *place_of(sp_register);
	unsigned long link = link_register ? link_after(old_pc) : 0;
	step_instruction();
	unsigned long pc = *place_of(pc_register), sp = *place_of(sp_register);
	if (depth && pc == calls[depth - 1].return_address && sp >= calls[depth - 1].sp) {
		depth--;
		return;
	}
	unsigned long return_address = 0;
	if (link_register && *place_of(link_register) == link)
		return_address = link & ~1UL;
	if (is_riscv && raw_registers[RISCV_T0] == link) {
		return_address = link;
		old_sp = 0; /* Such a routine may return with more on the stack. */
	}
	if (!link_register && sp == old_sp - sizeof(long) && peek(sp) - old_pc - 1 < LONGEST_CALL)
		return_address = peek(sp);
	if (return_address && pc != return_address && !passed_signal) {
		check(depth < MAX_DEPTH, "too deep");
		calls[depth++] = (struct call){ return_address, old_sp };
	}
}

static void step_go(struct buffer *truth, uint64_t steps_left)
{
	unsigned long sp = *place_of(sp_register);
	buffer_printf(truth, "%lx %lx %" PRIx64 " %lx %x\n", *place_of(pc_register), sp,
	              depth ? calls[0].return_address : 0,
	              link_register ? *place_of(link_register) : peek(sp), (unsigned)passed_signal);
	alarm(0);
	if (steps_left % STEPS_BETWEEN_PREEMPTIONS == 0) {
		check(write_all(STDOUT_FILENO, truth->data, truth->size), "cannot write");
		truth->size = 0;
		other_threads_run_briefly(child);
	}
	depth = 0;
	alarm(1);
	step();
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
	if (is_go)
		run_to_marker();
	else
		run_to_entry_point();
}

int main(int argc, char **argv)
{
	uint64_t steps = 0;
	is_go = argc > 1 && !strcmp(argv[1], "--go");
	argc -= is_go;
	argv += is_go;
	check(argc >= 4 && parse_decimal(argv[2], &steps),
	      "usage: stepper [--go] OUT.xrec STEPS PROGRAM [ARG...]");
	recording_fd = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	pc_register = register_by_name(agent_registers, "pc");
	sp_register = register_by_name(agent_registers, "sp");
	is_riscv = !strcmp(agent_registers->arch_name, "riscv64");
	link_register = register_by_name(agent_registers, is_riscv ? "ra" : "lr");
	is_arm32 = !strcmp(agent_registers->arch_name, "arm32");
	is_arm64 = !strcmp(agent_registers->arch_name, "arm64");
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
	                           (struct whole_system){ 0 }, time),
	      "cannot record");
	AUTO_BUFFER struct buffer truth = { 0 };
	for (; steps; steps--) {
		take_sample(output, thread, time += NS_PER_MS);
		if (is_go) {
			step_go(&truth, steps);
			continue;
		}
		buffer_printf(&truth, "%lx %zx %" PRIx64 "\n", *place_of(pc_register), depth,
		              depth ? calls[depth - 1].return_address : 0);
		step();
	}
	alarm(0);
	output_end(output, time);
	return !write_all(STDOUT_FILENO, truth.data, truth.size);
}
