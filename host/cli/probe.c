#include <inttypes.h>
#include <stdio.h>

#include "host/base/escape.h"
#include "host/base/intern.h"
#include "host/base/message.h"
#include "host/cli/store_options.h"
#include "host/hit/fields.h"
#include "host/resolve/listing.h"
#include "host/resolve/probe.h"
#include "host/store/sysroot.h"

static const struct option_group probe_options = {
	.title = "What to show",
	.options =
		(const struct option_spec[]){
			{ OPTION_EXEC, 'x', "ELF",
	                  "The program or library: a file here, or a board's path under --sysroot", NULL },
			{ OPTION_DEFINITION, 'D', "SPEC",
	                  "Print the uprobe_events line for each place; repeatable", NULL },
			{ OPTION_FUNCS, 'F', NULL,
	                  "List the functions and SDT markers, or those that match GLOB", NULL },
			{ OPTION_LINE, 'L', "FUNC", "List the source lines of FUNC that can be probed",
	                  NULL },
			{ OPTION_VARS, 'V', "PLACE", "List the variables in scope", NULL },
			{ OPTION_FORCE, 0, NULL, "Probe even where xanalyze refuses as a precaution", NULL },
			{ 0 },
		},
};

static bool check_call(const struct arguments *arguments, struct error *err)
{
	if (!option_given(arguments, OPTION_EXEC))
		return error_usage(err, "name the program or library with -x");
	if (option_given(arguments, OPTION_DEFINITION) + option_given(arguments, OPTION_FUNCS) +
	            option_given(arguments, OPTION_LINE) + option_given(arguments, OPTION_VARS) !=
	    1)
		return error_usage(err, "give one of -D, -F, -L and -V");
	if (arguments->operands.count && !option_given(arguments, OPTION_FUNCS))
		return error_usage(err, "unexpected '%s'. A spec with blanks needs quotes",
		                   arguments->operands.items[0]);
	return true;
}

/* The sysroot goes first: this machine has files of its own at a board's paths. */
static bool open_file(const struct arguments *arguments, struct probed_file **out, struct error *err)
{
	const char *path = option_value(arguments, OPTION_EXEC, NULL),
		   *sysroot = option_value(arguments, OPTION_SYSROOT, NULL);
	AUTO_STORE struct store *store = NULL;
	if (!store_open_from_arguments(arguments, &store, err))
		return false;
	AUTO_FREE char *inside = sysroot && *path == '/' ? sysroot_resolve(sysroot, path) : NULL;
	if (!probed_file_open_local(store, inside ?: path, out, err))
		return false;
	free((*out)->path);
	(*out)->path = must_strdup(path);
	return true;
}

static void warn_of_left_out_values(const struct probe *probe, const char *name)
{
	AUTO_BUFFER struct buffer list = { 0 };
	vec_for_each(value, &probe->meaning.values)
		if (!value_is_fetched(value))
			buffer_printf(&list, "%s%s (%s)", list.size ? ", " : "", value->name,
			              value->marker ?: "constant");
	if (list.size)
		message_warning("the line of %s leaves out %s", name, buffer_text(&list));
}

static void print_definitions(const probe_list *probes, struct buffer *out)
{
	struct interner taken = { 0 };
	struct map numbers = { 0 }; /* The last one given to each name. */
	vec_for_each(probe, probes) {
		size_t known = taken.strings.count;
		const char *name = intern(&taken, probe->name);
		unsigned *number = map_get_or_new(&numbers, key_of(name), 0, sizeof(*number));
		while (taken.strings.count == known) {
			AUTO_FREE char *numbered = must_asprintf("%s_%u", probe->name, ++*number);
			name = intern(&taken, numbered);
		}
		warn_of_left_out_values(probe, name);
		const struct probe_request *place = probe->places.items;
		buffer_printf(out, "%c:xanalyze/%s %s:0x%" PRIx64,
		              place->job == PROBE_KERNEL_RETURN ? 'r' : 'p', name, probe->file->path,
		              place->file_offset);
		if (place->semaphore_offset)
			buffer_printf(out, "(0x%" PRIx64 ")", place->semaphore_offset);
		escape_text(out, probe->fetch_arguments);
		buffer_printf(out, "\n");
	}
	map_free_with_values(&numbers);
	interner_free(&taken);
}

static bool describe(const struct arguments *arguments, struct probed_file *file, struct buffer *out,
                     struct error *err)
{
	if (option_given(arguments, OPTION_FUNCS))
		return list_functions(file, arguments->operands.count ? arguments->operands.items[0] : "*",
		                      out, err);
	bool force = option_given(arguments, OPTION_FORCE);
	AUTO_PROBE_LIST probe_list probes = { 0 };
	vec_for_each(option, &arguments->options)
		if ((option_is(option, OPTION_DEFINITION) &&
		     !probes_resolve_definitions(file, option->value, force, &probes, err)) ||
		    (option_is(option, OPTION_LINE) && !list_lines(file, option->value, out, err)) ||
		    (option_is(option, OPTION_VARS) && !list_variables(file, option->value, force, out, err)))
			return false;
	print_definitions(&probes, out);
	return true;
}

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	AUTO_PROBED_FILE struct probed_file *file = NULL;
	AUTO_BUFFER struct buffer text = { 0 };
	if (!check_call(arguments, err) || !open_file(arguments, &file, err) ||
	    !describe(arguments, file, &text, err))
		return false;
	fputs(buffer_text(&text), stdout);
	return true;
}

const struct command probe_command = {
	.name = "probe",
	.summary = "Show what can be probed in a file, and where a probe would go, without a board",
	.usage = "-x ELF [OPTION...] -D SPEC | -F [GLOB] | -L FUNC | -V PLACE",
	.examples = "xanalyze probe -x build/app -F 'parse_*'\n"
		    "xanalyze probe -x build/app -L handle\n"
		    "xanalyze probe -x build/app -V handle:4\n"
		    "xanalyze probe -x /usr/bin/app --sysroot rootfs/ --debug-dir build/ -D 'handle r->id'",
	.groups = (const struct option_group *const[]){ &probe_options, &store_option_group, NULL },
	.max_operands = 1,
	.run = run,
};
