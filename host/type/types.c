#include "host/type/types.h"

#include <dwarf.h>
#include <string.h>

static enum type_class class_of_base(Dwarf_Die *die)
{
	uint64_t encoding = 0;
	die_number(die, DW_AT_encoding, &encoding);
	switch (encoding) {
	case DW_ATE_boolean:
		return TYPE_BOOL;
	case DW_ATE_float:
		return TYPE_FLOAT;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return TYPE_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		return TYPE_UNSIGNED;
	default:
		return TYPE_OTHER;
	}
}

static enum type_class class_of(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		return class_of_base(die);
	case DW_TAG_enumeration_type:
		return TYPE_ENUM;
	case DW_TAG_pointer_type:
		return TYPE_POINTER;
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return TYPE_REFERENCE;
	case DW_TAG_array_type:
		return TYPE_ARRAY;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return TYPE_STRUCT;
	default:
		return TYPE_OTHER;
	}
}

struct type type_of(Dwarf_Die *die)
{
	struct type type = { 0 };
	if (!die->addr || !die_follow(die, DW_AT_type, &type.die) ||
	    dwarf_peel_type(&type.die, &type.die) != 0)
		return (struct type){ 0 };
	Dwarf_Die in_type_unit;
	if (die_follow(&type.die, DW_AT_signature, &in_type_unit))
		type.die = in_type_unit;
	type.class = class_of(&type.die);
	if (dwarf_aggregate_size(&type.die, &type.size) != 0)
		type.size = 0;
	const char *name = dwarf_diename(&type.die);
	type.is_char = type.size == 1 && name && !strcmp(name, "char");
	return type;
}

static bool find_dimension(struct type array, Dwarf_Die *out)
{
	unsigned index = 0;
	die_for_each_child(child, &array.die) {
		if (dwarf_tag(&child) == DW_TAG_subrange_type && index++ == array.dimension) {
			*out = child;
			return true;
		}
	}
	return false;
}

uint64_t type_element_count(struct type array)
{
	Dwarf_Die range;
	uint64_t number;
	if (!find_dimension(array, &range))
		return 0;
	if (die_number(&range, DW_AT_count, &number))
		return number > INT32_MAX ? 0 : number;
	return die_number(&range, DW_AT_upper_bound, &number) && number < INT32_MAX ? number + 1 : 0;
}

struct type type_inner(struct type type)
{
	struct type element = type_of(&type.die), row = type;
	Dwarf_Die range;
	row.dimension++;
	if (type.class != TYPE_ARRAY || !find_dimension(row, &range))
		return element;
	row.size = element.size;
	for (struct type rest = row; rest.dimension < MAX_TYPE_NESTING && find_dimension(rest, &range);
	     rest.dimension++)
		row.size *= type_element_count(rest);
	return row;
}

/* False for an offset that only the running program knows. */
static bool member_offset(Dwarf_Die *die, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	*offset = 0;
	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) ||
	    dwarf_formudata(&attribute, offset) == 0)
		return true;
	if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_plus_uconst)
		return false;
	*offset = ops->number;
	return true;
}

/* DWARF 4 counts from the structure's start; the older form, from the top bit of a storage unit. */
static void place_bit_field(Dwarf_Die *die, uint64_t bit_count, struct member *member)
{
	uint64_t first = 0, from_top, unit_size = member->type.size;
	if (!die_number(die, DW_AT_data_bit_offset, &first) && die_number(die, DW_AT_bit_offset, &from_top)) {
		die_number(die, DW_AT_byte_size, &unit_size);
		first = 8 * unit_size - from_top - bit_count;
	}
	member->offset += first / 8;
	member->bit_offset = first % 8;
	member->bit_count = (unsigned)MIN_OF(bit_count, 128);
}

bool member_read(Dwarf_Die *die, struct member *member)
{
	int tag = dwarf_tag(die);
	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || dwarf_hasattr(die, DW_AT_declaration))
		return false;
	*member = (struct member){ .name = dwarf_diename(die), .type = type_of(die) };
	member->is_in_virtual_base = !member_offset(die, &member->offset);
	uint64_t bit_count;
	if (die_number(die, DW_AT_bit_size, &bit_count))
		place_bit_field(die, bit_count, member);
	return true;
}

struct member_walk {
	const struct probed_file *file;
	member_list *members;
	unsigned visits;
};

static void hide_members(member_list *members, size_t first, const char *name)
{
	for (size_t i = first; i < members->count; i++)
		members->items[i].is_hidden |= !strcmp(members->items[i].name, name);
}

