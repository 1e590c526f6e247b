#include "host/unwind/guess.h"

#include <string.h>

#include "host/binary/demangle.h"
#include "host/unwind/from_map.h"
#include "host/unwind/from_start.h"

#define PROOF_BUDGET 256
#define LONGEST_CONDITIONAL_RUN 16 /* In bytes. */

/* NULL unless a symbol with a size covers the site. */
static const struct symbol *function_at(const struct code_site *site)
{
	const struct symbol *symbol = symbol_table_find(module_symbols(site->module), site->place.address);
	return symbol && symbol->is_sized ? symbol : NULL;
}

static const struct mapped_function *mapped_function_at(const struct code_site *site)
{
	return function_map_find(module_function_map(site->module), site->place.address);
}

/* Stores the site's likeliest mode bits, and returns whether they are sure. */
static bool find_mode(const struct arch *arch, const struct code_site *site, uint8_t *mode)
{
	*mode = site->mode;
	if (!arch->mode_bits || site->is_return_address)
		return true;
	const struct symbol *function = function_at(site);
	if (function) {
		*mode = function->mode & arch->mode_bits;
		return true;
	}
	const struct mapped_function *mapped = mapped_function_at(site);
	if (!mapped)
		return arch->frame_rules->infer_mode(site->place.code, mode);
	*mode = mapped->mode;
	return true;
}

struct rule *prove_rule(const struct arch *arch, const struct code_site *site)
{
	uint8_t mode;
	if (!arch->frame_rules->instructions || !find_mode(arch, site, &mode))
		return NULL;
	struct frame_query query = frame_query_at(arch, site, mode);
	return prove_from_returns(&query, PROOF_BUDGET);
}

struct rule *prove_prologue(const struct arch *arch, const struct code_site *site)
{
	uint8_t mode;
	if (!arch->frame_rules->instructions || !find_mode(arch, site, &mode))
		return NULL;
	struct frame_query query = frame_query_at(arch, site, mode);
	if (site->fde)
		return rule_from_known_start(&query, site->fde->start | mode);
	const struct symbol *function = function_at(site);
	return function ? rule_from_known_start(&query, function->start | mode) : NULL;
}

static bool frames_disagree(const struct rule *from_returns, const struct rule *from_start)
{
	return !from_returns->cfa.is_saved && from_returns->cfa.base == from_start->cfa.base &&
	       from_returns->cfa.offset != from_start->cfa.offset;
}

static struct rule *guess_in_mode(const struct arch *arch, const struct code_site *site, uint8_t mode,
                                  bool is_mode_sure)
{
	struct frame_query query = frame_query_at(arch, site, mode);
	const struct mapped_function *mapped = mapped_function_at(site);
	query.earliest_start = mapped ? mapped->start : 0;
	/* Where long functions are followed, a long proof costs far less than all of their paths. */
	if (query.set->prologue_reach && !query.is_return_address) {
		struct rule *proof = prove_from_returns(&query, longest_budget(&query));
		if (proof)
			return proof;
	}
	struct code_ahead ahead;
	AUTO_FREE struct rule *from_returns = guess_from_returns(&query, &ahead);
	AUTO_FREE struct rule *from_start = NULL;
	const struct symbol *function = function_at(site);
	/* The cold part of a function has a symbol, but is entered with the frame already built. */
	if (function && !symbol_is_cold(function->name))
		from_start = rule_from_known_start(&query, function->start | mode);
	else if (query.set->prologue_reach)
		from_start = rule_from_prologue(&query, ahead);
	else if (!from_returns)
		from_start = rule_from_likely_start(&query, ahead);
	if (!from_returns)
		return pointer_take(&from_start);
	/* Code that is read in the wrong set comes to something like a return, sooner or later. */
	if (!from_start && !is_mode_sure)
		return NULL;
	if (from_start && frames_disagree(from_returns, from_start))
		return NULL;
	return pointer_take(&from_returns);
}

static bool recipes_equal(const struct recipe *a, const struct recipe *b)
{
	return a->base == b->base && a->is_saved == b->is_saved && a->offset == b->offset;
}

/* The same slot may be given from the CFA or from the CFA's own base. */
static struct recipe return_address_without_cfa(const struct rule *rule)
{
	struct recipe recipe = rule->return_address;
	if (recipe.base == BASE_CFA && !rule->cfa.is_saved) {
		recipe.base = rule->cfa.base;
		recipe.offset += rule->cfa.offset;
	}
	return recipe;
}

