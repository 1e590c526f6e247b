/* Finds where a variable is, and the globals that a site can name. */
#pragma once

#include "host/variable/frame.h"

struct object variable_locate(const struct site_frame *frame, Dwarf_Die *variable);

enum global_search {
	GLOBAL_NONE,
	GLOBAL_FOUND,
	GLOBAL_AMBIGUOUS, /* Several other units or namespaces each have their own. */
};

/*
 * The name may be qualified, as in net::count or ::count. The site's own unit comes first, and as in C++ the
 * innermost namespace or class around its function. Any other namespace comes last.
 */
enum global_search global_find(const struct site_frame *frame, const char *name, Dwarf_Die *out);
struct object global_locate(const struct site_frame *frame, Dwarf_Die *variable);
/* Appends the variables at the top of the site's unit. */
void globals_of_unit(const struct site_frame *frame, die_list *variables);
