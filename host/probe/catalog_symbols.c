#include <string.h>

#include "host/binary/demangle.h"
#include "host/binary/go_module_data.h"
#include "host/probe/catalog.h"
#include "host/probe/coroutines.h"

#define VERSION_HIDDEN 0x8000

static const char *keep(struct catalog *catalog, char *text)
{
	const char *kept = text ? intern(&catalog->names, text) : NULL;
	free(text);
	return kept;
}

void catalog_name_copy(struct catalog *catalog, struct function_copy *copy, const char *symbol)
{
	copy->symbol = keep(catalog, must_strndup(symbol, strcspn(symbol, "@")));
	copy->name = keep(catalog, demangle(symbol, DEMANGLE_NAME)
	                                   ?: must_strndup(symbol, symbol_stem_length(symbol)));
	copy->signature = keep(catalog, demangle(symbol, DEMANGLE_SIGNATURE));
	copy->continues_coroutine |= symbol_continues_coroutine(copy->symbol);
	copy->is_fragment |= copy->continues_coroutine || symbol_is_fragment(copy->symbol);
}

/* What .gnu.version and .gnu.version_d say of .dynsym. */
struct versions {
	Elf_Data *indexes;
	struct map names;
};

static struct versions read_versions(const struct image *image)
{
	GElf_Shdr header;
	struct versions versions = { .indexes = elf_getdata(image_section(image, ".gnu.version", &header),
		                                            NULL) };
	Elf_Data *data = elf_getdata(image_section(image, ".gnu.version_d", &header), NULL);
	GElf_Verdef definition;
	GElf_Verdaux first;
	for (uint64_t at = 0; data && at < data->d_size && gelf_getverdef(data, (int)at, &definition);
	     at += definition.vd_next ?: data->d_size) {
		if (definition.vd_flags & VER_FLG_BASE ||
		    !gelf_getverdaux(data, (int)(at + definition.vd_aux), &first))
			continue;
		char *name = elf_strptr(image_elf(image), header.sh_link, first.vda_name);
		if (name)
			map_put(&versions.names, definition.vd_ndx, 0, name);
	}
	return versions;
}

/* .symtab has it in the name, after @@ for the default one. */
static void set_version(struct function_copy *copy, const char *name, const struct versions *versions,
                        int index)
{
	const char *mark = strchr(name, '@');
	GElf_Versym number;
	if (mark) {
		copy->is_old_version = mark[1] != '@';
		copy->version = mark + strspn(mark, "@");
	} else if (versions && gelf_getversym(versions->indexes, index, &number)) {
		copy->is_old_version = number & VERSION_HIDDEN;
		copy->version = map_get(&versions->names, number & (VERSION_HIDDEN - 1), 0);
	}
}

/* Assembly often leaves a function untyped, but an untyped local symbol is only a label. */
static bool is_function(Elf *elf, const GElf_Sym *entry)
{
	unsigned type = GELF_ST_TYPE(entry->st_info);
	GElf_Shdr section;
	return (type == STT_FUNC || type == STT_GNU_IFUNC ||
	        (type == STT_NOTYPE && GELF_ST_BIND(entry->st_info) != STB_LOCAL)) &&
	       entry->st_shndx < SHN_LORESERVE && gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) &&
	       section.sh_flags & SHF_EXECINSTR && entry->st_value - section.sh_addr < section.sh_size;
}

static bool shows_exceptions(const char *name)
{
	static const char *const signs[] = { "__gxx_personality_", "__cxa_throw", "__cxa_rethrow",
		                             "rust_eh_personality" };
	for (size_t i = 0; name[0] && i < ARRAY_LEN(signs); i++)
		if (!strncmp(name, signs[i], strlen(signs[i])))
			return true;
	return !strncmp(name, "_ZSt", 4) && strstr(name, "__throw_");
}

static void add_table(struct catalog *catalog, const struct image *image, Elf_Scn *section,
                      const GElf_Shdr *header, const struct versions *versions)
{
	Elf *elf = image_elf(image);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym entry;
	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(elf, header->sh_link, entry.st_name);
		if (!name || !*name)
			continue;
		catalog->handles_exceptions |= shows_exceptions(name);
		if (!is_function(elf, &entry))
			continue;
		struct function_copy copy = { .address = image_code_address(image, entry.st_value),
			                      .symbol = name,
			                      .is_ifunc = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC };
		set_version(&copy, name, header->sh_type == SHT_DYNSYM ? versions : NULL, i);
		vec_push(&catalog->symbols, copy);
	}
}

void catalog_add_symbols(struct catalog *catalog, const struct image *image)
{
	struct versions versions = read_versions(image);
	Elf *elf = image_elf(image);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			add_table(catalog, image, section, &header, &versions);
	map_free(&versions.names);

	catalog->is_go |= image_is_go(image);
	/* A static program has no symbols once stripped. glibc has such a table too, but not this name. */
	static const char type_name[] = "N10__cxxabiv117__class_type_infoE";
	Elf_Data *constants = elf_getdata(image_section(image, ".rodata", &header), NULL);
	if (!catalog->handles_exceptions && constants && constants->d_buf &&
	    image_section(image, ".gcc_except_table", &header))
		catalog->handles_exceptions =
			memmem(constants->d_buf, constants->d_size, type_name, strlen(type_name));
}
