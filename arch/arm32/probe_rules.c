/* What the kernel refuses follows Linux's arch/arm/probes/decode-arm.c and arch/arm/probes/uprobes/. */
#include "arch/probe_rules.h"

#include <string.h>

#include "arch/arm/word_code.h"

#define ALWAYS 0xe
#define UNCONDITIONAL_SET 0xf

/* The first row that matches decides, so a row with no verdict excepts from those below it. */
struct pattern {
	uint32_t mask, value;
	const char *verdict;
};

static const struct pattern patterns[] = {
	{ 0xfe300000, 0xf4100000, NULL }, /* pld and pli */
	{ 0xfe300010, 0xf6100000, NULL },
	{ 0xfe000000, 0xfa000000, NULL }, /* blx */
	{ 0xffffff00, 0xf57ff000, VERDICT_KERNEL("a barrier") },
	{ 0xf0000000, 0xf0000000, VERDICT_KERNEL("a vector or system instruction") },
	{ 0x0f000000, 0x0f000000, VERDICT_KERNEL("a system call") },
	{ 0x0c000000, 0x0c000000, VERDICT_KERNEL("a floating-point or coprocessor instruction") },
	{ 0x0ff000f0, 0x01000000, NULL }, /* mrs */
	{ 0x0ff000d0, 0x01200010, NULL }, /* bx and blx */
	{ 0x0ff000f0, 0x01600010, NULL }, /* clz */
	{ 0x0f9000f0, 0x01000050, NULL }, /* Saturating sums. */
	{ 0x0f900080, 0x01000000, VERDICT_KERNEL("a breakpoint or system instruction") },
	{ 0x0f0000f0, 0x01000090, VERDICT_KERNEL("an exclusive load or store") },
	{ 0x0f0000f0, 0x00000090, NULL }, /* Products. */
	{ 0x0f200090, 0x00200090, VERDICT_KERNEL("an unprivileged load or store") },
	{ 0x0e10e0d0, 0x0000e0d0, VERDICT_KERNEL("a load or store of lr and pc") },
	{ 0x0fff00fc, 0x03200000, NULL }, /* nop, yield, wfe and wfi */
	{ 0x0fff00ff, 0x03200004, NULL }, /* sev */
	{ 0x0fb00000, 0x03200000, VERDICT_KERNEL("a hint or a write to the status register") },
	{ 0x0c10f000, 0x0010f000, VERDICT_KERNEL("an exception return") },
	{ 0x0ff000f0, 0x07f000f0, VERDICT_KERNEL("an undefined instruction") },
	{ 0x0fd000f0, 0x07100010, VERDICT_KERNEL("a division") },
	{ 0x0e000010, 0x06000010, NULL }, /* The other media instructions. */
	{ 0x0c40f000, 0x0440f000, VERDICT_KERNEL("a byte load or store of pc") },
	{ 0x0d200000, 0x04200000, VERDICT_KERNEL("an unprivileged load or store") },
	{ 0x0e400000, 0x08400000, VERDICT_KERNEL("a load or store of another mode's registers") },
	{ 0x0e0f0000, 0x080f0000, VERDICT_KERNEL("a load or store of several registers at pc") },
	{ 0x0e00c000, 0x0800c000, VERDICT_KERNEL("a load or store of lr and pc") },
	{ 0x0e0f8000, 0x080e8000, VERDICT_KERNEL("a load or store of pc at lr") },
};

static const char *judge_instruction(uint32_t word)
{
	const struct pattern *row = patterns, *end = patterns + ARRAY_LEN(patterns);
	while (row < end && (word & row->mask) != row->value)
		row++;
	if (row < end && row->verdict)
		return row->verdict;
	/* The kernel gives its breakpoint the instruction's own condition. */
	return word >> 28 < ALWAYS ? VERDICT_CONDITIONAL : NULL;
}

static bool is_exclusive(uint32_t word, bool is_load)
{
	return word >> 28 != UNCONDITIONAL_SET && (word & 0x0f900ef0) == (is_load ? 0x01900e90 : 0x01800e90);
}

static bool writes_pc(uint32_t word)
{
	bool is_bx = (word & 0x0ffffff0) == 0x012fff10;
	bool computes = (word & 0x0c00f000) == 0x0000f000 && (word & 0x01900000) != 0x01000000;
	bool loads = (word & 0x0c10f000) == 0x0410f000 && (word & 0x02000010) != 0x02000010;
	return is_bx || computes || loads || (word & 0x0e108000) == 0x08108000;
}

