#include "host/text/report.h"

#include <math.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/wording/cells.h"
#include "host/wording/header.h"
#include "host/wording/memory.h"
#include "host/wording/process_shares.h"

#define MAX_INDENTED_DEPTH 48
#define MOST_PROCESSES 15

static const char *const headings[KEY_COUNT] = { "Board", "Thread", "PID",      "TID", "CPU",
	                                         "Event", "Module", "Function", "Line" };

static uint64_t min_total(const struct report *report, uint64_t whole)
{
	double least = ceil((double)whole * report->min_percent / 100);
	return least < (double)UINT64_MAX ? (uint64_t)least : UINT64_MAX;
}

static void build_table(struct report *report)
{
	report->groups = profile_groups(&report->selection, &report->keys);
	size_t kept = 0;
	vec_for_each(group, &report->groups)
		if (group->weights.total >= min_total(report, report->whole))
			report->groups.items[kept++] = *group;
	report->hidden = report->groups.count - kept;
	report->groups.count = kept;
}

static uint64_t heaviest_function(const struct report *report)
{
	AUTO_CALL_TREE struct call_tree roots = { 0 };
	call_tree_of_callers(&roots, &report->selection, &report->functions, &report->keys, UINT64_MAX);
	return roots.rows.count ? roots.rows.items[0].weights.total : 0;
}

static void build_processes(struct report *report)
{
	const struct overview *overview = report->selection.overview;
	uint64_t start = MAX_OF(overview->start, overview->range.first),
		 end = MIN_OF(overview->end, overview->range.last);
	report->processes = process_shares_of(&report->selection, end - MIN_OF(start, end),
	                                      overview_lost_samples(overview));
}

void report_build(struct report *report)
{
	report->starts_with_processes &= has_process_shares(&report->selection);
	if (report->starts_with_processes)
		build_processes(report);
	report->whole = selection_weight(&report->selection);
	if (report->view == VIEW_TABLE) {
		build_table(report);
		return;
	}
	if (report->view == VIEW_TREE)
		call_tree_of_callees(&report->tree, &report->selection, &report->keys,
		                     min_total(report, report->whole));
	else
		call_tree_of_callers(&report->tree, &report->selection, &report->functions, &report->keys,
		                     min_total(report, heaviest_function(report)));
	report->hidden = report->tree.hidden;
}

void report_free(struct report *report)
{
	vec_free(&report->functions);
	vec_free(&report->groups);
	call_tree_free(&report->tree);
	process_shares_free(&report->processes);
}

static const char *cell(struct buffer *storage, const struct report *report, const struct group *group,
                        size_t column)
{
	buffer_clear(storage);
	key_text(storage, &report->selection, group->example, report->keys.items[column], true);
	return buffer_text(storage);
}

static void describe_cell(struct buffer *out, const char *text, size_t width, bool is_last)
{
	if (is_last) {
		escape_text(out, text);
		buffer_printf(out, "\n");
	} else {
		escape_padded(out, text, width + 2);
	}
}

static void describe_table(struct buffer *out, const struct report *report)
{
	AUTO_BUFFER struct buffer text = { 0 };
	size_t widths[KEY_COUNT] = { 0 }, count = report->keys.count;
	buffer_printf(out, "#   Self    Total ");
	describe_extent_heading(out, report->selection.weight);
	buffer_printf(out, "  ");
	for (size_t i = 0; i < count; i++) {
		widths[i] = strlen(headings[report->keys.items[i]]);
		vec_for_each(group, &report->groups)
			widths[i] = column_width(widths[i], cell(&text, report, group, i));
		describe_cell(out, headings[report->keys.items[i]], widths[i], i + 1 == count);
	}
	vec_for_each(group, &report->groups) {
		const struct weight_sums *sums = &group->weights;
		buffer_printf(out, "%7.2f%% %7.2f%% ", percent_of(sums->self, report->whole),
		              percent_of(sums->total, report->whole));
		describe_extent(out, report->selection.weight, sums->self, sums->self_samples,
		                sums->self_variance);
		buffer_printf(out, "  ");
		for (size_t i = 0; i < count; i++)
			describe_cell(out, cell(&text, report, group, i), widths[i], i + 1 == count);
	}
}

static const char *module_of(const struct tree_row *row)
{
	return row->function ? short_file_name(row->function->file) : "-";
}

static void describe_tree(struct buffer *out, const struct report *report)
{
	size_t width = strlen("Module");
	vec_for_each(row, &report->tree.rows)
		width = column_width(width, module_of(row));
	buffer_printf(out, "#  Total     Self ");
	describe_extent_heading(out, report->selection.weight);
	buffer_printf(out, "  %-*s  Function, and %s\n", (int)width, "Module",
	              report->view == VIEW_TREE ? "what it calls" : "what calls it");
	vec_for_each(row, &report->tree.rows) {
		const struct weight_sums *sums = &row->weights;
		buffer_printf(out, "%7.2f%% %7.2f%% ", percent_of(sums->total, report->whole),
		              percent_of(sums->self, report->whole));
		describe_extent(out, report->selection.weight, sums->total, sums->total_samples,
		                sums->total_variance);
		buffer_printf(out, "  ");
		escape_padded(out, module_of(row), width + 2);
		buffer_printf(out, "%*s", 2 * (int)MIN_OF(row->depth, MAX_INDENTED_DEPTH), "");
		if (row->depth > MAX_INDENTED_DEPTH)
			buffer_printf(out, "(depth %zu) ", row->depth);
		if (!row->function && strcmp(row->kind, "cut"))
			buffer_printf(out, "%s ", row->kind);
		describe_cell(out, row->name, 0, true);
	}
}

void describe_report_rows(struct buffer *out, const struct report *report)
{
	if (report->groups.count)
		describe_table(out, report);
	if (report->tree.rows.count)
		describe_tree(out, report);
}

void describe_report(struct buffer *out, const struct report *report)
{
	if (report->starts_with_processes) {
		buffer_printf(out, "# ");
		describe_selection(out, &report->selection);
		describe_process_shares(out, &report->processes, MOST_PROCESSES);
		buffer_printf(out, "#\n");
		describe_memory(out, &report->selection);
		describe_caveats(out, report->selection.overview, report->selection.event);
	} else {
		describe_selection_header(out, &report->selection);
	}
	if (report->groups.count || report->tree.rows.count)
		buffer_printf(out, "#\n");
	describe_report_rows(out, report);
	if (report->hidden)
		buffer_printf(out, "# Not shown: %zu row%s under %g%%%s; see --min-percent.\n",
		              report->hidden, plural(report->hidden), report->min_percent,
		              report->view == VIEW_CALLERS ? " of the function" : "");
}
