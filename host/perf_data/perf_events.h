/* The events of a perf.data: their attributes, and which of them a record belongs to. */
#pragma once

#include "common/sample.h"
#include "host/base/map.h"
#include "host/base/vec.h"
#include "host/perf_data/perf_format.h"

struct perf_event {
	uint32_t index;
	struct perf_event_attr attr; /* What an older perf lacks is zero. */
	char *name, *format;         /* NULL until the file gives them. */
	bool is_announced;
};

/* A zeroed one is empty. */
struct perf_events {
	VEC(struct perf_event *) list;
	struct map by_id;
};

/* False if the attributes are too short, or there are too many events or ids. */
bool perf_events_add(struct perf_events *events, struct cursor attributes, struct cursor ids);
void perf_events_free(struct perf_events *events);

/* For a record of the kernel's. NULL if there are no events, or it is a sample of an unknown one. */
struct perf_event *perf_event_of(const struct perf_events *events, const struct perf_record *record);
/* False if the event's records of that type carry no time. It is 0 in those that perf made up. */
bool perf_record_time(const struct perf_event *event, const struct perf_record *record, uint64_t *time);

void perf_event_rename(struct perf_event *event, const char *name);
/* Whether it only serves to collect mappings and tasks. */
bool perf_event_is_dummy(const struct perf_event *event);
/* The result borrows the event's strings. An event without a name gets one from its attributes. */
struct event_info perf_event_describe(struct perf_event *event);
