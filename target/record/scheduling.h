/* What --off-cpu adds to a recording: switches, and who woke whom. */
#pragma once

#include "common/error.h"
#include "target/record/output.h"

/* A waker that is not followed: only its name is known. */
struct outsider {
	struct thread thread;
	struct process process;
};

/* A zeroed one records nothing. */
struct scheduling {
	bool is_recorded;
	bool has_outside_event; /* It has the wake-ups that the watched threads did not make. */
	size_t woken_offset;    /* Of the thread's id, in the tracepoint's fields. */
	struct outsider interrupt, last_outsider;
};

/* Finds the tracepoint of wake-ups, or marks that event as absent. */
void scheduling_prepare(struct scheduling *scheduling, struct event_state *events, size_t count);

/* Tells the state of a thread as its events start or stop. */
void scheduling_note_present(struct output *output, struct thread *thread, uint64_t time);
/* `misc` is that of the kernel's record. */
void scheduling_switch(struct output *output, struct thread *thread, uint16_t misc, uint32_t cpu,
                       uint64_t time);
/* `sample` is a hit of the tracepoint. It is kept once, and only if it wakes a watched thread. */
void scheduling_waking(struct scheduling *scheduling, struct output *output, struct task_table *tasks,
                       struct sample *sample, bool is_of_outside_event);
