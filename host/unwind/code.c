#include "host/unwind/code.h"

#define MAX_PADDING_BEFORE_DATA 4 /* In instructions. */
#define CODE_PAGE_SIZE 128

/* A path goes mostly straight on, so most steps need no search. */
struct code_page {
	uint64_t segment, number;
	uint16_t places[CODE_PAGE_SIZE]; /* In `decoded`, from 1. */
};

static void forget_decoded(struct code_notes *notes)
{
	vec_free(&notes->decoded);
	map_free_with_values(&notes->pages);
	notes->last_page = NULL;
}

void code_notes_release(struct code_notes *notes)
{
	map_free(&notes->swept_blocks);
	map_free(&notes->literals);
	forget_decoded(notes);
}

const struct instruction_set *code_set(const struct code *code, uint64_t address)
{
	assert(code->arch->frame_rules->instructions);
	return &code->arch->frame_rules->instructions[address & code->arch->mode_bits];
}

static bool find_bytes(const struct code *code, uint64_t address, struct cursor *bytes)
{
	*bytes = code->place.code;
	cursor_seek(bytes, bytes->pos + (address - code->place.address));
	if (cursor_left(bytes))
		return true;
	/* A PLT may have a segment of its own. */
	struct code_place other;
	uint64_t offset;
	if (!image_offset_of(code->image, address, &offset) || !image_code_at(code->image, offset, &other))
		return false;
	*bytes = other.code;
	return true;
}

struct instruction code_decode(const struct code *code, uint64_t address)
{
	struct cursor bytes;
	if (!find_bytes(code, address, &bytes))
		return (struct instruction){ .flow = FLOW_TRAP };
	return code_set(code, address)->decode(bytes, address);
}

const struct instruction *code_decode_once(const struct code *code, uint64_t address)
{
	struct code_notes *notes = code->notes;
	if (notes->decoded.count == UINT16_MAX)
		forget_decoded(notes);
	uint64_t segment = key_of(code->place.code.data), number = address / CODE_PAGE_SIZE;
	struct code_page *page = notes->last_page;
	if (!page || page->number != number || page->segment != segment) {
		page = notes->last_page = map_get_or_new(&notes->pages, segment, number, sizeof(*page));
		page->segment = segment;
		page->number = number;
	}
	uint16_t *place = &page->places[address % CODE_PAGE_SIZE];
	if (!*place) {
		vec_push(&notes->decoded, code_decode(code, address));
		*place = (uint16_t)notes->decoded.count;
	}
	return &notes->decoded.items[*place - 1];
}

bool code_starts_instruction(const struct code *code, uint64_t address)
{
	const struct instruction_set *set = code_set(code, address);
	struct cursor bytes;
	if (!set->starts_instruction)
		return true;
	return find_bytes(code, address, &bytes) && set->starts_instruction(bytes);
}

/*
 * Finds the literals of one block, whose address has the mode bits of the set to read it in. It starts a
 * block earlier and uses nothing that another sweep found, so the order of the questions does not matter.
 */
static void sweep_block(const struct code *code, uint64_t block)
{
	const struct instruction_set *set = code_set(code, block);
	struct map *places = &code->notes->literals;
	uint64_t mode = block & code->arch->mode_bits, start = block - set->literal_reach;
	for (uint64_t at = start; at - start < UINT64_C(2) * set->literal_reach;) {
		if (map_get(places, at, block)) {
			at += set->alignment;
			continue;
		}
		struct instruction instruction = code_decode(code, at);
		uint64_t first = instruction.literal - instruction.literal % set->alignment;
		for (unsigned offset = 0; offset < instruction.literal_size; offset += set->alignment)
			map_number(places, (first + offset) | mode, block);
		at += MAX_OF(instruction.length, set->alignment);
	}
}

bool code_is_literal(const struct code *code, uint64_t address)
{
	uint64_t reach = code_set(code, address)->literal_reach;
	if (!reach)
		return false;
	uint64_t block = (address - address % reach) | (address & code->arch->mode_bits);
	if (!map_get(&code->notes->swept_blocks, block, 0)) {
		map_number(&code->notes->swept_blocks, block, 0);
		sweep_block(code, block);
	}
	return map_get(&code->notes->literals, address, block);
}

bool code_leads_into_data(const struct code *code, uint64_t address)
{
	if (!code_set(code, address)->literal_reach)
		return false;
	for (int count = 0; count < MAX_PADDING_BEFORE_DATA && !code_is_literal(code, address); count++) {
		struct instruction next = code_decode(code, address);
		if (next.flow != FLOW_PADDING)
			return false;
		address += next.length;
	}
	return true;
}
