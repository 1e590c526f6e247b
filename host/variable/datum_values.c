/* Turns a datum into the values that a probe reads. */
#include <assert.h>
#include <dwarf.h>

#include "host/variable/datum.h"

#define MAX_STRUCT_DEPTH 8
#define MAX_VALUES 1024 /* Far past what the kernel takes. It bounds the work on a hostile type. */
#define MAX_LISTED 4    /* Of elements that are not numbers, each of which takes several fetches. */
#define MAX_SHOWN_WORDS 32

/* Where in an argument's value the work stands. */
struct nesting {
	unsigned depth;
	bool is_in_list;
	unsigned *values_left;
};

static void add_enumerators(struct type type, struct probe_value *value)
{
	if (type.class == TYPE_BOOL) {
		vec_push(&value->enumerators, (struct enumerator){ must_strdup("false"), 0 });
		vec_push(&value->enumerators, (struct enumerator){ must_strdup("true"), 1 });
	}
	if (type.class != TYPE_ENUM)
		return;
	die_for_each_child(child, &type.die) {
		const char *name = dwarf_diename(&child);
		uint64_t number;
		if (!name || !die_number(&child, DW_AT_const_value, &number))
			continue;
		number = bits_extend(number, 8 * (unsigned)type.size, value->kind == VALUE_SIGNED);
		vec_push(&value->enumerators, (struct enumerator){ must_strdup(name), number });
	}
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
	bool is_in_place =
		datum->is_untyped || datum->type.class == TYPE_ARRAY || datum->type.class == TYPE_STRUCT;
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
	if (bits > 64 || (!cast->bits && !type_is_number(type)) ||
	    (type.class == TYPE_FLOAT && !cast->is_given && bits < 32))
		return object_marker(&datum->object) ? object_marker(&datum->object) : MARKER_TYPE;
	value->kind = cast->is_given ? cast->kind : kind_of(type);
	/* A wider type adds no bits, and no sign. */
	if (cast->bits > own_bits && value->kind == VALUE_SIGNED && !type_is_signed(type))
		value->kind = VALUE_UNSIGNED;
	if (!cast->is_given)
		add_enumerators(type, value);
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
	if (!count || !type_is_number(first.type) || first.type.size > 8)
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
	                   : type_is_indexable(datum->type) && type_inner(datum->type).is_char)
		return read_string(file, datum, value);
	if (datum->type.class == TYPE_ARRAY)
		return read_array(file, datum, cast, value);
	return read_number(file, datum, cast, value);
}

/* From here on, each returns a value with no name. */

static struct probe_value plain_value(const struct probed_file *file, const struct datum *datum,
                                      const struct cast *cast)
{
	struct probe_value value = { 0 };
	const char *marker = read_value(file, datum, cast, &value);
	if (marker)
		value_give_up(&value, marker);
	return value;
}

static bool wants_text(const struct value_request *request)
{
	return request->is_compared || (request->cast.is_given && request->cast.kind == VALUE_STRING);
}

static struct probe_value buffer_of(const struct value_request *request, const struct sequence *sequence,
                                    const struct run *run)
{
	struct sequence_window window = { .stride = sequence->is_bits ? 0 : sequence->element.size,
		                          .is_text = wants_text(request) ||
		                                     (sequence->is_text && !request->cast.is_given),
		                          .is_exact = request->is_compared };
	if (window.is_text && window.stride != 1)
		return value_missing(MARKER_TYPE);
	if (request->is_compared)
		window.element_count = request->compared_length;
	else if (window.is_text)
		window.element_count = MAX_WINDOW;
	else
		window.element_count = window.stride < 4 ? MAX_ARRAY_ELEMENTS : MAX_SHOWN_WORDS;
	struct datum zero = { .object = object_holding(formula_constant(0)),
		              .type = sequence->element,
		              .bit_count = sequence->is_bits };
	struct probe_value element = { 0 };
	const char *marker = read_number(request->file, &zero,
	                                 window.is_text ? &(struct cast){ 0 } : &request->cast, &element);
	if (marker)
		value_give_up(&element, marker);
	return value_buffer(request->file, run, element, window);
}

static struct probe_value single_value(const struct value_request *request, const struct datum *datum,
                                       struct nesting nesting);

/* A list in a list shows only whether it is empty, since a type may hold lists of itself. */
static struct probe_value list_of(const struct value_request *request, const struct sequence *sequence,
                                  struct nesting nesting)
{
	struct probe_value length = value_of_count(&sequence->run.length);
	if (length.marker)
		return length;
	struct probe_value list = { .kind = VALUE_LIST };
	vec_push(&list.operands, length);
	uint64_t count = nesting.is_in_list ? 0 : MIN_OF(sequence->run.capacity ?: MAX_LISTED, MAX_LISTED);
	nesting.is_in_list = true;
	for (uint64_t i = 0; i < count; i++) {
		struct datum element = datum_element(request->file, sequence, i);
		vec_push(&list.operands, single_value(request, &element, nesting));
	}
	return list;
}

