/* What an unwinder knows of an architecture's code without any CFI. */
#pragma once

#include "arch/frame_record.h"
#include "arch/frame_state.h"
#include "arch/instruction.h"
#include "arch/registers.h"

/* Where the kernel has saved the registers that a signal interrupted. */
struct signal_layout {
	uint32_t offset; /* From the stack pointer. */
	/* Each one's word from there, by DWARF number; NULL if they lie as in pt_regs. */
	const uint8_t *slots;
};

/* Unwind tables that are not DWARF, but an index from addresses to opcodes that libunwind runs. */
struct unwind_index {
	uint32_t segment_type;
	/* `file` stands at the segment, which is loaded at `start`. Returns how many opcodes it stored. */
	size_t (*find)(struct cursor file, uint64_t start, uint64_t size, uint64_t address, uint8_t *opcodes);
};

#define MAX_UNWIND_OPCODES 32

enum kernel_code {
	KERNEL_CODE_UNKNOWN,
	KERNEL_CODE_FRAMELESS,
	KERNEL_CODE_SIGNAL_RETURN
};

/* What a helper routine has done since it was called. */
struct helper_progress {
	int64_t pushed;   /* In bytes. */
	uint64_t written; /* The other registers that it has changed. */
};

/* For routines that are called through a second link register, and work on their caller's frame. */
struct helper_rules {
	unsigned link_register, call_length;
	bool (*may_be_inside)(struct cursor code);
	/* Whether `call` stands at the call of a routine that leads to the instruction `distance` bytes on.
	 */
	bool (*follow)(struct cursor call, int64_t distance, struct helper_progress *out);
};

/* An instruction, as a little-endian number. */
struct code_pattern {
	uint64_t bytes;
	uint8_t length;
};

/* The C libraries' calls of clone and clone3. Each list ends with a length of 0. */
struct clone_code {
	struct code_pattern system_calls[3], number_loads[4];
};

/*
 * Each `code` covers a whole executable segment, and stands at the instruction in question. For a return
 * address, its position includes the architecture's mode bits.
 */
struct frame_rules {
	/* The DWARF number of the register in which a call leaves its return address; NO_DWARF_NUMBER
	 * where a call pushes it. */
	int link_register;
	/* With a link register: how many bytes Go's runtime pushes to save it when it fakes a call. */
	unsigned go_link_slot_size;
	/* Whether the instruction before this one can be a call. */
	bool (*follows_call)(struct cursor code);
	/* Whether the stack and the return address are certainly as the call left them. */
	bool (*is_frameless)(struct cursor code);
	/* Whether this is a signal trampoline that has no usable CFI. NULL where they all have it. */
	bool (*is_signal_return)(struct cursor code, struct signal_layout *out);
	/* Whether this is where musl's clone, which has no CFI, ends a thread whose function has returned.
	 * May be NULL. */
	bool (*ends_thread)(struct cursor code);
	/* Whether the function that starts here is known for CFI that invents a frame. May be NULL. */
	bool (*has_wrong_cfi)(struct cursor code);
	/* One for each value of the mode bits. They let the cached engine read rules from the code. May be
	 * NULL. */
	const struct instruction_set *instructions;
	/* Needed with mode bits, which a sampled pc lacks. Stores the likeliest, and returns whether it is
	 * sure. */
	bool (*infer_mode)(struct cursor code, uint8_t *mode);
	struct frame_record record;
	struct clone_code clone;
	const struct unwind_index *index;   /* May be NULL. */
	const struct helper_rules *helpers; /* May be NULL. */
	/* For code that the kernel maps without an ELF image. `name` is its mapping's, or "". May be NULL. */
	enum kernel_code (*kernel_code_at)(const char *name, uint64_t pc, uint64_t sp,
	                                   const struct stack_copy *stack, struct signal_layout *out);
};

/* For x86_32 and x86_64. */
bool x86_follows_call(struct cursor code);

/* The little-endian value of `width` bytes at `distance` from where `code` stands; 0 outside it. */
static inline uint64_t code_at(struct cursor code, int distance, size_t width)
{
	cursor_seek(&code, code.pos + (uint64_t)(int64_t)distance);
	return cursor_uint(&code, width);
}
