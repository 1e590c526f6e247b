#include "host/unwind/guess.h"

#include <string.h>

#include "host/unwind/simulation.h"

#define PROOF_BUDGET 256
#define GUESS_BUDGET 4000
#define MAX_START_DISTANCE 1024
#define MAX_START_CANDIDATES 32

struct question {
	struct code code;
	unsigned sp;
	int link;
	uint64_t address; /* The pc, or the return address. */
	bool is_return_address;
};

/* What the paths that arrive have in common. */
struct answer {
	const struct question *question;
	bool needs_proof, is_found, is_disputed;
	struct path path;
	struct tracked cfa, return_address;
};

static struct question question_at(const struct arch *arch, const struct code_site *site)
{
	return (struct question){ { arch, site->module->binary, site->place },
		                  stack_pointer_number(arch),
		                  arch->frame_rules->link_register,
		                  site->place.address + site->is_return_address,
		                  site->is_return_address };
}

static int32_t pushed_by_call(const struct question *question)
{
	return question->link == NO_DWARF_NUMBER ? question->code.arch->word_size : 0;
}

static struct recipe recipe_of(struct tracked value, unsigned target)
{
	return (struct recipe){ .target = (uint8_t)target,
		                .base = value.addend ? BASE_UNKNOWN : value.base,
		                .is_saved = value.is_saved,
		                .offset = value.offset };
}

static const struct stack_slot *slot_holding(const struct path *path, unsigned reg)
{
	for (const struct stack_slot *slot = path->slots; slot < path->slots + path->slot_count; slot++)
		if (is_first_value(slot->value, reg))
			return slot;
	return NULL;
}

/*
 * A path through a call that never returns runs on into other code, and so has the wrong frame. Then some
 * call on it was made with no frame at all, or with a misaligned one.
 */
static bool calls_fit_frame(const struct question *question, const struct path *path, int32_t cfa)
{
	uint32_t alignment = question->code.arch->frame_rules->instructions->call_alignment;
	return !path->has_called || (path->highest_call < cfa - pushed_by_call(question) &&
	                             path->call_remainders == 1U << (uint32_t)cfa % alignment);
}

static enum path_verdict visit_forward(void *context, const struct path *path,
                                       const struct instruction *instruction)
{
	struct answer *answer = context;
	const struct question *question = answer->question;
	bool has_link = question->link != NO_DWARF_NUMBER;
	if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL)
		return !answer->needs_proof || (has_link && slot_holding(path, (unsigned)question->link))
		               ? PATH_GOES_ON
		               : PATH_ENDS;
	if (instruction->flow != FLOW_RETURN && instruction->flow != FLOW_TAIL_CALL)
		return PATH_GOES_ON;
	struct tracked cfa = path->registers[question->sp];
	struct tracked return_address =
		has_link ? path->registers[question->link] : path_top_of_stack(path, question->sp);
	int32_t pushed = pushed_by_call(question);
	/* A function that realigns its stack, as i386's main does, keeps the CFA in its frame. */
	bool is_realigned = pushed && cfa.is_saved && cfa.addend == -pushed && !answer->needs_proof &&
	                    cfa.base == question->code.arch->frame_rules->instructions->frame_pointer;
	if (is_realigned)
		return_address = (struct tracked){ .base = BASE_CFA, .is_saved = true, .offset = -pushed };
	*(is_realigned ? &cfa.addend : &cfa.offset) += pushed;
	if (cfa.base == BASE_UNKNOWN || cfa.is_saved != is_realigned || return_address.addend ||
	    return_address.base == BASE_UNKNOWN ||
	    (cfa.base == question->sp && !calls_fit_frame(question, path, cfa.offset)))
		return PATH_ENDS;
	if (answer->is_found) {
		answer->is_disputed = !tracked_equal(cfa, answer->cfa) ||
		                      !tracked_equal(return_address, answer->return_address);
		return answer->is_disputed ? SIMULATION_ENDS : PATH_ENDS;
	}
	answer->is_found = true;
	answer->path = *path;
	answer->cfa = cfa;
	answer->return_address = return_address;
	return answer->needs_proof ? SIMULATION_ENDS : PATH_ENDS;
}

