#include "host/type/library.h"

#include <dwarf.h>
#include <string.h>

#define DW_AT_GO_KIND 0x2900 /* A reflect.Kind. */
#define GO_KIND_SLICE 23
#define GO_KIND_STRING 24

/* The type being recognized. */
struct subject {
	const struct probed_file *file;
	struct type type;
	uint64_t word;
};

struct member_search {
	const struct probed_file *file;
	const char *name;
	enum type_class class;
	unsigned visits, count, depth; /* The count is of those at the least depth. */
	struct member found;
};

static void search_members(struct member_search *search, struct member outer, unsigned depth)
{
	member_list members = { 0 };
	if (depth < MAX_TYPE_NESTING)
		type_members(search->file, outer.type, &members);
	for (size_t i = 0; i < members.count && ++search->visits < MAX_MEMBER_VISITS; i++) {
		struct member member = members.items[i];
		member.offset += outer.offset;
		if (member.is_in_virtual_base || member.bit_count)
			continue;
		bool is_wanted_class = search->class == TYPE_VOID || member.type.class == search->class;
		if (strcmp(member.name, search->name) != 0 || !is_wanted_class) {
			search_members(search, member, depth + 1);
		} else if (!search->count || depth < search->depth) {
			search->found = member;
			search->depth = depth;
			search->count = 1;
		} else if (depth == search->depth) {
			search->count++;
		}
	}
	vec_free(&members);
}

/* The outermost of its name, however deep: each release wraps them differently. TYPE_VOID is any class. */
static bool find(const struct subject *subject, const char *name, enum type_class class, struct member *out)
{
	struct member_search search = { .file = subject->file, .name = name, .class = class };
	search_members(&search, (struct member){ .type = subject->type }, 0);
	*out = search.found;
	return search.count == 1;
}

static bool find_word(const struct subject *subject, const char *name, uint64_t *offset)
{
	struct member member;
	bool found = find(subject, name, TYPE_UNSIGNED, &member) || find(subject, name, TYPE_SIGNED, &member);
	*offset = member.offset;
	return found && member.type.size == subject->word;
}

static bool find_data(const struct subject *subject, const char *name, struct library_type *out)
{
	struct member pointer;
	if (!find(subject, name, TYPE_POINTER, &pointer))
		return false;
	out->data = pointer.offset;
	out->inner = type_inner(pointer.type);
	return true;
}

static bool find_counted(const struct subject *subject, const char *data, const char *length,
                         struct library_type *out)
{
	return find_data(subject, data, out) && find_word(subject, length, &out->length);
}

static bool template_argument(struct type type, int tag, unsigned index, Dwarf_Die *out)
{
	die_for_each_child(child, &type.die) {
		if (dwarf_tag(&child) == tag && !index--) {
			*out = child;
			return true;
		}
	}
	return false;
}

static struct type type_argument(struct type type, unsigned index)
{
	Dwarf_Die argument = { 0 };
	template_argument(type, DW_TAG_template_type_parameter, index, &argument);
	return type_of(&argument);
}

static bool is_instance_of(struct type type, const char *template)
{
	const char *name = type.class == TYPE_STRUCT ? dwarf_diename(&type.die) : NULL;
	return name && strcspn(name, "<") == strlen(template) && !strncmp(name, template, strlen(template));
}

/* "" for std itself, or the name of the namespace in std that holds the type; NULL for any other place. */
static const char *namespace_in_std(struct type type)
{
	AUTO_FREE Dwarf_Die *scopes = NULL;
	int count = dwarf_getscopes_die(&type.die, &scopes);
	const char *inner = "";
	for (int i = 1; i < MIN_OF(count, 3) && dwarf_tag(&scopes[i]) == DW_TAG_namespace; i++) {
		const char *name = dwarf_diename(&scopes[i]) ?: "?";
		if (!strcmp(name, "std"))
			return inner;
		inner = name;
	}
	return NULL;
}

/* The alternate layout has the long form's members in the opposite order. */
static void lay_out_libcxx_string(uint64_t word, uint64_t start, bool is_alternate, struct library_type *out)
{
	uint64_t size = 3 * word, unit = out->inner.size;
	out->data = is_alternate ? start : start + 2 * word;
	out->length = start + word;
	if (is_alternate)
		out->short_form =
			(struct short_form){ .data = start, .byte = start + size - 1, .is_long_bit = 7 };
	else
		out->short_form = (struct short_form){ .data = start + unit, .byte = start, .length_bit = 1 };
	out->short_form.capacity = (size - 1) / unit;
}

static bool find_libcxx_string(const struct subject *subject, struct library_type *out)
{
	struct member long_form;
	if (!find(subject, "__l", TYPE_STRUCT, &long_form) || long_form.type.size != 3 * subject->word)
		return false;
	struct subject inside = { subject->file, long_form.type, subject->word };
	if (!find_counted(&inside, "__data_", "__size_", out) || out->length != subject->word ||
	    !out->inner.size || out->inner.size > subject->word)
		return false;
	lay_out_libcxx_string(subject->word, long_form.offset, out->data == 0, out);
	return true;
}

