#include "host/binary/data_symbols.h"

#include <string.h>

#include "host/binary/sections.h"

static bool is_named(Elf *elf, const struct section *table, const GElf_Sym *symbol, const char *name)
{
	const char *own = elf_strptr(elf, table->header.sh_link, symbol->st_name);
	return own && !strcmp(own, name);
}

bool data_symbol_find(const struct image *image, unsigned table_type, const char *name, GElf_Sym *out)
{
	Elf *elf = image_elf(image);
	bool found = false;
	for (struct section table = { 0 }; next_section(elf, table_type, &table);) {
		GElf_Sym symbol;
		for (int i = 0; gelf_getsym(table.data, i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
			    !is_named(elf, &table, &symbol, name))
				continue;
			if (found && out->st_value != symbol.st_value)
				return false;
			*out = symbol;
			found = true;
		}
	}
	return found;
}

static bool is_in_got(const struct image *image, uint64_t address)
{
	GElf_Shdr got;
	return image_section(image, ".got", &got) && address - got.sh_addr < got.sh_size;
}

static bool find_relocation(const struct image *image, unsigned section_type,
                            const struct calling_convention *calling, const char *name, uint64_t *address)
{
	Elf *elf = image_elf(image);
	struct section symbols = { 0 };
	if (!next_section(elf, SHT_DYNSYM, &symbols))
		return false;
	for (struct section section = { 0 }; next_section(elf, section_type, &section);) {
		GElf_Rela relocation;
		GElf_Sym symbol;
		for (int i = 0; section_relocation(&section, i, &relocation); i++) {
			if (GELF_R_TYPE(relocation.r_info) == calling->got_relocation &&
			    gelf_getsym(symbols.data, (int)GELF_R_SYM(relocation.r_info), &symbol) &&
			    is_named(elf, &symbols, &symbol, name) &&
			    (!calling->data_has_got_relocation || is_in_got(image, relocation.r_offset))) {
				*address = relocation.r_offset;
				return true;
			}
		}
	}
	return false;
}

bool data_symbol_got_entry(const struct image *image, const struct calling_convention *calling,
                           const char *name, uint64_t *address)
{
	return find_relocation(image, SHT_RELA, calling, name, address) ||
	       find_relocation(image, SHT_REL, calling, name, address);
}

/* A program comes first in every lookup, and a library linked with -Bsymbolic uses its own definitions. */
static bool keeps_its_variables(const struct image *image)
{
	struct section dynamic = { 0 };
	if (image_header(image)->e_type == ET_EXEC || !next_section(image_elf(image), SHT_DYNAMIC, &dynamic))
		return true;
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(dynamic.data, i, &entry); i++)
		if (entry.d_tag == DT_DEBUG || entry.d_tag == DT_SYMBOLIC ||
		    (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_SYMBOLIC))
			return true;
	return false;
}

bool data_symbol_may_move(const struct image *image, const char *name)
{
	GElf_Sym symbol;
	return !keeps_its_variables(image) && data_symbol_find(image, SHT_DYNSYM, name, &symbol) &&
	       GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
}
