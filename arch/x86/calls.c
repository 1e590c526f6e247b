/* A REX prefix comes before the opcode, so a call ends alike in 32-bit and 64-bit code. */
#include "arch/frame_rules.h"

#define CALL_RELATIVE 0xe8

/* The length of the indirect call (FF /2) that starts `distance` bytes away, or 0 for anything else. */
static int indirect_call_length(struct cursor code, int distance)
{
	uint64_t modrm = code_at(code, distance + 1, 1), mode = modrm >> 6;
	if (code_at(code, distance, 1) != 0xff || (modrm >> 3 & 7) != 2)
		return 0;
	if (mode == 3)
		return 2;
	bool has_sib = (modrm & 7) == 4;
	uint64_t base = (has_sib ? code_at(code, distance + 2, 1) : modrm) & 7;
	return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

bool x86_follows_call(struct cursor code)
{
	if (code_at(code, -5, 1) == CALL_RELATIVE)
		return true;
	for (int length = 2; length <= 7; length++)
		if (indirect_call_length(code, -length) == length)
			return true;
	return false;
}
