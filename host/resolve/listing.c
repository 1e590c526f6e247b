#include "host/resolve/listing.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "host/base/escape.h"
#include "host/probe/lines.h"
#include "host/probe/markers.h"
#include "host/probe/name_pattern.h"
#include "host/probe/safety.h"
#include "host/variable/value.h"

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

bool list_functions(struct probed_file *file, const char *glob, struct buffer *out, struct error *err)
{
	AUTO_NAME_PATTERN struct name_pattern pattern = name_pattern_make(glob);
	VEC(char *) names = { 0 };
	vec_for_each(copy, &catalog_of(file)->copies)
		if (!copy->is_fragment && name_pattern_match(&pattern, copy->name, copy->signature))
			vec_push(&names, must_strdup(copy->signature ?: copy->name));
	marker_list markers = markers_read(file->binary);
	vec_for_each(marker, &markers) {
		AUTO_FREE char *name = must_asprintf("sdt_%s:%s", marker->provider, marker->name);
		if (!fnmatch(glob, name, 0))
			vec_push(&names, pointer_take(&name));
	}
	vec_free(&markers);
	vec_sort(&names, compare_names);
	for (size_t i = 0; i < names.count; i++) {
		if (i + 1 == names.count || strcmp(names.items[i], names.items[i + 1]) != 0) {
			escape_text(out, names.items[i]);
			buffer_printf(out, "\n");
		}
		free(names.items[i]);
	}
	bool found = names.count;
	vec_free(&names);
	return found || error_not_found(err, "no function of %s matches %s%s", file->path, glob,
	                                file->debug_info ? "" : ". Give its debug file with --debug-dir");
}

static void print_source_line(struct buffer *out, FILE *source)
{
	AUTO_FREE char *text = NULL;
	size_t capacity = 0;
	if (source && getline(&text, &capacity, source) > 0) {
		text[strcspn(text, "\r\n")] = '\0';
		buffer_printf(out, "  ");
		for (char *rest = text; rest;) {
			escape_text(out, strsep(&rest, "\t"));
			buffer_printf(out, "%s", rest ? "        " : "");
		}
	}
	buffer_printf(out, "\n");
}

/* Stands at the start of `line`. NULL if the file is not on this machine. */
static FILE *open_source(const char *path, unsigned line)
{
	struct stat status;
	/* The files of /proc have no size, and reading one may block. */
	FILE *source =
		!stat(path, &status) && S_ISREG(status.st_mode) && status.st_size ? fopen(path, "re") : NULL;
	for (int c; source && line > 1 && (c = getc(source)) != EOF;)
		line -= c == '\n';
	return source;
}

static void print_function(struct probed_file *file, const char *name, Dwarf_Die *die, struct buffer *out)
{
	line_list starts = { 0 };
	lines_of_function(file, die, &starts);
	unsigned first = function_first_line(die),
		 last = starts.count ? starts.items[starts.count - 1].line : first;
	AUTO_FREE char *path = function_source_path(die);
	AUTO_FREE char *title = must_asprintf("<%s@%s:%u>", name, path, first);
	escape_text(out, title);
	buffer_printf(out, "\n");
	FILE *source = open_source(path, first);
	size_t next = 0;
	for (unsigned line = first; line <= last; line++) {
		if ((!source || feof(source)) && line > first)
			line = starts.items[next].line;
		bool has_code = line == first, is_refused = false;
		struct error refusal;
		for (; next < starts.count && starts.items[next].line == line; next++) {
			has_code = true;
			is_refused |= !check_instruction(file, starts.items[next].address, &refusal);
		}
		if (has_code && !is_refused)
			buffer_printf(out, "%7u", line - first);
		else
			buffer_printf(out, "%7s", is_refused ? "refused" : "");
		print_source_line(out, source);
	}
	if (source)
		fclose(source);
	vec_free(&starts);
}

static bool parse_bare_place(const char *text, struct probe_spec *spec, struct error *err)
{
	if (!spec_parse(text, spec, err))
		return false;
	struct spec_span rest = spec->arguments.count ? spec->arguments.items[0].expression : spec->condition;
	return !rest.length || spec_error(err, rest, true, "expected only a place");
}

bool list_lines(struct probed_file *file, const char *function, struct buffer *out, struct error *err)
{
	AUTO_SPEC struct probe_spec spec = { 0 };
	if (!parse_bare_place(function, &spec, err))
		return false;
	if (spec.kind != PLACE_FUNCTION || spec.has_offset || spec.has_line || spec.is_return)
		return spec_error(err, spec.place, true, "expected FUNC or FUNC@FILE");
	copy_list copies = { 0 };
	bool is_glob, ok = catalog_find(file, &spec, &copies, &is_glob, err);
	keep_source_functions(file, &copies);
	if (ok && !copies.count)
		ok = error_set(err, NO_LINES_MESSAGE, spec.function);
	for (size_t i = 0; ok && i < copies.count; i++)
		print_function(file, copies.items[i].signature ?: copies.items[i].name, &copies.items[i].die,
		               out);
	vec_free(&copies);
	return ok;
}

bool list_variables(struct probed_file *file, const char *place, bool force, struct buffer *out,
                    struct error *err)
{
	AUTO_SPEC struct probe_spec spec = { 0 };
	AUTO_SITE_LIST site_list sites = { 0 };
	if (!parse_bare_place(place, &spec, err) || !sites_find(file, &spec, force, &sites, err))
		return false;
	vec_for_each(site, &sites) {
		escape_text(out, site->function);
		buffer_printf(out, " at 0x%" PRIx64 "%s:\n", site->address,
		              site->is_inlined ? " (inlined)" : "");
		values_describe(file, site, out);
	}
	return true;
}
