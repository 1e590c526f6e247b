/* Makes the record of one thread. Only what a sample may hold leaves the board. */
#pragma once

#include "common/format/record_kinds.h"
#include "common/format/thread_dump.h"
#include "common/plan.h"
#include "target/dump/process_view.h"

struct thread_dump {
	uint32_t tid;
	char name[TASK_NAME_SIZE];
	uint64_t facts[DUMP_FACT_COUNT];
	struct register_set
		saved; /* By their words. Empty if the thread has no user side, or it is not known. */
	struct stack_copy stacks[MAX_DUMPED_STACKS]; /* Their bytes last until the next copy. */
	struct cursor kernel_frames;                 /* So do these. */
};

/* `bytes` are as ptrace or a core file has them. */
void dump_take_registers(struct thread_dump *dump, const struct process_view *view, struct cursor bytes);
uint64_t dump_register(const struct thread_dump *dump, const struct process_view *view, unsigned perf_index);
/* Once it has its stack pointer. It is all that needs the thread to stand still. */
void dump_copy_stacks(struct thread_dump *dump, const struct process_view *view, uint32_t limit);
void dump_copy_kernel_stack(struct thread_dump *dump, const struct process_view *view);

/*
 * Appends the record's fields from the pid on. Returns a hash of the code that they point at, which is equal
 * for equal stacks in any run of a program. It leaves the mappings of that code marked as wanted.
 */
uint64_t dump_write(struct buffer *out, const struct thread_dump *dump, struct process_view *view,
                    enum stack_mode mode);

/* The parts of that which a heap record has too: the registers and stacks, and one mapping. */
uint64_t dump_write_user_side(struct buffer *out, const struct thread_dump *dump, struct process_view *view,
                              enum stack_mode mode);
void dump_write_mapping(struct buffer *out, const struct process_view *view, struct viewed_mapping *mapping);

/* What comes before that. `time` is 0 for what has no time in this boot. The last two are times of day. */
struct dump_head {
	uint64_t event, time, period, first_time, last_time;
};

/* These write a whole record to stdout. */
bool send_dump(const struct dump_head *head, struct cursor rest);
bool send_record(enum record_type type, struct cursor fields);
/* After dump_write: appends the fields of a RECORD_VDSO, if the dump points into it. */
bool dump_write_vdso(struct buffer *out, const struct process_view *view);
