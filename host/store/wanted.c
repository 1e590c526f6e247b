#include "host/store/wanted.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "host/binary/split_dwarf.h"

/* No sound section of those below starts with so many. */
#define ZEROED_START_SIZE 256

static const char *const symbol_sections[] = { ".symtab", ".strtab", NULL };
static const char *const dwarf_sections[] = { ".debug_info", ".debug_abbrev",   ".debug_line",
	                                      ".debug_str",  ".debug_line_str", NULL };

bool identities_are_twins(const struct identity *a, const struct identity *b)
{
	struct identity build = *a;
	build.fingerprint = 0;
	return identity_equal(&build, b) && !identity_equal(a, b);
}

/* As the file stores it; empty if it does not. */
static struct cursor stored_bytes(const struct image *image, const char *name)
{
	GElf_Shdr header;
	if (!image_section(image, name, &header))
		return (struct cursor){ 0 };
	struct cursor file = image_bytes(image);
	cursor_seek(&file, header.sh_offset);
	struct cursor bytes = cursor_slice(&file, header.sh_size);
	return file.failed ? (struct cursor){ 0 } : bytes;
}

/* Unlike image_section, this finds what a debug file has left of it. */
static bool find_text_header(const struct image *image, GElf_Shdr *header)
{
	Elf *elf = image_elf(image);
	size_t names;
	if (!image_header(image)->e_shnum || elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name =
			gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
		if (name && !strcmp(name, ".text"))
			return true;
	}
	return false;
}

bool describes_same_text(const struct image *debug, const struct image *binary)
{
	GElf_Shdr described, real;
	if (!find_text_header(debug, &described) || !find_text_header(binary, &real)) {
		const struct identity its = image_identity(debug), ours = image_identity(binary);
		return !identities_are_twins(&its, &ours);
	}
	if (described.sh_addr != real.sh_addr || described.sh_size != real.sh_size)
		return false;
	struct cursor its = stored_bytes(debug, ".text"), ours = stored_bytes(binary, ".text");
	return !its.size || its.size != ours.size || !memcmp(its.data, ours.data, its.size);
}

bool wanted_matches(const struct wanted_file *wanted, const struct image *image, struct error *err)
{
	if (wanted->role == FILE_SPLIT)
		return image_has_split_unit(image, wanted->unit_id) ||
		       error_set(err, "it has no readable unit %016" PRIx64, wanted->unit_id);
	struct identity found = image_identity(image);
	if (identity_equal(&found, &wanted->identity))
		return true;
	if (wanted->has_checksum && found.kind == IDENTITY_NONE) {
		uint32_t checksum = (uint32_t)crc32_z(0, image_bytes(image).data, image_bytes(image).size);
		return checksum == wanted->checksum ||
		       error_set(err, "its checksum is %08" PRIx32 ", not the debug link's %08" PRIx32,
		                 checksum, wanted->checksum);
	}
	char found_text[IDENTITY_TEXT_SIZE], wanted_text[IDENTITY_TEXT_SIZE];
	identity_text(&wanted->identity, wanted_text);
	if (identities_are_twins(&found, &wanted->identity))
		return error_set(err, OTHER_CODE);
	if (found.kind == IDENTITY_NONE)
		return error_set(err, "it has no build id or debug link to show that it is of build %s",
		                 wanted_text);
	return error_set(err, "it is build %s, not %s", identity_text(&found, found_text), wanted_text);
}

static bool starts_zeroed(const struct image *image, const char *name, size_t limit)
{
	struct cursor bytes = stored_bytes(image, name);
	for (size_t i = 0; i < MIN_OF(bytes.size, limit); i++)
		if (bytes.data[i])
			return false;
	/* An empty table of symbols or strings is a single entry of zeros. */
	return bytes.size > sizeof(Elf64_Sym);
}

static const char *first_zeroed(const struct image *image, const char *const *names)
{
	for (; *names; names++)
		if (starts_zeroed(image, *names, ZEROED_START_SIZE))
			return *names;
	return NULL;
}

int debug_worth(const struct image *image)
{
	GElf_Shdr header;
	int worth = 0;
	if (image_section(image, ".symtab", &header) && !first_zeroed(image, symbol_sections))
		worth += WORTH_SYMBOLS;
	if (image_has_dwarf(image) && !first_zeroed(image, dwarf_sections))
		worth += WORTH_DWARF;
	return worth;
}

/* Code can start with any amount of padding. */
static bool has_zeroed_text(const struct image *image)
{
	return starts_zeroed(image, ".text", SIZE_MAX);
}

const char *zeroed_section(const struct image *image)
{
	if (has_zeroed_text(image))
		return ".text";
	return first_zeroed(image, symbol_sections) ?: first_zeroed(image, dwarf_sections);
}

bool has_usable_code(const struct image *image)
{
	return image_has_code(image) && !has_zeroed_text(image);
}