/* Before gcc 5, and with _GLIBCXX_USE_CXX11_ABI=0: a length, a capacity and a count come before the text. */
static void lay_out_shared_string(uint64_t word, struct library_type *out)
{
	out->length_form = LENGTH_BEFORE_DATA;
	out->length = 3 * word;
}

/* clang leaves out the members of a class that a library defines. Its namespace tells which ABI it has. */
static bool recognize_string_by_name(const struct subject *subject, struct library_type *out)
{
	Dwarf_Die die = subject->type.die;
	const char *space = namespace_in_std(subject->type);
	if (!space)
		return false;
	bool is_libcxx = !strcmp(space, "__1") || !strcmp(space, "__ndk1");
	const char *inner = is_libcxx ? space : "", *colons = is_libcxx ? "::" : "";
	AUTO_FREE char *name =
		must_asprintf("basic_string<char, std::%s%schar_traits<char>, std::%s%sallocator<char>",
	                      inner, colons, inner, colons);
	if (strncmp(dwarf_diename(&die), name, strlen(name)) != 0)
		return false;
	out->inner = (struct type){ .class = TYPE_SIGNED, .size = 1, .is_char = true };
	out->data = 0;
	out->length = subject->word;
	if (is_libcxx)
		lay_out_libcxx_string(subject->word, 0, false, out);
	else if (!*space)
		lay_out_shared_string(subject->word, out);
	return is_libcxx || !*space || !strcmp(space, "__cxx11");
}

static bool recognize_string(struct subject *subject, struct library_type *out)
{
	/* A declaration lacks the size that confirms the older of libstdc++'s two layouts. */
	bool is_declared = dwarf_hasattr(&subject->type.die, DW_AT_declaration);
	if (find_libcxx_string(subject, out))
		return true;
	if (is_declared || !find_data(subject, "_M_p", out))
		return recognize_string_by_name(subject, out);
	if (find_word(subject, "_M_string_length", &out->length))
		return true;
	lay_out_shared_string(subject->word, out);
	return subject->type.size == subject->word;
}

static bool recognize_view(struct subject *subject, struct library_type *out)
{
	return find_counted(subject, "_M_str", "_M_len", out) ||
	       find_counted(subject, "__data", "__size", out) ||
	       find_counted(subject, "__data_", "__size_", out);
}

static bool recognize_span(struct subject *subject, struct library_type *out)
{
	Dwarf_Die extent;
	uint64_t count;
	if (!type_complete(subject->file, &subject->type) ||
	    !template_argument(subject->type, DW_TAG_template_value_parameter, 0, &extent) ||
	    !die_number(&extent, DW_AT_const_value, &count))
		return false;
	if (count > INT32_MAX)
		return find_counted(subject, "_M_ptr", "_M_extent_value", out) ||
		       recognize_view(subject, out);
	out->length_form = LENGTH_FIXED;
	out->length = count;
	return find_data(subject, "_M_ptr", out) || find_data(subject, "__data", out) ||
	       find_data(subject, "__data_", out);
}

/* With the usual allocator, both libraries have only pointers and counts, so the size confirms the layout. */
static bool has_usual_allocator(const struct subject *subject, uint64_t words)
{
	return subject->type.size == words * subject->word &&
	       is_instance_of(type_argument(subject->type, 1), "allocator") &&
	       namespace_in_std(subject->type);
}

static bool recognize_bit_vector(const struct subject *subject, struct library_type *out)
{
	bool is_counted = find_counted(subject, "__begin_", "__size_", out);
	out->inner = type_argument(subject->type, 0);
	out->is_bits = true;
	if (is_counted)
		return true;
	out->data = 0;
	out->length = 2 * subject->word;
	out->length_form = LENGTH_TO_END_BIT;
	return has_usual_allocator(subject, 5);
}

static bool recognize_vector(struct subject *subject, struct library_type *out)
{
	if (!type_complete(subject->file, &subject->type))
		return false;
	struct type element = type_argument(subject->type, 0);
	if (element.class == TYPE_BOOL)
		return recognize_bit_vector(subject, out);
	struct member end;
	out->length_form = LENGTH_TO_END;
	if ((find_data(subject, "_M_start", out) && find(subject, "_M_finish", TYPE_POINTER, &end)) ||
	    (find_data(subject, "__begin_", out) && find(subject, "__end_", TYPE_POINTER, &end))) {
		out->length = end.offset;
		return true;
	}
	/* clang may have left out the base that has the members. libc++'s has none, and may count instead. */
	out->inner = element;
	out->data = 0;
	out->length = subject->word;
	const char *space = has_usual_allocator(subject, 3) ? namespace_in_std(subject->type) : NULL;
	return space && !*space;
}

