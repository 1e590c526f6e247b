#include "host/probe/exit_place.h"

#include <string.h>

#include "arch/calling.h"
#include "arch/frame_rules.h"
#include "arch/probe_rules.h"
#include "host/probe/code_reader.h"
#include "host/probe/safety.h"

#define MAX_STEPS_BACK 4

/* Adds one instruction's effects to the place's. False if it leaves the stack or the return address unknown.
 */
static bool apply_effects(const struct arch *arch, const struct instruction *instruction,
                          struct function_exit *place)
{
	unsigned sp = arch->calling->stack_pointer;
	int link = arch->frame_rules->link_register;
	uint64_t needed = BIT(sp) | (link == NO_DWARF_NUMBER ? 0 : BIT(link));
	for (const struct effect *effect = instruction->effects;
	     effect < instruction->effects + instruction->effect_count; effect++) {
		if (effect->kind == EFFECT_STORE || !(needed & BIT(effect->reg)))
			continue;
		int64_t offset = (int64_t)place->frame_size + effect->offset;
		if (effect->base != sp || offset < 0 || offset > MAX_EXIT_FRAME_SIZE)
			return false;
		if (effect->kind == EFFECT_SET && effect->reg == sp) {
			place->frame_size = (uint32_t)offset;
		} else if (effect->kind == EFFECT_LOAD && effect->reg == link) {
			place->link_is_on_stack = true;
			place->link_offset = (uint32_t)offset;
		} else {
			return false;
		}
	}
	return !(instruction->clobbers & needed);
}

static bool describe_place(const struct probed_file *file, uint64_t address, uint64_t return_at,
                           struct function_exit *out)
{
	*out = (struct function_exit){ .address = address,
		                       .link_is_on_stack =
		                               file->arch->frame_rules->link_register == NO_DWARF_NUMBER };
	while (address <= return_at) {
		struct instruction instruction = probed_instruction_at(file, address);
		if (!instruction.length || !apply_effects(file->arch, &instruction, out))
			return false;
		address += instruction.length;
	}
	return true;
}

/* Whether it only takes the frame down, and so leaves the result alone. */
static bool only_releases_frame(const struct arch *arch, const struct instruction *instruction)
{
	struct passed_at result = arch->calling->place_result(
		(struct passed_type){ .class = PASSED_INTEGER, .size = 2U * arch->word_size });
	for (const struct effect *effect = instruction->effects;
	     effect < instruction->effects + instruction->effect_count; effect++) {
		bool sets_result = effect->reg == result.registers[0] || effect->reg == result.registers[1];
		if (effect->kind == EFFECT_STORE || effect->base != arch->calling->stack_pointer ||
		    sets_result)
			return false;
	}
	return instruction->flow == FLOW_NEXT && instruction->effect_count && !instruction->clobbers &&
	       instruction->condition == UNCONDITIONAL;
}

bool exit_place(struct probed_file *file, uint64_t return_at, uint64_t function_start,
                const struct map *jump_targets, bool needs_values, struct function_exit *out)
{
	/* The probe of a conditional return fires just when that is taken. */
	const char *verdict = instruction_verdict(file, return_at);
	if (!verdict || !strcmp(verdict, VERDICT_CONDITIONAL))
		return describe_place(file, return_at, return_at, out);

	const struct instruction_set *set = file->arch->frame_rules->instructions;
	if (set->alignment != set->max_length ||
	    probed_instruction_at(file, return_at).condition != UNCONDITIONAL)
		return false;
	uint64_t address = return_at;
	for (int step = 0;
	     step < MAX_STEPS_BACK && address > function_start && !map_get(jump_targets, address, 0);
	     step++) {
		address -= set->alignment;
		struct instruction instruction = probed_instruction_at(file, address);
		bool leads_to_return = instruction.flow == FLOW_NEXT || instruction.flow == FLOW_PADDING;
		if (!leads_to_return || (needs_values && !only_releases_frame(file->arch, &instruction)))
			return false;
		if (!instruction_verdict(file, address))
			return describe_place(file, address, return_at, out);
	}
	return false;
}
