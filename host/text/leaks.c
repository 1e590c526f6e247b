#include "host/text/leaks.h"

#include <inttypes.h>
#include <math.h>

#include "host/base/escape.h"
#include "host/heap/leaks.h"
#include "host/wording/cells.h"
#include "host/wording/header.h"
#include "host/wording/memory.h"

#define MOST_CALLERS 7
#define INDENT 37

static const struct {
	const char *key, *title;
	size_t most_rows;
} sections[] = {
	[TREND_GROWING] = { "leaks", "Growing", 20 },
	[TREND_UNSURE] = { "unsure", "Perhaps growing. Record for longer, or lower --heap-interval", 5 },
	[TREND_SETTLED] = { "settled", "The largest that do not keep growing", 5 },
};

static void describe_location(struct buffer *out, const struct location *location)
{
	escape_text(out, location->function->name);
	buffer_printf(out, "  ");
	escape_text(out, short_file_name(location->source.file ?: location->function->file));
	if (location->source.file)
		buffer_printf(out, ":%u", location->source.line);
	buffer_printf(out, "\n");
}

static void describe_site(struct buffer *out, const struct heap_trend *trend, size_t most_callers)
{
	const struct stack_node *node = trend->example->stack;
	if (node->caller)
		describe_location(out, node->location);
	else
		buffer_printf(out, "[unknown]\n");
	for (size_t i = 0; i < most_callers && node->caller && (node = node->caller)->caller; i++) {
		buffer_printf(out, "%*s< ", INDENT, "");
		describe_location(out, node->location);
	}
	buffer_printf(out, "%*sin ", INDENT, "");
	escape_text(out, node->origin->comm);
	buffer_printf(out, " (pid %" PRIu32 ")", node->origin->pid);
	if (trend->stack_count > 1)
		buffer_printf(out, ", with %zu smaller stack%s", trend->stack_count - 1,
		              plural(trend->stack_count - 1));
	if (cut_reason(node->origin->end))
		buffer_printf(out, ", cut: %s", cut_reason(node->origin->end));
	buffer_printf(out, "\n");
}

static struct human_text rate_text(double rate)
{
	struct human_text out;
	bool is_slow = rate < KIB;
	snprintf(out.text, sizeof(out.text), "%.20s/%s",
	         human_size((uint64_t)fmin(rate * (is_slow ? 3600 : 1), 0x1p63)).text, is_slow ? "h" : "s");
	return out;
}

static void describe_trend(struct buffer *out, const struct heap_trend *trend)
{
	bool is_settled = trend->verdict == TREND_SETTLED;
	struct human_text error = is_settled ? error_text(trend->live.variance, (double)trend->live.bytes)
	                                     : error_text(trend->rate_error * trend->rate_error, trend->rate);
	buffer_printf(out, "%13s %11s %*s  ",
	              (is_settled ? human_duration(trend->settled_at) : rate_text(trend->rate)).text,
	              human_size((uint64_t)trend->live.bytes).text, *error.text ? 8 : 7, error.text);
	describe_site(out, trend, is_settled ? 2 : MOST_CALLERS);
}

static void describe_section(struct buffer *out, const trend_list *trends, enum trend_verdict verdict)
{
	size_t count = 0;
	vec_for_each(trend, trends) {
		if (trend->verdict != verdict || count++ >= sections[verdict].most_rows)
			continue;
		if (count == 1)
			buffer_printf(out, "#\n# %s:\n# %11s %11s %7s  Call site, and its callers\n",
			              sections[verdict].title,
			              verdict == TREND_SETTLED ? "Full after" : "Rate", "Live", "Error");
		describe_trend(out, trend);
	}
	if (!count && verdict == TREND_GROWING)
		buffer_printf(out, "#\n# No call site's live memory keeps growing.\n");
	if (count > sections[verdict].most_rows && verdict != TREND_SETTLED)
		buffer_printf(out, "# Not shown: %zu slower. --json has them all.\n",
		              count - sections[verdict].most_rows);
}

void describe_leaks(struct buffer *out, const struct selection *selection)
{
	trend_list trends = heap_trends(selection->heap);
	describe_selection_header(out, selection);
	for (size_t verdict = 0; verdict < ARRAY_LEN(sections); verdict++)
		describe_section(out, &trends, (enum trend_verdict)verdict);
	vec_free(&trends);
}

static void write_location(struct json *json, const struct location *location)
{
	json_string(json, "function", location ? location->function->name : NULL);
	json_string(json, "dso", location ? location->function->file : NULL);
	json_string(json, "file", location ? location->source.file : NULL);
	json_uint_or_null(json, "line", location && location->source.file,
	                  location ? location->source.line : 0);
}

static void write_trend(struct json *json, const struct heap_trend *trend)
{
	const struct stack_node *stack = trend->example->stack;
	json_begin_object(json, NULL, JSON_INLINE);
	write_location(json, stack->location);
	json_uint(json, "pid", stack->origin->pid);
	json_string(json, "comm", stack->origin->comm);
	json_int(json, "live", trend->live.bytes);
	json_fixed(json, "live_error", sqrt(fmax(trend->live.variance, 0)), 0);
	if (trend->verdict == TREND_SETTLED) {
		json_seconds(json, "full_after", trend->settled_at);
	} else {
		json_fixed(json, "bytes_per_second", trend->rate, 1);
		json_fixed(json, "rate_error", trend->rate_error, 1);
	}
	json_uint(json, "stacks", trend->stack_count);
	json_string(json, "cut", cut_reason(stack->origin->end));
	json_begin_array(json, "callers", JSON_HANGING);
	for (const struct stack_node *node = stack->caller; node && node->caller; node = node->caller) {
		json_begin_object(json, NULL, JSON_INLINE);
		write_location(json, node->location);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

void describe_leaks_json(struct buffer *out, const struct selection *selection)
{
	trend_list trends = heap_trends(selection->heap);
	struct json json = json_readable(out);
	begin_view_object(&json, selection->overview, selection->event);
	write_memory_members(&json, selection);
	for (size_t verdict = 0; verdict < ARRAY_LEN(sections); verdict++) {
		json_begin_array(&json, sections[verdict].key, JSON_LINES);
		vec_for_each(trend, &trends)
			if (trend->verdict == verdict)
				write_trend(&json, trend);
		json_end_array(&json);
	}
	json_end_object(&json);
	json_finish(&json);
	vec_free(&trends);
}
