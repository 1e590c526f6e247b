#include "host/terminal/top.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "common/io.h"
#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/base/interrupt.h"
#include "host/wording/header.h"
#include "host/wording/process_shares.h"
#include "host/wording/quality.h"

#define UPDATE_INTERVAL (500 * NS_PER_MS)
#define CALLERS_MIN_PERCENT 0.5
#define LAST_ROW_COUNT 15
#define LAST_PROCESS_COUNT 5

bool top_open(struct top *top, struct error *err)
{
	return top_screen_open(&top->screen, err) && top_log_open(&top->log, err);
}

static bool shows_processes(const struct top *top)
{
	return top->scope == TOP_OF_PROCESSES && has_process_shares(&top->selection);
}

static struct report table_of_window(struct top *top)
{
	struct report report = { .selection = top->selection, .keys = BY_FUNCTION };
	report.selection.profile = window_profile(&top->window);
	if (top->scope != TOP_OF_OWNER)
		return report;
	top->owned.stacks.count = 0;
	vec_for_each(stack, &report.selection.profile->stacks)
		if (owner_keys_equal(owner_of(top->selection.overview, *stack), top->owner))
			vec_push(&top->owned.stacks, *stack);
	report.selection.profile = &top->owned;
	return report;
}

static void describe_window(struct buffer *out, const struct top *top, const struct selection *selection)
{
	struct stack_tally tally = { 0 };
	vec_for_each(stack, &selection->profile->stacks) {
		if ((*stack)->origin->event != selection->event)
			continue;
		tally.samples += (*stack)->samples;
		tally.ends[(*stack)->origin->end] += (*stack)->samples;
	}
	const struct weight *weight = selection->weight;
	if (weight->text)
		describe_weighed_sum(out, selection);
	else
		buffer_printf(out, "%" PRIu64 " sample%s", tally.samples, plural(tally.samples));
	if (!weight_is_of_held_memory(weight))
		buffer_printf(out, " in the last %g s", (double)top->window.length / (double)NS_PER_S);
	if (tally_walked(&tally))
		buffer_printf(out, ", %s of stacks complete",
		              human_share(tally.ends[STACK_COMPLETE], tally_walked(&tally)).text);
	buffer_printf(out, "; %" PRIu64 " lost in all", overview_lost_samples(top->selection.overview));
	if (top->selection.overview->throttled)
		buffer_printf(out, ", throttled %" PRIu64 " time%s", top->selection.overview->throttled,
		              plural(top->selection.overview->throttled));
}

static void forget_rows(struct top *top)
{
	vec_for_each(owner, &top->owners)
		lineage_release(owner->process);
	top->lines.count = top->functions.count = top->owners.count = 0;
	buffer_clear(&top->text);
	buffer_clear(&top->status);
}

static void split_lines(struct top *top)
{
	for (char *line = (char *)buffer_text(&top->text), *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = 0;
		vec_push(&top->lines, line);
	}
	if (top->lines.count)
		top->lines.items[0][0] = ' '; /* In place of the comment sign. */
}

static size_t row_count(const struct top *top)
{
	return MAX_OF(top->lines.count, 1) - 1;
}

static void list_processes(struct top *top, const struct selection *selection)
{
	AUTO_PROCESS_SHARES struct process_shares shares =
		process_shares_of(selection, window_elapsed(&top->window), 0);
	process_share_list rows = process_rows(&shares, SIZE_MAX);
	describe_process_rows(&top->text, &shares, &rows);
	vec_for_each(row, &rows) {
		if (top->follows_owner && owner_keys_equal((*row)->key, top->owner))
			top->selected = top->owners.count;
		lineage_hold((*row)->key.process);
		vec_push(&top->owners, (*row)->key);
	}
	vec_free(&rows);
	buffer_printf(&top->status, "; ");
	describe_process_scale(&top->status, &shares);
}

static void list_functions(struct top *top, struct report *report)
{
	if (top->trail.count) {
		report->view = VIEW_CALLERS;
		report->keys.count = 0;
		report->min_percent = CALLERS_MIN_PERCENT;
		vec_push(&report->functions, top->trail.items[top->trail.count - 1]);
	}
	report_build(report);
	if (top->by_total)
		groups_sort_by_total(&report->groups);
	describe_report_rows(&top->text, report);
	vec_for_each(group, &report->groups)
		vec_push(&top->functions, group->example->location->function);
	vec_for_each(row, &report->tree.rows)
		vec_push(&top->functions, row->function);
	for (size_t i = 0; !top->trail.count && i < top->functions.count; i++)
		if (top->functions.items[i] == top->followed)
			top->selected = i;
}

