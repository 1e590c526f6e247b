/* Writes BPF instructions for a little-endian kernel. Operations and registers are those of <linux/bpf.h>. */
#pragma once

#include "common/buffer.h"
#include "host/base/vec.h"

#include <linux/bpf.h>

struct bpf_instruction {
	uint8_t code, destination, source;
	int16_t offset;
	int32_t immediate;
	size_t label; /* Where it jumps, or 0. */
};

/* A zeroed one is empty. */
struct bpf_assembler {
	VEC(struct bpf_instruction) instructions;
	VEC(size_t) labels;
};

/* Arithmetic is on 64 bits, and an immediate is extended with its sign. */
void bpf_alu(struct bpf_assembler *code, uint8_t operation, uint8_t destination, uint8_t source);
void bpf_alu_immediate(struct bpf_assembler *code, uint8_t operation, uint8_t destination, int32_t immediate);
/* On the low 32 bits, which clears the rest. The JITs of 32-bit CPUs divide no wider. */
void bpf_alu32_immediate(struct bpf_assembler *code, uint8_t operation, uint8_t destination,
                         int32_t immediate);
void bpf_set(struct bpf_assembler *code, uint8_t destination, uint64_t value);

/* Loads 1, 2, 4 or 8 bytes, extended with zeros. */
void bpf_load(struct bpf_assembler *code, uint8_t destination, uint8_t base, int offset, unsigned size);
void bpf_store(struct bpf_assembler *code, uint8_t base, int offset, uint8_t source); /* 8 bytes. */

/* Labels are not 0. Place each once, after the jumps to it and at most 32,767 instructions from them. */
size_t bpf_new_label(struct bpf_assembler *code);
void bpf_place_label(struct bpf_assembler *code, size_t label);
void bpf_jump(struct bpf_assembler *code, size_t label);
void bpf_jump_if(struct bpf_assembler *code, uint8_t left, uint8_t operation, uint8_t right, size_t label);
void bpf_jump_if_immediate(struct bpf_assembler *code, uint8_t left, uint8_t operation, int32_t right,
                           size_t label);

void bpf_call(struct bpf_assembler *code, enum bpf_func_id helper);
void bpf_return(struct bpf_assembler *code, int32_t result);

/* Appends the program, and frees the assembler's memory. */
void bpf_finish(struct bpf_assembler *code, struct buffer *out);
