/* A system call's stack is a sample of its own, so that losing it loses no call. This joins the two. */
#pragma once

#include "host/base/intern.h"
#include "host/profile/frame.h"
#include "host/syscall/syscall.h"
#include "host/unwind/unwind.h"

/* A zeroed one is empty. */
struct syscall_stacks {
	struct map by_thread;
	uint64_t loss_count;
	struct interner names;
	struct map locations; /* By name. */
};

void syscall_stacks_keep(struct syscall_stacks *stacks, const struct sample *sample, const frame_list *frames,
                         struct stack_ending ending);
/* Follows losses and exits. */
void syscall_stacks_apply(struct syscall_stacks *stacks, const struct entry *entry);
/* Appends a frame such as "[syscall: read]", and then those of the call's stack, if that was kept. */
struct stack_ending syscall_stacks_take(struct syscall_stacks *stacks, const struct sample *sample,
                                        const struct syscall *call, frame_list *frames);
void syscall_stacks_free(struct syscall_stacks *stacks);
