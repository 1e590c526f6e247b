/* docs/reading.md promises these keys. */
#include <math.h>

#include "host/text/latency.h"
#include "host/text/probe_counts.h"
#include "host/text/report.h"
#include "host/wording/cells.h"
#include "host/wording/header.h"
#include "host/wording/memory.h"
#include "host/wording/process_shares.h"

static void write_weights(struct json *json, const struct weight_sums *weights, const struct report *report)
{
	const uint64_t whole = report->whole;
	json_uint(json, "self", weights->self);
	json_uint(json, "total", weights->total);
	json_uint(json, "self_samples", weights->self_samples);
	json_uint(json, "total_samples", weights->total_samples);
	json_fixed(json, "self_percent", percent_of(weights->self, whole), 4);
	json_fixed(json, "total_percent", percent_of(weights->total, whole), 4);
	if (!report->selection.heap)
		return;
	json_fixed(json, "self_error", sqrt(weights->self_variance), 0);
	json_fixed(json, "total_error", sqrt(weights->total_variance), 0);
}

static void write_key(struct json *json, const struct report *report, const struct stack_node *node,
                      enum sort_key key)
{
	const char *name = sort_key_names[key];
	if (key == KEY_PID) {
		json_uint(json, name, node->origin->pid);
	} else if (key == KEY_TID) {
		json_uint(json, name, node->origin->tid);
	} else if (key == KEY_CPU) {
		json_uint_or_null(json, name, node->origin->cpu != UNKNOWN_CPU, node->origin->cpu);
	} else if (key == KEY_SRCLINE && !node->location->source.file) {
		json_null(json, name);
	} else {
		AUTO_BUFFER struct buffer text = { 0 };
		key_text(&text, &report->selection, node, key, false);
		json_string(json, name, buffer_text(&text));
	}
}

static void write_rows(struct json *json, const struct report *report)
{
	json_begin_array(json, "rows", JSON_LINES);
	vec_for_each(group, &report->groups) {
		json_begin_object(json, NULL, JSON_INLINE);
		for (size_t i = 0; i < report->keys.count; i++)
			write_key(json, report, group->example, report->keys.items[i]);
		write_weights(json, &group->weights, report);
		json_end_object(json);
	}
	vec_for_each(row, &report->tree.rows) {
		json_begin_object(json, NULL, JSON_INLINE);
		json_uint(json, "depth", row->depth);
		json_uint_or_null(json, "parent", row->depth > 0, row->parent);
		json_string(json, "kind", row->kind);
		json_string(json, "name", row->name);
		json_string(json, "dso", row->function ? row->function->file : NULL);
		write_weights(json, &row->weights, report);
		json_end_object(json);
	}
	json_end_array(json);
}

void describe_report_json(struct buffer *out, const struct report *report, struct calls *calls)
{
	static const char *const views[] = {
		[VIEW_TABLE] = "table", [VIEW_TREE] = "tree", [VIEW_CALLERS] = "callers"
	};
	const struct selection *selection = &report->selection;
	struct json json = json_readable(out);
	begin_view_object(&json, selection->overview, selection->event);
	json_string(&json, "unit", weight_unit(selection->event, selection->weight)->name);
	json_string(&json, "weight", selection->weight->name);
	json_uint(&json, "whole", report->whole);
	json_string(&json, "view", views[report->view]);
	json_begin_array(&json, "sort", JSON_INLINE);
	for (size_t i = 0; i < report->keys.count; i++)
		json_string(&json, NULL, sort_key_names[report->keys.items[i]]);
	json_end_array(&json);
	json_uint(&json, "hidden", report->hidden);
	if (report->starts_with_processes)
		write_process_shares(&json, &report->processes);
	write_memory_members(&json, selection);
	write_rows(&json, report);
	latency_write_json(&json, "latency", calls);
	write_probe_counts(&json, "probes", selection->overview);
	json_end_object(&json);
	json_finish(&json);
}
