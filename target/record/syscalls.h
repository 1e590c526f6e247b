/* Makes one sample of a system call's entry, its paths and its end. See common/syscall_fields.h. */
#pragma once

#include "target/record/output.h"

/* A zeroed one records nothing. */
struct syscalls {
	const struct event_state *event; /* Of the kind EVENT_SYSCALL. */
	struct output *output;
	const struct whole_system *own; /* Our own calls would cause more of them, without end. */
	uint64_t unsure_until;          /* Records may be missing before this time. */
};

/* `sample` is of one of the events that event_kind_is_part_of_syscall names, and is changed. */
void syscalls_take(struct syscalls *syscalls, const struct event_state *event, struct thread *thread,
                   struct sample *sample);
/* For a sample of EVENT_SYSCALL_STACK: strips it of all but the stack, and returns whether that is wanted. */
bool syscalls_take_stack(const struct syscalls *syscalls, const struct event_state *event,
                         struct sample *sample);
/* As a thread or the recording ends: tells of a call that has not returned. It uses `scratch`. */
void syscalls_end_thread(struct syscalls *syscalls, struct thread *thread, struct sample *scratch,
                         uint64_t time);
