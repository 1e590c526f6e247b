#include "host/text/processes.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/base/signal_names.h"
#include "host/wording/cells.h"
#include "host/wording/deaths.h"
#include "host/wording/history_text.h"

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
	if (source == CPU_SAMPLES)
		return marked("~", ns);
	if (source == CPU_SOME_SWITCHES)
		return marked(">", ns);
	return marked("", ns);
}

static struct human_text start_text(const struct history_input *input, uint64_t time)
{
	struct human_text text;
	snprintf(text.text, sizeof(text.text), "+%.3f s", (double)since_start(input, time) / NS_PER_S);
	return text;
}

static struct human_text process_start_text(const struct profiled_process *process)
{
	if (process->start == START_BEFORE)
		return (struct human_text){ "before" };
	if (process->start == START_LOST)
		return (struct human_text){ "?" };
	return start_text(process->input, process->life.start);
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

static const struct death *death_of(const struct overview *overview, const struct profiled_process *process)
{
	return find_death(overview, process->input->number, process->pid, process->life.start,
	                  process->life.end);
}

static void describe_remarks(struct buffer *out, const struct profiled_process *process,
                             const struct death *death)
{
	AUTO_FREE char *killed = must_asprintf("killed by %s", signal_name(death ? death->signal : 0).text);
	const struct {
		bool applies;
		const char *text;
	} remarks[] = {
		{ process->start == START_EXEC, "from its exec" },
		{ process->start == START_LOST, "start unknown" },
		{ process->earlier != NULL, "pid reused" },
		{ process->is_orphan, "outlived its parent" },
		{ death != NULL, killed },
		{ process->end == END_AFTER && !death, "still running" },
		{ process->end == END_LOST, "end unknown" },
	};
	bool has_any = false;
	for (size_t i = 0; i < ARRAY_LEN(remarks); i++) {
		if (!remarks[i].applies)
			continue;
		buffer_printf(out, "%s%s", has_any ? ", " : " (", remarks[i].text);
		has_any = true;
	}
	buffer_printf(out, "%s\n", has_any ? ")" : "");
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

static void describe_process(struct buffer *out, const struct overview *overview,
                             const struct profiled_process *process)
{
	char pid[16];
	snprintf(pid, sizeof(pid), "%" PRIu32, process->pid);
	bool is_whole =
		(process->start == START_FORK || process->start == START_EXEC) && process->end == END_EXIT;
	buffer_printf(out, COLUMNS, pid, process_start_text(process).text,
	              marked(is_whole ? "" : ">", interval_length(process->life)).text,
	              cpu_text(process->cpu_source, process->cpu_ns).text);
	describe_bar(out, process->input, process->life);
	indent(out, process->depth);
	describe_names(out, process);
	describe_remarks(out, process, death_of(overview, process));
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
static void describe_input(struct buffer *out, const struct overview *overview, const process_list *listed,
                           struct row *rows, size_t first, size_t past)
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
		describe_process(out, overview, listed->items[i]);
		describe_rest(out, &rows[i].rest, listed->items[i]->depth + 1);
	}
	describe_rest(out, &roots, 0);
}

void describe_processes(struct buffer *out, const struct overview *overview,
                        const struct processes *processes)
{
	const process_list *listed = &processes->listed;
	buffer_printf(out, "# %zu process%s. '>' is at least, and '~' is estimated from samples.\n",
	              listed->count, listed->count == 1 ? "" : "es");
	describe_history(out, overview, processes->history);
	if (processes->lost_tasks)
		buffer_printf(
			out,
			"# Records of forks, execs or exits may have been lost. Processes and names may be missing.\n");
	if (listed->count > MOST_ROWS)
		buffer_printf(
			out,
			"# Short processes are summed up. --time narrows the list, and --json has them all.\n");
	buffer_printf(out, "\n" COLUMNS "%-*s  Process\n", "PID", "Start", "Wall", "CPU", BAR_WIDTH, "When");
	AUTO_FREE struct row *rows = must_calloc(listed->count + 1, sizeof(*rows));
	choose_rows(listed, rows);
	for (size_t first = 0, past = 0; first < listed->count; first = past) {
		while (past < listed->count && listed->items[past]->input == listed->items[first]->input)
			past++;
		describe_input(out, overview, listed, rows, first, past);
	}
}

static void write_process(struct json *json, const struct profiled_process *process,
                          const struct death *death)
{
	static const char *const starts[] = { "fork", "exec", "before", "unknown" };
	static const char *const ends[] = { "exit", "after", "unknown" };
	static const char *const sources[] = { NULL, "samples", "switches", "some-switches" };
	json_begin_object(json, NULL, JSON_INLINE);
	json_uint(json, "pid", process->pid);
	json_uint_or_null(json, "parent_pid", process->parent_pid != 0, process->parent_pid);
	if (process->parent)
		json_uint(json, "parent", process->parent->index);
	else
		json_null(json, "parent");
	json_string(json, "board", process->input->board);
	json_string(json, "comm", process_name(process));
	json_begin_array(json, "names", JSON_INLINE);
	vec_for_each(name, &process->names)
		json_string(json, NULL, *name);
	json_end_array(json);
	json_string(json, "start", starts[process->start]);
	json_string(json, "end", ends[process->end]);
	json_string(json, "signal", death ? signal_name(death->signal).text : NULL);
	json_uint(json, "start_ns", process->life.start);
	json_uint(json, "elapsed_ns", since_start(process->input, process->life.start));
	json_uint(json, "wall_ns", interval_length(process->life));
	json_uint_or_null(json, "cpu_ns", process->cpu_source != CPU_UNKNOWN, process->cpu_ns);
	json_string(json, "cpu_from", sources[process->cpu_source]);
	json_bool(json, "is_orphan", process->is_orphan);
	json_bool(json, "reuses_pid", process->earlier != NULL);
	write_causes(json, "causes", &process->causes);
	json_end_object(json);
}

void describe_processes_json(struct buffer *out, const struct overview *overview,
                             const struct processes *processes)
{
	struct json json = json_readable(out);
	begin_history_object(&json, overview, processes->history, "processes");
	json_bool(&json, "lost_tasks", processes->lost_tasks);
	json_begin_array(&json, "processes", JSON_LINES);
	vec_for_each(process, &processes->listed)
		write_process(&json, *process, death_of(overview, *process));
	json_end_array(&json);
	json_end_object(&json);
	json_finish(&json);
}