/* The call that a return address follows. */
static struct instruction call_before(const struct code *code, uint64_t address)
{
	const struct instruction_set *set = code->arch->frame_rules->instructions;
	for (uint8_t length = set->direct_call_length; length <= set->max_length; length += set->alignment) {
		struct instruction call = code_decode(code, address - length);
		if (call.length == length && (call.flow == FLOW_CALL || call.is_light_call))
			return call;
	}
	return (struct instruction){ .flow = FLOW_INDIRECT_CALL };
}

static struct rule *rule_from_returns(const struct question *question, bool needs_proof)
{
	struct answer answer = { .question = question, .needs_proof = needs_proof };
	struct simulation simulation = { &question->code, needs_proof ? PROOF_BUDGET : GUESS_BUDGET,
		                         visit_forward, .context = &answer };
	struct path first = path_starting_at(question->address);
	if (question->is_return_address) {
		struct instruction call = call_before(&question->code, question->address);
		if (question->link != NO_DWARF_NUMBER)
			first.registers[question->link].base = BASE_UNKNOWN;
		if (call.flow != FLOW_NEXT && !path_pass_call(&simulation, &first, &call))
			return NULL;
	}
	simulate(&simulation, &first);
	if (!answer.is_found || answer.is_disputed ||
	    (simulation.has_conflict && answer.cfa.base == question->sp))
		return NULL;
	struct rule *rule = rule_new(question->code.arch);
	rule->cfa = recipe_of(answer.cfa, 0);
	rule->return_address = recipe_of(answer.return_address, 0);
	for (unsigned reg = 0; reg < FRAME_REGISTERS; reg++)
		if (reg != question->sp && !is_first_value(answer.path.registers[reg], reg))
			rule->registers[rule->count++] = recipe_of(answer.path.registers[reg], reg);
	return rule_shrink(rule);
}

/* Only a path that has run on into another function's prologue saves a link register that a call has spoilt.
 */
static bool saves_spoilt_link(const struct question *question, const struct path *path,
                              const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->effect_count; i++)
		if (instruction->effects[i].kind == EFFECT_STORE &&
		    instruction->effects[i].reg == question->link)
			return path->registers[question->link].base == BASE_UNKNOWN;
	return false;
}

static enum path_verdict visit_from_start(void *context, const struct path *path,
                                          const struct instruction *instruction)
{
	struct answer *answer = context;
	const struct question *question = answer->question;
	if (saves_spoilt_link(question, path, instruction))
		return PATH_ENDS;
	bool is_call = instruction->is_light_call || instruction->flow == FLOW_CALL ||
	               instruction->flow == FLOW_INDIRECT_CALL;
	if (question->is_return_address
	            ? is_call && path->address + instruction->length == question->address
	            : path->address == question->address && instruction->flow != FLOW_TAIL_CALL) {
		answer->is_found = true;
		answer->path = *path;
	}
	return PATH_GOES_ON;
}

/* Where a register's value at the function's start is now. */
static struct recipe recipe_since_start(const struct question *question, const struct path *path,
                                        unsigned reg)
{
	const struct stack_slot *slot = slot_holding(path, reg);
	struct tracked sp = path->registers[question->sp], place = { .base = BASE_UNKNOWN };
	if (slot && (!is_offset_from(sp, question->sp) || slot->offset >= sp.offset))
		place = (struct tracked){ BASE_CFA, true, .offset = slot->offset - pushed_by_call(question) };
	else if (is_first_value(path->registers[reg], reg) &&
	         !(question->is_return_address && (int)reg == question->link))
		place.base = (uint8_t)reg;
	return recipe_of(place, reg);
}

