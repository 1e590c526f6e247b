/* Questions for xassist. See common/assistant.h. The agent must be running. */
#pragma once

#include "common/assistant.h"
#include "host/board/board.h"

/* Gives the agent the program, unless it has it. */
void assistant_send(struct board *board);
/* Appends the contents of the answer, or fails with the assistant's reason. The agent then has the program.
 */
bool assistant_answer(struct board *board, const struct buffer *question, struct buffer *answer,
                      struct error *err);

/* Puts it beside the agent, for `xagent crashes`, unless that build is there. */
bool assistant_install(struct board *board, struct error *err);

/* Puts the heap library for such programs beside the agent. The caller frees the path. */
char *board_install_heap_library(struct board *board, const struct arch *arch, struct error *err);

/* What QUESTION_PROGRAM tells. */
struct program_facts {
	char *path, *allocator, *preload;
	unsigned word_size, traits;
	uint64_t free_memory;
};

/* `process` and `command` may be NULL. Free `out` even after a failure. */
bool board_describe_program(struct board *board, const char *process, const char *command,
                            struct program_facts *out, struct error *err);
void program_facts_free(struct program_facts *facts);

/* The path of the file that a bare name means. `process` and `command` may be NULL. The caller frees it. */
char *board_find_library(struct board *board, const char *name, const char *process, const char *command,
                         struct error *err);
bool board_try_breakpoints(struct board *board, struct breakpoint_trial *out, struct error *err);
