#include "host/binary/split_dwarf.h"

#include <dwarf.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "host/binary/dwarf_sections.h"

static const char *split_name(Dwarf_Die *skeleton)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
	                                ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
}

static uint64_t unit_id(Dwarf_CU *cu)
{
	uint64_t id = 0;
	dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static int compare_files(const void *left, const void *right)
{
	const struct split_file *a = left, *b = right;
	return COMPARE(a->id, b->id);
}

split_file_list split_files_of(const struct image *image)
{
	split_file_list files = { 0 };
	/* Split units keep their addresses in this section, so most files need not be unpacked. */
	GElf_Shdr header;
	if (!image_section(image, ".debug_addr", &header) && !image_section(image, ".zdebug_addr", &header))
		return files;
	Dwarf *dwarf = image_dwarf_begin(image);
	Dwarf_Die unit;
	uint8_t type;
	for (Dwarf_CU *cu = NULL; !dwarf_get_units(dwarf, cu, &cu, NULL, &type, &unit, NULL);) {
		const char *name = type == DW_UT_skeleton ? split_name(&unit) : NULL;
		if (!name)
			continue;
		Dwarf_Attribute attribute;
		const char *folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
		char *whole;
		if (folder && name[0] != '/')
			whole = must_asprintf("%s/%s", folder, name);
		else
			whole = must_strdup(name);
		vec_push(&files, (struct split_file){ .id = unit_id(cu), .name = whole });
	}
	dwarf_end(dwarf);
	vec_sort(&files, compare_files);
	return files;
}

void split_files_free(split_file_list *files)
{
	vec_for_each(file, files) {
		free(file->name);
		free(file->path);
	}
	vec_free(files);
}

bool image_has_split_unit(const struct image *image, uint64_t id)
{
	Dwarf *dwarf = image_dwarf_begin(image);
	bool found = false;
	uint8_t type;
	for (Dwarf_CU *cu = NULL; !found && !dwarf_get_units(dwarf, cu, &cu, NULL, &type, NULL, NULL);)
		found = type == DW_UT_split_compile && unit_id(cu) == id;
	dwarf_end(dwarf);
	return found;
}

/* Has libdw read .debug_str from a copy that may be written, with room for a path after any string. */
static bool copy_strings(struct split_linker *linker)
{
	if (linker->copy)
		return true;
	GElf_Shdr header;
	linker->strings = image_section(linker->image, ".debug_str", &header)
	                          ?: image_section(linker->image, ".zdebug_str", &header);
	const Elf_Data *data = elf_getdata(linker->strings, NULL);
	if (!data || !data->d_buf)
		return false;
	linker->original = *data;
	linker->copy = must_calloc(1, data->d_size + PATH_MAX);
	section_replace_data(linker->strings, memcpy(linker->copy, data->d_buf, data->d_size), data->d_size);
	return true;
}

/* libdw opens a .dwo file by itself. If it would need our help, `*copy` is a file that needs none. */
static char *path_for_libdw(const char *path, int *copy)
{
	AUTO_IMAGE struct image *image = NULL;
	struct error ignored;
	if (!image_open(path, &image, &ignored))
		return NULL;
	if (!image_dwarf_needs_help(image))
		return realpath(path, NULL);
	*copy = memfd_create("dwo", MFD_CLOEXEC);
	return image_write_plain(image, *copy) ? must_asprintf("/proc/self/fd/%d", *copy) : NULL;
}

/*
 * libdw cannot be handed a .dwo file: it opens what the skeleton names, when first asked. So for that one
 * call, the name is the path of the file that was found.
 */
Dwarf_Die split_linker_join(struct split_linker *linker, Dwarf_Die skeleton)
{
	uint64_t id = unit_id(skeleton.cu);
	size_t count = vec_count_up_to(linker->files, id, id);
	const struct split_file *file = count ? &linker->files->items[count - 1] : NULL;
	AUTO_CLOSE int copy = -1;
	AUTO_FREE char *path =
		file && file->id == id && file->path ? path_for_libdw(file->path, &copy) : NULL;
	if (!path || !copy_strings(linker))
		return skeleton;
	size_t offset = (uintptr_t)split_name(&skeleton) - (uintptr_t)linker->copy;
	size_t size = offset < linker->original.d_size ? strlen(path) + 1 : 0;
	char *name = linker->copy + (size ? offset : 0), saved[PATH_MAX];
	memcpy(saved, name, size);
	memcpy(name, path, size);
	Dwarf_Die split = { 0 };
	dwarf_cu_info(skeleton.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	memcpy(name, saved, size);
	return split.addr ? split : skeleton;
}

void split_linker_free(struct split_linker *linker)
{
	if (linker->copy)
		section_replace_data(linker->strings, linker->original.d_buf, linker->original.d_size);
	free(pointer_take(&linker->copy));
}
