#include "host/base/fold.h"

#include <string.h>

#define MAX_COLUMNS 100
#define LONGEST_WORD 40
#define HANGING_INDENT 4

size_t count_characters(const char *text, size_t size)
{
	size_t count = 0;
	for (size_t i = 0; i < size; i++)
		count += (text[i] & 0xc0) != 0x80;
	return count;
}

static size_t counted_columns(const char *word, const char *end)
{
	size_t count = count_characters(word, (size_t)(end - word));
	return count > LONGEST_WORD || memchr(word, '/', (size_t)(end - word)) ? 0 : count;
}

static bool is_heading(const char *line)
{
	return line[0] == '#' && line[1] == ' ';
}

/* Whether the line after `end` points at a place in the line before it. */
static bool is_pointed_at(const char *end)
{
	return *end && end[1 + strspn(end + 1, " ")] == '^';
}

static void fold_line(struct buffer *out, const char *line, const char *end)
{
	size_t mark = is_heading(line), indent = mark + strspn(line + mark, " ");
	const char *first = line + indent;
	bool is_table = memmem(first, (size_t)(end - first), "  ", 2);
	if (count_characters(line, (size_t)(end - line)) <= MAX_COLUMNS || is_table || is_pointed_at(end)) {
		buffer_bytes(out, line, (size_t)(end - line));
		return;
	}
	buffer_bytes(out, line, indent);
	size_t used = indent;
	for (const char *word = first, *after; word < end; word = after + 1) {
		after = word + strcspn(word, " \n");
		size_t width = counted_columns(word, after);
		bool starts_sentence = word - first > 2 && word[-2] == '.' && !strchr(". ", word[-3]);
		if (word > first && (starts_sentence || used + 1 + width > MAX_COLUMNS)) {
			used = indent + HANGING_INDENT;
			buffer_printf(out, "\n%s%*s", mark ? "#" : "", (int)(used - mark), "");
		} else if (word > first) {
			buffer_bytes(out, " ", 1);
			used++;
		}
		buffer_bytes(out, word, (size_t)(after - word));
		used += width;
	}
}

static void fold(struct buffer *out, const char *text, bool only_headings)
{
	while (*text) {
		const char *end = text + strcspn(text, "\n");
		if (only_headings && !is_heading(text))
			buffer_bytes(out, text, (size_t)(end - text));
		else
			fold_line(out, text, end);
		if (*end)
			buffer_bytes(out, end++, 1);
		text = end;
	}
}

void fold_lines(struct buffer *out, const char *text)
{
	fold(out, text, false);
}

static void print(FILE *out, const char *text, bool only_headings)
{
	AUTO_BUFFER struct buffer folded = { 0 };
	fold(&folded, text, only_headings);
	fputs(folded.failed ? text : buffer_text(&folded), out);
}

void print_folded(FILE *out, const char *text)
{
	print(out, text, false);
}

void print_view(FILE *out, const char *text)
{
	print(out, text, true);
}
