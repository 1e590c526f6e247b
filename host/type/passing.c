#include "host/type/passing.h"

#include <dwarf.h>
#include <string.h>

#include "host/type/library.h"

static bool is_passed_by_address(const struct probed_file *file, struct type type, unsigned depth,
                                 unsigned *visits)
{
	uint64_t convention;
	if (depth > MAX_TYPE_NESTING || ++*visits > MAX_MEMBER_VISITS)
		return false;
	if (type.class == TYPE_ARRAY)
		return is_passed_by_address(file, type_inner(type), depth + 1, visits);
	if (type.class != TYPE_STRUCT)
		return false;
	struct type defined = type;
	type_complete(file, &defined);
	if (die_number(&defined.die, DW_AT_calling_convention, &convention))
		return convention == DW_CC_pass_by_reference;
	if (library_type_of(file, type).owns_memory)
		return true;
	die_for_each_child(child, &defined.die) {
		struct member member;
		if (member_read(&child, &member) &&
		    is_passed_by_address(file, member.type, depth + 1, visits))
			return true;
	}
	return false;
}

bool type_is_passed_by_address(const struct probed_file *file, struct type type)
{
	unsigned visits = 0;
	return type.class == TYPE_STRUCT && is_passed_by_address(file, type, 0, &visits);
}

struct contents {
	const struct probed_file *file;
	uint64_t float_size;
	bool has_others, is_unusual, is_packed, may_hold_vector, has_pointer, has_union;
	uint8_t integer_words;
	unsigned float_scalars, integer_scalars, visits;
};

/* A C++ class that cannot be copied bit by bit is passed by its address. Only clang says which those are. */
static bool may_be_passed_by_address(Dwarf_Die *die)
{
	uint64_t convention;
	if (die_number(die, DW_AT_calling_convention, &convention))
		return convention != DW_CC_pass_by_value;
	const char *class_name = dwarf_diename(die);
	die_for_each_child(child, die) {
		const char *name = dwarf_tag(&child) == DW_TAG_subprogram ? dwarf_diename(&child) : NULL;
		size_t length = name ? strcspn(name, "<") : 0;
		bool constructs = name && class_name && length == strcspn(class_name, "<") &&
		                  !strncmp(name, class_name, length);
		if (constructs || (name && *name == '~') || dwarf_hasattr(&child, DW_AT_virtuality))
			return true;
	}
	return false;
}

static void survey_scalar(struct member scalar, bool is_inside, struct contents *contents)
{
	struct type type = scalar.type;
	contents->is_unusual |= is_inside && type.size > 8;
	contents->has_others |=
		type.class != TYPE_FLOAT || (contents->float_size && contents->float_size != type.size);
	contents->float_size = type.size;
	contents->is_packed |= !scalar.bit_count && scalar.offset % type.size;
	if (type.class == TYPE_FLOAT)
		contents->float_scalars++;
	else if (type.class == TYPE_POINTER || type.class == TYPE_REFERENCE)
		contents->has_pointer = true;
	else
		contents->integer_scalars++;
	if (type.class == TYPE_FLOAT || scalar.offset >= PASSED_WORDS_SIZE)
		return;
	uint64_t first = 8 * scalar.offset + scalar.bit_offset;
	uint64_t last = first + (scalar.bit_count ?: 8 * type.size) - 1;
	contents->integer_words |= (uint8_t)((first < 64) | (last >= 64) << 1);
}

/* These have constructors and empty members, and yet are passed as the integers that they hold. */
static bool is_library_type_of_integers(const struct probed_file *file, struct type type)
{
	struct library_type library = library_type_of(file, type);
	if (library.kind != LIBRARY_OPTIONAL)
		return library.kind == LIBRARY_SEQUENCE && !library.owns_memory;
	return type_is_number(library.inner) && library.inner.class != TYPE_FLOAT && library.inner.size <= 8;
}

static void survey(struct member part, unsigned depth, struct contents *contents)
{
	struct type type = part.type;
	if (depth > MAX_TYPE_NESTING || ++contents->visits > MAX_MEMBER_VISITS ||
	    dwarf_hasattr(&type.die, DW_AT_GNU_vector)) {
		contents->is_unusual = contents->may_hold_vector = true;
		return;
	}
	contents->is_unusual |= dwarf_hasattr(&type.die, DW_AT_alignment);
	if (!type.size || type.class == TYPE_OTHER) {
		contents->is_unusual = true;
		contents->float_scalars += type.size > 0; /* It may be a complex number. */
	} else if (type.class == TYPE_ARRAY) {
		struct member element = { .type = type_inner(type), .offset = part.offset };
		do {
			survey(element, depth + 1, contents);
			element.offset += element.type.size;
		} while (!contents->is_unusual &&
		         element.offset < MIN_OF(part.offset + type.size, (uint64_t)PASSED_WORDS_SIZE));
	} else if (is_library_type_of_integers(contents->file, type)) {
		struct member half = { .type = { .class = TYPE_UNSIGNED, .size = (type.size + 1) / 2 } };
		for (half.offset = part.offset; half.offset - part.offset < type.size;
		     half.offset += half.type.size)
			survey_scalar(half, true, contents);
	} else if (type.class == TYPE_STRUCT) {
		bool is_empty = true;
		contents->has_union |= dwarf_tag(&type.die) == DW_TAG_union_type;
		die_for_each_child(child, &type.die) {
			struct member member;
			if (contents->may_hold_vector || !member_read(&child, &member))
				continue;
			is_empty = false;
			contents->is_unusual |= dwarf_hasattr(&child, DW_AT_alignment);
			member.offset += part.offset;
			survey(member, depth + 1, contents);
		}
		contents->is_unusual |= is_empty || may_be_passed_by_address(&type.die);
	} else {
		survey_scalar(part, depth, contents);
	}
}

struct passed_type type_as_passed(const struct probed_file *file, struct type type)
{
	if (type.class == TYPE_VOID)
		return (struct passed_type){ .class = PASSED_VOID };
	struct contents contents = { .file = file };
	survey((struct member){ .type = type }, 0, &contents);
	struct passed_type passed = { .class = PASSED_UNKNOWN,
		                      .float_scalars = contents.float_scalars,
		                      .integer_scalars = contents.integer_scalars,
		                      .has_pointer = contents.has_pointer,
		                      .has_union = contents.has_union };
	if (contents.is_unusual || !contents.float_size) {
		passed.size = type.class == TYPE_STRUCT && !contents.may_hold_vector ? type.size : 0;
		return passed;
	}
	if (type.class == TYPE_STRUCT)
		passed.class = PASSED_AGGREGATE;
	else
		passed.class = type.class == TYPE_FLOAT ? PASSED_FLOAT : PASSED_INTEGER;
	passed.size = type.size;
	passed.float_count = contents.has_others ? 0 : type.size / contents.float_size;
	passed.integer_words = contents.integer_words;
	passed.is_packed = contents.is_packed;
	return passed;
}
