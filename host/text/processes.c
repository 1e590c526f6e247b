#include "host/text/processes.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/text/cells.h"
#include "host/text/history_text.h"

#define BAR_WIDTH 20
#define MOST_ROWS 100
#define MOST_INDENTS 12
#define MOST_NAMES 4
#define MOST_CAUSES 3
#define LEAST_CAUSE_PERCENT 10
#define COLUMNS "%7s %10s %10s %11s  "

/* Processes that have no row of their own. */
struct rest {
	size_t count;
	uint64_t cpu_ns;
	struct interval life;
	const struct profiled_process *longest;
};

struct row {
	bool is_shown;
	struct rest *summed_in; /* Where its descendants without a row go. */
	struct rest rest;
};

static int compare_lives(const void *left, const void *right)
{
	const struct profiled_process *const *a = left, *const *b = right;
	return COMPARE(interval_length((*b)->life), interval_length((*a)->life))
	               ?: COMPARE((*a)->index, (*b)->index);
}

/* The longest-lived, and their ancestors. */
static void choose_rows(const process_list *listed, struct row *rows)
{
	process_list by_life = { 0 };
	vec_for_each(process, listed)
		vec_push(&by_life, *process);
	vec_sort(&by_life, compare_lives);
	size_t most = listed->count > MOST_ROWS ? MOST_ROWS / 4 : MOST_ROWS;
	for (size_t i = 0; i < MIN_OF(by_life.count, most); i++)
		for (const struct profiled_process *process = by_life.items[i];
		     process && !rows[process->index].is_shown; process = process->parent)
			rows[process->index].is_shown = true;
	vec_free(&by_life);
}

static void add_to_rest(struct rest *rest, const struct profiled_process *process)
{
	if (!rest->count++)
		rest->life = process->life;
	rest->life.start = MIN_OF(rest->life.start, process->life.start);
	rest->life.end = MAX_OF(rest->life.end, process->life.end);
	rest->cpu_ns += process->cpu_ns;
	if (!rest->longest || interval_length(process->life) > interval_length(rest->longest->life))
		rest->longest = process;
}

static uint64_t since_start(const struct history_input *input, uint64_t time)
{
	return time - MIN_OF(time, input->start);
}

static void describe_bar(struct buffer *out, const struct history_input *input, struct interval life)
{
	struct interval whole = interval_overlap((struct interval){ input->start, input->end }, input->shown);
	uint64_t cell = interval_length(whole) / BAR_WIDTH + 1;
	for (uint64_t i = 0, from = whole.start; i < BAR_WIDTH; i++, from += cell)
		buffer_printf(out, "%c", life.start < from + cell && life.end >= from ? '#' : '.');
	buffer_printf(out, "  ");
}

static struct human_text marked(const char *mark, uint64_t ns)
{
	struct human_text text;
	snprintf(text.text, sizeof(text.text), "%.1s%.30s", mark, ns ? fine_duration(ns).text : "0");
	return text;
}

static struct human_text cpu_text(enum cpu_source source, uint64_t ns)
{
	if (source == CPU_UNKNOWN)
		return (struct human_text){ "-" };
	return marked(source == CPU_SAMPLES ? "~" : source == CPU_SOME_SWITCHES ? ">" : "", ns);
}

static struct human_text start_text(const struct history_input *input, uint64_t time)
{
	struct human_text text;
	snprintf(text.text, sizeof(text.text), "+%.3f s", (double)since_start(input, time) / NS_PER_S);
	return text;
}

static void indent(struct buffer *out, size_t depth)
{
	buffer_printf(out, "%*s", (int)MIN_OF(depth, MOST_INDENTS) * 2, "");
	if (depth > MOST_INDENTS)
		buffer_printf(out, "[%zu] ", depth);
}

static void describe_names(struct buffer *out, const struct profiled_process *process)
{
	/* Until its exec, a child goes by the name of its parent. */
	size_t count = process->names.count,
	       first = process->parent && process->start == START_FORK && count > 1;
	for (size_t i = first; i < count; i++) {
		if (i == first + 1 && count - first > MOST_NAMES) {
			buffer_printf(out, " > ...");
			i = count - (MOST_NAMES - 1);
		}
		buffer_printf(out, "%s", i > first ? " > " : "");
		escape_text(out, process->names.items[i]);
	}
}

static void describe_remarks(struct buffer *out, const struct profiled_process *process)
{
	const char *remarks[] = {
		process->start == START_EXEC ? "from its exec" : NULL,
		process->start == START_LOST ? "start unknown" : NULL,
		process->earlier ? "pid reused" : NULL,
		process->is_orphan ? "outlived its parent" : NULL,
		process->end == END_AFTER ? "still running" : NULL,
		process->end == END_LOST ? "end unknown" : NULL,
	};
	size_t count = 0;
	for (size_t i = 0; i < ARRAY_LEN(remarks); i++)
		if (remarks[i])
			buffer_printf(out, "%s%s", count++ ? ", " : " (", remarks[i]);
	buffer_printf(out, "%s\n", count ? ")" : "");
}

static void describe_main_causes(struct buffer *out, const struct profiled_process *process)
{
	const struct causes *causes = &process->causes;
	for (size_t i = 0; i < MIN_OF(causes->list.count, MOST_CAUSES); i++) {
		const struct cause *cause = causes->list.items[i];
		if (i && percent_of(cause->ns, causes->ns) < LEAST_CAUSE_PERCENT)
			return;
		buffer_printf(out, COLUMNS "%*s  ", "", "", "", "", BAR_WIDTH, "");
		indent(out, MIN_OF(process->depth, MOST_INDENTS));
		buffer_printf(out, ": %s %s in ", fine_duration(cause->ns).text,
		              span_state_doing(cause->state));
		describe_place(out, cause->stack, false);
		buffer_printf(out, "\n");
	}
}

