/* What a stack says of a wait or a wake-up, by the names of the kernel's and the C library's functions. */
#pragma once

#include "host/history/history.h"

/* SPAN_LOCK, SPAN_SLEEP, SPAN_IO or SPAN_OTHER. */
enum span_state wait_kind(struct history *history, const struct shared_stack *stack);
/* For a wake-up from an interrupt. */
bool is_timer_waking(struct history *history, const struct shared_stack *stack);
bool is_of_kernel_thread(const struct shared_stack *stack);
/* Whether a thread in that state has nothing to do: it waits, but not for a CPU, a lock or a disk. */
bool is_idle_wait(enum span_state state, const struct shared_stack *stack);

/* The function of a system library that the program's own code called; or NULL. */
const struct shared_stack *library_call(const struct shared_stack *stack);
/* The innermost frame that is not the kernel's or a system library's; failing that, the best that there is.
 */
const struct shared_stack *own_frame(const struct shared_stack *stack);
/* The next such caller, or the root. The code that starts a process is not the program's own. */
const struct shared_stack *next_own_frame(const struct shared_stack *stack);
/* The innermost frame that is not the kernel's, or the root. */
const struct shared_stack *user_frame(const struct shared_stack *stack);
