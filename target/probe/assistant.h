/* Runs xassist. See common/assistant.h. */
#pragma once

#include <sys/types.h>

#include "common/buffer.h"
#include "common/cursor.h"
#include "common/error.h"

/* A zeroed one is not running. */
struct assistant {
	pid_t pid;
	int input, output; /* Reading its output never blocks. */
};

/* Keeps the program, in memory. */
void assistant_keep(const struct cursor *program);
bool assistant_start(struct assistant *assistant, const struct cursor *question, struct error *err);
/* Waits a moment for its output, and keeps the link alive. */
void assistant_await(const struct assistant *assistant);
/* Once its output has ended. */
void assistant_collect(struct assistant *assistant);

/* Appends a frame with the answer: FRAME_REPLY, or FRAME_FILE_ERROR if the assistant does not start. */
void assistant_ask(const struct cursor *question, struct buffer *out);
