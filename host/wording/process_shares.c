#include "host/wording/process_shares.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/wording/cells.h"

static const char *const owner_names[OWNER_COUNT] = {
	[OWNER_INTERRUPTS] = "interrupts", [OWNER_RECORDER] = "xanalyze", [OWNER_IDLE] = "idle"
};

process_share_list process_rows(const struct process_shares *shares, size_t most)
{
	process_share_list rows = { 0 };
	for (size_t i = 0; i < MIN_OF(shares->processes.count, most); i++)
		vec_push(&rows, &shares->processes.items[i]);
	for (enum share_owner owner = OWNER_PROCESS + 1; owner < OWNER_COUNT; owner++)
		if (shares->apart[owner].all || (owner == OWNER_IDLE && shares->has_idle))
			vec_push(&rows, &shares->apart[owner]);
	return rows;
}

static const char *process_name(const struct lineage *process)
{
	if (process->pid == RELEASED_TASK_ID)
		return "[exiting]";
	return process->name ?: "[unnamed]";
}

void describe_owner(struct buffer *out, struct owner_key key)
{
	if (!key.process) {
		buffer_printf(out, "[%s]", owner_names[key.owner]);
		return;
	}
	escape_text(out, process_name(key.process));
	if (key.process->pid != RELEASED_TASK_ID)
		buffer_printf(out, " %" PRIu32, key.process->pid);
}

static const char *process_cell(struct buffer *text, const struct process_share *share)
{
	buffer_clear(text);
	describe_owner(text, share->key);
	for (size_t i = 0; i < MIN_OF(share->child_name_count, MOST_NAMED_CHILDREN); i++) {
		buffer_printf(text, "%s", i ? ", " : " + ");
		escape_text(text, share->children[i].name);
	}
	if (share->child_name_count > MOST_NAMED_CHILDREN)
		buffer_printf(text, ", ...");
	return buffer_text(text);
}

void describe_process_rows(struct buffer *out, const struct process_shares *shares,
                           const process_share_list *rows)
{
	static const char heading[] = "Process + brief children";
	AUTO_BUFFER struct buffer text = { 0 };
	size_t width = strlen(heading);
	vec_for_each(row, rows)
		width = column_width(width, process_cell(&text, *row));
	buffer_printf(out, "#%7s %7s %7s  %-*s  Hottest function\n", shares->is_of_time ? "CPU" : "Share",
	              "User", "Kernel", (int)width, heading);
	vec_for_each(row, rows) {
		const struct process_share *share = *row;
		buffer_printf(out, "%7.1f%% ", percent_of(share->all, shares->whole));
		if (share->key.owner == OWNER_IDLE) {
			buffer_printf(out, "%17s%s\n", "", process_cell(&text, share));
			continue;
		}
		buffer_printf(out, "%6.1f%% %6.1f%%  ",
		              percent_of(share->all - share->in_kernel, shares->whole),
		              percent_of(share->in_kernel, shares->whole));
		escape_padded(out, process_cell(&text, share), width + 2);
		escape_text(out, share->hottest ? share->hottest->name : "-");
		buffer_printf(out, "\n");
	}
}

void describe_process_scale(struct buffer *out, const struct process_shares *shares)
{
	if (!shares->is_of_time)
		buffer_printf(out, "shares are of the event's count");
	else if (shares->cpu_count > 1)
		buffer_printf(out, "100%% is one of %" PRIu32 " CPUs for %s", shares->cpu_count,
		              human_duration(shares->whole).text);
	else
		buffer_printf(out, "100%% is the CPU for %s", human_duration(shares->whole).text);
	if (shares->lost)
		buffer_printf(out, ", and lost samples may hide %.1f%%",
		              percent_of(shares->lost, shares->whole));
}

void describe_process_shares(struct buffer *out, const struct process_shares *shares, size_t most)
{
	process_share_list rows = process_rows(shares, most);
	buffer_printf(out, "# Processes: ");
	describe_process_scale(out, shares);
	buffer_printf(out, ".\n");
	describe_process_rows(out, shares, &rows);
	vec_free(&rows);
	if (shares->processes.count <= most)
		return;
	uint64_t rest = 0;
	for (size_t i = most; i < shares->processes.count; i++)
		rest += shares->processes.items[i].all;
	buffer_printf(out, "# Not shown: %zu more, with %.1f%% together; see --json.\n",
	              shares->processes.count - most, percent_of(rest, shares->whole));
}

static void write_process(struct json *json, const struct process_share *share, uint64_t whole)
{
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "comm", process_name(share->key.process));
	json_uint(json, "pid", share->key.process->pid);
	json_uint(json, "samples", share->samples);
	json_fixed(json, "percent", percent_of(share->all, whole), 4);
	json_fixed(json, "user_percent", percent_of(share->all - share->in_kernel, whole), 4);
	json_fixed(json, "kernel_percent", percent_of(share->in_kernel, whole), 4);
	json_fixed(json, "children_percent", percent_of(share->in_children, whole), 4);
	json_begin_array(json, "children", JSON_INLINE);
	for (size_t i = 0; i < MIN_OF(share->child_name_count, MOST_NAMED_CHILDREN); i++)
		json_string(json, NULL, share->children[i].name);
	json_end_array(json);
	json_string(json, "function", share->hottest ? share->hottest->name : NULL);
	json_string(json, "dso", share->hottest ? share->hottest->file : NULL);
	json_end_object(json);
}

void write_process_shares(struct json *json, const struct process_shares *shares)
{
	json_begin_object(json, "cpu", JSON_INLINE);
	json_uint(json, "count", shares->cpu_count);
	json_uint_or_null(json, "elapsed_ns", shares->is_of_time, shares->whole);
	for (enum share_owner owner = OWNER_PROCESS + 1; owner < OWNER_COUNT; owner++) {
		AUTO_FREE char *key = must_asprintf("%s_percent", owner_names[owner]);
		if (owner == OWNER_IDLE && shares->is_of_time && !shares->has_idle)
			json_null(json, key);
		else
			json_fixed(json, key, percent_of(shares->apart[owner].all, shares->whole), 4);
	}
	json_fixed(json, "lost_percent", percent_of(shares->lost, shares->whole), 4);
	json_end_object(json);
	json_begin_array(json, "processes", JSON_LINES);
	vec_for_each(share, &shares->processes)
		write_process(json, share, shares->whole);
	json_end_array(json);
}
