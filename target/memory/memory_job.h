/* QUESTION_MEMORY: hears heap libraries, and reads resident memory. */
#pragma once

#include "common/cursor.h"

void serve_memory(struct cursor *question);