/* `class_start` is where the members of the class that `outer` belongs to start in the list. */
static void add_members(struct member_walk *walk, struct member outer, size_t class_start, unsigned depth)
{
	if (outer.type.class != TYPE_STRUCT || depth > MAX_TYPE_NESTING ||
	    !type_complete(walk->file, &outer.type))
		return;
	die_for_each_child(child, &outer.type.die) {
		struct member member;
		if (!member_read(&child, &member))
			continue;
		if (++walk->visits > MAX_MEMBER_VISITS)
			return;
		member.offset += outer.offset;
		member.is_in_virtual_base |= outer.is_in_virtual_base;
		member.is_in_union = outer.is_in_union || dwarf_tag(&outer.type.die) == DW_TAG_union_type;
		if (dwarf_tag(&child) == DW_TAG_inheritance) {
			add_members(walk, member, walk->members->count, depth + 1);
		} else if (!member.name) {
			add_members(walk, member, class_start, depth + 1);
		} else if (!die_flag(&child, DW_AT_artificial)) {
			hide_members(walk->members, class_start, member.name);
			vec_push(walk->members, member);
		}
	}
}

void type_members(const struct probed_file *file, struct type type, member_list *members)
{
	add_members(&(struct member_walk){ file, members, 0 }, (struct member){ .type = type },
	            members->count, 0);
}

size_t type_find_member(const struct probed_file *file, struct type type, const char *name,
                        struct member *out)
{
	member_list members = { 0 };
	type_members(file, type, &members);
	size_t count = 0;
	vec_for_each(member, &members) {
		if (member->is_hidden || strcmp(member->name, name))
			continue;
		/* Several paths may lead to one virtual base. */
		if (count && member->is_in_virtual_base)
			continue;
		if (count && out->is_in_virtual_base)
			count--;
		*out = *member;
		count++;
	}
	vec_free(&members);
	return count;
}

bool type_is_number(struct type type)
{
	return type.class >= TYPE_UNSIGNED && type.class <= TYPE_POINTER;
}

bool type_is_indexable(struct type type)
{
	return type.class == TYPE_POINTER || type.class == TYPE_ARRAY;
}

bool type_is_signed(struct type type)
{
	if (type.class != TYPE_ENUM)
		return type.class == TYPE_SIGNED;
	struct type underlying = type_of(&type.die);
	if (underlying.class != TYPE_VOID)
		return underlying.class == TYPE_SIGNED;
	die_for_each_child(child, &type.die) {
		uint64_t number;
		if (die_number(&child, DW_AT_const_value, &number) && (int64_t)number < 0)
			return true;
	}
	return false;
}

static const char *keyword_of(int tag)
{
	switch (tag) {
	case DW_TAG_structure_type:
		return "struct ";
	case DW_TAG_union_type:
		return "union ";
	case DW_TAG_enumeration_type:
		return "enum ";
	default:
		return "";
	}
}

static void print_type_of(Dwarf_Die *user, unsigned depth, struct buffer *out)
{
	Dwarf_Die die, range;
	if (depth > MAX_TYPE_NESTING || !die_follow(user, DW_AT_type, &die)) {
		buffer_printf(out, "void");
		return;
	}
	int tag = dwarf_tag(&die);
	enum type_class class = class_of(&die);
	const char *name = dwarf_diename(&die);
	if (name || class == TYPE_STRUCT || class == TYPE_ENUM) {
		buffer_printf(out, "%s%s", keyword_of(tag), name ? name : "{...}");
		return;
	}
	if (tag == DW_TAG_const_type && type_of(&die).class != TYPE_POINTER)
		buffer_printf(out, "const ");
	print_type_of(&die, depth + 1, out);
	if (class == TYPE_POINTER || class == TYPE_REFERENCE)
		buffer_printf(out, "%s%c", out->size && out->data[out->size - 1] == '*' ? "" : " ",
		              class == TYPE_POINTER ? '*' : '&');
	if (tag == DW_TAG_subroutine_type)
		buffer_printf(out, " ()");
	for (struct type array = { .die = die }; class == TYPE_ARRAY && find_dimension(array, &range);
	     array.dimension++)
		buffer_printf(out, "[%.0llu]", (unsigned long long)type_element_count(array));
}

void type_print(Dwarf_Die *variable, struct buffer *out)
{
	print_type_of(variable, 0, out);
}
