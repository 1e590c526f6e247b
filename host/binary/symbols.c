#include "host/binary/symbols.h"

#include <string.h>

#include "host/binary/go_table.h"

/*
 * $x, $d, $a and $t, perhaps with a suffix, only mark where code and data start. RISC-V's $x may go on to
 * name the extensions in use. .L are local labels.
 */
static bool is_marker(const char *name)
{
	return (name[0] == '$' && name[1] && (!name[2] || name[2] == '.')) || !strncmp(name, "$xrv", 4) ||
	       !strncmp(name, ".L", 2);
}

static void add_symbol(struct symbol_table *table, Elf *elf, const GElf_Shdr *owner, const GElf_Sym *entry,
                       uint8_t mode)
{
	unsigned type = GELF_ST_TYPE(entry->st_info);
	GElf_Shdr section;
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    entry->st_shndx >= SHN_LORESERVE || !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return;
	const char *name = elf_strptr(elf, owner->sh_link, entry->st_name);
	if (!name || !*name || is_marker(name) || entry->st_value - section.sh_addr >= section.sh_size)
		return;
	vec_push(&table->symbols, (struct symbol){
					  .start = entry->st_value,
					  .end = entry->st_size ? entry->st_value + entry->st_size
	                                                        : section.sh_addr + section.sh_size,
					  .name = name,
					  .binding = (uint8_t)GELF_ST_BIND(entry->st_info),
					  .mode = mode,
					  .is_ifunc = type == STT_GNU_IFUNC,
					  .is_sized = entry->st_size != 0,
					  .is_exported = owner->sh_type == SHT_DYNSYM,
				  });
}

static void add_image(struct symbol_table *table, const struct image *image)
{
	Elf *elf = image_elf(image);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Sym entry;
		for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
			uint64_t pointer = entry.st_value;
			entry.st_value = image_code_address(image, pointer);
			add_symbol(table, elf, &header, &entry, (uint8_t)(pointer - entry.st_value));
		}
	}
}

/* glibc's, for its own calls. */
static bool is_internal_alias(const char *name)
{
	return !strncmp(name, "__GI_", strlen("__GI_"));
}

/* By address, and then the name to show first. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	int order = COMPARE(b->is_sized, a->is_sized);
	order = order ?: COMPARE(b->is_exported, a->is_exported);
	order = order ?: COMPARE(b->is_ifunc, a->is_ifunc);
	order = order ?: COMPARE(is_internal_alias(a->name), is_internal_alias(b->name));
	order = order ?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	order = order ?: COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
	order = order ?: COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
	return order ?: strcmp(a->name, b->name);
}

static const struct symbol *innermost_around(const struct symbol *symbol, uint64_t address)
{
	while (symbol && symbol->end <= address)
		symbol = symbol->enclosing;
	return symbol;
}

/* Drops aliases, and labels inside functions. */
static void settle(struct symbol_table *table)
{
	size_t kept = 0;
	vec_for_each(symbol, &table->symbols) {
		struct symbol *last = kept ? &table->symbols.items[kept - 1] : NULL;
		if (last && last->start == symbol->start)
			continue;
		if (last && !last->is_sized)
			last->end = MIN_OF(last->end, symbol->start);
		symbol->enclosing = innermost_around(last, symbol->start);
		if (symbol->is_sized || !symbol->enclosing)
			table->symbols.items[kept++] = *symbol;
	}
	table->symbols.count = kept;
}

/* Gives a symbol to each Go function that has none. */
static void add_go_functions(struct symbol_table *table, const struct image *binary)
{
	struct go_table *go;
	struct error ignored;
	if (!go_table_open(binary, &go, &ignored) || !go)
		return;
	struct symbol_table added = { 0 };
	for (size_t i = 0; i < go_function_count(go); i++) {
		struct go_function function;
		if (!go_function_by_index(go, i, &function))
			continue;
		const struct symbol *known = symbol_table_find(table, function.entry);
		if (!known || !known->is_sized)
			vec_push(&added.symbols, (struct symbol){ .start = function.entry,
			                                          .end = function.end,
			                                          .name = function.name,
			                                          .binding = STB_LOCAL,
			                                          .is_sized = true });
	}
	go_table_close(go);
	vec_for_each(symbol, &added.symbols)
		vec_push(&table->symbols, *symbol);
	symbol_table_free(&added);
	vec_sort(&table->symbols, compare_symbols);
	settle(table);
}

struct symbol_table symbol_table_read(const struct image *binary, const struct image *debug)
{
	struct symbol_table table = { 0 };
	add_image(&table, binary);
	if (debug)
		add_image(&table, debug);
	vec_sort(&table.symbols, compare_symbols);
	settle(&table);
	add_go_functions(&table, binary);
	return table;
}

void symbol_table_free(struct symbol_table *table)
{
	vec_free(&table->symbols);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	size_t count = vec_count_up_to(&table->symbols, start, address);
	return count ? innermost_around(&table->symbols.items[count - 1], address) : NULL;
}
