/*
 * Stops one thread for as long as its copy takes. It is never sent a signal, so if we die, the kernel lets it
 * go on.
 */
#pragma once

#include "target/dump/thread_dump.h"

/* Before any other. `rules` are those of QUESTION_DUMPS, and are kept. */
void stopping_prepare(struct cursor rules);
/* Fills in its registers and stacks. False if it cannot be stopped, or does not stop soon. */
bool stop_and_copy(struct thread_dump *dump, const struct process_view *view, uint32_t stack_size);
/* Sleeps, and meanwhile lets go of any thread that has stopped too late. */
void stopping_pause(uint64_t ns);
