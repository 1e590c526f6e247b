/* Instructions of x86_32 and x86_64, for the unwinder's simulation. */
#include <Zydis/Zydis.h>

#include "arch/frame_rules.h"

#define CALL_RELATIVE 0xe8
#define CALL_VSYSCALL 0x1015ff65 /* call *%gs:0x10 */
#define PUSH_IMMEDIATE 0x68
#define TABLE_SEQUENCE_SIZE 32

struct mode {
	ZydisMachineMode machine;
	ZydisStackWidth stack_width;
	ZydisRegisterClass whole_registers;
	int word_size;
	uint8_t dwarf[16]; /* By the number in an instruction. */
	uint64_t caller_saved;
};

struct decoding {
	const struct mode *mode;
	struct cursor code;
	uint64_t address;
	unsigned sp, bp;
	ZydisDecodedInstruction in;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct instruction out;
};

static unsigned whole_register(const struct mode *mode, ZydisRegister reg)
{
	if (ZydisRegisterGetClass(reg) != mode->whole_registers)
		return NO_REGISTER;
	return mode->dwarf[ZydisRegisterGetId(reg) & 15];
}

static unsigned register_operand(const struct decoding *d, int index)
{
	const ZydisDecodedOperand *operand = &d->operands[index];
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return NO_REGISTER;
	return whole_register(d->mode, operand->reg.value);
}

/* The base of an operand that is only a register and a displacement. */
static unsigned base_operand(const struct decoding *d, int index)
{
	const ZydisDecodedOperand *operand = &d->operands[index];
	bool is_plain =
		operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE &&
		operand->mem.segment != ZYDIS_REGISTER_FS && operand->mem.segment != ZYDIS_REGISTER_GS;
	return is_plain ? whole_register(d->mode, operand->mem.base) : NO_REGISTER;
}

static void clobber_written(struct decoding *d)
{
	for (const ZydisDecodedOperand *operand = d->operands; operand < d->operands + d->in.operand_count;
	     operand++) {
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		unsigned reg = whole_register(
			d->mode, ZydisRegisterGetLargestEnclosing(d->mode->machine, operand->reg.value));
		if (reg != NO_REGISTER)
			d->out.clobbers |= BIT(reg);
	}
}

static void push(struct decoding *d, unsigned reg)
{
	add_effect(&d->out, EFFECT_STORE, reg, d->sp, -d->mode->word_size);
	add_effect(&d->out, EFFECT_SET, d->sp, d->sp, -d->mode->word_size);
}

static void pop(struct decoding *d, unsigned reg)
{
	add_effect(&d->out, EFFECT_SET, d->sp, d->sp, d->mode->word_size);
	if (reg != NO_REGISTER)
		add_effect(&d->out, EFFECT_LOAD, reg, d->sp, -d->mode->word_size);
}

static bool decode_move(struct decoding *d)
{
	unsigned to = register_operand(d, 0), from = register_operand(d, 1);
	if (to != NO_REGISTER && from != NO_REGISTER)
		add_effect(&d->out, EFFECT_SET, to, from, 0);
	else if (to != NO_REGISTER && base_operand(d, 1) != NO_REGISTER)
		add_effect(&d->out, d->in.mnemonic == ZYDIS_MNEMONIC_LEA ? EFFECT_SET : EFFECT_LOAD, to,
		           base_operand(d, 1), d->operands[1].mem.disp.value);
	else if (base_operand(d, 0) != NO_REGISTER)
		add_effect(&d->out, EFFECT_STORE, from, base_operand(d, 0), d->operands[0].mem.disp.value);
	const struct effect *effect = d->out.effects;
	if (d->out.effect_count && effect->kind == EFFECT_SET && effect->reg == effect->base &&
	    !effect->offset)
		d->out.flow = FLOW_PADDING;
	return d->out.effect_count;
}

