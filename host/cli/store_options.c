#include "host/cli/store_options.h"

const struct option_group store_option_group = {
	.title = "Finding the board's files",
	.options =
		(const struct option_spec[]){
			{ OPTION_SYSROOT, 0, "DIR", "A copy of the board's root file system", "symfs" },
			{ OPTION_DEBUG_DIR, 0, "DIR",
	                  "Search DIR for binaries and debug files, by identity; repeatable", NULL },
			{ 0 },
		},
};

bool store_open_from_arguments(const struct arguments *arguments, struct store **out, struct error *err)
{
	VEC(const char *) folders = { 0 };
	vec_for_each(option, &arguments->options)
		if (option_is(option, OPTION_DEBUG_DIR))
			vec_push(&folders, option->value);
	const struct store_options options = {
		.sysroot = option_value(arguments, OPTION_SYSROOT, NULL),
		.kallsyms = option_value(arguments, OPTION_KALLSYMS, NULL),
		.debug_dirs = folders.items,
		.debug_dir_count = folders.count,
	};
	bool ok = store_open(&options, out, err);
	vec_free(&folders);
	return ok;
}
