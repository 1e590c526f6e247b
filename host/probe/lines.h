/* Where the code of a source line starts. */
#pragma once

#include "host/probe/catalog.h"

/* What a compiler means by is_stmt in its line table. */
enum statement_marks {
	MARKS_UNKNOWN,
	MARKS_LINE_CHANGES, /* clang: wherever the code comes to a line, or back to it. */
	MARKS_STATEMENTS,   /* Optimizing GCC: the start of each copy of a statement, and nothing else. */
};

struct line_start {
	unsigned line, column;
	uint64_t address;
	uint64_t function_entry; /* Of the function that holds the address. */
	Dwarf_Die scope;         /* The copy of the function that the line belongs to. */
	const char *source;
	enum statement_marks marks;
};

typedef VEC(struct line_start) line_list;

/*
 * Appends, by line, the addresses that run once each time a line does, in every copy of its function. With a
 * `line` of 0, for all lines. `source` is a path, or its last components. False if no such file has code.
 */
bool lines_of_file(struct probed_file *file, const char *source, unsigned line, line_list *starts);

/* The same for all the lines of the function that `die` is a copy of. */
void lines_of_function(struct probed_file *file, Dwarf_Die *die, line_list *starts);

/* A function's source file, as a path that needs no other folder. Free it. */
char *function_source_path(Dwarf_Die *die);
/* Leaves one copy, with its `die` set, of each function whose source is known. */
void keep_source_functions(struct probed_file *file, copy_list *copies);

#define NO_LINES_MESSAGE                                                                                     \
	"no DWARF gives the lines of %s. Build it with -g, and give its debug file with --debug-dir"

/* Offers the name of every source file. */
struct suggestions;
void suggest_sources(struct probed_file *file, struct suggestions *near);
