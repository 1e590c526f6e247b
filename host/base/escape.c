#include "host/base/escape.h"

#include <string.h>

#include "host/base/alloc.h"

/* The length of the printable UTF-8 character at `text`, or 0. */
static size_t printable_length(const uint8_t *text)
{
	if (text[0] < 0x80)
		return text[0] >= ' ' && text[0] != 0x7f;
	if (text[0] < 0xc2 || text[0] > 0xf4)
		return 0;
	size_t length = 2;
	if (text[0] >= 0xf0)
		length = 4;
	else if (text[0] >= 0xe0)
		length = 3;
	uint32_t code = text[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	/* Below these a character is overlong or, in two bytes, a C1 control. */
	static const uint32_t lowest[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	if (code < lowest[length] || code > 0x10ffff || surrogate)
		return 0;
	return length;
}

/* `exception` is kept although it is not printable, or escaped although it is. */
static void escape(struct buffer *out, const char *text, uint8_t exception)
{
	const uint8_t *run = (const uint8_t *)text, *next = run;
	while (*next) {
		size_t length = printable_length(next);
		if (*next == exception)
			length = !length;
		if (length) {
			next += length;
			continue;
		}
		buffer_bytes(out, run, (size_t)(next - run));
		buffer_printf(out, "\\x%02x", *next);
		run = ++next;
	}
	buffer_bytes(out, run, (size_t)(next - run));
}

void escape_text(struct buffer *out, const char *text)
{
	escape(out, text, 0);
}

void escape_lines(struct buffer *out, const char *text)
{
	escape(out, text, '\n');
}

void escape_output(struct buffer *out, const void *bytes, size_t size)
{
	const char *next = bytes;
	for (size_t i = 0, start = 0; i <= size; i++) {
		if (i < size && !strchr("\t\r\n", next[i]))
			continue;
		AUTO_FREE char *run = must_strndup(i > start ? next + start : "", i - start);
		escape_text(out, run);
		if (i < size && next[i])
			buffer_printf(out, "%c", next[i]);
		else if (i < size)
			buffer_printf(out, "\\x00");
		start = i + 1;
	}
}

void escape_folded(struct buffer *out, const char *text)
{
	escape(out, text, ';');
}
