#include "host/export/pack.h"

#include <inttypes.h>

#include "host/base/escape.h"
#include "host/base/human.h"

static void add(struct packer *packer, struct entry entry)
{
	entry.time = packer->time;
	pack_writer_add(packer->writer, &entry);
}

static uint32_t module_number(struct packer *packer, struct module *module)
{
	if (!module)
		return 0;
	uint32_t *number = map_get_or_new(&packer->module_numbers, key_of(module), 0, sizeof(*number));
	if (*number)
		return *number;
	bool was_found = module->is_packed || module_load(module);
	add(packer, (struct entry){ .kind = ENTRY_PACKED_MODULE,
	                            .packed_module = { module->path, module->identity,
	                                               module->files.other_build, was_found } });
	return *number = (uint32_t)packer->module_numbers.count;
}

static struct packed_name name_of(struct packer *packer, const struct location *location)
{
	const struct function *function = location->function;
	map_put(&packer->functions, key_of(function), 0, packer);
	if (location->source.file)
		map_put(&packer->source_files, key_of(location->source.file), 0, packer);
	return (struct packed_name){
		.name = function->name,
		.mangled = function->mangled,
		.file = function->file,
		.suffix = location->symbol_suffix,
		.defined_in = function->definition.file,
		.source_file = location->source.file,
		.defined_at = function->definition.line,
		.source_line = location->source.line,
		.is_kernel = function->is_kernel,
		.has_symbol = function->has_symbol,
	};
}

static uint32_t frame_number(struct packer *packer, const struct frame *frame)
{
	const struct location *innermost = frame->location;
	size_t known = packer->frame_numbers.count;
	uint32_t *number =
		map_get_or_new(&packer->frame_numbers, key_of(innermost) | frame->is_return_address,
	                       frame->address, sizeof(*number));
	if (packer->frame_numbers.count == known)
		return *number;
	VEC(struct packed_name) names = { 0 };
	for (const struct location *location = innermost;
	     location->inlined_into && names.count < MAX_PACKED_NAMES - 1; location = location->inlined_into)
		vec_push(&names, name_of(packer, location));
	vec_push(&names, name_of(packer, physical_location(innermost)));
	const struct packed_frame packed = {
		frame->address,
		frame->is_return_address,
		module_number(packer, innermost->module),
		innermost->offset,
		innermost->offset_in_function,
		names.items,
		(uint32_t)names.count,
	};
	add(packer, (struct entry){ .kind = ENTRY_PACKED_FRAME, .packed_frame = packed });
	vec_free(&names);
	return *number = (uint32_t)known;
}

static bool take_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	(void)err;
	struct packer *packer = context;
	packer->stack.count = 0;
	for (size_t i = 0; i < sample->frame_count && packer->stack.count < MAX_PACKED_STACK; i++)
		if (!i || !sample->frames[i - 1].location->inlined_into)
			vec_push(&packer->stack, frame_number(packer, &sample->frames[i]));
	const struct packed_stack stack = { sample->end, module_number(packer, sample->outermost_module),
		                            packer->stack.items, (uint32_t)packer->stack.count };
	/* Of what the unwinder read, only a probe's stack pointer is still needed: it pairs a return with its
	 * call. */
	struct sample kept = *sample->raw;
	if (sample->event->info.kind != EVENT_THREADS)
		kept.user_regs.present &= sample->event->info.exact_user_regs;
	if (sample->event->info.kind != EVENT_PROBE)
		kept.stack.start = 0;
	packer->has_fields |= kept.fields_size && !kept.is_dump && sample->event->info.kind != EVENT_HEAP &&
	                      !event_kind_is_of_death(sample->event->info.kind);
	packer->has_registers |= kept.user_regs.present || kept.intr_regs.present;
	add(packer, (struct entry){ .kind = ENTRY_SAMPLE, .sample = &kept, .packed_stack = &stack });
	return true;
}

