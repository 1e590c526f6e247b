#include "host/probe/site.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "host/base/message.h"
#include "host/binary/demangle.h"
#include "host/probe/go_runtime.h"
#include "host/probe/inlined_entries.h"
#include "host/probe/lines.h"
#include "host/probe/markers.h"
#include "host/probe/name_pattern.h"
#include "host/probe/returns.h"
#include "host/probe/safety.h"

struct site_search {
	struct probed_file *file;
	const struct probe_spec *spec;
	bool force, is_glob;
	struct return_check return_check; /* Zeroed for the kernel's return probe. */
	site_list *sites;
	struct map addresses; /* Those of the sites that it added. */
	size_t refused_count;
	struct error first_refusal;
	struct buffer later_refusals; /* A line each. */
	struct error *err;
};

#define fail(search, ...) spec_error((search)->err, (search)->spec->place, false, __VA_ARGS__)

static void note_refusal(struct site_search *search, const struct error *refusal)
{
	if (!search->refused_count++)
		search->first_refusal = *refusal;
	else if (search->return_check.allows)
		buffer_printf(&search->later_refusals, "%s\n", refusal->text);
}

static char *name_at(struct probed_file *file, uint64_t address, Dwarf_Die *scope)
{
	const copy_list *copies = &catalog_at(file, address)->copies;
	uint64_t entry;
	if (scope->addr && die_entry_address(scope, &entry))
		for (size_t i = vec_count_up_to(copies, address, entry);
		     i && copies->items[i - 1].address == entry; i--)
			if (copies->items[i - 1].die.addr == scope->addr)
				return must_strdup(copies->items[i - 1].name);
	struct code_extent extent;
	if (!code_extent_at(file, address, &extent) || !extent.symbol)
		return must_asprintf("0x%" PRIx64, address);
	return demangle(extent.symbol, DEMANGLE_NAME)
	               ?: must_strndup(extent.symbol, symbol_stem_length(extent.symbol));
}

static bool check_site(struct site_search *search, const struct probe_site *site, struct error *refusal)
{
	if (site->is_return && search->return_check.allows)
		return search->return_check.allows(search->return_check.context, site, refusal);
	if (site->is_return && !check_return(search->file, site->address, search->force, refusal))
		return false;
	return check_instruction(search->file, site->address, refusal);
}

void site_skip_go_stack_check(struct probed_file *file, struct probe_site *site)
{
	if (!catalog_of_language(file)->is_go)
		return;
	uint64_t address = go_skip_stack_check(file, site->address);
	if (!instruction_verdict(file, address) && image_offset_of(file->binary, address, &site->file_offset))
		site->address = address;
}

/* Checks and completes the site. Returns it in the list, or NULL if it was refused or is there already. */
static struct probe_site *add_site(struct site_search *search, struct probe_site site, const char *function)
{
	struct probed_file *file = search->file;
	struct error refusal;
	site.is_return = search->spec->is_return;
	if (map_get(&search->addresses, site.address, 0))
		return NULL;
	if (!function && search->spec->kind != PLACE_FUNCTION)
		catalog_of(file); /* The name of whatever is there may be in any unit. */
	site.function = function ? must_strdup(function) : name_at(file, site.address, &site.scope);
	if (!check_site(search, &site, &refusal)) {
		note_refusal(search, &refusal);
		free(site.function);
		return NULL;
	}
	struct code_extent extent;
	site.is_entry = !site.is_inlined && code_extent_at(file, site.address, &extent) &&
	                extent.start == site.address && !(extent.symbol && symbol_is_cold(extent.symbol)) &&
	                !(site.scope.addr && dwarf_tag(&site.scope) == DW_TAG_inlined_subroutine);
	map_put(&search->addresses, site.address, 0, search);
	if (site.is_entry && !site.is_return && search->spec->kind == PLACE_FUNCTION &&
	    !search->spec->has_offset)
		site_skip_go_stack_check(file, &site);
	image_offset_of(file->binary, site.address, &site.file_offset);
	vec_push(search->sites, site);
	return &search->sites->items[search->sites->count - 1];
}

/* The innermost function at an address; but at a function's entry, that function. */
static Dwarf_Die scope_at(struct probed_file *file, uint64_t address)
{
	die_list functions = { 0 };
	functions_at(file, address, &functions);
	Dwarf_Die scope = { 0 };
	uint64_t entry;
	if (functions.count) {
		bool is_entry = die_entry_address(&functions.items[0], &entry) && entry == address;
		scope = functions.items[is_entry ? 0 : functions.count - 1];
	}
	vec_free(&functions);
	return scope;
}

static void add_further_entries(struct site_search *search, const struct function_copy *call)
{
	entry_list entries = further_entries(search->file, call);
	vec_for_each(entry, &entries)
		add_site(search,
		         (struct probe_site){ .address = *entry, .is_inlined = true, .scope = call->die },
		         call->name);
	vec_free(&entries);
}

