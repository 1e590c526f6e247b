/* Builds a thread's spans from what happens to it, in order of time. */
#pragma once

#include "host/history/history.h"

/* For a new thread, before any of the rest. */
void spans_add_builder(struct history *history, struct history_thread *thread);
/* From a fork, as runnable; or from an exec, as running. It does nothing to a thread that has begun. */
void spans_begin(struct history_thread *thread, enum span_state state, const struct shared_stack *stack,
                 uint64_t time);
void spans_switch(struct history_thread *thread, enum switch_kind kind, uint32_t cpu, uint64_t time);
/* The stack with which it is about to leave the CPU. */
void spans_note_stack(struct history_thread *thread, const struct shared_stack *stack);
/* Where the thread was at `time`. It counts if the wait that was under way at the start lasted until then. */
void spans_note_first_wait(struct history_thread *thread, const struct shared_stack *stack, uint64_t time);
void spans_wake(struct history_thread *thread, struct waking waking, uint64_t time);
/* `has_exited` is false when it is the recording that ends. */
void spans_end(struct history_thread *thread, uint64_t time, bool has_exited);
bool spans_have_begun(const struct history_thread *thread);
bool spans_have_ended(const struct history_thread *thread);

/* Once every loss is known, and merged: marks what they touched, and gives each wait a kind and a stack. */
void spans_settle(struct history_thread *thread);
/*
 * For a live view: a copy of the thread that takes its spans and samples before `time`, settled by the losses
 * known so far. The thread goes on from there. The caller frees the copy's two lists.
 */
struct history_thread spans_take_past(struct history_thread *thread, uint64_t time);
/* For a thread that will not be settled. */
void spans_drop_builder(struct history_thread *thread);