/* False unless the effects say all that it does to the registers. */
static bool decode_data(struct decoding *d)
{
	unsigned first = d->in.operand_count_visible ? register_operand(d, 0) : NO_REGISTER;
	bool is_narrow = d->in.operand_width == 16;
	switch (d->in.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_LEA:
		return decode_move(d);
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (first == NO_REGISTER || d->operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		add_effect(&d->out, EFFECT_SET, first, first,
		           d->operands[1].imm.value.s * (d->in.mnemonic == ZYDIS_MNEMONIC_SUB ? -1 : 1));
		return true;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFD:
	case ZYDIS_MNEMONIC_PUSHFQ:
		push(d, first);
		return !is_narrow;
	case ZYDIS_MNEMONIC_LEAVE:
		add_effect(&d->out, EFFECT_SET, d->sp, d->bp, 0);
		pop(d, d->bp);
		return !is_narrow;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFD:
	case ZYDIS_MNEMONIC_POPFQ:
		pop(d, first);
		return !is_narrow;
	case ZYDIS_MNEMONIC_NOP:
		d->out.flow = FLOW_PADDING;
		return true;
	default:
		return false;
	}
}

static void decode_call(struct decoding *d, bool is_direct)
{
	int64_t distance = (int64_t)(d->out.target - d->address);
	uint64_t callee = is_direct && distance == (int)distance ? code_at(d->code, (int)distance, 4) : 0;
	if (is_direct && distance == d->in.length) { /* Both of these only fetch the pc. */
		push(d, NO_REGISTER);
	} else if ((callee & 0xffffc7ff) == 0xc324048b) { /* mov (%esp), REG; ret */
		d->out.clobbers = BIT(d->mode->dwarf[callee >> 11 & 7]);
		d->out.is_light_call = true;
	} else if (code_at(d->code, 0, 7) == CALL_VSYSCALL) {
		d->out.clobbers = BIT(0);
		d->out.is_light_call = true;
	} else {
		d->out.flow = is_direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
		d->out.clobbers = d->mode->caller_saved;
	}
}

/* Every case of a switch has the same frame, so the first stands for them all. */
static struct jump_table first_case(uint32_t address, uint32_t base)
{
	return (struct jump_table){
		.address = address, .base = base, .count = 1, .entry_size = 4, .scale = 1
	};
}

/* glibc's i386 string functions: call THUNK; add $TABLE-., %ebx; ...; add (%ebx,REG,4), %ebx; jmp *%ebx */
static bool find_relative_table(struct decoding *d)
{
	if (d->mode->word_size != 4 || code_at(d->code, 0, 2) != 0xe3ff)
		return false;
	bool adds_entry = false;
	for (int back = 3; back <= TABLE_SEQUENCE_SIZE; back++) {
		adds_entry |= (code_at(d->code, -back, 3) & 0xc7ffff) == 0x831c03;
		if (adds_entry && code_at(d->code, -back, 2) == 0xc381 &&
		    code_at(d->code, -back - 5, 1) == CALL_RELATIVE) {
			uint32_t table =
				(uint32_t)(d->address - (uint64_t)back + code_at(d->code, 2 - back, 4));
			d->out.table = first_case(table, table);
			return true;
		}
	}
	return false;
}

static enum flow decode_indirect_jump(struct decoding *d)
{
	const ZydisDecodedOperand *operand = d->operands;
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return find_relative_table(d) ? FLOW_TABLE : FLOW_UNKNOWN_JUMP;
	if (operand->mem.index != ZYDIS_REGISTER_NONE) {
		d->out.table = first_case((uint32_t)operand->mem.disp.value, 0);
		return operand->mem.base == ZYDIS_REGISTER_NONE ? FLOW_TABLE : FLOW_UNKNOWN_JUMP;
	}
	/* The PLT's header pushes the GOT slot before the one that it jumps through. */
	uint64_t before = code_at(d->code, -6, 2), after = code_at(d->code, d->in.length, 1);
	bool is_fixed = operand->mem.base == ZYDIS_REGISTER_NONE || operand->mem.base == ZYDIS_REGISTER_RIP;
	bool in_got = operand->mem.base == ZYDIS_REGISTER_EBX && d->in.raw.disp.size == 32;
	int64_t gap = operand->mem.disp.value - (int32_t)code_at(d->code, -4, 4) +
	              (operand->mem.base == ZYDIS_REGISTER_RIP ? d->in.length : 0);
	if (((is_fixed && before == 0x35ff) || (in_got && before == 0xb3ff)) && gap == d->mode->word_size) {
		add_effect(&d->out, EFFECT_SET, d->sp, d->sp,
		           2 * gap); /* The lazy resolver pops two words. */
		return FLOW_TAIL_CALL;
	}
	if (is_fixed || (in_got && (after == PUSH_IMMEDIATE || after == 0x66)))
		return FLOW_TAIL_CALL;
	return FLOW_UNKNOWN_JUMP;
}

static bool is_trap(const ZydisDecodedInstruction *in)
{
	return in->mnemonic == ZYDIS_MNEMONIC_HLT || in->mnemonic == ZYDIS_MNEMONIC_INT3 ||
	       in->mnemonic == ZYDIS_MNEMONIC_UD0 || in->mnemonic == ZYDIS_MNEMONIC_UD1 ||
	       in->mnemonic == ZYDIS_MNEMONIC_UD2 || in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	       (in->meta.category == ZYDIS_CATEGORY_RET && in->mnemonic != ZYDIS_MNEMONIC_RET);
}

static void classify(struct decoding *d)
{
	bool is_direct = d->in.raw.imm[0].is_relative;
	if (is_direct)
		d->out.target = d->address + d->in.length + (uint64_t)d->in.raw.imm[0].value.s;
	if (is_trap(&d->in)) {
		d->out.flow = FLOW_TRAP;
	} else if (d->in.mnemonic == ZYDIS_MNEMONIC_CALL) {
		decode_call(d, is_direct);
	} else if (d->in.mnemonic == ZYDIS_MNEMONIC_JMP) {
		d->out.flow = is_direct ? FLOW_JUMP : decode_indirect_jump(d);
	} else if (d->in.mnemonic == ZYDIS_MNEMONIC_RET) {
		d->out.flow = FLOW_RETURN;
		d->out.popped_arguments = (uint16_t)d->in.raw.imm[0].value.u;
	} else if (d->in.mnemonic == ZYDIS_MNEMONIC_INT || d->in.meta.category == ZYDIS_CATEGORY_SYSCALL) {
		clobber_written(d);
		d->out.clobbers = (d->out.clobbers & ~BIT(d->sp)) | BIT(0);
	} else if (!decode_data(d)) {
		clobber_written(d);
		d->out.flow = is_direct ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static struct instruction decode(const struct mode *mode, struct cursor code, uint64_t address)
{
	struct decoding d = {
		.mode = mode, .code = code, .address = address, .sp = mode->dwarf[4], .bp = mode->dwarf[5]
	};
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, mode->machine, mode->stack_width);
	if (!cursor_left(&code) ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data + code.pos, cursor_left(&code), &d.in,
	                                         d.operands)))
		return (struct instruction){ .flow = FLOW_TRAP };
	d.out.length = d.in.length;
	classify(&d);
	return d.out;
}

