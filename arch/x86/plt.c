#include "arch/plt.h"
#include "arch/frame_rules.h"

#define ENDBR32 0xfb1e0ff3
#define ENDBR64 0xfa1e0ff3
#define BND_PREFIX 0xf2
#define JUMP_INDIRECT 0x25ff /* Absolute in 32-bit code, and from the next instruction in 64-bit code. */
#define JUMP_FROM_EBX 0xa3ff
#define JUMP_SIZE 6
#define PUSH 0x68

/* [endbr] [bnd] jmp *SLOT. One that marks a branch target, or can bind lazily, takes 16 bytes. */
static bool read_entry(struct cursor code, uint64_t address, const uint64_t *ebx, struct plt_entry *entry)
{
	bool is_marked = code_at(code, 0, 4) == ENDBR32 || code_at(code, 0, 4) == ENDBR64;
	int jump = is_marked ? 4 : 0;
	jump += code_at(code, jump, 1) == BND_PREFIX;
	uint64_t opcode = code_at(code, jump, 2), operand = (uint64_t)(int32_t)code_at(code, jump + 2, 4);
	entry->size = is_marked || code_at(code, jump + JUMP_SIZE, 1) == PUSH ? 16 : 8;
	if (ebx)
		entry->slot = (uint32_t)(operand + (opcode == JUMP_FROM_EBX ? *ebx : 0));
	else
		entry->slot = address + (uint64_t)jump + JUMP_SIZE + operand;
	return opcode == JUMP_INDIRECT || (ebx && opcode == JUMP_FROM_EBX);
}

static bool read_entry_32(struct cursor code, uint64_t address, uint64_t got, struct plt_entry *entry)
{
	return read_entry(code, address, &got, entry);
}

static bool read_entry_64(struct cursor code, uint64_t address, uint64_t got, struct plt_entry *entry)
{
	(void)got;
	return read_entry(code, address, NULL, entry);
}

const struct plt_rules plt_rules_x86_32 = { .alignment = 8, .read_entry = read_entry_32 };
const struct plt_rules plt_rules_x86_64 = { .alignment = 8, .read_entry = read_entry_64 };
