#include "host/unwind/generated_code.h"

#include <string.h>

#include "host/unwind/frame_query.h"
#include "host/unwind/frame_use.h"

/* V8's functions have built their frame, and called nothing else, by this offset. */
#define V8_PROLOGUE_SIZE 48
#define PYTHON_FRAME_SIZE 16

static const struct step no_rule = { .result = STEP_NO_RULE };

void generated_code_free(struct generated_code *generated)
{
	map_free_with_values(&generated->v8_modules);
	map_free_with_values(&generated->frame_uses);
}

/* By what it exports, since any program can be called node. */
static bool holds_v8(struct walk *walk, struct module *module)
{
	static const char prefix[] = "_ZN2v87Isolate";
	struct map *known = &walk->engine->generated.v8_modules;
	bool *holds = map_get(known, key_of(module), 0);
	if (holds)
		return *holds;
	holds = map_get_or_new(known, key_of(module), 0, sizeof(*holds));
	vec_for_each(symbol, &module_symbols(module)->symbols)
		*holds |= !strncmp(symbol->name, prefix, strlen(prefix));
	return *holds;
}

static bool process_runs_v8(struct walk *walk)
{
	vec_for_each(mapping, &walk->space->mappings)
		if (mapping->module->kind == MODULE_FILE && holds_v8(walk, mapping->module))
			return true;
	return false;
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static struct generated_function function_at(const struct walk *walk, uint64_t address)
{
	const struct generated_code *generated = &walk->engine->generated;
	if (!generated->find)
		return (struct generated_function){ 0 };
	return generated->find(generated->context, walk->pid, address);
}

static bool is_builtin_name(const char *name)
{
	return name && (starts_with(name, "Builtin:") || starts_with(name, "BytecodeHandler:"));
}

/* `address` is where the process has the site. In a stripped file only the perf map tells. */
static bool is_v8_builtin(struct walk *walk, struct code_site *site, uint64_t address)
{
	if (site->fde || !site->module || !holds_v8(walk, site->module))
		return false;
	const struct symbol *symbol = symbol_table_find(module_symbols(site->module), site->place.address);
	site->is_v8_builtin |= (symbol && starts_with(symbol->name, "Builtins_")) ||
	                       is_builtin_name(function_at(walk, address - site->is_return_address).name);
	return site->is_v8_builtin;
}

bool is_in_generated_code(struct walk *walk)
{
	if (!walk->arch)
		return false;
	if (walk->site)
		return is_v8_builtin(walk, walk->site, walk->frame.address);
	return module_is_generated(walk->frame.module);
}

static struct frame_value word_at(const struct walk *walk, uint64_t address)
{
	struct frame_value word = stack_word_at(walk->stack, address, walk->arch->word_size);
	word.value &= ~walk->auth_mask;
	return word;
}

static struct frame_value register_value(struct walk *walk, unsigned number)
{
	struct frame_value value = frame_register(&walk->state, number, walk->stack, walk->arch->word_size);
	value.value &= ~walk->auth_mask;
	return value;
}

/* NULL unless the address is in a file that is at hand. */
static struct code_site *site_returned_to(struct walk *walk, uint64_t address)
{
	const struct mapping *mapping = mapping_at(walk, address);
	if (!mapping)
		return NULL;
	return site_get(&walk->engine->sites, walk->arch, mapping->module,
	                mapping_file_offset(mapping, address), true);
}

static bool may_be_return_address(struct walk *walk, struct frame_value word)
{
	if (word.status != STACK_READ_OK || !mapping_at(walk, word.value))
		return false;
	const struct code_site *site = site_returned_to(walk, word.value);
	return !site || !site->is_impossible;
}

/* NULL if the caller is generated code too. */
static const struct code_site *native_caller(struct walk *walk, uint64_t return_address)
{
	struct code_site *site = site_returned_to(walk, return_address);
	return site && !is_v8_builtin(walk, site, return_address) ? site : NULL;
}

/* Nothing says where generated code has saved the other registers. */
static struct step enter(struct walk *walk, uint64_t pc, uint64_t sp, struct frame_value fp)
{
	for (unsigned reg = 0; reg < FRAME_REGISTERS; reg++)
		frame_set_register(&walk->state, reg, (struct frame_value){ .status = STACK_READ_ABSENT });
	frame_set_register(&walk->state, (unsigned)walk->sp, (struct frame_value){ .value = sp });
	frame_set_register(&walk->state, walk->arch->frame_rules->record.frame_pointer, fp);
	walk->state.pc = pc;
	return (struct step){ .result = STEP_OK };
}

/* The frame as the frame pointer gives it. */
struct record {
	uint64_t sp, address;
	struct frame_value caller_fp, return_address;
};

static struct step read_record(struct walk *walk, struct record *record)
{
	const struct frame_record *layout = &walk->arch->frame_rules->record;
	struct frame_value fp = register_value(walk, layout->frame_pointer);
	record->sp = walk->state.registers[walk->sp].value;
	record->address = fp.value + (uint64_t)(int64_t)layout->caller_fp_offset;
	if (fp.status != STACK_READ_OK || record->address < record->sp ||
	    record->address % walk->arch->word_size)
		return no_rule;
	record->caller_fp = word_at(walk, record->address);
	record->return_address = word_at(walk, record->address + walk->arch->word_size);
	return may_be_return_address(walk, record->return_address) ? (struct step){ .result = STEP_OK }
	                                                           : no_rule;
}

/* V8's way in from C++ saves registers above its record, and its code says how many. */
static bool leave_v8_by_code(struct walk *walk, const struct record *record)
{
	struct frame_state caller = walk->state;
	struct step step = walk->engine->step(walk->engine, walk->arch, walk->site, walk->stack, &caller);
	if (step.result != STEP_OK || (caller.pc & ~walk->auth_mask) != record->return_address.value)
		return false;
	walk->state = caller;
	return true;
}

/* A native caller's tables need its exact stack pointer, and Arm code may have its record anywhere in a
 * frame. */
static struct step follow_record(struct walk *walk, const struct record *record)
{
	uint64_t pc = record->return_address.value, sp = record->address + 2ULL * walk->arch->word_size;
	const struct code_site *caller = native_caller(walk, pc);
	if (!caller || walk->arch->frame_rules->record.is_at_top)
		return enter(walk, pc, sp, record->caller_fp);
	const struct frame_use *use = frame_use_at(walk, caller);
	uint64_t callers_sp = record->caller_fp.value + (uint64_t)(int64_t)use->sp_from_fp;
	if (use->keeps_frame_pointer && record->caller_fp.status == STACK_READ_OK && callers_sp >= sp)
		return enter(walk, pc, callers_sp, record->caller_fp);
	return walk->site && leave_v8_by_code(walk, record) ? (struct step){ .result = STEP_OK } : no_rule;
}

/* Only for V8, whose frames can be followed from a stack pointer that is too low. */
static struct step return_without_frame(struct walk *walk, struct recipe where)
{
	struct frame_value base = register_value(walk, where.base), pc = base;
	uint64_t slot = base.value + (uint64_t)(int64_t)where.offset,
		 sp = walk->state.registers[walk->sp].value;
	if (where.is_saved && base.status == STACK_READ_OK)
		pc = word_at(walk, slot);
	else if (where.offset)
		return no_rule;
	if (!may_be_return_address(walk, pc) || native_caller(walk, pc.value))
		return no_rule;
	if (where.is_saved && where.base == walk->sp)
		sp = slot + walk->arch->word_size;
	return enter(walk, pc.value, sp, register_value(walk, walk->arch->frame_rules->record.frame_pointer));
}

/* Where a call leaves its return address. */
static struct recipe fresh_return_address(const struct walk *walk)
{
	int link = walk->arch->frame_rules->link_register;
	if (link == NO_DWARF_NUMBER)
		return (struct recipe){ .base = (uint8_t)walk->sp, .is_saved = true };
	return (struct recipe){ .base = (uint8_t)link };
}

static struct frame_value fresh_value(struct walk *walk)
{
	struct recipe where = fresh_return_address(walk);
	struct frame_value value = register_value(walk, where.base);
	return where.is_saved ? word_at(walk, value.value) : value;
}

static bool has_link_register(const struct walk *walk)
{
	return walk->arch->frame_rules->link_register != NO_DWARF_NUMBER;
}

/* Whether the link register is the record's, or left over from a call that this function has made. */
static bool link_fits_record(struct walk *walk, const struct record *record,
                             struct generated_function function)
{
	struct frame_value link = fresh_value(walk);
	if (!may_be_return_address(walk, link) || link.value == walk->state.pc)
		return true;
	if (!function.name || function_at(walk, link.value - 1).start != function.start)
		return link.value == record->return_address.value;
	/* In the prologue it is the return address of a function that calls itself. */
	return link.value < walk->state.pc || walk->state.pc - function.start >= V8_PROLOGUE_SIZE;
}

/*
 * If the record were some outer function's, this one's return address would lie below it. So with none there,
 * nothing is skipped, whether or not the code keeps frame pointers.
 */
static bool skips_nothing(struct walk *walk, const struct record *record, struct generated_function function)
{
	for (uint64_t address = record->sp; address < record->address; address += walk->arch->word_size)
		if (may_be_return_address(walk, word_at(walk, address)))
			return false;
	return walk->frame.is_return_address || !has_link_register(walk) ||
	       link_fits_record(walk, record, function);
}

static struct step step_if_nothing_is_skipped(struct walk *walk, struct generated_function function)
{
	struct record record;
	struct step step = read_record(walk, &record);
	if (step.result != STEP_OK)
		return step;
	return skips_nothing(walk, &record, function) ? follow_record(walk, &record) : no_rule;
}

/* For a frame that is known to have a record. */
static struct step step_by_record(struct walk *walk)
{
	struct record record;
	struct step step = read_record(walk, &record);
	const struct stack_copy *stack = walk->stack;
	if (step.result == STEP_OK)
		return follow_record(walk, &record);
	bool is_past_copy = record.address >= stack->start &&
	                    !stack_copy_covers(stack, record.address, 2ULL * walk->arch->word_size);
	return is_past_copy ? (struct step){ STEP_MISSING, STACK_READ_PAST_END } : step;
}

/* With --interpreted-frames-native-stack, each function has a copy of the interpreter's entry. */
static bool is_copy_of_interpreter(const char *name)
{
	return name && (starts_with(name, "InterpretedFunction:") || starts_with(name, "JS:~"));
}

/* The interpreter calls one handler through a register, and each jumps on to the next. */
static bool is_in_bytecode_handler(struct walk *walk)
{
	struct record record;
	struct frame_value fresh = fresh_value(walk);
	if (!may_be_return_address(walk, fresh) || read_record(walk, &record).result != STEP_OK ||
	    record.return_address.value == fresh.value)
		return false;
	struct code_site *caller = site_returned_to(walk, fresh.value);
	if (!caller)
		return is_copy_of_interpreter(function_at(walk, fresh.value - 1).name);
	struct frame_query query = frame_query_at(walk->arch, caller, caller->mode);
	return is_v8_builtin(walk, caller, fresh.value) && call_before(&query).flow == FLOW_INDIRECT_CALL;
}

static struct step step_from_interrupted_builtin(struct walk *walk, struct generated_function function)
{
	const struct frame_use *use = frame_use_at(walk, walk->site);
	if (use->progress == FRAME_BUILT)
		return step_by_record(walk);
	if (use->progress == FRAME_NOT_BUILT)
		return return_without_frame(walk, use->return_address);
	if (use->progress == FRAME_NEVER_SEEN && is_in_bytecode_handler(walk))
		return return_without_frame(walk, fresh_return_address(walk));
	return step_if_nothing_is_skipped(walk, function);
}

/* It pushes nothing before its record, so any older return address in its frame is only litter. */
static struct step step_from_interrupted_script(struct walk *walk, struct generated_function function)
{
	uint64_t offset = walk->state.pc - function.start;
	struct record record;
	if (!offset)
		return return_without_frame(walk, fresh_return_address(walk));
	if (read_record(walk, &record).result != STEP_OK)
		return step_by_record(walk);
	struct frame_value fresh = fresh_value(walk);
	if (has_link_register(walk)) {
		if (link_fits_record(walk, &record, function))
			return follow_record(walk, &record);
		bool is_in_prologue = offset < V8_PROLOGUE_SIZE && fresh.value != record.return_address.value;
		return is_in_prologue ? return_without_frame(walk, fresh_return_address(walk)) : no_rule;
	}
	bool has_just_pushed_fp =
		fresh.status == STACK_READ_OK && fresh.value == record.address &&
		may_be_return_address(walk, word_at(walk, record.sp + walk->arch->word_size));
	return may_be_return_address(walk, fresh) || has_just_pushed_fp ? no_rule
	                                                                : follow_record(walk, &record);
}

/* Each Python function has a copy of one stub, with a frame of fixed size. On x86_64 it may have no record.
 */
static struct step step_from_python(struct walk *walk)
{
	unsigned frame_pointer = walk->arch->frame_rules->record.frame_pointer;
	uint64_t sp = walk->state.registers[walk->sp].value;
	struct frame_value fp = register_value(walk, frame_pointer), pc = word_at(walk, sp + 8);
	if (pc.status != STACK_READ_OK)
		return (struct step){ STEP_MISSING, pc.status };
	if (fp.status == STACK_READ_OK &&
	    fp.value + (uint64_t)(int64_t)walk->arch->frame_rules->record.caller_fp_offset == sp)
		frame_set_register(&walk->state, frame_pointer, word_at(walk, sp));
	walk->state.registers[walk->sp].value += PYTHON_FRAME_SIZE;
	walk->state.pc = pc.value;
	return (struct step){ .result = STEP_OK };
}

struct step step_from_generated_code(struct walk *walk)
{
	bool is_return_address = walk->frame.is_return_address;
	if (walk->site && is_return_address)
		return step_by_record(walk);
	struct generated_function function = function_at(walk, walk->frame.address - is_return_address);
	if (walk->site)
		return step_from_interrupted_builtin(walk, function);
	if (!function.name)
		return step_if_nothing_is_skipped(walk, function);
	if (starts_with(function.name, "py::") && is_return_address && walk->arch->word_size == 8)
		return step_from_python(walk);
	if (!process_runs_v8(walk))
		return step_if_nothing_is_skipped(walk, function);
	if (is_return_address)
		return step_by_record(walk);
	/* V8 may copy its builtins out of the file. They push what they like. */
	if (is_builtin_name(function.name))
		return step_if_nothing_is_skipped(walk, function);
	return step_from_interrupted_script(walk, function);
}
