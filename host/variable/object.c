#include "host/variable/object.h"

#include "arch/calling.h"

struct formula formula_missing(const char *marker)
{
	return (struct formula){ .marker = marker };
}

struct formula formula_constant(uint64_t value)
{
	return (struct formula){ .fetch = { .base = FROM_CONSTANT, .size = 8 }, .addend = value };
}

bool formula_is_constant(const struct formula *formula)
{
	return !formula->marker && formula->fetch.base == FROM_CONSTANT && !formula->fetch.depth;
}

struct formula formula_register(const struct probed_file *file, unsigned dwarf_number, uint64_t addend)
{
	const struct calling_convention *calling = file->arch->calling;
	if (dwarf_number >= calling->first_float_register && dwarf_number <= calling->last_float_register)
		return formula_missing(MARKER_FLOAT_REGISTER);
	const struct arch_register *reg = register_by_dwarf(file->arch->registers, dwarf_number);
	if (reg && file->kernel != file->arch)
		reg = register_by_name(file->kernel->registers, reg->name);
	if (!reg)
		return formula_missing(MARKER_OUT_OF_REACH);
	return (struct formula){
		.fetch = { .base = FROM_REGISTER, .reg = reg, .size = file->arch->word_size },
		.addend = addend,
		.is_safe_address = dwarf_number == calling->stack_pointer
	};
}

struct formula formula_file_address(const struct probed_file *file, const struct probe_site *site,
                                    uint64_t address)
{
	return (struct formula){ .fetch = { .base = FROM_SITE, .size = file->arch->word_size },
		                 .addend = address - site->address,
		                 .is_safe_address = true };
}

struct formula formula_read(const struct probed_file *file, struct formula address, unsigned size)
{
	if (address.marker)
		return address;
	struct fetch fetch = address.fetch;
	unsigned word_size = file->arch->word_size;
	int64_t offset = (int64_t)bits_extend(address.addend, 8 * word_size, true);
	if (formula_is_constant(&address)) {
		fetch.constant = bits_extend(address.addend, 8 * word_size, false);
		offset = 0;
	}
	/* The kernel follows pointers at its own width, and keeps an offset in an int. */
	bool follows_wrongly = fetch.depth && fetch.size != file->kernel->word_size;
	if (follows_wrongly || fetch.depth == MAX_DEREFERENCES || offset < INT32_MIN ||
	    offset > INT32_MAX - 4096)
		return formula_missing(MARKER_OUT_OF_REACH);
	if (!fetch.depth)
		fetch.starts_safely = address.is_safe_address;
	fetch.offsets[fetch.depth++] = offset;
	fetch.size = (uint8_t)size;
	return (struct formula){ .fetch = fetch };
}

struct object object_holding(struct formula contents)
{
	return (struct object){ .pieces = { { .size = UINT64_MAX, .formula = contents } }, .piece_count = 1 };
}

struct object object_missing(const char *marker)
{
	return object_holding(formula_missing(marker));
}

struct object object_at(struct formula address)
{
	struct object object = object_holding(address);
	object.pieces[0].is_in_memory = true;
	return object;
}

const char *object_marker(const struct object *object)
{
	for (size_t i = 0; i < object->piece_count; i++)
		if (!object->pieces[i].formula.marker)
			return NULL;
	return object->pieces[0].formula.marker;
}

/* Turns `*offset` into one within the piece. */
static const struct piece *piece_at(const struct object *object, uint64_t *offset)
{
	for (size_t i = 0; i < object->piece_count; i++) {
		if (*offset < object->pieces[i].size || object->pieces[i].size == UINT64_MAX)
			return &object->pieces[i];
		*offset -= object->pieces[i].size;
	}
	return NULL;
}

struct formula object_address(const struct object *object)
{
	if (object_marker(object))
		return formula_missing(object_marker(object));
	if (object->piece_count != 1 || !object->pieces[0].is_in_memory)
		return formula_missing(MARKER_OUT_OF_REACH);
	struct formula address = object->pieces[0].formula;
	address.addend += object->offset;
	return address;
}

static unsigned fetch_size_for(uint64_t bytes)
{
	return bytes <= 1 ? 1 : bytes <= 2 ? 2 : bytes <= 4 ? 4 : 8;
}

/* A formula that holds `size` bytes of a piece from `offset`, after `*skipped` bytes that are not wanted. */
static struct formula read_piece(const struct probed_file *file, const struct piece *piece, uint64_t offset,
                                 uint64_t size, uint64_t *skipped)
{
	struct formula formula = piece->formula;
	*skipped = 0;
	if (formula.marker)
		return formula;
	if (piece->is_in_memory) {
		formula.addend += offset;
		return formula_read(file, formula, fetch_size_for(size));
	}
	if (offset >= 8 || offset + size > formula.fetch.size)
		return formula_missing(MARKER_OPTIMIZED_OUT);
	*skipped = offset;
	if (!formula.fetch.depth)
		formula.fetch.size = (uint8_t)fetch_size_for(offset + size);
	return formula;
}

struct formula object_pointer(const struct probed_file *file, const struct object *object)
{
	uint64_t offset = object->offset, skipped;
	const struct piece *piece = piece_at(object, &offset);
	unsigned size = file->arch->word_size;
	if (!piece || (piece->size != UINT64_MAX && size > piece->size - offset))
		return formula_missing(MARKER_OPTIMIZED_OUT);
	struct formula pointer = read_piece(file, piece, offset, size, &skipped);
	pointer.is_safe_address = false; /* An index can lead anywhere. */
	return skipped ? formula_missing(MARKER_OUT_OF_REACH) : pointer;
}

static void add_part(struct probe_value *value, struct formula formula)
{
	if (formula_is_constant(&formula))
		formula.fetch.constant = bits_extend(formula.addend, 8U * formula.fetch.size, false);
	else
		value->addend = formula.addend;
	value->parts[value->part_count++] = formula.fetch;
}

const char *object_read(const struct probed_file *file, const struct object *object, uint64_t bit_offset,
                        unsigned bit_count, struct probe_value *value)
{
	uint64_t start = object->offset + bit_offset / 8, size = (bit_offset % 8 + bit_count + 7) / 8;
	if (!bit_count || size > 8)
		return MARKER_TYPE;
	value->bit_count = (uint8_t)bit_count;
	for (uint64_t done = 0; done < size;) {
		uint64_t offset = start + done, skipped;
		const struct piece *piece = piece_at(object, &offset);
		if (!piece)
			return MARKER_OPTIMIZED_OUT;
		uint64_t length =
			piece->size == UINT64_MAX ? size - done : MIN_OF(size - done, piece->size - offset);
		struct formula formula = read_piece(file, piece, offset, length, &skipped);
		if (formula.marker)
			return formula.marker;
		/* Two parts must join exactly, and an addend would carry from one into the other. */
		bool joins = done + length == size || skipped + length == formula.fetch.size;
		if (!joins || value->part_count == ARRAY_LEN(value->parts) ||
		    (done && value->parts[0].size + formula.fetch.size > 8))
			return MARKER_OUT_OF_REACH;
		if (length < size && formula.addend && !formula_is_constant(&formula))
			return MARKER_COMPUTED;
		if (!done)
			value->bit_offset = (uint8_t)(8 * skipped + bit_offset % 8);
		add_part(value, formula);
		done += length;
	}
	return NULL;
}
