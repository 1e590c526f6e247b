/* The assistant's jobs: one for each question of common/assistant.h. Each reads the rest of its question. */
#pragma once

#include "common/assistant.h"
#include "common/buffer.h"
#include "common/cursor.h"
#include "common/error.h"

bool find_library(struct cursor *question, struct buffer *answer, struct error *err);
bool find_ifunc_choices(struct cursor *question, struct buffer *answer, struct error *err);
/* It has no answer, and returns when its input ends. */
void serve_breakpoints(struct cursor *question);
