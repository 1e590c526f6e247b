/* One sample, and the event that it belongs to, as the agent encodes them and the host reads them. */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"
#include "common/event_kind.h"

#define MAX_REGISTERS 64
#define MAX_STACK_SIZE 65528
#define MAX_KERNEL_FRAMES 256
#define MAX_FIELDS_SIZE 16384
#define MAX_EVENTS 8192
#define UNKNOWN_CPU UINT32_MAX
/* The pid or tid of a task in the last steps of its exit, when the kernel has taken its own. */
#define RELEASED_TASK_ID UINT32_MAX

enum stack_mode {
	STACK_NONE,
	STACK_POINTERS,
	STACK_FULL,
	STACK_CHAIN, /* Only from perf: the kernel followed frame pointers. */
};

#define WAKING_FIELDS_SIZE 5

/* Little-endian. */
struct signal_fields {
	uint32_t signal;
	uint32_t pid; /* Whose process gets it. */
	int32_t code; /* si_code; or this. */
#define SENT_BY_OOM_KILLER 0x100
};

enum waking_context {
	WAKING_BY_THREAD,
	WAKING_BY_INTERRUPT,
	WAKING_BY_SOFTIRQ,
};

/* What was recorded for one event, as a recording stores it. */
struct event_info {
	uint32_t index; /* Below MAX_EVENTS. */
	enum event_kind kind;
	const char *name;
	uint32_t perf_type;
	uint64_t perf_config;
	uint64_t frequency_asked, frequency; /* In Hz; 0 when `period` is set. */
	uint64_t period;
	enum stack_mode stack_mode;
	uint32_t stack_size;                 /* With STACK_NONE, 0; or just enough to see a return address. */
	uint64_t exact_user_regs, intr_regs; /* What --user-regs and --intr-regs named, by perf index. */
	const char *format;                  /* The tracefs format of a sample's fields, or "". */
	const uint8_t *host_note; /* What the host wants back when it reads; opaque to the agent. */
	size_t host_note_size;
	bool is_filtered; /* The kernel has applied a probe's condition. */
};

void event_info_write(struct buffer *out, const struct event_info *event);
/* The result borrows the cursor's bytes. */
struct event_info event_info_read(struct cursor *cur);

/* Indexed by the kernel architecture's perf register numbers. */
struct register_set {
	uint64_t present;
	uint64_t values[MAX_REGISTERS];
};

struct stack_word {
	uint64_t address, value;
};

/* The `size` bytes from `start`, the stack pointer: all of them in `bytes`, or else some in `words`. */
struct stack_copy {
	uint64_t start;
	uint32_t size;
	bool hit_size_limit; /* The copy ended at --stack-size, not at unreadable memory. */
	const uint8_t *bytes;
	const struct stack_word *words; /* Highest address first. */
	size_t word_count;
};

struct sample {
	uint32_t event; /* An event_info's index. */
	uint32_t pid, tid, cpu;
	uint64_t time; /* CLOCK_MONOTONIC, in ns. */
	uint64_t period;

	const uint64_t *kernel_frames; /* Innermost first; none when the CPU was in user mode. */
	size_t kernel_frame_count;

	uint8_t word_size; /* The process's: 4 or 8; or 0 for a thread with no user side, and so no pc or
	                      stack. */
	uint64_t user_pc;
	struct register_set user_regs; /* Always has pc and sp when there is a user side. */
	struct stack_copy stack;
	/* Only in a thread dump: the stack that a signal's handler left for one of its own; or NULL. */
	const struct stack_copy *interrupted_stack;
	bool is_dump; /* So no mapping of its code is missing, and its kernel frames' addresses are made up.
	               */
	bool is_of_heap;       /* So it goes with the mappings of its heap record. */
	bool may_be_wild_call; /* Only in a thread dump: a pc outside all code may have come from a call. */
	bool is_precise; /* Only from perf: the CPU noted the pc, and ran on before the rest was taken. */

	struct register_set intr_regs;
	const uint8_t *fields; /* A tracepoint's or probe's raw record. */
	size_t fields_size;

	/* Only from perf, in place of a stack: the pc, then the return addresses that frame pointers led to.
	 */
	const uint64_t *user_chain;
	size_t user_chain_length;
};

enum stack_read {
	STACK_READ_OK,
	STACK_READ_ABSENT,     /* Inside the copy, but not sent. */
	STACK_READ_PAST_END,   /* Above the copy. */
	STACK_READ_JUST_BELOW, /* The stack pointer, by at most LARGEST_RED_ZONE. */
	STACK_READ_FAR_BELOW,
};

#define LARGEST_RED_ZONE 128

static inline bool stack_copy_covers(const struct stack_copy *stack, uint64_t address, size_t size)
{
	return address >= stack->start && stack->size >= size && address - stack->start <= stack->size - size;
}

/* Reads one little-endian word. It costs a binary search when the copy is sparse. */
enum stack_read stack_copy_read(const struct stack_copy *stack, uint64_t address, size_t word_size,
                                uint64_t *value);

static inline bool register_present(const struct register_set *regs, unsigned index)
{
	return index < MAX_REGISTERS && regs->present & BIT(index);
}

static inline void register_set_value(struct register_set *regs, unsigned index, uint64_t value)
{
	regs->present |= BIT(index);
	regs->values[index] = value;
}
