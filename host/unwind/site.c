#include "host/unwind/site.h"

#include "arch/frame_rules.h"
#include "host/unwind/go_runtime.h"
#include "host/unwind/guess.h"
#include "host/unwind/made_stacks.h"

/* How far the calls of start-up code that has no CFI may lie from the entry point. */
#define ENTRY_CODE_SIZE 128

/* A library that can also be run may start in an ordinary function. Start-up code has a reserved name. */
static bool entry_has_callers(struct module *module)
{
	const struct symbol *symbol = symbol_table_find(module_symbols(module), module->entry_point);
	return image_header(module->binary)->e_type == ET_DYN && symbol && symbol->is_exported &&
	       symbol->start == module->entry_point && symbol->name[0] != '_';
}

static bool is_entry_point(const struct arch *arch, const struct code_site *site)
{
	uint64_t entry = site->module->entry_point;
	if (!entry || site->place.address - entry >= ENTRY_CODE_SIZE || entry_has_callers(site->module))
		return false;
	/* i386 start-up code has a subroutine of its own that fetches the pc. */
	if (!site->is_return_address && arch->frame_rules->is_frameless(site->place.code))
		return false;
	if (site->fde)
		return site->fde->start == entry;
	if (eh_frame_find(&site->module->eh_frame, entry))
		return false;
	return site->is_return_address || site->place.address == entry || follows_entry_point(arch, site);
}

static bool has_wrong_cfi(const struct frame_rules *rules, const struct code_site *site)
{
	if (!site->fde || !rules->has_wrong_cfi)
		return false;
	struct cursor start = site->place.code;
	cursor_seek(&start, start.pos - (site->place.address - site->fde->start));
	return rules->has_wrong_cfi(start);
}

/* 32-bit RISC-V has the same machine number, and its samples claim to be of 64 bits. */
static bool is_built_for(const struct image *binary, const struct arch *arch)
{
	const GElf_Ehdr *header = image_header(binary);
	return header->e_machine == arch->elf_machine &&
	       header->e_ident[EI_CLASS] == (arch->word_size == 8 ? ELFCLASS64 : ELFCLASS32);
}

static struct code_site *examine(struct sites *sites, const struct arch *arch, struct module *module,
                                 uint64_t file_offset, bool is_return_address)
{
	struct code_site site = { .module = module,
		                  .is_return_address = is_return_address,
		                  .mode = (uint8_t)(file_offset & arch->mode_bits) };
	if (!module_load(module) || !is_built_for(module->binary, arch) ||
	    !image_code_at(module->binary, file_offset - site.mode - is_return_address, &site.place))
		return NULL;
	site.notes = map_get_or_new(&sites->notes, key_of(module), 0, sizeof(struct code_notes));
	site.fde = eh_frame_find(&module->eh_frame, site.place.address);
	const struct frame_rules *rules = arch->frame_rules;
	site.has_wrong_cfi = has_wrong_cfi(rules, &site);
	if (site.has_wrong_cfi)
		site.fde = NULL;
	struct cursor code = site.place.code;
	code.pos += (size_t)is_return_address + site.mode;
	site.is_signal_return = rules->is_signal_return && rules->is_signal_return(code, &site.signal_layout);
	site.is_signal_frame = site.is_signal_return || (site.fde && site.fde->is_signal_frame);
	site.is_impossible = is_return_address && !site.is_signal_frame && !rules->follows_call(code);
	site.depends_on_flags = frame_depends_on_flags(arch, &site);
	site.may_be_in_helper = !is_return_address && rules->helpers && rules->helpers->may_be_inside(code);
	site.is_root = is_entry_point(arch, &site) ||
	               (is_return_address && rules->ends_thread && rules->ends_thread(code));
	examine_go_site(sites, arch, &site);
	if (site.is_impossible && is_end_of_fiber(arch, &site)) {
		site.is_impossible = false;
		site.is_root = site.ends_fiber = true;
	}
	return must_memdup(&site, sizeof(site));
}

struct code_site *site_find_or_examine(struct sites *sites, uint64_t key, const struct arch *arch,
                                       struct module *module, uint64_t file_offset, bool is_return_address)
{
	struct code_site *site = map_get(&sites->all, key, file_offset);
	if (!site && (site = examine(sites, arch, module, file_offset, is_return_address)))
		map_put(&sites->all, key, file_offset, site);
	return site;
}

void sites_free(struct sites *sites)
{
	map_for_each(entry, &sites->all) {
		struct code_site *site = entry->value;
		free(site->rule);
		free(site->second_rule);
	}
	map_free_with_values(&sites->all);
	map_for_each(entry, &sites->notes)
		code_notes_release(entry->value);
	map_free_with_values(&sites->notes);
	map_free_with_values(&sites->go_assembly);
	map_free_with_values(&sites->go_collectors);
}
