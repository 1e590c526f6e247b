#include "common/format/stack_codec.h"

#include <string.h>

#define ANCHOR_SEARCH 16
#define SHORTEST_COPY 4

/* A step is the next word down, or the end of the stack. Its tag is a gap in words, and these. */
#define STEP_ENDS 0x8000U
#define STEP_RELATIVE 0x4000U
#define STEP_GAP_MASK 0x3fffU

enum stack_key_salt {
	SALT_STEP = 1,
	SALT_ADDRESS = 2
};
enum last_action {
	AFTER_COPY,
	AFTER_PREDICTED,
	AFTER_SPELLED_OUT
};

/* One stack on its way through the coder, from the highest address down. */
struct stack_coding {
	struct range_coder *coder;
	struct stack_model *model;
	struct value_model *values;
	struct stack_base *base;
	const struct stack_copy *target; /* Meaningless when decoding. */
	const struct stack_word *old;    /* The old base's words that lie below `at`. */
	size_t old_count;
	uint64_t end, at;
	size_t anchored; /* How many of the base's words lead up to the anchor and include it; or 0. */
	unsigned word_shift;
	enum last_action last_action;
};

bool stack_base_reserve(struct stack_base *base, size_t word_count)
{
	if (base->words && word_count <= base->capacity)
		return true;
	size_t capacity = word_count + word_count / 4 + 16;
	struct stack_word *words = realloc(base->words, capacity * sizeof(*words));
	if (!words)
		return false;
	base->words = words;
	base->capacity = capacity;
	return true;
}

void stack_base_free(struct stack_base *base)
{
	free(base->words);
	*base = (struct stack_base){ 0 };
}

/* How many of the words still to be encoded equal these. */
static size_t matching_words(const struct stack_coding *walk, size_t from, const struct stack_word *words,
                             size_t count)
{
	const struct stack_word *wanted = walk->target->words + from;
	size_t limit = MIN_OF(count, walk->target->word_count - from), length = 0;
	while (length < limit && wanted[length].value == words[length].value &&
	       wanted[length].address == words[length].address)
		length++;
	return length;
}

static bool lies_below(const struct stack_coding *walk, uint64_t address)
{
	uint64_t depth = walk->end - address;
	return address < walk->at && depth <= MAX_STACK_SIZE && !(depth & (BIT(walk->word_shift) - 1));
}

/*
 * The anchor is the last word that is not a stack address, and most often a return address. It tells which
 * function's frame comes next, wherever in the stack that is.
 */
static void find_anchor(struct stack_coding *walk)
{
	const struct stack_base *base = walk->base;
	size_t count = base->count;
	while (count && base->count - count < ANCHOR_SEARCH &&
	       points_into_stack(base->words[count - 1].value, base->words[count - 1].address))
		count--;
	walk->anchored = count;
}

static void append_word(struct stack_coding *walk, struct stack_word word)
{
	struct stack_base *base = walk->base;
	if (!lies_below(walk, word.address) ||
	    (base->count == base->capacity && !stack_base_reserve(base, base->count + 1))) {
		walk->coder->failed = true;
		return;
	}
	base->words[base->count++] = word;
	walk->at = word.address;
	walk->anchored = points_into_stack(word.value, word.address) ? walk->anchored : base->count;
}

static void append_run(struct stack_coding *walk, const struct stack_word *words, size_t count)
{
	struct stack_base *base = walk->base;
	if (!lies_below(walk, words[0].address) || !lies_below(walk, words[count - 1].address) ||
	    !stack_base_reserve(base, base->count + count)) {
		walk->coder->failed = true;
		return;
	}
	memcpy(base->words + base->count, words, count * sizeof(*words));
	base->count += count;
	walk->at = words[count - 1].address;
	find_anchor(walk);
}

static void code_kept_words(struct stack_coding *walk, struct stack_word *scratch)
{
	struct stack_base *base = walk->base;
	size_t kept = walk->coder->decoding ? 0 : matching_words(walk, 0, base->words, base->count);
	uint64_t coded =
		base->kept + code_signed(walk->coder, &walk->model->kept_step, (uint64_t)kept - base->kept);
	kept = (size_t)coded;
	if (coded > base->count || (kept && !(lies_below(walk, base->words[0].address) &&
	                                      lies_below(walk, base->words[kept - 1].address)))) {
		walk->coder->failed = true;
		kept = 0;
	}
	walk->old = scratch;
	walk->old_count = base->count - kept;
	if (walk->old_count)
		memcpy(scratch, base->words + kept, walk->old_count * sizeof(*scratch));
	base->count = base->kept = kept;
	if (kept)
		walk->at = base->words[kept - 1].address;
	find_anchor(walk);
}

static void find_copy(const struct stack_coding *walk, size_t *skipped, size_t *copied)
{
	size_t done = walk->base->count;
	if (done == walk->target->word_count)
		return;
	while (*skipped < walk->old_count && walk->old[*skipped].address > walk->target->words[done].address)
		++*skipped;
	*copied = matching_words(walk, done, walk->old + *skipped, walk->old_count - *skipped);
}

/* Returns whether a run of the old base's words comes next. */
static bool code_copy(struct stack_coding *walk)
{
	struct range_coder *coder = walk->coder;
	for (; walk->old_count && walk->old->address >= walk->at; walk->old_count--)
		walk->old++;
	if (walk->old_count < SHORTEST_COPY)
		return false;
	size_t skipped = 0, copied = 0;
	if (!coder->decoding)
		find_copy(walk, &skipped, &copied);
	if (!code_bit_inline(coder, &walk->model->copies[walk->last_action], copied >= SHORTEST_COPY))
		return false;
	size_t spare = walk->old_count - SHORTEST_COPY;
	skipped = (size_t)code_number_max(coder, &walk->model->skipped, skipped, spare);
	copied = SHORTEST_COPY + (size_t)code_number_max(coder, &walk->model->copied, copied - SHORTEST_COPY,
	                                                 spare - skipped);
	append_run(walk, walk->old + skipped, copied);
	walk->old += skipped + copied;
	walk->old_count -= skipped + copied;
	walk->last_action = AFTER_COPY;
	return true;
}

