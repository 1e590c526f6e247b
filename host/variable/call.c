#include "host/variable/call.h"

#include <assert.h>
#include <dwarf.h>
#include <string.h>

#include "host/type/passing.h"
#include "host/variable/go_call.h"
#include "host/variable/location.h"
#include "host/variable/parameters.h"

#define MAX_PARAMETERS 64
#define LARGER_THAN_REGISTERS 128

struct signature {
	size_t count;
	bool leaves_some_out; /* Of those that the source declares. */
	Dwarf_Die parameters[MAX_PARAMETERS];
	struct passed_type types[MAX_PARAMETERS];
	struct passed_at places[MAX_PARAMETERS];
};

static bool is_cplusplus(int language)
{
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static bool is_c(int language)
{
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* With link-time optimization, the unit that tells the language is the one that declares the function. */
static int language_of(Dwarf_Die function)
{
	Dwarf_Die origin, unit;
	/* The partial units that dwz makes have no language. */
	if (die_follow(&function, DW_AT_abstract_origin, &origin) &&
	    dwarf_diecu(&origin, &unit, NULL, NULL) && dwarf_tag(&unit) != DW_TAG_partial_unit)
		function = origin;
	return dwarf_diecu(&function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

static bool declares_known_convention(const struct site_frame *frame)
{
	Dwarf_Die function = frame->function;
	uint64_t convention = DW_CC_normal;
	die_number(&function, DW_AT_calling_convention, &convention);
	int language = language_of(function);
	return (convention == DW_CC_normal || convention == frame->calling->dwarf_code) &&
	       (is_c(language) || is_cplusplus(language));
}

static const struct symbol *symbol_of(const struct site_frame *frame)
{
	const struct symbol *symbol = symbol_table_find(&frame->file->symbols, frame->site->address);
	return symbol && symbol->start == frame->site->address ? symbol : NULL;
}

/* A clone has a suffix, such as .isra.0. A version, after an @, may hold dots too. */
static const char *clone_suffix(const struct symbol *symbol)
{
	const char *suffix = symbol->name + strcspn(symbol->name, ".@");
	return *suffix == '.' ? suffix : "";
}

static void list_parameters(Dwarf_Die function, struct signature *signature)
{
	parameter_list parameters = parameters_of(function);
	signature->count = MIN_OF(parameters.count, (size_t)MAX_PARAMETERS);
	for (size_t i = 0; i < signature->count; i++) {
		signature->parameters[i] = parameters.items[i].die;
		signature->leaves_some_out |= parameters.items[i].is_left_out;
	}
	vec_free(&parameters);
}

static struct passed_type word_of(const struct site_frame *frame)
{
	return (struct passed_type){ .class = PASSED_INTEGER, .size = frame->file->arch->word_size };
}

/* A class that cannot be copied bit by bit is returned as one that is too large for registers is. */
static struct passed_type as_returned(const struct site_frame *frame, struct type result)
{
	if (type_is_passed_by_address(frame->file, result))
		return (struct passed_type){ .class = PASSED_AGGREGATE, .size = LARGER_THAN_REGISTERS };
	return type_as_passed(frame->file, result);
}

static void read_signature(const struct site_frame *frame, struct signature *signature)
{
	Dwarf_Die function = frame->function;
	bool promotes_floats = is_c(language_of(function)) && !die_flag(&function, DW_AT_prototyped);
	list_parameters(function, signature);
	for (size_t i = 0; i < signature->count; i++) {
		struct type type = type_of(&signature->parameters[i]);
		if (type_is_passed_by_address(frame->file, type))
			signature->types[i] = word_of(frame);
		else if (type.class != TYPE_VOID &&
		         !(promotes_floats && type.class == TYPE_FLOAT && type.size == 4))
			signature->types[i] = type_as_passed(frame->file, type);
	}
	/* However a class is copied, a function that returns one is given an address for it or is not. */
	struct type result = type_of(&function);
	struct passed_type passed_result = as_returned(frame, result);
	if (result.class == TYPE_STRUCT &&
	    frame->calling->place_result((struct passed_type){ .class = PASSED_AGGREGATE, .size = 1 })
	            .by_reference)
		passed_result.class = PASSED_AGGREGATE;
	frame->calling->place_arguments(passed_result, signature->types, signature->count, signature->places);
	for (size_t i = 0; i < signature->count; i++)
		signature->places[i].by_reference |=
			type_is_passed_by_address(frame->file, type_of(&signature->parameters[i]));
}

/* gcc renames a function whose parameters or result it changes. clang does not, but changes only these. */
static bool is_optimized_local_of_clang(const struct site_frame *frame)
{
	const struct symbol *symbol = symbol_of(frame);
	return frame->base != FRAME_CFA && (!symbol || symbol->binding == STB_LOCAL) &&
	       frame_is_optimized(frame);
}

static bool keeps_signature(const struct site_frame *frame, struct signature *signature)
{
	const struct symbol *symbol = symbol_of(frame);
	if (!symbol || *clone_suffix(symbol) || !declares_known_convention(frame))
		return false;
	if (frame->base == FRAME_CFA)
		return true;
	if (signature->leaves_some_out)
		return false;
	if (symbol->binding != STB_LOCAL)
		return true;
	for (size_t i = 0; i < signature->count; i++) {
		struct variable_location location = location_of(frame, &signature->parameters[i], true);
		if (!location.is_described || location.is_listed || location.is_constant)
			return false;
	}
	return !is_optimized_local_of_clang(frame);
}

static struct object object_passed(const struct site_frame *frame, struct passed_at at,
                                   const char *if_unknown)
{
	const struct probed_file *file = frame->file;
	struct object object = { 0 };
	switch (at.where) {
	case PASSED_NOWHERE_KNOWN:
		return object_missing(if_unknown);
	case PASSED_IN_FLOAT_REGISTERS:
		return object_missing(MARKER_FLOAT_REGISTER);
	case PASSED_ON_STACK:
		object = object_at(formula_register(file, frame->calling->stack_pointer,
		                                    frame->calling->pushed_by_call + at.stack_offset));
		break;
	case PASSED_IN_REGISTERS:
		for (size_t i = 0; i < ARRAY_LEN(at.registers); i++)
			object.pieces[object.piece_count++] =
				(struct piece){ .size = file->arch->word_size,
				                .formula = formula_register(file, at.registers[i], 0) };
		break;
	}
	return at.by_reference ? object_at(object_pointer(file, &object)) : object;
}

static bool is_in_its_slot(const struct site_frame *frame, const struct object *described,
                           struct passed_at at)
{
	struct object passed = object_passed(frame, at, MARKER_PROLOGUE);
	struct formula a = object_address(described), b = object_address(&passed);
	return !a.marker && !b.marker && !a.fetch.depth && a.fetch.reg == b.fetch.reg && a.addend == b.addend;
}

/*
 * regparm and its kin put the first integers in registers, and so move every later argument down. So the
 * convention holds if some integer is where it says: by DWARF, or by what the code loads.
 */
static bool is_confirmed(const struct site_frame *frame, struct signature *signature)
{
	unsigned word_size = frame->file->arch->word_size;
	uint64_t last_word = UINT64_MAX;
	for (size_t i = 0; i < signature->count && signature->places[i].where == PASSED_ON_STACK; i++) {
		struct passed_type type = signature->types[i];
		struct variable_location location = location_of(frame, &signature->parameters[i], true);
		if (type.class == PASSED_INTEGER && type.size <= word_size &&
		    is_in_its_slot(frame, &location.object, signature->places[i]))
			return true;
		if (type.class != PASSED_FLOAT)
			last_word =
				signature->places[i].stack_offset + (type.size - 1) / word_size * word_size;
	}
	return last_word == UINT64_MAX || frame->calling->loads_argument(frame->code, last_word);
}

static struct passed_at place_by_convention(const struct site_frame *frame, Dwarf_Die *parameter)
{
	struct signature signature = { 0 };
	read_signature(frame, &signature);
	if (!keeps_signature(frame, &signature) ||
	    (frame->calling->loads_argument && !is_confirmed(frame, &signature)))
		return (struct passed_at){ 0 };
	for (size_t i = 0; i < signature.count; i++)
		if (signature.parameters[i].addr == parameter->addr)
			return signature.places[i];
	return (struct passed_at){ 0 };
}

struct object call_argument(const struct site_frame *frame, Dwarf_Die *parameter)
{
	struct variable_location location = location_of(frame, parameter, true);
	/* A caller need not pass what is never used. And gcc's lists are exact. */
	bool is_tracked = frame->producer.tracks_variables && !location.object.pieces[0].is_in_memory;
	bool is_exact =
		frame->base == FRAME_CFA && (location.is_listed || location.is_constant || is_tracked);
	bool may_be_passed = location.is_described || frame->has_lost_addresses;
	if (!may_be_passed || (is_exact && !object_marker(&location.object)))
		return location.object;
	struct passed_at at = place_by_convention(frame, parameter);
	if (at.where != PASSED_NOWHERE_KNOWN)
		return object_passed(frame, at, MARKER_PROLOGUE);
	/* clang may give the variable as a first statement such as n++ leaves it. */
	const struct piece *first = &location.object.pieces[0];
	if (!first->is_in_memory && first->formula.fetch.base == FROM_REGISTER && first->formula.addend)
		return object_missing(MARKER_OPTIMIZED_OUT);
	return location.object;
}

/* gcc on x86_32 gives an optimized local function its first arguments in registers, and keeps its name. */
static bool may_use_registers(const struct site_frame *frame, const struct symbol *symbol)
{
	if (!frame->calling->loads_argument)
		return false;
	if (!frame->function.addr)
		return symbol && symbol->binding == STB_LOCAL && !strcmp(symbol->name, frame->site->function);
	struct signature signature = { 0 };
	read_signature(frame, &signature);
	bool is_exported = symbol && symbol->binding != STB_LOCAL;
	if (is_exported && (!signature.count || signature.places[0].where != PASSED_ON_STACK))
		return false;
	return !is_confirmed(frame, &signature);
}

struct object call_word(const struct site_frame *frame, size_t index)
{
	assert(index < MAX_ARGUMENT_WORDS);
	struct object object;
	if (go_argument_word(frame, index, &object))
		return object;
	const struct symbol *symbol = symbol_of(frame);
	if (frame->site->is_inlined || (symbol && *clone_suffix(symbol)) ||
	    is_optimized_local_of_clang(frame) || may_use_registers(frame, symbol))
		return object_missing(MARKER_CONVENTION);
	struct passed_type types[MAX_ARGUMENT_WORDS];
	struct passed_at places[MAX_ARGUMENT_WORDS] = { 0 };
	for (size_t i = 0; i <= index; i++)
		types[i] = word_of(frame);
	frame->calling->place_arguments(word_of(frame), types, index + 1, places);
	object = object_passed(frame, places[index], MARKER_CONVENTION);
	object.piece_count = 1;
	return object;
}

struct object call_result(const struct site_frame *frame)
{
	struct object in_go;
	if (!frame->is_go && go_result_word(frame, &in_go))
		return in_go;
	struct passed_type type = word_of(frame);
	Dwarf_Die function = frame->function;
	if (function.addr && dwarf_hasattr_integrate(&function, DW_AT_type))
		type = as_returned(frame, type_of(&function));
	else if (function.addr && language_of(function) != DW_LANG_Mips_Assembler)
		type.class = PASSED_VOID;
	if (type.class == PASSED_VOID)
		return object_missing(MARKER_VOID);
	/* The compiler may drop a result that no caller needs, and DWARF still gives its type. */
	const struct symbol *symbol = symbol_of(frame);
	const char *suffix = symbol ? clone_suffix(symbol) : "";
	bool is_one_word = type.class == PASSED_INTEGER && type.size <= frame->file->arch->word_size;
	if (strstr(suffix, ".isra") || strstr(suffix, ".part") || is_optimized_local_of_clang(frame) ||
	    (function.addr && !is_one_word && !declares_known_convention(frame)))
		return object_missing(MARKER_RESULT_UNKNOWN);
	return object_passed(frame, frame->calling->place_result(type), MARKER_RESULT_UNKNOWN);
}
