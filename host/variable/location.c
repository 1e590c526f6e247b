#include "host/variable/location.h"

#include <dwarf.h>

#include "host/type/passing.h"

#define MAX_STACK 8

/* DWARF's stack machine, over formulas. */
struct formula_machine {
	const struct site_frame *frame;
	Dwarf_Attribute *attribute;
	struct variable_location *location;
	bool is_parameter, uses_frame;
	/* Of the piece in hand. */
	struct formula stack[MAX_STACK];
	size_t depth;
	bool is_value;
	const char *marker;
};

static void fail(struct formula_machine *machine, const char *marker)
{
	if (!machine->marker)
		machine->marker = marker;
}

static void push(struct formula_machine *machine, struct formula formula)
{
	if (formula.marker || machine->depth == MAX_STACK)
		fail(machine, formula.marker ? formula.marker : MARKER_COMPUTED);
	else
		machine->stack[machine->depth++] = formula;
}

static struct formula pop(struct formula_machine *machine)
{
	return machine->depth ? machine->stack[--machine->depth] : formula_missing(MARKER_COMPUTED);
}

static struct formula add(struct formula a, struct formula b, bool subtracts)
{
	if (!subtracts && formula_is_constant(&a) && !formula_is_constant(&b))
		return add(b, a, false);
	/* A narrow read would wrap at its own width. */
	if (!formula_is_constant(&b) || (a.fetch.depth && a.fetch.size < 4))
		return formula_missing(MARKER_COMPUTED);
	a.addend += subtracts ? -b.addend : b.addend;
	return a;
}

bool op_names_register(const Dwarf_Op *op, unsigned *reg)
{
	*reg = op->atom == DW_OP_regx ? (unsigned)op->number : op->atom - (unsigned)DW_OP_reg0;
	return op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31);
}

/* One location for a whole function is meant for its body; but an argument starts where it was passed. */
static struct formula plain_register(struct formula_machine *machine, unsigned reg, uint64_t addend)
{
	const struct site_frame *frame = machine->frame;
	struct formula formula = formula_register(frame->file, reg, addend);
	bool is_passed = frame->is_at_entry && reg < 64 && frame->calling->argument_registers & BIT(reg);
	machine->uses_frame = true;
	if (!formula.marker && !machine->location->is_listed && !is_passed && frame_unsettled(frame))
		return formula_missing(frame_unsettled(frame));
	return formula;
}

static struct formula slot(struct formula_machine *machine, unsigned base, uint64_t offset)
{
	machine->uses_frame = true;
	/* gcc's lists are exact. clang 19's may name a slot before the store. */
	bool is_tracked = machine->location->is_listed && machine->frame->base == FRAME_CFA;
	if (machine->is_parameter && !is_tracked &&
	    frame_slot_awaits_argument(machine->frame, base, (int64_t)offset))
		return formula_missing(MARKER_PROLOGUE);
	return frame_slot(machine->frame, base, (int64_t)offset, machine->location->is_listed);
}

static struct formula based_on(struct formula_machine *machine, unsigned reg, uint64_t offset)
{
	const struct site_frame *frame = machine->frame;
	if (reg == frame->calling->stack_pointer || reg == frame->base)
		return slot(machine, reg, offset);
	return plain_register(machine, reg, offset);
}

static struct formula entry_value(struct formula_machine *machine, const Dwarf_Op *op)
{
	Dwarf_Attribute inner;
	Dwarf_Op *ops;
	size_t count;
	unsigned reg;
	machine->uses_frame = true;
	if (!machine->frame->is_at_entry || dwarf_getlocation_attr(machine->attribute, op, &inner) != 0 ||
	    dwarf_getlocation(&inner, &ops, &count) != 0 || count != 1 || !op_names_register(ops, &reg))
		return formula_missing(MARKER_ENTRY_VALUE);
	return formula_register(machine->frame->file, reg, 0);
}

