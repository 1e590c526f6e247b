#include "host/binary/image.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "common/checksum.h"
#include "host/binary/image_state.h"
#include "host/binary/section_rebuild.h"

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
	image->dwarf =
		must_calloc(1, sizeof(*image->dwarf) + image->section_count * sizeof(struct section_state));
	return true;
}

static struct image *image_new(void)
{
	elf_version(EV_CURRENT);
	return must_calloc(1, sizeof(struct image));
}

/* Reproducible builds fix the time of modification, but cannot set that of the last change. */
uint64_t file_stamp(const struct stat *status)
{
	const int64_t facts[] = { (int64_t)status->st_ino, status->st_size, status->st_mtim.tv_sec,
		                  status->st_ctim.tv_sec, status->st_ctim.tv_nsec };
	return fnv_update(FNV_START, facts, sizeof(facts));
}

/* Where libelf cannot map a file, it reads it. Without the descriptor it cannot, which tells them apart. */
static void begin_file(struct image *image, int fd)
{
	image->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	image->is_mapped = !elf_cntl(image->elf, ELF_C_FDDONE) && elf_rawfile(image->elf, NULL);
	if (image->is_mapped)
		return;
	elf_end(image->elf);
	image->elf = elf_begin(fd, ELF_C_READ, NULL);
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
	if (fd < 0 || fstat(fd, &status))
		return error_errno(err, "%s", path);
	AUTO_IMAGE struct image *image = image_new();
	image->stamp = file_stamp(&status);
	begin_file(image, fd);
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
		free(image->dwarf->sections[i].copy);
	if (image->dwarf && image->dwarf->mapping)
		munmap(image->dwarf->mapping, image->dwarf->mapping_size);
	free(image->dwarf);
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

uint64_t image_stamp(const struct image *image)
{
	return image->stamp;
}

void image_release_pages(const struct image *image, const void *start, size_t size)
{
	size_t offset = (uintptr_t)start - (uintptr_t)image->bytes.data,
	       before = offset % (size_t)getpagesize();
	if (image->is_mapped && holds(image, offset, size))
		madvise((char *)start - before, before + size, MADV_DONTNEED);
}

const char *section_name(const struct image *image, Elf_Scn *section)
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
