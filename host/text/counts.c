#include "host/text/counts.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "host/base/escape.h"
#include "host/wording/cells.h"

#define VALUE_WIDTH 18

static const char *const state_names[] = { [COUNT_IS_KNOWN] = "counted",
	                                   [COUNT_IS_UNSUPPORTED] = "not supported",
	                                   [COUNT_IS_FORBIDDEN] = "not permitted",
	                                   [COUNT_NEVER_RAN] = "not counted" };

struct count_table {
	const struct counts *counts;
	bool is_of_interval;
	size_t name_width;
};

static uint64_t elapsed_of(const struct counts *counts, bool is_of_interval)
{
	return counts->elapsed - (is_of_interval ? MIN_OF(counts->elapsed, counts->elapsed_before) : 0);
}

/* Of the hardware event with that config and the same modifiers; 0 if there is none, or if it is not known.
 */
static uint64_t value_beside(const struct count_table *table, const struct counted_event *event,
                             uint64_t config)
{
	vec_for_each(other, &table->counts->events) {
		const struct event_request *request = &other->spec->request;
		if (request->perf_type != PERF_TYPE_HARDWARE || request->perf_config != config ||
		    request->modifiers != event->spec->request.modifiers)
			continue;
		struct event_count count =
			counts_value(table->counts, other, ALL_COUNTERS, table->is_of_interval);
		return count.state == COUNT_IS_KNOWN ? count.value : 0;
	}
	return 0;
}

static void describe_rate(struct buffer *out, double per_second)
{
	static const char *const multiples[] = { "", " thousand", " million", " billion" };
	size_t power = 0;
	for (; per_second >= 1000 && power + 1 < ARRAY_LEN(multiples); power++)
		per_second /= 1000;
	buffer_printf(out, "%.*f%s a second", power ? 2 : 1, per_second, multiples[power]);
}

static void describe_ratio(struct buffer *out, const struct count_table *table,
                           const struct counted_event *event, uint64_t value)
{
	const struct event_request *request = &event->spec->request;
	double elapsed = (double)MAX_OF(elapsed_of(table->counts, table->is_of_interval), 1);
	uint64_t config = request->perf_type == PERF_TYPE_HARDWARE ? request->perf_config : UINT64_MAX, whole;
	if (counted_event_is_time(event))
		buffer_printf(out, "%.2f CPUs", (double)value / elapsed);
	else if (config == PERF_COUNT_HW_INSTRUCTIONS &&
	         (whole = value_beside(table, event, PERF_COUNT_HW_CPU_CYCLES)))
		buffer_printf(out, "%.2f a cycle", (double)value / (double)whole);
	else if (config == PERF_COUNT_HW_BRANCH_MISSES &&
	         (whole = value_beside(table, event, PERF_COUNT_HW_BRANCH_INSTRUCTIONS)))
		buffer_printf(out, "%.2f%% of branches", percent_of(value, whole));
	else if (config == PERF_COUNT_HW_CACHE_MISSES &&
	         (whole = value_beside(table, event, PERF_COUNT_HW_CACHE_REFERENCES)))
		buffer_printf(out, "%.2f%% of references", percent_of(value, whole));
	else
		describe_rate(out, (double)value * (double)NS_PER_S / elapsed);
}

static void describe_value(struct buffer *out, const struct count_table *table,
                           const struct counted_event *event, struct event_count count)
{
	if (table->is_of_interval)
		buffer_printf(out, "%9.3f s", (double)table->counts->elapsed / (double)NS_PER_S);
	if (count.state != COUNT_IS_KNOWN)
		buffer_printf(out, "%*s  ", VALUE_WIDTH, state_names[count.state]);
	else if (counted_event_is_time(event))
		buffer_printf(out, "%*.2f ms  ", VALUE_WIDTH - 3, (double)count.value / (double)NS_PER_MS);
	else
		buffer_printf(out, "%*" PRIu64 "  ", VALUE_WIDTH, count.value);
}

