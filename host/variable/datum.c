#include "host/variable/datum.h"

#include "host/probe/name_pattern.h"

struct datum datum_new(const struct probed_file *file, struct object object, struct type type)
{
	if (type.class == TYPE_REFERENCE)
		return (struct datum){ .object = object_at(object_pointer(file, &object)),
			               .type = type_inner(type) };
	return (struct datum){ .object = object, .type = type };
}

struct datum datum_member(const struct probed_file *file, const struct datum *structure,
                          const struct member *member)
{
	struct object object = structure->object;
	object.offset += member->offset;
	if (member->is_in_virtual_base)
		object = object_missing(MARKER_VIRTUAL_BASE);
	struct datum datum = datum_new(file, object, member->type);
	datum.bit_offset = member->bit_offset;
	datum.bit_count = member->bit_count;
	if (member->type.class == TYPE_POINTER && type_inner(member->type).is_char) {
		struct member length = { 0 };
		datum.text_end = member_text_end(file, structure->type, member, &length);
		datum.length_offset = structure->object.offset + length.offset;
		datum.length_size = (unsigned)length.type.size;
	}
	return datum;
}

struct datum datum_inner(const struct probed_file *file, const struct datum *outer,
                         const struct library_type *library)
{
	struct object object = outer->object;
	object.offset += library->data;
	return datum_new(file, object, library->inner);
}

struct datum datum_element(const struct probed_file *file, const struct sequence *sequence, uint64_t index)
{
	struct object object = object_at(sequence->run.start);
	if (sequence->has_short_form) /* Only a hit tells where its characters are. */
		object = object_missing(MARKER_OUT_OF_REACH);
	else if (!sequence->element.size)
		object = object_missing(MARKER_TYPE);
	object.offset = sequence->is_bits ? index / 8 : index * sequence->element.size;
	struct datum datum = datum_new(file, object, sequence->element);
	if (sequence->is_bits) {
		datum.bit_offset = index % 8;
		datum.bit_count = 1;
	}
	return datum;
}

bool datum_is_address(const struct probed_file *file, const struct datum *datum)
{
	bool is_integer = datum->type.class == TYPE_UNSIGNED || datum->type.class == TYPE_SIGNED;
	return type_is_indexable(datum->type) ||
	       (is_integer && !datum->bit_count && datum->type.size >= file->arch->word_size);
}

static bool step_to_element(const struct probed_file *file, struct datum *datum,
                            const struct expression_step *step, struct error *err)
{
	if (!type_is_indexable(datum->type))
		return spec_error(
			err, step->span, false, "what comes before this is not a pointer or an array%s",
			datum->type.class == TYPE_STRUCT && step->member ? ". Use . for a structure's member"
									 : "");
	struct type element = type_inner(datum->type);
	if (element.class == TYPE_VOID)
		return spec_error(err, step->span, false, "the type that it points at is not known");
	if (step->index && (!type_complete(file, &element) || !element.size))
		return spec_error(err, step->span, false, "the size of its elements is not known");
	uint64_t count = datum->type.class == TYPE_ARRAY ? type_element_count(datum->type) : 0;
	/* An array of one at a structure's end is an old way to write one of any length. */
	if (count > 1 && (uint64_t)step->index >= count)
		return spec_error(err, step->span, false, "the array has %llu elements",
		                  (unsigned long long)count);
	struct object object = datum->object;
	if (datum->type.class == TYPE_POINTER)
		object = object_at(object_pointer(file, &object));
	else if (count <= 1 && step->index)
		object.pieces[0].formula.is_safe_address = false;
	object.offset += (uint64_t)step->index * element.size;
	*datum = datum_new(file, object, element);
	return true;
}

static bool no_such_member(const struct probed_file *file, struct type type,
                           const struct expression_step *step, struct error *err)
{
	member_list members = { 0 };
	type_members(file, type, &members);
	AUTO_BUFFER struct buffer hint = { 0 };
	struct suggestions near = { .wanted = step->member };
	vec_for_each(member, &members)
		suggestions_offer(&near, member->name);
	vec_free(&members);
	const char *name = dwarf_diename(&type.die);
	return spec_error(err, step->span, false, "%s has no member %s%s", name ? name : "the structure",
	                  step->member, suggestions_text(&near, &hint));
}

