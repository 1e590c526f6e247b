#include "host/terminal/top.h"

#include <inttypes.h>
#include <string.h>

#include "common/io.h"
#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/base/interrupt.h"
#include "host/text/quality.h"

#define UPDATE_INTERVAL (500 * NS_PER_MS)
#define CALLERS_MIN_PERCENT 0.5
#define LAST_ROW_COUNT 15

bool top_open(struct top *top, struct error *err)
{
	return top_screen_open(&top->screen, err) && top_log_open(&top->log, err);
}

struct consumer top_consumer(struct top *top)
{
	struct consumer window = window_consumer(&top->window);
	return replay_is_active(&top->replay) ? replay_consumer(&top->replay, window) : window;
}

static struct report table_of_window(struct top *top)
{
	replay_catch_up(&top->replay, top->window.length);
	return (struct report){
		.selection = { top->overview, window_profile(&top->window),
		               overview_main_event(top->overview), top->replay.weight },
		.keys = BY_FUNCTION,
	};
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
		buffer_printf(out, "%s of %s", weight->text(selection_weight(selection)).text, weight->words);
	else
		buffer_printf(out, "%" PRIu64 " sample%s", tally.samples, plural(tally.samples));
	buffer_printf(out, " in the last %g s", (double)top->window.length / (double)NS_PER_S);
	if (tally_walked(&tally))
		buffer_printf(out, ", %s of stacks complete",
		              human_share(tally.ends[STACK_COMPLETE], tally_walked(&tally)).text);
	buffer_printf(out, "; %" PRIu64 " lost in all", overview_lost_samples(top->overview));
	if (top->overview->throttled)
		buffer_printf(out, ", throttled %" PRIu64 " time%s", top->overview->throttled,
		              plural(top->overview->throttled));
}

static void keep_rows(struct top *top, const struct report *report)
{
	buffer_clear(&top->text);
	describe_report_rows(&top->text, report);
	top->lines.count = top->functions.count = 0;
	for (char *line = (char *)buffer_text(&top->text), *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = 0;
		vec_push(&top->lines, line);
	}
	if (!top->lines.count)
		return;
	top->lines.items[0][0] = ' '; /* In place of the comment sign. */
	vec_for_each(group, &report->groups)
		vec_push(&top->functions, group->example->location->function);
	vec_for_each(row, &report->tree.rows)
		vec_push(&top->functions, row->function);
}

static void update(struct top *top)
{
	AUTO_REPORT struct report report = table_of_window(top);
	if (top->trail.count) {
		report.view = VIEW_CALLERS;
		report.keys.count = 0;
		report.min_percent = CALLERS_MIN_PERCENT;
		vec_push(&report.functions, top->trail.items[top->trail.count - 1]);
	}
	report_build(&report);
	if (top->by_total)
		groups_sort_by_total(&report.groups);
	keep_rows(top, &report);
	buffer_clear(&top->status);
	describe_window(&top->status, top, &report.selection);
	for (size_t i = 0; !top->trail.count && i < top->functions.count; i++)
		if (top->functions.items[i] == top->followed)
			top->selected = i;
	top->selected = MIN_OF(top->selected, MAX_OF(top->functions.count, 1) - 1);
	top->last_update = monotonic_ns();
}

static void describe_title(struct buffer *out, const struct top *top)
{
	const struct overview *overview = top->overview;
	buffer_printf(out, " %sxanalyze top", top->window.is_frozen ? "PAUSED  " : "");
	if (!overview->events.count)
		return;
	buffer_printf(out, " | ");
	escape_text(out, overview->machine.hostname);
	buffer_printf(out, " | ");
	describe_event(out, &(overview_main_event(overview) ?: overview->events.items[0])->info);
	if (top->trail.count) {
		buffer_printf(out, " | callers of ");
		escape_text(out, top->trail.items[top->trail.count - 1]->name);
	} else {
		buffer_printf(out, " | by %s", top->by_total ? "total" : "self");
	}
}

