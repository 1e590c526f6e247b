/* Runs the BPF that conditions compile to, and fails the test on what the kernel's verifier would refuse. */
#pragma once

#include "common/buffer.h"

struct bpf_machine {
	const uint8_t *pt_regs;
	size_t pt_regs_size;
	unsigned word_size;
	/* The only user memory that is mapped. */
	uint64_t memory_address;
	const uint8_t *memory;
	size_t memory_size;
};

uint64_t bpf_machine_run(const struct bpf_machine *machine, const struct buffer *program);
