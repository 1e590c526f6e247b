/* An event's tracefs format, and the fields of its samples. Both come from a recording, and may be hostile.
 */
#pragma once

#include "host/recording/recording.h"

struct event_format;

/* `wants_printing` keeps the format's own way to print a sample, if that is safe to run. */
bool event_format_parse(const char *text, unsigned word_size, bool wants_printing, struct event_format **out,
                        struct error *err);
void event_format_free(struct event_format *format); /* Accepts NULL. */

/* One of the equal elements of a field. False if there is no such field, or the sample is too short. */
bool event_format_number(const struct event_format *format, const struct sample *sample, const char *field,
                         size_t size, size_t index, uint64_t *out);

struct field_string {
	bool is_recorded;
	bool is_fetched;  /* The kernel could read it. */
	bool is_last;     /* No later string was fetched. */
	const char *text; /* Not terminated. */
	size_t length;
};

struct field_string event_format_string(const struct event_format *format, const struct sample *sample,
                                        const char *name);

/* Appends the sample as its format prints it, or else as NAME=VALUE for each field. Nothing is escaped. */
void event_format_print(struct event_format *format, const struct sample *sample, struct buffer *out);