static bool add_entries(struct site_search *search, const copy_list *copies)
{
	const struct probe_spec *spec = search->spec;
	size_t inlined_count = 0;
	vec_for_each(copy, copies) {
		struct probe_site site = { .address = copy->address,
			                   .is_inlined = copy->is_inlined,
			                   .scope = function_die(search->file, copy) };
		if (copy->is_inlined && spec->is_return)
			inlined_count++;
		else
			add_site(search, site, copy->name);
		if (copy->is_inlined && !spec->is_return)
			add_further_entries(search, copy);
	}
	if (inlined_count == copies->count)
		return fail(
			search,
			"%s is always inlined, so it has no return to probe. Probe a line of it, or its caller",
			spec->function);
	if (inlined_count && search->addresses.count)
		message_warning("%s: the returns of %zu inlined %s cannot be probed", spec->function,
		                inlined_count, inlined_count == 1 ? "copy" : "copies");
	return true;
}

/* An offset means something in only one piece of code: the copy with the function's own symbol. */
static bool add_offset(struct site_search *search, const copy_list *copies)
{
	const struct function_copy *chosen = NULL;
	size_t best_count = 0;
	bool chosen_is_clone = true;
	vec_for_each(copy, copies) {
		const struct symbol *symbol = symbol_table_find(&search->file->symbols, copy->address);
		bool is_clone = symbol && symbol_stem_length(symbol->name) != strcspn(symbol->name, "@");
		if (copy->is_inlined || (is_clone && !chosen_is_clone))
			continue;
		best_count = is_clone == chosen_is_clone ? best_count + 1 : 1;
		chosen = copy;
		chosen_is_clone = is_clone;
	}
	if (!chosen)
		return fail(search, "%s is always inlined, so it has no offsets. Probe a line of it",
		            search->spec->function);
	if (best_count > 1)
		return fail(
			search,
			"an offset needs one function, and %s means %zu. Add @FILE or a parameter list, or give the symbol in full",
			search->spec->function, best_count);
	struct error refusal;
	if (!check_offset(search->file, chosen->address, search->spec->offset, &refusal))
		return fail(search, "%s", refusal.text);
	struct probe_site site = { .address = chosen->address + search->spec->offset,
		                   .scope = function_die(search->file, chosen) };
	add_site(search, site, chosen->name);
	return true;
}

static void add_line_start(struct site_search *search, struct line_start *start)
{
	uint64_t entry;
	bool is_inlined = start->scope.addr && dwarf_tag(&start->scope) == DW_TAG_inlined_subroutine &&
	                  die_entry_address(&start->scope, &entry) && entry == start->address;
	add_site(search,
	         (struct probe_site){
			 .address = start->address, .scope = start->scope, .is_inlined = is_inlined },
	         NULL);
}

/* `base` is what the user's numbers count from. */
static bool fail_no_code(struct site_search *search, const char *name, const line_list *starts, unsigned base)
{
	unsigned wanted = base + search->spec->line, before = 0, after = 0;
	vec_for_each(start, starts) {
		if (start->line < wanted)
			before = MAX_OF(before, start->line);
		else if (start->line > wanted && (!after || start->line < after))
			after = start->line;
	}
	AUTO_BUFFER struct buffer text = { 0 };
	if (before || after)
		buffer_printf(&text, ". The nearest that %s %s:%u", before && after ? "have are" : "has is",
		              name, (before ?: after) - base);
	if (before && after)
		buffer_printf(&text, " and %s:%u", name, after - base);
	return fail(search, "%s:%u has no code of its own%s", name, search->spec->line, buffer_text(&text));
}

/* Instances of a template share their lines, and may not all be meant. */
static bool is_copy_among(Dwarf_Die *scope, struct probed_file *file, const copy_list *copies)
{
	vec_for_each(copy, copies) {
		Dwarf_Die die = function_die(file, copy);
		if (die.addr && function_origin(die).addr == function_origin(*scope).addr)
			return true;
	}
	return false;
}

static bool add_function_lines(struct site_search *search, const copy_list *copies)
{
	line_list starts = { 0 };
	copy_list functions = { 0 };
	vec_for_each(copy, copies)
		vec_push(&functions, *copy);
	keep_source_functions(search->file, &functions);
	unsigned first = 0;
	vec_for_each(function, &functions) {
		first = function_first_line(&function->die);
		starts.count = 0;
		lines_of_function(search->file, &function->die, &starts);
		vec_for_each(start, &starts)
			if (start->line == first + search->spec->line &&
			    is_copy_among(&start->scope, search->file, copies))
				add_line_start(search, start);
	}
	bool ok = search->addresses.count || search->refused_count ||
	          (first ? fail_no_code(search, search->spec->function, &starts, first)
	                 : fail(search, NO_LINES_MESSAGE, search->spec->function));
	vec_free(&starts);
	vec_free(&functions);
	return ok;
}

static bool add_function(struct site_search *search)
{
	const struct probe_spec *spec = search->spec;
	copy_list copies = { 0 };
	bool ok = catalog_find(search->file, spec, &copies, &search->is_glob, search->err);
	if (ok && spec->offset)
		ok = add_offset(search, &copies);
	else if (ok)
		ok = spec->line ? add_function_lines(search, &copies) : add_entries(search, &copies);
	vec_free(&copies);
	return ok;
}