static struct probe_value sequence_value(const struct value_request *request, const struct sequence *sequence,
                                         struct nesting nesting)
{
	struct type element = sequence->element;
	bool is_whole_read = element.size == 1 || element.size == 2 || element.size == 4 || element.size == 8;
	if (!type_is_number(element) || !is_whole_read)
		return list_of(request, sequence, nesting);
	struct probe_value value = buffer_of(request, sequence, &sequence->run);
	if (!sequence->has_short_form)
		return value;
	return value_choice(sequence->is_long, 0, value, buffer_of(request, sequence, &sequence->short_run));
}

/* An array that is not in memory has at most a few elements, each in a register or part of one. */
static struct probe_value scattered_array(const struct value_request *request, const struct datum *array,
                                          uint64_t length, struct nesting nesting)
{
	struct probe_value list = { .kind = VALUE_LIST };
	vec_push(&list.operands, value_constant(length));
	struct type type = type_inner(array->type);
	for (uint64_t i = 0; i < MIN_OF(length, MAX_PIECES); i++) {
		struct datum element = { .object = array->object, .type = type };
		element.object.offset += i * type.size;
		vec_push(&list.operands, single_value(request, &element, nesting));
	}
	return list;
}

static struct probe_value library_value(const struct value_request *request, const struct datum *datum,
                                        const struct library_type *library, struct nesting nesting)
{
	const struct probed_file *file = request->file;
	struct datum inner = datum_inner(file, datum, library);
	if (library->kind == LIBRARY_POINTER) {
		inner.text_end = TEXT_END_UNKNOWN;
		return single_value(request, &inner, nesting);
	}
	if (library->kind == LIBRARY_OPTIONAL)
		return value_choice(number_in(file, datum->object, library->length, 0, 8), 0,
		                    single_value(request, &inner, nesting),
		                    (struct probe_value){ .kind = VALUE_ABSENT, .marker = "nullopt" });
	struct sequence sequence = sequence_of(file, &datum->object, library);
	if (library->kind == LIBRARY_SEQUENCE)
		return sequence_value(request, &sequence, nesting);
	if (!library->length || (sequence.run.start.marker && !sequence.element.is_char))
		return scattered_array(request, &inner, library->length, nesting);
	if (sequence.element.is_char || (type_is_number(sequence.element) && kernel_fetches_arrays(file)))
		return single_value(request, &inner, nesting);
	return sequence_value(request, &sequence, nesting);
}

/* For TYPE[LENGTH], and for a view's pointer in a condition. */
static struct probe_value counted_value(const struct value_request *request, const struct datum *datum,
                                        struct probe_value length)
{
	const struct cast *cast = &request->cast;
	struct sequence sequence = {
		.element = { .class = cast->kind == VALUE_SIGNED ? TYPE_SIGNED : TYPE_UNSIGNED,
		             .size = cast->bits ? cast->bits / 8 : 1 },
		.run = { .start = start_of(request->file, datum), .length = { .number = length } },
	};
	sequence.run.start.is_safe_address = false;
	if (datum->type.class == TYPE_ARRAY && type_element_count(datum->type) > 1)
		sequence.run.capacity = datum->type.size / sequence.element.size;
	if (cast->element_count)
		sequence.run.capacity = cast->element_count;
	return buffer_of(request, &sequence, &sequence.run);
}

static struct probe_value compared_value(const struct value_request *request, const struct datum *datum)
{
	const struct probed_file *file = request->file;
	if (!request->cast.is_given && datum->text_end == TEXT_HAS_LENGTH) {
		uint64_t offset = datum->length_offset - datum->object.offset;
		return counted_value(request, datum,
		                     number_in(file, datum->object, offset, 0, 8 * datum->length_size));
	}
	if (!datum_is_address(file, datum))
		return plain_value(file, datum, &(struct cast){ 0 });
	struct probe_value value = plain_value(file, datum, &(struct cast){ .is_given = true, VALUE_STRING });
	struct value_request with_nul = *request;
	with_nul.compared_length++;
	if (!value.marker)
		vec_push(&value.operands,
		         counted_value(&with_nul, datum, value_constant(with_nul.compared_length)));
	return value;
}

static struct library_type library_type_for(const struct value_request *request, const struct datum *datum)
{
	if (request->cast.is_raw || request->cast.element_count || request->length)
		return (struct library_type){ 0 };
	return library_type_of(request->file, datum->type);
}

static void add_values(const struct value_request *request, const struct datum *datum, const char *name,
                       struct nesting nesting, value_list *values);

static member_list members_to_show(const struct value_request *request, const struct datum *datum,
                                   struct nesting nesting)
{
	member_list members = { 0 };
	if (datum->type.class == TYPE_STRUCT && !request->cast.is_given && nesting.depth < MAX_STRUCT_DEPTH &&
	    !object_marker(&datum->object) && library_type_for(request, datum).kind == LIBRARY_NONE)
		type_members(request->file, datum->type, &members);
	return members;
}

