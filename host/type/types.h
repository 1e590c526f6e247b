/* What DWARF says of a type. It may be hostile, so every walk is bounded. */
#pragma once

#include "host/probe/attributes.h"
#include "host/probe/site.h"

#define MAX_TYPE_NESTING 16
#define MAX_MEMBER_VISITS 4096 /* Of members in one walk: a damaged type may hold itself many times. */

enum type_class {
	TYPE_VOID, /* Or not known. */
	TYPE_UNSIGNED,
	TYPE_SIGNED,
	TYPE_BOOL,
	TYPE_ENUM,
	TYPE_FLOAT,
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_ARRAY,
	TYPE_STRUCT, /* Or a union or class. */
	TYPE_OTHER,
};

/* Without its typedefs and qualifiers. */
struct type {
	enum type_class class;
	uint64_t size;
	bool is_char;
	Dwarf_Die die;      /* Its `addr` is NULL for a number that DWARF does not describe. */
	unsigned dimension; /* How many of an array's indexes have been applied. */
};

struct member {
	const char *name; /* NULL for a base class or an anonymous member. */
	struct type type;
	uint64_t offset;
	unsigned bit_offset, bit_count; /* From `offset`, for a bit field. */
	bool is_in_virtual_base;
	bool is_in_union; /* So its bytes may be another member's. */
	bool is_hidden;   /* By a member of a derived class. */
};

typedef VEC(struct member) member_list;

/* Of a variable or member, or a function's result. */
struct type type_of(Dwarf_Die *die);
/* What a pointer or reference points at, or an array's element. */
struct type type_inner(struct type type);
uint64_t type_element_count(struct type array); /* 0 if it is not known. */
/* A structure that is only declared here, as other units define it. False if none does, or they differ. */
bool type_complete(const struct probed_file *file, struct type *type);

/* False for a child of a structure that takes no room in it. */
bool member_read(Dwarf_Die *die, struct member *member);
/* Appends a structure's data members, with those of its bases and anonymous members in their place. */
void type_members(const struct probed_file *file, struct type type, member_list *members);
/* Returns how many members the name can mean. An own member hides a base's. */
size_t type_find_member(const struct probed_file *file, struct type type, const char *name,
                        struct member *out);

bool type_is_number(struct type type); /* Or a pointer. */
bool type_is_indexable(struct type type);
bool type_is_signed(struct type type);

/* Appends the type of a variable as C spells it, roughly. */
void type_print(Dwarf_Die *variable, struct buffer *out);