static void describe_process(struct buffer *out, const struct profiled_process *process)
{
	char pid[16];
	snprintf(pid, sizeof(pid), "%" PRIu32, process->pid);
	bool is_whole =
		(process->start == START_FORK || process->start == START_EXEC) && process->end == END_EXIT;
	buffer_printf(out, COLUMNS, pid,
	              process->start == START_BEFORE ? "before"
	              : process->start == START_LOST ? "?"
	                                             : start_text(process->input, process->life.start).text,
	              marked(is_whole ? "" : ">", interval_length(process->life)).text,
	              cpu_text(process->cpu_source, process->cpu_ns).text);
	describe_bar(out, process->input, process->life);
	indent(out, process->depth);
	describe_names(out, process);
	describe_remarks(out, process);
	describe_main_causes(out, process);
}

static void describe_rest(struct buffer *out, const struct rest *rest, size_t depth)
{
	const struct profiled_process *longest = rest->longest;
	if (!longest)
		return;
	buffer_printf(out, COLUMNS, "", start_text(longest->input, rest->life.start).text,
	              marked("", interval_length(rest->life)).text,
	              cpu_text(longest->cpu_source, rest->cpu_ns).text);
	describe_bar(out, longest->input, rest->life);
	indent(out, depth);
	buffer_printf(out, "%zu more, of at most %s, such as ", rest->count,
	              fine_duration(interval_length(longest->life)).text);
	escape_text(out, process_name(longest));
	buffer_printf(out, "\n");
}

/* `first` up to `past` are those of one input. */
static void describe_input(struct buffer *out, const process_list *listed, struct row *rows, size_t first,
                           size_t past)
{
	struct rest roots = { 0 };
	for (size_t i = first; i < past; i++) {
		const struct profiled_process *process = listed->items[i];
		struct rest *above = process->parent ? rows[process->parent->index].summed_in : &roots;
		rows[i].summed_in = rows[i].is_shown ? &rows[i].rest : above;
		if (!rows[i].is_shown)
			add_to_rest(rows[i].summed_in, process);
	}
	for (size_t i = first; i < past; i++) {
		if (!rows[i].is_shown)
			continue;
		describe_process(out, listed->items[i]);
		describe_rest(out, &rows[i].rest, listed->items[i]->depth + 1);
	}
	describe_rest(out, &roots, 0);
}

void describe_processes(struct buffer *out, const struct processes *processes)
{
	const process_list *listed = &processes->listed;
	buffer_printf(out, "# %zu process%s. '>' is at least, and '~' is estimated from samples.\n",
	              listed->count, listed->count == 1 ? "" : "es");
	describe_history(out, processes->history);
	if (processes->lost_tasks)
		buffer_printf(
			out,
			"# Records of forks, execs or exits may have been lost, so processes and names may "
			"be missing.\n");
	if (listed->count > MOST_ROWS)
		buffer_printf(
			out,
			"# Short ones are summed up; --time narrows the list, and --json has them all.\n");
	buffer_printf(out, "\n" COLUMNS "%-*s  Process\n", "PID", "Start", "Wall", "CPU", BAR_WIDTH, "When");
	AUTO_FREE struct row *rows = must_calloc(listed->count + 1, sizeof(*rows));
	choose_rows(listed, rows);
	for (size_t first = 0, past = 0; first < listed->count; first = past) {
		while (past < listed->count && listed->items[past]->input == listed->items[first]->input)
			past++;
		describe_input(out, listed, rows, first, past);
	}
}

static void json_number(struct buffer *out, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		buffer_printf(out, ", \"%s\": %" PRIu64, key, value);
	else
		buffer_printf(out, ", \"%s\": null", key);
}

static void json_process(struct buffer *out, const struct profiled_process *process)
{
	static const char *const starts[] = { "fork", "exec", "before", "unknown" };
	static const char *const ends[] = { "exit", "after", "unknown" };
	static const char *const sources[] = { NULL, "samples", "switches", "some-switches" };
	buffer_printf(out, "\n    {\"pid\": %" PRIu32, process->pid);
	json_number(out, "parent_pid", process->parent_pid, process->parent_pid);
	json_number(out, "parent", process->parent, process->parent ? process->parent->index : 0);
	json_after(out, ", \"board\": ", process->input->board);
	json_after(out, ", \"comm\": ", process_name(process));
	vec_for_each(name, &process->names)
		json_after(out, name == process->names.items ? ", \"names\": [" : ", ", *name);
	json_after(out, "], \"start\": ", starts[process->start]);
	json_after(out, ", \"end\": ", ends[process->end]);
	json_number(out, "start_ns", true, process->life.start);
	json_number(out, "elapsed_ns", true, since_start(process->input, process->life.start));
	json_number(out, "wall_ns", true, interval_length(process->life));
	json_number(out, "cpu_ns", process->cpu_source != CPU_UNKNOWN, process->cpu_ns);
	json_after(out, ", \"cpu_from\": ", sources[process->cpu_source]);
	buffer_printf(out, ", \"is_orphan\": %s, \"reuses_pid\": %s", json_bool(process->is_orphan),
	              json_bool(process->earlier));
	json_causes(out, ", \"causes\": ", &process->causes);
	buffer_printf(out, "}");
}

void describe_processes_json(struct buffer *out, const struct processes *processes)
{
	json_history(out, processes->history, "processes");
	buffer_printf(out, ",\n  \"lost_tasks\": %s,\n  \"processes\": [", json_bool(processes->lost_tasks));
	vec_for_each(process, &processes->listed) {
		buffer_printf(out, "%s", (*process)->index ? "," : "");
		json_process(out, *process);
	}
	buffer_printf(out, "\n  ]\n}\n");
}
