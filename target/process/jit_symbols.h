/* Puts in the recording the names of the generated code that samples point into. A zeroed one is empty. */
#pragma once

#include "common/format/writer.h"
#include "target/process/address_space.h"
#include "target/process/jit_map.h"

/* Past it, the process that was sampled longest ago gives up its place. */
#define MAX_JIT_PROCESSES 16

struct jit_process {
	uint32_t pid; /* 0 in a free place. */
	uint64_t sampled_at, next_look;
	ino_t inode;
	struct jit_map map;
};

struct jit_symbols {
	struct jit_process processes[MAX_JIT_PROCESSES];
	bool has_warned;
};

/* The sample is a reduced one of a process with that address space, and `segment` is the current one. */
void jit_symbols_announce(struct jit_symbols *symbols, struct writer *writer, uint32_t segment,
                          const struct code_space *space, const struct sample *sample);
/* For when the pid stops standing for the program that it did. */
void jit_symbols_forget(struct jit_symbols *symbols, uint32_t pid);
void jit_symbols_free(struct jit_symbols *symbols);
