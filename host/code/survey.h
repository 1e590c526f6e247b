/* Divides a stretch of code into functions: each starts where the one before it ends. */
#pragma once

#include "host/code/function_map.h"
#include "host/code/sheet.h"

/* It reaches to the next one. */
struct shape_run {
	uint64_t start;
	struct frame_shape shape;
};

/* Both are in order of address. */
struct survey {
	VEC(struct mapped_function) functions;
	VEC(struct shape_run) runs;
};

struct survey_request {
	struct sheet *sheet;
	const struct symbol_table *symbols, *plt;
	bool starts_with_function; /* Else the sheet may start anywhere in one. */
	uint64_t end;              /* No function that starts from here on is needed. */
};

struct survey survey_code(const struct survey_request *request);
void survey_free(struct survey *survey);

const struct mapped_function *survey_function_at(const struct survey *survey,
                                                 uint64_t address); /* Or NULL. */
