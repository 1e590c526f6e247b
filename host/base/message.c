#include "host/base/message.h"

#include <stdarg.h>
#include <stdio.h>

#include "host/base/escape.h"
#include "host/base/fold.h"

static bool progress_is_shown;

void message_clear_progress(void)
{
	if (progress_is_shown)
		fputs("\r\033[K", stderr);
	progress_is_shown = false;
}

PRINTF_LIKE(2, 0)
static void print(const char *prefix, const char *format, va_list arguments, const char *end)
{
	char text[4096];
	vsnprintf(text, sizeof(text), format, arguments);
	AUTO_BUFFER struct buffer safe = { 0 };
	buffer_printf(&safe, "%s", prefix);
	escape_lines(&safe, text);
	buffer_printf(&safe, "%s", end);
	message_clear_progress();
	/* Progress must stay one line, so that it can be erased. */
	if (*end)
		print_folded(stderr, buffer_text(&safe));
	else
		fputs(buffer_text(&safe), stderr);
}

#define PRINT(prefix, end)                                                                                   \
	va_list arguments;                                                                                   \
	va_start(arguments, format);                                                                         \
	print(prefix, format, arguments, end);                                                               \
	va_end(arguments)

void message_error(const char *format, ...)
{
	PRINT("xanalyze: ", "\n");
}

void message_warning(const char *format, ...)
{
	PRINT("xanalyze: warning: ", "\n");
}

void message_note(const char *format, ...)
{
	PRINT("", "\n");
}

void message_progress(const char *format, ...)
{
	if (!isatty(STDERR_FILENO))
		return;
	PRINT("", "");
	progress_is_shown = true;
}
