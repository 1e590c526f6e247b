/* What has been worked out about each halfword of a stretch of code. The latest claims can be taken back. */
#pragma once

#include "arch/arch.h"
#include "host/base/vec.h"
#include "host/binary/image.h"
#include "host/code/frame_shape.h"

#define CELL_SIZE 2

enum cell_kind {
	CELL_FREE,
	CELL_INSTRUCTION,
	CELL_REST_OF_INSTRUCTION,
	CELL_DATA,
};

struct cell {
	uint32_t shape; /* Of an instruction: an index of the sheet's. A later claim has a higher one. */
	uint8_t kind;
	bool may_be_data; /* It is not tried as code, but a path may lead through it. */
	bool has_mode;
	uint8_t mode; /* Of a function that is known to start here. */
};

/* No address here has mode bits. */
struct sheet {
	const struct arch *arch;
	const struct image *image;
	struct code_place place; /* Any place in the segment. */
	uint64_t start, end;
	struct cell *cells;
	uint64_t *known_starts; /* A bit for each cell. */
	VEC(struct frame_shape) shapes;
	VEC(uint32_t) claims; /* The cells that were claimed, in order. */
	size_t budget;        /* Of instructions. Once it is spent, each is a trap. */
};

/* The stretch must lie in the place's segment. */
struct sheet sheet_new(const struct arch *arch, const struct image *image, struct code_place place,
                       uint64_t start, uint64_t end);
void sheet_free(struct sheet *sheet);

static inline bool sheet_holds(const struct sheet *sheet, uint64_t address)
{
	return address >= sheet->start && address < sheet->end;
}

static inline struct cell *sheet_cell(const struct sheet *sheet, uint64_t address)
{
	assert(sheet_holds(sheet, address));
	return &sheet->cells[(address - sheet->start) / CELL_SIZE];
}

static inline bool is_code_cell(const struct cell *cell)
{
	return cell->kind == CELL_INSTRUCTION || cell->kind == CELL_REST_OF_INSTRUCTION;
}

struct cursor sheet_bytes(const struct sheet *sheet, uint64_t address);
struct instruction sheet_decode(struct sheet *sheet, uint64_t address, uint8_t mode);

uint32_t sheet_add_shape(struct sheet *sheet, struct frame_shape shape);
/* The cell must be free. */
void sheet_claim(struct sheet *sheet, uint64_t address, enum cell_kind kind, uint32_t shape);
/* Frees the cells that were claimed since `claims.count` was that. */
void sheet_take_back(struct sheet *sheet, size_t count);
/* Frees the instructions in that range. */
void sheet_erase(struct sheet *sheet, uint64_t start, uint64_t end);

/* These do nothing outside the sheet. */
void sheet_suspect_data(struct sheet *sheet, uint64_t start, uint64_t size);
void sheet_add_start(struct sheet *sheet, uint64_t address);
/* The first known start from `address` on, or `limit` if that is lower. */
uint64_t sheet_next_start(const struct sheet *sheet, uint64_t address, uint64_t limit);
