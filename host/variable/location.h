/* Reads a variable's DWARF location at a site. */
#pragma once

#include "host/variable/frame.h"

struct variable_location {
	struct object object;
	bool is_described; /* The variable has a location or a constant value, somewhere. */
	bool is_listed;    /* It came from a location list. */
	bool is_static;    /* It has an address in the file, or in each thread. */
	bool is_constant;  /* In all of its scope. */
};

/* Whether it is DW_OP_regN or DW_OP_regx. */
bool op_names_register(const Dwarf_Op *op, unsigned *reg);

/* Go writes a lone slot in a form that libdw refuses for its version of DWARF. Gives it as DW_OP_fbreg. */
bool location_is_go_slot(Dwarf_Attribute *attribute, Dwarf_Op *out);

/*
 * Several statements can start at one address, each with its own location for a variable. `wants_first` picks
 * the one before any of them has run, which is what an argument means.
 */
struct variable_location location_of(const struct site_frame *frame, Dwarf_Die *variable, bool wants_first);
