#include "host/binary/go_module_data.h"

#include <string.h>

#define BUILD_INFO_MAGIC "\xff Go buildinf:"
#define HEADER_START_SIZE                                                                                    \
	8 /* The magic, two zeros, the size of the smallest instruction, and a pointer's.                    \
	   */

static const uint32_t magics[] = {
	[GO_LAYOUT_1_2] = 0xfffffffb,
	[GO_LAYOUT_1_16] = 0xfffffffa,
	[GO_LAYOUT_1_18] = 0xfffffff0,
	[GO_LAYOUT_1_20] = 0xfffffff1,
};

static struct cursor segment_bytes(const struct image *image, const GElf_Phdr *segment)
{
	struct cursor file = image_bytes(image);
	cursor_seek(&file, segment->p_offset);
	return cursor_slice(&file, segment->p_filesz);
}

/* Every release from 1.13 writes it. */
static bool has_build_info(const struct image *image)
{
	GElf_Shdr header;
	if (image_header(image)->e_shnum > 1)
		return image_section(image, ".go.buildinfo", &header);
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image_elf(image), i, &segment); i++) {
		struct cursor bytes = segment_bytes(image, &segment);
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_W && cursor_left(&bytes) &&
		    memmem(bytes.data, bytes.size, BUILD_INFO_MAGIC, strlen(BUILD_INFO_MAGIC)))
			return true;
	}
	return false;
}

bool image_is_go(const struct image *image)
{
	GElf_Shdr header;
	return has_build_info(image) || image_section(image, ".note.go.buildid", &header) ||
	       image_section(image, ".gopclntab", &header);
}

struct cursor go_bytes_at(const struct go_module_data *module, uint64_t address)
{
	vec_for_each(segment, &module->segments) {
		if (address - segment->p_vaddr >= segment->p_filesz)
			continue;
		struct cursor bytes = segment_bytes(module->image, segment);
		cursor_seek(&bytes, address - segment->p_vaddr);
		return cursor_slice(&bytes, cursor_left(&bytes));
	}
	return (struct cursor){ .failed = true };
}

uint64_t go_pointer_at(const struct go_module_data *module, uint64_t address)
{
	size_t count = vec_count_up_to(&module->relocations, address, address);
	if (count && module->relocations.items[count - 1].address == address)
		return module->relocations.items[count - 1].value;
	struct cursor bytes = go_bytes_at(module, address);
	return cursor_uint(&bytes, module->word_size);
}

static int compare_relocations(const void *left, const void *right)
{
	const struct go_relocation *a = left, *b = right;
	return COMPARE(a->address, b->address);
}

static uint64_t dynamic_entry(const struct go_module_data *module, uint64_t wanted)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image_elf(module->image), i, &segment); i++) {
		if (segment.p_type != PT_DYNAMIC)
			continue;
		for (struct cursor entries = segment_bytes(module->image, &segment); cursor_left(&entries);) {
			uint64_t tag = cursor_uint(&entries, module->word_size);
			uint64_t value = cursor_uint(&entries, module->word_size);
			if (tag == wanted)
				return value;
		}
		break;
	}
	return 0;
}

/* Only a relocation with an addend can leave nothing in its place. One with no symbol gives an address. */
static void read_relocations(struct go_module_data *module)
{
	struct cursor rest = go_bytes_at(module, dynamic_entry(module, DT_RELA));
	struct cursor entries = cursor_slice(&rest, dynamic_entry(module, DT_RELASZ));
	while (cursor_left(&entries)) {
		uint64_t address = cursor_uint(&entries, module->word_size);
		uint64_t info = cursor_uint(&entries, module->word_size);
		uint64_t addend = cursor_uint(&entries, module->word_size);
		if (!(module->word_size == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info)))
			vec_push(&module->relocations, (struct go_relocation){ address, addend });
	}
	vec_sort(&module->relocations, compare_relocations);
}

static bool read_layout(struct go_module_data *module, struct cursor *header)
{
	uint64_t magic = cursor_uint(header, 4), zeros = cursor_uint(header, 2);
	cursor_uint(header, 1);
	if (zeros || cursor_uint(header, 1) != module->word_size)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(magics); i++) {
		if (magic == magics[i]) {
			module->layout = (enum go_layout)i;
			return true;
		}
	}
	return false;
}

/* A moduledata starts with the table's address. Then it has that of a part which the header places too. */
static bool starts_at(struct go_module_data *module, uint64_t address, uint64_t table_address)
{
	const uint64_t word_size = module->word_size;
	struct cursor header = go_bytes_at(module, table_address);
	if (!read_layout(module, &header))
		return false;
	uint64_t part = HEADER_START_SIZE + word_size, part_index = 3;
	if (module->layout != GO_LAYOUT_1_2) {
		cursor_bytes(&header, word_size * (module->layout == GO_LAYOUT_1_16 ? 2 : 3));
		part = cursor_uint(&header, word_size);
		part_index = 1;
	}
	if (!part || go_pointer_at(module, address + part_index * word_size) != table_address + part)
		return false;
	module->table_address = table_address;
	for (size_t i = 0; i < GO_MODULE_WORDS; i++)
		module->words[i] = go_pointer_at(module, address + i * word_size);
	return true;
}

/* `table_address` is 0 when it is not known. */
static bool find_in_data(struct go_module_data *module, uint64_t table_address)
{
	vec_for_each(segment, &module->segments) {
		struct cursor words = segment_bytes(module->image, segment);
		while (segment->p_flags & PF_W && cursor_left(&words)) {
			uint64_t address = segment->p_vaddr + words.pos;
			uint64_t value = cursor_uint(&words, module->word_size);
			if (value && (!table_address || value == table_address) &&
			    starts_at(module, address, value))
				return true;
		}
	}
	return false;
}

bool go_module_data_find(const struct image *image, struct go_module_data *out)
{
	/* No linker makes so many. It bounds the time that a look-up takes. */
	enum {
		MAX_SEGMENTS = 16
	};
	*out = (struct go_module_data){
		.image = image, .word_size = image_header(image)->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4
	};
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image_elf(image), i, &segment); i++)
		if (segment.p_type == PT_LOAD && out->segments.count < MAX_SEGMENTS)
			vec_push(&out->segments, segment);
	GElf_Shdr section;
	bool has_section = image_section(image, ".gopclntab", &section) ||
	                   image_section(image, ".data.rel.ro.gopclntab", &section);
	bool is_found = find_in_data(out, has_section ? section.sh_addr : 0);
	if (!is_found)
		read_relocations(out);
	vec_for_each(relocation, &out->relocations)
		is_found = is_found || starts_at(out, relocation->address, relocation->value);
	/* Before 1.13, the same magic stood for other records. */
	return is_found && (out->layout != GO_LAYOUT_1_2 || has_build_info(image));
}

void go_module_data_free(struct go_module_data *module)
{
	vec_free(&module->segments);
	vec_free(&module->relocations);
}
