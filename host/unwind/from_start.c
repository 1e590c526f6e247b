#include "host/unwind/from_start.h"

#define MAX_START_DISTANCE 1024
#define MAX_START_CANDIDATES 32
#define MAX_LIKELY_PROLOGUES 4 /* Those that are not in a literal pool. */
#define MAX_ARGUMENT_ROOM 16   /* What a function may make for its arguments before its prologue. */

/* What the paths from one start have found. */
struct start_search {
	const struct frame_query *query;
	bool has_arrived, has_conflict, loses_link;
	struct path path; /* As it arrived at the query's place. */

	/* Whether a path returns to the start's own link register, and the stack pointer's offset then. */
	bool returns_to_caller;
	int32_t sp_at_return;
	bool returns_elsewhere;
};

/*
 * Only a path that has run on into another function's prologue saves a link register that a call has spoilt.
 * A decoder that marks prologues needs no such rule, and its code may use that register for other values.
 */
static bool saves_spoilt_link(const struct frame_query *query, const struct path *path,
                              const struct instruction *instruction)
{
	if (query->set->prologue_reach)
		return false;
	for (size_t i = 0; i < instruction->effect_count; i++)
		if (instruction->effects[i].kind == EFFECT_STORE &&
		    instruction->effects[i].reg == query->link)
			return path->registers[query->link].base == BASE_UNKNOWN;
	return false;
}

static bool is_at_place(const struct frame_query *query, const struct path *path,
                        const struct instruction *instruction)
{
	if (query->is_return_address)
		return (is_call(instruction) || instruction->is_light_call) &&
		       path->address + instruction->length == query->address;
	bool has_had_effects = leaves_function(instruction) && instruction->effect_count;
	return path->address == query->address && !has_had_effects;
}

static void note_return(struct start_search *search, const struct path *path)
{
	const struct frame_query *query = search->query;
	struct tracked sp = path->registers[query->sp], link = path->registers[query->link];
	if (search->returns_to_caller || sp.base == BASE_UNKNOWN || link.base == BASE_UNKNOWN)
		return;
	if (is_first_value(link, (unsigned)query->link) && is_offset_from(sp, query->sp) && sp.offset >= 0) {
		search->returns_to_caller = true;
		search->sp_at_return = sp.offset;
	} else {
		search->returns_elsewhere = true;
	}
}

static enum path_verdict visit(void *context, const struct path *path, const struct instruction *instruction)
{
	struct start_search *search = context;
	const struct frame_query *query = search->query;
	if (saves_spoilt_link(query, path, instruction))
		return PATH_ENDS;
	if (leaves_function(instruction) && query->link != NO_DWARF_NUMBER)
		note_return(search, path);
	if (is_at_place(query, path, instruction)) {
		search->has_arrived = true;
		search->path = *path;
	}
	return PATH_GOES_ON;
}

static struct start_search search_from(const struct frame_query *query, uint64_t start)
{
	struct start_search search = { .query = query };
	struct simulation simulation = { &query->code, longest_budget(query), visit, .context = &search };
	struct path first = path_starting_at(start);
	simulate(&simulation, &first);
	search.has_conflict = simulation.has_conflict;
	search.loses_link = simulation.loses_link;
	return search;
}

/* Where a register's value at the start is now. */
static struct recipe recipe_since_start(const struct start_search *search, int32_t cfa, unsigned reg)
{
	const struct frame_query *query = search->query;
	const struct stack_slot *slot = slot_holding(&search->path, reg);
	struct tracked sp = search->path.registers[query->sp], place = { .base = BASE_UNKNOWN };
	/* In a loop, the call may also come after the place. */
	bool is_lost_to_call = (int)reg == query->link && (query->is_return_address || search->loses_link);
	if (slot && (!is_offset_from(sp, query->sp) || slot->offset >= sp.offset))
		place = (struct tracked){ BASE_CFA, true, .offset = slot->offset - cfa };
	else if (is_first_value(search->path.registers[reg], reg) && !is_lost_to_call)
		place.base = (uint8_t)reg;
	return recipe_of(place, reg);
}

/* `cfa` is its offset from the stack pointer at the start. */
static struct rule *rule_at_arrival(const struct start_search *search, int32_t cfa)
{
	const struct frame_query *query = search->query;
	const struct path *path = &search->path;
	if (!search->has_arrived || !calls_fit_frame(query, path, cfa))
		return NULL;
	unsigned base = query->sp;
	if (search->has_conflict || !is_offset_from(path->registers[base], query->sp))
		base = query->set->frame_pointer;
	int32_t pushed = pushed_by_call(query), size = cfa - path->registers[base].offset;
	if (!is_offset_from(path->registers[base], query->sp) || size < pushed)
		return NULL;
	struct recipe return_address = { .base = BASE_CFA, .is_saved = true, .offset = -pushed };
	if (!pushed)
		return_address = recipe_since_start(search, cfa, (unsigned)query->link);
	if (return_address.base == BASE_UNKNOWN)
		return NULL;
	struct rule *rule = rule_new(query->code.arch);
	rule->cfa = (struct recipe){ .base = (uint8_t)base, .offset = size };
	rule->return_address = return_address;
	for (unsigned reg = 0; reg < FRAME_REGISTERS; reg++) {
		struct recipe recipe = recipe_since_start(search, cfa, reg);
		if (reg != query->sp && recipe.base != reg)
			rule->registers[rule->count++] = recipe;
	}
	return rule_shrink(rule);
}

struct rule *rule_from_known_start(const struct frame_query *query, uint64_t start)
{
	struct start_search search = search_from(query, start);
	return rule_at_arrival(&search, pushed_by_call(query));
}

