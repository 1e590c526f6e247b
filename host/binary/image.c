#include "host/binary/image.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

#include "arch/arch.h"
#include "host/base/vec.h"
#include "host/binary/section_rebuild.h"

#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, which libelf knows only from 0.189, if built so. */
#define MAX_UNPACKED_SIZE (UINT64_C(4) << 30)
#define MAX_ZSTD_RATIO UINT64_C(32768) /* A block takes at least 4 bytes, and gives at most 128 KiB. */

struct section_state {
	void *copy;         /* What libelf now gives as its data, with a NUL after it; or NULL. */
	bool is_terminated; /* No string in it can run outside our memory. */
};

struct image {
	Elf *elf;
	char *copy; /* Of a file given in memory. */
	Elf *bare;  /* The file as it is, when `elf` reads `rebuilt`. */
	char *rebuilt;
	struct section_state *sections; /* By index. */
	size_t section_count;
	GElf_Ehdr header;
	struct cursor bytes;
	VEC(GElf_Phdr) code_segments;
	bool has_interpreter;
};

static bool holds(const struct image *image, uint64_t offset, uint64_t size)
{
	return offset <= image->bytes.size && size <= image->bytes.size - offset;
}

static bool rebuild_sections(struct image *image, struct error *err)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_filesz &&
		    !holds(image, segment.p_offset, segment.p_filesz))
			return error_set(err, "the ELF file is cut short");
	size_t size;
	image->bare = image->elf;
	image->rebuilt = sections_rebuild(image->bare, image->bytes, &size);
	image->elf = elf_memory(image->rebuilt, size);
	return image->elf || error_set(err, "not an ELF file");
}

static bool load(struct image *image, struct error *err)
{
	size_t size = 0, segment_count = 0;
	const char *bytes = image->elf ? elf_rawfile(image->elf, &size) : NULL;
	if (!bytes || !gelf_getehdr(image->elf, &image->header) || elf_getphdrnum(image->elf, &segment_count))
		return error_set(err, "not an ELF file");
	image->bytes = cursor_over(bytes, size);
	image->bytes.big_endian = image->header.e_ident[EI_DATA] == ELFDATA2MSB;
	if (!holds(image, image->header.e_shoff, (uint64_t)image->header.e_shnum * image->header.e_shentsize))
		return error_set(err, "the ELF file is cut short");
	GElf_Phdr segment;
	for (int i = 0; (size_t)i < segment_count && gelf_getphdr(image->elf, i, &segment); i++) {
		image->has_interpreter |= segment.p_type == PT_INTERP;
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && segment.p_filesz &&
		    holds(image, segment.p_offset, segment.p_filesz))
			vec_push(&image->code_segments, segment);
	}
	if (elf_getshdrnum(image->elf, &image->section_count) || image->section_count <= 1) {
		image->section_count = 0;
		return rebuild_sections(image, err);
	}
	image->sections = must_calloc(image->section_count, sizeof(*image->sections));
	return true;
}

static struct image *image_new(void)
{
	elf_version(EV_CURRENT);
	return must_calloc(1, sizeof(struct image));
}

bool image_open(const char *path, struct image **out, struct error *err)
{
	/* Opening a device or a pipe could act or block. */
	struct stat status;
	bool exists = stat(path, &status) == 0;
	bool is_absent = !exists && (errno == ENOENT || errno == ENOTDIR);
	if (is_absent || (exists && !S_ISREG(status.st_mode)))
		return error_not_found(err, "%s: no such file", path);
	if (exists && !status.st_size) /* So are the files of /proc. */
		return error_set(err, "%s: the file is empty", path);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return error_errno(err, "%s", path);
	AUTO_IMAGE struct image *image = image_new();
	image->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!load(image, err))
		return error_wrap(err, "%s", path);
	elf_cntl(image->bare ?: image->elf, ELF_C_FDDONE);
	*out = pointer_take(&image);
	return true;
}