/* A start that no symbol vouches for must lead to a frame that looks like a whole one. */
static struct rule *rule_from_start(const struct question *question, uint64_t start, bool is_certain)
{
	const struct instruction_set *set = question->code.arch->frame_rules->instructions;
	struct answer answer = { .question = question };
	struct simulation simulation = { &question->code, GUESS_BUDGET, visit_from_start,
		                         .context = &answer };
	struct path first = path_starting_at(start);
	simulate(&simulation, &first);
	const struct path *path = &answer.path;
	int32_t pushed = pushed_by_call(question);
	bool sp_holds =
		!simulation.has_conflict && is_offset_from(path->registers[question->sp], question->sp);
	unsigned base = sp_holds ? question->sp : set->frame_pointer;
	int32_t size = pushed - path->registers[base].offset;
	if (!answer.is_found || !is_offset_from(path->registers[base], question->sp) || size < pushed ||
	    !calls_fit_frame(question, path, pushed))
		return NULL;
	struct recipe return_address =
		pushed ? (struct recipe){ .base = BASE_CFA, .is_saved = true, .offset = -pushed }
		       : recipe_since_start(question, path, (unsigned)question->link);
	bool looks_whole = return_address.is_saved && sp_holds && size % set->call_alignment == 0 &&
	                   (question->is_return_address || !pushed);
	if (return_address.base == BASE_UNKNOWN || (!is_certain && !looks_whole))
		return NULL;
	struct rule *rule = rule_new(question->code.arch);
	rule->cfa = (struct recipe){ .base = (uint8_t)base, .offset = size };
	rule->return_address = return_address;
	for (unsigned reg = 0; reg < FRAME_REGISTERS; reg++) {
		struct recipe recipe = recipe_since_start(question, path, reg);
		if (reg != question->sp && recipe.base != reg)
			rule->registers[rule->count++] = recipe;
	}
	return rule_shrink(rule);
}

/* Whether the instruction before can be the last of a function. */
static bool may_start_function(const struct question *question, uint64_t address)
{
	const struct instruction_set *set = question->code.arch->frame_rules->instructions;
	for (uint8_t length = set->alignment; length <= set->max_length; length += set->alignment) {
		struct instruction last = code_decode(&question->code, address - length);
		if (last.length != length || last.flow == FLOW_NEXT || last.flow == FLOW_BRANCH)
			continue;
		struct path after = path_starting_at(address);
		if (last.flow != FLOW_CALL ||
		    !path_pass_call(&(struct simulation){ .code = &question->code }, &after, &last) ||
		    after.follows_call)
			return true;
	}
	return false;
}

static bool starts_frame(const struct question *question, uint64_t address)
{
	struct instruction first = code_decode(&question->code, address);
	return first.flow == FLOW_NEXT || first.flow == FLOW_BRANCH;
}

/* Of the starts that fit, one inside a prologue would give too small a frame; so the largest wins. */
static struct rule *rule_from_likely_start(const struct question *question)
{
	unsigned stride = question->code.arch->frame_rules->instructions->alignment, tried = 0;
	struct rule *best = NULL;
	for (unsigned back = stride; back <= MAX_START_DISTANCE && tried < MAX_START_CANDIDATES;
	     back += stride) {
		uint64_t start = question->address - back;
		if (!starts_frame(question, start) || !may_start_function(question, start))
			continue;
		tried++;
		struct rule *rule = rule_from_start(question, start, false);
		bool is_better = rule && (!best || rule->cfa.offset > best->cfa.offset);
		free(is_better ? best : rule);
		best = is_better ? rule : best;
	}
	return best;
}

static struct recipe recipe_of_known(struct known_value value, unsigned target)
{
	uint8_t base = value.kind == VALUE_UNKNOWN ? BASE_UNKNOWN : value.base;
	return recipe_of((struct tracked){ base, value.kind == VALUE_LOADED, .offset = value.offset },
	                 target);
}

