/* Dumps a thread of a living process, in the way that harms it least. */
#pragma once

#include "target/dump/thread_dump.h"
#include "target/dump/thread_look.h"

/* False if it is gone. `look` is as the thread was found. `rules` are those of QUESTION_DUMPS. */
bool dump_live_thread(struct thread_dump *dump, const struct process_view *view, uint32_t tid,
                      struct cursor rules, uint32_t stack_size, struct thread_look *look);
/* Copies its stacks without a stop. False unless it stood still, as `look` has it, all that time. */
bool dump_still_thread(struct thread_dump *dump, const struct process_view *view, uint32_t stack_size,
                       const struct thread_look *look);
