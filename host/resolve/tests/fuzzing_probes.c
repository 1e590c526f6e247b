/* What `probe` and `trace` do with a file: find sites, judge them, and work out how to read variables. */
#include <inttypes.h>
#include <sanitizer/asan_interface.h>
#include <string.h>
#include <unistd.h>

#include "host/probe/hazards.h"
#include "host/probe/lines.h"
#include "host/probe/markers.h"
#include "host/resolve/listing.h"
#include "host/resolve/probe.h"
#include "host/resolve/tests/fuzzing_elf.h"

/* Each follows a function's name. The variables are those of the seeds' sources. */
static const char *const spec_endings[] = {
	" $params",
	" $vars",
	"%return $retval",
	"+4 $vars",
	":2 $vars",
	" r->next->name r->level r->state r->grid[1] r->corners[1].y *r if r->id > 3 && r->delta != 0",
	" exported_count private_table other_origin.y",
	" *this net::open_count",
	"_misspelt",
};

static void check_escaped(const struct buffer *text)
{
	for (size_t i = 0; i < text->size; i++)
		assert((text->data[i] >= ' ' && text->data[i] != 0x7f) || text->data[i] == '\n');
}

static const char *no_hazard(void *context, struct probed_file *file)
{
	(void)context, (void)file;
	return NULL;
}

static const struct probing probing = { .find_hazard = no_hazard };

/* The kernel would write a breakpoint at each. */
static void check_places(const probe_list *probes)
{
	struct code_place code;
	vec_for_each(probe, probes)
		vec_for_each(place, &probe->places)
			assert(image_code_at(probe->file->binary, place->file_offset, &code));
}

static void resolve(struct probed_file *file, const char *place, const char *ending)
{
	AUTO_FREE char *spec = must_asprintf("%s%s", place, ending);
	AUTO_PROBE_LIST probe_list probes = { 0 };
	struct error err;
	if (probes_resolve(file, spec, &probing, &probes, &err))
		check_places(&probes);
}

static void probe_function(struct probed_file *file, const struct function_copy *copy, struct buffer *text)
{
	struct error err;
	list_lines(file, copy->name, text, &err);
	list_variables(file, copy->name, true, text, &err);
	for (size_t i = 0; i < ARRAY_LEN(spec_endings); i++)
		resolve(file, copy->name, spec_endings[i]);
	AUTO_PROBE_LIST probe_list timed = { 0 };
	if (probes_resolve_latency(file, copy->name, &probing, &timed, &err))
		check_places(&timed);
	if (probes_resolve_definitions(file, copy->name, true, &timed, &err))
		assert(timed.count > 0);

	AUTO_FREE char *address = must_asprintf("0x%" PRIx64, copy->address + 8);
	resolve(file, address, " $vars");
	Dwarf_Die die = function_die(file, copy);
	const char *source = function_source(&die);
	if (!source)
		return;
	AUTO_FREE char *line = must_asprintf("%s:%u", short_file_name(source), function_first_line(&die) + 3);
	resolve(file, line, " $vars");
}

void probe_functions(struct store *store, const char *path, struct slice slice)
{
	AUTO_PROBED_FILE struct probed_file *file = NULL;
	struct error err;
	if (!probed_file_open_local(store, path, &file, &err))
		return;
	/* The file is mapped, so ASan does not know where in its last page it ends. */
	struct cursor bytes = image_bytes(file->binary);
	size_t slack = -bytes.size % (size_t)getpagesize();
	ASAN_POISON_MEMORY_REGION(bytes.data + bytes.size, slack);

	return_hazard_in(file->binary, file->debug, true);
	AUTO_BUFFER struct buffer text = { 0 };
	list_functions(file, "*", &text, &err);
	const copy_list *copies = &catalog_of(file)->copies;
	size_t step = slice_step(slice, copies->count, 1);
	for (size_t i = slice.start % step; i < copies->count; i += step)
		probe_function(file, &copies->items[i], &text);
	marker_list markers = markers_read(file->binary);
	vec_for_each(marker, &markers) {
		AUTO_FREE char *name = must_asprintf("sdt_%s:%s", marker->provider, marker->name);
		resolve(file, name, "");
	}
	vec_free(&markers);
	check_escaped(&text);
	ASAN_UNPOISON_MEMORY_REGION(bytes.data + bytes.size, slack);
}
