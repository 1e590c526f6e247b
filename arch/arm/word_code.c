#include "arch/arm/word_code.h"

#include "arch/exclusive_sequence.h"
#include "arch/probe_rules.h"

static struct sequence_step read_step(const void *context, struct cursor code)
{
	const struct word_code *set = context;
	size_t index = code.pos / INSTRUCTION_SIZE;
	uint32_t word = word_at(code, index);
	struct sequence_step step = { .is_load = set->is_exclusive(word, true),
		                      .is_store = set->is_exclusive(word, false) };
	step.next_count = (uint8_t)set->successors(word, index, step.next);
	for (size_t i = 0; i < step.next_count; i++)
		step.next[i] *= INSTRUCTION_SIZE;
	return step;
}

void word_code_judge(const struct word_code *set, struct cursor code, const char **verdicts)
{
	size_t count = code.size / INSTRUCTION_SIZE;
	for (size_t at = 0; at < code.size; at++)
		verdicts[at] = VERDICT_INSIDE;
	for (size_t i = 0; i < count; i++)
		verdicts[i * INSTRUCTION_SIZE] = set->judge_instruction(word_at(code, i));
	for (size_t i = 0; i < count; i++) {
		cursor_seek(&code, i * INSTRUCTION_SIZE);
		if (set->is_exclusive(word_at(code, i), true))
			refuse_exclusive_sequence(code, read_step, set, verdicts);
		set->refuse_data(code, i, verdicts);
	}
}

bool word_code_has_jump(const struct word_code *set, struct cursor code)
{
	for (size_t i = 0, next[2]; i < code.size / INSTRUCTION_SIZE; i++)
		if (set->successors(word_at(code, i), i, next) != 1 || next[0] != i + 1)
			return true;
	return false;
}
