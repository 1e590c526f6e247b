#include "host/binary/source.h"

#include <dwarf.h>
#include <string.h>

/* Replaces the DIE with the one that its attribute refers to, if it has that. */
static bool die_move_to(Dwarf_Die *die, unsigned attribute_name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;
	if (!dwarf_formref_die(dwarf_attr(die, attribute_name, &attribute), &target))
		return false;
	*die = target;
	return true;
}

Dwarf_Die function_origin(Dwarf_Die die)
{
	for (int i = 0; i < MAX_ORIGIN_STEPS; i++)
		if (!die_move_to(&die, DW_AT_abstract_origin) && !die_move_to(&die, DW_AT_specification))
			break;
	return die;
}

/* The standard attribute came with DWARF 4. */
const char *die_linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute found;
	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &found)
	                                ?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &found));
}

unsigned function_first_line(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line;
	return die->addr && !dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute), &line)
	               ? (unsigned)line
	               : 0;
}

/* libdw 0.188 leads back to a skeleton only through the attributes that a split unit inherits from it. */
Dwarf_Die unit_skeleton(Dwarf_Die *unit)
{
	Dwarf_Attribute base;
	Dwarf_Die owner;
	bool has_base = dwarf_attr_integrate(unit, DW_AT_addr_base, &base) ||
	                dwarf_attr_integrate(unit, DW_AT_GNU_addr_base, &base);
	return has_base && dwarf_cu_die(base.cu, &owner, NULL, NULL, NULL, NULL, NULL, NULL) ? owner : *unit;
}

static const char *unit_file(Dwarf_Die *unit, uint64_t index)
{
	Dwarf_Files *files;
	Dwarf_Half version;
	/* Before DWARF 5, file 0 stands for none. */
	if (dwarf_cu_info(unit->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    (version < 5 && !index) || dwarf_getsrcfiles(unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

/* dwarf_decl_file in elfutils 0.188 takes DWARF 5's file 0, which clang uses, for no file. */
static const char *die_file(Dwarf_Die *die, unsigned attribute_name, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	if (!die->addr || dwarf_formudata(dwarf_attr_integrate(die, attribute_name, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	return unit_file(unit, index);
}

const char *function_source(Dwarf_Die *die)
{
	Dwarf_Die unit;
	return die_file(die, DW_AT_decl_file, &unit);
}

char *unit_whole_path(Dwarf_Die *unit, const char *path)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute)) ?: "";
	size_t length = strlen(folder);
	/* libdw has put the folder before the files that lie right in it, even when it is a relative one. */
	if (*path == '/' || !length || (!strncmp(path, folder, length) && path[length] == '/'))
		return must_strdup(path);
	return must_asprintf("%s/%s", folder, path);
}

char *unit_file_path(Dwarf_Die *unit, uint64_t index)
{
	const char *path = unit_file(unit, index);
	return path ? unit_whole_path(unit, path) : NULL;
}

char *die_file_path(Dwarf_Die *die, unsigned attribute_name)
{
	Dwarf_Die unit;
	const char *path = die_file(die, attribute_name, &unit);
	return path ? unit_whole_path(&unit, path) : NULL;
}
