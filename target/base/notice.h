/* Things that the user should know, but that do not stop a recording. */
#pragma once

#include "common/util.h"

/* Until this is called, notices are dropped. */
void notice_set_sink(void (*sink)(void *context, const char *text), void *context);
void notice(const char *format, ...) PRINTF_LIKE(1, 2);
/* For loops that may run for many seconds. The sink gets NULL. */
void notice_still_working(void);
