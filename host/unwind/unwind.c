#include "host/unwind/unwind.h"

#include <assert.h>

#include "arch/calling.h"
#include "host/unwind/frame_query.h"
#include "host/unwind/go_walk.h"
#include "host/unwind/made_stacks.h"
#include "host/unwind/walk.h"

const char *cut_reason(enum stack_end end)
{
	static const char *const names[STACK_END_COUNT] = {
		[CUT_STACK_SIZE] = "stack-size",
		[CUT_STACK_UNREADABLE] = "stack-unreadable",
		[CUT_WORD_ABSENT] = "word-absent",
		[CUT_NO_FILE] = "no-file",
		[CUT_NO_CFI] = "no-cfi",
		[CUT_BAD_FRAME] = "bad-frame",
		[CUT_RETURN_PROBE] = "return-probe",
		[CUT_SYSTEM_STACK] = "system-stack",
		[CUT_GENERATED_CODE] = "generated-code",
		[CUT_RED_ZONE] = "red-zone",
		[CUT_PRECISE_SAMPLE] = "precise-sample",
	};
	return names[end];
}

static bool stop(struct walk *walk, enum stack_end end)
{
	walk->end = end;
	return false;
}

static bool stop_missing(struct walk *walk, enum stack_read why)
{
	if (why == STACK_READ_PAST_END)
		return stop(walk, walk->stack->hit_size_limit ? CUT_STACK_SIZE : CUT_STACK_UNREADABLE);
	if (why == STACK_READ_JUST_BELOW && walk->arch->calling->red_zone)
		return stop(walk, CUT_RED_ZONE);
	return stop(walk, why == STACK_READ_ABSENT ? CUT_WORD_ABSENT : CUT_BAD_FRAME);
}

static void load_registers(struct walk *walk, const struct sample *sample)
{
	const struct register_table *table = walk->arch->registers;
	for (size_t i = 0; i < FRAME_REGISTERS; i++)
		walk->state.registers[i].status = STACK_READ_ABSENT;
	for (const struct arch_register *reg = table->registers; reg < table->registers + table->count;
	     reg++) {
		if (reg->dwarf == NO_DWARF_NUMBER || !register_present(&sample->user_regs, reg->perf_index))
			continue;
		uint64_t value = sample->user_regs.values[reg->perf_index];
		walk->state.registers[reg->dwarf] =
			(struct frame_value){ .value = sample->word_size == 4 ? (uint32_t)value : value };
	}
	walk->sp = register_by_perf_index(table, table->sp)->dwarf;
}

static struct code_site *kernel_code_site(struct walk *walk, const struct mapping *mapping)
{
	const struct frame_rules *rules = walk->arch->frame_rules;
	if (!rules->kernel_code_at)
		return NULL;
	struct code_site *site = &walk->kernel_site;
	*site = (struct code_site){ 0 };
	enum kernel_code kind = rules->kernel_code_at(mapping ? mapping->module->path : "", walk->state.pc,
	                                              walk->state.registers[walk->sp].value, walk->stack,
	                                              &site->signal_layout);
	site->is_signal_frame = site->is_signal_return = kind == KERNEL_CODE_SIGNAL_RETURN;
	return kind == KERNEL_CODE_UNKNOWN ? NULL : site;
}

/* Makes state.pc the current frame. False if it cannot be what it claims. */
static bool enter_frame(struct walk *walk, bool is_return_address)
{
	const struct mapping *mapping = mapping_at(walk, walk->state.pc);
	if (mapping && is_return_address && mapping->module->kind == MODULE_UPROBES) {
		walk->state.pc = probed_calls_find(&walk->engine->probed_calls, walk->tid,
		                                   walk->state.registers[walk->sp].value);
		mapping = mapping_at(walk, walk->state.pc);
		if (!mapping)
			return stop(walk, CUT_RETURN_PROBE);
	}
	struct user_frame *frame = &walk->frame;
	uint64_t mode_bits = walk->arch ? walk->arch->mode_bits : 0;
	*frame = (struct user_frame){ .address = walk->state.pc & ~mode_bits };
	walk->site = NULL;
	if (!mapping && walk->arch && !is_return_address)
		walk->site = kernel_code_site(walk, NULL);
	if (!mapping)
		return walk->site || stop(walk, CUT_BAD_FRAME);
	uint64_t file_offset = mapping_file_offset(mapping, frame->address);
	frame->module = mapping->module;
	if (walk->arch)
		walk->site = site_get(&walk->engine->sites, walk->arch, frame->module,
		                      file_offset | (walk->state.pc & mode_bits), is_return_address);
	frame->note = walk->site ? &walk->site->note : NULL;
	if (walk->arch && !walk->site)
		walk->site = kernel_code_site(walk, mapping);
	/* The kernel made a signal frame's return address: it names the trampoline's first instruction. */
	frame->is_return_address =
		is_return_address && !(walk->site && (walk->site->is_signal_frame || walk->site->ends_fiber));
	frame->file_offset = file_offset - frame->is_return_address;
	bool is_impossible =
		walk->site ? walk->site->is_impossible : is_return_address && frame->module->binary;
	return !is_impossible || stop(walk, CUT_BAD_FRAME);
}

