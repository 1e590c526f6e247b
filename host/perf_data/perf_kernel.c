#include "host/perf_data/perf_kernel.h"

#include <string.h>

#include "host/base/message.h"
#include "host/perf_data/kallsyms_copy.h"
#include "host/perf_data/perf_local.h"

#define MAX_MODULES 4096

/* As kallsyms spells it, from "/lib/modules/.../snd-pcm.ko.xz" or "[snd_pcm]". */
static char *module_name(const char *path)
{
	const char *start = basename(path) + (path[0] == '[' && !strchr(path, '/'));
	char *name = must_strndup(start, strcspn(start, ".]"));
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

void perf_kernel_map(struct perf_kernel *kernel, const struct mapping_entry *mapping)
{
	if (!strncmp(mapping->path, PERF_KERNEL_NAME, strlen(PERF_KERNEL_NAME))) {
		free(kernel->anchor);
		kernel->anchor = must_strdup(mapping->path + strlen(PERF_KERNEL_NAME));
		kernel->anchor_address = mapping->file_offset;
		kernel->end = mapping->end;
		if (mapping->identity.kind != IDENTITY_NONE)
			kernel->identity = mapping->identity;
	} else if (kernel->modules.count < MAX_MODULES) {
		vec_push(&kernel->modules,
		         (struct kernel_module){ mapping->start, mapping->end, module_name(mapping->path) });
	}
}

static bool load_table(struct perf_kernel *kernel, const char *path)
{
	struct kernel_landmarks table = { .anchor_name = kernel->anchor ?: "" };
	kallsyms_copy_read(path, &kernel->symbols, &table);
	if (!kernel->anchor_address || !*table.anchor_name)
		return kernel->symbols.count;
	if (!table.anchor) {
		kernel_symbols_free(&kernel->symbols);
		return false;
	}
	kernel->shift = kernel->anchor_address - table.anchor;
	/* By its version, perf ends the kernel's mapping at one of these, or at neither. */
	uint64_t end = kernel->end - kernel->shift;
	kernel->has_right_size = end && (end == table.text_end || end == table.data_end);
	return kernel->symbols.count;
}

static void find_table(struct perf_kernel *kernel)
{
	const char *given = store_given_kallsyms(kernel->store);
	if (given) {
		if (!load_table(kernel, given))
			message_warning(
				"kernel frames have no names. %s is no kallsyms, or its addresses are hidden. Copy the board's /proc/kallsyms as root.",
				given);
		else if (!kernel->has_right_size)
			message_warning(
				"%s is unverified: the recording does not show a kernel of its size.\n"
				"If it is of another build, the kernel's names are wrong.",
				given);
		return;
	}
	path_list paths = store_find_kallsyms(kernel->store, &kernel->identity);
	/* Last, since the kernel is slow to write it out. */
	if (perf_local_runs_kernel(&kernel->identity))
		vec_push(&paths, must_strdup("/proc/kallsyms"));
	bool found = false;
	vec_for_each(path, &paths)
		found = found || load_table(kernel, *path);
	path_list_free(&paths);
	if (!found)
		message_warning(
			"kernel frames have no names. Give the recorded machine's /proc/kallsyms with --kallsyms%s",
			kernel->identity.size ? ", or its unpacked 'perf archive' with --debug-dir" : "");
}

/* Modules move apart from the kernel, so their symbols hold only where the recording has that module. */
static bool is_in_place(const struct perf_kernel *kernel, const struct kernel_symbol *symbol,
                        uint64_t address)
{
	vec_for_each(module, &kernel->modules)
		if (address >= module->start && address < module->end)
			return !kernel->shift && symbol->start >= module->start &&
			       !strcmp(module->name, symbol->module);
	return !*symbol->module;
}

static bool announce(const struct perf_kernel *kernel, const struct kernel_symbol *symbol, uint64_t time,
                     struct entry_sink sink, struct error *err)
{
	const struct entry entry = {
		.kind = ENTRY_KERNEL_SYMBOL,
		.time = time,
		.kernel_symbol = { symbol->start + kernel->shift, symbol->end + kernel->shift, symbol->name,
		                   symbol->module },
	};
	return sink.deliver(sink.context, &entry, err);
}

bool perf_kernel_announce(struct perf_kernel *kernel, const struct sample *sample, struct entry_sink sink,
                          struct error *err)
{
	if (sample->kernel_frame_count && kernel->store && !kernel->has_searched) {
		kernel->has_searched = true;
		find_table(kernel);
		/* With a table, no address is in that function until one is found to be. */
		if (kernel->symbols.count)
			kernel->late_switch.start = kernel->late_switch.end = 1;
	}
	for (size_t i = 0; i < sample->kernel_frame_count && kernel->symbols.count; i++) {
		uint64_t address = sample->kernel_frames[i] - (i > 0);
		if (map_get(&kernel->seen, address, 0))
			continue;
		map_put(&kernel->seen, address, 0, kernel);
		struct kernel_symbol symbol;
		if (!kernel_symbols_find(&kernel->symbols, address - kernel->shift, &symbol) ||
		    !is_in_place(kernel, &symbol, address))
			continue;
		if (late_switch_is_in(symbol.name)) {
			kernel->late_switch.start = symbol.start + kernel->shift;
			kernel->late_switch.end = symbol.end + kernel->shift;
		}
		if (!announce(kernel, &symbol, sample->time, sink, err))
			return false;
		if (kernel_symbols_next_is_return_point(&kernel->symbols, &symbol) &&
		    !announce(kernel, &symbol, sample->time, sink, err))
			return false;
	}
	return true;
}

void perf_kernel_free(struct perf_kernel *kernel)
{
	free(kernel->anchor);
	vec_for_each(module, &kernel->modules)
		free(module->name);
	vec_free(&kernel->modules);
	kernel_symbols_free(&kernel->symbols);
	map_free(&kernel->seen);
}