/* The distance from the anchor tells how far into the next frame we are. */
static inline uint64_t position_key(const struct stack_coding *walk)
{
	const struct stack_base *base = walk->base;
	if (!walk->anchored || base->count - walk->anchored >= ANCHOR_SEARCH)
		return key_mix(SALT_STEP, walk->end - walk->at);
	const struct stack_word *anchor = &base->words[walk->anchored - 1];
	return key_mix(key_mix(SALT_STEP, anchor->value), anchor->address - walk->at);
}

struct coded_step {
	uint64_t value;
	unsigned tag;
};

static struct coded_step step_to(const struct stack_coding *walk, struct stack_word word)
{
	unsigned gap = (unsigned)((walk->at - word.address) >> walk->word_shift);
	if (points_into_stack(word.value, word.address))
		return (struct coded_step){ word.value - word.address, gap | STEP_RELATIVE };
	return (struct coded_step){ word.value, gap };
}

static struct coded_step next_step(const struct stack_coding *walk)
{
	if (walk->base->count < walk->target->word_count)
		return step_to(walk, walk->target->words[walk->base->count]);
	return (struct coded_step){ 0, (unsigned)((walk->at - walk->target->start) >> walk->word_shift) |
		                               STEP_ENDS };
}

static struct stack_word word_at(const struct stack_coding *walk, struct coded_step step)
{
	uint64_t address = walk->at - ((uint64_t)(step.tag & STEP_GAP_MASK) << walk->word_shift);
	return (struct stack_word){ address, step.value + (step.tag & STEP_RELATIVE ? address : 0) };
}

static struct coded_step spell_out_step(struct stack_coding *walk, const struct recent_values *history,
                                        struct coded_step step)
{
	struct range_coder *coder = walk->coder;
	struct stack_model *model = walk->model;
	unsigned gap = step.tag & STEP_GAP_MASK;
	bool ended_here = history->count && history->tags[0] & STEP_ENDS;
	if (code_bit(coder, &model->ends[ended_here], step.tag & STEP_ENDS)) {
		gap = (unsigned)code_number_max(coder, &model->end_gap, gap, STEP_GAP_MASK);
		return (struct coded_step){ 0, gap | STEP_ENDS };
	}
	unsigned usual_gap = history->tags[0] & STEP_GAP_MASK;
	if (history->count && !ended_here && code_bit(coder, &model->same_gap, gap == usual_gap))
		gap = usual_gap;
	else
		gap = 1 + (unsigned)code_number_max(coder, &model->gap, gap - 1, STEP_GAP_MASK - 1);
	struct stack_word word =
		word_at(walk, (struct coded_step){ step.value, gap | (step.tag & STEP_RELATIVE) });
	word.value = code_value(coder, walk->values, SITE_WORD, key_mix(SALT_ADDRESS, word.address),
	                        word.address, word.value);
	return step_to(walk, word);
}

/* Returns whether the stack goes on. */
static bool code_step(struct stack_coding *walk)
{
	uint64_t key = position_key(walk);
	struct recent_values *history = history_for(walk->values, key);
	struct coded_step step = { 0 };
	unsigned way = 0;
	if (!walk->coder->decoding) {
		step = next_step(walk);
		way = history_find(history, step.value, (uint16_t)step.tag);
	}
	way = code_way(walk->coder, &walk->model->ways, history, way);
	if (way < HISTORY_WAYS) {
		step = (struct coded_step){ history->values[way], history->tags[way] };
	} else {
		step = spell_out_step(walk, history, step);
		history =
			history_for(walk->values, key); /* The word's own history may have taken its place. */
	}
	walk->last_action = way < HISTORY_WAYS ? AFTER_PREDICTED : AFTER_SPELLED_OUT;
	history_promote(history, way, step.value, (uint16_t)step.tag);

	struct stack_word word = word_at(walk, step);
	if (step.tag & STEP_ENDS) {
		walk->at = word.address;
		return false;
	}
	append_word(walk, word);
	return true;
}

uint64_t code_stack(struct range_coder *coder, struct stack_model *model, struct value_model *values,
                    struct stack_base *base, struct stack_word *scratch, size_t word_size,
                    struct stack_copy *stack)
{
	uint64_t end = stack->start + stack->size;
	bool same_end = code_bit(coder, &model->same_end, end == base->end);
	end = same_end ? base->end : base->end + code_signed(coder, &model->end_step, end - base->end);
	bool hit_size_limit = code_bit(coder, &model->hit_size_limit[same_end], stack->hit_size_limit);

	struct stack_coding walk = {
		.coder = coder,
		.model = model,
		.values = values,
		.base = base,
		.target = stack,
		.end = end,
		.at = end,
		.word_shift = word_size == 8 ? 3 : 2,
	};
	code_kept_words(&walk, scratch);
	while (!coder->failed && (code_copy(&walk) || code_step(&walk)))
		continue;
	if (walk.at > end || end - walk.at > MAX_STACK_SIZE)
		coder->failed = true;

	base->end = end;
	*stack = (struct stack_copy){
		.start = walk.at,
		.size = (uint32_t)(end - walk.at),
		.hit_size_limit = hit_size_limit,
		.words = base->words,
		.word_count = base->count,
	};
	return position_key(&walk);
}