static struct frame_value read_word(const struct walk *walk, uint64_t address)
{
	return stack_word_at(walk->stack, address, walk->arch->word_size);
}

static struct step return_to(struct walk *walk, struct frame_value pc)
{
	walk->state.pc = pc.value;
	return (struct step){ pc.status == STACK_READ_OK ? STEP_OK : STEP_MISSING, pc.status };
}

static struct step step_frameless(struct walk *walk)
{
	int link = walk->arch->frame_rules->link_register;
	if (link != NO_DWARF_NUMBER)
		return return_to(walk, frame_register(&walk->state, (unsigned)link, walk->stack,
		                                      walk->arch->word_size));
	struct frame_value *sp = &walk->state.registers[walk->sp];
	struct frame_value pushed = read_word(walk, sp->value);
	sp->value += walk->arch->word_size;
	return return_to(walk, pushed);
}

static struct frame_value interrupted_register(const struct walk *walk, uint64_t sp,
                                               const struct arch_register *reg)
{
	const struct signal_layout *layout = &walk->site->signal_layout;
	uint64_t offset = layout->slots ? (uint64_t)layout->slots[reg->dwarf] * walk->arch->word_size
	                                : reg->pt_regs_offset;
	return read_word(walk, sp + layout->offset + offset);
}

static struct step step_signal_return(struct walk *walk)
{
	const struct register_table *table = walk->arch->registers;
	uint64_t sp = walk->state.registers[walk->sp].value;
	for (const struct arch_register *reg = table->registers; reg < table->registers + table->count; reg++)
		if (reg->dwarf != NO_DWARF_NUMBER)
			frame_set_register(&walk->state, (unsigned)reg->dwarf,
			                   interrupted_register(walk, sp, reg));
	return return_to(walk, interrupted_register(walk, sp, register_by_perf_index(table, table->pc)));
}

static struct step take_step(struct walk *walk)
{
	struct code_site *site = walk->site;
	if (site->is_signal_return)
		return step_signal_return(walk);
	if (!site->module)
		return step_frameless(walk);
	if (site->go_role)
		return go_step(walk);
	if (site->depends_on_flags)
		return (struct step){ .result = STEP_NO_RULE };
	struct step step = walk->engine->step(walk->engine, walk->arch, site, walk->stack, &walk->state);
	/* The CFI of i386 start-up code says that there is no caller even in a subroutine of its own. */
	if ((step.result == STEP_NO_RULE || step.result == STEP_ROOT) && !site->is_return_address &&
	    walk->arch->frame_rules->is_frameless(site->place.code))
		return step_frameless(walk);
	return step;
}

/* The caller made no call: see GO_FAKED_CALL. Its link register was pushed to make room for its pc. */
static bool enter_interrupted_go_frame(struct walk *walk)
{
	const struct frame_rules *rules = walk->arch->frame_rules;
	struct frame_value *sp = &walk->state.registers[walk->sp];
	if (rules->link_register != NO_DWARF_NUMBER) {
		assert(rules->go_link_slot_size);
		frame_set_register(&walk->state, (unsigned)rules->link_register, read_word(walk, sp->value));
		sp->value += rules->go_link_slot_size;
	}
	return enter_frame(walk, false);
}

/* A register may still be a place on the handler's stack. */
static bool move_to_interrupted_stack(struct walk *walk)
{
	if (!walk->interrupted_stack ||
	    walk->state.registers[walk->sp].value != walk->interrupted_stack->start)
		return false;
	for (unsigned i = 0; i < FRAME_REGISTERS; i++)
		frame_set_register(&walk->state, i,
		                   frame_register(&walk->state, i, walk->stack, walk->arch->word_size));
	walk->stack = walk->interrupted_stack;
	walk->interrupted_stack = NULL;
	return true;
}