static void draw(struct top *top)
{
	AUTO_BUFFER struct buffer title = { 0 };
	AUTO_BUFFER struct buffer message = { 0 };
	describe_title(&title, top);
	top_log_last_line(top->log, &message);
	AUTO_FREE char *status = must_asprintf(" %s", buffer_text(&top->status));
	AUTO_FREE char *keys = must_asprintf(" q quit   Up/Down move   Enter callers   %s   p %s   r reset",
	                                     top->trail.count ? "Esc back"
	                                     : top->by_total  ? "s by self"
	                                                      : "s by total",
	                                     top->window.is_frozen ? "resume" : "pause");
	const char *empty = top->overview->all_samples
	                            ? " No samples here lately."
	                            : " Waiting for samples, and for the files that they need.";
	const struct top_page page = {
		.title = buffer_text(&title),
		.status = status,
		.headings = top->lines.count ? top->lines.items[0] : empty,
		.message = buffer_text(&message),
		.keys = keys,
		.rows = top->lines.count ? top->lines.items + 1 : NULL,
		.row_count = top->functions.count,
		.selected = top->selected,
	};
	top_screen_draw(top->screen, &page);
}

/* The first row is not followed, so that a view left alone shows the heaviest. */
static void move_by(struct top *top, bool is_down, size_t distance)
{
	size_t last = MAX_OF(top->functions.count, 1) - 1;
	if (is_down)
		top->selected += MIN_OF(distance, last - top->selected);
	else
		top->selected -= MIN_OF(distance, top->selected);
	top->followed = top->selected ? top->functions.items[top->selected] : NULL;
}

static void enter(struct top *top)
{
	const struct function *function = top->functions.count ? top->functions.items[top->selected] : NULL;
	if (!function || (top->trail.count && function == top->trail.items[top->trail.count - 1]))
		return;
	vec_push(&top->trail, function);
	top->selected = 0;
}

static void answer(struct top *top, enum top_key key)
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
		enter(top);
		break;
	case TOP_BACK:
		if (!top->trail.count)
			return;
		top->followed = top->trail.items[--top->trail.count];
		top->selected = 0;
		break;
	case TOP_SORT:
		top->by_total = !top->by_total;
		break;
	case TOP_PAUSE:
		replay_catch_up(&top->replay, top->window.length);
		top->window.is_frozen = !top->window.is_frozen;
		break;
	case TOP_RESET:
		replay_catch_up(&top->replay, top->window.length);
		window_clear(&top->window);
		break;
	default:
		return;
	}
	update(top);
}

bool top_refresh(void *context)
{
	struct top *top = context;
	if (!top->screen)
		return false;
	bool has_changed = false;
	enum top_key key;
	while ((key = top_screen_key(top->screen)) != TOP_NONE && key != TOP_QUIT) {
		answer(top, key);
		has_changed = true;
	}
	if (key == TOP_QUIT || interrupt_count()) {
		top_leave(top);
		return false;
	}
	bool is_due = monotonic_ns() - top->last_update >= UPDATE_INTERVAL;
	if (is_due)
		update(top);
	if (is_due || has_changed)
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

void top_describe_last(struct top *top, struct buffer *out)
{
	AUTO_REPORT struct report report = table_of_window(top);
	report_build(&report);
	report.groups.count = MIN_OF(report.groups.count, LAST_ROW_COUNT);
	buffer_printf(out, "# ");
	describe_window(out, top, &report.selection);
	buffer_printf(out, ".\n");
	describe_report_rows(out, &report);
}

void top_close(struct top *top)
{
	top_leave(top);
	top_log_close(top->log);
	window_clear(&top->window);
	replay_free(&top->replay);
	vec_free(&top->trail);
	vec_free(&top->lines);
	vec_free(&top->functions);
	buffer_free(&top->text);
	buffer_free(&top->status);
}
