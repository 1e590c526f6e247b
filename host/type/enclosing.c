#include "host/type/enclosing.h"

#include <dwarf.h>

#include "host/binary/source.h"

#define MAX_LOCAL_NESTING 16 /* Of lambdas and local classes. It bounds the work on a damaged file. */

static void add_scopes(Dwarf_Die die, unsigned depth, die_list *out)
{
	Dwarf_Die declaration = function_origin(die);
	AUTO_FREE Dwarf_Die *scopes = NULL; /* The declaration itself, and then outwards. */
	int count = dwarf_getscopes_die(&declaration, &scopes);
	for (int i = 1; i < count; i++) {
		if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram && depth < MAX_LOCAL_NESTING) {
			add_scopes(scopes[i], depth + 1, out);
			return;
		}
	}
	for (int i = count - 1; i > 0; i--) {
		int tag = dwarf_tag(&scopes[i]);
		if (tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type)
			vec_push(out, scopes[i]);
	}
}

die_list enclosing_scopes(Dwarf_Die die)
{
	die_list scopes = { 0 };
	add_scopes(die, 0, &scopes);
	return scopes;
}