static struct formula file_address(struct formula_machine *machine, const Dwarf_Op *op)
{
	uint64_t address = op->number;
	Dwarf_Attribute entry;
	if (op->atom != DW_OP_addr && (dwarf_getlocation_attr(machine->attribute, op, &entry) != 0 ||
	                               dwarf_formaddr(&entry, &address) != 0))
		return formula_missing(MARKER_OPTIMIZED_OUT);
	machine->location->is_static = true;
	/* The linker leaves 0 or -1 for what it has discarded. */
	if (!address || bits_extend(address, 8U * machine->frame->file->arch->word_size, true) == UINT64_MAX)
		return formula_missing(MARKER_OPTIMIZED_OUT);
	return formula_file_address(machine->frame->file, machine->frame->site, address);
}

static struct object object_of_bytes(const Dwarf_Block *block)
{
	struct cursor bytes = cursor_over(block->data, block->length);
	struct object object = object_missing(MARKER_OPTIMIZED_OUT);
	for (size_t i = 0; i < MAX_PIECES && cursor_left(&bytes); i++) {
		size_t size = MIN_OF(cursor_left(&bytes), 8);
		object.pieces[i] = (struct piece){ .size = size,
			                           .formula = formula_constant(cursor_uint(&bytes, size)) };
		object.piece_count = i + 1;
	}
	return object;
}

static struct formula implicit_value(struct formula_machine *machine, const Dwarf_Op *op)
{
	Dwarf_Block block;
	if (dwarf_getlocation_implicit_value(machine->attribute, op, &block) != 0 || block.length > 8)
		return formula_missing(MARKER_COMPUTED);
	return object_of_bytes(&block).pieces[0].formula;
}

static struct formula dereference(struct formula_machine *machine, uint64_t size)
{
	if (size != 1 && size != 2 && size != 4 && size != 8)
		return formula_missing(MARKER_COMPUTED);
	return formula_read(machine->frame->file, pop(machine), (unsigned)size);
}