static size_t successors(uint32_t word, size_t index, size_t next[2])
{
	next[0] = index + 1;
	if (word >> 28 == UNCONDITIONAL_SET)
		return word != 0xf57ff01f; /* clrex ends a sequence. */
	size_t count = word >> 28 != ALWAYS;
	if ((word & 0x0f000000) == 0x0a000000) {
		next[count] = index + 2 + distance(word, 0, 24);
		return count + 1;
	}
	if (!writes_pc(word))
		return 1;
	next[1] = SIZE_MAX; /* Somewhere unknown. */
	return 2 * count;
}

static void refuse_bytes(struct cursor code, size_t start, size_t size, const char **verdicts)
{
	for (size_t at = start; at - start < size && at < code.size; at++)
		verdicts[at - at % INSTRUCTION_SIZE] = VERDICT_DATA;
}

/* Literals that ldr, ldrd, ldrh and vldr read. The mapping symbols, where a file has them, tell of the rest.
 */
static void refuse_data(struct cursor code, size_t index, const char **verdicts)
{
	uint32_t word = word_at(code, index);
	size_t offset, size;
	if ((word & 0x0f3f0000) == 0x051f0000)
		offset = word & 0xfff, size = 1;
	else if ((word & 0x0f6f0090) == 0x014f0090)
		offset = (word >> 4 & 0xf0) | (word & 0xf), size = word & BIT(20) ? 1 : 8;
	else if ((word & 0x0f3f0e00) == 0x0d1f0a00)
		offset = (size_t)4 * (word & 0xff), size = word & BIT(8) ? 8 : 4;
	else
		return;
	size_t base = (index + 2) * INSTRUCTION_SIZE;
	refuse_bytes(code, word & BIT(23) ? base + offset : base - offset, size, verdicts);
}

static const struct word_code arm_code = { judge_instruction, successors, is_exclusive, refuse_data };

static void judge(struct cursor code, unsigned word_size, const char **verdicts)
{
	(void)word_size;
	word_code_judge(&arm_code, code, verdicts);
}

static bool has_jump(struct cursor code, unsigned word_size)
{
	(void)word_size;
	return word_code_has_jump(&arm_code, code);
}

static const char thumb_verdict[] = "is Thumb code, in which the kernel's probe crashes the program.\n"
				    "Use --breakpoints, or build with -marm";

/* The kernel steps over a breakpoint, and that trap would make the store that follows fail for ever. */
static const char *judge_thumb_entry(struct cursor code)
{
	uint64_t first = cursor_uint(&code, 2), second = cursor_uint(&code, 2);
	bool is_table_branch = (second & 0xe0) == 0;
	if ((first & 0xfff0) == 0xe850 || ((first & 0xfff0) == 0xe8d0 && !is_table_branch))
		return "is an exclusive load, which a breakpoint would make the program retry for ever";
	return (first & 0xff00) == 0xdf00 ? VERDICT_KERNEL("a system call") : NULL;
}

/* ELF for the Arm Architecture: "Symbol values" and "Mapping symbols". */
static bool judge_symbol(const char *name, uint64_t value, bool is_function, const char **verdict)
{
	bool is_mapping = name[0] == '$' && name[1] && strchr("atd", name[1]) && (!name[2] || name[2] == '.');
	if (is_mapping ? name[1] == 't' : value & 1)
		*verdict = thumb_verdict;
	else
		*verdict = is_mapping && name[1] == 'd' ? VERDICT_DATA : NULL;
	return is_mapping || is_function;
}

const struct probe_rules probe_rules_arm32 = {
	.judge = judge,
	.has_jump = has_jump,
	.judge_symbol = judge_symbol,
	.other_set_verdict = thumb_verdict,
	.judge_other_set_entry = judge_thumb_entry,
	.return_hazard =
		"an arm32 kernel returns from a return probe in ARM mode, which crashes a caller in Thumb code",
	.loader = "/lib/ld-linux-armhf.so.3",
	.pointer_relocation = R_ARM_ABS32,
	.ifunc_relocation = R_ARM_IRELATIVE,
};
