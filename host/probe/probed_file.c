#include "arch/probe_rules.h"
#include "host/binary/cfi.h"
#include "host/binary/plt.h"
#include "host/probe/catalog.h"
#include "host/probe/safety.h"

static bool choose_arch(struct probed_file *file, const struct arch *kernel, struct error *err)
{
	const GElf_Ehdr *header = image_header(file->binary);
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return error_set(err, "%s is not a program or a shared library", file->path);
	if (!image_has_code(file->binary))
		return error_set(err,
		                 "%s has no code. Name the binary, and give its debug file with --debug-dir",
		                 file->path);
	unsigned word_size = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	bool has_no_uprobes = kernel && word_size < kernel->word_size && kernel->probe_rules->compat_refusal;
	if (has_no_uprobes && !file->takes_breakpoints)
		return error_set(err, "cannot probe %s: %s", file->path, kernel->probe_rules->compat_refusal);
	file->arch = arch_by_elf_machine(header->e_machine);
	if (!file->arch || file->arch->word_size != word_size)
		return error_set(err,
		                 "%s is for an architecture that this build lacks (%u-bit, ELF machine %u)",
		                 file->path, 8 * word_size, header->e_machine);
	file->kernel = kernel ?: file->arch;
	if (arch_of_process(file->kernel, word_size) != file->arch)
		return error_set(err, "%s is for %s, which a kernel for %s does not run", file->path,
		                 file->arch->name, file->kernel->name);
	if (has_no_uprobes) /* Its registers then have their own names. */
		file->kernel = file->arch;
	return true;
}

static void read_names(struct probed_file *file, struct store *store)
{
	file->debug = store_open_debug(store, &file->found, file->binary);
	file->debug_info = store_open_dwarf(store, &file->found, file->debug ?: file->binary);
	if (file->debug_info)
		file->name_index_path = store_derived_path(store, "names", file->debug ?: file->binary);
	file->symbols = symbol_table_read(file->binary, file->debug);
	file->plt = plt_read(file->binary, &file->symbols);
	file->cfi = cfi_open(file->binary, file->debug);
}

static struct probed_file *probed_file_new(const char *path)
{
	struct probed_file *file = must_calloc(1, sizeof(*file));
	file->path = must_strdup(path);
	return file;
}

static bool open_stored(struct store *store, const char *path, const struct identity *identity,
                        const struct arch *kernel, bool takes_breakpoints, struct probed_file **out,
                        struct error *err)
{
	AUTO_PROBED_FILE struct probed_file *file = probed_file_new(path);
	file->takes_breakpoints = takes_breakpoints;
	file->identity = *identity;
	file->found = store_find(store, path, identity);
	if (!file->found.binary.path || file->found.is_unverified)
		return error_not_found(
			err, "no copy of this build of %s was found. Give --sysroot or --debug-dir", path);
	if (!image_open(file->found.binary.path, &file->binary, err) || !choose_arch(file, kernel, err))
		return false;
	read_names(file, store);
	*out = pointer_take(&file);
	return true;
}

bool probed_file_open(struct store *store, const char *path, const struct identity *identity,
                      const struct arch *kernel, struct probed_file **out, struct error *err)
{
	return open_stored(store, path, identity, kernel, false, out, err);
}

bool probed_file_open_for_breakpoints(struct store *store, const char *path, const struct identity *identity,
                                      const struct arch *kernel, struct probed_file **out, struct error *err)
{
	return open_stored(store, path, identity, kernel, true, out, err);
}

bool probed_file_open_local(struct store *store, const char *path, struct probed_file **out,
                            struct error *err)
{
	AUTO_PROBED_FILE struct probed_file *file = probed_file_new(path);
	if (!image_open(path, &file->binary, err) || !choose_arch(file, NULL, err))
		return false;
	file->identity = image_identity(file->binary);
	file->found = store_find_local(store, path);
	read_names(file, store);
	*out = pointer_take(&file);
	return true;
}

void probed_file_close(struct probed_file *file)
{
	if (!file)
		return;
	code_judge_free(file->code_judge);
	catalog_free(file->catalog);
	cfi_close(file->cfi);
	symbol_table_free(&file->plt);
	symbol_table_free(&file->symbols);
	debug_info_close(file->debug_info);
	image_close(file->debug);
	image_close(file->binary);
	stored_files_free(&file->found);
	free(file->name_index_path);
	free(file->path);
	free(file);
}

void probed_file_close_at(struct probed_file **file)
{
	probed_file_close(*file);
}
