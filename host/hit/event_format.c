#include "host/hit/event_format.h"

#include <event-parse.h>
#include <inttypes.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "common/child.h"
#include "host/base/alloc.h"
#include "host/hit/print_format.h"
#include "host/variable/value.h"

/* A __data_loc field has 16 bits each for an offset and a length, which libtraceevent does not always check.
 */
#define PADDED_RECORD_SIZE (256 * KIB)

#define REMEMBERED_TRIALS 64

#define PRINT_LABEL "print fmt: "
#define WORD "[A-Za-z_][A-Za-z0-9_]*"
#define FIELD_TYPE "(__(data|rel)_loc (" WORD " )*" WORD "(\\[\\])? |(" WORD " (\\* ?)*)+)"
#define FIELD_LINE                                                                                           \
	"^\tfield:" FIELD_TYPE WORD                                                                          \
	"(\\[[A-Za-z0-9_ +*()]*\\])?;\toffset:[0-9]{1,4};\tsize:[0-9]{1,4};\tsigned:[01];$"

struct event_format {
	struct tep_handle *tep;
	struct tep_event *event;
	uint8_t *padded_record; /* NULL unless the format's own printing is used. */
};

static regex_t field_pattern;

static void compile_field_pattern(void)
{
	if (regcomp(&field_pattern, FIELD_LINE, REG_EXTENDED | REG_NOSUB) != 0)
		abort();
}

static bool is_field_line(const char *line)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, compile_field_pattern);
	return regexec(&field_pattern, line, 0, NULL, 0) == 0;
}

/* libtraceevent trusts its input, so it is given only lines of the shape that a kernel writes. */
static bool copy_fields(const char *text, struct buffer *out)
{
	const char *start = strstr(text, "\nformat:\n");
	if (!start)
		return false;
	buffer_printf(out, "name: event\nID: 0\nformat:\n");
	const char *next = start + strlen("\nformat:\n");
	bool is_sound = true;
	unsigned blank_count = 0; /* One ends the common fields, and one the rest. */
	while (is_sound && *next && strncmp(next, PRINT_LABEL, strlen(PRINT_LABEL))) {
		size_t length = strcspn(next, "\n");
		AUTO_FREE char *line = must_strndup(next, length);
		blank_count += !length;
		is_sound = !length || (blank_count < 2 && length < 256 && is_field_line(line));
		buffer_printf(out, "%s\n", line);
		next += length + (next[length] == '\n');
	}
	return is_sound && blank_count <= 2;
}

/* NULL if libtraceevent makes nothing of it. */
static struct event_format *parse(const char *fields, const char *printing, unsigned word_size)
{
	AUTO_FREE char *text = must_asprintf("%s%s%s", fields, PRINT_LABEL, printing ? printing : "\"\"\n");
	struct event_format *format = must_calloc(1, sizeof(*format));
	tep_set_loglevel(TEP_LOG_NONE);
	format->tep = tep_alloc();
	if (format->tep) {
		tep_set_long_size(format->tep, (int)word_size);
		tep_set_file_bigendian(format->tep, TEP_LITTLE_ENDIAN);
		tep_parse_event(format->tep, text, strlen(text), "recorded");
		format->event = tep_get_first_event(format->tep);
	}
	if (!format->event) {
		event_format_free(format);
		return NULL;
	}
	format->padded_record = printing ? must_calloc(PADDED_RECORD_SIZE, 1) : NULL;
	return format;
}

static bool try_printing(const char *fields, const char *printing, unsigned word_size)
{
	struct event_format *format = parse(fields, printing, word_size);
	if (!format || format->event->flags & (int)TEP_EVENT_FL_FAILED ||
	    !print_format_fits_fields(format->event))
		return false;
	static uint8_t record[MAX_FIELDS_SIZE];
	AUTO_BUFFER struct buffer ignored = { 0 };
	for (int filling = 0; filling <= 0xff; filling += 0xff) {
		memset(record, filling, sizeof(record));
		event_format_print(format,
		                   &(struct sample){ .fields = record, .fields_size = sizeof(record) },
		                   &ignored);
	}
	return true;
}

