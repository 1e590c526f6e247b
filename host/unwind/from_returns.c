#include "host/unwind/from_returns.h"

struct frame_at_return {
	struct tracked cfa, return_address;
	struct tracked reloaded_cfa; /* The same from BASE_RELOADED, if the path has that base. */
};

struct return_search {
	const struct frame_query *query;
	bool needs_proof;

	unsigned visits;
	struct code_ahead ahead;
	bool is_found, is_disputed;
	/* Of the first path that has returned. */
	struct path path;
	struct frame_at_return frame;
};

/* A saved link register lies in the frame. One that is loaded from elsewhere is a jump's, as in longjmp. */
static bool lies_in_frame(const struct frame_query *query, const struct frame_at_return *frame)
{
	struct tracked cfa = frame->cfa, saved = frame->return_address;
	if (cfa.base == query->sp && cfa.offset < 0)
		return false;
	if (!saved.is_saved)
		return true;
	if (saved.base == query->sp && saved.offset < 0)
		return false;
	if (saved.base == cfa.base)
		return saved.offset < cfa.offset;
	return saved.base == query->sp || saved.base == query->set->frame_pointer;
}

/* Restates what was found through a reloaded stack pointer. `cfa` is its value at the return. */
static struct tracked from_cfa(struct tracked value, struct tracked cfa)
{
	if (value.base != BASE_RELOADED)
		return value;
	value.base = cfa.base == BASE_RELOADED ? BASE_CFA : BASE_UNKNOWN;
	value.offset -= cfa.offset;
	return value;
}

static bool read_reloaded_frame(const struct path *path, struct frame_at_return *frame)
{
	struct tracked cfa = frame->cfa, saved = frame->return_address;
	if (cfa.base != BASE_RELOADED || saved.base != BASE_RELOADED || !saved.is_saved || saved.offset < 0 ||
	    saved.offset >= cfa.offset)
		return false;
	frame->return_address = from_cfa(saved, cfa);
	frame->reloaded_cfa = cfa;
	frame->cfa = path->reloaded;
	frame->cfa.addend += cfa.offset;
	return true;
}

/* False if the path, which has just returned, does not show where its frame was. */
static bool read_return(const struct return_search *search, const struct path *path,
                        struct frame_at_return *frame)
{
	const struct frame_query *query = search->query;
	int32_t pushed = pushed_by_call(query);
	struct tracked sp = path->registers[query->sp];
	frame->cfa = sp;
	/* A function that realigns its stack, as i386's main does, keeps the CFA in its frame. */
	if (pushed && sp.is_saved && sp.addend == -pushed && sp.base == query->set->frame_pointer) {
		frame->cfa.addend = 0;
		frame->return_address =
			(struct tracked){ .base = BASE_CFA, .is_saved = true, .offset = -pushed };
		return !search->needs_proof;
	}
	frame->cfa.offset += pushed;
	if (pushed)
		frame->return_address = path_top_of_stack(path, query->sp);
	else
		frame->return_address = path->registers[query->link];
	if (sp.base == BASE_UNKNOWN || sp.is_saved)
		return false;
	if (frame->return_address.base == BASE_UNKNOWN || frame->return_address.addend)
		return false;
	if (sp.base == BASE_RELOADED || frame->return_address.base == BASE_RELOADED)
		return !pushed && !search->needs_proof && read_reloaded_frame(path, frame);
	if (!pushed && !lies_in_frame(query, frame))
		return false;
	return sp.base != query->sp || calls_fit_frame(query, path, frame->cfa.offset);
}

static enum path_verdict visit_return(struct return_search *search, const struct path *path)
{
	struct frame_at_return frame = { 0 };
	if (!read_return(search, path, &frame))
		return PATH_ENDS;
	if (search->is_found) {
		search->is_disputed = !tracked_equal(frame.cfa, search->frame.cfa) ||
		                      !tracked_equal(frame.return_address, search->frame.return_address);
		return search->is_disputed ? SIMULATION_ENDS : PATH_ENDS;
	}
	search->is_found = true;
	search->path = *path;
	search->frame = frame;
	return search->needs_proof ? SIMULATION_ENDS : PATH_ENDS;
}

static enum path_verdict visit(void *context, const struct path *path, const struct instruction *instruction)
{
	struct return_search *search = context;
	int link = search->query->link;
	if (++search->visits > GUESS_BUDGET && search->is_found)
		return SIMULATION_ENDS;
	search->ahead.has_prologue |= instruction->pushes_link;
	search->ahead.has_call |= is_call(instruction);
	if (leaves_function(instruction))
		return visit_return(search, path);
	if (!is_call(instruction) || !search->needs_proof)
		return PATH_GOES_ON;
	/* If the path has saved the link register itself, nothing that follows a call can mislead it. */
	bool has_saved_link = link != NO_DWARF_NUMBER && slot_holding(path, (unsigned)link);
	return has_saved_link ? PATH_GOES_ON : PATH_ENDS;
}

static struct rule *search_returns(struct return_search *search, unsigned budget)
{
	const struct frame_query *query = search->query;
	struct simulation simulation = { &query->code, budget, visit, .context = search };
	struct path first = path_starting_at(query->address);
	if (query->is_return_address) {
		struct instruction call = call_before(query);
		search->ahead.has_call = true;
		if (query->link != NO_DWARF_NUMBER)
			first.registers[query->link].base = BASE_UNKNOWN;
		if (call.flow != FLOW_NEXT && !path_pass_call(&simulation, &first, &call))
			return NULL;
	}
	simulate(&simulation, &first);
	if (!search->is_found || search->is_disputed)
		return NULL;
	if (simulation.has_conflict && search->frame.cfa.base == query->sp)
		return NULL;
	struct rule *rule = rule_new(query->code.arch);
	struct tracked cfa = search->frame.cfa;
	rule->cfa = (struct recipe){ .base = cfa.base, .is_saved = cfa.is_saved, .offset = cfa.offset };
	rule->cfa_addend = cfa.addend;
	rule->return_address = recipe_of(search->frame.return_address, 0);
	for (unsigned reg = 0; reg < FRAME_REGISTERS; reg++)
		if (reg != query->sp && !is_first_value(search->path.registers[reg], reg))
			rule->registers[rule->count++] = recipe_of(
				from_cfa(search->path.registers[reg], search->frame.reloaded_cfa), reg);
	return rule_shrink(rule);
}

struct rule *prove_from_returns(const struct frame_query *query, unsigned budget)
{
	struct return_search search = { .query = query, .needs_proof = true };
	return search_returns(&search, budget);
}

struct rule *guess_from_returns(const struct frame_query *query, struct code_ahead *ahead)
{
	struct return_search search = { .query = query };
	struct rule *rule = search_returns(&search, longest_budget(query));
	*ahead = search.ahead;
	return rule;
}
