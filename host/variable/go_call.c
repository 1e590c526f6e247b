#include "host/variable/go_call.h"

#include <dwarf.h>
#include <string.h>

#include "host/binary/go_table.h"
#include "host/probe/exits.h"
#include "host/probe/go_runtime.h"
#include "host/type/types.h"
#include "host/variable/location.h"

#define MAX_PARAMETERS 256 /* It bounds the work on a damaged file. */
#define NOT_DESCRIBED UINT64_MAX

/* What Go's table of functions, which needs no DWARF, tells of the site's. */
struct go_code {
	bool is_go;
	bool has_usual_convention; /* Assembly may follow the older one, and so may a wrapper. */
	bool uses_registers;
	uint64_t argument_size;
};

static struct go_code examine_code(const struct site_frame *frame)
{
	const struct probed_file *file = frame->file;
	struct go_code code = { 0 };
	struct go_table *table;
	struct error ignored;
	if (!go_table_open(file->binary, &table, &ignored))
		return (struct go_code){ .is_go = true };
	struct go_function function, allocator;
	code.is_go = go_function_at(table, frame->site->address, &function);
	if (code.is_go && go_function_named(table, "runtime.stackalloc", &allocator)) {
		/* It has a word of argument and two of result. It has room for all three, or uses registers.
		 */
		code.uses_registers = allocator.argument_size < 3U * file->arch->word_size;
		code.argument_size = function.argument_size;
		const struct symbol *symbol = symbol_table_find(&file->symbols, function.entry);
		bool may_be_older = go_is_assembly(table, &function) ||
		                    (symbol && strstr(symbol->name, ".abi0")) ||
		                    (go_is_generated(table, &function) && !frame->function.addr);
		code.has_usual_convention =
			!code.uses_registers || (!may_be_older && file->arch->calling->go.integer_count);
	}
	go_table_close(table);
	return code;
}

bool go_is_result(Dwarf_Die *parameter)
{
	return dwarf_tag(parameter) == DW_TAG_formal_parameter &&
	       die_flag(parameter, DW_AT_variable_parameter);
}

/* Some releases list a result twice. */
static die_list list_parameters(const struct site_frame *frame, bool wants_results)
{
	die_list list = { 0 };
	Dwarf_Die function = frame->function;
	die_for_each_child(child, &function) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter || go_is_result(&child) != wants_results)
			continue;
		const char *name = dwarf_diename(&child) ?: "_";
		bool is_repeated = false;
		vec_for_each(earlier, &list)
			is_repeated |= strcmp(name, "_") != 0 && !strcmp(name, dwarf_diename(earlier) ?: "_");
		if (!is_repeated && list.count < MAX_PARAMETERS)
			vec_push(&list, child);
	}
	return list;
}

die_list go_results(const struct site_frame *frame)
{
	return list_parameters(frame, true);
}

/* The next free places. */
struct go_places {
	const struct site_frame *frame;
	struct go_registers registers; /* None where everything goes on the stack. */
	unsigned integers, floats;
	uint64_t stack, spill;
	unsigned visits;
};

static struct go_places first_places(const struct site_frame *frame, const struct go_code *code)
{
	struct go_places places = { .frame = frame };
	if (code->uses_registers)
		places.registers = frame->file->arch->calling->go;
	return places;
}

static uint64_t round_up(uint64_t size, uint64_t alignment)
{
	return (size + alignment - 1) / alignment * alignment;
}

static bool is_complex(struct type type)
{
	return type.class == TYPE_OTHER && dwarf_tag(&type.die) == DW_TAG_base_type;
}

static uint64_t alignment_of(struct go_places *places, struct type type, unsigned depth)
{
	uint64_t alignment = 1, word = places->frame->file->arch->word_size;
	if (depth > MAX_TYPE_NESTING || ++places->visits > MAX_MEMBER_VISITS)
		return word;
	if (type.class == TYPE_ARRAY)
		return alignment_of(places, type_inner(type), depth + 1);
	if (type.class != TYPE_STRUCT)
		return MAX_OF(MIN_OF(is_complex(type) ? type.size / 2 : type.size, word), 1);
	die_for_each_child(child, &type.die) {
		struct member member;
		uint64_t own =
			member_read(&child, &member) ? alignment_of(places, member.type, depth + 1) : 1;
		alignment = MAX_OF(alignment, own);
	}
	return alignment;
}