/* libtraceevent 1.7's parser crashes on some malformed expressions, so a child process meets them first. */
static bool survives_trial(const char *fields, const char *printing, unsigned word_size)
{
	pid_t child = fork();
	if (child == 0) {
		static const int crashes[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
		for (size_t i = 0; i < ARRAY_LEN(crashes); i++)
			signal(crashes[i], SIG_DFL);
		prctl(PR_SET_DUMPABLE, 0);
		setrlimit(RLIMIT_CPU, &(struct rlimit){ 1, 1 });
		close(STDOUT_FILENO);
		close(STDERR_FILENO);
		_exit(!try_printing(fields, printing, word_size));
	}
	return child > 0 && child_wait(child) == 0;
}

/* A trial costs a fork, and recordings that are read together mostly have the same events. One thread only.
 */
static bool is_printable(const char *fields, const char *printing, unsigned word_size)
{
	static char *survivors[REMEMBERED_TRIALS];
	static size_t survivor_count;
	AUTO_FREE char *trial = must_asprintf("%u\n%s%s", word_size, fields, printing);
	for (size_t i = 0; i < REMEMBERED_TRIALS; i++)
		if (survivors[i] && !strcmp(survivors[i], trial))
			return true;
	if (!print_format_is_safe(printing) || !survives_trial(fields, printing, word_size))
		return false;
	char **oldest = &survivors[survivor_count++ % REMEMBERED_TRIALS];
	free(*oldest);
	*oldest = pointer_take(&trial);
	return true;
}

bool event_format_parse(const char *text, unsigned word_size, bool wants_printing, struct event_format **out,
                        struct error *err)
{
	AUTO_BUFFER struct buffer fields = { 0 };
	if (!copy_fields(text, &fields))
		return error_set(err, "its format is damaged");
	const char *label = wants_printing ? strstr(text, "\n" PRINT_LABEL) : NULL;
	const char *printing = label ? label + strlen("\n" PRINT_LABEL) : NULL;
	bool prints = printing && is_printable(buffer_text(&fields), printing, word_size);
	*out = parse(buffer_text(&fields), prints ? printing : NULL, word_size);
	return *out || error_set(err, "its format is damaged");
}

void event_format_free(struct event_format *format)
{
	if (!format)
		return;
	if (format->tep)
		tep_free(format->tep);
	free(format->padded_record);
	free(format);
}

static bool read_element(const struct tep_format_field *field, const struct sample *sample, size_t size,
                         size_t index, uint64_t *out)
{
	if (!field || (index + 1) * size > (size_t)field->size)
		return false;
	struct cursor record = cursor_over(sample->fields, sample->fields_size);
	cursor_seek(&record, (size_t)field->offset + index * size);
	*out = cursor_uint(&record, size);
	return !record.failed;
}

bool event_format_number(const struct event_format *format, const struct sample *sample, const char *field,
                         size_t size, size_t index, uint64_t *out)
{
	return read_element(tep_find_field(format->event, field), sample, size, index, out);
}

static bool read_extent(const struct tep_format_field *field, const struct sample *sample, size_t *start,
                        size_t *length)
{
	uint64_t location;
	if (!field || !(field->flags & TEP_FIELD_IS_DYNAMIC) || !read_element(field, sample, 4, 0, &location))
		return false;
	*start = (location & 0xffff) + (field->flags & TEP_FIELD_IS_RELATIVE ? (size_t)field->offset + 4 : 0);
	*length = location >> 16;
	return true;
}

struct field_string event_format_string(const struct event_format *format, const struct sample *sample,
                                        const char *name)
{
	const struct tep_format_field *field = tep_find_field(format->event, name);
	size_t start, length, later_start, later_length;
	if (!read_extent(field, sample, &start, &length))
		return (struct field_string){ 0 };
	/*
	 * When a pointer on the way to a string faults, some kernels leave all the remaining room as its
	 * length. Then the next string starts at the same place.
	 */
	bool is_last = true;
	for (const struct tep_format_field *later = field->next; later; later = later->next) {
		if (!read_extent(later, sample, &later_start, &later_length))
			continue;
		if (later_start == start)
			length = 0;
		is_last &= !later_length;
	}
	if (!length)
		return (struct field_string){ .is_recorded = true, .is_last = is_last };
	if (start + length > sample->fields_size)
		return (struct field_string){ 0 };
	const char *text = (const char *)sample->fields + start;
	return (struct field_string){ true, true, is_last, text, strnlen(text, length) };
}

static void print_field(const struct event_format *format, const struct tep_format_field *field,
                        const struct sample *sample, struct buffer *out)
{
	size_t size = (size_t)field->size, offset = (size_t)field->offset;
	uint64_t number;
	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		struct field_string string = event_format_string(format, sample, field->name);
		buffer_printf(out, "\"%.*s\"", (int)string.length, string.is_fetched ? string.text : "");
	} else if (offset + size > sample->fields_size) {
		buffer_printf(out, "?");
	} else if (field->flags & TEP_FIELD_IS_STRING) {
		buffer_printf(out, "\"%.*s\"", field->size, (const char *)sample->fields + offset);
	} else if (field->flags & TEP_FIELD_IS_ARRAY || size > 8 ||
	           !read_element(field, sample, size, 0, &number)) {
		for (size_t i = 0; i < size; i++)
			buffer_printf(out, "%02x", sample->fields[offset + i]);
	} else if (field->flags & TEP_FIELD_IS_SIGNED) {
		buffer_printf(out, "%" PRId64, (int64_t)bits_extend(number, 8 * (unsigned)size, true));
	} else {
		buffer_printf(out, field->flags & TEP_FIELD_IS_POINTER ? "0x%" PRIx64 : "%" PRIu64, number);
	}
}

static void print_by_format(struct event_format *format, const struct sample *sample, struct buffer *out)
{
	size_t size = MIN_OF(sample->fields_size, MAX_FIELDS_SIZE);
	memcpy(format->padded_record, sample->fields, size);
	memset(format->padded_record, 0, 2); /* common_type, for the ID that the format was given. */
	struct tep_record record = { .data = format->padded_record, .size = (int)size };
	struct trace_seq text;
	trace_seq_init(&text);
	tep_print_event(format->tep, &text, &record, "%s", TEP_PRINT_INFO);
	buffer_printf(out, "%.*s", (int)text.len, text.buffer);
	trace_seq_destroy(&text);
	memset(format->padded_record, 0, size);
}

void event_format_print(struct event_format *format, const struct sample *sample, struct buffer *out)
{
	if (format->padded_record && sample->fields_size) {
		print_by_format(format, sample, out);
		return;
	}
	for (const struct tep_format_field *field = format->event->format.fields; field;
	     field = field->next) {
		buffer_printf(out, "%s%s=", field == format->event->format.fields ? "" : " ", field->name);
		print_field(format, field, sample, out);
	}
}
