#include "host/probe/catalog.h"

#include <fnmatch.h>
#include <string.h>

#include "host/base/message.h"
#include "host/binary/demangle.h"
#include "host/probe/go_catalog.h"
#include "host/probe/name_pattern.h"

#define MAX_IMPLEMENTATIONS_SHOWN 8

/* A large program has a million copies, and far fewer names. `known` has the answers so far. */
static enum name_match match_interned(const struct name_pattern *pattern, const struct function_copy *copy,
                                      struct map *known)
{
	uint64_t stored = key_of(map_get(known, key_of(copy->name), key_of(copy->signature)));
	if (stored)
		return (enum name_match)(stored - 1);
	enum name_match match = name_pattern_match(pattern, copy->name, copy->signature);
	map_put(known, key_of(copy->name), key_of(copy->signature), pointer_of((uint64_t)match + 1));
	return match;
}

/* A fragment is found only by its own symbol, in full. */
static enum name_match match_copy(const struct function_copy *copy, const char *typed,
                                  const struct name_pattern *pattern, bool wants_lines, struct map *known)
{
	if (copy->symbol && copy->symbol != copy->name && !strcmp(copy->symbol, typed))
		return MATCH_EXACT;
	if (copy->is_fragment && !(wants_lines && copy->continues_coroutine))
		return MATCH_NONE;
	if (copy->symbol && !strncmp(typed, "_Z", 2)) {
		size_t stem = symbol_stem_length(copy->symbol);
		if (strlen(typed) == stem && !strncmp(typed, copy->symbol, stem))
			return MATCH_EXACT;
		return fnmatch(typed, copy->symbol, 0) ? MATCH_NONE : MATCH_GLOB;
	}
	return match_interned(pattern, copy, known);
}

static bool is_from(struct probed_file *file, const struct function_copy *copy, const char *where)
{
	if (copy->version && !strcmp(copy->version, where))
		return true;
	Dwarf_Die die = function_die(file, copy), unit;
	if (!die.addr)
		return false;
	const char *source = function_source(&die);
	const char *unit_name = dwarf_diecu(&die, &unit, NULL, NULL) ? dwarf_diename(&unit) : NULL;
	return (source && path_matches(where, source)) || (unit_name && path_matches(where, unit_name));
}

static enum name_match collect(struct probed_file *file, const char *typed, const char *where,
                               bool wants_lines, copy_list *found)
{
	AUTO_NAME_PATTERN struct name_pattern pattern = name_pattern_make(typed);
	enum name_match best = MATCH_NONE;
	struct map known = { 0 };
	found->count = 0;
	const copy_list *copies = &catalog_for(file, &pattern)->copies;
	vec_for_each(copy, copies) {
		enum name_match match = match_copy(copy, typed, &pattern, wants_lines, &known);
		if (!match || match < best || (where && !is_from(file, copy, where)))
			continue;
		if (match > best)
			found->count = 0;
		best = match;
		vec_push(found, *copy);
	}
	map_free(&known);
	return best;
}

/* Leaves out the old versions of a name that has a default one, and all but the first copy at an address. */
static void drop_repeats(copy_list *found)
{
	struct map defaults = { 0 }, old_addresses = { 0 };
	vec_for_each(copy, found)
		if (copy->version && !copy->is_old_version)
			map_put(&defaults, key_of(copy->name), 0, found);
	vec_for_each(copy, found)
		if (copy->is_old_version && map_get(&defaults, key_of(copy->name), 0))
			map_put(&old_addresses, key_of(copy->name), copy->address, found);
	size_t kept = 0;
	vec_for_each(copy, found) {
		bool is_default = copy->version && !copy->is_old_version;
		if ((is_default || !map_get(&old_addresses, key_of(copy->name), copy->address)) &&
		    (!kept || found->items[kept - 1].address != copy->address))
			found->items[kept++] = *copy;
	}
	found->count = kept;
	map_free(&defaults);
	map_free(&old_addresses);
}

