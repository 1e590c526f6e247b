#include "host/probe/lines.h"

#include <dwarf.h>
#include <string.h>

#include "arch/probe_rules.h"
#include "host/probe/code_reader.h"
#include "host/probe/coroutines.h"
#include "host/probe/name_pattern.h"
#include "host/probe/producer.h"

static bool is_same_source(const char *a, const char *b)
{
	return a && b && !strcmp(basename(a), basename(b));
}

/* Whether they are copies of one function of the source, even from different units. */
static bool is_same_function(Dwarf_Die *a, Dwarf_Die *b)
{
	if (!a->addr || !b->addr || function_first_line(a) != function_first_line(b))
		return false;
	const char *a_name = dwarf_diename(a), *b_name = dwarf_diename(b);
	return a_name && b_name && !strcmp(a_name, b_name) &&
	       is_same_source(function_source(a), function_source(b));
}

void keep_source_functions(struct probed_file *file, copy_list *copies)
{
	size_t kept = 0;
	vec_for_each(copy, copies) {
		copy->die = function_die(file, copy);
		bool is_new = function_first_line(&copy->die) && function_source(&copy->die);
		for (size_t i = 0; is_new && i < kept; i++)
			is_new = !is_same_function(&copies->items[i].die, &copy->die);
		if (is_new)
			copies->items[kept++] = *copy;
	}
	copies->count = kept;
}

char *function_source_path(Dwarf_Die *die)
{
	return die_file_path(die, DW_AT_decl_file) ?: must_strdup("");
}

static enum statement_marks marks_of(Dwarf_Die *unit)
{
	struct producer producer = producer_of(unit);
	if (producer.is_clang)
		return MARKS_LINE_CHANGES;
	return producer.marks_statements ? MARKS_STATEMENTS : MARKS_UNKNOWN;
}

/*
 * Of the functions at an address, the line is in the one of its file that starts last, but not after it. It
 * may be in one that was merged with them.
 */
static Dwarf_Die owner_of_line(struct probed_file *file, const die_list *functions,
                               const struct line_start *row)
{
	die_list candidates = { 0 };
	functions_starting_at(file, row->function_entry, &candidates);
	vec_for_each(function, functions)
		vec_push(&candidates, *function);
	Dwarf_Die owner = functions->items[functions->count - 1];
	unsigned owner_line = 0;
	vec_for_each(function, &candidates) {
		unsigned first = function_first_line(function);
		if (first <= row->line && first >= owner_line &&
		    is_same_source(function_source(function), row->source)) {
			owner = *function;
			owner_line = first;
		}
	}
	vec_free(&candidates);
	return owner;
}

static bool is_in_unit(struct probed_file *file, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Die holder;
	return debug_info_unit_at(file->debug_info, address, &holder) && holder.addr == unit->addr;
}

/*
 * The rows of a discarded function start at 0, and libdw mixes them with those of the code that is really
 * there. As far as they reach, a row counts only if its line is in the function at its address.
 */
static bool is_discarded(struct probed_file *file, Dwarf_Die *unit, struct line_start *row)
{
	const struct catalog *catalog = catalog_at(file, row->address);
	const uint64_t *reach = map_get(&catalog->discarded, key_of(unit->cu), 0);
	if (!reach || row->address >= *reach)
		return false;
	unsigned first = function_first_line(&row->scope);
	if (first > row->line || !is_same_source(function_source(&row->scope), row->source))
		return true;
	vec_for_each(other, &catalog->definitions)
		if (other->cu == unit->cu && function_first_line(other) > first &&
		    function_first_line(other) <= row->line &&
		    is_same_source(function_source(other), row->source))
			return true;
	return false;
}

static void add_row(struct probed_file *file, Dwarf_Die *unit, struct line_start row, line_list *rows)
{
	die_list functions = { 0 };
	functions_at(file, row.address, &functions);
	const struct symbol *symbol = symbol_table_find(&file->symbols, row.address);
	row.function_entry = symbol ? symbol->start : 0;
	if (functions.count) {
		die_entry_address(&functions.items[0], &row.function_entry);
		row.scope = owner_of_line(file, &functions, &row);
	}
	vec_free(&functions);
	if (!is_discarded(file, unit, &row))
		vec_push(rows, row);
}

/* The paths in a unit's file table that are the wanted one, as keys. */
static struct map matching_sources(Dwarf_Die *unit, Dwarf_Lines *lines, const char *wanted)
{
	struct map matching = { 0 };
	Dwarf_Files *files;
	size_t first;
	/* A split unit may have a file table of its own, but its rows point into the skeleton's. */
	if (dwarf_line_file(dwarf_onesrcline(lines, 0), &files, &first))
		return matching;
	const char *path;
	for (size_t i = 0; (path = dwarf_filesrc(files, i, NULL, NULL)); i++) {
		AUTO_FREE char *whole = unit_whole_path(unit, path);
		if (!strcmp(wanted, path) || path_matches(wanted, whole))
			map_put(&matching, key_of(path), 0, unit);
	}
	return matching;
}

