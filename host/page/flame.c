#include "host/page/flame.h"

#include <assert.h>
#include <string.h>

#include "host/history/replay.h"
#include "host/page/flame_comparison.h"
#include "host/page/flame_memory.h"
#include "host/page/flame_running.h"
#include "host/page/flame_scope.h"
#include "host/page/flame_timeline.h"
#include "host/wording/header.h"

/* They share one scope, and the last starts the page. */
#define MODEL_SCRIPTS(X) X(text) X(profile) X(model) X(comparison) X(tree) X(search) X(address)
#define GRAPH_SCRIPTS(X) X(controls) X(paint) X(graph) X(picture) X(tooltip) X(header)
#define LIST_SCRIPTS(X) X(table) X(threads) X(calls) X(source)
#define TIME_SCRIPTS(X) X(range) X(activity) X(memory) X(lanes) X(lane_paint) X(selection) X(timeline)
#define SCRIPTS(X) MODEL_SCRIPTS(X) GRAPH_SCRIPTS(X) LIST_SCRIPTS(X) TIME_SCRIPTS(X) X(page)

#define DECLARE(name) extern const char asset_flame_##name##_js_start[];
#define ENTRY(name) asset_flame_##name##_js_start,

SCRIPTS(DECLARE)
extern const char asset_flame_html_start[], asset_flame_css_start[];

/* The page has the same words on the recording as a report, without their comment marks. */
static void write_header(struct json *json, const struct overview *overview, const struct event *event)
{
	AUTO_BUFFER struct buffer header = { 0 };
	describe_header(&header, overview, event);
	AUTO_FREE char *lines = must_strdup(buffer_text(&header));
	char *rest = lines;
	json_begin_array(json, "header", JSON_INLINE);
	for (char *line; (line = strsep(&rest, "\n")) && *line;)
		json_string(json, NULL, line + strspn(line, "# "));
	json_end_array(json);
	bool is_flawed = !overview->file.finished || overview_lost_samples(overview) || overview->throttled ||
	                 (event && event->tally.ends[STACK_COMPLETE] < event->tally.samples);
	json_bool(json, "flawed", is_flawed);
}

static struct flame_naming naming_of(const struct flame_side *side)
{
	struct flame_naming naming = side->naming;
	naming.process_names = &side->data->process_names;
	return naming;
}

static void write_other(struct json *json, const struct flame_side *side, const struct weight *weight,
                        const struct unit *unit)
{
	AUTO_FLAME_DATA struct flame_data data = { .weight = weight, .source = side->data->source };
	const struct consumer view = flame_consumer(&data);
	struct event event = { 0 };
	struct error err; /* The flame consumer cannot fail. */
	vec_for_each(input, &side->history->inputs)
		replay_input(side->history, *input, (struct replay){ weight, side->during }, &event, &view,
		             &err);
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "weight", weight->page_name);
	json_string(json, "unit", unit->symbol);
	flame_data_json(json, &data, &event, HEAP_NOT_MEASURED, naming_of(side));
	json_end_object(json);
	tally_free(&event.tally);
}

static void write_running(struct json *json, const struct flame_side *side)
{
	/* The samples that --dso leaves out have a part of that time too. */
	if (side->overview->filter && side->overview->filter->files.count)
		return;
	AUTO_FLAME_DATA struct flame_data data = { .weight = &weight_wall };
	const struct consumer view = flame_consumer(&data);
	struct event event = { .leader = &event };
	give_running_spans(side->history, side->during, &event, &view);
	json_begin_object(json, "running", JSON_INLINE);
	flame_data_json(json, &data, &event, HEAP_NOT_MEASURED, naming_of(side));
	json_end_object(json);
}

/* The page takes time off the CPU from the wall time. */
static void write_others(struct json *json, const struct flame_side *side)
{
	const struct weight *shown = side->data->weight;
	const struct event *sampled = NULL;
	vec_for_each(input, &side->history->inputs) {
		if (!(*input)->has_switches)
			return;
		if (!sampled)
			sampled = (*input)->sampled;
	}
	json_new_line(json);
	json_begin_array(json, "others", JSON_INLINE);
	if (shown != &weight_wall)
		write_other(json, side, &weight_wall, weight_wall.unit);
	if (shown->is_of_spans && sampled)
		write_other(json, side, &weight_period, period_unit(sampled));
	json_end_array(json);
	json_new_line(json);
	write_running(json, side);
}

static void write_heaps_others(struct json *json, const struct flame_side *side)
{
	json_begin_array(json, "others", JSON_INLINE);
	for (enum heap_measure measure = HEAP_LIVE; measure < HEAP_MEASURE_COUNT; measure++) {
		if (measure == side->data->weight->of_heap)
			continue;
		json_begin_object(json, NULL, JSON_INLINE);
		json_string(json, "weight", heap_weights[measure].page_name);
		json_string(json, "unit", heap_weights[measure].unit->symbol);
		flame_data_json(json, side->data, side->event, measure, naming_of(side));
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_side(struct json *json, const struct flame_side *side)
{
	const struct event *event = side->event;
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "title", side->title);
	json_string(json, "unit", weight_unit(event, side->data->weight)->symbol);
	json_uint(json, "duration", side->overview->duration);
	write_header(json, side->overview, event);
	flame_scope_json(json, side->overview, side->during);
	json_new_line(json);
	flame_data_json(json, side->data, event, side->heap ? side->data->weight->of_heap : HEAP_NOT_MEASURED,
	                naming_of(side));
	json_new_line(json);
	json_string(json, "weight", side->data->weight->page_name);
	if (!side->naming.comparison)
		flame_memory_json(json, side->overview, side->heap);
	else if (side->naming.side == AFTER)
		flame_comparison_json(json, side->naming.comparison);
	if (side->heap) {
		write_heaps_others(json, side);
	} else if (side->history && side->history->inputs.count) {
		write_others(json, side);
		json_new_line(json);
		flame_timeline_json(json, "timeline", side->history, side->during);
	}
	/* After every weight, since each adds its lines. */
	if (side->data->source)
		flame_source_json(json, side->data->source);
	json_end_object(json);
}

/* Copies the markup as far as `marker`, which it must hold, and returns what follows that. */
static const char *copy_until(struct buffer *out, const char *markup, const char *marker)
{
	const char *found = strstr(markup, marker);
	assert(found);
	buffer_bytes(out, markup, (size_t)(found - markup));
	return found + strlen(marker);
}

void flame_page(struct buffer *out, const struct flame_side *sides, size_t count)
{
	static const char *const scripts[] = { SCRIPTS(ENTRY) };
	const char *markup = copy_until(out, asset_flame_html_start, "<!-- style -->");
	buffer_printf(out, "<style>\n%s</style>", asset_flame_css_start);
	markup = copy_until(out, markup, "<!-- scripts -->");
	buffer_printf(out, "<script id=\"data\" type=\"application/json\">");
	struct json json = json_compact(out);
	json_begin_array(&json, NULL, JSON_INLINE);
	for (size_t i = 0; i < count; i++)
		write_side(&json, &sides[i]);
	json_end_array(&json);
	buffer_printf(out, "</script>");
	for (size_t i = 0; i < ARRAY_LEN(scripts); i++)
		buffer_printf(out, "\n<script>\n%s</script>", scripts[i]);
	buffer_printf(out, "%s", markup);
}