static struct rule *rule_from_reader(const struct arch *arch, const struct code_site *site, bool needs_proof)
{
	struct cursor code = site->place.code;
	const struct symbol *symbol =
		site->is_return_address
			? NULL
			: symbol_table_find(module_symbols(site->module), site->place.address);
	bool symbol_tells = symbol && symbol->is_sized;
	code.pos += symbol_tells ? symbol->mode : (size_t)site->is_return_address + site->mode;
	struct frame_layout layout;
	if (!arch->frame_rules->read_frame(code, symbol_tells || site->is_return_address,
	                                   site->is_return_address, needs_proof, &layout))
		return NULL;
	struct rule *rule = rule_new(arch);
	rule->cfa = recipe_of_known(layout.registers[rule->sp], 0);
	rule->return_address = recipe_of_known(layout.return_address, 0);
	for (unsigned reg = 0; reg < FRAME_REGISTERS; reg++) {
		struct recipe recipe = recipe_of_known(layout.registers[reg], reg);
		bool is_kept = recipe.base == reg && !recipe.is_saved && !recipe.offset;
		if (reg != rule->sp && !is_kept && register_by_dwarf(arch->registers, reg))
			rule->registers[rule->count++] = recipe;
	}
	return rule_shrink(rule);
}

struct rule *prove_rule(const struct arch *arch, const struct code_site *site)
{
	if (arch->frame_rules->read_frame)
		return rule_from_reader(arch, site, true);
	struct question question = question_at(arch, site);
	return arch->frame_rules->instructions ? rule_from_returns(&question, true) : NULL;
}

struct rule *guess_rule(const struct arch *arch, const struct code_site *site)
{
	if (arch->frame_rules->read_frame)
		return rule_from_reader(arch, site, false);
	if (!arch->frame_rules->instructions)
		return NULL;
	struct question question = question_at(arch, site);
	AUTO_FREE struct rule *forward = rule_from_returns(&question, false);
	const struct symbol *symbol = symbol_table_find(module_symbols(site->module), site->place.address);
	/* The cold part of a function has a symbol, but is entered with the frame already built. */
	bool knows_start = symbol && symbol->is_sized && !strstr(symbol->name, ".cold");
	AUTO_FREE struct rule *from_start = knows_start ? rule_from_start(&question, symbol->start, true)
	                                    : forward   ? NULL
	                                                : rule_from_likely_start(&question);
	if (forward && from_start && !forward->cfa.is_saved && forward->cfa.base == from_start->cfa.base &&
	    forward->cfa.offset != from_start->cfa.offset)
		return NULL;
	return forward ? pointer_take(&forward) : pointer_take(&from_start);
}

struct rule *prove_prologue(const struct arch *arch, const struct code_site *site)
{
	if (!arch->frame_rules->instructions)
		return NULL;
	struct question question = question_at(arch, site);
	if (site->fde)
		return rule_from_start(&question, site->fde->start, true);
	const struct symbol *symbol = symbol_table_find(module_symbols(site->module), site->place.address);
	return symbol && symbol->is_sized ? rule_from_start(&question, symbol->start, true) : NULL;
}

struct rule *guess_root(const struct arch *arch, const struct code_site *site)
{
	if (!arch->frame_rules->instructions || !site->is_return_address || site->fde)
		return NULL;
	struct question question = question_at(arch, site);
	struct instruction next = code_decode(&question.code, question.address);
	if (next.flow != FLOW_CALL ||
	    call_before(&question.code, question.address).flow != FLOW_INDIRECT_CALL)
		return NULL;
	const struct symbol *callee = symbol_table_find(module_symbols(site->module), next.target);
	if (!callee || strcmp(callee->name, "exit") != 0)
		return NULL;
	struct rule *rule = rule_new(arch);
	rule->is_root = true;
	return rule_shrink(rule);
}
