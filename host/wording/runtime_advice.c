#include "host/wording/runtime_advice.h"

#include <fnmatch.h>

/* By the file's name, which a pack has too. */
static const struct runtime {
	const char *files[4], *advice;
	bool has_generated_code_in_file;
} runtimes[] = {
	{ { "node", "nodejs", "libnode.so*" },
	  "Run node with --perf-basic-prof. Except on arm32, add --interpreted-frames-native-stack",
	  true },
	{ { "libjvm.so" },
	  "Run java with -XX:+PreserveFramePointer, and then `jcmd PID Compiler.perfmap`",
	  false },
	{ { "libcoreclr.so" }, "Run dotnet with DOTNET_PerfMapEnabled=1", false },
	{ { "luajit*", "libluajit*" }, "LuaJIT names none of its code. With -joff it generates none", false },
};

static bool is_part_of(const struct module *module, const struct runtime *runtime)
{
	for (const char *const *file = runtime->files; module && *file; file++)
		if (!fnmatch(*file, short_file_name(module->path), 0))
			return true;
	return false;
}

bool needs_runtime_flag(const struct module *module)
{
	for (size_t i = 0; i < ARRAY_LEN(runtimes); i++)
		if (runtimes[i].has_generated_code_in_file && is_part_of(module, &runtimes[i]))
			return true;
	return false;
}

static bool is_among(const struct module_set *modules, const struct runtime *runtime)
{
	vec_for_each(module, &modules->list)
		if (is_part_of(*module, runtime))
			return true;
	return false;
}

void advise_on_runtimes(struct buffer *out, const struct overview *overview)
{
	const struct module_set *modules = overview->modules;
	const struct event *shown = overview_main_event(overview);
	if (shown && shown->info.kind == EVENT_HEAP && shown->info.perf_config == HEAP_BY_LIBRARY) {
		buffer_printf(out, "--heap reads no perf map, so only the native callers are shown");
		return;
	}
	size_t count = 0;
	for (size_t i = 0; modules && i < ARRAY_LEN(runtimes); i++)
		if (is_among(modules, &runtimes[i]))
			buffer_printf(out, "%s%s", count++ ? ". " : "", runtimes[i].advice);
	if (!count)
		buffer_printf(out, "See whether its runtime can keep frame pointers and write a perf map");
}
