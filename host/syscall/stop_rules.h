/* Which system calls go on as before when their thread is stopped for a moment. See common/assistant.h. */
#pragma once

#include "arch/arch.h"
#include "common/plan.h"

/* Appends a QUESTION_DUMPS for the event of that index in the plan. */
void write_dump_question(struct buffer *out, const struct arch *kernel, const struct plan *plan,
                         const struct event_request *event, size_t index);
