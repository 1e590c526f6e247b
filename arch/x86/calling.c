#include "arch/x86/calling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "arch/frame_rules.h"

#define REX_B 0x41
#define LONGEST_POPS 16 /* Bytes. */

/* Only pops are left before the ret. */
bool x86_is_in_epilogue(struct cursor code, unsigned word_size)
{
	int at = 0;
	while (at < LONGEST_POPS) {
		int prefix = word_size == 8 && code_at(code, at, 1) == REX_B;
		if ((code_at(code, at + prefix, 1) & 0xf8) != 0x58)
			break;
		at += prefix + 1;
	}
	return (code_at(code, at, 1) & 0xfe) == 0xc2;
}

/* Turns the name of a part, such as eax, ah, sil or r8d, into the table's name for the whole. */
static const char *whole_register(char *name, size_t length)
{
	if (name[0] == 'r' && isdigit((unsigned char)name[1]))
		name[length - (strchr("dwb", name[length - 1]) != NULL)] = '\0';
	else if (length == 3 && (name[0] == 'r' || name[0] == 'e'))
		name++;
	else if (length == 3 && name[2] == 'l')
		name[2] = '\0';
	else if (length == 2 && (name[1] == 'l' || name[1] == 'h'))
		name[1] = 'x';
	return name;
}

static bool take_register(const struct register_table *table, const char **text, struct sdt_operand *out)
{
	char name[8] = "";
	int taken = 0;
	if (sscanf(*text, "%%%7[a-z0-9]%n", name, &taken) != 1)
		return false;
	*text += taken;
	out->first_byte = name[1] == 'h';
	const struct arch_register *reg = register_by_name(table, whole_register(name, strlen(name)));
	if (!reg || reg->dwarf == NO_DWARF_NUMBER || reg->perf_index == table->pc)
		return false;
	out->reg = (unsigned)reg->dwarf;
	return true;
}

/* name, 4+name or name+4; in position-independent code, with @GOTOFF(%ebx) or (%rip). */
static bool parse_symbol(const struct register_table *table, const char *text, struct sdt_operand *out)
{
	size_t length = 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '.')
		length++;
	if (!length || length >= sizeof(out->symbol))
		return false;
	out->kind = OPERAND_SYMBOL;
	memcpy(out->symbol, text, length);
	text += length;
	bool is_from_got = !strncmp(text, "@GOTOFF", 7);
	text += is_from_got ? 7 : 0;
	int64_t after = 0;
	if (*text == '+' && !operand_number(&text, &after))
		return false;
	out->number = (int64_t)((uint64_t)out->number + (uint64_t)after);
	if (!is_from_got)
		return !*text || !strcmp(text, "(%rip)");
	return *text++ == '(' && take_register(table, &text, out) && !strcmp(text, ")");
}

/* $42, %eax, 12(%esp) or a symbol. A probe cannot add two registers. */
bool x86_parse_operand(const struct register_table *table, const char *text, struct sdt_operand *out)
{
	*out = (struct sdt_operand){ .kind = OPERAND_CONSTANT };
	if (*text == '$') {
		text++;
		return operand_number(&text, &out->number) && !*text;
	}
	if (!strncmp(text, "%st", 3) || !strncmp(text, "%xmm", 4)) {
		out->kind = OPERAND_FLOAT_REGISTER;
		return true;
	}
	if (*text == '%') {
		out->kind = OPERAND_REGISTER;
		return take_register(table, &text, out) && !*text;
	}
	bool has_number = operand_number(&text, &out->number);
	if (*text != '(')
		return (!has_number || *text++ == '+') && parse_symbol(table, text, out);
	out->kind = OPERAND_MEMORY;
	text++;
	return take_register(table, &text, out) && !strcmp(text, ")");
}