/* What an operation leaves on the stack, after taking its operands. */
static struct formula result_of(struct formula_machine *machine, const Dwarf_Op *op)
{
	unsigned reg;
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return formula_constant(op->atom - (unsigned)DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return formula_constant(op->number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return based_on(machine, op->atom - (unsigned)DW_OP_breg0, op->number);
	if (op_names_register(op, &reg)) {
		machine->is_value = true;
		return plain_register(machine, reg, 0);
	}
	switch (op->atom) {
	case DW_OP_bregx:
		return based_on(machine, (unsigned)op->number, op->number2);
	case DW_OP_regval_type:
	case DW_OP_GNU_regval_type:
		return plain_register(machine, (unsigned)op->number, 0);
	case DW_OP_fbreg:
		return slot(machine, machine->frame->base, op->number);
	case DW_OP_call_frame_cfa:
		return slot(machine, FRAME_CFA, 0);
	case DW_OP_addr:
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return file_address(machine, op);
	case DW_OP_plus_uconst:
		return add(pop(machine), formula_constant(op->number), false);
	case DW_OP_plus:
	case DW_OP_minus: {
		struct formula right = pop(machine);
		return add(pop(machine), right, op->atom == DW_OP_minus);
	}
	case DW_OP_deref:
		return dereference(machine, machine->frame->file->arch->word_size);
	case DW_OP_deref_size:
		return dereference(machine, op->number);
	case DW_OP_stack_value:
		machine->is_value = true;
		return pop(machine);
	case DW_OP_implicit_value:
		machine->is_value = true;
		return implicit_value(machine, op);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return entry_value(machine, op);
	case DW_OP_GNU_parameter_ref:
		return formula_missing(MARKER_ENTRY_VALUE);
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		return formula_missing(MARKER_OPTIMIZED_OUT);
	case DW_OP_GNU_uninit:
		return formula_missing(MARKER_NOT_LIVE);
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		machine->location->is_static = true;
		machine->marker = MARKER_THREAD_LOCAL;
		return formula_missing(MARKER_THREAD_LOCAL);
	default:
		return formula_missing(MARKER_COMPUTED);
	}
}

static void end_piece(struct formula_machine *machine, uint64_t size)
{
	struct object *object = &machine->location->object;
	if (!machine->depth)
		fail(machine, MARKER_OPTIMIZED_OUT);
	struct formula formula = machine->marker ? formula_missing(machine->marker) : pop(machine);
	if (object->piece_count < MAX_PIECES)
		object->pieces[object->piece_count++] = (struct piece){ size, !machine->is_value, formula };
	machine->depth = 0;
	machine->is_value = false;
	machine->marker = NULL;
}

static void evaluate(struct formula_machine *machine, const Dwarf_Op *ops, size_t count)
{
	struct variable_location *location = machine->location;
	location->object.piece_count = 0;
	for (size_t i = 0; i < count; i++) {
		if (ops[i].atom == DW_OP_bit_piece) {
			/* What follows is no longer at a whole byte. */
			fail(machine, MARKER_COMPUTED);
			end_piece(machine, UINT64_MAX);
			break;
		}
		if (ops[i].atom == DW_OP_piece)
			end_piece(machine, ops[i].number);
		else
			push(machine, result_of(machine, &ops[i]));
	}
	if (!location->object.piece_count)
		end_piece(machine, UINT64_MAX);
	location->is_static &= !location->is_listed && !machine->uses_frame;
}

static struct object constant_of(Dwarf_Attribute *attribute)
{
	Dwarf_Block block;
	uint64_t number;
	if (dwarf_formblock(attribute, &block) == 0)
		return object_of_bytes(&block);
	if (dwarf_formudata(attribute, &number) == 0)
		return object_holding(formula_constant(number));
	return object_missing(MARKER_OPTIMIZED_OUT);
}

/* Such a parameter lives in the caller. If it is passed on the stack, clang 14 names the slot of its address.
 */
static void follow_hidden_pointer(const struct site_frame *frame, Dwarf_Die *variable, struct object *object)
{
	struct formula address = object_address(object);
	if (dwarf_tag(variable) == DW_TAG_formal_parameter &&
	    frame->site->scope.addr == frame->function.addr && !address.marker && address.is_safe_address &&
	    !frame->producer.is_gcc && type_is_passed_by_address(frame->file, type_of(variable)))
		*object = object_at(object_pointer(frame->file, object));
}

bool location_is_go_slot(Dwarf_Attribute *attribute, Dwarf_Op *out)
{
	Dwarf_Block block;
	if (dwarf_whatform(attribute) != DW_FORM_block1 || dwarf_formblock(attribute, &block) != 0)
		return false;
	struct cursor bytes = cursor_over(block.data, block.length);
	uint64_t atom = cursor_uint(&bytes, 1);
	*out = (Dwarf_Op){ .atom = DW_OP_fbreg };
	if (atom == DW_OP_fbreg) {
		size_t start = bytes.pos;
		uint64_t bits = cursor_varint(&bytes);
		out->number = bits_extend(bits, 7 * (unsigned)(bytes.pos - start), true);
	}
	return (atom == DW_OP_fbreg || atom == DW_OP_call_frame_cfa) && !bytes.failed && !cursor_left(&bytes);
}

struct variable_location location_of(const struct site_frame *frame, Dwarf_Die *variable, bool wants_first)
{
	const char *if_absent = frame->has_lost_addresses ? MARKER_MERGED : MARKER_OPTIMIZED_OUT;
	struct variable_location location = { .object = object_missing(if_absent) };
	Dwarf_Attribute attribute;
	if (!dwarf_attr_integrate(variable, DW_AT_location, &attribute)) {
		if (!dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
			return location;
		return (struct variable_location){ .object = constant_of(&attribute),
			                           .is_described = true,
			                           .is_constant = true };
	}
	struct formula_machine machine = { .frame = frame,
		                           .attribute = &attribute,
		                           .location = &location,
		                           .is_parameter = dwarf_tag(variable) == DW_TAG_formal_parameter };
	Dwarf_Op go_slot;
	if (frame->is_go && location_is_go_slot(&attribute, &go_slot)) {
		location.is_described = true;
		evaluate(&machine, &go_slot, 1);
		return location;
	}
	uint64_t address = frame->site->address, base, start, end;
	Dwarf_Op *ops;
	size_t count;
	for (ptrdiff_t next = 0;
	     (next = dwarf_getlocations(&attribute, next, &base, &start, &end, &ops, &count)) > 0;) {
		location.is_described = true;
		location.is_listed = start != 0 || end != UINT64_MAX;
		if (location.is_listed && frame->has_lost_addresses)
			break;
		if ((start <= address && address < end) || (wants_first && start == address)) {
			evaluate(&machine, ops, count);
			break;
		}
	}
	follow_hidden_pointer(frame, variable, &location.object);
	return location;
}