/* `name` is NULL for the members of a record. */
static void add_members(const struct value_request *request, const struct datum *datum,
                        const member_list *members, const char *name, struct nesting nesting,
                        value_list *values)
{
	nesting.depth++;
	for (size_t i = 0; i < members->count && *nesting.values_left; i++) {
		struct member member = members->items[i];
		if (member.type.class == TYPE_REFERENCE) /* Following it could go round for ever. */
			member.type.class = TYPE_POINTER;
		struct datum inner = datum_member(request->file, datum, &member);
		/* Only the program knows which member it last stored. */
		if (member.is_in_union)
			inner = (struct datum){ .object = object_missing(MARKER_UNION) };
		AUTO_FREE char *path =
			name ? must_asprintf("%s.%s", name, member.name) : must_strdup(member.name);
		add_values(request, &inner, path, nesting, values);
	}
}

static struct probe_value single_value(const struct value_request *request, const struct datum *datum,
                                       struct nesting nesting)
{
	if (!*nesting.values_left || nesting.depth > MAX_STRUCT_DEPTH)
		return value_missing(MARKER_TOO_MANY);
	--*nesting.values_left;
	struct library_type library = library_type_for(request, datum);
	if (library.kind != LIBRARY_NONE && object_marker(&datum->object))
		return value_missing(object_marker(&datum->object));
	if (library.kind != LIBRARY_NONE) {
		nesting.depth++;
		return library_value(request, datum, &library, nesting);
	}
	if (request->length)
		return counted_value(request, datum, *request->length);
	if (request->cast.element_count && wants_text(request))
		return counted_value(request, datum, value_constant(request->cast.element_count));
	if (request->is_compared)
		return compared_value(request, datum);
	member_list members = members_to_show(request, datum, nesting);
	if (!members.count)
		return plain_value(request->file, datum, &request->cast);
	struct probe_value record = { .kind = VALUE_RECORD };
	add_members(request, datum, &members, NULL, nesting, &record.operands);
	vec_free(&members);
	return record;
}

static void add_values(const struct value_request *request, const struct datum *datum, const char *name,
                       struct nesting nesting, value_list *values)
{
	member_list members = members_to_show(request, datum, nesting);
	add_members(request, datum, &members, name, nesting, values);
	if (!members.count) {
		struct probe_value value = single_value(request, datum, nesting);
		value.name = must_strdup(name);
		vec_push(values, value);
	}
	vec_free(&members);
}

bool datum_add_values(const struct value_request *request, struct datum datum, const char *name,
                      value_list *values, struct error *err)
{
	const struct probed_file *file = request->file;
	const struct cast *cast = &request->cast;
	struct library_type library = library_type_of(file, datum.type);
	bool is_counted = cast->element_count || request->length;
	if (is_counted && library.kind == LIBRARY_POINTER)
		datum = datum_inner(file, &datum, &library);
	if (datum.is_untyped && cast->bits)
		datum.type = (struct type){ .class = cast->kind == VALUE_SIGNED ? TYPE_SIGNED : TYPE_UNSIGNED,
			                    .size = cast->bits / 8 };
	bool has_start = datum.is_untyped || datum_is_address(file, &datum);
	if (is_counted)
		has_start |= datum.type.class == TYPE_STRUCT &&
		             (library.kind != LIBRARY_SEQUENCE || (cast->bits && !request->length));
	else
		has_start |= library.kind != LIBRARY_NONE;
	if ((is_counted || cast->kind == VALUE_STRING) && !has_start && !object_marker(&datum.object))
		return spec_error(err, cast->span, false,
		                  "this type needs a pointer or an array, and %s is neither", name);
	unsigned values_left = MAX_VALUES;
	add_values(request, &datum, name, (struct nesting){ .values_left = &values_left }, values);
	return true;
}

bool datum_add_method(const struct probed_file *file, const struct datum *datum,
                      const struct expression *expression, const char *name, value_list *values,
                      struct error *err)
{
	struct library_type library = library_type_of(file, datum->type);
	struct probe_value value;
	if (expression->cast.span.length)
		return spec_error(err, expression->cast.span, true, "the result of a method takes no type");
	if (expression->method == METHOD_HAS_VALUE) {
		if (library.kind != LIBRARY_OPTIONAL)
			return spec_error(err, expression->method_span, false,
			                  "what comes before this is not an optional");
		value = number_in(file, datum->object, library.length, 0, 8);
		add_enumerators((struct type){ .class = TYPE_BOOL }, &value);
	} else {
		if (library.kind != LIBRARY_SEQUENCE && library.kind != LIBRARY_ARRAY)
			return spec_error(
				err, expression->method_span, false,
				"what comes before this is not a string or a container that a probe can read");
		struct sequence sequence = sequence_of(file, &datum->object, &library);
		value = value_of_count(&sequence.run.length);
		if (sequence.has_short_form)
			value = value_choice(sequence.is_long, 0, value, sequence.short_run.length.number);
	}
	value.name = must_strdup(name);
	vec_push(values, value);
	return true;
}