/* Checks the step that was taken from `callee`, and makes its result the current frame. */
static bool accept_step(struct walk *walk, struct step step, const struct code_site *callee,
                        uint64_t callee_sp)
{
	const struct frame_value *sp = &walk->state.registers[walk->sp];
	if (step.result == STEP_OK && sp->status != STACK_READ_OK)
		step = (struct step){ STEP_MISSING, sp->status };
	/* The agent sends no stack pointer that lies far from the handler's stack. */
	if (step.result == STEP_MISSING && step.missing == STACK_READ_ABSENT && callee->is_signal_frame)
		return stop(walk, CUT_STACK_UNREADABLE);
	if (step.result == STEP_MISSING)
		return stop_missing(walk, step.missing);
	if (step.result != STEP_OK)
		return stop(walk, step.result == STEP_ROOT ? STACK_COMPLETE : CUT_NO_CFI);
	walk->state.pc &= ~walk->auth_mask;
	/* If the stack pointer goes down, the handler ran on a stack of its own. */
	if (callee->is_signal_frame && !move_to_interrupted_stack(walk) && sp->value <= callee_sp)
		return stop(walk, CUT_STACK_UNREADABLE);
	if (callee->is_signal_frame)
		return enter_frame(walk, false) &&
		       (!go_may_have_edited(walk) || stop(walk, CUT_SYSTEM_STACK));
	if (sp->value < callee_sp || (callee->is_return_address && sp->value == callee_sp))
		return stop(walk, CUT_BAD_FRAME);
	if (callee->go_role == GO_FAKED_CALL)
		return enter_interrupted_go_frame(walk);
	forget_link_register(walk);
	return enter_frame(walk, true);
}

/* If the second try fails too, the reason is the first's. */
static bool enter_caller_or_retry(struct walk *walk, uint64_t sp)
{
	struct code_site *site = walk->site;
	const struct frame_state before = walk->state;
	if (accept_step(walk, take_step(walk), site, sp))
		return true;
	enum stack_end end = walk->end;
	if (end != CUT_BAD_FRAME && end != CUT_WORD_ABSENT && end != CUT_RED_ZONE)
		return false;
	walk->state = before;
	struct step step = walk->engine->retry(walk->engine, walk->arch, site, walk->stack, &walk->state);
	return accept_step(walk, step, site, sp) ||
	       stop(walk, step.result == STEP_ROOT ? STACK_COMPLETE : end);
}

/*
 * A helper routine has no frame of its own, and may have built part of its caller's. So its work is undone,
 * and the walk goes on as if the sample had been taken at the call. False, with nothing changed, outside one.
 */
static bool enter_caller_of_helper(struct walk *walk)
{
	const struct helper_rules *helpers = walk->arch->frame_rules->helpers;
	const struct code_site *site = walk->site;
	struct frame_value link =
		frame_register(&walk->state, helpers->link_register, walk->stack, walk->arch->word_size);
	const struct mapping *mapping = link.status == STACK_READ_OK ? mapping_at(walk, link.value) : NULL;
	if (!mapping || mapping->module != site->module)
		return false;
	uint64_t file_offset = mapping_file_offset(mapping, link.value);
	struct code_site *call = site_get(&walk->engine->sites, walk->arch, site->module,
	                                  file_offset - helpers->call_length, false);
	struct helper_progress progress;
	if (!call || !helpers->follow(call->place.code, (int64_t)(site->place.address - call->place.address),
	                              &progress))
		return false;
	while (progress.written)
		frame_set_register(&walk->state, mask_pop(&progress.written),
		                   (struct frame_value){ .status = STACK_READ_ABSENT });
	walk->state.registers[walk->sp].value += (uint64_t)progress.pushed;
	walk->state.pc = link.value;
	walk->site = call;
	walk->frame = (struct user_frame){ .address = link.value,
		                           .module = site->module,
		                           .file_offset = file_offset - 1,
		                           .is_return_address = true };
	return true;
}

static bool enter_caller_of_generated_code(struct walk *walk)
{
	walk->has_met_generated_code = true;
	struct step step = step_from_generated_code(walk);
	if (step.result == STEP_MISSING && step.missing == STACK_READ_PAST_END)
		return stop_missing(walk, step.missing);
	forget_link_register(walk);
	walk->state.pc &= ~walk->auth_mask;
	return (step.result == STEP_OK && enter_frame(walk, true)) || stop(walk, CUT_GENERATED_CODE);
}

