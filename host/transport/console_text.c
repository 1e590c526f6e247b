#include "host/transport/console_text.h"

#include <ctype.h>
#include <string.h>

#include "host/base/alloc.h"

#define ESCAPE 0x1b
#define DELETE 0x7f
#define DIGITS "0123456789"
#define MAX_LAST_WORDS 100

/* NULs become another control, so that the rest can work on a string. */
static char *as_string(const struct buffer *heard)
{
	char *text = must_calloc(heard->size + 1, 1);
	for (size_t i = 0; i < heard->size; i++)
		text[i] = (char)(heard->data[i] ? heard->data[i] : DELETE);
	return text;
}

/* "[   12.345678] text\n" may start anywhere in a line. Returns its length, or 0. */
static size_t message_length(const char *text)
{
	if (*text != '[')
		return 0;
	const char *seconds = text + 1 + strspn(text + 1, " ");
	const char *point = seconds + strspn(seconds, DIGITS);
	if (point == seconds || *point != '.' || strspn(point + 1, DIGITS) != 6 || point[7] != ']')
		return 0;
	size_t length = strcspn(text, "\n");
	return length + (text[length] == '\n');
}

static void remove_messages(char *text)
{
	char *out = text;
	for (const char *next = text; *next;) {
		size_t length = message_length(next);
		if (length)
			next += length;
		else
			*out++ = *next++;
	}
	*out = '\0';
}

char *console_without_messages(const struct buffer *heard)
{
	char *text = as_string(heard), *out = text;
	remove_messages(text);
	for (const char *next = text; *next; next++)
		if (*next != '\r')
			*out++ = *next;
	*out = '\0';
	return text;
}

/* As ECMA-48 has them. None takes a line's end, so a stray ESC costs little. */
static const char *skip_escape_sequence(const char *next)
{
	next++;
	if (*next == ']') {
		next += strcspn(next, "\a\033\n");
		return next;
	}
	char first_final = '0';
	if (*next == '[') {
		first_final = '@';
		next++;
	}
	while (*next >= ' ' && *next < first_final)
		next++;
	return next + (*next >= first_final);
}

static void apply_controls(char *text)
{
	char *out = text;
	for (const char *next = text; *next;) {
		if (*next == ESCAPE) {
			next = skip_escape_sequence(next);
			continue;
		}
		char byte = *next++;
		bool can_erase = out > text && out[-1] != '\n';
		/* Readline makes a terminal wrap with a blank and a carriage return. */
		bool ends_wrap =
			byte == '\r' && can_erase && out[-1] == ' ' && *next && !strchr("\r\n", *next);
		if ((byte == '\b' && can_erase) || ends_wrap)
			out--;
		else if (byte == '\n' || ((uint8_t)byte >= ' ' && byte != DELETE))
			*out++ = byte;
	}
	*out = '\0';
}

char *console_as_shown(const struct buffer *heard)
{
	char *text = as_string(heard);
	remove_messages(text);
	apply_controls(text);
	return text;
}

static const char *last_line(const char *text)
{
	const char *newline = strrchr(text, '\n');
	return newline ? newline + 1 : text;
}

static void trim_end(char *text, const char *unwanted)
{
	for (size_t length = strlen(text); length && strchr(unwanted, text[length - 1]);)
		text[--length] = '\0';
}

char *console_last_words(const struct buffer *heard)
{
	AUTO_FREE char *text = as_string(heard);
	apply_controls(text);
	trim_end(text, " \n");
	return must_strndup(last_line(text), MAX_LAST_WORDS);
}

bool console_is_garbled(const struct buffer *heard)
{
	size_t odd_count = 0;
	for (size_t i = 0; i < heard->size; i++) {
		uint8_t byte = heard->data[i];
		odd_count +=
			!isprint(byte) && !isspace(byte) && byte != '\b' && byte != '\a' && byte != ESCAPE;
	}
	return odd_count > heard->size / 3;
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcasecmp(text + strlen(text) - strlen(end), end);
}

static bool is_boot_loader(const char *prompt)
{
	static const char *const starts[] = { "=>",           "U-Boot>", "U-Boot#", "U-Boot #",
		                              "uboot>",       "barebox", "grub>",   "Shell>",
		                              "grub rescue>", "CFE>",    "RedBoot>" };
	for (size_t i = 0; i < ARRAY_LEN(starts); i++)
		if (!strncasecmp(prompt, starts[i], strlen(starts[i])))
			return true;
	return ends_with(prompt, "=>") || ends_with(prompt, " U-Boot >");
}

enum prompt_kind console_prompt(const char *shown)
{
	AUTO_FREE char *prompt = must_strdup(last_line(shown));
	trim_end(prompt, " ");
	if (!*prompt)
		return PROMPT_NONE;
	if (ends_with(prompt, "login:") && !ends_with(prompt, "Last login:"))
		return PROMPT_LOGIN;
	if (ends_with(prompt, ":") && strcasestr(prompt, "password"))
		return PROMPT_PASSWORD;
	if (is_boot_loader(prompt))
		return PROMPT_BOOT_LOADER;
	if (!strcmp(prompt, ">"))
		return PROMPT_CONTINUATION;
	size_t last = strlen(prompt) - 1;
	if (last && prompt[last] == '%' && isdigit((uint8_t)prompt[last - 1])) /* A program's progress. */
		return PROMPT_NONE;
	return strchr("#$%>", prompt[last]) ? PROMPT_COMMAND : PROMPT_NONE;
}
