/* Samples one by one, in the layout of `perf script`. */
#pragma once

#include <stdio.h>

#include "host/profile/consumer.h"

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_TIME = 1 << 4,
	FIELD_PERIOD = 1 << 5,
	FIELD_EVENT = 1 << 6,
	FIELD_IP = 1 << 7,
	FIELD_SYM = 1 << 8,
	FIELD_SYMOFF = 1 << 9,
	FIELD_DSO = 1 << 10,
	FIELD_IREGS = 1 << 11,
	FIELD_UREGS = 1 << 12,
	FIELD_TRACE = 1 << 13,
	FIELD_SRCLINE = 1 << 14,
	/* Not a field: without it, a hit with no stack shows neither its period nor its address. */
	FIELDS_WERE_NAMED = 1 << 30,
};

#define DEFAULT_SCRIPT_FIELDS ((((unsigned)FIELD_IREGS - 1) & ~(unsigned)FIELD_PID) | FIELD_TRACE)

/* Plain names make the whole set; names after + or - edit the default. */
bool script_parse_fields(char *const *names, size_t count, unsigned *fields, struct error *err);

/* Set the first three, and zero the rest. */
struct script {
	FILE *out;
	unsigned fields;
	bool show_task_events;

	struct machine_info machine; /* Of the input that is being read. */
	struct buffer text;          /* Scratch space. */
	struct map frame_lines;      /* Those printed so far, less their addresses; by location. */
};

void script_free(struct script *script);

/* It fails at an event for which a field was not recorded, and when the output cannot be written. */
struct consumer script_consumer(struct script *script);
