/* docs/reading.md promises these keys. */
#include <inttypes.h>

#include "host/base/escape.h"
#include "host/text/cells.h"
#include "host/text/header.h"
#include "host/text/latency.h"
#include "host/text/report.h"

static void json_weights(struct buffer *out, const struct weights *weights, uint64_t whole)
{
	buffer_printf(out,
	              "\"self\": %" PRIu64 ", \"total\": %" PRIu64 ", \"self_samples\": %" PRIu64
	              ", \"total_samples\": %" PRIu64 ", \"self_percent\": %.4f, \"total_percent\": %.4f}",
	              weights->self, weights->total, weights->self_samples, weights->total_samples,
	              percent_of(weights->self, whole), percent_of(weights->total, whole));
}

static void json_key(struct buffer *out, const struct report *report, const struct stack_node *node,
                     enum sort_key key)
{
	AUTO_BUFFER struct buffer text = { 0 };
	key_text(&text, &report->selection, node, key, false);
	buffer_printf(out, "\"%s\": ", sort_key_names[key]);
	if (key == KEY_PID || key == KEY_TID)
		buffer_printf(out, "%s", buffer_text(&text));
	else
		json_after(out, "",
		           key == KEY_SRCLINE && !node->location->source.file ? NULL : buffer_text(&text));
	buffer_printf(out, ", ");
}

static void json_rows(struct buffer *out, const struct report *report)
{
	vec_for_each(group, &report->groups) {
		buffer_printf(out, "%s\n    {", group == report->groups.items ? "" : ",");
		for (size_t i = 0; i < report->keys.count; i++)
			json_key(out, report, group->example, report->keys.items[i]);
		json_weights(out, &group->weights, report->whole);
	}
	vec_for_each(row, &report->tree.rows) {
		buffer_printf(out, "%s\n    {\"depth\": %zu, \"parent\": ",
		              row == report->tree.rows.items ? "" : ",", row->depth);
		if (row->depth)
			buffer_printf(out, "%zu", row->parent);
		else
			buffer_printf(out, "null");
		json_after(out, ", \"kind\": ", row->kind);
		json_after(out, ", \"name\": ", row->name);
		json_after(out, ", \"dso\": ", row->function ? row->function->file : NULL);
		buffer_printf(out, ", ");
		json_weights(out, &row->weights, report->whole);
	}
}

void describe_report_json(struct buffer *out, const struct report *report, struct calls *calls)
{
	static const char *const views[] = {
		[VIEW_TABLE] = "table", [VIEW_TREE] = "tree", [VIEW_CALLERS] = "callers"
	};
	const struct selection *selection = &report->selection;
	buffer_printf(out, "{\n  \"version\": 1,\n  \"recording\": {");
	describe_samples_json(out, selection->overview, selection->event);
	json_after(out, "},\n  \"unit\": ", unit_name(weight_unit(selection->event, selection->weight)));
	json_after(out, ",\n  \"weight\": ", weight_name(selection->weight));
	buffer_printf(out, ",\n  \"whole\": %" PRIu64 ",\n  \"view\": \"%s\",\n  \"sort\": [", report->whole,
	              views[report->view]);
	for (size_t i = 0; i < report->keys.count; i++)
		json_after(out, i ? ", " : "", sort_key_names[report->keys.items[i]]);
	buffer_printf(out, "],\n  \"hidden\": %zu,\n  \"rows\": [", report->hidden);
	json_rows(out, report);
	buffer_printf(out, "\n  ],\n  \"latency\": ");
	latency_describe_json(out, calls);
	buffer_printf(out, "\n}\n");
}
