#include "host/probe/returns.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "arch/probe_rules.h"
#include "host/binary/demangle.h"
#include "host/probe/catalog.h"
#include "host/probe/safety.h"

bool check_file_returns(struct probed_file *file, bool force, struct error *err)
{
	const struct catalog *catalog = catalog_of_language(file);
	const char *hazard = file->arch->probe_rules->return_hazard;
	if (hazard && !force)
		return error_set(err, "%s. Use --force if that cannot happen to this function", hazard);
	if (catalog->is_go && !force)
		return error_set(
			err,
			"%s is Go code, which crashes if it moves a stack that holds a return probe. --force probes it anyway",
			file->path);
	if (catalog->handles_exceptions && !force)
		return error_set(
			err,
			"%s handles C++ exceptions. One that passes through a return probe aborts the program. Use --force if none can pass through this function",
			file->path);
	return true;
}

static const struct {
	const char *globs[10]; /* Without leading underscores. */
	const char *reason;
} odd_functions[] = {
	{ { "setjmp", "sigsetjmp", "savectx", "getcontext", "swapcontext", "vfork", "libc_vfork", "clone",
	    "clone3" },
	  "returns twice or on another stack, and a return probe would then crash the program" },
	{ { "restore", "restore_rt", "dl_runtime_resolve*", "dl_runtime_profile*", "dl_start_user",
	    "startcontext", "start_context", "thread_start", "riscv_save_*", "riscv_restore_*" },
	  "is never called, so a return probe would overwrite something other than a return address" },
	{ { "x86.get_pc_thunk.*", "i686.get_pc_thunk.*", "dlopen", "dlmopen", "dlsym", "dlvsym", "mcount",
	    "fentry__", "morestack", "Unwind_*" },
	  "uses its return address, which a return probe changes" },
};

static const char *oddity_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(odd_functions); i++)
		for (size_t j = 0; j < ARRAY_LEN(odd_functions[i].globs) && odd_functions[i].globs[j]; j++)
			if (!fnmatch(odd_functions[i].globs[j], name + strspn(name, "_"), 0))
				return odd_functions[i].reason;
	return NULL;
}

bool check_is_called(struct probed_file *file, uint64_t address, struct error *err)
{
	struct code_extent extent;
	if (!code_extent_at(file, address, &extent) || extent.start != address ||
	    (extent.symbol && symbol_is_cold(extent.symbol)))
		return error_set(err,
		                 "a return probe must be at a function's entry, and 0x%" PRIx64 " is not",
		                 address);
	if (address == image_entry_point(file->binary))
		return error_set(
			err, "%s is where the process starts: it is never called, and has no return address",
			extent.symbol ?: "this");
	return true;
}

bool check_return(struct probed_file *file, uint64_t address, bool force, struct error *err)
{
	struct code_extent extent;
	if (!check_is_called(file, address, err))
		return false;
	code_extent_at(file, address, &extent);
	if (!extent.symbol && !force)
		return error_set(
			err,
			"no symbol shows that the code at 0x%" PRIx64
			" is called rather than jumped to. Give its debug file, or use --force if it is called",
			address);
	const copy_list *copies = &catalog_at(file, address)->copies;
	size_t after = vec_count_up_to(copies, address, address);
	/* A program's own static function may have one of these names, so they are only precautions. */
	for (; !force && after && copies->items[after - 1].address == address; after--) {
		const struct function_copy *alias = &copies->items[after - 1];
		if (!alias->is_inlined && !alias->signature && oddity_of(alias->name))
			return error_set(err, "%s %s. --force probes it anyway", alias->name,
			                 oddity_of(alias->name));
	}
	return true;
}
