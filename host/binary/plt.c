#include "host/binary/plt.h"

#include "arch/arch.h"
#include "arch/plt.h"
#include "host/base/map.h"
#include "host/binary/sections.h"

struct plt_reader {
	const struct image *binary;
	const struct arch *arch;
	const struct symbol_table *code;
	struct map targets; /* Names, by the address of their GOT slot. */
	uint64_t got;
	struct symbol_table entries;
};

static struct cursor bytes_at(const struct image *binary, uint64_t address)
{
	struct cursor bytes = image_bytes(binary);
	uint64_t offset;
	cursor_seek(&bytes, image_offset_of(binary, address, &offset) ? offset : UINT64_MAX);
	return bytes;
}

/* A relocation with no symbol has the address of a function that picks the target: an IFUNC's resolver. */
static const char *resolver_name(const struct plt_reader *reader, const struct section *section,
                                 const GElf_Rela *relocation)
{
	uint64_t address = (uint64_t)relocation->r_addend;
	if (section->header.sh_type == SHT_REL) {
		struct cursor slot = bytes_at(reader->binary, relocation->r_offset);
		address = cursor_uint(&slot, reader->arch->word_size);
	}
	address = image_code_address(reader->binary, address);
	const struct symbol *symbol = symbol_table_find(reader->code, address);
	return symbol && symbol->start == address ? symbol->name : NULL;
}

static void add_targets(struct plt_reader *reader, const struct section *section)
{
	Elf *elf = image_elf(reader->binary);
	Elf_Scn *table = elf_getscn(elf, section->header.sh_link);
	GElf_Shdr header;
	Elf_Data *symbols = gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
	GElf_Rela relocation;
	for (int i = 0; section_relocation(section, i, &relocation); i++) {
		int index = (int)GELF_R_SYM(relocation.r_info);
		const char *name = NULL;
		GElf_Sym symbol;
		if (!index)
			name = resolver_name(reader, section, &relocation);
		else if (symbols && gelf_getsym(symbols, index, &symbol))
			name = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (name && *name)
			map_put(&reader->targets, relocation.r_offset, 0, (void *)name);
	}
}

static uint64_t got_address(const struct image *binary)
{
	GElf_Dyn entry;
	for (struct section dynamic = { 0 }; next_section(image_elf(binary), SHT_DYNAMIC, &dynamic);)
		for (int i = 0; gelf_getdyn(dynamic.data, i, &entry); i++)
			if (entry.d_tag == DT_PLTGOT)
				return entry.d_un.d_ptr;
	/* lld leaves the tag out when nothing is bound lazily. */
	GElf_Shdr header;
	return image_section(binary, ".got.plt", &header) ? header.sh_addr : 0;
}

static void add_entries(struct plt_reader *reader, const GElf_Shdr *section)
{
	const struct plt_rules *rules = reader->arch->plt_rules;
	struct cursor rest = bytes_at(reader->binary, section->sh_addr);
	struct cursor code = cursor_slice(&rest, section->sh_size);
	while (cursor_left(&code)) {
		uint64_t address = section->sh_addr + code.pos;
		struct plt_entry entry;
		const char *name = rules->read_entry(code, address, reader->got, &entry)
		                           ? map_get(&reader->targets, entry.slot, 0)
		                           : NULL;
		/* Where the entry stands for an IFUNC's address, lld moves the IFUNC's symbol onto it. */
		const struct symbol *own = name ? symbol_table_find(reader->code, address) : NULL;
		if (own && own->start == address)
			name = own->name;
		if (name)
			vec_push(&reader->entries.symbols,
			         (struct symbol){ address, address + entry.size, name, .is_sized = true });
		cursor_bytes(&code, name ? entry.size : rules->alignment);
	}
}

static int compare_entries(const void *left, const void *right)
{
	return COMPARE(((const struct symbol *)left)->start, ((const struct symbol *)right)->start);
}

struct symbol_table plt_read(const struct image *binary, const struct symbol_table *code)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	static const unsigned types[] = { SHT_RELA, SHT_REL };
	struct plt_reader reader = { binary, arch_by_elf_machine(image_header(binary)->e_machine), code,
		                     .got = got_address(binary) };
	if (!reader.arch)
		return reader.entries;
	for (size_t i = 0; i < ARRAY_LEN(types); i++)
		for (struct section section = { 0 }; next_section(image_elf(binary), types[i], &section);)
			if (section.header.sh_flags & SHF_ALLOC)
				add_targets(&reader, &section);
	GElf_Shdr header;
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (image_section(binary, names[i], &header))
			add_entries(&reader, &header);
	map_free(&reader.targets);
	vec_sort(&reader.entries.symbols, compare_entries);
	return reader.entries;
}
