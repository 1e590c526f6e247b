#include "host/page/flame.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/page/flame_timeline.h"
#include "host/text/cells.h"
#include "host/text/header.h"

/* They share one scope, and the last starts the page. */
#define MODEL_SCRIPTS(X) X(text) X(profile) X(model) X(tree)
#define GRAPH_SCRIPTS(X) X(paint) X(graph) X(tooltip) X(table) X(threads) X(activity) X(header)
#define SCRIPTS(X) MODEL_SCRIPTS(X) GRAPH_SCRIPTS(X) X(lanes) X(lane_paint) X(timeline) X(page)

#define DECLARE(name) extern const char asset_flame_##name##_js_start[];
#define ENTRY(name) asset_flame_##name##_js_start,

SCRIPTS(DECLARE)
extern const char asset_flame_html_start[], asset_flame_css_start[];

/* The page has the same words on the recording as a report, without their comment marks. */
static void append_header(struct buffer *out, const struct overview *overview, const struct event *event)
{
	AUTO_BUFFER struct buffer header = { 0 };
	describe_header(&header, overview, event);
	AUTO_FREE char *lines = must_strdup(buffer_text(&header));
	char *rest = lines;
	buffer_printf(out, "\"header\":[");
	for (char *line; (line = strsep(&rest, "\n")) && *line;)
		json_after(out, line == lines ? "" : ",", line + strspn(line, "# "));
	bool is_flawed = !overview->file.finished || overview_lost_samples(overview) || overview->throttled ||
	                 (event && event->tally.ends[STACK_COMPLETE] < event->tally.samples);
	buffer_printf(out, "],\"flawed\":%s", json_bool(is_flawed));
}

static const char *const units[] = {
	[UNIT_SAMPLES] = "samples", [UNIT_NANOSECONDS] = "ns", [UNIT_EVENTS] = "events"
};

static const char *switch_name(enum weight weight)
{
	return weight_needs_switches(weight) ? weight_name(weight) : "cpu";
}

static void append_other(struct buffer *out, const char *before, struct replay *replay, enum weight weight,
                         enum weight_unit unit)
{
	AUTO_FLAME_DATA struct flame_data data = { .weight = weight };
	/* The flame consumer cannot fail. */
	replay_again(replay, weight, flame_consumer(&data), replay->err);
	buffer_printf(out, "%s{\"weight\":\"%s\",\"unit\":\"%s\",", before, switch_name(weight), units[unit]);
	flame_data_json(out, &data, &replay->event, (struct flame_naming){ 0 });
	buffer_printf(out, "}");
}

/* The page takes time off the CPU from the wall time. */
static void append_others(struct buffer *out, struct replay *replay, enum weight shown)
{
	const struct event *sampled = NULL;
	vec_for_each(input, &replay->history.inputs) {
		if (!(*input)->has_switches)
			return;
		sampled = sampled ?: (*input)->sampled;
	}
	buffer_printf(out, ",\n\"others\":[");
	if (shown != WEIGHT_WALL)
		append_other(out, "", replay, WEIGHT_WALL, UNIT_NANOSECONDS);
	if (weight_needs_switches(shown) && sampled)
		append_other(out, shown == WEIGHT_WALL ? "" : ",", replay, WEIGHT_PERIOD,
		             weight_unit(sampled, WEIGHT_PERIOD));
	buffer_printf(out, "]");
}

static void append_side(struct buffer *out, const struct flame_side *side)
{
	const struct event *event = shown_event(side->overview);
	json_after(out, "{\"title\":", side->title);
	buffer_printf(out, ",\"unit\":\"%s\",\"duration\":%" PRIu64 ",",
	              units[weight_unit(event, side->data->weight)], side->overview->duration);
	append_header(out, side->overview, event);
	buffer_printf(out, ",\n");
	flame_data_json(out, side->data, event, side->naming);
	buffer_printf(out, ",\n\"weight\":\"%s\"", switch_name(side->data->weight));
	if (side->replay && side->replay->history.inputs.count) {
		append_others(out, side->replay, side->data->weight);
		buffer_printf(out, ",\n\"timeline\":");
		flame_timeline_json(out, &side->replay->history, side->replay->during);
	}
	buffer_printf(out, "}");
}

/* Copies the markup as far as `marker`, which it must hold, and returns what follows that. */
static const char *copy_until(struct buffer *out, const char *markup, const char *marker)
{
	const char *found = strstr(markup, marker);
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
	for (size_t i = 0; i < count; i++) {
		buffer_printf(out, "%s", i ? "," : "[");
		append_side(out, &sides[i]);
	}
	buffer_printf(out, "]</script>");
	for (size_t i = 0; i < ARRAY_LEN(scripts); i++)
		buffer_printf(out, "\n<script>\n%s</script>", scripts[i]);
	buffer_printf(out, "%s", markup);
}