static bool have_same_caller(const struct rule *a, const struct rule *b)
{
	struct recipe first = return_address_without_cfa(a), second = return_address_without_cfa(b);
	return recipes_equal(&a->cfa, &b->cfa) && recipes_equal(&first, &second);
}

struct rule *guess_rule(const struct arch *arch, const struct code_site *site)
{
	if (!arch->frame_rules->instructions)
		return NULL;
	uint8_t mode;
	bool is_sure = find_mode(arch, site, &mode);
	AUTO_FREE struct rule *rule = rule_from_map(arch, site, mode);
	if (rule)
		return pointer_take(&rule);
	rule = guess_in_mode(arch, site, mode, is_sure);
	if (rule && !is_sure) {
		/* Where two sets meet, the likelier reading holds if the other gives no different frame. */
		AUTO_FREE struct rule *other = guess_in_mode(arch, site, mode ^ arch->mode_bits, false);
		if (other && !have_same_caller(rule, other))
			return NULL;
	}
	return pointer_take(&rule);
}

struct rule *guess_root(const struct arch *arch, const struct code_site *site)
{
	if (!arch->frame_rules->instructions || !site->is_return_address || site->fde)
		return NULL;
	struct frame_query query = frame_query_at(arch, site, site->mode);
	struct instruction next = code_decode(&query.code, query.address);
	if (next.flow != FLOW_CALL || call_before(&query).flow != FLOW_INDIRECT_CALL)
		return NULL;
	const struct symbol *callee = symbol_table_find(module_symbols(site->module), next.target);
	if (!callee || strcmp(callee->name, "exit") != 0)
		return NULL;
	struct rule *rule = rule_new(arch);
	rule->is_root = true;
	return rule_shrink(rule);
}

bool link_is_lost(const struct arch *arch, const struct code_site *site)
{
	const struct symbol *function = function_at(site);
	if (!arch->frame_rules->instructions || !function)
		return false;
	uint8_t mode = function->mode & arch->mode_bits;
	struct frame_query query = frame_query_at(arch, site, mode);
	return link_is_lost_since(&query, function->start | mode);
}

bool follows_entry_point(const struct arch *arch, const struct code_site *site)
{
	assert(!site->is_return_address);
	if (!arch->frame_rules->instructions)
		return false;
	uint8_t mode = (uint8_t)(image_header(site->module->binary)->e_entry & arch->mode_bits);
	struct frame_query query = frame_query_at(arch, site, mode);
	uint64_t address = site->module->entry_point | mode;
	while (address < query.address) {
		struct instruction instruction = code_decode(&query.code, address);
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_PADDING)
			return false;
		address += instruction.length;
	}
	return address == query.address;
}

/* Whether conditional instructions lead from `address` to the place, and one of them moves the stack. */
static bool has_moved_stack_conditionally(const struct frame_query *query, uint64_t address)
{
	bool has_moved = false;
	for (uint32_t next_conditions = 0; address <= query->address;) {
		struct instruction instruction = code_decode(&query->code, address);
		take_condition(&next_conditions, &instruction);
		if (instruction.condition == UNCONDITIONAL && !next_conditions)
			return false;
		if (address == query->address)
			return has_moved && instruction.condition != UNCONDITIONAL;
		if (instruction.flow != FLOW_NEXT)
			has_moved = false;
		else if (written_registers(&instruction) & BIT(query->sp))
			has_moved = true;
		address += MAX_OF(instruction.length, query->set->alignment);
	}
	return false;
}

bool frame_depends_on_flags(const struct arch *arch, const struct code_site *site)
{
	const struct instruction_set *sets = arch->frame_rules->instructions;
	if (!sets || !sets->has_conditions || site->is_return_address)
		return false;
	/* The map gives no frame there. Data before a function can look like such an epilogue. */
	if (function_map_frame(module_function_map(site->module), site->place.address))
		return false;
	uint8_t mode;
	find_mode(arch, site, &mode);
	struct frame_query query = frame_query_at(arch, site, mode);
	for (unsigned back = query.set->alignment; back <= LONGEST_CONDITIONAL_RUN;
	     back += query.set->alignment)
		if (code_starts_instruction(&query.code, query.address - back) &&
		    has_moved_stack_conditionally(&query, query.address - back))
			return true;
	return false;
}
