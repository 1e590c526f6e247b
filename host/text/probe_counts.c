#include "host/text/probe_counts.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/wording/cells.h"
#include "host/wording/header.h"
#include "host/wording/quality.h"

struct probe_count {
	const char *name, *function;
	uint64_t hits;
};

typedef VEC(struct probe_count) probe_count_list;

static bool is_counted(const struct event *event)
{
	const struct probe_meaning *meaning = event_meaning(event);
	return meaning && meaning->role == ROLE_PLAIN;
}

static int compare_names(const void *left, const void *right)
{
	const struct probe_count *a = left, *b = right;
	return strcmp(a->name, b->name) ?: strcmp(a->function, b->function);
}

static int compare_hits(const void *left, const void *right)
{
	const struct probe_count *a = left, *b = right;
	return COMPARE(b->hits, a->hits) ?: compare_names(a, b);
}

/* A probe's name may stand for several functions, and a function has an event for each of its copies. */
static probe_count_list count_hits(const struct overview *overview)
{
	probe_count_list counts = { 0 };
	vec_for_each(event, &overview->events)
		if (is_counted(*event) && (*event)->passed_samples)
			vec_push(&counts,
			         (struct probe_count){ (*event)->info.name, event_meaning(*event)->function,
			                               (*event)->passed_samples });
	vec_sort(&counts, compare_names);
	size_t kept = 0;
	vec_for_each(count, &counts) {
		if (kept && !compare_names(&counts.items[kept - 1], count))
			counts.items[kept - 1].hits += count->hits;
		else
			counts.items[kept++] = *count;
	}
	counts.count = kept;
	vec_sort(&counts, compare_hits);
	return counts;
}

bool probe_counts_are_the_report(const struct overview *overview)
{
	const struct event *shown = overview_main_event(overview);
	if (!shown || !is_counted(shown))
		return false;
	vec_for_each(event, &overview->events)
		if (is_counted(*event) && (*event)->passed_samples && (*event)->leader != shown)
			return true;
	return false;
}

static void describe_other_hits(struct buffer *out, const struct overview *overview)
{
	vec_for_each(event, &overview->events)
		if (!event_meaning(*event))
			describe_other_event(out, *event);
}

void describe_probe_counts(struct buffer *out, const struct overview *overview, double min_percent)
{
	probe_count_list counts = count_hits(overview);
	uint64_t whole = 0;
	size_t width = strlen("Function"), hidden = 0;
	bool has_own_names = false;
	vec_for_each(count, &counts) {
		whole += count->hits;
		width = column_width(width, count->function);
		has_own_names |= strcmp(count->name, count->function) != 0;
	}
	buffer_printf(out, "# %" PRIu64 " hits of %zu probes", whole, counts.count);
	describe_source(out, overview);
	describe_damage(out, overview);
	describe_other_hits(out, overview);
	describe_quality(out, "# ", overview, &overview->tally);
	buffer_printf(out,
	              "# --event PROBE shows one probe's callers or threads, with --tree or --sort.\n#\n");
	buffer_printf(out, "#  Share       Hits  ");
	if (has_own_names)
		escape_padded(out, "Function", width + 2);
	buffer_printf(out, "Probe\n");
	vec_for_each(count, &counts) {
		if (percent_of(count->hits, whole) < min_percent) {
			hidden++;
			continue;
		}
		buffer_printf(out, " %6.2f%% %10" PRIu64 "  ", percent_of(count->hits, whole), count->hits);
		if (has_own_names)
			escape_padded(out, count->function, width + 2);
		escape_text(out, count->name);
		buffer_printf(out, "\n");
	}
	if (hidden)
		buffer_printf(out, "# Not shown: %zu row%s under %g%%; see --min-percent.\n", hidden,
		              plural(hidden), min_percent);
	vec_free(&counts);
}

void write_probe_counts(struct json *json, const char *key, const struct overview *overview)
{
	probe_count_list counts = count_hits(overview);
	json_begin_array(json, key, JSON_LINES);
	vec_for_each(count, &counts) {
		json_begin_object(json, NULL, JSON_INLINE);
		json_string(json, "name", count->name);
		json_string(json, "function", count->function);
		json_uint(json, "hits", count->hits);
		json_end_object(json);
	}
	json_end_array(json);
	vec_free(&counts);
}