static void update(struct top *top)
{
	AUTO_REPORT struct report report = table_of_window(top);
	forget_rows(top);
	describe_window(&top->status, top, &report.selection);
	if (shows_processes(top))
		list_processes(top, &report.selection);
	else
		list_functions(top, &report);
	split_lines(top);
	top->selected = MIN_OF(top->selected, MAX_OF(row_count(top), 1) - 1);
	top->last_update = monotonic_ns();
}

static void describe_title(struct buffer *out, const struct top *top)
{
	const struct overview *overview = top->selection.overview;
	buffer_printf(out, " %sxanalyze top", top->window.is_frozen ? "PAUSED  " : "");
	if (!overview->events.count)
		return;
	buffer_printf(out, " | ");
	escape_text(out, overview->machine.hostname);
	buffer_printf(out, " | ");
	const struct event *event = top->selection.event ?: overview->events.items[0];
	describe_event(out, event_title(event), &event->info);
	if (top->scope == TOP_OF_OWNER) {
		buffer_printf(out, " | ");
		describe_owner(out, top->owner);
	}
	if (shows_processes(top)) {
		buffer_printf(out, " | processes");
	} else if (top->trail.count) {
		buffer_printf(out, " | callers of ");
		escape_text(out, top->trail.items[top->trail.count - 1]->name);
	} else {
		buffer_printf(out, " | by %s", top->by_total ? "total" : "self");
	}
}

static const char *view_keys_text(const struct top *top)
{
	if (shows_processes(top))
		return "Enter open   f all functions";
	if (top->trail.count)
		return "Enter callers   Esc back";
	if (top->scope != TOP_OF_PROCESSES)
		return top->by_total ? "Enter callers   Esc back   s by self"
		                     : "Enter callers   Esc back   s by total";
	return top->by_total ? "Enter callers   s by self" : "Enter callers   s by total";
}

static const char *headings_of(const struct top *top)
{
	if (top->lines.count)
		return top->lines.items[0];
	if (top->selection.overview->all_samples)
		return " No samples here lately.";
	return " Waiting for samples, and for the files that they need.";
}

static void draw(struct top *top)
{
	AUTO_BUFFER struct buffer title = { 0 };
	AUTO_BUFFER struct buffer message = { 0 };
	describe_title(&title, top);
	top_log_last_line(top->log, &message);
	AUTO_FREE char *status = must_asprintf(" %s", buffer_text(&top->status));
	AUTO_FREE char *keys = must_asprintf(" q quit   Up/Down move   %s   p %s   r reset",
	                                     view_keys_text(top), top->window.is_frozen ? "resume" : "pause");
	const struct top_page page = {
		.title = buffer_text(&title),
		.status = status,
		.headings = headings_of(top),
		.message = buffer_text(&message),
		.keys = keys,
		.rows = top->lines.count ? top->lines.items + 1 : NULL,
		.row_count = row_count(top),
		.selected = top->selected,
	};
	top_screen_draw(top->screen, &page);
}

static void choose_selected_owner(struct top *top)
{
	lineage_release(top->owner.process);
	top->owner = top->owners.items[top->selected];
	lineage_hold(top->owner.process);
}

/* The first row is not followed, so that a view left alone shows the heaviest. */
static void move_by(struct top *top, bool is_down, size_t distance)
{
	size_t last = MAX_OF(row_count(top), 1) - 1;
	if (is_down)
		top->selected += MIN_OF(distance, last - top->selected);
	else
		top->selected -= MIN_OF(distance, top->selected);
	if (top->owners.count) {
		choose_selected_owner(top);
		top->follows_owner = top->selected;
	} else {
		top->followed = top->selected ? top->functions.items[top->selected] : NULL;
	}
}

static void change_scope(struct top *top, typeof(top->scope) scope)
{
	top->follows_owner = top->scope == TOP_OF_OWNER;
	top->scope = scope;
	top->selected = top->trail.count = 0;
	top->followed = NULL;
}

static void go_back(struct top *top)
{
	if (top->trail.count) {
		top->followed = top->trail.items[--top->trail.count];
		top->selected = 0;
	} else if (top->scope != TOP_OF_PROCESSES) {
		change_scope(top, TOP_OF_PROCESSES);
	}
}

