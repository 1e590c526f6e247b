/* What --off-cpu adds to a recording: switches, and who woke whom. */
#pragma once

#include "target/record/output.h"

/* A waker that is not followed: only its name is known. */
struct outsider {
	struct thread thread;
	struct process process;
};

/* Valid until the next call. */
struct thread *meet_outsider(struct outsider *outsider, uint32_t pid, uint32_t tid);

/* A zeroed one records nothing. */
struct scheduling {
	bool is_recorded;
	bool has_outside_event; /* It has the wake-ups that the watched threads did not make. */
	struct outsider interrupt, last_outsider;
};

/* Tells the state of a thread as its events start or stop. */
void scheduling_note_present(struct output *output, struct thread *thread, uint64_t time);
/* `misc` is that of the kernel's record. */
void scheduling_switch(struct output *output, struct thread *thread, uint16_t misc, uint32_t cpu,
                       uint64_t time);
/* `sample` is a hit of the tracepoint. It is kept once, and only if it wakes a watched thread. */
void scheduling_waking(struct scheduling *scheduling, struct output *output, struct task_table *tasks,
                       const struct event_state *event, struct sample *sample, bool is_of_outside_event);