/* Pieces have no offsets, so padding becomes a piece too. */
static void add_piece(struct object *object, uint64_t offset, uint64_t size, struct formula contents)
{
	uint64_t end = 0;
	for (size_t i = 0; i < object->piece_count; i++)
		end += object->pieces[i].size;
	if (offset < end || object->piece_count + (offset > end) >= MAX_PIECES)
		return;
	if (offset > end)
		object->pieces[object->piece_count++] =
			(struct piece){ .size = offset - end,
			                .formula = formula_missing(MARKER_OPTIMIZED_OUT) };
	object->pieces[object->piece_count++] = (struct piece){ .size = size, .formula = contents };
}

/* Each number, however deep in the type, takes a register. False if one finds none. */
static bool take_registers(struct go_places *places, struct type type, uint64_t offset, unsigned depth,
                           struct object *object)
{
	if (depth > MAX_TYPE_NESTING || ++places->visits > MAX_MEMBER_VISITS)
		return false;
	if (type.class == TYPE_ARRAY) {
		uint64_t count = type_element_count(type);
		return !count ||
		       (count == 1 && take_registers(places, type_inner(type), offset, depth + 1, object));
	}
	if (type.class == TYPE_STRUCT) {
		die_for_each_child(child, &type.die) {
			struct member member;
			if (member_read(&child, &member) &&
			    !take_registers(places, member.type, offset + member.offset, depth + 1, object))
				return false;
		}
		return true;
	}
	if (type.class == TYPE_FLOAT || is_complex(type)) {
		places->floats += is_complex(type) ? 2 : 1;
		add_piece(object, offset, type.size, formula_missing(MARKER_FLOAT_REGISTER));
		return places->floats <= places->registers.float_count;
	}
	if (places->integers >= places->registers.integer_count)
		return false;
	unsigned reg = places->registers.integers[places->integers++];
	add_piece(object, offset, type.size, formula_register(places->frame->file, reg, 0));
	return true;
}

/* Above the return address; or with a link register, above a word that is kept for it. */
static struct object object_on_stack(const struct site_frame *frame, uint64_t offset)
{
	const struct arch *arch = frame->file->arch;
	return object_at(
		formula_register(frame->file, arch->calling->stack_pointer, arch->word_size + offset));
}

static struct object place(struct go_places *places, struct type type)
{
	struct go_places before = *places;
	struct object object = { 0 };
	places->visits = 0;
	uint64_t alignment = alignment_of(places, type, 0);
	if (type.size && take_registers(places, type, 0, 0, &object) && object.piece_count) {
		places->spill = round_up(places->spill, alignment) + type.size;
		return object;
	}
	*places = before;
	uint64_t offset = round_up(places->stack, alignment);
	places->stack = offset + type.size;
	return object_on_stack(places->frame, offset);
}

static void place_all(struct go_places *places, const die_list *parameters)
{
	vec_for_each(parameter, parameters)
		place(places, type_of(parameter));
	places->stack = round_up(places->stack, places->frame->file->arch->word_size);
}

/* Where the results start. The spill space is the arguments' alone. */
static struct go_places places_after(struct go_places places, const die_list *arguments)
{
	place_all(&places, arguments);
	places.integers = places.floats = 0;
	return places;
}

/* Whether the arguments from `first` on, and the results, fill just what the table leaves after `places`. */
static bool rest_adds_up(const struct go_code *code, struct go_places places, const die_list *arguments,
                         size_t first)
{
	die_list results = go_results(places.frame);
	unsigned word = places.frame->file->arch->word_size;
	places = places_after(places,
	                      &(die_list){ arguments->items + first, .count = arguments->count - first });
	uint64_t spill = round_up(places.spill, word);
	place_all(&places, &results);
	vec_free(&results);
	return places.stack + spill == round_up(code->argument_size, word);
}

/* DWARF leaves out a nameless parameter, and a generic function's dictionary. The table's size does not. */
static bool lists_all(const struct site_frame *frame, const struct go_code *code)
{
	die_list arguments = list_parameters(frame, false);
	bool adds_up = rest_adds_up(code, first_places(frame, code), &arguments, 0);
	vec_free(&arguments);
	return adds_up;
}

/* If only one word of a variable is ever used, its list has the place of that word, as if of the whole. */
static bool may_be_listed_by_one_word(const struct site_frame *frame, Dwarf_Die *variable)
{
	struct type type = type_of(variable);
	return type.size > frame->file->arch->word_size && type.class != TYPE_FLOAT;
}

/* Where DWARF says that a parameter starts, at the function's entry. */
struct described_start {
	uint64_t integer; /* Among the convention's registers. */
	uint64_t stack;
	bool is_in_float;
	bool may_be_inside; /* It may be where a later word of it is. */
};

