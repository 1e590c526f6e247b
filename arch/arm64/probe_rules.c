/* What the kernel refuses follows Linux 6.1's arch/arm64/kernel/probes/decode-insn.c. */
#include "arch/probe_rules.h"

#include "arch/arm/word_code.h"

static bool is_literal_load(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

/* casp shares the encoding of the exclusives, but opens no sequence. */
static bool is_exclusive(uint32_t word, bool is_load)
{
	return (word & 0x3fc00000) == (is_load ? 0x08400000 : 0x08000000) &&
	       (word & 0x80200000) != 0x00200000;
}

static bool is_register_branch(uint32_t word)
{
	return (word & 0xfe000000) == 0xd6000000;
}

static const char *judge_hint(unsigned number)
{
	/* nop, xpaclri, the six that sign a pointer, and the four kinds of bti. */
	const uint64_t steppable = BIT(0) | BIT(7) | BIT(8) | BIT(10) | BIT(24) | BIT(25) | BIT(26) |
	                           BIT(27) | BIT(32) | BIT(34) | BIT(36) | BIT(38);
	return number < 64 && steppable & BIT(number) ? NULL
	                                              : VERDICT_KERNEL("a hint such as autiasp or yield");
}

static const char *judge_instruction(uint32_t word)
{
	if ((word & 0x3f800000) == 0x08000000)
		return VERDICT_KERNEL("an exclusive load or store");
	/* The kernel lets those into vector registers through, and they then load from the wrong place. */
	if (is_literal_load(word))
		return VERDICT_KERNEL("a load from a literal pool");
	if ((word & 0xff000000) == 0xd4000000)
		return VERDICT_KERNEL("a system call or breakpoint");
	if ((word & 0xfff8f01f) == 0xd500401f || (word & 0xfff00000) == 0xd5100000)
		return VERDICT_KERNEL("a write to a system register");
	if ((word & 0xffffffe0) == 0xd53b4220)
		return VERDICT_KERNEL("a read of the interrupt mask");
	if ((word & 0xfffff01f) == 0xd503201f)
		return judge_hint(word >> 5 & 0x7f);
	/* It simulates br, blr and ret. */
	if (is_register_branch(word) && (word & 0xff9ffc1f) != 0xd61f0000)
		return VERDICT_KERNEL("an authenticated branch or an exception return");
	/* The kernel would run these out of line, where they go astray. */
	if ((word & 0xff000010) == 0x54000010)
		return VERDICT_KERNEL("a hinted conditional branch");
	if ((word & 0x3b200c00) == 0x19000400)
		return VERDICT_KERNEL("part of a memory copy or set sequence");
	return NULL;
}

static size_t successors(uint32_t word, size_t index, size_t next[2])
{
	if ((word & 0xfc000000) == 0x14000000) {
		next[0] = index + distance(word, 0, 26);
		return 1;
	}
	bool is_call = (word & 0xfe600000) == 0xd6200000, is_clrex = (word & 0xfffff0ff) == 0xd503305f;
	if ((is_register_branch(word) && !is_call) || is_clrex)
		return 0;
	next[0] = index + 1;
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		next[1] = index + distance(word, 5, 19);
	else if ((word & 0x7e000000) == 0x36000000)
		next[1] = index + distance(word, 5, 14);
	else
		return 1;
	return 2;
}

static void refuse_data(struct cursor code, size_t index, const char **verdicts)
{
	uint32_t word = word_at(code, index), kind = word >> 30;
	if (!is_literal_load(word))
		return;
	size_t words = word & BIT(26) ? (size_t)1 << kind : kind == 3 ? 0 : 1 + (kind == 1);
	for (size_t target = index + distance(word, 5, 19); words--; target++)
		if (target < code.size / INSTRUCTION_SIZE)
			verdicts[target * INSTRUCTION_SIZE] = VERDICT_DATA;
}

static const struct word_code arm64_code = { judge_instruction, successors, is_exclusive, refuse_data };

static void judge(struct cursor code, unsigned word_size, const char **verdicts)
{
	(void)word_size;
	word_code_judge(&arm64_code, code, verdicts);
}

static bool has_jump(struct cursor code, unsigned word_size)
{
	(void)word_size;
	return word_code_has_jump(&arm64_code, code);
}

static bool jumps_to_sum(struct cursor code, size_t offset, unsigned word_size)
{
	(void)word_size;
	const size_t reach = 4, jump = offset / INSTRUCTION_SIZE;
	uint32_t target = word_at(code, jump) >> 5 & 31;
	for (size_t back = 1; back <= MIN_OF(reach, jump); back++) {
		uint32_t word = word_at(code, jump - back);
		if ((word & 31) == target)
			return word >> 24 == 0x8b; /* add, of a shifted or extended register */
	}
	return false;
}

const struct probe_rules probe_rules_arm64 = {
	.judge = judge,
	.has_jump = has_jump,
	.jumps_to_sum = jumps_to_sum,
	.go_registers = (const uint8_t[]){ 0, 1 },
	.compat_refusal = "an arm64 kernel takes no probes in 32-bit programs; use --breakpoints",
	.loader = "/lib/ld-linux-aarch64.so.1",
	.pointer_relocation = R_AARCH64_ABS64,
	.ifunc_relocation = R_AARCH64_IRELATIVE,
};
