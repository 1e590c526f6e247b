#include "host/probe/go_runtime.h"

#include <string.h>

#include "arch/calling.h"
#include "arch/probe_rules.h"
#include "host/binary/go_table.h"
#include "host/probe/code_reader.h"
#include "host/probe/safety.h"

/* In instructions. Before the call of morestack, the arguments are saved. */
#define MAX_CHECK_LENGTH 12
#define MAX_SAVING_LENGTH 48

bool go_calls_morestack(const struct probed_file *file, uint64_t address)
{
	static const char prefix[] = "runtime.morestack";
	for (int i = 0; i < MAX_SAVING_LENGTH; i++) {
		struct instruction instruction = probed_instruction_at(file, address);
		if (instruction.flow == FLOW_CALL)
			return !strncmp(probed_symbol_at(file, instruction.target), prefix, strlen(prefix));
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_PADDING)
			return false;
		address += instruction.length;
	}
	return false;
}

uint64_t go_skip_stack_check(const struct probed_file *file, uint64_t entry)
{
	uint64_t after_check = entry, address = entry;
	for (int i = 0; i < MAX_CHECK_LENGTH; i++) {
		struct instruction instruction = probed_instruction_at(file, address);
		address += instruction.length;
		/* On RISC-V the call is in line, and the last check branches over it. */
		if (instruction.flow == FLOW_BRANCH && go_calls_morestack(file, address))
			return instruction.target;
		if (jumps_directly(&instruction) && go_calls_morestack(file, instruction.target))
			after_check = address; /* A large frame has two checks. */
		else if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_PADDING)
			break;
	}
	return after_check;
}

static const struct symbol *symbol_named(const struct probed_file *file, const char *name)
{
	vec_for_each(symbol, &file->symbols.symbols)
		if (!strcmp(symbol->name, name))
			return symbol;
	return NULL;
}

/* stackalloc has a word of argument and two of result. It has room for all three, or uses registers. */
static bool find_convention(const struct probed_file *file, bool *is_in_registers)
{
	struct go_table *table;
	struct error ignored;
	struct go_function allocator;
	if (go_table_open(file->binary, &table, &ignored) &&
	    go_function_named(table, "runtime.stackalloc", &allocator))
		*is_in_registers = allocator.argument_size < 3U * file->arch->word_size;
	else /* Assembly has this suffix only where compiled code passes values in registers. */
		*is_in_registers = symbol_named(file, "runtime.morestack.abi0");
	go_table_close(table);
	return !*is_in_registers || file->arch->probe_rules->go_registers;
}

bool go_find_stack_move(struct probed_file *file, struct go_stack_move *out)
{
	const struct symbol *mover = symbol_named(file, "runtime.copystack");
	const struct arch *arch = file->arch;
	*out = (struct go_stack_move){ 0 };
	for (uint64_t address = mover ? mover->start : 0, length = 1; mover && length && address < mover->end;
	     address += length) {
		struct instruction instruction = probed_instruction_at(file, address);
		length = instruction.length;
		const char *callee =
			instruction.flow == FLOW_CALL ? probed_symbol_at(file, instruction.target) : "";
		if (!strcmp(callee, "runtime.stackalloc"))
			out->new_stack_at = address + length;
		else if (!strcmp(callee, "runtime.stackfree"))
			out->old_stack_at = address;
	}
	if (!find_convention(file, &out->is_in_registers))
		return false;
	/* With a link register, the lowest word is kept for it. stackalloc's result follows its one argument.
	 */
	out->old_offset = arch->calling->pushed_by_call ? 0 : arch->word_size;
	out->new_offset = out->old_offset + arch->word_size;
	return out->new_stack_at && out->old_stack_at && !instruction_verdict(file, out->new_stack_at) &&
	       !instruction_verdict(file, out->old_stack_at);
}
