#include "host/variable/sdt_operands.h"

#include <string.h>

#include "arch/calling.h"
#include "host/binary/data_symbols.h"

/* A blank inside brackets, as in [sp, 12], does not end an argument. */
static size_t argument_length(const char *text)
{
	size_t length = 0;
	for (bool is_inside = false; text[length] && (is_inside || text[length] != ' '); length++)
		if (strchr("[]()", text[length]))
			is_inside = text[length] == '[' || text[length] == '(';
	return length;
}

/* The size is negative for a signed number, and followed by f for a float. The oldest markers have none. */
static struct type take_type(const char **text, unsigned word_size)
{
	const char *next = *text;
	int64_t size;
	bool has_size = operand_number(&next, &size), is_float = *next == 'f';
	if (!has_size || next[is_float] != '@')
		return (struct type){ .class = TYPE_UNSIGNED, .size = word_size };
	*text = next + is_float + 1;
	return (struct type){ .class = is_float   ? TYPE_FLOAT
		                       : size < 0 ? TYPE_SIGNED
		                                  : TYPE_UNSIGNED,
		              .size = size < 0 ? -(uint64_t)size : (uint64_t)size };
}

static struct object locate_symbol(const struct probed_file *file, const struct probe_site *site,
                                   const struct sdt_operand *operand)
{
	GElf_Sym symbol;
	if (!data_symbol_find(file->debug ? file->debug : file->binary, SHT_SYMTAB, operand->symbol,
	                      &symbol) &&
	    !data_symbol_find(file->binary, SHT_DYNSYM, operand->symbol, &symbol))
		return object_missing(MARKER_OPERAND);
	return object_at(formula_file_address(file, site, symbol.st_value + (uint64_t)operand->number));
}

static struct object locate(const struct probed_file *file, const struct probe_site *site, const char *text,
                            uint64_t size)
{
	struct sdt_operand operand;
	if (!file->arch->calling->parse_operand(text, &operand))
		return object_missing(MARKER_OPERAND);
	switch (operand.kind) {
	case OPERAND_CONSTANT:
		return object_holding(formula_constant((uint64_t)operand.number));
	case OPERAND_FLOAT_REGISTER:
		return object_missing(MARKER_FLOAT_REGISTER);
	case OPERAND_MEMORY:
		return object_at(formula_register(file, operand.reg, (uint64_t)operand.number));
	case OPERAND_SYMBOL:
		return locate_symbol(file, site, &operand);
	case OPERAND_REGISTER:
		break;
	}
	if (size > file->arch->word_size) /* The note names only one register of the pair. */
		return object_missing(MARKER_OPERAND);
	struct object object = object_holding(formula_register(file, operand.reg, 0));
	object.offset = operand.first_byte;
	return object;
}

bool sdt_operand_locate(const struct probed_file *file, const struct probe_site *site, size_t index,
                        struct object *object, struct type *type)
{
	const char *next = site->sdt_arguments ? site->sdt_arguments : "";
	for (next += strspn(next, " "); *next && index; index--) {
		next += argument_length(next);
		next += strspn(next, " ");
	}
	if (!*next)
		return false;
	AUTO_FREE char *argument = must_strndup(next, argument_length(next));
	const char *operand = argument;
	*type = take_type(&operand, file->arch->word_size);
	*object = locate(file, site, operand, type->size);
	return true;
}
