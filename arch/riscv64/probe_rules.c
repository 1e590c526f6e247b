/* What the kernel refuses or gets wrong follows arch/riscv/kernel/probes/, from Linux 5.12 on. */
#include "arch/probe_rules.h"

#include <linux/version.h>

#include "arch/exclusive_sequence.h"
#include "arch/riscv64/context.h"

#define VERDICT_BEFORE(instruction, version) "is " instruction ", which Linux before " version " cannot probe"

static const char *judge_instruction(struct riscv_instruction in)
{
	switch (in.operation) {
	case OP_ECALL:
	case OP_EBREAK:
		return VERDICT_KERNEL("a system call or breakpoint");
	case OP_CSR:
		return VERDICT_KERNEL("an access to a control register");
	case OP_FENCE:
		return VERDICT_KERNEL("a fence");
	/* The kernel takes a probe on the rest. */
	case OP_LR:
	case OP_SC:
		return "is an exclusive load or store, which would retry for ever";
	case OP_VENDOR:
		return "is a vendor's own instruction, which may not work where the kernel would copy it";
	case OP_ILLEGAL:
		return "is not an instruction";
	default:
		return NULL;
	}
}

static struct sequence_step read_step(const void *context, struct cursor code)
{
	(void)context;
	struct riscv_instruction in = riscv_at(code);
	struct sequence_step step = { .is_load = in.operation == OP_LR, .is_store = in.operation == OP_SC };
	int64_t distance;
	if (riscv_runs_on(in) || in.operation == OP_BRANCH || (riscv_is_jump(in) && in.rd != ZERO))
		step.next[step.next_count++] = code.pos + in.length;
	if (in.rd == ZERO && riscv_jump_distance(code, &distance))
		step.next[step.next_count++] = code.pos + (size_t)distance;
	return step;
}

static void judge(struct cursor code, unsigned word_size, const char **verdicts)
{
	(void)word_size;
	for (size_t at = 0; at < code.size; at++)
		verdicts[at] = VERDICT_INSIDE;
	struct riscv_instruction in;
	for (struct cursor at = code; (in = riscv_at(at)).length; at = riscv_moved(at, in.length))
		verdicts[at.pos] = judge_instruction(in);
	for (struct cursor at = code; (in = riscv_at(at)).length; at = riscv_moved(at, in.length))
		if (in.operation == OP_LR)
			refuse_exclusive_sequence(at, read_step, NULL, verdicts);
}

static const char *judge_compressed_on_kernel(struct riscv_instruction in, uint64_t half, uint32_t version)
{
	if (version < KERNEL_VERSION(6, 6, 0) && !riscv_runs_on(in))
		return VERDICT_BEFORE("a compressed jump, branch or return", "6.6");
	/* It is taken for c.jal, which has the same bits on 32-bit CPUs. */
	if (version < KERNEL_VERSION(6, 3, 0) && in.operation == OP_ADDIW)
		return VERDICT_BEFORE("c.addiw", "6.3");
	/* From an even register, they are taken for c.jr and c.jalr. */
	if (version < KERNEL_VERSION(6, 2, 0) && (half & 0xe007) == 0x8002)
		return VERDICT_BEFORE("a form of c.mv or c.add", "6.2");
	return NULL;
}

/* Stable kernels got some of these fixes, but a vendor's version number does not show which. */
static const char *judge_on_kernel(struct cursor code, uint32_t version)
{
	struct riscv_instruction in = riscv_at(code);
	if (in.length == 2)
		return judge_compressed_on_kernel(in, cursor_uint(&code, 2), version);
	if (version < KERNEL_VERSION(5, 15, 0) && (in.operation == OP_AUIPC || in.operation == OP_BRANCH))
		return VERDICT_BEFORE("auipc or a branch", "5.15");
	/* It takes these, and then leaves the pc where it is: the program would hang. */
	if (version < KERNEL_VERSION(6, 7, 0) && in.rd == ZERO &&
	    (riscv_is_jump(in) || in.operation == OP_AUIPC))
		return VERDICT_BEFORE("a jump, return or landing pad", "6.7");
	/* It writes the link before it reads the target, so the call would go astray. */
	if (version < KERNEL_VERSION(6, 2, 0) && in.operation == OP_JALR && in.rd == in.rs1)
		return VERDICT_BEFORE("a far call", "6.2");
	return NULL;
}

/* Other stable kernels have the fix too, so --force overrides this. */
static const char *kernel_hazard(uint32_t version)
{
	if (version >= KERNEL_VERSION(6, 15, 0) ||
	    (version >= KERNEL_VERSION(6, 12, 26) && version < KERNEL_VERSION(6, 13, 0)))
		return NULL;
	return "a probe can crash the program on this kernel, unless it has this fix from Linux 6.15:\n"
	       "  riscv: uprobes: Add missing fence.i after building the XOL buffer";
}

static bool has_jump(struct cursor code, unsigned word_size)
{
	(void)word_size;
	for (struct riscv_instruction in; (in = riscv_at(code)).length; code = riscv_moved(code, in.length))
		if (in.operation == OP_BRANCH || (riscv_is_jump(in) && in.rd == ZERO))
			return true;
	return false;
}

static bool jumps_to_sum(struct cursor code, size_t offset, unsigned word_size)
{
	(void)word_size;
	cursor_seek(&code, offset);
	return riscv_jumps_to_sum(code);
}

#define RELOCATION_IRELATIVE 58 /* elf.h lacks it before glibc 2.33. */

const struct probe_rules probe_rules_riscv64 = {
	.judge = judge,
	.judge_on_kernel = judge_on_kernel,
	.kernel_hazard = kernel_hazard,
	.has_jump = has_jump,
	.jumps_to_sum = jumps_to_sum,
	.go_registers = (const uint8_t[]){ A0, A1 },
	.loader = "/lib/ld-linux-riscv64-lp64d.so.1",
	.pointer_relocation = R_RISCV_64,
	.ifunc_relocation = RELOCATION_IRELATIVE,
};