static bool add_unit_rows(struct probed_file *file, Dwarf_Die *unit, const char *source, unsigned line,
                          line_list *rows)
{
	Dwarf_Lines *lines;
	size_t count = 0;
	bool has_code = false;
	enum statement_marks marks = marks_of(unit);
	if (dwarf_getsrclines(unit, &lines, &count))
		return false;
	struct map matching = matching_sources(unit, lines, source);
	for (size_t i = 0; matching.count && i < count; i++) {
		Dwarf_Line *entry = dwarf_onesrcline(lines, i);
		struct line_start row = { .source = dwarf_linesrc(entry, NULL, NULL), .marks = marks };
		bool is_statement, is_end;
		int number, column;
		if (!map_get(&matching, key_of(row.source), 0) || dwarf_lineaddr(entry, &row.address) ||
		    dwarf_lineno(entry, &number) || dwarf_linecol(entry, &column) ||
		    dwarf_linebeginstatement(entry, &is_statement) || dwarf_lineendsequence(entry, &is_end) ||
		    !is_statement || is_end || number <= 0)
			continue;
		has_code = true;
		row.line = (unsigned)number;
		row.column = (unsigned)column;
		if ((!line || row.line == line) && is_in_unit(file, unit, row.address))
			add_row(file, unit, row, rows);
	}
	map_free(&matching);
	return has_code;
}

/* By line and copy. A cold part may lie before its function's entry, and so sorts last. */
static int compare_rows(const void *left, const void *right)
{
	const struct line_start *a = left, *b = right;
	int order = COMPARE(a->line, b->line);
	order = order ?: COMPARE(a->function_entry, b->function_entry);
	order = order ?: COMPARE(key_of(a->scope.addr), key_of(b->scope.addr));
	order = order ?: COMPARE(a->address - a->function_entry, b->address - b->function_entry);
	return order ?: COMPARE(a->column, b->column);
}

static bool is_same_group(const struct line_start *a, const struct line_start *b)
{
	return a->line == b->line && a->function_entry == b->function_entry && a->scope.addr == b->scope.addr;
}

static bool has_jump_between(struct probed_file *file, uint64_t start, uint64_t end)
{
	struct cursor code = probed_code_at(file, start);
	return !code.failed &&
	       file->arch->probe_rules->has_jump(cursor_slice(&code, end - start), file->arch->word_size);
}

/* Whether the line only resumes here, after one of its own calls that was inlined. */
static bool follows_inlined_call(struct probed_file *file, const struct line_start *row)
{
	die_list functions = { 0 };
	functions_at(file, row->address - 1, &functions);
	bool follows = false;
	for (size_t i = 0; i + 1 < functions.count; i++) {
		Dwarf_Attribute attribute;
		Dwarf_Word line;
		follows |= functions.items[i].addr == row->scope.addr &&
		           !dwarf_formudata(dwarf_attr(&functions.items[i + 1], DW_AT_call_line, &attribute),
		                            &line) &&
		           line == row->line;
	}
	vec_free(&functions);
	return follows;
}

/*
 * Of one line's rows in one copy of a function, keeps those that start the line. Unrolling and jump threading
 * make several. With clang, a row that repeats the first with no jump between is only the scheduler's doing.
 */
static void keep_starts(struct probed_file *file, const struct line_start *rows, size_t count,
                        line_list *starts)
{
	enum statement_marks marks = rows[0].marks;
	if (marks == MARKS_UNKNOWN || rows[0].address == rows[0].function_entry)
		count = 1;
	unsigned column = rows[0].column;
	for (size_t i = 1; marks == MARKS_STATEMENTS && i < count; i++)
		column = MIN_OF(column, rows[i].column);
	uint64_t last = 0;
	for (size_t i = 0; i < count; i++) {
		if (rows[i].column != column || rows[i].address == last)
			continue;
		if (!last || marks == MARKS_STATEMENTS ||
		    (has_jump_between(file, last, rows[i].address) && !follows_inlined_call(file, &rows[i])))
			vec_push(starts, rows[i]);
		last = rows[i].address;
	}
}

bool lines_of_file(struct probed_file *file, const char *source, unsigned line, line_list *starts)
{
	line_list rows = { 0 };
	bool has_code = false;
	vec_for_each(unit, debug_info_units(file->debug_info))
		has_code |= add_unit_rows(file, unit, source, line, &rows);
	vec_sort(&rows, compare_rows);
	for (size_t first = 0, end = 0; first < rows.count; first = end) {
		while (end < rows.count && is_same_group(&rows.items[first], &rows.items[end]))
			end++;
		keep_starts(file, &rows.items[first], end - first, starts);
	}
	vec_free(&rows);
	return has_code;
}

void lines_of_function(struct probed_file *file, Dwarf_Die *die, line_list *starts)
{
	const char *source = function_source(die);
	line_list all = { 0 };
	/* Units may reach one header by different paths. */
	if (source)
		lines_of_file(file, basename(source), 0, &all);
	vec_for_each(start, &all)
		if (start->line >= function_first_line(die) &&
		    (is_same_function(&start->scope, die) || function_is_body_of(&start->scope, die)))
			vec_push(starts, *start);
	vec_free(&all);
}

void suggest_sources(struct probed_file *file, struct suggestions *near)
{
	vec_for_each(unit, debug_info_units(file->debug_info)) {
		Dwarf_Files *files;
		size_t count = 0;
		if (dwarf_getsrcfiles(unit, &files, &count))
			continue;
		for (size_t i = 0; i < count; i++)
			suggestions_offer(near, basename(dwarf_filesrc(files, i, NULL, NULL) ?: ""));
	}
}
