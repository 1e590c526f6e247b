#include "target/record/reduce.h"

#include <string.h>

#define STRETCH 128
#define STRETCH_WORDS (STRETCH / sizeof(word))
#define KNOWN_STRETCH_COUNT 512
#define RECENT_ERAS 16
/* Of the stack pointer. No more than this, so that an era's start is always in the window. */
#define ERA_REACH STACK_WINDOW_BELOW

/* x86_32 has so few registers that a loop runs best in a function of its own. */
#define NOT_INLINED __attribute__((noinline))

/* No process has wider words than the agent, and a 32-bit CPU is slow with 64-bit ones. */
typedef unsigned long word;

struct range {
	word low, span; /* From `low`, and without its end. */
};

struct classifier {
	struct code_space *space;
	uint32_t segment;
	word address_bits;
	bool keeps_all;
	struct range stack;
	struct range near_stack;  /* All that `stack` holds for some stack pointer of this era. */
	struct range plain_stack; /* What it holds for every one, up to the first code. */
	struct range all;         /* `near_stack`, and every mapping. */
	/* Neighbouring words point at the same few things, so the last searches are likely to answer the
	 * next. */
	struct range code[2], gaps[2];
};

static inline bool is_in(struct range range, word value)
{
	return value - range.low < range.span;
}

static bool note_if_code(struct classifier *classifier, word address)
{
	struct code_space *space = classifier->space;
	size_t below = address_space_count_up_to(space, address);
	struct code_mapping *mapping = below ? &space->mappings[below - 1] : NULL;
	if (!mapping || address >= mapping->end) {
		word low = mapping ? (word)mapping->end : 0;
		classifier->gaps[1] = classifier->gaps[0];
		classifier->gaps[0] = (struct range){
			low, (below < space->count ? (word)space->mappings[below].start : ~0UL) - low
		};
		return false;
	}
	classifier->code[1] = classifier->code[0];
	classifier->code[0] = (struct range){ (word)mapping->start, (word)(mapping->end - mapping->start) };
	if (mapping->announced_in != classifier->segment)
		mapping->is_wanted = space->has_wanted = true;
	return true;
}

__attribute__((always_inline)) static inline word word_at(const uint8_t *bytes, size_t word_size)
{
	word wide;
	uint32_t narrow;
	/* Without the alignment, code for ARMv5 or RISC-V reads each byte by itself. */
	if (word_size == 4)
		memcpy(&narrow, __builtin_assume_aligned(bytes, sizeof(narrow)), sizeof(narrow));
	else
		memcpy(&wide, __builtin_assume_aligned(bytes, sizeof(wide)), sizeof(wide));
	return word_size == 4 ? narrow : wide;
}

static inline bool is_all_zeros(const uint8_t *stretch)
{
	if (word_at(stretch, sizeof(word)) | word_at(stretch + STRETCH - sizeof(word), sizeof(word)))
		return false;
	word any = 0;
#pragma GCC unroll 32
	for (size_t offset = 0; offset < STRETCH; offset += sizeof(word))
		any |= word_at(stretch + offset, sizeof(word));
	return !any;
}

/* Most of a stack stays the same from one sample to the next, so what was found in each stretch of it is
 * kept. */
static struct known_stretch {
	word words[STRETCH_WORDS];
	uint32_t era;
	uint32_t kept, doubtful; /* A bit for each word. The stack pointer decides on a doubtful one. */
} known_stretches[KNOWN_STRETCH_COUNT];

/* A number for all else that the findings rest on. */
static uint32_t current_era(const struct classifier *classifier, word sp)
{
	static struct {
		uint64_t key[3];
		uint32_t era;
	} recent[RECENT_ERAS];
	static uint32_t last_era, changes_seen;
	if (changes_seen != address_space_changes || last_era == UINT32_MAX)
		memset(recent, 0, sizeof(recent));
	if (last_era == UINT32_MAX) {
		memset(known_stretches, 0, sizeof(known_stretches));
		last_era = 0;
	}
	changes_seen = address_space_changes;
	const uint64_t key[] = { (uintptr_t)classifier->space, classifier->segment, sp / ERA_REACH };
	for (size_t i = 0; i < RECENT_ERAS; i++)
		if (recent[i].key[0] == key[0] && recent[i].key[1] == key[1] && recent[i].key[2] == key[2])
			return recent[i].era;
	last_era++;
	memcpy(recent[last_era % RECENT_ERAS].key, key, sizeof(key));
	return recent[last_era % RECENT_ERAS].era = last_era;
}

