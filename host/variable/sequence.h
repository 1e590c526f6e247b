/* Elements whose number only a hit tells, and the values that are made of other values. */
#pragma once

#include "host/type/library.h"
#include "host/variable/object.h"

/* Its numbers own no memory, so it may be copied. */
struct count {
	struct probe_value number; /* The count; or for a distance, the end. */
	bool is_distance;
	struct probe_value start, extra;
	uint64_t stride;
};

struct run {
	struct formula start;
	struct count length;
	uint64_t capacity; /* 0 if it is not known. */
};

struct sequence {
	struct type element;
	bool is_text, is_bits;
	struct run run;
	bool has_short_form; /* Then `run` holds only where `is_long` is not 0. */
	struct probe_value is_long;
	struct run short_run;
};

/* Of a LIBRARY_SEQUENCE or a LIBRARY_ARRAY. */
struct sequence sequence_of(const struct probed_file *file, const struct object *object,
                            const struct library_type *library);

/* These return a value with no name, which is unavailable if what it needs is. They take their operands. */
struct probe_value value_missing(const char *marker);
struct probe_value value_constant(uint64_t number);
/* An unsigned number, `offset` bytes into the part of the object that is meant. */
struct probe_value number_in(const struct probed_file *file, struct object object, uint64_t offset,
                             unsigned bit_offset, unsigned bit_count);
struct probe_value value_of_count(const struct count *count);
struct probe_value value_choice(struct probe_value number, uint64_t threshold, struct probe_value if_above,
                                struct probe_value otherwise);

/* How to fetch a buffer. */
struct sequence_window {
	uint64_t stride; /* In bytes; 0 for bits. */
	size_t element_count;
	bool is_text;
	/* Byte by byte. That costs more, but a wider read may lose the last bytes before a fault. */
	bool is_exact;
};

struct probe_value value_buffer(const struct probed_file *file, const struct run *run,
                                struct probe_value element, struct sequence_window window);
/* Makes a buffer show and fetch fewer elements. */
void buffer_value_shorten(struct probe_value *buffer, size_t element_count);
bool kernel_fetches_arrays(const struct probed_file *file);
