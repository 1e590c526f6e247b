#include "target/heap/next.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "arch/heap.h"
#include "common/atomic.h"

#define SYMBOL_TEXT(name, symbol) symbol "\0"
#define VERSION_IS_HIDDEN 0x8000

struct next_functions next;

struct exported_symbols {
	ElfW(Sym) * symbols;
	const char *strings;
	const uint16_t *versions;
	const uint32_t *hash, *gnu_hash;
	word code_start, code_size;
};

static void *pointer_to(word address)
{
	return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

static void read_dynamic_section(const ElfW(Dyn) * entry, word base, struct exported_symbols *table)
{
	for (; entry->d_tag != DT_NULL; entry++) {
		/* Only some loaders add the base in place. */
		void *place = pointer_to(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
		if (entry->d_tag == DT_SYMTAB)
			table->symbols = place;
		else if (entry->d_tag == DT_STRTAB)
			table->strings = place;
		else if (entry->d_tag == DT_VERSYM)
			table->versions = place;
		else if (entry->d_tag == DT_HASH)
			table->hash = place;
		else if (entry->d_tag == DT_GNU_HASH)
			table->gnu_hash = place;
	}
}

static struct exported_symbols table_of(const struct dl_phdr_info *file)
{
	struct exported_symbols table = { 0 };
	for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum; part++) {
		word address = file->dlpi_addr + part->p_vaddr;
		if (part->p_type == PT_DYNAMIC) {
			read_dynamic_section(pointer_to(address), file->dlpi_addr, &table);
		} else if (part->p_type == PT_LOAD && part->p_flags & PF_X) {
			table.code_start = table.code_start ?: address;
			table.code_size = address + part->p_memsz - table.code_start;
		}
	}
	return table;
}

static bool defines(const struct exported_symbols *table, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &table->symbols[index];
	return symbol->st_shndx != SHN_UNDEF &&
	       !(table->versions && table->versions[index] & VERSION_IS_HIDDEN) &&
	       !strcmp(table->strings + symbol->st_name, name);
}

static ElfW(Sym) * find_by_gnu_hash(const struct exported_symbols *table, const char *name)
{
	uint32_t hash = 5381, bucket_count = table->gnu_hash[0], first_hashed = table->gnu_hash[1];
	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	const uint32_t *buckets = table->gnu_hash + 4 + table->gnu_hash[2] * (sizeof(word) / 4);
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		uint32_t link = buckets[bucket_count + index - first_hashed];
		if ((link | 1) == (hash | 1) && defines(table, index, name))
			return &table->symbols[index];
		if (link & 1)
			break;
	}
	return NULL;
}

static ElfW(Sym) * find_symbol(const struct exported_symbols *table, const char *name)
{
	if (table->gnu_hash)
		return find_by_gnu_hash(table, name);
	uint32_t hash = 0, bucket_count = table->hash ? table->hash[0] : 0;
	for (const char *letter = name; *letter; letter++) {
		hash = (hash << 4) + (uint8_t)*letter;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0xfffffff;
	}
	for (uint32_t index = bucket_count ? table->hash[2 + hash % bucket_count] : 0; index;
	     index = table->hash[2 + bucket_count + index])
		if (defines(table, index, name))
			return &table->symbols[index];
	return NULL;
}

static word address_of(const ElfW(Sym) * symbol, word base)
{
	word address = base + symbol->st_value;
	if (ELF32_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
		return address;
	return ((word(*)(word, word, word))pointer_to(address))(getauxval(AT_HWCAP), 0, 0);
}

static const char symbol_names[] = ALL_FUNCTIONS(SYMBOL_TEXT);

static const char *name_after(const char *name)
{
	while (*name++)
		continue;
	return name;
}

/* Files come in the order in which the loader searches them. */
static int search_file(struct dl_phdr_info *file, size_t size, void *context)
{
	(void)size;
	struct exported_symbols *own = context, table = table_of(file);
	if (!own->symbols) {
		if ((word)symbol_names - table.code_start < table.code_size)
			*own = table;
		else if (find_symbol(&table, "malloc"))
			next.is_bypassed = true;
		return 0;
	}
	const char *name = symbol_names;
	for (enum next_id id = 0; id < NEXT_COUNT; id++, name = name_after(name)) {
		const ElfW(Sym) *symbol = next.addresses[id] ? NULL : find_symbol(&table, name);
		if (!symbol)
			continue;
		next.addresses[id] = address_of(symbol, file->dlpi_addr);
		if (id == NEXT_malloc) {
			next.allocator_start = table.code_start;
			next.allocator_size = table.code_size;
		}
	}
	return 0;
}

void find_next_functions(void)
{
	struct exported_symbols own = { 0 };
	heap_prepare_cpu();
	dl_iterate_phdr(search_file, &own);
	const char *name = symbol_names;
	for (enum next_id id = 0; id < NEXT_COUNT; id++, name = name_after(name)) {
		/* toolchain/heap.ld makes the table writable. */
		ElfW(Sym) *symbol = next.addresses[id] ? NULL : find_symbol(&own, name);
		if (symbol)
			*symbol = (ElfW(Sym)){ .st_name = symbol->st_name };
	}
	/* musl's loader takes the two names for one. */
	next.addresses[NEXT_mmap64] = next.addresses[NEXT_mmap64] ?: next.addresses[NEXT_mmap];
	atomic_barrier();
	next.are_found = true;
}