static bool fail_unknown(struct probed_file *file, const struct probe_spec *spec, struct error *err)
{
	copy_list elsewhere = { 0 };
	if (collect(file, spec->function, spec->source_file, true, &elsewhere)) {
		vec_free(&elsewhere);
		return spec_error(err, spec->place, false,
		                  "the start of the coroutine %s was optimized away. Probe a line of it",
		                  spec->function);
	}
	collect(file, spec->function, NULL, false, &elsewhere);
	Dwarf_Die die = elsewhere.count ? function_die(file, &elsewhere.items[0]) : (Dwarf_Die){ 0 };
	bool exists = elsewhere.count;
	vec_free(&elsewhere);
	if (exists && function_source(&die))
		return spec_error(err, spec->place, false, "%s is in %s, and has no file or version %s",
		                  spec->function, function_source(&die), spec->source_file);
	if (exists)
		return spec_error(err, spec->place, false,
		                  "%s has no version %s, and no DWARF to give its file", spec->function,
		                  spec->source_file);

	if (!check_not_only_inlined_in_go(file, spec, err))
		return false;
	struct suggestions near = { .wanted = spec->function };
	struct map offered = { 0 };
	const copy_list *copies = &catalog_of(file)->copies;
	vec_for_each(copy, copies) {
		const char *name = copy->signature ?: copy->name;
		if (copy->is_fragment || map_get(&offered, key_of(name), 0))
			continue;
		map_put(&offered, key_of(name), 0, &near);
		suggestions_offer(&near, name);
	}
	map_free(&offered);
	AUTO_BUFFER struct buffer text = { 0 };
	return spec_error(err, spec->place, false, "no function %s in %s%s%s", spec->function, file->path,
	                  file->debug_info ? "" : " (no DWARF was found for it: see --debug-dir)",
	                  suggestions_text(&near, &text));
}

static bool fail_ifunc(struct probed_file *file, const struct probe_spec *spec, const char *name,
                       const char *why_not, struct error *err)
{
	AUTO_FREE char *glob = must_asprintf("__%s_*", name + strspn(name, "_"));
	copy_list candidates = { 0 };
	collect(file, glob, NULL, false, &candidates);
	drop_repeats(&candidates);
	AUTO_BUFFER struct buffer text = { 0 };
	size_t shown = 0;
	vec_for_each(copy, &candidates)
		if (!copy->is_ifunc && !copy->is_inlined && !strstr(copy->name, "_chk") &&
		    !strstr(copy->name, "_ifunc") && shown < MAX_IMPLEMENTATIONS_SHOWN)
			buffer_printf(&text, "%s%s", shown++ ? ", " : ", such as ", copy->name);
	vec_free(&candidates);
	return spec_error(
		err, spec->place, false,
		"%s is an ifunc. The code at its symbol runs only once, to choose an implementation for the CPU.\n"
		"%s%s.\n"
		"Or probe an implementation%s",
		name, why_not ? "That cannot be probed: " : "trace and record find the board's choice",
		why_not ?: "",
		shown ? buffer_text(&text) : ", which the debug file names (see --debug-dir and probe -F)");
}

static bool replace_ifunc(struct probed_file *file, struct function_copy *copy, bool is_quiet,
                          struct error *why_not)
{
	const struct ifunc_finder *finder = &file->ifunc_finder;
	uint64_t address;
	if (!finder->find || !finder->find(finder->context, file, copy, is_quiet, &address, why_not))
		return false;
	*copy = (struct function_copy){ .address = address,
		                        .name = copy->name,
		                        .signature = copy->signature };
	return true;
}

bool catalog_find(struct probed_file *file, const struct probe_spec *spec, copy_list *found, bool *is_glob,
                  struct error *err)
{
	enum name_match match = collect(file, spec->function, spec->source_file, spec->line, found);
	if (!match)
		return fail_unknown(file, spec, err);
	*is_glob = match <= MATCH_GLOB;
	drop_repeats(found);
	const char *ifunc = NULL;
	size_t kept = 0;
	struct error why_not;
	vec_for_each(copy, found)
		if (copy->is_ifunc && !replace_ifunc(file, copy, *is_glob, &why_not))
			ifunc = copy->name;
		else
			found->items[kept++] = *copy;
	found->count = kept;
	vec_sort(found, compare_copies);
	warn_of_inlined_go_calls(file, found);
	bool has_board = file->ifunc_finder.find;
	if (ifunc && has_board && *is_glob && kept)
		message_warning("ifuncs such as %s are left out: %s", ifunc, why_not.text);
	return !ifunc || (*is_glob && kept) ||
	       fail_ifunc(file, spec, ifunc, has_board ? why_not.text : NULL, err);
}
