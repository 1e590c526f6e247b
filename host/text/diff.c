#include "host/text/diff.h"

#include <stdio.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/wording/cells.h"
#include "host/wording/header.h"
#include "host/wording/quality.h"

#define SEVERAL_MODULES "[several]"

const char *const basis_names[] = {
	[BASIS_RUN] = "run", [BASIS_SECOND] = "second", [BASIS_SHARE] = "share", NULL
};

static const char *const side_names[SIDE_COUNT] = { [BEFORE] = "before", [AFTER] = "after" };

static const struct unit *unit_of(const struct comparison *comparison)
{
	return weight_unit(comparison->sides[BEFORE].event, comparison->weight);
}

static double share_of(const struct comparison *comparison, const struct change *change, int side)
{
	return percent_of(change->weight[side], comparison->whole.weight[side]);
}

static struct human_text amount_text(const struct comparison *comparison, double amount)
{
	struct human_text out;
	if (comparison->basis == BASIS_SHARE)
		snprintf(out.text, sizeof(out.text), "%.2f%%", 100 * amount);
	else if (unit_of(comparison)->compared_text)
		out = unit_of(comparison)->compared_text(amount);
	else if (amount >= 1e9)
		snprintf(out.text, sizeof(out.text), "%.3e", amount);
	else if (comparison->basis == BASIS_SECOND && amount < 1e6)
		snprintf(out.text, sizeof(out.text), "%.1f", amount);
	else
		snprintf(out.text, sizeof(out.text), "%.0f", amount);
	return out;
}

static struct human_text change_text(const struct change *change)
{
	struct human_text out;
	const char *mark = change->is_beyond_noise ? "" : "~";
	double percent = change_percent(change);
	if (!change->weight[BEFORE] || !change->weight[AFTER])
		snprintf(out.text, sizeof(out.text), "%s%s", mark, change->weight[AFTER] ? "new" : "gone");
	else
		snprintf(out.text, sizeof(out.text), "%s%+.*f%%", mark, percent < 1000, percent);
	return out;
}

static const char *verdict(const struct comparison *comparison, const struct compared_function *function)
{
	return change_verdict(comparison, deciding_change(function));
}

static void describe_run(struct buffer *out, const char *title, const struct compared_side *run,
                         const struct weight *weight)
{
	buffer_printf(out, "# %s is ", title);
	escape_text(out, run->path);
	buffer_printf(out, ":\n#   ");
	describe_selection(out,
	                   &(struct selection){ run->overview, run->profile, run->event, .weight = weight });
	if (!run->overview->file.finished)
		buffer_printf(out, "#   The file is cut short or damaged, so its amounts are too low.\n");
	if (!weight->is_of_spans && (overview_lost_samples(run->overview) || run->overview->throttled))
		buffer_printf(out, "#   Samples are missing, so its amounts are too low.\n");
}

static void describe_side(struct buffer *out, const char *title, const struct comparison *comparison,
                          int side)
{
	size_t count = comparison->runs[side].count;
	for (size_t i = 0; i < count; i++) {
		const struct compared_side *run = &comparison->runs[side].items[i];
		AUTO_FREE char *numbered = must_asprintf("%s, run %zu of %zu,", title, i + 1, count);
		describe_run(out, count > 1 ? numbered : title, run, comparison->weight);
		if (i == comparison->typical_run[side])
			describe_quality(out, "#   ", run->overview, &run->event->tally);
	}
}

static void describe_whole(struct buffer *out, const struct comparison *comparison)
{
	const struct change *whole = &comparison->whole;
	if (comparison->basis == BASIS_SHARE) {
		buffer_printf(
			out,
			"# Shares are compared: when one grows, the others fall without getting faster.\n");
		return;
	}
	struct human_text change = change_text(whole);
	buffer_printf(out, "# Total%s: %s before, %s after: %s%s.\n",
	              comparison->basis == BASIS_SECOND ? " per second" : "",
	              amount_text(comparison, whole->amount[BEFORE]).text,
	              amount_text(comparison, whole->amount[AFTER]).text, change.text + (*change.text == '~'),
	              whole->is_beyond_noise ? "" : ", which is within noise");
	bool some_grew = false, some_fell = false;
	vec_for_each(function, &comparison->functions) {
		some_grew |= change_exceeds(&function->self, 0);
		some_fell |= function->self.is_beyond_noise && change_percent(&function->self) < 0;
	}
	if (whole->is_beyond_noise)
		buffer_printf(out, "# The total changed, so shares move even where a function did not. "
		                   "Verdicts use amounts.\n");
	else if (some_grew && some_fell && !comparison->weight->is_uneven)
		buffer_printf(out,
		              "# If the program is never idle, some functions may have fallen only because "
		              "others grew.\n");
	if (comparison->basis == BASIS_RUN)
		buffer_printf(out, "# This assumes that every run did the same work. If not, see --per.\n");
}

static void describe_change(struct buffer *out, const struct comparison *comparison,
                            const struct change *change)
{
	if (!change->weight[BEFORE] && !change->weight[AFTER]) {
		buffer_printf(out, " %10s %10s %8s", "-", "-", "");
		return;
	}
	buffer_printf(out, " %10s %10s %8s", amount_text(comparison, change->amount[BEFORE]).text,
	              amount_text(comparison, change->amount[AFTER]).text, change_text(change).text);
}

