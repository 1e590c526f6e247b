#include "host/condition/bpf_assembler.h"

#define emit(code, ...) vec_push(&(code)->instructions, (struct bpf_instruction){ __VA_ARGS__ })

void bpf_alu(struct bpf_assembler *code, uint8_t operation, uint8_t destination, uint8_t source)
{
	emit(code, .code = BPF_ALU64 | BPF_X | operation, .destination = destination, .source = source);
}

void bpf_alu_immediate(struct bpf_assembler *code, uint8_t operation, uint8_t destination, int32_t immediate)
{
	emit(code, .code = BPF_ALU64 | operation, .destination = destination, .immediate = immediate);
}

void bpf_alu32_immediate(struct bpf_assembler *code, uint8_t operation, uint8_t destination,
                         int32_t immediate)
{
	emit(code, .code = BPF_ALU | operation, .destination = destination, .immediate = immediate);
}

void bpf_set(struct bpf_assembler *code, uint8_t destination, uint64_t value)
{
	if ((int64_t)value == (int32_t)value) {
		bpf_alu_immediate(code, BPF_MOV, destination, (int32_t)value);
		return;
	}
	emit(code, .code = BPF_LD | BPF_DW, .destination = destination, .immediate = (int32_t)value);
	emit(code, .immediate = (int32_t)(value >> 32));
}

void bpf_load(struct bpf_assembler *code, uint8_t destination, uint8_t base, int offset, unsigned size)
{
	static const uint8_t widths[] = { [1] = BPF_B, [2] = BPF_H, [4] = BPF_W, [8] = BPF_DW };
	emit(code, .code = BPF_LDX | BPF_MEM | widths[size], .destination = destination, .source = base,
	     .offset = (int16_t)offset);
}

void bpf_store(struct bpf_assembler *code, uint8_t base, int offset, uint8_t source)
{
	emit(code, .code = BPF_STX | BPF_MEM | BPF_DW, .destination = base, .source = source,
	     .offset = (int16_t)offset);
}

size_t bpf_new_label(struct bpf_assembler *code)
{
	vec_push(&code->labels, 0);
	return code->labels.count;
}

void bpf_place_label(struct bpf_assembler *code, size_t label)
{
	code->labels.items[label - 1] = code->instructions.count;
}

void bpf_jump(struct bpf_assembler *code, size_t label)
{
	emit(code, .code = BPF_JMP | BPF_JA, .label = label);
}

void bpf_jump_if(struct bpf_assembler *code, uint8_t left, uint8_t operation, uint8_t right, size_t label)
{
	emit(code, .code = BPF_JMP | BPF_X | operation, .destination = left, .source = right, .label = label);
}

void bpf_jump_if_immediate(struct bpf_assembler *code, uint8_t left, uint8_t operation, int32_t right,
                           size_t label)
{
	emit(code, .code = BPF_JMP | operation, .destination = left, .immediate = right, .label = label);
}

void bpf_call(struct bpf_assembler *code, enum bpf_func_id helper)
{
	emit(code, .code = BPF_JMP | BPF_CALL, .immediate = (int32_t)helper);
}

void bpf_return(struct bpf_assembler *code, int32_t result)
{
	bpf_alu_immediate(code, BPF_MOV, BPF_REG_0, result);
	emit(code, .code = BPF_JMP | BPF_EXIT);
}

void bpf_finish(struct bpf_assembler *code, struct buffer *out)
{
	for (size_t i = 0; i < code->instructions.count; i++) {
		const struct bpf_instruction *instruction = &code->instructions.items[i];
		size_t label = instruction->label;
		buffer_uint(out, instruction->code, 1);
		buffer_uint(out, (uint64_t)(instruction->source << 4 | instruction->destination), 1);
		buffer_uint(out,
		            label ? code->labels.items[label - 1] - (i + 1) : (uint16_t)instruction->offset,
		            2);
		buffer_uint(out, (uint32_t)instruction->immediate, 4);
	}
	vec_free(&code->instructions);
	vec_free(&code->labels);
}
