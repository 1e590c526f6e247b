#include "host/binary/code_entries.h"

#include <dwarf.h>

#include "host/base/map.h"

#define QUICK_CODES 512
#define VARIABLE_SIZE (-1)

/* Attributes of a fixed size, and then one that must be read. */
struct layout_step {
	size_t skipped;
	unsigned form;
	bool is_origin;
};

/* What an abbreviation says about its entries. */
struct entry_layout {
	size_t tail_size; /* After the last step. */
	VEC(struct layout_step) steps;
	bool has_children, hides_children, has_code, is_inlined;
};

struct unit_scan {
	Dwarf_CU *cu;
	Dwarf_Half version;
	uint8_t address_size, offset_size;
	struct cursor bytes;
	struct map layouts; /* By abbreviation code. */
	const struct entry_layout *quick_layouts[QUICK_CODES];
};

/* DWARF 5, section 7.5.6. */
static int form_size(const struct unit_scan *scan, unsigned form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_flag:
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return scan->address_size;
	case DW_FORM_ref_addr:
		return scan->version == 2 ? scan->address_size : scan->offset_size;
	case DW_FORM_sec_offset:
	case DW_FORM_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_line_strp:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return scan->offset_size;
	default:
		return VARIABLE_SIZE;
	}
}

/* These two are the cursor's own calls, with the usual case inline. That is most of the scan's time. */
static inline void skip(struct cursor *bytes, size_t size)
{
	if (size <= bytes->size - bytes->pos)
		bytes->pos += size;
	else
		bytes->failed = true;
}

static inline uint64_t read_number(struct cursor *bytes)
{
	if (bytes->pos < bytes->size && bytes->data[bytes->pos] < 0x80)
		return bytes->data[bytes->pos++];
	return cursor_varint(bytes);
}

/* Of any length and sign. */
static void skip_number(struct cursor *bytes)
{
	while (bytes->pos < bytes->size && bytes->data[bytes->pos] >= 0x80)
		bytes->pos++;
	skip(bytes, 1);
}

static void skip_value(struct unit_scan *scan, unsigned form)
{
	struct cursor *bytes = &scan->bytes;
	if (form == DW_FORM_indirect)
		form = cursor_varint32(bytes);
	switch (form) {
	case DW_FORM_sdata:
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		skip_number(bytes);
		break;
	case DW_FORM_string:
		cursor_string(bytes);
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		cursor_bytes(bytes, read_number(bytes));
		break;
	case DW_FORM_block1:
		cursor_bytes(bytes, cursor_uint(bytes, 1));
		break;
	case DW_FORM_block2:
		cursor_bytes(bytes, cursor_uint(bytes, 2));
		break;
	case DW_FORM_block4:
		cursor_bytes(bytes, cursor_uint(bytes, 4));
		break;
	default: /* An unknown form fails here, as no unit is so large. */
		cursor_bytes(bytes, (uint64_t)form_size(scan, form));
	}
}

static bool is_keyed_origin(const struct unit_scan *scan, unsigned name, unsigned form)
{
	int size = form_size(scan, form);
	return name == DW_AT_abstract_origin && size >= 1 && size <= 4;
}

static void describe_layout(const struct unit_scan *scan, Dwarf_Die *die, struct entry_layout *layout)
{
	int tag = dwarf_tag(die);
	layout->is_inlined = tag == DW_TAG_inlined_subroutine;
	layout->has_children = dwarf_haschildren(die) > 0;
	layout->hides_children = layout->has_children && !die_may_hold_functions(die);
	layout->has_code = (layout->is_inlined || tag == DW_TAG_subprogram) &&
	                   (dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges) ||
	                    dwarf_hasattr(die, DW_AT_entry_pc));
	bool is_named_by_origin = layout->has_code && !dwarf_hasattr(die, DW_AT_name) &&
	                          !dwarf_hasattr(die, DW_AT_linkage_name) &&
	                          !dwarf_hasattr(die, DW_AT_MIPS_linkage_name);
	unsigned name, form;
	for (size_t i = 0; !dwarf_getabbrevattr(die->abbrev, i, &name, &form, NULL); i++) {
		bool is_origin = is_named_by_origin && is_keyed_origin(scan, name, form);
		if (is_origin || form_size(scan, form) == VARIABLE_SIZE) {
			vec_push(&layout->steps, (struct layout_step){ layout->tail_size, form, is_origin });
			layout->tail_size = 0;
			is_named_by_origin &= !is_origin;
		} else {
			layout->tail_size += (size_t)form_size(scan, form);
		}
	}
}