static bool recognize_array(struct subject *subject, struct library_type *out)
{
	Dwarf_Die size;
	if (!type_complete(subject->file, &subject->type) ||
	    !template_argument(subject->type, DW_TAG_template_value_parameter, 0, &size) ||
	    !die_number(&size, DW_AT_const_value, &out->length))
		return false;
	out->length_form = LENGTH_FIXED;
	if (!out->length)
		return namespace_in_std(subject->type);
	member_list members = { 0 };
	type_members(subject->file, subject->type, &members);
	struct member elements = members.count == 1 ? members.items[0] : (struct member){ .name = "" };
	vec_free(&members);
	out->inner = elements.type;
	out->data = elements.offset;
	return elements.type.class == TYPE_ARRAY &&
	       (!strcmp(elements.name, "_M_elems") || !strcmp(elements.name, "__elems_"));
}

static bool recognize_optional(struct subject *subject, struct library_type *out)
{
	struct member value, flag;
	if (!(find(subject, "_M_value", TYPE_VOID, &value) &&
	      find(subject, "_M_engaged", TYPE_BOOL, &flag)) &&
	    !(find(subject, "__val_", TYPE_VOID, &value) && find(subject, "__engaged_", TYPE_BOOL, &flag)))
		return false;
	out->inner = value.type;
	out->data = value.offset;
	out->length = flag.offset;
	return true;
}

/* The template's argument names a type just as a pointer's entry does. For T[], the pointer is to T. */
static bool point_at_argument(const struct subject *subject, struct library_type *out)
{
	out->inner = (struct type){ .class = TYPE_POINTER, .size = subject->word };
	if (!template_argument(subject->type, DW_TAG_template_type_parameter, 0, &out->inner.die))
		return false;
	struct type target = type_inner(out->inner);
	if (target.class == TYPE_ARRAY)
		out->inner.die = target.die;
	return namespace_in_std(subject->type);
}

static bool recognize_shared_pointer(struct subject *subject, struct library_type *out)
{
	return type_complete(subject->file, &subject->type) && subject->type.size == 2 * subject->word &&
	       point_at_argument(subject, out);
}

static bool declares_pointer_type(struct type deleter)
{
	die_for_each_child(child, &deleter.die) {
		const char *name = dwarf_diename(&child);
		if (dwarf_tag(&child) == DW_TAG_inheritance || (name && !strcmp(name, "pointer")))
			return true;
	}
	return dwarf_hasattr(&deleter.die, DW_AT_declaration);
}

/* A deleter may choose another type for the pointer, and takes room if it is a function or has members. */
static bool recognize_unique_pointer(struct subject *subject, struct library_type *out)
{
	if (!type_complete(subject->file, &subject->type) || !point_at_argument(subject, out))
		return false;
	struct type deleter = type_argument(subject->type, 1);
	if (deleter.class == TYPE_POINTER) {
		/* libstdc++'s tuple keeps its elements in reverse. */
		out->data = *namespace_in_std(subject->type) ? 0 : subject->word;
		return subject->type.size == 2 * subject->word;
	}
	return subject->type.size == subject->word && deleter.class == TYPE_STRUCT &&
	       (is_instance_of(deleter, "default_delete") || !declares_pointer_type(deleter));
}

static const struct {
	const char *template;
	bool (*recognize)(struct subject *subject, struct library_type *out);
	struct library_type start;
} templates[] = {
	{ "basic_string", recognize_string, { LIBRARY_SEQUENCE, .is_text = true, .owns_memory = true } },
	{ "basic_string_view", recognize_view, { LIBRARY_SEQUENCE, .is_text = true } },
	{ "vector", recognize_vector, { LIBRARY_SEQUENCE, .owns_memory = true } },
	{ "span", recognize_span, { .kind = LIBRARY_SEQUENCE } },
	{ "array", recognize_array, { .kind = LIBRARY_ARRAY } },
	{ "optional", recognize_optional, { .kind = LIBRARY_OPTIONAL } },
	{ "shared_ptr", recognize_shared_pointer, { LIBRARY_POINTER, .owns_memory = true } },
	{ "unique_ptr", recognize_unique_pointer, { LIBRARY_POINTER, .owns_memory = true } },
};

static struct library_type go_type_of(const struct subject *subject, uint64_t go_kind)
{
	struct library_type found = { LIBRARY_SEQUENCE, .is_text = go_kind == GO_KIND_STRING };
	bool is_known = (go_kind == GO_KIND_STRING && find_counted(subject, "str", "len", &found)) ||
	                (go_kind == GO_KIND_SLICE && find_counted(subject, "array", "len", &found));
	return is_known ? found : (struct library_type){ 0 };
}

struct library_type library_type_of(const struct probed_file *file, struct type type)
{
	struct subject subject = { file, type, file->arch->word_size };
	uint64_t go_kind;
	if (type.class == TYPE_STRUCT && die_number(&type.die, DW_AT_GO_KIND, &go_kind))
		return go_type_of(&subject, go_kind);
	for (size_t i = 0; i < ARRAY_LEN(templates); i++) {
		struct library_type found = templates[i].start;
		if (!is_instance_of(type, templates[i].template) || !templates[i].recognize(&subject, &found))
			continue;
		type_complete(file, &found.inner);
		found.is_text &= found.inner.size == 1;
		return found;
	}
	return (struct library_type){ 0 };
}
