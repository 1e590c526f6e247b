/* The assistant's jobs: one for each question of common/assistant.h. Each reads the rest of its question. */
#pragma once

#include <limits.h>

#include "common/assistant.h"
#include "common/buffer.h"
#include "common/cursor.h"
#include "common/error.h"

bool describe_program(struct cursor *question, struct buffer *answer);
/* The ELF file that a command means, with no link in its path. */
bool find_command(const char *command, char path[PATH_MAX]);
/* Appends the path, if it is found. */
bool search_library(const char *name, const char *process, const char *command, struct buffer *answer);
bool find_library(struct cursor *question, struct buffer *answer, struct error *err);
bool find_ifunc_choices(struct cursor *question, struct buffer *answer, struct error *err);
/* It has no answer, and returns when its input ends. */
void serve_breakpoints(struct cursor *question);
bool list_file_users(struct cursor *question, struct buffer *answer, struct error *err);
bool describe_pmus(struct buffer *answer);
bool list_tracepoints(struct cursor *question, struct buffer *answer, struct error *err);
bool try_events(struct cursor *question, struct buffer *answer, struct error *err);
void serve_counts(struct cursor *question);