static bool step_to_sequence_element(const struct probed_file *file, struct datum *datum,
                                     const struct library_type *library, const struct expression_step *step,
                                     bound_list *bounds, struct error *err)
{
	if (step->index < 0)
		return spec_error(err, step->span, false, "a container has no element before its first");
	struct sequence sequence = sequence_of(file, &datum->object, library);
	vec_push(bounds, (struct bound){ sequence.run.length, (uint64_t)step->index, MARKER_OUT_OF_RANGE });
	*datum = datum_element(file, &sequence, (uint64_t)step->index);
	return true;
}

/* *, -> and [] do what the type's own operators do. */
static bool step_into_library_type(const struct probed_file *file, struct datum *datum,
                                   const struct library_type *library, const struct expression_step *step,
                                   bound_list *bounds, struct error *err)
{
	if (library->kind == LIBRARY_OPTIONAL) {
		if (step->index)
			return spec_error(err, step->span, false, "an optional has no elements. Use * or ->");
		struct count flag = { .number = number_in(file, datum->object, library->length, 0, 8) };
		vec_push(bounds, (struct bound){ flag, 0, MARKER_NO_VALUE });
		*datum = datum_inner(file, datum, library);
		return true;
	}
	if (library->kind != LIBRARY_POINTER && step->kind == STEP_ARROW)
		return spec_error(err, step->span, false,
		                  "what comes before this is a container. Name an element, as in [0].%s",
		                  step->member);
	if (library->kind == LIBRARY_SEQUENCE)
		return step_to_sequence_element(file, datum, library, step, bounds, err);
	if (library->kind == LIBRARY_ARRAY && (uint64_t)step->index >= library->length)
		return spec_error(err, step->span, false, "the array has %llu elements",
		                  (unsigned long long)library->length);
	*datum = datum_inner(file, datum, library);
	return step_to_element(file, datum, step, err);
}

static bool step_to_offset(const struct probed_file *file, struct datum *datum,
                           const struct expression_step *step, struct error *err)
{
	if (!datum_is_address(file, datum) && !object_marker(&datum->object))
		return spec_error(err, step->span, false, "what is in the parentheses is not an address");
	struct formula address = object_pointer(file, &datum->object);
	if (datum->type.class == TYPE_ARRAY)
		address = object_address(&datum->object);
	address.addend += (uint64_t)step->index;
	address.is_safe_address = false;
	*datum = (struct datum){ .object = object_at(address),
		                 .type = { .class = TYPE_POINTER, .size = file->arch->word_size },
		                 .is_untyped = true };
	return true;
}

static bool step_to_member(const struct probed_file *file, struct datum *datum,
                           const struct expression_step *step, struct error *err)
{
	if (datum->type.class != TYPE_STRUCT)
		return spec_error(err, step->span, false, "what comes before this is not a structure%s",
		                  datum->type.class == TYPE_POINTER && step->kind == STEP_MEMBER
		                          ? ". Use -> after a pointer"
		                          : "");
	if (!type_complete(file, &datum->type))
		return spec_error(err, step->span, false,
		                  "the debug information does not define this structure, or defines several");
	struct member member;
	size_t count = type_find_member(file, datum->type, step->member, &member);
	if (!count)
		return no_such_member(file, datum->type, step, err);
	if (count > 1)
		return spec_error(err, step->span, false, "several base classes each have their own %s",
		                  step->member);
	*datum = datum_member(file, datum, &member);
	return true;
}

bool datum_step(const struct probed_file *file, struct datum *datum, const struct expression_step *step,
                bound_list *bounds, struct error *err)
{
	if (step->kind == STEP_OFFSET)
		return step_to_offset(file, datum, step, err);
	struct library_type library = library_type_of(file, datum->type);
	if (step->kind != STEP_MEMBER && library.kind != LIBRARY_NONE) {
		if (!step_into_library_type(file, datum, &library, step, bounds, err))
			return false;
	} else if (step->kind != STEP_MEMBER && !step_to_element(file, datum, step, err)) {
		return false;
	}
	return step->kind == STEP_INDEX || step_to_member(file, datum, step, err);
}
