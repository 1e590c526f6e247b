#include "host/store/unpacked.h"

#include <inttypes.h>

#include "host/binary/dwarf_sections.h"
#include "host/store/derived.h"

#define MIN_UNPACKED_SIZE (16 * MIB)

bool has_much_packed_dwarf(const struct image *image)
{
	packed_section_list sections = image_packed_dwarf(image);
	uint64_t size = 0;
	vec_for_each(section, &sections)
		size += section->plain_size;
	vec_free(&sections);
	return size >= MIN_UNPACKED_SIZE;
}

/* The file has each section's bytes and a NUL, in order. */
static bool use_saved(const struct image *image, packed_section_list *sections, const char *path,
                      const char *title)
{
	AUTO_DERIVED struct derived_file saved = { 0 };
	if (!derived_open(path, title, &saved))
		return false;
	struct cursor trial = saved.contents;
	vec_for_each(section, sections) {
		cursor_bytes(&trial, section->plain_size);
		if (cursor_uint(&trial, 1) || trial.failed)
			return false;
	}
	if (cursor_left(&trial))
		return false;
	vec_for_each(section, sections)
		section->plain = (void *)cursor_bytes(&saved.contents, section->plain_size + 1);
	image_adopt_unpacked(image, sections, pointer_take(&saved.mapping), saved.size);
	return true;
}

static void unpack_and_save(const struct image *image, packed_section_list *sections, const char *path,
                            const char *title)
{
	VEC(struct cursor) parts = { 0 };
	image_unpack_sections(image, sections);
	vec_for_each(section, sections)
		if (section->plain)
			vec_push(&parts, cursor_over(section->plain, section->plain_size + 1));
	if (parts.count == sections->count)
		derived_save(path, title, parts.items, parts.count);
	vec_free(&parts);
}

void unpack_dwarf_once(const struct image *image, const char *path)
{
	packed_section_list sections = image_packed_dwarf(image);
	AUTO_FREE char *title = must_asprintf("xanalyze unpacked 1 %016" PRIx64, image_stamp(image));
	if (!use_saved(image, &sections, path, title))
		unpack_and_save(image, &sections, path, title);
	vec_free(&sections);
}
