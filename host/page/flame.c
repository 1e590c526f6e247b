#include "host/page/flame.h"

#include <assert.h>
#include <string.h>

#include "host/history/replay.h"
#include "host/page/flame_memory.h"
#include "host/page/flame_timeline.h"
#include "host/text/header.h"

/* They share one scope, and the last starts the page. */
#define MODEL_SCRIPTS(X) X(text) X(profile) X(model) X(tree)
#define GRAPH_SCRIPTS(X) X(paint) X(graph) X(tooltip) X(table) X(threads) X(activity) X(memory) X(header)
#define SCRIPTS(X) MODEL_SCRIPTS(X) GRAPH_SCRIPTS(X) X(lanes) X(lane_paint) X(timeline) X(page)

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

static void write_other(struct json *json, const struct flame_side *side, const struct weight *weight,
                        const struct unit *unit)
{
	AUTO_FLAME_DATA struct flame_data data = { .weight = weight };
	const struct consumer view = flame_consumer(&data);
	struct event event = { 0 };
	struct error err; /* The flame consumer cannot fail. */
	vec_for_each(input, &side->history->inputs)
		replay_input(side->history, *input, (struct replay){ weight, side->during }, &event, &view,
		             &err);
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "weight", weight->page_name);
	json_string(json, "unit", unit->symbol);
	flame_data_json(json, &data, &event, HEAP_NOT_MEASURED, (struct flame_naming){ 0 });
	json_end_object(json);
	tally_free(&event.tally);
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
		flame_data_json(json, side->data, side->event, measure, side->naming);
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
	json_new_line(json);
	flame_data_json(json, side->data, event, side->heap ? side->data->weight->of_heap : HEAP_NOT_MEASURED,
	                side->naming);
	json_new_line(json);
	json_string(json, "weight", side->data->weight->page_name);
	if (!side->naming.comparison)
		flame_memory_json(json, side->overview, side->heap);
	if (side->heap) {
		write_heaps_others(json, side);
	} else if (side->history && side->history->inputs.count) {
		write_others(json, side);
		json_new_line(json);
		flame_timeline_json(json, "timeline", side->history, side->during);
	}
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
