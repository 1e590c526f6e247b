#include "arch/riscv64/operands.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "arch/riscv64/register_list.h"

static bool take_name(const char **text, char *name, size_t size)
{
	size_t length = 0;
	while (isalnum((unsigned char)(*text)[length]) || ((*text)[length] && strchr("_.$", (*text)[length])))
		length++;
	if (!length || length >= size)
		return false;
	memcpy(name, *text, length);
	name[length] = '\0';
	*text += length;
	return true;
}

static bool find_register(const char *name, unsigned *number)
{
	const struct arch_register *reg = register_by_name(&registers_riscv64, name);
	if (!reg || reg->dwarf == NO_DWARF_NUMBER || strcmp(reg->name, name) != 0)
		return false;
	*number = (unsigned)reg->dwarf;
	return true;
}

static bool parse_base(const char *text, unsigned *reg)
{
	char name[8];
	return *text++ == '(' && take_name(&text, name, sizeof(name)) && find_register(name, reg) &&
	       !strcmp(text, ")");
}

static bool take_symbol(const char **text, struct sdt_operand *out)
{
	out->kind = OPERAND_SYMBOL;
	return take_name(text, out->symbol, sizeof(out->symbol)) &&
	       ((**text != '+' && **text != '-') || operand_number(text, &out->number));
}

bool riscv_parse_operand(const char *text, struct sdt_operand *out)
{
	static const char low_part[] = "%lo(";
	*out = (struct sdt_operand){ .kind = OPERAND_CONSTANT };
	if (!strcmp(text, "zero"))
		return true;
	if (find_register(text, &out->reg)) {
		out->kind = OPERAND_REGISTER;
		return true;
	}
	if (!fnmatch("f[ast][0-9]", text, 0) || !fnmatch("f[st]1[01]", text, 0)) {
		out->kind = OPERAND_FLOAT_REGISTER;
		return true;
	}
	if (operand_number(&text, &out->number)) {
		out->kind = *text ? OPERAND_MEMORY : OPERAND_CONSTANT;
		return !*text || parse_base(text, &out->reg);
	}
	if (strncmp(text, low_part, strlen(low_part)) != 0)
		return take_symbol(&text, out) && !*text;
	/* The register should hold the upper part, but the linker may have removed what sets it. */
	text += strlen(low_part);
	return take_symbol(&text, out) && *text == ')' && parse_base(text + 1, &out->reg);
}