static bool take_entry(void *context, const struct resolved_entry *resolved, struct error *err)
{
	(void)err;
	struct packer *packer = context;
	const struct entry *entry = resolved->raw;
	packer->time = entry->time;
	if (entry->kind == ENTRY_MACHINE) {
		struct machine_info machine = *entry->machine;
		machine.is_one_of_several |= packer->has_several_inputs;
		add(packer, (struct entry){ .kind = ENTRY_MACHINE, .machine = &machine });
	} else if (entry->kind != ENTRY_SAMPLE && entry->kind < FIRST_PACKED_ENTRY) {
		add(packer, *entry);
	}
	return true;
}

struct consumer packer_consumer(struct packer *packer)
{
	return (struct consumer){
		.context = packer, .sample = take_sample, .signal = take_sample, .entry = take_entry
	};
}

static bool add_file(struct packer *packer, struct wanted_file wanted, const char *path, const char *origin,
                     struct error *err)
{
	AUTO_IMAGE struct image *image = NULL;
	if (!path)
		return true;
	if (!image_open(path, &image, err))
		return false;
	struct cursor bytes = image_bytes(image);
	vec_push(&packer->files, (struct packed_file){ origin, bytes.size });
	while (cursor_left(&bytes)) {
		size_t size = MIN_OF(cursor_left(&bytes), MAX_PACKED_PART_SIZE);
		struct packed_part part = { wanted, origin, cursor_bytes(&bytes, size), size, false };
		part.is_last = !cursor_left(&bytes);
		add(packer, (struct entry){ .kind = ENTRY_PACKED_PART, .packed_part = part });
	}
	return true;
}

static bool add_files(struct packer *packer, struct module *module, struct error *err)
{
	if (module->kind != MODULE_FILE || !module_load(module))
		return true;
	const struct stored_files *files = &module->files;
	struct wanted_file binary = { FILE_BINARY, .identity = image_identity(module->binary) };
	struct wanted_file debug = { FILE_DEBUG, .identity = binary.identity },
			   supplement = { .role = FILE_SUPPLEMENT };
	debug.has_checksum = image_debug_link(module->binary, &debug.checksum);
	image_supplement_link(module->debug ?: module->binary, &supplement.identity);
	bool ok =
		add_file(packer, binary, files->binary.path, module->path, err) &&
		add_file(packer, debug, module->debug ? files->debug.path : NULL, files->debug.origin, err) &&
		add_file(packer, supplement, files->supplement.path, files->supplement.origin, err);
	vec_for_each(split, &files->split_files)
		ok = ok && add_file(packer,
		                    (struct wanted_file){ FILE_SPLIT, binary.identity, .unit_id = split->id },
		                    split->path, split->name, err);
	return ok;
}

bool packer_add_modules(struct packer *packer, const struct overview *overview, bool with_files,
                        struct error *err)
{
	vec_for_each(module, &overview->modules->list) {
		if (with_files && !add_files(packer, *module, err))
			return false;
		module_number(packer, *module);
	}
	return true;
}

void describe_pack(struct buffer *out, const struct packer *packer, const struct overview *overview)
{
	uint64_t samples = overview->tally.samples;
	buffer_printf(out, "  %" PRIu64 " sample%s with their stacks, and the names and ids of all threads\n",
	              samples, plural(samples));
	buffer_printf(out,
	              "  the names of %zu function%s, and the paths of %zu module%s and %zu source file%s\n",
	              packer->functions.count, plural(packer->functions.count), packer->module_numbers.count,
	              plural(packer->module_numbers.count), packer->source_files.count,
	              plural(packer->source_files.count));
	if (packer->has_fields)
		buffer_printf(out, "  the values of probes and tracepoints\n");
	if (packer->has_registers)
		buffer_printf(
			out,
			"  the values of the registers that were asked for, or that a thread's dump has\n");
	vec_for_each(file, &packer->files) {
		buffer_printf(out, "  ");
		escape_text(out, file->origin);
		buffer_printf(out, " (%s)\n", human_size(file->size).text);
	}
	buffer_printf(out, "It holds no stack memory%s and no source text.\n",
	              packer->files.count ? "" : ", no binaries");
}

void packer_free(struct packer *packer)
{
	if (packer->writer)
		pack_writer_free(packer->writer);
	map_free_with_values(&packer->module_numbers);
	map_free_with_values(&packer->frame_numbers);
	map_free(&packer->functions);
	map_free(&packer->source_files);
	vec_free(&packer->stack);
	vec_free(&packer->files);
}
