#include "host/binary/dwarf_sections.h"

#include <assert.h>
#include <fnmatch.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "host/base/thread.h"
#include "host/binary/image_state.h"

#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, which libelf knows only from 0.189, if built so. */
#define MAX_UNPACKED_SIZE (UINT64_C(4) << 30)
#define MAX_ZSTD_RATIO UINT64_C(32768) /* A block takes at least 4 bytes, and gives at most 128 KiB. */
#define MAX_ZLIB_RATIO UINT64_C(1032)

void section_replace_data(Elf_Scn *section, void *bytes, size_t size)
{
	/* libdw 0.188 reads the first, and later ones the second. Each keeps the pointer to it. */
	Elf_Data *views[] = { elf_getdata(section, NULL), elf_rawdata(section, NULL) };
	for (size_t i = 0; i < ARRAY_LEN(views); i++) {
		if (!views[i])
			continue;
		views[i]->d_buf = bytes;
		views[i]->d_size = size;
		views[i]->d_type = ELF_T_BYTE;
	}
}

static bool has_name_like(const struct image *image, size_t index, const char *pattern)
{
	const char *name = section_name(image, elf_getscn(image->elf, index));
	return name && !fnmatch(pattern, name, FNM_EXTMATCH);
}

packed_section_list image_packed_dwarf(const struct image *image)
{
	packed_section_list sections = { 0 };
	for (size_t i = 1; i < image->section_count; i++) {
		Elf_Scn *scn = elf_getscn(image->elf, i);
		GElf_Shdr header;
		GElf_Chdr packing;
		if (!gelf_getshdr(scn, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
		    !has_name_like(image, i, ".debug_*") || !gelf_getchdr(scn, &packing))
			continue;
		struct cursor file = image->bytes;
		cursor_seek(&file, header.sh_offset);
		struct cursor stored = cursor_slice(&file, header.sh_size);
		cursor_bytes(&stored, gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT));
		struct packed_section section = { .scn = scn,
			                          .plain_size = packing.ch_size,
			                          .packed = cursor_slice(&stored, cursor_left(&stored)),
			                          .is_zstd = packing.ch_type == COMPRESSED_BY_ZSTD };
		uint64_t limit = section.packed.size * (section.is_zstd ? MAX_ZSTD_RATIO : MAX_ZLIB_RATIO);
		if (!stored.failed && (section.is_zstd || packing.ch_type == ELFCOMPRESS_ZLIB) &&
		    section.plain_size <= MIN_OF(MAX_UNPACKED_SIZE, limit))
			vec_push(&sections, section);
	}
	return sections;
}

/* It does not call libelf, so another thread may run it. */
static void *unpack(void *argument)
{
	struct packed_section *section = argument;
	AUTO_FREE void *plain = calloc(section->plain_size + 1, 1);
	if (!plain)
		return NULL;
	uLongf size = section->plain_size;
	if (section->is_zstd)
		size = ZSTD_decompress(plain, size, section->packed.data, section->packed.size);
	else if (uncompress(plain, &size, section->packed.data, section->packed.size) != Z_OK)
		return NULL;
	if (size == section->plain_size)
		section->plain = pointer_take(&plain);
	return NULL;
}

/* From then on, libelf gives the plain bytes as the section's data. */
static struct section_state *use_plain(const struct image *image, const struct packed_section *section)
{
	GElf_Shdr header;
	gelf_getshdr(section->scn, &header);
	elf_getdata(section->scn, NULL); /* It checks the size against the header as it is now. */
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	gelf_update_shdr(section->scn, &header);
	section_replace_data(section->scn, section->plain, section->plain_size);
	struct section_state *state = &image->dwarf->sections[elf_ndxscn(section->scn)];
	state->is_terminated = true;
	return state;
}

void image_unpack_sections(const struct image *image, packed_section_list *sections)
{
	struct packed_section *largest = NULL;
	vec_for_each(section, sections)
		if (!largest || section->packed.size > largest->packed.size)
			largest = section;
	pthread_t thread;
	bool has_thread = largest && thread_start(&thread, unpack, largest);
	vec_for_each(section, sections) {
		if (has_thread && section == largest)
			continue;
		unpack(section);
		image_release_pages(image, section->packed.data, section->packed.size);
	}
	if (has_thread) {
		pthread_join(thread, NULL);
		image_release_pages(image, largest->packed.data, largest->packed.size);
	}
	vec_for_each(section, sections)
		if (section->plain)
			use_plain(image, section)->copy = section->plain;
}

