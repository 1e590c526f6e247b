/*
 * What a flame graph page knows of one recording: samples summed by stack, thread and time.
 * Times are exact to a microsecond until there are very many samples, and then fall into at most 500 bins.
 * A stretch of time, such as a wait, keeps its start and length, unless it is among the shortest of very
 * many.
 */
#pragma once

#include "host/base/json.h"
#include "host/page/flame_source.h"
#include "host/profile/comparison.h"

/* Zero it but for `weight` and `source`. It points into the pipeline that fed it. */
struct flame_data {
	const struct weight *weight;
	struct flame_source *source; /* NULL unless frames keep their lines. */
	struct map process_names;    /* By board and pid. */
	struct map events;           /* What is collected of each, by its leader and the heap's measure. */
};

struct consumer flame_consumer(struct flame_data *data);
void flame_data_free(struct flame_data *data);
#define AUTO_FLAME_DATA __attribute__((cleanup(flame_data_free)))

/* With a comparison, functions get the names under which it matches those of that side. */
struct flame_naming {
	struct comparison *comparison;
	int side;
	const struct map *process_names; /* Those of the flame_data that saw the recording; or NULL. */
};

/* Writes the members of a JSON object that hold the samples of `event`, which may be NULL.
 * assets/flame-profile.js describes them. */
void flame_data_json(struct json *json, struct flame_data *data, const struct event *event,
                     enum heap_measure measure, struct flame_naming naming);