static struct instruction decode_32(struct cursor code, uint64_t address)
{
	static const struct mode
		mode = { ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32, ZYDIS_REGCLASS_GPR32, 4,
		         { 0, 1, 2, 3, 4, 5, 6, 7 },   .caller_saved = 0x7 /* ax, cx, dx */ };
	return decode(&mode, code, address);
}

static struct instruction decode_64(struct cursor code, uint64_t address)
{
	static const struct mode mode = { ZYDIS_MACHINE_MODE_LONG_64,
		                          ZYDIS_STACK_WIDTH_64,
		                          ZYDIS_REGCLASS_GPR64,
		                          8,
		                          { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 },
		                          .caller_saved = 0xf37 /* ax, dx, cx, si, di, r8-r11 */ };
	return decode(&mode, code, address);
}

const struct instruction_set instructions_x86_32 = { .decode = decode_32,
	                                             .alignment = 1,
	                                             .max_length = 15,
	                                             .direct_call_length = 5,
	                                             .frame_pointer = 5,
	                                             .call_alignment = 16 };
const struct instruction_set instructions_x86_64 = { .decode = decode_64,
	                                             .alignment = 1,
	                                             .max_length = 15,
	                                             .direct_call_length = 5,
	                                             .frame_pointer = 6,
	                                             .call_alignment = 16 };
