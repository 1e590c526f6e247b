#include "host/unwind/go_runtime.h"

#include <fnmatch.h>
#include <string.h>

#include "host/unwind/go_assembly.h"
#include "host/unwind/rule.h"

enum trait {
	IS_ROOT = 1,
	CALLS_C = 2,          /* It keeps its stack pointer in a register that C code preserves. */
	STARTS_SCHEDULER = 4, /* On the system stack, and never returns from there. */
	STARTS_THREAD = 8,
	HAS_OTHER_LINK = 16, /* Its caller keeps the link register, and may make the call through another. */
};

/* By name, since the numbers that the table has for these change with each release. */
static const struct special {
	const char *name;
	enum go_role role;
	unsigned traits;
} specials[] = {
	{ "runtime.goexit", GO_ASSEMBLY, IS_ROOT },
	{ "runtime.mstart", GO_ASSEMBLY, IS_ROOT },
	{ "runtime.rt0_go", GO_ASSEMBLY, IS_ROOT },
	{ "runtime.clone", GO_ASSEMBLY, STARTS_THREAD },
	{ "runtime.asyncPreempt", GO_FAKED_CALL, 0 },
	{ "runtime.sigpanic", GO_FAKED_CALL, 0 },
	{ "runtime.sigpanic0", GO_FAKED_CALL, 0 },
	{ "runtime.sigtramp", GO_SIGNAL_HANDLER, 0 },
	{ "runtime.cgoSigtramp", GO_SIGNAL_HANDLER, 0 },
	{ "runtime.mcall", GO_STACK_SWITCH, STARTS_SCHEDULER },
	{ "runtime.morestack", GO_STACK_SWITCH, HAS_OTHER_LINK },
	{ "runtime.morestack_noctxt", GO_STACK_SWITCH, HAS_OTHER_LINK },
	{ "runtime.systemstack", GO_STACK_SWITCH, 0 },
	{ "runtime.switchToCrashStack0", GO_STACK_SWITCH, 0 },
	{ "runtime.gogo", GO_STACK_SWITCH, 0 },
	{ "gogo", GO_STACK_SWITCH, 0 },
	{ "runtime.asmcgocall", GO_STACK_SWITCH, 0 },
	{ "runtime.cgocallback", GO_STACK_SWITCH, 0 },
	{ "runtime.cgocallback_gofunc", GO_STACK_SWITCH, 0 },
	{ "runtime.nanotime1", GO_STACK_SWITCH, CALLS_C },
	{ "runtime.walltime", GO_STACK_SWITCH, CALLS_C },
	{ "runtime.walltime1", GO_STACK_SWITCH, CALLS_C },
	{ "runtime.vdsoCall", GO_STACK_SWITCH, CALLS_C },
	{ "runtime.vgetrandom1", GO_STACK_SWITCH, CALLS_C },
	{ "time.now", GO_STACK_SWITCH, CALLS_C },
	{ "runtime.callCgoMmap", GO_ASSEMBLY, CALLS_C },
	{ "runtime.callCgoMunmap", GO_ASSEMBLY, CALLS_C },
	{ "runtime.callCgoSigaction", GO_ASSEMBLY, CALLS_C },
};

static struct special special_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(specials); i++) {
		size_t length = strlen(specials[i].name);
		if (!strncmp(name, specials[i].name, length) &&
		    (!name[length] || !strcmp(name + length, ".abi0")))
			return specials[i];
	}
	/* A library's start is called by the loader. */
	bool starts_program = !fnmatch("_rt0_*", name, 0) && !strstr(name, "_lib");
	return (struct special){ name, GO_COMPILED, starts_program ? IS_ROOT : 0 };
}

/* Go's linker saves the link register at the bottom of every frame. */
static struct go_frame frame_of_size(const struct arch *arch, int64_t size)
{
	int link = arch->frame_rules->link_register;
	struct go_frame frame = { .base = NO_REGISTER, .link = NO_REGISTER };
	if (size < 0 || size > INT32_MAX)
		return frame;
	frame.base = stack_pointer_number(arch);
	frame.offset = (int32_t)size;
	frame.has_slot = link == NO_DWARF_NUMBER || size;
	if (link != NO_DWARF_NUMBER) {
		frame.slot = -frame.offset;
		frame.link = size ? NO_REGISTER : (uint8_t)link;
	}
	return frame;
}

/*
 * The table changes only after all the instructions that the assembler made of one. So it is behind where a
 * large frame is made or freed in two steps, and before a tail call on arm32.
 */
static int64_t unlisted_move(const struct code *code, const struct code_site *site,
                             const struct go_function *function)
{
	const struct go_table *table = site->module->go_table;
	const uint64_t address = site->place.address,
		       length = code->arch->frame_rules->instructions->max_length;
	if (site->is_return_address || code->arch->frame_rules->link_register == NO_DWARF_NUMBER ||
	    go_frame_size(table, function, address - length) != go_frame_size(table, function, address))
		return 0;
	const struct instruction before = code_decode(code, address - length);
	const unsigned sp = stack_pointer_number(code->arch);
	if (before.flow != FLOW_NEXT || before.length != length)
		return 0;
	for (const struct effect *effect = before.effects; effect < before.effects + before.effect_count;
	     effect++)
		if (effect->kind == EFFECT_SET && effect->reg == sp && effect->base == sp)
			return effect->offset;
	return 0;
}

