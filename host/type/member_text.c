#include "host/type/member_text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *const pointer_words[] = { "data",  "ptr",   "str", "buf", "base",
	                                     "begin", "start", "p",   "s",   NULL };
static const char *const length_words[] = { "len", "length", "size", "count", "n", NULL };

/* Without what a coding style adds, as in _M_len, m_size, mData, __size_ and size_. */
static bool is_named_as(const char *name, const char *const *words)
{
	name += strspn(name, "_");
	if (tolower((unsigned char)name[0]) == 'm' && name[1] == '_')
		name += 2;
	else if (name[0] == 'm' && isupper((unsigned char)name[1]))
		name++;
	size_t length = strlen(name);
	if (length && name[length - 1] == '_')
		length--;
	for (; *words; words++)
		if (strlen(*words) == length && !strncasecmp(name, *words, length))
			return true;
	return false;
}

static bool is_length(const struct member *member)
{
	bool is_integer = member->type.class == TYPE_UNSIGNED || member->type.class == TYPE_SIGNED;
	return is_integer && !member->bit_count && !member->is_in_union && !member->is_in_virtual_base &&
	       is_named_as(member->name, length_words);
}

/* A view holds a pointer and a length, and nothing else. */
static bool find_view_length(const struct probed_file *file, struct type structure, struct member *length)
{
	member_list members = { 0 };
	type_members(file, structure, &members);
	bool found = false;
	vec_for_each(member, &members) {
		if (members.count == 2 && is_length(member)) {
			*length = *member;
			found = true;
		}
	}
	vec_free(&members);
	return found;
}

/* The C++ libraries use a char * for buffers, iterators and ends. Of those, only std::string's has a NUL. */
static bool is_library_pointer(struct type structure, const struct member *pointer)
{
	const char *type_name = dwarf_diename(&structure.die);
	if (type_name && !strcmp(type_name, "_Alloc_hider"))
		return false;
	bool is_template = type_name && strchr(type_name, '<');
	return !strncmp(pointer->name, "_M_", 3) || (is_template && !strncmp(pointer->name, "__", 2));
}

enum text_end member_text_end(const struct probed_file *file, struct type structure,
                              const struct member *pointer, struct member *length)
{
	if (is_named_as(pointer->name, pointer_words) && find_view_length(file, structure, length))
		return TEXT_HAS_LENGTH;
	if (is_library_pointer(structure, pointer))
		return TEXT_END_UNKNOWN;
	return TEXT_ENDS_AT_NUL;
}
