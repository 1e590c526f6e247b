#include "target/process/jit_map.h"

#include <string.h>

#include "common/checksum.h"
#include "common/io.h"
#include "common/lines.h"

#define MAX_SPANS 2048
#define READ_SIZE (8 * KIB)
/* The rings fill while we read, so a long file is spread over several samples. */
#define READS_AT_A_TIME 32
#define ENDING_SIZE 128
/* A line that has had no newline for so long is whole, unless stdio's buffer holds the rest of it. */
#define SETTLING_TIME (NS_PER_S / 10)
#define STDIO_BLOCK_SIZE 1024

static size_t held_lines;

static void forget_lines(struct jit_map *map, size_t count)
{
	if (count)
		buffer_consume(&map->lines, count * sizeof(struct jit_line));
	held_lines -= count;
	buffer_clear(&map->spans);
}

static size_t line_count(const struct jit_map *map)
{
	return map->lines.size / sizeof(struct jit_line);
}

void jit_map_close(struct jit_map *map)
{
	held_lines -= line_count(map);
	buffer_free(&map->lines);
	buffer_free(&map->spans);
	if (map->fd >= 0)
		close(map->fd);
	*map = (struct jit_map){ .fd = -1 };
}

/* Java writes 0x before a number, and some runtimes write capitals. */
static bool take_field(char **text, uint64_t *value)
{
	char *digits = *text + strspn(*text, " \t");
	size_t length = strcspn(digits, " \t");
	for (size_t i = 0; i < length; i++)
		digits[i] |= digits[i] >= 'A' ? 0x20 : 0;
	char *end = digits + length;
	*text = digits + (strncmp(digits, "0x", 2) ? 0 : 2);
	*value = take_hex(text);
	return length && *end && *text == end + 1;
}

/* Returns the name; or NULL for what is no line of a map. */
static char *parse_line(char *text, struct jit_line *line)
{
	uint64_t size;
	if (!take_field(&text, &line->start) || !take_field(&text, &size) || !size || size > UINT32_MAX ||
	    line->start + size < size)
		return NULL;
	line->size = (uint32_t)size;
	return text + strspn(text, " \t");
}

/* Without its line ending, or the blanks before that. */
static char *read_line(const struct jit_map *map, uint32_t file_offset, char text[JIT_LINE_SIZE])
{
	ssize_t size = pread(map->fd, text, JIT_LINE_SIZE - 1, file_offset);
	text[size > 0 ? size : 0] = '\0';
	char *end = strchrnul(text, '\n');
	while (end > text && (unsigned char)end[-1] <= ' ')
		end--;
	*end = '\0';
	return text;
}

