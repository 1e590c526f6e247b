/*
 * The frames of Go's assembly functions. Their table leaves out any switch of stacks, and does not say when
 * the link register is overwritten. So every path is followed from the function's entry.
 */
#pragma once

#include "host/binary/go_table.h"
#include "host/unwind/code.h"

/* A frame, as it is before an instruction runs; or during a call. */
struct go_frame {
	bool is_reached;
	uint8_t base; /* A register that is at a known distance from the first stack pointer; or NO_REGISTER.
	               */
	int32_t offset; /* The first stack pointer is that register plus this. */
	uint8_t link;   /* A register that holds the return address; or NO_REGISTER. */
	bool has_slot;
	int32_t slot; /* Where the return address is saved, from the first stack pointer. */
};

struct go_assembly;

/* With `calls_c`, a call keeps the registers that C's convention does. Free it with free(). */
struct go_assembly *go_assembly_read(const struct code *code, const struct go_table *table,
                                     const struct go_function *function, bool calls_c);
/* The address of a frame that is in a call is that of the call's last byte. */
struct go_frame go_assembly_frame(const struct go_assembly *assembly, uint64_t address, bool is_in_call);
