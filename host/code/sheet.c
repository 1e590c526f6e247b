#include "host/code/sheet.h"

#include "arch/frame_rules.h"

#define WORD_BITS 64
#define BUDGET_PER_CELL 16 /* Real code needs 1 or 2. */

struct sheet sheet_new(const struct arch *arch, const struct image *image, struct code_place place,
                       uint64_t start, uint64_t end)
{
	assert(start < end && start % CELL_SIZE == 0 && end % CELL_SIZE == 0);
	size_t count = (end - start) / CELL_SIZE;
	return (struct sheet){ .arch = arch,
		               .image = image,
		               .place = place,
		               .start = start,
		               .end = end,
		               .cells = must_calloc(count, sizeof(struct cell)),
		               .known_starts = must_calloc(count / WORD_BITS + 1, sizeof(uint64_t)),
		               .budget = count * BUDGET_PER_CELL };
}

void sheet_free(struct sheet *sheet)
{
	free(sheet->cells);
	free(sheet->known_starts);
	vec_free(&sheet->shapes);
	vec_free(&sheet->claims);
}

struct cursor sheet_bytes(const struct sheet *sheet, uint64_t address)
{
	struct cursor bytes = sheet->place.code;
	cursor_seek(&bytes, bytes.pos + (address - sheet->place.address));
	return bytes;
}

struct instruction sheet_decode(struct sheet *sheet, uint64_t address, uint8_t mode)
{
	const struct instruction_set *set = &sheet->arch->frame_rules->instructions[mode];
	if (!sheet->budget)
		return (struct instruction){ .flow = FLOW_TRAP, .length = set->alignment };
	sheet->budget--;
	return set->decode(sheet_bytes(sheet, address | mode), address | mode);
}

uint32_t sheet_add_shape(struct sheet *sheet, struct frame_shape shape)
{
	vec_push(&sheet->shapes, shape);
	return (uint32_t)sheet->shapes.count - 1;
}

void sheet_claim(struct sheet *sheet, uint64_t address, enum cell_kind kind, uint32_t shape)
{
	struct cell *cell = sheet_cell(sheet, address);
	assert(cell->kind == CELL_FREE);
	cell->kind = (uint8_t)kind;
	cell->shape = shape;
	vec_push(&sheet->claims, (uint32_t)(cell - sheet->cells));
}

void sheet_take_back(struct sheet *sheet, size_t count)
{
	while (sheet->claims.count > count)
		sheet->cells[sheet->claims.items[--sheet->claims.count]].kind = CELL_FREE;
}

void sheet_erase(struct sheet *sheet, uint64_t start, uint64_t end)
{
	for (uint64_t address = start; address < end; address += CELL_SIZE)
		if (is_code_cell(sheet_cell(sheet, address)))
			sheet_cell(sheet, address)->kind = CELL_FREE;
}

void sheet_suspect_data(struct sheet *sheet, uint64_t start, uint64_t size)
{
	for (uint64_t address = start; address - start < size && sheet_holds(sheet, address);
	     address += CELL_SIZE)
		sheet_cell(sheet, address)->may_be_data = true;
}

void sheet_add_start(struct sheet *sheet, uint64_t address)
{
	if (!sheet_holds(sheet, address))
		return;
	size_t index = (address - sheet->start) / CELL_SIZE;
	sheet->known_starts[index / WORD_BITS] |= BIT(index % WORD_BITS);
}

uint64_t sheet_next_start(const struct sheet *sheet, uint64_t address, uint64_t limit)
{
	assert(address >= sheet->start && address % CELL_SIZE == 0 && limit <= sheet->end);
	while (address < limit) {
		size_t index = (address - sheet->start) / CELL_SIZE;
		uint64_t bits = sheet->known_starts[index / WORD_BITS] >> index % WORD_BITS;
		if (bits)
			return MIN_OF(limit, address + CELL_SIZE * (uint64_t)__builtin_ctzll(bits));
		address += CELL_SIZE * (WORD_BITS - index % WORD_BITS);
	}
	return limit;
}
