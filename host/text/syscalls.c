#include "host/text/syscalls.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/wording/header.h"
#include "host/wording/history_text.h"
#include "host/wording/quality.h"

#define MOST_DETAILED_CALLS 10 /* Beside those that failed. */
#define MOST_PARTS 3

static void describe_sum(struct buffer *out, const struct syscall_sum *sum, uint64_t whole)
{
	buffer_printf(out, "%8s %10s %8" PRIu64 " %7" PRIu64 " %10s  ", human_share(sum->ns, whole).text,
	              fine_duration(sum->ns).text, sum->count, sum->errors, fine_duration(sum->longest).text);
}

static void describe_row(struct buffer *out, const struct syscall_row *row, uint64_t whole)
{
	describe_sum(out, &row->all, whole);
	buffer_printf(out, "%s", row->all.name);
	vec_for_each(error, &row->errors)
		buffer_printf(out, "%s %" PRIu64 " %s", error == row->errors.items ? ":" : ",",
		              (*error)->count, (*error)->name);
	if (row->all.unfinished)
		buffer_printf(out, " (and %" PRIu64 " unfinished)", row->all.unfinished);
	buffer_printf(out, "\n");
}

/* Two calls from one function are one line. */
struct caller_line {
	char *text;
	struct syscall_sum sum;
};

static int compare_lines(const void *left, const void *right)
{
	const struct caller_line *a = left, *b = right;
	return COMPARE(b->sum.ns, a->sum.ns) ?: strcmp(a->text, b->text);
}

static void describe_callers(struct buffer *out, const syscall_sum_list *callers, uint64_t whole)
{
	VEC(struct caller_line) lines = { 0 };
	struct interner texts = { 0 };
	struct map numbers = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	vec_for_each(caller, callers) {
		buffer_clear(&text);
		describe_place(&text, (*caller)->stack, true);
		size_t number = map_number(&numbers, key_of(intern(&texts, buffer_text(&text))), 0);
		if (number > lines.count)
			vec_push(&lines, (struct caller_line){ .text = must_strdup(buffer_text(&text)) });
		assert(lines.items);
		struct syscall_sum *sum = &lines.items[number - 1].sum;
		sum->count += (*caller)->count;
		sum->errors += (*caller)->errors;
		sum->ns += (*caller)->ns;
		sum->longest = MAX_OF(sum->longest, (*caller)->longest);
	}
	vec_sort(&lines, compare_lines);
	for (size_t i = 0; i < lines.count; i++) {
		if (i < MOST_PARTS) {
			describe_sum(out, &lines.items[i].sum, whole);
			buffer_printf(out, "from %s\n", lines.items[i].text);
		}
		free(lines.items[i].text);
	}
	vec_free(&lines);
	interner_free(&texts);
	map_free(&numbers);
}

static void describe_details(struct buffer *out, const struct syscall_row *row, uint64_t whole)
{
	if (!row->callers.count && !row->paths.count)
		return;
	buffer_printf(out, "\n%s\n", row->all.name);
	describe_callers(out, &row->callers, whole);
	for (size_t i = 0; i < MIN_OF(row->paths.count, MOST_PARTS); i++) {
		describe_sum(out, row->paths.items[i], whole);
		buffer_printf(out, "on ");
		escape_text(out, row->paths.items[i]->name);
		buffer_printf(out, "\n");
	}
}

void describe_syscalls(struct buffer *out, const struct overview *overview, const struct syscall_sums *sums)
{
	buffer_printf(out, "# %" PRIu64 " system call%s, of which %" PRIu64 " failed", sums->all.count,
	              plural(sums->all.count), sums->all.errors);
	describe_source(out, overview);
	describe_damage(out, overview);
	describe_quality(out, "# ", overview, &overview->tally);
	if (!sums->rows.count)
		return;
	buffer_printf(out, "#\n#%7s %10s %8s %7s %10s  System call\n", "Share", "Time", "Calls", "Errors",
	              "Longest");
	vec_for_each(row, &sums->rows)
		describe_row(out, *row, sums->all.ns);
	for (size_t i = 0; i < sums->rows.count; i++)
		if (i < MOST_DETAILED_CALLS || sums->rows.items[i]->all.errors)
			describe_details(out, sums->rows.items[i], sums->all.ns);
}

static void write_sum(struct json *json, const struct syscall_sum *sum)
{
	json_uint(json, "count", sum->count);
	json_uint(json, "errors", sum->errors);
	json_uint(json, "ns", sum->ns);
	json_uint(json, "longest_ns", sum->longest);
	json_uint(json, "unfinished", sum->unfinished);
}

static void write_parts(struct json *json, const char *key, const syscall_sum_list *parts)
{
	json_begin_array(json, key, JSON_HANGING);
	vec_for_each(part, parts) {
		json_begin_object(json, NULL, JSON_INLINE);
		if ((*part)->name)
			json_string(json, "path", (*part)->name);
		write_sum(json, *part);
		if ((*part)->stack)
			write_stack_members(json, (*part)->stack);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_row(struct json *json, const struct syscall_row *row)
{
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "name", row->all.name);
	write_sum(json, &row->all);
	json_begin_object(json, "errors_by_name", JSON_INLINE);
	vec_for_each(error, &row->errors)
		json_uint(json, (*error)->name, (*error)->count);
	json_end_object(json);
	write_parts(json, "callers", &row->callers);
	write_parts(json, "paths", &row->paths);
	json_end_object(json);
}

void describe_syscalls_json(struct buffer *out, const struct overview *overview,
                            const struct syscall_sums *sums)
{
	struct json json = json_readable(out);
	begin_view_object(&json, overview, NULL);
	json_string(&json, "view", "syscalls");
	write_sum(&json, &sums->all);
	json_uint(&json, "lost", overview->lost[LOSS_SYSCALLS]);
	json_begin_array(&json, "syscalls", JSON_LINES);
	vec_for_each(row, &sums->rows)
		write_row(&json, *row);
	json_end_array(&json);
	json_end_object(&json);
	json_finish(&json);
}