static bool add_file_line(struct site_search *search)
{
	const char *source = search->spec->source_file;
	if (!search->file->debug_info)
		return fail(search, NO_LINES_MESSAGE, search->file->path);
	line_list starts = { 0 };
	if (!lines_of_file(search->file, source, search->spec->line, &starts)) {
		struct suggestions near = { .wanted = basename(source) };
		suggest_sources(search->file, &near);
		AUTO_BUFFER struct buffer text = { 0 };
		return fail(search, "%s has no code from a file %s%s", search->file->path, source,
		            suggestions_text(&near, &text));
	}
	vec_for_each(start, &starts)
		add_line_start(search, start);
	bool ok = starts.count;
	if (!ok) {
		lines_of_file(search->file, source, 0, &starts);
		fail_no_code(search, source, &starts, 0);
	}
	vec_free(&starts);
	return ok;
}

static bool add_marker(struct site_search *search, const struct marker *marker)
{
	struct probe_site site = { .address = marker->address,
		                   .scope = scope_at(search->file, marker->address) };
	if (marker->semaphore &&
	    !image_offset_of(search->file->binary, marker->semaphore, &site.semaphore_offset))
		return fail(search,
		            "the semaphore of %s is not in the file's data, so the kernel cannot raise it",
		            marker->name);
	struct probe_site *added = add_site(search, site, marker->name);
	if (added)
		added->sdt_arguments = must_strdup(marker->arguments);
	return true;
}

static bool add_markers(struct site_search *search)
{
	const struct probe_spec *spec = search->spec;
	marker_list markers = markers_read(search->file->binary);
	struct interner names = { 0 };
	AUTO_FREE char *wanted = must_asprintf("sdt_%s:%s", spec->provider, spec->function);
	struct suggestions near = { .wanted = wanted };
	bool ok = true;
	vec_for_each(marker, &markers) {
		AUTO_FREE char *name = must_asprintf("sdt_%s:%s", marker->provider, marker->name);
		suggestions_offer(&near, intern(&names, name));
		if (ok && !fnmatch(wanted, name, 0))
			ok = add_marker(search, marker);
	}
	AUTO_BUFFER struct buffer text = { 0 };
	if (ok && !search->addresses.count && !search->refused_count)
		ok = fail(search, "no marker %s in %s%s", wanted, search->file->path,
		          markers.count ? suggestions_text(&near, &text) : ", which has none");
	interner_free(&names);
	vec_free(&markers);
	return ok;
}

static bool add_place(struct site_search *search)
{
	const struct probe_spec *spec = search->spec;
	struct error refusal;
	if (spec->is_return && !search->return_check.allows &&
	    !check_file_returns(search->file, search->force, &refusal))
		return fail(search, "%s", refusal.text);
	switch (spec->kind) {
	case PLACE_FUNCTION:
		return add_function(search);
	case PLACE_LINE:
		return add_file_line(search);
	case PLACE_SDT:
		return add_markers(search);
	case PLACE_ADDRESS:
		add_site(search,
		         (struct probe_site){ .address = spec->offset,
		                              .scope = scope_at(search->file, spec->offset) },
		         NULL);
	}
	return true;
}

/* Leaving out one copy of a function would make its count wrong, so the user must ask for that. */
static bool settle_refusals(struct site_search *search)
{
	const char *reason = search->first_refusal.text;
	if (!search->refused_count)
		return true;
	if (!search->addresses.count)
		return fail(search, "%s", reason);
	if (!search->is_glob && !search->force)
		return fail(search, "%s. --force probes its other places, and misses the hits here", reason);
	message_warning("%.*s: %zu of %zu places are left out; the first: %s",
	                (int)search->spec->place.length, search->spec->text + search->spec->place.start,
	                search->refused_count, search->refused_count + search->addresses.count, reason);
	for (const char *line = buffer_text(&search->later_refusals); *line; line += strcspn(line, "\n") + 1)
		message_note("  %.*s", (int)strcspn(line, "\n"), line);
	return true;
}

bool sites_find_checking(struct probed_file *file, const struct probe_spec *spec, bool force,
                         struct return_check check, site_list *sites, struct error *err)
{
	struct site_search search = {
		.file = file, .spec = spec, .force = force, .return_check = check, .sites = sites, .err = err
	};
	size_t first = sites->count;
	bool ok = add_place(&search) && settle_refusals(&search);
	if (ok)
		warn_of_shared_code(file, sites->items + first, sites->count - first);
	map_free(&search.addresses);
	buffer_free(&search.later_refusals);
	return ok;
}

bool sites_find(struct probed_file *file, const struct probe_spec *spec, bool force, site_list *sites,
                struct error *err)
{
	return sites_find_checking(file, spec, force, (struct return_check){ 0 }, sites, err);
}

void site_list_free(site_list *sites)
{
	vec_for_each(site, sites) {
		free(site->function);
		free(site->sdt_arguments);
	}
	vec_free(sites);
}