static inline bool is_code(struct classifier *classifier, word value)
{
	if (is_in(classifier->gaps[0], value) || is_in(classifier->gaps[1], value))
		return false;
	return is_in(classifier->code[0], value) || is_in(classifier->code[1], value) ||
	       note_if_code(classifier, value);
}

static inline unsigned pop_highest(uint32_t *bits)
{
	unsigned index = (unsigned)__builtin_clz(*bits) ^ 31;
	*bits &= ~(1U << index);
	return index;
}

/* Returns a bit for each word that changed. */
static NOT_INLINED uint32_t update_words(struct known_stretch *known, const uint8_t *stretch)
{
	uint32_t changed = 0;
#pragma GCC unroll 32
	for (size_t i = 0; i < STRETCH_WORDS; i++) {
		word value = word_at(stretch + i * sizeof(word), sizeof(word));
		if (value != known->words[i]) {
			known->words[i] = value;
			changed |= 1U << i;
		}
	}
	return changed;
}

static NOT_INLINED void learn_words(struct classifier *classifier, struct known_stretch *known,
                                    uint32_t changed)
{
	known->kept &= ~changed;
	known->doubtful &= ~changed;
	while (changed) {
		unsigned i = pop_highest(&changed);
		word value = known->words[i] & classifier->address_bits;
		if (!is_in(classifier->all, value))
			continue;
		if (is_in(classifier->plain_stack, value) || is_code(classifier, value))
			known->kept |= 1U << i;
		else if (is_in(classifier->near_stack, value))
			known->doubtful |= 1U << i;
	}
}

static inline uint32_t words_to_keep(const struct classifier *classifier, const struct known_stretch *known)
{
	uint32_t kept = known->kept;
	for (uint32_t left = known->doubtful; left;) {
		unsigned i = pop_highest(&left);
		kept |= (uint32_t)is_in(classifier->stack, known->words[i] & classifier->address_bits) << i;
	}
	return kept;
}

static NOT_INLINED struct stack_word *copy_words(const word *words, uint32_t chosen, struct stack_word *next,
                                                 word address, word address_bits)
{
	while (chosen) {
		unsigned i = pop_highest(&chosen);
		*next++ = (struct stack_word){ address + i * sizeof(word), words[i] & address_bits };
	}
	return next;
}

static bool is_address(struct classifier *classifier, word value)
{
	return is_in(classifier->all, value) &&
	       (is_code(classifier, value) || is_in(classifier->stack, value));
}

/* The plain way, for the words from offset `top` down to `bottom`. Returns where the next word goes. */
static struct stack_word *keep_each(struct classifier *classifier, const struct sample *sample, size_t top,
                                    size_t bottom, struct stack_word *next)
{
	while (top > bottom) {
		top -= sample->word_size;
		const uint8_t *bytes = sample->stack.bytes + top;
		word value = sample->word_size == 4 ? word_at(bytes, 4) : word_at(bytes, sizeof(word));
		word stripped = value & classifier->address_bits;
		if (is_address(classifier, stripped) || classifier->keeps_all)
			*next++ = (struct stack_word){ sample->stack.start + top,
				                       classifier->keeps_all ? value : stripped };
	}
	return next;
}