static Dwarf_Die die_at(const struct unit_scan *scan, size_t position)
{
	return (Dwarf_Die){ .addr = (void *)(scan->bytes.data + position), .cu = scan->cu };
}

/* NULL if the unit has no such abbreviation. */
static const struct entry_layout *find_layout(struct unit_scan *scan, uint64_t code, size_t position)
{
	struct entry_layout *layout = map_get(&scan->layouts, code, 0);
	if (layout)
		return layout;
	Dwarf_Die die = die_at(scan, position);
	if (dwarf_tag(&die) == DW_TAG_invalid)
		return NULL;
	layout = map_get_or_new(&scan->layouts, code, 0, sizeof(*layout));
	describe_layout(scan, &die, layout);
	if (code < QUICK_CODES)
		scan->quick_layouts[code] = layout;
	return layout;
}

/* Returns the entry's origin_key. */
static uint64_t skip_attributes(struct unit_scan *scan, const struct entry_layout *layout)
{
	uint64_t key = 0;
	vec_for_each(step, &layout->steps) {
		skip(&scan->bytes, step->skipped);
		if (step->is_origin)
			key = (uint64_t)step->form << 32 |
			      cursor_uint(&scan->bytes, (size_t)form_size(scan, step->form));
		else
			skip_value(scan, step->form);
	}
	skip(&scan->bytes, layout->tail_size);
	return key;
}

static bool scan_entries(struct unit_scan *scan, struct code_entries *entries)
{
	size_t depth = 0, hiding_depth = SIZE_MAX; /* Entries deeper than that are left out. */
	do {
		size_t position = scan->bytes.pos;
		uint64_t code = read_number(&scan->bytes);
		if (!code) {
			if (!depth || --depth <= hiding_depth)
				hiding_depth = SIZE_MAX;
			continue;
		}
		const struct entry_layout *layout = code < QUICK_CODES ? scan->quick_layouts[code] : NULL;
		if (!layout && !(layout = find_layout(scan, code, position)))
			return false;
		uint64_t key = skip_attributes(scan, layout);
		if (layout->has_code && depth && depth <= MIN_OF(hiding_depth, MAX_DIE_DEPTH + 1) &&
		    !scan->bytes.failed)
			vec_push(&entries->list,
			         (struct code_entry){ die_at(scan, position), layout->is_inlined, key });
		if (layout->hides_children && depth)
			hiding_depth = MIN_OF(hiding_depth, depth);
		depth += layout->has_children;
	} while (depth && cursor_left(&scan->bytes));
	return !scan->bytes.failed;
}

/* Empty unless the whole unit is in its section. */
static struct cursor unit_bytes(Dwarf_Die *unit)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(unit->cu);
	Dwarf_Off start = dwarf_dieoffset(unit), end;
	Dwarf_Die last_byte;
	if (dwarf_nextcu(dwarf, start - dwarf_cuoffset(unit), &end, NULL, NULL, NULL, NULL) || end <= start ||
	    !dwarf_offdie(dwarf, end - 1, &last_byte) || last_byte.cu != unit->cu)
		return (struct cursor){ 0 };
	struct cursor bytes = cursor_over(unit->addr, end - start);
	bytes.big_endian = elf_getident(dwarf_getelf(dwarf), NULL)[EI_DATA] == ELFDATA2MSB;
	return bytes;
}

bool code_entries_read(Dwarf_Die *unit, struct code_entries *entries)
{
	struct unit_scan scan = { .cu = unit->cu, .bytes = unit_bytes(unit) };
	entries->list.count = 0;
	entries->unit_size = scan.bytes.size;
	bool is_whole = scan.bytes.size &&
	                !dwarf_cu_info(unit->cu, &scan.version, NULL, NULL, NULL, NULL, &scan.address_size,
	                               &scan.offset_size) &&
	                scan_entries(&scan, entries);
	map_for_each(entry, &scan.layouts)
		vec_free(&((struct entry_layout *)entry->value)->steps);
	map_free_with_values(&scan.layouts);
	return is_whole;
}
