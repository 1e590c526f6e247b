#include "target/base/notice.h"

#include <stdarg.h>
#include <stdio.h>

static void (*current_sink)(void *context, const char *text);
static void *current_context;

void notice_set_sink(void (*sink)(void *context, const char *text), void *context)
{
	current_sink = sink;
	current_context = context;
}

void notice(const char *format, ...)
{
	char text[512];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (current_sink)
		current_sink(current_context, text);
}

void notice_still_working(void)
{
	if (current_sink)
		current_sink(current_context, NULL);
}
