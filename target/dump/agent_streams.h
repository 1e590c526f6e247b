/* The assistant's stdin and stdout, which lead to the agent. */
#pragma once

#include "common/util.h"

/* Waits for all of it. False at the end of the input. */
bool read_input(void *out, size_t size);
/* Whether the agent has ended our input. */
bool is_asked_to_end(void);

/* A job that goes on sending starts with one of these two. */
void say_ready(void);
void say_refused(const char *why);