/* How many spans end at or before the address. */
static size_t spans_before(const struct jit_map *map, uint64_t address)
{
	const struct jit_span *spans = (const struct jit_span *)map->spans.data;
	size_t low = 0, high = map->spans.size / sizeof(*spans);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (spans[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void drop_spans_under(struct jit_map *map, const struct jit_line *line)
{
	struct jit_span *spans = (struct jit_span *)map->spans.data;
	size_t count = map->spans.size / sizeof(*spans), first = spans_before(map, line->start), past = first;
	while (past < count && spans[past].start < line->start + line->size)
		past++;
	if (past > first)
		memmove(spans + first, spans + past, (count - past) * sizeof(*spans));
	map->spans.size -= (past - first) * sizeof(*spans);
}

static void add_line(struct jit_map *map, char *text)
{
	struct jit_line line = { .file_offset = map->read_size };
	if (!parse_line(text, &line))
		return;
	drop_spans_under(map, &line);
	/* To lose older lines only loses names, whereas to lose this one could leave a wrong name. */
	if (held_lines >= MAX_JIT_LINES && line_count(map) > 1) {
		map->has_forgotten = true;
		forget_lines(map, line_count(map) / 2);
	}
	buffer_bytes(&map->lines, &line, sizeof(line));
	held_lines += !map->lines.failed;
}

/* False at the end of the file, where a line with no newline may still be being written. */
static bool read_some(struct jit_map *map)
{
	char text[READ_SIZE + 1], *line = text;
	ssize_t size = pread(map->fd, text, READ_SIZE, map->read_size);
	for (char *end; size > 0 && line < text + size; line = end + 1) {
		end = memchr(line, '\n', (size_t)(text + size - line));
		bool is_long = !end && line == text && size == READ_SIZE;
		if (!end && !is_long)
			break;
		end = end ?: text + size - 1;
		*end = '\0';
		if (!map->is_in_long_line)
			add_line(map, line);
		map->is_in_long_line = is_long;
		map->read_size += (uint32_t)(end + 1 - line);
	}
	return size == READ_SIZE;
}

/* Takes a last line that has no newline, and will again if it grows. False if it is too soon to tell. */
static bool settle_last_line(struct jit_map *map, const struct stat *file)
{
	if (map->read_size >= file->st_size || map->is_in_long_line || file->st_size % STDIO_BLOCK_SIZE == 0)
		return true;
	uint64_t written_at = (uint64_t)file->st_mtim.tv_sec * NS_PER_S + (uint64_t)file->st_mtim.tv_nsec;
	if (realtime_ns() < written_at + SETTLING_TIME)
		return false;
	char text[JIT_LINE_SIZE];
	add_line(map, read_line(map, map->read_size, text));
	return true;
}

static uint64_t hash_ending(const struct jit_map *map)
{
	char text[ENDING_SIZE];
	uint32_t wanted = MIN_OF(map->read_size, (uint32_t)ENDING_SIZE);
	ssize_t size = pread(map->fd, text, wanted, map->read_size - wanted);
	return size > 0 ? fnv_update(FNV_START, text, (size_t)size) : 0;
}

bool jit_map_update(struct jit_map *map)
{
	struct stat now;
	if (fstat(map->fd, &now) != 0 || now.st_size > INT32_MAX || map->lines.failed)
		return false;
	if (now.st_size == map->seen.st_size && now.st_mtim.tv_sec == map->seen.st_mtim.tv_sec &&
	    now.st_mtim.tv_nsec == map->seen.st_mtim.tv_nsec)
		return true;
	/* Some runtimes write the whole file anew. */
	if (hash_ending(map) != map->ending_hash) {
		forget_lines(map, line_count(map));
		map->read_size = 0;
		map->is_in_long_line = false;
	}
	bool is_behind = true;
	for (int i = 0; is_behind && i < READS_AT_A_TIME; i++)
		is_behind = read_some(map);
	map->ending_hash = hash_ending(map);
	if (!is_behind && settle_last_line(map, &now))
		map->seen = now;
	return !is_behind && !map->lines.failed;
}

/* From the newest line back to the first that holds the address; those on the way bound its span. */
static struct jit_span search_lines(const struct jit_map *map, uint64_t address)
{
	const struct jit_line *lines = (const struct jit_line *)map->lines.data;
	struct jit_span span = { .end = UINT64_MAX };
	for (size_t i = line_count(map); i-- > 0 && !span.line.size;) {
		uint64_t start = lines[i].start, end = start + lines[i].size;
		if (start <= address && address < end)
			span.line = lines[i];
		if (start <= address)
			span.start = MAX_OF(span.start, end <= address ? end : start);
		if (end > address)
			span.end = MIN_OF(span.end, start > address ? start : end);
	}
	return span;
}

struct jit_span *jit_map_find(struct jit_map *map, uint64_t address)
{
	struct jit_span *spans = (struct jit_span *)map->spans.data;
	size_t count = map->spans.size / sizeof(*spans), place = spans_before(map, address);
	if (place < count && spans[place].start <= address)
		return &spans[place];
	if (count == MAX_SPANS)
		map->spans.size = count = place = 0;
	if (!buffer_reserve(&map->spans, sizeof(*spans)))
		return NULL;
	map->spans.size += sizeof(*spans);
	spans = (struct jit_span *)map->spans.data;
	memmove(spans + place + 1, spans + place, (count - place) * sizeof(*spans));
	spans[place] = search_lines(map, address);
	return &spans[place];
}

const char *jit_map_name(const struct jit_map *map, const struct jit_line *line, char text[JIT_LINE_SIZE])
{
	struct jit_line found;
	const char *name = line->size ? parse_line(read_line(map, line->file_offset, text), &found) : NULL;
	return name && found.start == line->start && found.size == line->size ? name : "";
}
