/* A kernel has over 100,000 lines, and a short command spends much of its time on them. So it is one pass. */
#include "host/perf_data/kallsyms_copy.h"

#include <fcntl.h>
#include <string.h>

#include "common/lines.h"
#include "common/parse.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_LINES (8 * MIB)

struct copy_reading {
	struct kernel_symbol_loader loader;
	struct kernel_landmarks *landmarks;
	size_t line_count;
	bool is_table_closed;
};

static bool is_blank(char character)
{
	return character == ' ' || character == '\t' || character == '\r';
}

static char *skip_blanks(char *text)
{
	while (is_blank(*text))
		text++;
	return text;
}

/* Ends the field in place, and moves on to the next. It is empty after the last. */
static char *take_field(char **text)
{
	char *field = *text;
	if (!*field)
		return field;
	char *end = field + strcspn(field, BLANKS);
	*text = skip_blanks(end);
	*end = '\0';
	return field;
}

static uint64_t take_address(char **text)
{
	static const uint8_t one_more[256] = {
		['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
		12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16
	};
	uint64_t address = 0;
	char *next = *text;
	for (unsigned digit; (digit = one_more[(uint8_t)*next]); next++)
		address = address << 4 | (digit - 1);
	*text = next;
	return address;
}

static bool is_named(const char *name, const char *wanted)
{
	return name[0] == wanted[0] && name[1] == wanted[1] && !strcmp(name, wanted);
}

static void note_landmark(struct kernel_landmarks *landmarks, uint64_t address, const char *name)
{
	if (!landmarks->anchor && is_named(name, landmarks->anchor_name))
		landmarks->anchor = address;
	else if (is_named(name, "_etext"))
		landmarks->text_end = address;
	else if (is_named(name, "_edata"))
		landmarks->data_end = address;
}

static bool take_line(void *context, char *line)
{
	struct copy_reading *reading = context;
	if (*line == *BYTE_ORDER_MARK && !strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	line = skip_blanks(line);
	uint64_t address = take_address(&line);
	char *type = skip_blanks(line);
	/* A prompt may have been copied too. */
	if (type == line || !type[0] || !is_blank(type[1]))
		return true;
	line = skip_blanks(type + 1);
	const char *name = take_field(&line);
	char *module = take_field(&line);
	if (!*name)
		return true;
	if (!*module)
		note_landmark(reading->landmarks, address, name);
	if (!reading->is_table_closed)
		reading->is_table_closed =
			!kernel_symbols_add(&reading->loader, address, *type, name, module);
	return ++reading->line_count < MAX_LINES;
}

void kallsyms_copy_read(const char *path, struct kernel_symbols *symbols, struct kernel_landmarks *landmarks)
{
	struct copy_reading reading = { .loader.symbols = symbols, .landmarks = landmarks };
	bool was_read = take_lines(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), take_line, &reading);
	kernel_symbols_finish(symbols, was_read && reading.line_count < MAX_LINES);
}