static bool enter_caller(struct walk *walk)
{
	const struct code_site *site = walk->site;
	if (is_in_generated_code(walk))
		return enter_caller_of_generated_code(walk);
	if (!site) {
		const struct module *module = walk->frame.module;
		bool lacks_file = module->kind <= MODULE_VDSO && !module->binary && walk->arch;
		return stop(walk, lacks_file ? CUT_NO_FILE : CUT_NO_CFI);
	}
	if (site->is_root)
		return stop(walk, STACK_COMPLETE);
	const struct frame_value sp = walk->state.registers[walk->sp];
	if (sp.status != STACK_READ_OK)
		return stop_missing(walk, sp.status);
	if (site->may_be_in_helper && enter_caller_of_helper(walk))
		return true;
	if (walk->engine->retry && site->module && !site->is_signal_frame && !site->go_role)
		return enter_caller_or_retry(walk, sp.value);
	return accept_step(walk, take_step(walk), site, sp.value);
}

/*
 * A precise sample's registers are from after its instruction, at the earliest. Moves the walk to a place
 * that they fit. A return's address is then below the copy.
 */
static bool pass_sampled_instruction(struct walk *walk)
{
	const struct frame_rules *rules = walk->arch->frame_rules;
	if (!walk->site->module || !rules->instructions || rules->link_register != NO_DWARF_NUMBER)
		return true;
	struct frame_query query = frame_query_at(walk->arch, walk->site, 0);
	struct instruction instruction = code_decode(&query.code, query.address);
	uint64_t next = walk->state.pc + instruction.length;
	struct frame_value *sp = &walk->state.registers[walk->sp], top = read_word(walk, sp->value);
	if (is_call(&instruction) && top.status == STACK_READ_OK && top.value == next) {
		sp->value += walk->arch->word_size;
		return true;
	}
	if (is_call(&instruction) || instruction.flow == FLOW_RETURN)
		return stop(walk, CUT_PRECISE_SAMPLE);
	if (instruction.flow != FLOW_NEXT)
		return true;
	walk->state.pc = next;
	return enter_frame(walk, false);
}

/* After a call through a bad pointer, all is as at a function's entry. */
static bool enter_caller_of_wild_pc(struct walk *walk)
{
	if (step_frameless(walk).result != STEP_OK)
		return false;
	walk->state.pc &= ~walk->auth_mask;
	forget_link_register(walk);
	return enter_frame(walk, true) && walk->site;
}

/* A mask that was only guessed must spare the bits that the process's addresses use. */
static uint64_t unused_address_bits(const struct address_space *space)
{
	size_t count = space->mappings.count;
	uint64_t highest = count ? space->mappings.items[count - 1].end - 1 : 0;
	return ~(UINT64_MAX >> __builtin_clzll(highest | 1));
}

/* A chain comes without the process's word size, so each file speaks for itself. */
static bool enter_chain_frame(struct walk *walk, uint64_t address, bool is_return_address)
{
	const struct mapping *mapping = address_space_find(walk->space, address);
	if (mapping && module_load(mapping->module))
		walk->arch = arch_by_elf_machine(image_header(mapping->module->binary)->e_machine);
	walk->state.pc = address;
	return enter_frame(walk, is_return_address);
}

/* Until a function saves the link register, the chain skips its caller. perf records that register too. */
static bool enter_caller_of_leaf(struct walk *walk)
{
	struct code_site *site = walk->site;
	if (!site || site->is_signal_frame || walk->arch->frame_rules->link_register == NO_DWARF_NUMBER)
		return false;
	/* With no stack to read, a step succeeds only if the return address is in a register. */
	walk->state.registers[walk->sp] = (struct frame_value){ .value = walk->stack->start };
	struct step step = take_step(walk);
	walk->state.pc &= ~walk->auth_mask;
	return step.result == STEP_OK && enter_frame(walk, true);
}

/* Code that has no frame pointer leads the kernel astray, so the chain ends at what is no return address. */
static void follow_chain(struct walk *walk, const struct sample *sample, struct user_stack *out)
{
	const struct arch *arch = walk->arch;
	enter_chain_frame(walk, sample->user_pc, false);
	vec_push(&out->frames, walk->frame);
	if (arch && arch == walk->arch && sample->user_regs.present && enter_caller_of_leaf(walk))
		vec_push(&out->frames, walk->frame);
	for (size_t i = 1; i < sample->user_chain_length &&
	                   enter_chain_frame(walk, sample->user_chain[i] & ~walk->auth_mask, true);
	     i++)
		vec_push(&out->frames, walk->frame);
}

