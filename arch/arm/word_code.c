#include "arch/arm/word_code.h"

#include "arch/probe_rules.h"

#define MAX_SEQUENCE_LENGTH 128 /* In instructions. The architecture promises progress only within 32. */

/* The instructions that can run after an exclusive load, nearest first. */
struct sequence {
	struct {
		size_t index;
		bool leads_to_store;
	} steps[MAX_SEQUENCE_LENGTH];
	size_t count;
};

static size_t find_step(const struct sequence *sequence, size_t index)
{
	size_t i = 0;
	while (i < sequence->count && sequence->steps[i].index != index)
		i++;
	return i;
}

static void follow_load(const struct word_code *set, struct cursor code, size_t load,
                        struct sequence *sequence)
{
	sequence->steps[sequence->count++].index = load + 1;
	for (size_t i = 0; i < sequence->count; i++) {
		uint32_t word = word_at(code, sequence->steps[i].index);
		sequence->steps[i].leads_to_store = set->is_exclusive(word, false);
		if (set->is_exclusive(word, false) || set->is_exclusive(word, true))
			continue;
		size_t next[2];
		for (size_t n = set->successors(word, sequence->steps[i].index, next); n--;)
			if (next[n] < code.size / INSTRUCTION_SIZE && sequence->count < MAX_SEQUENCE_LENGTH &&
			    find_step(sequence, next[n]) == sequence->count)
				sequence->steps[sequence->count++].index = next[n];
	}
}

/* A trap clears the monitor, so one anywhere on a path from the load to its store makes the store fail. */
static void refuse_sequence(const struct word_code *set, struct cursor code, size_t load,
                            const char **verdicts)
{
	struct sequence sequence = { 0 };
	follow_load(set, code, load, &sequence);
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = sequence.count; i--;) {
			size_t index = sequence.steps[i].index, next[2];
			uint32_t word = word_at(code, index);
			if (sequence.steps[i].leads_to_store || set->is_exclusive(word, true))
				continue;
			for (size_t n = set->successors(word, index, next); n--;) {
				size_t step = find_step(&sequence, next[n]);
				if (step == sequence.count || !sequence.steps[step].leads_to_store)
					continue;
				changed = sequence.steps[i].leads_to_store = true;
				verdicts[index * INSTRUCTION_SIZE] =
					"is between an exclusive load and its store, which would retry for ever";
			}
		}
	}
}

void word_code_judge(const struct word_code *set, struct cursor code, const char **verdicts)
{
	size_t count = code.size / INSTRUCTION_SIZE;
	for (size_t at = 0; at < code.size; at++)
		verdicts[at] = VERDICT_INSIDE;
	for (size_t i = 0; i < count; i++)
		verdicts[i * INSTRUCTION_SIZE] = set->judge_instruction(word_at(code, i));
	for (size_t i = 0; i < count; i++) {
		if (set->is_exclusive(word_at(code, i), true) && i + 1 < count)
			refuse_sequence(set, code, i, verdicts);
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
