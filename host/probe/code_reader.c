#include "host/probe/code_reader.h"

#include "arch/frame_rules.h"

struct cursor probed_code_at(const struct probed_file *file, uint64_t address)
{
	struct code_place place;
	uint64_t offset;
	if (!image_offset_of(file->binary, address, &offset) || !image_code_at(file->binary, offset, &place))
		return (struct cursor){ .failed = true };
	return place.code;
}

struct instruction probed_instruction_at(const struct probed_file *file, uint64_t address)
{
	struct cursor code = probed_code_at(file, address);
	/* Where there are several sets, only the first can be probed. */
	const struct instruction_set *set = file->arch->frame_rules->instructions;
	if (code.failed || !set)
		return (struct instruction){ .flow = FLOW_TRAP };
	return set->decode(code, address);
}

const char *probed_symbol_at(const struct probed_file *file, uint64_t address)
{
	const struct symbol *symbol = symbol_table_find(&file->symbols, address);
	return symbol && symbol->start == address ? symbol->name : "";
}
