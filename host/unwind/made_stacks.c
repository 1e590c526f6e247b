#include "host/unwind/made_stacks.h"

#include <string.h>

#include "host/binary/plt.h"
#include "host/unwind/frame_query.h"

#define FIBER_END_BUDGET 20
#define LONGEST_FIBER_START 8
#define LONGEST_TEST_OF_RESULT 12 /* In bytes, from the system call until parent and child part. */
#define LONGEST_CALL_SETUP 40
#define MAX_INHERITED_FRAMES 3

struct stack_exit_search {
	const struct frame_query *query;
	struct module *module;
	bool exits, sets_context;
};

static bool is_named(const struct symbol *symbol, const char *name)
{
	return symbol && strcspn(symbol->name, "@") == strlen(name) &&
	       !strncmp(symbol->name, name, strlen(name));
}

static bool is_exit(const struct symbol *symbol)
{
	return is_named(symbol, "exit") || is_named(symbol, "_exit") || is_named(symbol, "_Exit");
}

static bool leads_to_exit_through_plt(struct module *module, uint64_t target)
{
	struct symbol_table plt = plt_read(module->binary, module_symbols(module));
	bool exits = is_exit(symbol_table_find(&plt, image_code_address(module->binary, target)));
	symbol_table_free(&plt);
	return exits;
}

/* Whether a function that ends the search starts there. */
static bool note_arrival(struct stack_exit_search *search, uint64_t address)
{
	address &= ~(uint64_t)search->query->code.arch->mode_bits;
	const struct symbol *symbol = symbol_table_find(module_symbols(search->module), address);
	if (!symbol || symbol->start != address)
		return false;
	search->sets_context |= is_named(symbol, "setcontext");
	search->exits |= is_exit(symbol);
	return is_exit(symbol) || is_named(symbol, "setcontext");
}

static enum path_verdict visit(void *context, const struct path *path, const struct instruction *instruction)
{
	struct stack_exit_search *search = context;
	if (path->address != search->query->address && note_arrival(search, path->address))
		return PATH_ENDS;
	if (!is_call(instruction))
		return PATH_GOES_ON;
	struct tracked sp = path->registers[search->query->sp];
	/* An ordinary function would have begun to build a frame. */
	bool has_frame = is_offset_from(sp, search->query->sp) && sp.offset < 0;
	if (instruction->flow == FLOW_CALL && !has_frame && !note_arrival(search, instruction->target))
		search->exits |= leads_to_exit_through_plt(search->module, instruction->target);
	return PATH_ENDS;
}

static struct stack_exit_search search_for_exit(const struct arch *arch, const struct code_site *site)
{
	assert(site->is_return_address);
	struct stack_exit_search search = { .module = site->module };
	if (!arch->frame_rules->instructions)
		return search;
	struct frame_query query = frame_query_at(arch, site, site->mode);
	struct simulation simulation = { &query.code, FIBER_END_BUDGET, visit, .context = &search };
	struct path first = path_starting_at(query.address);
	search.query = &query;
	simulate(&simulation, &first);
	search.query = NULL;
	return search;
}

bool is_end_of_fiber(const struct arch *arch, const struct code_site *site)
{
	/* On arm32, the way to `exit` may be through a veneer that has no name. */
	struct stack_exit_search search = search_for_exit(arch, site);
	return search.exits || search.sets_context;
}

/* How far back one of them ends, from `nearest` to `furthest` bytes; or -1. */
static int find_before(struct cursor code, const struct code_pattern *patterns, int nearest, int furthest)
{
	for (int back = nearest; back <= furthest; back++)
		for (const struct code_pattern *pattern = patterns; pattern->length; pattern++)
			if (code_at(code, -back - pattern->length, pattern->length) == pattern->bytes)
				return back;
	return -1;
}

static bool follows_clone(const struct arch *arch, const struct code_site *site)
{
	const struct clone_code *clone = &arch->frame_rules->clone;
	int call = find_before(site->place.code, clone->system_calls, 0, LONGEST_TEST_OF_RESULT);
	return call >= 0 &&
	       find_before(site->place.code, clone->number_loads, call, call + LONGEST_CALL_SETUP) >= 0;
}

void recognize_made_stack(const struct walk *walk, const struct code_site *first, struct user_stack *out)
{
	if (out->end != CUT_BAD_FRAME && out->end != CUT_WORD_ABSENT && out->end != CUT_STACK_UNREADABLE)
		return;
	/*
	 * A new thread has its parent's registers, on a stack with nothing in it. So the parent's rule gives
	 * at most the callers that were in registers, and they are not the child's.
	 */
	if (first && first->module && out->frames.count <= MAX_INHERITED_FRAMES &&
	    follows_clone(walk->arch, first)) {
		out->frames.count = 1;
		out->end = STACK_COMPLETE;
		return;
	}
	/* On RISC-V, the code that ends a fiber also calls it. */
	const struct code_site *last = walk->site;
	if (out->end == CUT_WORD_ABSENT && last && last->module && last->is_return_address && last->fde &&
	    last->place.address - last->fde->start < LONGEST_FIBER_START) {
		struct stack_exit_search search = search_for_exit(walk->arch, last);
		if (search.exits && search.sets_context)
			out->end = STACK_COMPLETE;
	}
}
