/* The parameters and locals that a site can name. */
#pragma once

#include "host/variable/frame.h"

struct scoped_variable {
	char *name;
	Dwarf_Die die;
	bool is_parameter;
	bool is_hidden;     /* By one of an inner block. */
	bool is_artificial; /* A local that the compiler made, such as gcc's for what a lambda captures. */
};

typedef VEC(struct scoped_variable) variable_list;

/* The parameters in order, then the locals. A pack's elements are NAME_1, NAME_2 and so on. */
variable_list variables_in_scope(const struct site_frame *frame);
void variable_list_free(variable_list *variables);
#define AUTO_VARIABLES __attribute__((cleanup(variable_list_free)))