void image_adopt_unpacked(const struct image *image, const packed_section_list *sections, void *mapping,
                          size_t mapping_size)
{
	assert(!image->dwarf->mapping);
	image->dwarf->mapping = mapping;
	image->dwarf->mapping_size = mapping_size;
	vec_for_each(section, sections)
		use_plain(image, section);
}

/* libdw unpacks zlib by itself. */
static void unpack_zstd(const struct image *image)
{
	packed_section_list sections = image_packed_dwarf(image);
	size_t kept = 0;
	vec_for_each(section, &sections)
		if (section->is_zstd)
			sections.items[kept++] = *section;
	sections.count = kept;
	image_unpack_sections(image, &sections);
	vec_free(&sections);
}

/* NULL unless the section holds strings, and has bytes. */
static Elf_Data *string_data(const struct image *image, size_t index)
{
	if (!has_name_like(image, index, ".?(z)debug_@(str|line_str|info|types)?(.dwo)"))
		return NULL;
	Elf_Data *data = elf_getdata(elf_getscn(image->elf, index), NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

/* Whether a string that starts at `start`, which may be the section's size, ends inside our memory. */
static bool string_has_end(const struct image *image, const Elf_Data *data, size_t start)
{
	const char *text = (const char *)data->d_buf + start;
	size_t file_offset = (uintptr_t)text - (uintptr_t)image->bytes.data;
	if (file_offset < image->bytes.size)
		return memchr(text, 0, image->bytes.size - file_offset);
	return memchr(text, 0, data->d_size - start);
}

/* libdw 0.188 gives out a string without looking for its end. By index, one may even start just past
 * .debug_str. */
static void terminate_strings(const struct image *image, size_t index)
{
	struct section_state *state = &image->dwarf->sections[index];
	if (state->is_terminated)
		return;
	state->is_terminated = true;
	Elf_Data *data = string_data(image, index);
	if (!data)
		return;
	size_t last_start = data->d_size - 1;
	if (has_name_like(image, index, ".?(z)debug_str"))
		last_start++;
	if (string_has_end(image, data, last_start))
		return;
	state->copy = must_calloc(data->d_size + 1, 1);
	memcpy(state->copy, data->d_buf, data->d_size);
	section_replace_data(elf_getscn(image->elf, index), state->copy, data->d_size);
}

Dwarf *image_dwarf_begin(const struct image *image)
{
	unpack_zstd(image);
	/* This unpacks what zlib compressed, and reads no unit yet. */
	Dwarf *dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	for (size_t i = 1; dwarf && i < image->section_count; i++)
		terminate_strings(image, i);
	return dwarf;
}

bool image_dwarf_needs_help(const struct image *image)
{
	dwarf_end(image_dwarf_begin(image));
	for (size_t i = 1; i < image->section_count; i++)
		if (image->dwarf->sections[i].copy)
			return true;
	return false;
}

static bool copy_section(Elf_Scn *section, Elf *to)
{
	GElf_Shdr header;
	const Elf_Data *from = elf_rawdata(section, NULL);
	Elf_Scn *copy = elf_newscn(to);
	Elf_Data *data = elf_newdata(copy);
	if (!gelf_getshdr(section, &header) || !from || !data)
		return false;
	data->d_buf = from->d_buf;
	data->d_size = from->d_buf ? from->d_size : 0;
	header.sh_addralign = header.sh_entsize = 0;
	if (header.sh_type != SHT_STRTAB) /* The bytes are copied as they are. */
		header.sh_type = SHT_PROGBITS;
	return gelf_update_shdr(copy, &header);
}

/* libelf puts the section headers last. The first starts with zeros, so it ends any string. */
bool image_write_plain(const struct image *image, int fd)
{
	GElf_Ehdr header = image->header;
	header.e_phoff = header.e_phnum = 0;
	Elf *plain = elf_begin(fd, ELF_C_WRITE, NULL);
	bool ok = gelf_newehdr(plain, gelf_getclass(image->elf)) && gelf_update_ehdr(plain, &header);
	for (Elf_Scn *section = NULL; ok && (section = elf_nextscn(image->elf, section));)
		ok = copy_section(section, plain);
	GElf_Shdr first; /* It has the index of the names, if that is too large for the file's header. */
	ok = ok && gelf_getshdr(elf_getscn(image->elf, 0), &first) &&
	     gelf_update_shdr(elf_getscn(plain, 0), &first);
	ok = ok && elf_update(plain, ELF_C_WRITE) > 0;
	elf_end(plain);
	return ok;
}
