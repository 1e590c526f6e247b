/* Where in an architecture's code a uprobe fires and does no harm. */
#pragma once

#include <elf.h>

#include "common/cursor.h"

struct probe_rules {
	/*
	 * `code` is one function, from a file whose ELF class has that word size. For each of its bytes,
	 * stores NULL if a probe may go there, and otherwise the reason, which reads on from "it ".
	 */
	void (*judge)(struct cursor code, unsigned word_size, const char **verdicts);
	/*
	 * The verdict of one version of the kernel, as KERNEL_VERSION makes it, on an instruction that
	 * `judge` accepts. NULL where all versions agree.
	 */
	const char *(*judge_on_kernel)(struct cursor code, uint32_t version);
	/* Why any probe may do harm on that version, or else NULL. May be NULL. */
	const char *(*kernel_hazard)(uint32_t version);
	/* Whether `code`, which starts with an instruction, holds a jump or a return. */
	bool (*has_jump)(struct cursor code, unsigned word_size);
	/*
	 * Where code has several instruction sets; NULL elsewhere. Whether this symbol says what the bytes
	 * from its address on are. If so, `*verdict` is as for `judge`.
	 */
	bool (*judge_symbol)(const char *name, uint64_t value, bool is_function, const char **verdict);
	/*
	 * Whether the indirect jump at `offset` in this function goes to a sum, as a switch does, and not to
	 * a pointer that it has loaded. NULL where the decoder knows every switch.
	 */
	bool (*jumps_to_sum)(struct cursor code, size_t offset, unsigned word_size);
	/* The DWARF numbers of Go's first two argument and result registers; NULL if Go passes all on the
	 * stack. */
	const uint8_t *go_registers;
	/* Why a return probe can crash any function, or NULL. */
	const char *return_hazard;
	/* Why this architecture's kernel cannot probe its 32-bit programs; NULL if it can, or has none. */
	const char *compat_refusal;
	/*
	 * What `judge_symbol` says of code in a second instruction set, and the verdict on a hardware
	 * breakpoint at the entry of such a function. Both are NULL where there is no such set.
	 */
	const char *other_set_verdict;
	const char *(*judge_other_set_entry)(struct cursor code);

	/* For finding what an ifunc has chosen: glibc's usual loader, and the types of relocation that store
	 * a symbol's address and a resolver's result. */
	const char *loader;
	uint32_t pointer_relocation, ifunc_relocation;
};

#define VERDICT_INSIDE "is inside an instruction, which a probe would corrupt"
#define VERDICT_DATA "is data, which a probe would corrupt"
#define VERDICT_CONDITIONAL "is conditional, so a probe would miss the times when its condition fails"
#define VERDICT_KERNEL(instruction) "is " instruction ", which the kernel cannot probe"

/* For x86_32 and x86_64. */
void x86_judge(struct cursor code, unsigned word_size, const char **verdicts);
bool x86_has_jump(struct cursor code, unsigned word_size);
bool x86_jumps_to_sum(struct cursor code, size_t offset, unsigned word_size);