static struct described_start described_start(const struct go_places *places, Dwarf_Die *parameter)
{
	const struct site_frame *frame = places->frame;
	const struct calling_convention *calling = frame->file->arch->calling;
	struct described_start start = { NOT_DESCRIBED, NOT_DESCRIBED, false, false };
	Dwarf_Attribute attribute;
	Dwarf_Op slot, *ops = &slot;
	size_t count = 0;
	if (!dwarf_attr(parameter, DW_AT_location, &attribute))
		return start;
	if (!location_is_go_slot(&attribute, &slot) &&
	    (dwarf_getlocation_addr(&attribute, frame->entry, &ops, &count, 1) != 1 || !count))
		return start;
	unsigned reg;
	start.may_be_inside = count == 1 && may_be_listed_by_one_word(frame, parameter);
	if (ops->atom == DW_OP_fbreg || ops->atom == DW_OP_call_frame_cfa) {
		uint64_t from_cfa = ops->atom == DW_OP_fbreg ? ops->number : 0;
		uint64_t offset = from_cfa + calling->pushed_by_call - frame->file->arch->word_size;
		start.stack = offset <= INT32_MAX ? offset : NOT_DESCRIBED;
	} else if (op_names_register(ops, &reg)) {
		start.is_in_float =
			reg >= calling->first_float_register && reg <= calling->last_float_register;
		for (unsigned i = 0; i < places->registers.integer_count; i++)
			if (places->registers.integers[i] == reg)
				start.integer = i;
	}
	return start;
}

/*
 * The convention and DWARF must agree on where the parameter starts. DWARF alone will not do: its pieces
 * leave out padding, and it may name a slot that is yet to be filled. It does tell how far to skip for
 * parameters that it leaves out.
 */
static struct object place_and_confirm(struct go_places *places, Dwarf_Die *parameter, bool may_skip,
                                       bool *is_confirmed)
{
	struct described_start start = described_start(places, parameter);
	if (may_skip && start.may_be_inside)
		start = (struct described_start){ NOT_DESCRIBED, NOT_DESCRIBED, false, false };
	if (may_skip && start.integer != NOT_DESCRIBED && start.integer > places->integers)
		places->integers = (unsigned)start.integer;
	struct go_places before = *places;
	struct type type = type_of(parameter);
	struct object object = place(places, type);
	if (!object.pieces[0].is_in_memory) {
		bool is_all_floats = places->integers == before.integers;
		*is_confirmed =
			start.integer == before.integers || is_all_floats || (start.is_in_float && !may_skip);
		return object;
	}
	if (may_skip && start.stack != NOT_DESCRIBED && start.stack > places->stack - type.size) {
		places->stack = start.stack + type.size;
		object = object_on_stack(places->frame, start.stack);
	}
	/* If the sizes add up, what DWARF leaves out lies in padding, and moves nothing that is aligned to a
	 * word. */
	bool needs_no_description = !may_skip && !places->registers.integer_count &&
	                            start.stack == NOT_DESCRIBED &&
	                            alignment_of(places, type, 0) == places->frame->file->arch->word_size;
	uint64_t distance = start.stack - (places->stack - type.size);
	*is_confirmed = !distance || (start.may_be_inside && distance < type.size) || needs_no_description;
	return object;
}

static struct object locate_argument(const struct site_frame *frame, const struct go_code *code,
                                     Dwarf_Die *wanted)
{
	die_list arguments = list_parameters(frame, false);
	struct go_places places = first_places(frame, code);
	bool may_skip = true;
	struct object found = object_missing(MARKER_CONVENTION);
	vec_for_each(argument, &arguments) {
		/* In registers, a skipped one has room in the table's size that `places` lacks. */
		if (argument == arguments.items || !code->uses_registers)
			may_skip &=
				!rest_adds_up(code, places, &arguments, (size_t)(argument - arguments.items));
		bool is_confirmed;
		struct object object = place_and_confirm(&places, argument, may_skip, &is_confirmed);
		if (argument->addr == wanted->addr && is_confirmed)
			found = object;
	}
	vec_free(&arguments);
	return found;
}

/* How far the stack pointer is below its value at the entry, if that is the same at each exit's probe. */
static bool find_frame_size_at_exits(const struct site_frame *frame, uint64_t *size)
{
	AUTO_EXITS struct function_exits exits = { 0 };
	struct error ignored;
	/* It only fills the file's caches. */
	if (!exits_find((struct probed_file *)frame->file, frame->site, true, &exits, &ignored) ||
	    !exits.list.count)
		return false;
	*size = exits.list.items[0].frame_size;
	vec_for_each(exit, &exits.list)
		if (exit->frame_size != *size)
			return false;
	return true;
}

