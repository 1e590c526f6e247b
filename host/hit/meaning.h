/* A probe's values on their way to the kernel, and into and out of a recording. */
#pragma once

#include "host/variable/value.h"

enum probe_role {
	ROLE_PLAIN,
	ROLE_LATENCY_ENTRY,
	ROLE_LATENCY_RETURN
};

/* What is needed to read a probe's hits. It travels in the recording, as the event's note. */
struct probe_meaning {
	enum probe_role role;
	char *function;
	value_list values;
	char *condition; /* Its text, or NULL. */
	value_list condition_variables;
	/* For --latency: the agent paired the calls, and a return's fields end with the duration. */
	bool is_paired_by_agent;
};

/*
 * Where the fetches pass a limit of the kernel's, shortens what the buffers and lists show. If that is not
 * enough, makes markers of the last values that have operands. Plain values, and the condition's, stay.
 */
void meaning_fit(struct probe_meaning *meaning, const struct register_table *registers);

/*
 * Appends the arguments of the uprobe_events line, each after a blank: those for the values and the
 * condition's variables, and those that reveal a fault. Fails if they pass one of the kernel's limits.
 */
bool meaning_fetch_arguments(const struct probe_meaning *meaning, const struct register_table *registers,
                             struct buffer *out, struct error *err);

/* docs/internals/format.md specifies the note. What is read back has no registers or offsets, which reading
 * does not need. */
void meaning_write(struct buffer *note, const struct probe_meaning *meaning);
bool meaning_read(struct cursor note, struct probe_meaning *meaning); /* Free it even after a failure. */
void meaning_free(struct probe_meaning *meaning);