/* simpleperf takes 1, 2 or 4 from a return address, by the architecture and by how it found the frame. */
static bool enter_frame_of_call(struct walk *walk, uint64_t address)
{
	for (uint64_t distance = 1; distance <= 4; distance *= 2) {
		bool changes_mode = walk->arch && distance & walk->arch->mode_bits;
		if (!changes_mode && enter_chain_frame(walk, address + distance, true) && walk->site)
			return true;
	}
	return enter_chain_frame(walk, address, true);
}

/* simpleperf may have unwound the stack itself, so a caller that is dropped is a loss. */
static void follow_chain_of_calls(struct walk *walk, const struct sample *sample, struct user_stack *out)
{
	enter_chain_frame(walk, sample->user_pc, false);
	vec_push(&out->frames, walk->frame);
	for (size_t i = 1; i < sample->user_chain_length; i++) {
		if (!enter_frame_of_call(walk, sample->user_chain[i] & ~walk->auth_mask)) {
			out->end = CUT_BAD_FRAME;
			return;
		}
		vec_push(&out->frames, walk->frame);
	}
}

void unwind_engine_free(struct unwind_engine *engine)
{
	sites_free(&engine->sites);
	probed_calls_clear(&engine->probed_calls);
	generated_code_free(&engine->generated);
	engine->free(engine);
}

void unwind(struct unwind_engine *engine, const struct machine_info *machine,
            const struct address_space *space, const struct sample *sample, enum stack_mode mode,
            struct user_stack *out)
{
	out->frames.count = 0;
	out->has_generated_code = false;
	bool is_chain = mode == STACK_CHAIN || sample->user_chain_length;
	out->end = is_chain ? STACK_UNCHECKED : STACK_COMPLETE;
	if (mode == STACK_NONE)
		out->end = STACK_NOT_RECORDED;
	if (!sample->word_size)
		return;
	struct walk walk = {
		.engine = engine,
		.arch = machine->arch ? arch_of_process(machine->arch, sample->word_size) : NULL,
		.space = space,
		.stack = &sample->stack,
		.interrupted_stack = sample->interrupted_stack,
		.auth_mask = machine->auth_mask & unused_address_bits(space),
		.pid = sample->pid,
		.tid = sample->tid,
		.is_chain = is_chain,
		.state.pc = sample->user_pc,
	};
	if (walk.arch)
		load_registers(&walk, sample);
	if (is_chain && machine->has_chains_of_calls) {
		follow_chain_of_calls(&walk, sample, out);
		return;
	}
	if (is_chain) {
		follow_chain(&walk, sample, out);
		return;
	}
	bool going = enter_frame(&walk, false);
	const struct code_site *first = walk.site;
	vec_push(&out->frames, walk.frame);
	if (mode == STACK_NONE)
		return;
	bool is_wild = !going && sample->may_be_wild_call && walk.arch;
	if (is_wild && (going = enter_caller_of_wild_pc(&walk)))
		vec_push(&out->frames, walk.frame);
	else if (!going)
		walk.end = sample->is_dump ? CUT_BAD_FRAME : CUT_NO_FILE;
	else if (sample->is_precise && first)
		going = pass_sampled_instruction(&walk);
	while (going) {
		take_plain_steps(&walk, out);
		if (out->frames.count >= MAX_FRAMES) {
			walk.end = CUT_BAD_FRAME;
			break;
		}
		if (!enter_caller(&walk))
			break;
		vec_push(&out->frames, walk.frame);
	}
	out->has_generated_code = walk.has_met_generated_code;
	out->end = walk.end;
	if (sample->is_precise && out->end == CUT_BAD_FRAME && out->frames.count == 1)
		out->end = CUT_PRECISE_SAMPLE;
	/* A jump or a return may have led there, with a stale return address at hand. Only a whole stack
	 * tells. */
	if (is_wild && out->end != STACK_COMPLETE && out->end != CUT_STACK_SIZE) {
		out->frames.count = 1;
		out->end = CUT_BAD_FRAME;
		return;
	}
	/* A dump of a thread that waits in vfork lacks the register with its caller, and is no new thread. */
	recognize_made_stack(&walk, sample->is_dump ? NULL : first, out);
	if (walk.left_go_stack)
		go_end_walk(&walk, out);
}
