#include "host/base/typed_text.h"

#include <string.h>

#include "common/parse.h"

static void drop_last(char *text, const char *unwanted)
{
	for (size_t length = strlen(text); length && strchr(unwanted, text[length - 1]); length--)
		text[length - 1] = '\0';
}

void drop_line_ending(char *text)
{
	drop_last(text, "\r\n");
}

char *trim_blanks(char *text)
{
	drop_last(text, BLANKS);
	return text + strspn(text, BLANKS);
}
