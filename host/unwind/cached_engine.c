/* Works out a rule once for each place in a file, and from then on only applies it. */
#include "host/binary/cfi.h"
#include "host/unwind/guess.h"

struct cached_engine {
	struct unwind_engine engine;
	struct unwind_engine *libunwind; /* It reads the tables that are not DWARF. */
	struct map tables;               /* A struct cfi by module. */
};

static struct cfi *tables_of(struct cached_engine *self, const struct module *module)
{
	struct cfi *cfi = map_get(&self->tables, key_of(module), 0);
	if (!cfi) {
		cfi = cfi_open(module->binary, module->debug);
		map_put(&self->tables, key_of(module), 0, cfi);
	}
	return cfi;
}

/*
 * libgcc ends a throw by loading the stack pointer from a spare register, and writes the address that it will
 * return to only just before. Until then, the proof would find a stale word there.
 */
static bool leaves_for_another_frame(const struct rule *proof, const struct rule *rule)
{
	bool has_frame_pointer = rule->cfa.base < FRAME_REGISTERS && rule->cfa.base != rule->sp;
	return has_frame_pointer && proof->cfa.base != rule->cfa.base && proof->cfa.base != proof->sp;
}

/* clang for arm32 saves no return address in a function that never returns, and its CFI still names lr. */
static bool names_stale_link(const struct arch *arch, const struct code_site *site, const struct rule *rule)
{
	return !site->is_return_address && rule->return_address.base == arch->frame_rules->link_register &&
	       !rule->return_address.is_saved && link_is_lost(arch, site);
}

/*
 * CFI is often wrong between calls, where exceptions never test it: clang 14 leaves out arm64 epilogues, and
 * assembly code miscounts its pushes. So a proof from the code goes first, and the CFI is kept for a retry.
 */
static void find_rules(struct cached_engine *self, const struct arch *arch, struct code_site *site)
{
	AUTO_FREE Dwarf_Frame *row =
		site->has_wrong_cfi ? NULL : cfi_row(tables_of(self, site->module), site->place.address);
	struct rule *rule = row ? rule_from_row(arch, row) : NULL;
	bool is_special = rule && (rule->is_signal_frame ||
	                           (rule->is_root && !arch->frame_rules->is_frameless(site->place.code)));
	struct rule *proof = site->is_return_address || is_special ? NULL : prove_rule(arch, site);
	/* clang 14 describes an arm64 prologue only at its end. */
	if (!proof && rule && !is_special && !site->is_return_address && rule->cfa.base == rule->sp &&
	    !rule->cfa.offset)
		proof = prove_prologue(arch, site);
	if (!proof && rule && !is_special && names_stale_link(arch, site, rule)) {
		free(rule);
		rule = NULL;
	}
	if (proof)
		proof->is_proven = true;
	if (proof && !(rule && leaves_for_another_frame(proof, rule))) {
		site->rule = proof;
		site->second_rule = rule;
	} else {
		site->rule = rule;
		site->second_rule = proof;
	}
	site->has_second_rule = proof;
	site->has_rules = true;
}

static struct step apply(const struct rule *rule, const struct stack_copy *stack, struct frame_state *frame)
{
	return rule ? rule_apply(rule, stack, frame) : (struct step){ .result = STEP_NO_RULE };
}

static struct step step(struct unwind_engine *engine, const struct arch *arch, struct code_site *site,
                        const struct stack_copy *stack, struct frame_state *frame)
{
	struct cached_engine *self = (struct cached_engine *)engine;
	if (!site->has_rules)
		find_rules(self, arch, site);
	if (site->rule)
		return rule_apply(site->rule, stack, frame);
	struct step taken = self->libunwind->step(self->libunwind, arch, site, stack, frame);
	if (taken.result != STEP_NO_RULE || site->is_guessed)
		return taken;
	site->is_guessed = true;
	site->rule = guess_rule(arch, site);
	return apply(site->rule, stack, frame);
}

static struct step retry(struct unwind_engine *engine, const struct arch *arch, struct code_site *site,
                         const struct stack_copy *stack, struct frame_state *frame)
{
	(void)engine;
	if (!site->has_second_rule) {
		site->second_rule = guess_root(arch, site);
		if (!site->second_rule && !site->is_guessed)
			site->second_rule = guess_rule(arch, site);
	}
	site->has_second_rule = true;
	return apply(site->second_rule, stack, frame);
}

static void free_engine(struct unwind_engine *engine)
{
	struct cached_engine *self = (struct cached_engine *)engine;
	unwind_engine_free(self->libunwind);
	map_for_each(entry, &self->tables)
		cfi_close(entry->value);
	map_free(&self->tables);
	free(self);
}

struct unwind_engine *cached_engine_new(void)
{
	struct cached_engine *self = must_calloc(1, sizeof(*self));
	self->engine = (struct unwind_engine){ .step = step, .retry = retry, .free = free_engine };
	self->libunwind = libunwind_engine_new();
	return &self->engine;
}