bool link_is_lost_since(const struct frame_query *query, uint64_t start)
{
	assert(query->link != NO_DWARF_NUMBER);
	struct start_search search = search_from(query, start);
	if (!search.has_arrived)
		return false;
	return search.loses_link || path_has_lost_link(&search.path, (unsigned)query->link);
}

/* Whether the instruction before can be the last of a function. */
static bool may_start_function(const struct frame_query *query, uint64_t address)
{
	const struct instruction_set *set = query->set;
	for (uint8_t length = set->alignment; length <= set->max_length; length += set->alignment) {
		struct instruction last = code_decode(&query->code, address - length);
		if (last.length != length || last.flow == FLOW_NEXT || last.flow == FLOW_BRANCH ||
		    !code_starts_instruction(&query->code, address - length))
			continue;
		struct path after = path_starting_at(address);
		if (last.flow != FLOW_CALL ||
		    !path_pass_call(&(struct simulation){ .code = &query->code }, &after, &last) ||
		    after.follows_call)
			return true;
	}
	return false;
}

static bool starts_frame(const struct frame_query *query, uint64_t address)
{
	struct instruction first = code_decode(&query->code, address);
	return first.flow == FLOW_NEXT || first.flow == FLOW_BRANCH;
}

static bool looks_whole(const struct frame_query *query, const struct rule *rule)
{
	return rule->return_address.is_saved && rule->cfa.base == query->sp &&
	       rule->cfa.offset % query->set->call_alignment == 0 &&
	       (query->is_return_address || query->link != NO_DWARF_NUMBER);
}

/*
 * A call that never returns may end the function before this one. A path from there brings its frame along,
 * which shows if this function has yet to build its own, or needs none.
 */
static bool may_have_run_on(const struct start_search *search, struct code_ahead ahead)
{
	return search->query->link != NO_DWARF_NUMBER && search->path.has_called &&
	       (ahead.has_prologue || !ahead.has_call);
}

/* Of the starts that fit, one inside a prologue would give too small a frame; so the largest wins. */
struct rule *rule_from_likely_start(const struct frame_query *query, struct code_ahead ahead)
{
	unsigned stride = query->set->alignment, tried = 0;
	struct rule *best = NULL;
	for (unsigned back = stride; back <= MAX_START_DISTANCE && tried < MAX_START_CANDIDATES;
	     back += stride) {
		uint64_t start = query->address - back;
		if (!starts_frame(query, start) || !may_start_function(query, start))
			continue;
		tried++;
		struct start_search search = search_from(query, start);
		if (may_have_run_on(&search, ahead))
			continue;
		AUTO_FREE struct rule *rule = rule_at_arrival(&search, pushed_by_call(query));
		if (rule && looks_whole(query, rule) && (!best || rule->cfa.offset > best->cfa.offset)) {
			free(best);
			best = pointer_take(&rule);
		}
	}
	return best;
}

static bool is_prologue(const struct frame_query *query, uint64_t address)
{
	struct instruction push = code_decode(&query->code, address);
	if (!push.pushes_link || push.condition != UNCONDITIONAL)
		return false;
	/* The last bytes of a literal can look like the first of an instruction. */
	return code_starts_instruction(&query->code, address) ||
	       code_is_literal(&query->code, address - query->set->alignment);
}

/* A function that is variadic, or has an argument partly in registers, first makes room for them. */
static int32_t room_before(const struct frame_query *query, uint64_t prologue)
{
	uint64_t address = prologue - query->set->alignment;
	if (!code_starts_instruction(&query->code, address))
		address = prologue - query->set->max_length;
	struct instruction before = code_decode(&query->code, address);
	if (before.flow != FLOW_NEXT || !before.effect_count || before.pushes_link)
		return 0;
	struct effect last = before.effects[before.effect_count - 1];
	bool moves_sp = last.kind == EFFECT_SET && last.reg == query->sp && last.base == query->sp;
	if (!moves_sp || last.offset > 0 || last.offset < -MAX_ARGUMENT_ROOM)
		return 0;
	return -last.offset;
}

struct rule *rule_from_prologue(const struct frame_query *query, struct code_ahead ahead)
{
	assert(query->set->prologue_reach && query->link != NO_DWARF_NUMBER);
	unsigned stride = query->set->alignment, tried = 0, likely = 0;
	/* If the function's own prologue is still to come, any that lies further back is another's. */
	uint32_t reach = ahead.has_prologue ? stride : query->set->prologue_reach;
	for (uint32_t back = query->is_return_address ? stride : 0;
	     back < reach && tried < MAX_START_CANDIDATES && likely < MAX_LIKELY_PROLOGUES; back += stride) {
		uint64_t start = query->address - back;
		if (start < query->earliest_start)
			break;
		if (!is_prologue(query, start))
			continue;
		bool is_literal = code_is_literal(&query->code, start);
		tried++;
		likely += !is_literal;
		struct start_search search = search_from(query, start);
		/* Data can look like a push, and a push like data. A return to the caller settles it. */
		if (!search.has_arrived ||
		    (!search.returns_to_caller && (search.returns_elsewhere || is_literal)))
			continue;
		if (start == query->address) /* What moves the stack pointer later is of no concern yet. */
			search.has_conflict = false;
		/* A function that makes no call has been reached through one that never returns. */
		if (search.path.has_called && !ahead.has_call)
			return NULL;
		if (search.returns_to_caller)
			return rule_at_arrival(&search, search.sp_at_return);
		return rule_at_arrival(&search, room_before(query, start));
	}
	return NULL;
}
