#include "host/variable/datum.h"

#include <assert.h>

#include "host/probe/name_pattern.h"

#define MAX_STRUCT_DEPTH 8
#define MAX_VALUES 1024 /* Far past what the kernel takes. It bounds the work on a hostile type. */

struct datum datum_new(const struct probed_file *file, struct object object, struct type type)
{
	if (type.class == TYPE_REFERENCE)
		return (struct datum){ .object = object_at(object_pointer(file, &object)),
			               .type = type_inner(type) };
	return (struct datum){ .object = object, .type = type };
}

static struct datum member_of(const struct probed_file *file, const struct datum *structure,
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

static bool is_indexable(struct type type)
{
	return type.class == TYPE_POINTER || type.class == TYPE_ARRAY;
}

static bool step_to_element(const struct probed_file *file, struct datum *datum,
                            const struct expression_step *step, struct error *err)
{
	if (!is_indexable(datum->type))
		return spec_error(
			err, step->span, false, "what comes before this is not a pointer or an array%s",
			datum->type.class == TYPE_STRUCT && step->member ? "; use . for a structure's member"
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

bool datum_step(const struct probed_file *file, struct datum *datum, const struct expression_step *step,
                struct error *err)
{
	if (step->kind != STEP_MEMBER && !step_to_element(file, datum, step, err))
		return false;
	if (step->kind == STEP_INDEX)
		return true;
	if (datum->type.class != TYPE_STRUCT)
		return spec_error(err, step->span, false, "what comes before this is not a structure%s",
		                  datum->type.class == TYPE_POINTER && step->kind == STEP_MEMBER
		                          ? "; use -> after a pointer"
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
	*datum = member_of(file, datum, &member);
	return true;
}

/* Each of these fills in a value, and returns a marker or NULL. */

static const char *read_memory(const struct probed_file *file, struct formula address, unsigned size,
                               struct probe_value *value)
{
	struct object object = object_at(address);
	return object_read(file, &object, 0, 8 * size, value);
}

/* Of an array or a structure, or wherever a pointer or a number points. */
static struct formula start_of(const struct probed_file *file, const struct datum *datum)
{
	bool is_in_place = datum->type.class == TYPE_ARRAY || datum->type.class == TYPE_STRUCT;
	return is_in_place ? object_address(&datum->object) : object_pointer(file, &datum->object);
}

static const char *read_string(const struct probed_file *file, const struct datum *datum,
                               struct probe_value *value)
{
	value->kind = VALUE_STRING;
	if (datum->type.class == TYPE_ARRAY && datum->type.size > 1)
		value->string_limit = datum->type.size;
	return read_memory(file, start_of(file, datum), 1, value);
}

static bool is_number(struct type type)
{
	return type.class >= TYPE_UNSIGNED && type.class <= TYPE_POINTER;
}

static enum value_kind kind_of(struct type type)
{
	if (type.class == TYPE_FLOAT)
		return VALUE_FLOAT;
	if (type.class == TYPE_POINTER)
		return VALUE_POINTER;
	return type_is_signed(type) ? VALUE_SIGNED : VALUE_UNSIGNED;
}

static const char *read_number(const struct probed_file *file, const struct datum *datum,
                               const struct cast *cast, struct probe_value *value)
{
	struct type type = datum->type;
	uint64_t own_bits = datum->bit_count ? datum->bit_count : 8 * type.size;
	uint64_t bits = cast->bits ? MIN_OF(cast->bits, own_bits) : own_bits;
	if (bits > 64 || (!cast->bits && !is_number(type)) ||
	    (type.class == TYPE_FLOAT && !cast->is_given && bits < 32))
		return object_marker(&datum->object) ? object_marker(&datum->object) : MARKER_TYPE;
	value->kind = cast->is_given ? cast->kind : kind_of(type);
	/* A wider type adds no bits, and no sign. */
	if (cast->bits > own_bits && value->kind == VALUE_SIGNED && !type_is_signed(type))
		value->kind = VALUE_UNSIGNED;
	if (!cast->is_given)
		type_add_enumerators(type, value);
	return object_read(file, &datum->object, datum->bit_offset, (unsigned)bits, value);
}

/* The length becomes the string's second part. */
static const char *read_counted_string(const struct probed_file *file, const struct datum *datum,
                                       struct probe_value *value)
{
	const char *marker = read_string(file, datum, value);
	if (marker)
		return marker;
	struct object object = datum->object;
	object.offset = datum->length_offset;
	struct probe_value length = { 0 };
	marker = object_read(file, &object, 0, 8 * datum->length_size, &length);
	if (marker)
		return marker;
	if (length.part_count != 1 || length.addend || length.bit_offset)
		return MARKER_COMPUTED;
	assert(value->part_count == 1);
	value->parts[value->part_count++] = length.parts[0];
	return NULL;
}

static const char *read_array(const struct probed_file *file, const struct datum *datum,
                              const struct cast *cast, struct probe_value *value)
{
	struct datum first = { .object = object_at(object_address(&datum->object)),
		               .type = type_inner(datum->type) };
	uint64_t count = type_element_count(datum->type);
	if (!count || !is_number(first.type) || first.type.size > 8)
		return MARKER_TYPE;
	value->element_count = MIN_OF(count, MAX_ARRAY_ELEMENTS);
	value->has_more_elements = count > MAX_ARRAY_ELEMENTS;
	const char *marker = read_number(file, &first, cast, value);
	value->parts[0].size = (uint8_t)first.type.size; /* The stride, whatever the cast keeps of each. */
	return marker;
}

static const char *read_value(const struct probed_file *file, const struct datum *datum,
                              const struct cast *cast, struct probe_value *value)
{
	if (cast->element_count) {
		value->kind = cast->kind;
		value->element_count = cast->element_count;
		struct formula start = start_of(file, datum);
		start.is_safe_address = false;
		return read_memory(file, start, cast->bits / 8, value);
	}
	if (!cast->is_given && datum->text_end == TEXT_HAS_LENGTH)
		return read_counted_string(file, datum, value);
	if (!cast->is_given && datum->text_end == TEXT_END_UNKNOWN)
		return read_number(file, datum, cast, value);
	if (cast->is_given ? cast->kind == VALUE_STRING
	                   : is_indexable(datum->type) && type_inner(datum->type).is_char)
		return read_string(file, datum, value);
	if (datum->type.class == TYPE_ARRAY)
		return read_array(file, datum, cast, value);
	return read_number(file, datum, cast, value);
}

static void add_value(const struct probed_file *file, const struct datum *datum, const struct cast *cast,
                      const char *name, value_list *values)
{
	struct probe_value value = { 0 };
	const char *marker = read_value(file, datum, cast, &value);
	if (marker) /* The enumerators stay, for a condition that names one. */
		value = (struct probe_value){ .kind = VALUE_UNAVAILABLE,
			                      .marker = marker,
			                      .enumerators = value.enumerators };
	value.name = must_strdup(name);
	vec_push(values, value);
}

static void add_members(const struct probed_file *file, const struct datum *datum, const char *name,
                        unsigned depth, value_list *values)
{
	member_list members = { 0 };
	if (datum->type.class == TYPE_STRUCT && depth < MAX_STRUCT_DEPTH && !object_marker(&datum->object))
		type_members(file, datum->type, &members);
	if (!members.count)
		add_value(file, datum, &(struct cast){ 0 }, name, values);
	for (size_t i = 0; i < members.count && values->count < MAX_VALUES; i++) {
		struct member member = members.items[i];
		if (member.type.class == TYPE_REFERENCE) /* Following it could go round for ever. */
			member.type.class = TYPE_POINTER;
		struct datum inner = member_of(file, datum, &member);
		/* Only the program knows which member it last stored. */
		if (member.is_in_union)
			inner = (struct datum){ .object = object_missing(MARKER_UNION) };
		AUTO_FREE char *path = must_asprintf("%s.%s", name, member.name);
		add_members(file, &inner, path, depth + 1, values);
	}
	vec_free(&members);
}

bool datum_add_values(const struct probed_file *file, struct datum datum, const struct cast *cast,
                      const char *name, value_list *values, struct error *err)
{
	bool is_word = (datum.type.class == TYPE_UNSIGNED || datum.type.class == TYPE_SIGNED) &&
	               !datum.bit_count && datum.type.size >= file->arch->word_size;
	bool has_start = is_indexable(datum.type) || is_word ||
	                 (cast->element_count && datum.type.class == TYPE_STRUCT);
	if ((cast->element_count || cast->kind == VALUE_STRING) && !has_start &&
	    !object_marker(&datum.object))
		return spec_error(err, cast->span, false,
		                  "this type needs a pointer or an array, and %s is neither", name);
	if (cast->is_given)
		add_value(file, &datum, cast, name, values);
	else
		add_members(file, &datum, name, 0, values);
	return true;
}