static struct object locate_result(const struct site_frame *frame, const struct go_code *code,
                                   Dwarf_Die *wanted)
{
	die_list arguments = list_parameters(frame, false), results = go_results(frame);
	struct go_places places = places_after(first_places(frame, code), &arguments);
	struct object found = object_missing(MARKER_RESULT_UNKNOWN);
	vec_for_each(result, &results) {
		struct object object = place(&places, type_of(result));
		if (result->addr == wanted->addr)
			found = object;
	}
	vec_free(&arguments);
	vec_free(&results);
	if (!found.pieces[0].is_in_memory)
		return found;
	uint64_t frame_size;
	if (!lists_all(frame, code) || !find_frame_size_at_exits(frame, &frame_size))
		return object_missing(MARKER_RESULT_UNKNOWN);
	found.pieces[0].formula.addend += frame_size;
	return found;
}

static bool starts_statement(const struct site_frame *frame)
{
	Dwarf_Die unit = frame->unit;
	Dwarf_Line *row = dwarf_getsrc_die(&unit, frame->site->address);
	Dwarf_Addr address;
	bool is_statement;
	return row && dwarf_lineaddr(row, &address) == 0 && address == frame->site->address &&
	       dwarf_linebeginstatement(row, &is_statement) == 0 && is_statement;
}

/* A parameter whose address is kept is copied to the heap. Then "&NAME" points at it, and its slot is stale.
 */
static bool has_moved_to_heap(const struct site_frame *frame, Dwarf_Die *variable)
{
	const char *name = dwarf_diename(variable) ?: "";
	Dwarf_Die function = frame->function;
	die_for_each_child(child, &function) {
		const char *other = dwarf_diename(&child);
		if (other && *other == '&' && !strcmp(other + 1, name))
			return true;
	}
	return false;
}

static struct object locate_in_body(const struct site_frame *frame, Dwarf_Die *variable)
{
	struct variable_location location = location_of(frame, variable, false);
	struct object object = location.object;
	if (object_marker(&object))
		return object;
	if (has_moved_to_heap(frame, variable))
		return object_missing(MARKER_OPTIMIZED_OUT);
	/*
	 * Within a statement, a list may still name a register that has been overwritten. On the way to
	 * morestack it repeats the places of the code before, which has not run.
	 */
	if (location.is_listed &&
	    (!starts_statement(frame) || go_calls_morestack(frame->file, frame->site->address)))
		return object_missing(MARKER_MID_STATEMENT);
	bool is_argument = dwarf_tag(variable) == DW_TAG_formal_parameter && !go_is_result(variable);
	if (!location.is_listed && !is_argument && frame_precedes_declaration(frame, variable))
		return object_missing(MARKER_NOT_LIVE);
	uint64_t size = 0;
	for (size_t i = 0; i < object.piece_count; i++)
		size += object.pieces[i].size;
	if (location.is_listed && size == UINT64_MAX && may_be_listed_by_one_word(frame, variable))
		return object_missing(MARKER_OPTIMIZED_OUT);
	bool lacks_padding = size != UINT64_MAX && size != type_of(variable).size;
	return lacks_padding ? object_missing(MARKER_COMPUTED) : object;
}

struct object go_locate(const struct site_frame *frame, Dwarf_Die *variable)
{
	const struct probe_site *site = frame->site;
	bool is_called = frame->is_at_entry && site->scope.addr == frame->function.addr;
	bool is_result = go_is_result(variable);
	if (site->is_return && !is_result)
		return object_missing(MARKER_RETURNED);
	if (!site->is_return && (is_called || site->is_inlined) &&
	    (is_result || dwarf_tag(variable) != DW_TAG_formal_parameter))
		return object_missing(MARKER_NOT_LIVE);
	if (!site->is_return && !is_called)
		return locate_in_body(frame, variable);
	struct go_code code = examine_code(frame);
	if (!code.has_usual_convention)
		return object_missing(MARKER_CONVENTION);
	return is_result ? locate_result(frame, &code, variable) : locate_argument(frame, &code, variable);
}

bool go_argument_word(const struct site_frame *frame, size_t index, struct object *out)
{
	struct go_code code = examine_code(frame);
	struct go_places places = first_places(frame, &code);
	struct type word = { .class = TYPE_POINTER, .size = frame->file->arch->word_size };
	for (size_t i = 0; i <= index; i++)
		*out = place(&places, word);
	if (!code.has_usual_convention || frame->site->is_inlined)
		*out = object_missing(MARKER_CONVENTION);
	return code.is_go;
}

bool go_result_word(const struct site_frame *frame, struct object *out)
{
	struct go_code code = examine_code(frame);
	*out = object_missing(MARKER_RESULT_UNKNOWN);
	if (code.has_usual_convention && code.uses_registers)
		*out = object_holding(
			formula_register(frame->file, frame->file->arch->calling->go.integers[0], 0));
	return code.is_go;
}