/* The same for whole stretches, whose addresses are multiples of their size. It takes 0 for no address. */
static struct stack_word *keep_by_stretch(struct classifier *classifier, const struct stack_copy *stack,
                                          size_t top, size_t bottom, struct stack_word *next)
{
	const uint32_t era = current_era(classifier, (word)stack->start);
	while (top > bottom) {
		top -= STRETCH;
		const uint8_t *stretch = stack->bytes + top;
		if (is_all_zeros(stretch))
			continue;
		word address = (word)stack->start + top;
		/* Threads' stacks lie a round distance apart. */
		struct known_stretch *known =
			&known_stretches[(address / STRETCH + era * 167) % KNOWN_STRETCH_COUNT];
		if (known->era != era)
			*known = (struct known_stretch){ .era = era };
		uint32_t changed = update_words(known, stretch);
		if (changed)
			learn_words(classifier, known, changed);
		next = copy_words(known->words, words_to_keep(classifier, known), next, address,
		                  classifier->address_bits);
	}
	return next;
}

static size_t keep_words(struct classifier *classifier, const struct sample *sample, struct stack_word *words)
{
	const struct stack_copy *stack = &sample->stack;
	size_t bottom = (size_t)-stack->start % STRETCH, top = bottom;
	if (classifier->keeps_all || sample->word_size != sizeof(word) || bottom % sizeof(word) ||
	    bottom > stack->size || is_in(classifier->all, 0))
		return (size_t)(keep_each(classifier, sample, stack->size, 0, words) - words);
	top += (stack->size - bottom) / STRETCH * STRETCH;
	struct stack_word *next = keep_each(classifier, sample, stack->size, top, words);
	next = keep_by_stretch(classifier, stack, top, bottom, next);
	return (size_t)(keep_each(classifier, sample, bottom, 0, next) - words);
}

static void reduce_registers(struct classifier *classifier, const struct reduction *reduction,
                             struct register_set *regs)
{
	for (uint64_t left = regs->present; left;) {
		unsigned i = mask_pop(&left);
		uint64_t stripped = regs->values[i] & classifier->address_bits;
		bool is_sent = is_address(classifier, (word)stripped);
		if (reduction->exact_registers & BIT(i) || reduction->mode == STACK_FULL)
			continue;
		regs->values[i] = stripped;
		if (!is_sent || reduction->mode == STACK_NONE)
			regs->present &= ~BIT(i);
	}
}

static struct range range_around(word address, word below, word above)
{
	below = MIN_OF(address, below);
	return (struct range){ address - below, below + MIN_OF(~address, above) };
}

/* Upwards. */
static word distance_to_code(const struct code_space *space, word address)
{
	size_t below = address_space_count_up_to(space, address);
	if (below && address < space->mappings[below - 1].end)
		return 0;
	return below < space->count ? (word)space->mappings[below].start - address : ~0UL;
}

static struct classifier classifier_for(word sp, const struct reduction *reduction, struct code_space *space)
{
	word era_start = sp - sp % ERA_REACH;
	struct range near = range_around(era_start, STACK_WINDOW_BELOW, ERA_REACH + STACK_WINDOW_ABOVE);
	word low = near.low, end = low + near.span;
	if (space->count) {
		low = MIN_OF(low, (word)space->mappings[0].start);
		end = MAX_OF(end, (word)MIN_OF(space->mappings[space->count - 1].end, ~0UL));
	}
	return (struct classifier){
		.space = space,
		.segment = reduction->segment,
		.address_bits = (word)~reduction->auth_mask,
		.keeps_all = reduction->mode == STACK_FULL,
		.stack = range_around(sp, STACK_WINDOW_BELOW, STACK_WINDOW_ABOVE + 1),
		.near_stack = near,
		.plain_stack = range_around(era_start, 0,
		                            MIN_OF(distance_to_code(space, era_start), STACK_WINDOW_ABOVE)),
		.all = { low, end - low },
	};
}

void reduce_sample(struct sample *sample, const struct reduction *reduction, struct code_space *space,
                   struct stack_word *words)
{
	struct stack_copy *stack = &sample->stack;
	struct classifier classifier = classifier_for((word)stack->start, reduction, space);
	note_if_code(&classifier, (word)sample->user_pc);
	reduce_registers(&classifier, reduction, &sample->user_regs);

	stack->size -= stack->size % sample->word_size;
	stack->word_count = keep_words(&classifier, sample, words);
	stack->words = words;
	stack->bytes = NULL;
}
