#include "arch/plt.h"

#include "arch/riscv64/context.h"

/* auipc t3, SLOT; ld t3, SLOT(t3); jalr t1, t3; nop */
static bool read_entry(struct cursor code, uint64_t address, uint64_t got, struct plt_entry *entry)
{
	(void)got;
	struct riscv_instruction upper = riscv_at(code), load = riscv_at(riscv_moved(code, 4));
	entry->slot = address + (uint64_t)((int64_t)upper.immediate + load.immediate);
	entry->size = 16;
	return upper.operation == OP_AUIPC && upper.rd == T3 && riscv_is_in_plt(code);
}

const struct plt_rules plt_rules_riscv64 = { .alignment = 16, .read_entry = read_entry };
