/*
 * Compares the frame that the unwinder reads from an ELF file's code, with no symbols, with what the file's
 * CFI says. A line of input is an address in hex, followed by "r" for a return address. For each it prints
 * the address and "same", "different", "none", or "unchecked" where the two cannot be compared.
 */
#include <inttypes.h>
#include <stdio.h>

#include "host/binary/cfi.h"
#include "host/unwind/guess.h"
#include "host/unwind/site.h"

static int64_t slot_from_cfa(const struct rule *rule)
{
	const struct recipe *saved = &rule->return_address;
	return saved->base == BASE_CFA ? saved->offset : (int64_t)saved->offset - rule->cfa.offset;
}

static const char *compare(const struct rule *read, const struct rule *described)
{
	if (!read)
		return "none";
	if (!described || described->is_root || read->cfa.base != described->cfa.base)
		return "unchecked";
	if (read->cfa.offset != described->cfa.offset)
		return "different";
	/* In a prologue or an epilogue, the return address is both in its register and in its slot. */
	const struct recipe *saved = &read->return_address;
	if (!saved->is_saved || !described->return_address.is_saved ||
	    (saved->base != BASE_CFA && saved->base != read->cfa.base))
		return "same";
	return slot_from_cfa(read) == slot_from_cfa(described) ? "same" : "different";
}

static const char *examine(const struct arch *arch, struct cfi *cfi, struct code_site *site)
{
	AUTO_FREE Dwarf_Frame *row = cfi_row(cfi, site->place.address);
	AUTO_FREE struct rule *described = row ? rule_from_row(arch, row) : NULL;
	AUTO_FREE struct rule *read = site->is_return_address ? NULL : prove_rule(arch, site);
	if (!read)
		read = guess_rule(arch, site);
	return compare(read, described);
}

int main(int argc, char **argv)
{
	static struct sites sites;
	struct error err = { .text = "usage: rules_from_code ELF <ADDRESSES" };
	struct module_set modules = { 0 };
	struct module *module = module_set_get(&modules, argc > 1 ? argv[1] : "", &(struct identity){ 0 });
	module->is_loaded = module->has_read_symbols = true;
	if (argc != 2 || !image_open(argv[1], &module->binary, &err)) {
		fprintf(stderr, "%s\n", err.text);
		module_set_free(&modules);
		return 1;
	}
	const struct arch *arch = arch_by_elf_machine(image_header(module->binary)->e_machine);
	struct cfi *cfi = cfi_open(module->binary, NULL);
	for (char line[64], *rest; arch && fgets(line, sizeof(line), stdin);) {
		uint64_t address = strtoull(line, &rest, 16), offset;
		struct code_site *site = image_offset_of(module->binary, address, &offset)
		                                 ? site_get(&sites, arch, module, offset, *rest == 'r')
		                                 : NULL;
		bool is_valid = site && !site->is_impossible;
		printf("%" PRIx64 " %s\n", address, is_valid ? examine(arch, cfi, site) : "impossible");
	}
	cfi_close(cfi);
	sites_free(&sites);
	module_set_free(&modules);
	return 0;
}
