#include "arch/libunwind_adapter.h"
#include "host/unwind/guess.h"

struct open_file {
	const struct libunwind_adapter *adapter;
	struct libunwind_file *file; /* NULL if it could not be opened. */
};

struct libunwind_engine {
	struct unwind_engine engine;
	struct map files; /* By module and architecture. */
};

static size_t find_opcodes(const struct unwind_index *index, const struct code_site *site, uint8_t *opcodes)
{
	const struct image *image = site->module->binary;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image_elf(image), i, &segment); i++) {
		if (segment.p_type != index->segment_type)
			continue;
		struct cursor file = image_bytes(image);
		cursor_seek(&file, segment.p_offset);
		return index->find(file, segment.p_vaddr, segment.p_filesz, site->place.address, opcodes);
	}
	return 0;
}

/* An index describes a frame only as it is during a call. Anywhere else, the code must. */
static struct step step_by_index(const struct arch *arch, struct code_site *site,
                                 const struct stack_copy *stack, struct frame_state *frame)
{
	if (!site->is_return_address) {
		if (!site->is_guessed)
			site->rule = guess_rule(arch, site);
		site->is_guessed = true;
		if (!site->rule)
			return (struct step){ .result = STEP_NO_RULE };
		return rule_apply(site->rule, stack, frame);
	}
	uint8_t opcodes[MAX_UNWIND_OPCODES];
	size_t count = find_opcodes(arch->frame_rules->index, site, opcodes);
	if (!count)
		return (struct step){ .result = STEP_NO_RULE };
	frame_read_all(frame, stack, arch->word_size);
	return arch->libunwind->run_opcodes(opcodes, count, stack, frame);
}

static struct step step(struct unwind_engine *engine, const struct arch *arch, struct code_site *site,
                        const struct stack_copy *stack, struct frame_state *frame)
{
	struct map *files = &((struct libunwind_engine *)engine)->files;
	if (!site->fde && arch->frame_rules->index)
		return step_by_index(arch, site, stack, frame);
	if (!site->fde)
		return (struct step){ .result = STEP_NO_RULE };
	struct open_file *open = map_get_or_new(files, key_of(site->module), key_of(arch), sizeof(*open));
	if (!open->adapter) {
		const struct eh_frame *table = &site->module->eh_frame;
		open->adapter = arch->libunwind;
		open->file = open->adapter->open(table->bytes, table->size, table->address);
	}
	if (!open->file)
		return (struct step){ .result = STEP_NO_RULE };
	frame_read_all(frame, stack, arch->word_size);
	return open->adapter->step(open->file, site->fde->offset, site->place.address, stack, frame);
}

static void free_engine(struct unwind_engine *engine)
{
	struct map *files = &((struct libunwind_engine *)engine)->files;
	map_for_each(entry, files) {
		const struct open_file *open = entry->value;
		if (open->file)
			open->adapter->close(open->file);
	}
	map_free_with_values(files);
	free(engine);
}

struct unwind_engine *libunwind_engine_new(void)
{
	struct libunwind_engine *self = must_calloc(1, sizeof(*self));
	self->engine = (struct unwind_engine){ .step = step, .free = free_engine };
	return &self->engine;
}
