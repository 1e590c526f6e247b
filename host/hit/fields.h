/* The arguments that the kernel is asked to fetch for a probe, which become the fields of its hits. */
#pragma once

#include "host/hit/meaning.h"

/* The last string field, when there are several. It is empty if those before it used up the record's room. */
#define END_FIELD "_end"

struct field {
	char name[MAX_FIELD_NAME + 1];
	const char *value_name;
	struct fetch fetch;
	size_t element_count;
	char type; /* As the kernel spells it: u, s or x; or 0 for a string. */
};

typedef VEC(struct field) field_list;

/* The same meaning always gives the same fields. Equal fetches share one. They borrow from the meaning. */
field_list fields_plan(const struct probe_meaning *meaning);
/* The bytes that they take in each hit, without the text of strings. */
size_t fields_size(const field_list *fields);
/* Whether one follows more pointers than the kernel has room to spell. */
bool fields_are_too_deep(const field_list *fields, const struct register_table *registers);

/* False for a marker, a constant and a global's address, which need no field. */
bool value_is_fetched(const struct probe_value *value);

/* Each returns "" where the part needs no such field. */
const char *field_of_part(const field_list *fields, const struct probe_value *value, size_t part);
const char *field_guarding_part(const field_list *fields, const struct probe_value *value, size_t part);