static struct go_frame compiled_frame(const struct code *code, const struct code_site *site,
                                      const struct go_function *function)
{
	int64_t size = go_frame_size(site->module->go_table, function, site->place.address);
	int64_t move = size < 0 ? 0 : unlisted_move(code, site, function);
	struct go_frame frame = frame_of_size(code->arch, size - move);
	if (move) {
		frame.has_slot = false;
		frame.link = (uint8_t)code->arch->frame_rules->link_register;
	}
	return frame;
}

static struct go_frame assembly_frame(struct sites *sites, const struct code *code,
                                      const struct code_site *site, const struct go_function *function,
                                      struct special special)
{
	struct go_assembly *assembly = map_get(&sites->go_assembly, key_of(site->module), function->entry);
	if (!assembly) {
		assembly = go_assembly_read(code, site->module->go_table, function, special.traits & CALLS_C);
		map_put(&sites->go_assembly, key_of(site->module), function->entry, assembly);
	}
	struct go_frame frame = go_assembly_frame(assembly, site->place.address, site->is_return_address);
	if (!frame.is_reached)
		frame.base = frame.link = NO_REGISTER;
	/* The decoder does not follow a computed jump, or an offset that is too large for one instruction. */
	bool table_is_better = frame.base == NO_REGISTER && !function->may_write_sp;
	if (special.role == GO_FAKED_CALL && !frame.has_slot && frame.link == NO_REGISTER)
		table_is_better = true;
	if (!table_is_better)
		return frame;
	frame = compiled_frame(code, site, function);
	frame.link = NO_REGISTER; /* Assembly may use it for anything. */
	return frame;
}

/* NULL if the frame does not give its caller. */
static struct rule *rule_of(const struct arch *arch, struct go_frame frame)
{
	int64_t pushed = arch->frame_rules->link_register == NO_DWARF_NUMBER ? arch->word_size : 0;
	int64_t cfa = frame.offset + pushed, slot = frame.slot - pushed;
	if (frame.base == NO_REGISTER || (!frame.has_slot && frame.link == NO_REGISTER) ||
	    cfa != (int32_t)cfa || slot != (int32_t)slot)
		return NULL;
	struct rule *rule = rule_new(arch);
	rule->cfa = (struct recipe){ .base = frame.base, .offset = (int32_t)cfa };
	if (frame.has_slot)
		rule->return_address =
			(struct recipe){ .base = BASE_CFA, .is_saved = true, .offset = (int32_t)slot };
	else
		rule->return_address = (struct recipe){ .base = frame.link };
	return rule_shrink(rule);
}

static void examine_function(struct sites *sites, const struct arch *arch, struct code_site *site,
                             const struct go_function *function)
{
	const struct code code = { arch, site->module->binary, site->place, site->notes };
	const bool is_assembly = go_is_assembly(site->module->go_table, function);
	struct special special = special_named(function->name);
	/* A wrapper has the name of the assembly code that it calls, and none of its ways. */
	if (!is_assembly && special.role != GO_FAKED_CALL)
		special = (struct special){ .role = GO_COMPILED, .traits = special.traits & IS_ROOT };
	if (is_assembly && special.role == GO_COMPILED)
		special.role = GO_ASSEMBLY;
	const struct go_frame frame = is_assembly ? assembly_frame(sites, &code, site, function, special)
	                                          : compiled_frame(&code, site, function);
	site->go_role = special.role;
	site->depends_on_flags = site->may_be_in_helper = false;
	site->is_root =
		special.traits & IS_ROOT ||
		(special.traits & STARTS_SCHEDULER && frame.is_reached && frame.base == NO_REGISTER) ||
		(special.traits & STARTS_THREAD && site->is_return_address);
	/* The runtime makes up a goroutine's first return address. */
	if (!strcmp(function->name, "runtime.goexit"))
		site->is_impossible = false;
	/* After the system call, nothing in a sample tells the new thread from its parent. */
	bool has_rule = !(special.traits & STARTS_THREAD);
	if (special.traits & HAS_OTHER_LINK && arch->frame_rules->link_register != NO_DWARF_NUMBER)
		has_rule = false;
	site->rule = has_rule ? rule_of(arch, frame) : NULL;
}

/* The general way reads the CFI, which describes an ordinary call and no switch of stacks. */
static void examine_symbol(struct code_site *site)
{
	const struct symbol *symbol = symbol_table_find(module_symbols(site->module), site->place.address);
	if (symbol && special_named(symbol->name).role != GO_COMPILED)
		site->go_role = GO_ASSEMBLY;
}

void examine_go_site(struct sites *sites, const struct arch *arch, struct code_site *site)
{
	struct go_function function;
	if (site->is_signal_frame)
		return;
	if (site->module->has_unread_go_table)
		examine_symbol(site);
	else if (go_function_at(site->module->go_table, site->place.address, &function))
		examine_function(sites, arch, site, &function);
}
