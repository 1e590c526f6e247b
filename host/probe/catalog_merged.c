/* Compilers and linkers keep one copy of functions whose code is identical, under all of their names. */
#include <assert.h>
#include <dwarf.h>
#include <string.h>

#include "host/base/message.h"
#include "host/probe/catalog.h"

/* The copies at one address. */
struct copy_run {
	struct function_copy *first, *end;
};

static struct copy_run copies_at(const copy_list *copies, uint64_t address)
{
	size_t end = vec_count_up_to(copies, address, address), first = end;
	while (first && copies->items[first - 1].address == address)
		first--;
	if (first == end)
		return (struct copy_run){ 0 };
	return (struct copy_run){ &copies->items[first], &copies->items[end] };
}

static bool is_whole_function(const struct function_copy *copy)
{
	return !copy->is_inlined && !copy->is_fragment;
}

/* Names are interned. */
static bool is_same_function(const struct function_copy *a, const struct function_copy *b)
{
	/* An asm label gives a function a symbol that is not its name. */
	if (a->symbol && a->symbol == b->symbol)
		return true;
	if (a->signature && b->signature)
		return a->signature == b->signature;
	return a->name == b->name;
}

/* A symbol whose address has DWARF, but none of its name, is an alias or was merged. */
static bool has_only_foreign_dwarf(const copy_list *copies, const struct function_copy *symbol)
{
	if (symbol->die.addr || !is_whole_function(symbol))
		return false;
	struct copy_run run = copies_at(copies, symbol->address);
	bool has_dwarf = false;
	for (const struct function_copy *copy = run.first; copy != run.end; copy++) {
		if (!copy->die.addr || copy->is_inlined)
			continue;
		if (is_same_function(copy, symbol))
			return false;
		has_dwarf = true;
	}
	return has_dwarf;
}

/* The definitions that have a name, and no code. */
struct codeless {
	Dwarf_Die die;
	size_t count;
};

static struct map index_codeless(struct catalog *catalog)
{
	struct map by_name = { 0 };
	vec_for_each(definition, &catalog->definitions) {
		uint64_t address;
		const char *linkage_name = die_linkage_name(definition);
		const char *name = linkage_name ?: dwarf_diename(definition);
		if (!name || die_entry_address(definition, &address))
			continue;
		struct codeless *found =
			map_get_or_new(&by_name, key_of(intern(&catalog->names, name)), 0, sizeof(*found));
		bool is_first = !found->count;
		/* A copy says more than the declaration that it leads to. */
		if (!is_first && function_origin(*definition).addr == function_origin(found->die).addr) {
			if (dwarf_hasattr(definition, DW_AT_abstract_origin))
				found->die = *definition;
		} else if (is_first || !linkage_name) {
			*found = (struct codeless){ *definition, found->count + 1 };
		}
	}
	return by_name;
}

/* The compiler merges within a unit. Elsewhere, a header may have an inline function with an alias's name. */
static bool is_unrelated_inline(const struct catalog *catalog, Dwarf_Die definition, uint64_t address)
{
	if (!dwarf_hasattr(&definition, DW_AT_inline))
		return false;
	struct copy_run run = copies_at(&catalog->copies, address);
	for (const struct function_copy *copy = run.first; copy != run.end; copy++)
		if (copy->die.cu == definition.cu)
			return false;
	return true;
}

static void describe(struct catalog *catalog, const struct map *codeless, struct function_copy *copy)
{
	const struct codeless *own = map_get(codeless, key_of(copy->symbol), 0);
	if (!own) {
		/* gcc gives no linkage name to a C++ function that is not public. */
		const char *last_colon = strrchr(copy->name, ':');
		const char *name = intern(&catalog->names, last_colon ? last_colon + 1 : copy->name);
		own = map_get(codeless, key_of(name), 0);
	}
	if (own && is_unrelated_inline(catalog, own->die, copy->address))
		own = NULL;
	if (own && own->count == 1)
		copy->die = own->die;
	else
		copy->is_alien = own || copy->signature;
}

