#include "host/page/flame_scope.h"

#include <inttypes.h>
#include <time.h>

static void add_seconds(struct buffer *out, uint64_t ns)
{
	uint64_t fraction = ns % NS_PER_S;
	int digits = 9;
	buffer_printf(out, "%" PRIu64, ns / NS_PER_S);
	if (!fraction)
		return;
	for (; fraction % 10 == 0; digits--)
		fraction /= 10;
	buffer_printf(out, ".%0*" PRIu64, digits, fraction);
}

static void add_bound(struct buffer *out, struct time_bound bound)
{
	const uint64_t minutes = bound.ns / NS_PER_S / 60, rest = bound.ns - minutes * 60 * NS_PER_S;
	switch (bound.kind) {
	case TIME_OPEN:
		break;
	case TIME_MONOTONIC:
		add_seconds(out, bound.ns);
		break;
	case TIME_FROM_START:
		buffer_printf(out, "+");
		add_seconds(out, bound.ns);
		buffer_printf(out, "s");
		break;
	case TIME_OF_DAY:
		buffer_printf(out, "%02" PRIu64 ":%02" PRIu64 ":%s", minutes / 60, minutes % 60,
		              rest < 10 * NS_PER_S ? "0" : "");
		add_seconds(out, rest);
		break;
	}
}

/* Writes nothing if `value` is empty, and empties it. */
static void write_option(struct json *json, const char *name, struct buffer *value)
{
	if (!value->size)
		return;
	AUTO_FREE char *text = must_asprintf("--%s %s", name, buffer_text(value));
	json_string(json, NULL, text);
	buffer_clear(value);
}

static void write_numbers(struct json *json, const char *name, const uint32_t *numbers, size_t count)
{
	AUTO_BUFFER struct buffer value = { 0 };
	for (size_t i = 0; i < count; i++)
		buffer_printf(&value, "%s%" PRIu32, i ? "," : "", numbers[i]);
	write_option(json, name, &value);
}

static void write_names(struct json *json, const char *name, char *const *names, size_t count)
{
	AUTO_BUFFER struct buffer value = { 0 };
	for (size_t i = 0; i < count; i++)
		buffer_printf(&value, "%s%s", i ? "," : "", names[i]);
	write_option(json, name, &value);
}

static void write_filter(struct json *json, const struct filter *filter)
{
	write_numbers(json, "pid", filter->pids.items, filter->pids.count);
	write_numbers(json, "tid", filter->tids.items, filter->tids.count);
	write_names(json, "comm", filter->comms.items, filter->comms.count);
	write_numbers(json, "cpu", filter->cpus.items, filter->cpus.count);
	write_names(json, "dso", filter->files.items, filter->files.count);
	write_names(json, "event", &filter->event, filter->event != NULL);
	if (filter->from.kind == TIME_OPEN && filter->to.kind == TIME_OPEN)
		return;
	AUTO_BUFFER struct buffer value = { 0 };
	add_bound(&value, filter->from);
	buffer_printf(&value, ",");
	add_bound(&value, filter->to);
	write_option(json, "time", &value);
}

static void write_call_choice(struct json *json, struct call_choice during)
{
	AUTO_BUFFER struct buffer value = { 0 };
	buffer_printf(&value, "%s", during.function ?: "");
	write_option(json, "during", &value);
	if (!during.slower_than)
		return;
	add_seconds(&value, during.slower_than);
	buffer_printf(&value, "s");
	write_option(json, "slower-than", &value);
}

/* The time of day is in this machine's zone, as --time has it. */
static void write_clock(struct json *json, const struct overview *overview)
{
	if (overview->inputs.count) {
		json_null(json, "clock");
		return;
	}
	time_t start = (time_t)(overview->start_realtime / NS_PER_S);
	struct tm local = { 0 };
	localtime_r(&start, &local);
	int seconds = local.tm_hour * 3600 + local.tm_min * 60 + local.tm_sec;
	json_begin_object(json, "clock", JSON_INLINE);
	json_uint(json, "monotonic", overview->start);
	json_uint(json, "ofDay", (uint64_t)seconds * NS_PER_S + overview->start_realtime % NS_PER_S);
	json_end_object(json);
}

void flame_scope_json(struct json *json, const struct overview *overview, struct call_choice during)
{
	json_begin_array(json, "filters", JSON_INLINE);
	if (overview->filter)
		write_filter(json, overview->filter);
	write_call_choice(json, during);
	json_end_array(json);
	write_clock(json, overview);
}
