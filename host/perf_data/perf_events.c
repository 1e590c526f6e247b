#include "host/perf_data/perf_events.h"

#include <inttypes.h>

#include "host/recording/event_names.h"

/* An event has an id for each CPU and thread that it was opened on. */
#define MAX_IDS (1U << 19)

bool perf_events_add(struct perf_events *events, struct cursor attributes, struct cursor ids)
{
	size_t size = cursor_left(&attributes);
	if (size < PERF_ATTR_SIZE_VER0 || events->list.count == MAX_EVENTS ||
	    events->by_id.count + cursor_left(&ids) / 8 > MAX_IDS)
		return false;
	struct perf_event *event = must_calloc(1, sizeof(*event));
	event->index = (uint32_t)events->list.count;
	memcpy(&event->attr, attributes.data + attributes.pos, MIN_OF(size, sizeof(event->attr)));
	vec_push(&events->list, event);
	while (cursor_left(&ids) >= 8)
		map_put(&events->by_id, cursor_le64(&ids), 0, event);
	return true;
}

void perf_events_free(struct perf_events *events)
{
	vec_for_each(event, &events->list) {
		free((*event)->name);
		free((*event)->format);
		free(*event);
	}
	vec_free(&events->list);
	map_free(&events->by_id);
}

/* A sample's first words are counted from its start, and the trailer of any other record from its end. */
static uint64_t word_at(const struct perf_record *record, uint64_t fields_before, uint64_t fields_after)
{
	struct cursor cur = record->body;
	cursor_seek(&cur, record->type == PERF_RECORD_SAMPLE
	                          ? 8 * (uint64_t)__builtin_popcountll(fields_before)
	                          : cur.size - 8 * (uint64_t)(1 + __builtin_popcountll(fields_after)));
	return cursor_le64(&cur);
}

/* perf sees to it that all events have their ids in the same place. 0 if there is none. */
static uint64_t id_of(const struct perf_event_attr *attr, const struct perf_record *record)
{
	uint64_t has = attr->sample_type;
	if (record->type != PERF_RECORD_SAMPLE && !attr->sample_id_all)
		return 0;
	if (has & PERF_SAMPLE_IDENTIFIER)
		return word_at(record, 0, 0);
	if (!(has & PERF_SAMPLE_ID))
		return 0;
	return word_at(record, has & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR),
	               has & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
}

struct perf_event *perf_event_of(const struct perf_events *events, const struct perf_record *record)
{
	if (!events->list.count)
		return NULL;
	struct perf_event *first = events->list.items[0];
	uint64_t id = events->list.count > 1 ? id_of(&first->attr, record) : 0;
	struct perf_event *event = id ? map_get(&events->by_id, id, 0) : first;
	return event || record->type == PERF_RECORD_SAMPLE ? event : first;
}

bool perf_record_time(const struct perf_event *event, const struct perf_record *record, uint64_t *time)
{
	uint64_t has = event->attr.sample_type;
	if (!(has & PERF_SAMPLE_TIME) || (record->type != PERF_RECORD_SAMPLE && !event->attr.sample_id_all))
		return false;
	*time = word_at(
		record, has & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID),
		has & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
	if (*time == UINT64_MAX) /* Another way in which perf says "none". */
		*time = 0;
	return true;
}

void perf_event_rename(struct perf_event *event, const char *name)
{
	if (!*name)
		return;
	free(event->name);
	event->name = must_strdup(name);
}

bool perf_event_is_dummy(const struct perf_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

static char *name_from_attributes(const struct perf_event_attr *attr)
{
	const char *generic = event_generic_name(attr->type, attr->config);
	if (generic)
		return must_strdup(generic);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return must_asprintf("tracepoint-%" PRIu64, (uint64_t)attr->config);
	return must_asprintf("event-%u-0x%" PRIx64, attr->type, (uint64_t)attr->config);
}

struct event_info perf_event_describe(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	uint64_t has = attr->sample_type, frequency = attr->freq ? attr->sample_freq : 0;
	if (!event->name)
		event->name = name_from_attributes(attr);
	return (struct event_info){
		.index = event->index,
		.kind = attr->type == PERF_TYPE_TRACEPOINT ? EVENT_TRACEPOINT : EVENT_SAMPLED,
		.name = event->name,
		.perf_type = attr->type,
		.perf_config = attr->config,
		.frequency_asked = frequency,
		.frequency = frequency,
		.period = attr->freq ? 0 : attr->sample_period,
		.stack_mode = has & PERF_SAMPLE_STACK_USER  ? STACK_FULL
		              : has & PERF_SAMPLE_CALLCHAIN ? STACK_CHAIN
		                                            : STACK_NONE,
		.stack_size = has & PERF_SAMPLE_STACK_USER ? attr->sample_stack_user : 0,
		.exact_user_regs = has & PERF_SAMPLE_REGS_USER ? attr->sample_regs_user : 0,
		.intr_regs = has & PERF_SAMPLE_REGS_INTR ? attr->sample_regs_intr : 0,
		.format = has & PERF_SAMPLE_RAW && event->format ? event->format : "",
	};
}