void catalog_describe_merged(struct catalog *catalog)
{
	VEC(struct function_copy *) undescribed = { 0 };
	vec_for_each(copy, &catalog->copies)
		if (has_only_foreign_dwarf(&catalog->copies, copy))
			vec_push(&undescribed, copy);
	if (!undescribed.count)
		return;
	struct map codeless = index_codeless(catalog);
	vec_for_each(copy, &undescribed)
		describe(catalog, &codeless, *copy);
	map_free_with_values(&codeless);
	vec_free(&undescribed);
}

void functions_starting_at(struct probed_file *file, uint64_t entry, die_list *functions)
{
	struct copy_run run = copies_at(&catalog_at(file, entry)->copies, entry);
	for (const struct function_copy *copy = run.first; copy != run.end; copy++)
		if (copy->die.addr && !copy->is_inlined)
			vec_push(functions, copy->die);
}

/* Such as open, __open and open64. */
static bool looks_like_alias(const struct function_copy *a, const struct function_copy *b)
{
	if (a->signature || b->signature)
		return false;
	const char *a_name = a->name + strspn(a->name, "_"), *b_name = b->name + strspn(b->name, "_");
	return strstr(a_name, b_name) || strstr(b_name, a_name);
}

static bool is_described(const struct function_copy *copy)
{
	return copy->die.addr || copy->is_alien;
}

/* An assembler describes each name of a function as if it were one. */
static bool is_assembly(const struct function_copy *copy)
{
	Dwarf_Die die = copy->die, unit;
	return die.addr && dwarf_diecu(&die, &unit, NULL, NULL) &&
	       dwarf_srclang(&unit) == DW_LANG_Mips_Assembler;
}

/* With DWARF, an alias is known by having none of its own. */
static bool is_another_function(const struct function_copy *own, const struct function_copy *other)
{
	if (!is_whole_function(other) || is_same_function(own, other) || is_assembly(own))
		return false;
	if (own->die.addr && other->die.addr)
		return function_origin(own->die).addr != function_origin(other->die).addr;
	if (is_described(own))
		return is_described(other);
	return !looks_like_alias(own, other);
}

/* The copy that best stands for the site's function: by its DWARF, by its name, or any. */
static const struct function_copy *own_copy(struct copy_run run, const struct probe_site *site)
{
	const struct function_copy *best = NULL;
	int best_rank = -1;
	for (const struct function_copy *copy = run.first; copy != run.end; copy++) {
		bool is_scope = copy->die.addr && copy->die.addr == site->scope.addr;
		int rank = 4 * is_scope + 2 * !strcmp(copy->name, site->function) + is_described(copy);
		if (is_whole_function(copy) && rank > best_rank) {
			best = copy;
			best_rank = rank;
		}
	}
	return best;
}

static const char *full_name(const struct function_copy *copy)
{
	return copy->signature ?: copy->name;
}

/* Sets `pair` to the function that holds the site, and another that has the same code. */
static bool find_sharer(struct probed_file *file, const struct probe_site *site, const char *pair[2])
{
	const struct symbol *symbol = symbol_table_find(&file->symbols, site->address);
	if (!symbol)
		return false;
	struct copy_run run = copies_at(&catalog_at(file, symbol->start)->copies, symbol->start);
	const struct function_copy *own = own_copy(run, site);
	for (const struct function_copy *other = run.first; own && other != run.end; other++) {
		if (is_another_function(own, other)) {
			pair[0] = full_name(own);
			pair[1] = full_name(other);
			return true;
		}
	}
	return false;
}

void warn_of_shared_code(struct probed_file *file, const struct probe_site *sites, size_t count)
{
	const char *first[2] = { 0 }, *later[2];
	size_t shared_count = 0;
	for (size_t i = 0; i < count; i++)
		shared_count += find_sharer(file, &sites[i], shared_count ? later : first);
	if (!shared_count || file->expects_aliases)
		return;
	assert(first[0] && first[1]);
	message_warning("%s shares its code with %s. A call of either gives a hit.", first[0], first[1]);
	if (shared_count > 1)
		message_note("  %zu of the %zu places are in shared code.", shared_count, count);
	message_note("  If they are different functions, build with -fno-ipa-icf and link without --icf.");
}
