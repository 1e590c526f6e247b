/* Lines for the user, on stderr. Control characters in them are made harmless, and long ones folded. */
#pragma once

#include "common/util.h"

void message_error(const char *format, ...) PRINTF_LIKE(1, 2);
void message_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void message_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* One line that the next message replaces. It shows only on a terminal. */
void message_progress(const char *format, ...) PRINTF_LIKE(1, 2);
void message_clear_progress(void);
