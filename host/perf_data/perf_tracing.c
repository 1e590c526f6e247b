#include "host/perf_data/perf_tracing.h"

#include <stdio.h>

#define TRACING_MAGIC "\x17\x08\x44tracing"
#define MAX_FORMAT_SIZE (64 * KIB)

static void take_format(struct cursor text, const char *system, struct perf_events *events)
{
	if (text.failed || text.size > MAX_FORMAT_SIZE)
		return;
	AUTO_FREE char *format = must_strndup((const char *)text.data, text.size);
	char name[256], digits[11];
	if (sscanf(format, "name: %255s ID: %10[0-9]", name, digits) != 2)
		return;
	uint64_t id = strtoull(digits, NULL, 10);
	vec_for_each(item, &events->list) {
		struct perf_event *event = *item;
		if (event->attr.type != PERF_TYPE_TRACEPOINT || event->attr.config != id || event->format)
			continue;
		event->format = must_strdup(format);
		if (!event->name)
			event->name = must_asprintf("%.255s:%s", system, name);
	}
}

static void take_system(struct cursor *data, const char *system, struct perf_events *events)
{
	for (uint32_t left = cursor_le32(data); left && !data->failed; left--)
		take_format(cursor_slice(data, cursor_le64(data)), system, events);
}

/* The layout is that of the start of a trace-cmd file, version 6: see trace-cmd.dat.v6(5). */
bool perf_tracing_read(struct cursor data, struct perf_events *events)
{
	const uint8_t *magic = cursor_bytes(&data, strlen(TRACING_MAGIC));
	if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
		return false;
	cursor_string(&data);   /* The version. */
	cursor_bytes(&data, 6); /* The byte order, and the sizes of a long and a page. */
	for (int i = 0; i < 2; i++) {
		cursor_string(&data); /* "header_page", then "header_event". */
		cursor_bytes(&data, cursor_le64(&data));
	}
	take_system(&data, "ftrace", events);
	for (uint32_t left = cursor_le32(&data); left && !data.failed; left--)
		take_system(&data, cursor_string(&data), events);
	return !data.failed;
}
