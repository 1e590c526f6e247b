#include "host/probe/attributes.h"

#include <dwarf.h>

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out)
{
	Dwarf_Attribute found;
	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), out);
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	bool flag;
	return dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &flag) == 0 && flag;
}

bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *out)
{
	Dwarf_Attribute found;
	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), out) == 0;
}
