/*
 * Compares the frame that the unwinder reads from an ELF file's code with what CFI says. With a debug file,
 * the CFI is that file's, and the unwinder has the ELF file's own symbols; otherwise it has none.
 *
 * A line of input is an address in hex, followed by "r" for a return address. For each it prints the address;
 * "same", "different", "none", or "unchecked" where the two cannot be compared; and the start that the
 * function map gives, or 0.
 */
#include <inttypes.h>
#include <stdio.h>

#include "host/binary/cfi.h"
#include "host/unwind/guess.h"
#include "host/unwind/site.h"

/* In a prologue or an epilogue, a value is both in its register and in its slot. */
static bool slots_differ(const struct rule *read, const struct recipe *saved, const struct recipe *described)
{
	if (!saved->is_saved || !described->is_saved || described->base != BASE_CFA)
		return false;
	if (saved->base == BASE_CFA)
		return saved->offset != described->offset;
	return saved->base == read->cfa.base &&
	       (int64_t)saved->offset - read->cfa.offset != described->offset;
}

static const struct recipe *recipe_for(const struct rule *rule, unsigned reg)
{
	for (size_t i = 0; i < rule->count; i++)
		if (rule->registers[i].target == reg)
			return &rule->registers[i];
	return NULL;
}

static bool registers_differ(const struct rule *read, const struct rule *described, bool is_in_call)
{
	for (size_t i = 0; is_in_call && i < described->count; i++) {
		const struct recipe *expected = &described->registers[i],
				    *found = recipe_for(read, expected->target);
		if (found && slots_differ(read, found, expected))
			return true;
	}
	return slots_differ(read, &read->return_address, &described->return_address);
}

static const char *compare(const struct rule *read, const struct rule *described, bool is_in_call)
{
	if (!read)
		return "none";
	if (!described || described->is_root || read->cfa.base != described->cfa.base || read->cfa.is_saved)
		return "unchecked";
	if (read->cfa.offset != described->cfa.offset || registers_differ(read, described, is_in_call))
		return "different";
	return "same";
}

static const char *examine(const struct arch *arch, struct cfi *cfi, struct code_site *site)
{
	if (site->depends_on_flags)
		return "none";
	AUTO_FREE Dwarf_Frame *row = cfi_row(cfi, site->place.address);
	AUTO_FREE struct rule *described = row ? rule_from_row(arch, row) : NULL;
	AUTO_FREE struct rule *read = site->is_return_address ? NULL : prove_rule(arch, site);
	if (!read)
		read = guess_rule(arch, site);
	return compare(read, described, site->is_return_address);
}

int main(int argc, char **argv)
{
	static struct sites sites;
	struct error err = { .text = "usage: rules_from_code ELF [DEBUG-FILE] <ADDRESSES" };
	struct module_set modules = { 0 };
	struct module *module = module_set_get(&modules, argc > 1 ? argv[1] : "", &(struct identity){ 0 });
	AUTO_IMAGE struct image *debug = NULL;
	module->is_loaded = true;
	module->has_read_symbols = argc == 2;
	if (argc < 2 || argc > 3 || !image_open(argv[1], &module->binary, &err) ||
	    (argc == 3 && !image_open(argv[2], &debug, &err))) {
		fprintf(stderr, "%s\n", err.text);
		module_set_free(&modules);
		return 1;
	}
	const struct arch *arch = arch_by_elf_machine(image_header(module->binary)->e_machine);
	struct cfi *cfi = cfi_open(module->binary, debug);
	for (char line[64], *rest; arch && fgets(line, sizeof(line), stdin);) {
		uint64_t address = strtoull(line, &rest, 16), offset;
		struct code_site *site = image_offset_of(module->binary, address, &offset)
		                                 ? site_get(&sites, arch, module, offset, *rest == 'r')
		                                 : NULL;
		bool is_valid = site && !site->is_impossible;
		const struct mapped_function *function =
			site ? function_map_find(module_function_map(module), site->place.address) : NULL;
		printf("%" PRIx64 " %s %" PRIx64 "\n", address,
		       is_valid ? examine(arch, cfi, site) : "impossible", function ? function->start : 0);
	}
	cfi_close(cfi);
	sites_free(&sites);
	module_set_free(&modules);
	return 0;
}