static void enter_row(struct top *top)
{
	if (top->owners.count) {
		choose_selected_owner(top);
		change_scope(top, TOP_OF_OWNER);
		return;
	}
	if (!top->functions.count)
		return;
	assert(top->selected < top->functions.count);
	const struct function *function = top->functions.items[top->selected];
	if (!function || (top->trail.count && function == top->trail.items[top->trail.count - 1]))
		return;
	vec_push(&top->trail, function);
	top->selected = 0;
}

static void act_on_key(struct top *top, enum top_key key)
{
	size_t page = top_screen_list_height(top->screen);
	switch (key) {
	case TOP_UP:
	case TOP_DOWN:
		move_by(top, key == TOP_DOWN, 1);
		return;
	case TOP_PAGE_UP:
	case TOP_PAGE_DOWN:
		move_by(top, key == TOP_PAGE_DOWN, page);
		return;
	case TOP_HOME:
	case TOP_END:
		move_by(top, key == TOP_END, SIZE_MAX);
		return;
	case TOP_ENTER:
		enter_row(top);
		break;
	case TOP_BACK:
		go_back(top);
		break;
	case TOP_FUNCTIONS:
		if (has_process_shares(&top->selection))
			change_scope(top, top->scope == TOP_OF_ALL ? TOP_OF_PROCESSES : TOP_OF_ALL);
		break;
	case TOP_SORT:
		top->by_total = !top->by_total;
		break;
	case TOP_PAUSE:
		top->window.is_frozen = !top->window.is_frozen;
		break;
	case TOP_RESET:
		window_clear(&top->window);
		break;
	default:
		return;
	}
	update(top);
}

static bool key_reads_window(enum top_key key)
{
	return key == TOP_ENTER || key == TOP_BACK || key == TOP_FUNCTIONS || key == TOP_SORT ||
	       key == TOP_PAUSE || key == TOP_RESET;
}

bool top_poll(struct top *top)
{
	if (!top->screen)
		return false;
	top->is_update_due = monotonic_ns() - top->last_update >= UPDATE_INTERVAL;
	bool reads_window = top->is_update_due;
	top->keys.count = 0;
	for (enum top_key key; (key = top_screen_key(top->screen)) != TOP_NONE;) {
		vec_push(&top->keys, key);
		reads_window |= key_reads_window(key);
		if (key == TOP_QUIT)
			break;
	}
	return reads_window;
}

bool top_refresh(struct top *top, struct selection selection)
{
	if (!top->screen)
		return false;
	top->selection = selection;
	bool is_leaving = interrupt_count() > 0;
	vec_for_each(key, &top->keys) {
		is_leaving |= *key == TOP_QUIT;
		act_on_key(top, *key);
	}
	if (is_leaving) {
		top_leave(top);
		return false;
	}
	if (top->is_update_due)
		update(top);
	if (top->is_update_due || top->keys.count)
		draw(top);
	window_advance(&top->window, monotonic_ns());
	return true;
}

void top_leave(struct top *top)
{
	top_screen_close(top->screen);
	top->screen = NULL;
	if (top->log)
		top_log_release(top->log);
}

void top_describe_last(struct top *top, struct selection selection, struct buffer *out)
{
	top->selection = selection;
	top->scope = TOP_OF_ALL;
	AUTO_REPORT struct report report = table_of_window(top);
	report_build(&report);
	report.groups.count = MIN_OF(report.groups.count, LAST_ROW_COUNT);
	buffer_printf(out, "# ");
	describe_window(out, top, &report.selection);
	buffer_printf(out, ".\n");
	if (has_process_shares(&selection)) {
		report.processes = process_shares_of(&report.selection, window_elapsed(&top->window), 0);
		describe_process_shares(out, &report.processes, LAST_PROCESS_COUNT);
		buffer_printf(out, "#\n");
	}
	describe_report_rows(out, &report);
}

void top_close(struct top *top)
{
	top_leave(top);
	top_log_close(top->log);
	window_clear(&top->window);
	forget_rows(top);
	lineage_release(top->owner.process);
	vec_free(&top->owners);
	vec_free(&top->owned.stacks);
	vec_free(&top->keys);
	vec_free(&top->trail);
	vec_free(&top->lines);
	vec_free(&top->functions);
	buffer_free(&top->text);
	buffer_free(&top->status);
}
