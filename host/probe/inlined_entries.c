#include "host/probe/inlined_entries.h"

#include <dwarf.h>
#include <string.h>

#include "host/probe/attributes.h"
#include "host/probe/producer.h"

static uint64_t row_address(Dwarf_Lines *lines, size_t index)
{
	Dwarf_Addr address = 0;
	dwarf_lineaddr(dwarf_onesrcline(lines, index), &address);
	return address;
}

/* Wherever an inlined call is entered, GCC puts a statement at the place of the function's name. */
static bool marks_entry(Dwarf_Line *row, Dwarf_Die *call)
{
	const char *source = dwarf_linesrc(row, NULL, NULL), *declared_in = function_source(call);
	bool is_statement, is_end;
	int line, column;
	uint64_t name_column = 0;
	return !dwarf_linebeginstatement(row, &is_statement) && is_statement &&
	       !dwarf_lineendsequence(row, &is_end) && !is_end && !dwarf_lineno(row, &line) &&
	       (unsigned)line == function_first_line(call) && !dwarf_linecol(row, &column) && column &&
	       die_number(call, DW_AT_decl_column, &name_column) && (uint64_t)column == name_column &&
	       source && declared_in && !strcmp(basename(source), basename(declared_in));
}

static bool has_entry_mark(Dwarf_Lines *lines, size_t count, Dwarf_Die *call, uint64_t address)
{
	size_t first = 0;
	for (size_t end = count; first < end;) {
		size_t middle = first + (end - first) / 2;
		if (row_address(lines, middle) < address)
			first = middle + 1;
		else
			end = middle;
	}
	for (size_t i = first; i < count && row_address(lines, i) == address; i++)
		if (marks_entry(dwarf_onesrcline(lines, i), call))
			return true;
	return false;
}

/* Such as a recursive call, or a .part that was inlined back. */
static bool is_another_copys(struct probed_file *file, const struct function_copy *call, uint64_t address)
{
	const copy_list *copies = &catalog_at(file, address)->copies;
	for (size_t i = vec_count_up_to(copies, address, address);
	     i && copies->items[i - 1].address == address; i--)
		if (copies->items[i - 1].name == call->name)
			return true;
	die_list functions = { 0 };
	functions_at(file, address, &functions);
	void *innermost = NULL;
	vec_for_each(function, &functions)
		if (function_origin(*function).addr == function_origin(call->die).addr)
			innermost = function->addr;
	vec_free(&functions);
	return innermost && innermost != call->die.addr;
}

/* Only the starts of its ranges count, empty ones too: further in, a mark may be that of a neighbouring call.
 */
entry_list further_entries(struct probed_file *file, const struct function_copy *call)
{
	entry_list entries = { 0 };
	Dwarf_Die die = call->die, unit;
	Dwarf_Lines *lines;
	size_t count;
	if (!dwarf_hasattr(&die, DW_AT_ranges) || !dwarf_diecu(&die, &unit, NULL, NULL) ||
	    !producer_of(&unit).marks_statements || dwarf_getsrclines(&unit, &lines, &count))
		return entries;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;)
		if (has_entry_mark(lines, count, &die, start) && !is_another_copys(file, call, start))
			vec_push(&entries, start);
	return entries;
}
