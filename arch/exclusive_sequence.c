#include "arch/exclusive_sequence.h"

#define MAX_SEQUENCE_LENGTH 128 /* In instructions. Arm promises progress only within 32, and RISC-V 16. */

/* The load, and the instructions that can run after it, nearest first. */
struct atomic_sequence {
	struct sequence_member {
		size_t position;
		struct sequence_step step;
		bool leads_to_store;
	} members[MAX_SEQUENCE_LENGTH];
	size_t count;
};

static const struct sequence_member *find_member(const struct atomic_sequence *sequence, size_t position)
{
	for (size_t i = 0; i < sequence->count; i++)
		if (sequence->members[i].position == position)
			return &sequence->members[i];
	return NULL;
}

static void follow_load(struct cursor code, step_reader *read, const void *context,
                        struct atomic_sequence *sequence)
{
	sequence->members[sequence->count++].position = code.pos;
	for (size_t i = 0; i < sequence->count; i++) {
		struct sequence_member *member = &sequence->members[i];
		cursor_seek(&code, member->position);
		member->step = read(context, code);
		member->leads_to_store = member->step.is_store;
		if (member->step.is_store || (i && member->step.is_load))
			continue;
		for (size_t n = 0; n < member->step.next_count; n++) {
			size_t next = member->step.next[n];
			if (next < code.size && sequence->count < MAX_SEQUENCE_LENGTH &&
			    !find_member(sequence, next))
				sequence->members[sequence->count++].position = next;
		}
	}
}

static bool precedes_store(const struct atomic_sequence *sequence, const struct sequence_step *step)
{
	for (size_t n = 0; n < step->next_count && !step->is_load; n++) {
		const struct sequence_member *next = find_member(sequence, step->next[n]);
		if (next && next->leads_to_store)
			return true;
	}
	return false;
}

/* A trap clears the reservation, so one anywhere on a path from the load to its store makes the store fail.
 */
void refuse_exclusive_sequence(struct cursor code, step_reader *read, const void *context,
                               const char **verdicts)
{
	struct atomic_sequence sequence = { 0 };
	follow_load(code, read, context, &sequence);
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = sequence.count; i--;) {
			struct sequence_member *member = &sequence.members[i];
			if (member->leads_to_store || !precedes_store(&sequence, &member->step))
				continue;
			changed = member->leads_to_store = true;
			verdicts[member->position] =
				"is between an exclusive load and its store, which would retry for ever";
		}
	}
}