static bool is_shown(const struct comparison *comparison, const struct compared_function *function,
                     double min_percent)
{
	return function->self.is_beyond_noise || function->total.is_beyond_noise ||
	       share_of(comparison, &function->total, BEFORE) >= min_percent ||
	       share_of(comparison, &function->total, AFTER) >= min_percent;
}

void describe_diff(struct buffer *out, const struct comparison *comparison, double min_percent)
{
	describe_side(out, "BEFORE", comparison, BEFORE);
	describe_side(out, "AFTER", comparison, AFTER);
	describe_whole(out, comparison);
	if (comparison_has_several_runs(comparison))
		buffer_printf(
			out,
			"# Amounts are means. ~ marks a change within the noise of sampling and between runs.\n");
	else
		buffer_printf(
			out,
			"# ~ marks a change within sampling noise. For noise between runs, see --before.\n");
	size_t width = strlen("Module"), hidden = 0;
	vec_for_each(function, &comparison->functions)
		if (is_shown(comparison, function, min_percent))
			width = column_width(width, function->module ?: SEVERAL_MODULES);
	buffer_printf(
		out,
		"#\n#         ------------ Self -----------  - Self share -  ----------- Total -----------\n"
		"# Verdict    Before      After   Change  Before   After     Before      After   Change  "
		"%-*s  Function\n",
		(int)width, "Module");
	vec_for_each(function, &comparison->functions) {
		if (!is_shown(comparison, function, min_percent)) {
			hidden++;
			continue;
		}
		buffer_printf(out, "  %-6s", verdict(comparison, function));
		describe_change(out, comparison, &function->self);
		buffer_printf(out, " %6.1f%% %6.1f%%", share_of(comparison, &function->self, BEFORE),
		              share_of(comparison, &function->self, AFTER));
		describe_change(out, comparison, &function->total);
		buffer_printf(out, "  ");
		escape_padded(out, function->module ?: SEVERAL_MODULES, width + 2);
		escape_text(out, function->name);
		buffer_printf(out, "\n");
	}
	if (hidden)
		buffer_printf(out, "# Not shown: %zu within noise and under %g%%. See --min-percent.\n",
		              hidden, min_percent);
}

void describe_growth(struct buffer *out, const struct comparison *comparison, const struct change *change)
{
	buffer_printf(out, "%s, from %s to %s", change_text(change).text,
	              amount_text(comparison, change->amount[BEFORE]).text,
	              amount_text(comparison, change->amount[AFTER]).text);
}

size_t describe_regressions(struct buffer *out, const struct comparison *comparison,
                            const struct fail_limits *gate)
{
	size_t count = 0;
	vec_for_each(function, &comparison->functions) {
		const struct change *change = gate_failing_change(gate, comparison, function);
		if (!change)
			continue;
		count++;
		buffer_printf(out, "  ");
		escape_text(out, function->name);
		buffer_printf(out, ": %s ", change == &function->self ? "self" : "total");
		describe_growth(out, comparison, change);
		buffer_printf(out, "\n");
	}
	return count;
}

static void write_change(struct json *json, const char *key, const struct comparison *comparison,
                         const struct change *change)
{
	json_begin_object(json, key, JSON_INLINE);
	for (int side = 0; side < SIDE_COUNT; side++) {
		json_begin_object(json, side_names[side], JSON_INLINE);
		json_uint(json, "weight", change->weight[side]);
		json_uint(json, "samples", change->samples[side]);
		json_fixed(json, "percent", share_of(comparison, change, side), 4);
		json_significant(json, "amount", change->amount[side], 15);
		json_end_object(json);
	}
	json_fixed(json, "change_percent", change_percent(change), 4);
	json_significant(json, "p_value", change->p_value, 6);
	json_significant(json, "p_limit", change->p_limit, 6);
	json_string(json, "verdict", change_verdict(comparison, change));
	json_end_object(json);
}

static void write_function(struct json *json, const struct comparison *comparison,
                           const struct compared_function *function, const struct fail_limits *gate)
{
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "sym", function->name);
	json_string(json, "module", function->module);
	json_bool(json, "kernel", function->is_kernel);
	json_string(json, "verdict", verdict(comparison, function));
	json_bool(json, "fails", gate_failing_change(gate, comparison, function));
	write_change(json, "self", comparison, &function->self);
	write_change(json, "total", comparison, &function->total);
	json_end_object(json);
}

void describe_diff_json(struct buffer *out, const struct comparison *comparison,
                        const struct fail_limits *gate)
{
	struct json json = json_readable(out);
	json_begin_object(&json, NULL, JSON_LINES);
	json_uint(&json, "version", 1);
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct compared_side *shown = &comparison->sides[side];
		json_begin_object(&json, side_names[side], JSON_INLINE);
		json_string(&json, "path", shown->path);
		write_recording_members(&json, shown->overview, shown->event);
		json_begin_array(&json, "runs", JSON_INLINE);
		vec_for_each(run, &comparison->runs[side])
			json_string(&json, NULL, run->path);
		json_end_array(&json);
		json_end_object(&json);
	}
	json_string(&json, "unit", unit_of(comparison)->name);
	json_string(&json, "per", basis_names[comparison->basis]);
	json_significant(&json, "p_limit", comparison->p_limit, 6);
	write_change(&json, "whole", comparison, &comparison->whole);
	json_bool(&json, "whole_fails", gate_fails_total(gate, comparison));
	json_begin_array(&json, "functions", JSON_LINES);
	vec_for_each(function, &comparison->functions)
		write_function(&json, comparison, function, gate);
	json_end_array(&json);
	json_end_object(&json);
	json_finish(&json);
}
