#include "host/binary/unit_search.h"

#include <dwarf.h>
#include <string.h>

#include "host/base/map.h"

#define FILTER_SIZE 65536
#define STRING_TABLE_HEADER_SIZE 8

struct section_bytes {
	const uint8_t *start;
	size_t size;
};

struct unit_search {
	const char *identifier;
	struct section_bytes entries, strings, string_tables;
	struct map offsets;         /* Where the name is in `strings`. */
	bool low_bits[FILTER_SIZE]; /* Of those offsets. */
};

/* Where a unit's functions have their names. */
struct name_forms {
	bool in_place, by_offset, by_index;
};

/* libdw has unpacked them by now. */
static struct section_bytes bytes_of(const struct image *image, const char *name)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(image_section(image, name, &header), NULL);
	if (!data || !data->d_buf || header.sh_flags & SHF_COMPRESSED)
		return (struct section_bytes){ 0 };
	return (struct section_bytes){ data->d_buf, data->d_size };
}

/* A linker stores a string as the end of a longer one where it can, so what comes before does not matter. */
static const uint8_t *next_name(struct section_bytes *rest, const char *identifier)
{
	size_t length = strlen(identifier);
	const uint8_t *end = rest->start + rest->size;
	for (const uint8_t *found;
	     rest->size && (found = memmem(rest->start, rest->size, identifier, length));) {
		*rest = (struct section_bytes){ found + 1, (size_t)(end - found) - 1 };
		if (found + length < end && strchr("<[. ", found[length]))
			return found;
	}
	return NULL;
}

static bool holds_an_offset(const struct unit_search *search, struct section_bytes bytes, size_t stride)
{
	uint32_t offset;
	for (size_t at = 0; search->offsets.count && at + sizeof(offset) <= bytes.size; at += stride) {
		memcpy(&offset, bytes.start + at, sizeof(offset));
		if (search->low_bits[offset % FILTER_SIZE] && offset < search->strings.size &&
		    map_get(&search->offsets, offset, 0))
			return true;
	}
	return false;
}

static bool take_attribute(unsigned name, unsigned form, struct name_forms *forms)
{
	if (name == DW_AT_abstract_origin || name == DW_AT_specification)
		return form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
	if (name != DW_AT_name && name != DW_AT_linkage_name && name != DW_AT_MIPS_linkage_name)
		return true;
	bool is_index = form == DW_FORM_strx || (form >= DW_FORM_strx1 && form <= DW_FORM_strx4);
	forms->in_place |= form == DW_FORM_string;
	forms->by_offset |= form == DW_FORM_strp;
	forms->by_index |= is_index;
	return is_index || form == DW_FORM_string || form == DW_FORM_strp;
}

/* False if a function's name may be outside the unit and the string sections. */
static bool read_forms(Dwarf_Die *unit, struct name_forms *forms)
{
	size_t length;
	for (Dwarf_Off at = 0;; at += length) {
		Dwarf_Abbrev *layout = dwarf_getabbrev(unit, at, &length);
		if (!layout || layout == DWARF_END_ABBREV) // NOLINT(performance-no-int-to-ptr)
			return layout;
		unsigned tag = dwarf_getabbrevtag(layout), name, form;
		if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
			continue;
		for (size_t i = 0; !dwarf_getabbrevattr(layout, i, &name, &form, NULL); i++)
			if (!take_attribute(name, form, forms))
				return false;
	}
}

/* What follows a 32-bit length that is `header_size` bytes before `start`. Empty if it is not all there. */
static struct section_bytes counted_bytes(struct section_bytes section, uint64_t start, size_t header_size)
{
	uint32_t length;
	if (start < header_size || start > section.size || header_size < sizeof(length))
		return (struct section_bytes){ 0 };
	memcpy(&length, section.start + start - header_size, sizeof(length));
	uint64_t end = start - header_size + sizeof(length) + length;
	if (end < start || end > section.size)
		return (struct section_bytes){ 0 };
	return (struct section_bytes){ section.start + start, end - start };
}

static bool search_unit(const struct unit_search *search, Dwarf_Die *unit, bool *may_name)
{
	struct name_forms forms = { 0 };
	struct section_bytes own =
		counted_bytes(search->entries, dwarf_dieoffset(unit), dwarf_cuoffset(unit));
	if (own.start != unit->addr || !read_forms(unit, &forms) ||
	    ((forms.by_offset || forms.by_index) && !search->strings.size))
		return false;
	if (forms.by_index) {
		Dwarf_Attribute attribute;
		Dwarf_Word base;
		if (dwarf_formudata(dwarf_attr(unit, DW_AT_str_offsets_base, &attribute), &base))
			return false;
		struct section_bytes table =
			counted_bytes(search->string_tables, base, STRING_TABLE_HEADER_SIZE);
		if (!table.size)
			return false;
		*may_name = *may_name || holds_an_offset(search, table, sizeof(uint32_t));
	}
	*may_name = *may_name || (forms.by_offset && holds_an_offset(search, own, 1)) ||
	            (forms.in_place && next_name(&own, search->identifier));
	return true;
}

bool mark_units_naming(const struct image *image, const die_list *units, const char *identifier, bool *marks)
{
	AUTO_FREE struct unit_search *search = must_calloc(1, sizeof(*search));
	search->identifier = identifier;
	search->entries = bytes_of(image, ".debug_info");
	search->strings = bytes_of(image, ".debug_str");
	search->string_tables = bytes_of(image, ".debug_str_offsets");
	struct section_bytes rest = search->strings;
	for (const uint8_t *found; (found = next_name(&rest, identifier));) {
		size_t offset = (size_t)(found - search->strings.start);
		map_put(&search->offsets, offset, 0, search);
		search->low_bits[offset % FILTER_SIZE] = true;
	}
	bool can_tell =
		image_header(image)->e_ident[EI_DATA] == ELFDATA2LSB && search->strings.size <= UINT32_MAX;
	for (size_t i = 0; can_tell && i < units->count; i++)
		can_tell = search_unit(search, &units->items[i], &marks[i]);
	map_free(&search->offsets);
	return can_tell;
}
