/* Codes a sparse stack as changes to the same thread's previous one, its base. */
#pragma once

#include "common/format/value_model.h"
#include "common/sample.h"

#define MAX_STACK_WORDS (MAX_STACK_SIZE / 4)

struct stack_base {
	struct stack_word *words; /* Highest address first. */
	size_t count, capacity;
	size_t kept; /* How many leading words the last stack shared with the one before. */
	uint64_t end;
};

/* Zero it to reset it. */
struct stack_model {
	bit_model same_end, hit_size_limit[2], copies[3], ends[2], same_gap;
	struct signed_model end_step, kept_step;
	struct number_model skipped, copied, gap, end_gap;
	struct way_model ways;
};

bool stack_base_reserve(struct stack_base *base, size_t word_count);
void stack_base_free(struct stack_base *base);

/*
 * Codes `*stack`, which is sparse and whose size is a multiple of `word_size`, and makes it the new base.
 * An encoder must reserve room in the base first. A decoded stack borrows the base's words. `scratch` holds
 * MAX_STACK_WORDS. Returns a key that stands for the innermost frame, to predict the registers by.
 */
uint64_t code_stack(struct range_coder *coder, struct stack_model *model, struct value_model *values,
                    struct stack_base *base, struct stack_word *scratch, size_t word_size,
                    struct stack_copy *stack);
