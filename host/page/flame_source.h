/* The source of a flame graph page: the lines that are on its stacks, a few around each, and no others. */
#pragma once

#include "host/base/intern.h"
#include "host/base/json.h"
#include "host/symbolize/location.h"
#include "host/text/annotate_source.h"

/* Zero it but for `search`, which it frees. It points into the pipeline that made its locations. */
struct flame_source {
	struct source_search search;
	VEC(const struct location *) places; /* One location for each line of a file. */
	struct map place_numbers;
	struct interner paths;
};

/* Numbers the location's line from 1. It is 0 if that is not known. */
uint32_t flame_source_place(struct flame_source *source, const struct location *location);
/* Reads the files, and writes the member "source". assets/flame-source.js describes it. */
void flame_source_json(struct json *json, struct flame_source *source);
void flame_source_free(struct flame_source *source);
#define AUTO_FLAME_SOURCE __attribute__((cleanup(flame_source_free)))
