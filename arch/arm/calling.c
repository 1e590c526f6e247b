#include "arch/arm/calling.h"

#include <string.h>

#include "arch/frame_rules.h"

#define LONGEST_EPILOGUE 24 /* Instructions. */

/* clang 14 writes no CFI for epilogues, so only the code can tell. */
bool arm_is_in_epilogue(struct cursor code, bool (*is_branch)(uint64_t word),
                        bool (*releases_frame)(uint64_t word))
{
	for (int back = 1; back <= LONGEST_EPILOGUE; back++) {
		uint64_t word = code_at(code, -4 * back, 4);
		if (is_branch(word))
			return false;
		if (releases_frame(word))
			return true;
	}
	return false;
}

static bool take_constant(const char **text, int64_t *number)
{
	*text += strspn(*text, " #");
	return operand_number(text, number);
}

bool arm_parse_operand(const char *text, bool (*take_register)(const char **text, unsigned *reg),
                       struct sdt_operand *out)
{
	*out = (struct sdt_operand){ .kind = OPERAND_CONSTANT };
	if (*text == '[') {
		out->kind = OPERAND_MEMORY;
		text++;
		if (!take_register(&text, &out->reg))
			return false;
		bool has_offset = *text == ',';
		text += has_offset;
		return (!has_offset || take_constant(&text, &out->number)) && !strcmp(text, "]");
	}
	if (*text && strchr("vqdshb", *text) && text[1] >= '0' && text[1] <= '9') {
		out->kind = OPERAND_FLOAT_REGISTER;
		return true;
	}
	if (*text >= 'a' && *text <= 'z') {
		out->kind = OPERAND_REGISTER;
		return take_register(&text, &out->reg) && !*text;
	}
	return take_constant(&text, &out->number) && !*text;
}
