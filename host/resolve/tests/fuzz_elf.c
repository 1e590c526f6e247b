/* An ELF file, through everything that reads one. A finding is a file that xanalyze itself can be given. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "common/io.h"
#include "host/binary/debug_links.h"
#include "host/binary/dwarf_sections.h"
#include "host/resolve/tests/fuzzing_elf.h"

/* The header's padding chooses a job and a slice. Where it is 0, as in a seed, every job is done at length.
 */
#define JOB_BYTE EI_PAD
#define SLICE_BYTES (EI_PAD + 1) /* Two. */
#define SEED_EFFORT 16

enum elf_job {
	JOB_ALL,
	JOB_NAMES,
	JOB_UNWINDING,
	JOB_PROBES,
	JOB_COUNT,
};

/* The store does this with each file that it finds. */
static void read_links(const struct image *image)
{
	struct identity identity = image_identity(image);
	uint32_t checksum;
	image_debug_link(image, &checksum);
	image_supplement_link(image, &identity);
	image_has_split_unit(image, 1);
	AUTO_CLOSE int plain = memfd_create("plain", MFD_CLOEXEC);
	image_write_plain(image, plain);
}

/* A vDSO is read from the heap, where ASan sees a read past its end. It is given what a file would have. */
static struct module *load_module(struct module_set *modules, const uint8_t *data, size_t size)
{
	module_set_add_vdso(modules, data, size);
	if (!modules->vdsos.count)
		return NULL;
	struct module *module = module_set_get(modules, "[vdso]", &modules->vdsos.items[0].identity);
	if (!module_load(module))
		return NULL;
	struct error err;
	read_links(module->binary);
	image_open_mini_debug(module->binary, &module->debug, &err);
	module->files.split_files = split_files_of(module->binary);
	module->entry_point = image_entry_point(module->binary);
	return module;
}

static void read_as_module(struct store *store, const uint8_t *data, size_t size, enum elf_job job,
                           struct slice slice)
{
	struct module_set modules = { .store = store };
	struct module *module = load_module(&modules, data, size);
	if (module && job != JOB_UNWINDING)
		name_places(module, slice);
	if (module && job != JOB_NAMES)
		unwind_places(module, slice);
	module_set_free(&modules);
}

static void read_as_probed_file(struct store *store, const uint8_t *data, size_t size, struct slice slice)
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);
	assert(fd >= 0 && write_all(fd, data, size));
	AUTO_FREE char *path = must_asprintf("/proc/self/fd/%d", fd);
	probe_functions(store, path, slice);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < EI_NIDENT)
		return 0;
	enum elf_job job = data[JOB_BYTE] % JOB_COUNT;
	struct slice slice = { .start = data[SLICE_BYTES] * 256U + data[SLICE_BYTES + 1], .effort = 1 };
	if (job == JOB_ALL)
		slice.effort = SEED_EFFORT;
	AUTO_STORE struct store *store = NULL;
	struct error err;
	assert(store_open(&(struct store_options){ 0 }, &store, &err));

	FILE *real_err = stderr;
	stderr = fopencookie(NULL, "w", (cookie_io_functions_t){ 0 }); /* Warnings would fill the log. */
	if (job != JOB_PROBES)
		read_as_module(store, data, size, job, slice);
	if (job == JOB_ALL || job == JOB_PROBES)
		read_as_probed_file(store, data, size, slice);
	fclose(stderr);
	stderr = real_err;
	return 0;
}

/* Most mutations keep the job and the slice, with which the input was found to be of use. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	size = mutate_elf(data, size, max_size, &seed);
	if (size < EI_NIDENT)
		return size;
	if (data[JOB_BYTE] % JOB_COUNT == JOB_ALL || rand_r(&seed) % 8 == 0)
		data[JOB_BYTE] = (uint8_t)(JOB_NAMES + rand_r(&seed) % (JOB_COUNT - JOB_NAMES));
	if (rand_r(&seed) % 4 == 0) {
		data[SLICE_BYTES] = (uint8_t)rand_r(&seed);
		data[SLICE_BYTES + 1] = (uint8_t)rand_r(&seed);
	}
	return size;
}