bool image_open_memory(const void *bytes, size_t size, struct image **out, struct error *err)
{
	AUTO_IMAGE struct image *image = image_new();
	image->copy = must_memdup(bytes, size);
	image->elf = elf_memory(image->copy, size);
	if (!load(image, err))
		return false;
	*out = pointer_take(&image);
	return true;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	elf_end(image->elf);
	elf_end(image->bare);
	for (size_t i = 0; i < image->section_count; i++)
		free(image->sections[i].copy);
	free(image->sections);
	free(image->rebuilt);
	vec_free(&image->code_segments);
	free(image->copy);
	free(image);
}

void image_close_at(struct image **image)
{
	image_close(*image);
}

Elf *image_elf(const struct image *image)
{
	return image->elf;
}

const GElf_Ehdr *image_header(const struct image *image)
{
	return &image->header;
}

struct cursor image_bytes(const struct image *image)
{
	return image->bytes;
}

/* NULL if it has none. */
static const char *section_name(const struct image *image, Elf_Scn *section)
{
	size_t names;
	GElf_Shdr header;
	if (elf_getshdrstrndx(image->elf, &names) || !gelf_getshdr(section, &header))
		return NULL;
	return elf_strptr(image->elf, names, header.sh_name);
}

Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		const char *found = section_name(image, section);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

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

/* From then on, libelf gives the plain bytes as the section's data. */
static void unpack_zstd(const struct image *image, Elf_Scn *section)
{
	GElf_Shdr header;
	GElf_Chdr packing;
	if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
	    !gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSED_BY_ZSTD)
		return;
	Elf_Data *data = elf_getdata(section, NULL);
	if (!data || packing.ch_size > MIN_OF(MAX_UNPACKED_SIZE, data->d_size * MAX_ZSTD_RATIO))
		return;
	size_t skipped = gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT);
	AUTO_FREE void *plain = calloc(packing.ch_size + 1, 1);
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	if (!plain ||
	    ZSTD_decompress(plain, packing.ch_size, (char *)data->d_buf + skipped, data->d_size - skipped) !=
	            packing.ch_size ||
	    !gelf_update_shdr(section, &header))
		return;
	section_replace_data(section, plain, packing.ch_size);
	image->sections[elf_ndxscn(section)] =
		(struct section_state){ pointer_take(&plain), .is_terminated = true };
}

static bool has_name_like(const struct image *image, size_t index, const char *pattern)
{
	const char *name = section_name(image, elf_getscn(image->elf, index));
	return name && !fnmatch(pattern, name, FNM_EXTMATCH);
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
	struct section_state *state = &image->sections[index];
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
	for (size_t i = 1; i < image->section_count; i++)
		unpack_zstd(image, elf_getscn(image->elf, i));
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
		if (image->sections[i].copy)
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

bool image_has_code(const struct image *image)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_type == SHT_NOBITS)
			return false;
	return image->code_segments.count > 0;
}

static bool needs_libraries(const struct image *image)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(image_section(image, ".dynamic", &header), NULL);
	GElf_Dyn entry;
	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED)
			return true;
	return !data;
}

uint64_t image_code_address(const struct image *image, uint64_t value)
{
	const struct arch *arch = arch_by_elf_machine(image->header.e_machine);
	return arch ? value & ~(uint64_t)arch->mode_bits : value;
}

uint64_t image_entry_point(const struct image *image)
{
	uint64_t entry = image_code_address(image, image->header.e_entry);
	if (image->header.e_type == ET_EXEC || image->has_interpreter)
		return entry;
	/* Older linkers give every library an entry point, at the start of .text. The loader's is real. */
	GElf_Shdr text;
	bool is_default = image_section(image, ".text", &text) && text.sh_addr == entry;
	if (is_default || needs_libraries(image))
		return 0;
	return entry;
}

bool image_code_at(const struct image *image, uint64_t file_offset, struct code_place *out)
{
	vec_for_each(segment, &image->code_segments) {
		uint64_t within = file_offset - segment->p_offset;
		if (within < segment->p_filesz) {
			out->address = segment->p_vaddr + within;
			out->code = cursor_over(image->bytes.data + segment->p_offset, segment->p_filesz);
			out->code.pos = within;
			return true;
		}
	}
	return false;
}

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *file_offset)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			*file_offset = segment.p_offset + (address - segment.p_vaddr);
			return true;
		}
	return false;
}