static void describe_count(struct buffer *out, const struct count_table *table,
                           const struct counted_event *event)
{
	struct event_count count = counts_value(table->counts, event, ALL_COUNTERS, table->is_of_interval);
	describe_value(out, table, event, count);
	if (count.state == COUNT_IS_KNOWN) {
		escape_padded(out, event->spec->name, table->name_width + 2);
		describe_ratio(out, table, event, count.value);
		if (count.lacks_kernel)
			buffer_printf(out, "; user code only");
		if (count.is_scaled || count.running_share < 0.995)
			buffer_printf(out, "; %scounted for %.1f%% of the time",
			              count.is_scaled ? "scaled up, as it " : "", 100 * count.running_share);
	} else {
		escape_text(out, event->spec->name);
	}
	buffer_printf(out, "\n");
	for (size_t i = 0;
	     event->counter_count > 1 && count.state != COUNT_IS_UNSUPPORTED && i < event->counter_count;
	     i++) {
		describe_value(out, table, event,
		               counts_value(table->counts, event, i, table->is_of_interval));
		buffer_printf(out, "  on ");
		escape_text(out, table->counts->counters.items[event->first_counter + i].core_kind);
		buffer_printf(out, "\n");
	}
}

static void describe_table(struct buffer *out, const struct counts *counts, bool is_of_interval)
{
	struct count_table table = { counts, is_of_interval, 0 };
	vec_for_each(event, &counts->events)
		table.name_width = column_width(table.name_width, event->spec->name);
	vec_for_each(event, &counts->events)
		describe_count(out, &table, event);
}

void describe_counts(struct buffer *out, const struct counts *counts, const char *board)
{
	bool lacks_kernel = false, never_ran = false;
	vec_for_each(event, &counts->events) {
		struct event_count count = counts_value(counts, event, ALL_COUNTERS, false);
		lacks_kernel |= count.lacks_kernel;
		never_ran |= count.state == COUNT_NEVER_RAN;
	}
	buffer_printf(out, "# Counts from %s on ", fine_duration(counts->elapsed).text);
	escape_text(out, board);
	buffer_printf(out, ".\n");
	if (lacks_kernel)
		buffer_printf(
			out,
			"# Counting in the kernel needs root, or kernel.perf_event_paranoid at most 1.\n");
	if (never_ran)
		buffer_printf(
			out,
			"# Some events never got one of the CPU's counters. Count fewer, or for longer.\n");
	describe_table(out, counts, false);
}

void describe_interval_counts(struct buffer *out, const struct counts *counts)
{
	describe_table(out, counts, true);
}

static void write_count(struct json *json, struct event_count count)
{
	json_uint_or_null(json, "value", count.state == COUNT_IS_KNOWN, count.value);
	json_string(json, "state", state_names[count.state]);
	json_uint_or_null(json, "raw_value", count.state == COUNT_IS_KNOWN, count.raw_value);
	json_bool(json, "is_scaled", count.is_scaled);
	json_fixed(json, "running_percent", count.state == COUNT_IS_KNOWN ? 100 * count.running_share : 0, 2);
}

void write_counts(struct json *json, const struct counts *counts, bool is_of_interval)
{
	json_uint(json, "elapsed_ns", elapsed_of(counts, is_of_interval));
	json_begin_array(json, "counts", JSON_LINES);
	vec_for_each(event, &counts->events) {
		struct event_count count = counts_value(counts, event, ALL_COUNTERS, is_of_interval);
		json_begin_object(json, NULL, JSON_INLINE);
		json_string(json, "event", event->spec->name);
		write_count(json, count);
		json_string(json, "unit", counted_event_is_time(event) ? "nanoseconds" : "events");
		json_bool(json, "is_user_only", count.lacks_kernel);
		json_begin_array(json, "cores", JSON_INLINE);
		for (size_t i = 0; event->counter_count > 1 && i < event->counter_count; i++) {
			json_begin_object(json, NULL, JSON_INLINE);
			json_string(json, "pmu", counts->counters.items[event->first_counter + i].core_kind);
			write_count(json, counts_value(counts, event, i, is_of_interval));
			json_end_object(json);
		}
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}
