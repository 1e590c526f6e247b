#include "host/variable/convention.h"

#include <dwarf.h>

#include "host/type/passing.h"
#include "host/variable/parameters.h"

/* So few leave a register free in any convention that has variants, however large each is. */
#define EARLY_PARAMETERS 3

/* How DWARF starts to locate a parameter at the function's entry. */
struct entry_location {
	uint64_t register_bit;
	bool is_in_slot; /* In all of the function. */
	bool is_above_cfa;
};

static struct entry_location locate_at_entry(const struct site_frame *frame, Dwarf_Die *parameter)
{
	struct entry_location location = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Block whole;
	Dwarf_Op *ops;
	size_t count;
	if (!dwarf_attr(parameter, DW_AT_location, &attribute) ||
	    dwarf_getlocation_addr(&attribute, frame->entry, &ops, &count, 1) != 1 || !count)
		return location;
	bool is_listed = dwarf_formblock(&attribute, &whole) != 0;
	if (ops->atom == DW_OP_fbreg) {
		location.is_in_slot = !is_listed;
		location.is_above_cfa = (int64_t)ops->number >= 0;
	} else if (!is_listed && !frame->producer.tracks_variables) {
		return location;
	} else if (ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31) {
		location.register_bit = BIT(ops->atom - DW_OP_reg0);
	} else if (ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31) {
		location.register_bit = BIT(ops->atom - DW_OP_breg0);
	}
	return location;
}

static void read_gcc_clues(const struct site_frame *frame, struct convention_clues *clues)
{
	parameter_list parameters = parameters_of(frame->function);
	bool follows_only_floats = true;
	clues->stores_arguments = parameters.count && !frame->producer.tracks_variables;
	for (size_t i = 0; i < parameters.count; i++) {
		Dwarf_Die *parameter = &parameters.items[i].die;
		struct passed_type type = type_as_passed(frame->file, type_of(parameter));
		struct entry_location location = locate_at_entry(frame, parameter);
		bool is_number =
			(type.class == PASSED_INTEGER || type.class == PASSED_FLOAT) && type.size <= 8;
		clues->stores_arguments &= location.is_in_slot;
		clues->takes_floats |= type.float_count > 0;
		clues->has_early_caller_slot |= i < EARLY_PARAMETERS && is_number && location.is_above_cfa;
		if (follows_only_floats)
			clues->first_register = location.register_bit;
		follows_only_floats &= type.class == PASSED_FLOAT && !location.register_bit;
	}
	vec_free(&parameters);
}

const struct calling_convention *convention_of(const struct site_frame *frame)
{
	const struct probed_file *file = frame->file;
	const struct calling_convention *usual = file->arch->calling;
	if (!usual->choose_variant)
		return usual;
	Dwarf_Die function = frame->function;
	struct convention_clues clues = { .elf_flags = image_header(file->binary)->e_flags,
		                          .is_variadic = function_is_variadic(function) };
	die_number(&function, DW_AT_calling_convention, &clues.declared);
	uint64_t offset;
	struct code_place place;
	if (image_offset_of(file->binary, frame->entry, &offset) &&
	    image_code_at(file->binary, offset, &place))
		clues.code = place.code;
	if (frame->producer.is_gcc)
		read_gcc_clues(frame, &clues);
	return usual->choose_variant(&clues);
}
