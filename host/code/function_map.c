#include "host/code/function_map.h"

#include "arch/frame_rules.h"
#include "host/base/map.h"
#include "host/binary/plt.h"
#include "host/code/survey.h"

/* A window is surveyed on its own, with enough on each side for the functions that reach into it. */
#define WINDOW_SIZE 0x20000
#define MARGIN 0x10000

struct code_section {
	uint64_t start, end;
	struct code_place place;
};

struct function_map {
	const struct image *binary;
	const struct symbol_table *symbols;
	const struct arch *arch; /* NULL if its code cannot be mapped. */
	bool is_prepared;
	VEC(struct code_section) sections;
	struct symbol_table plt;
	struct map surveys; /* By section and window. */
};

struct function_map *function_map_new(const struct image *binary, const struct symbol_table *symbols)
{
	const struct arch *arch = arch_by_elf_machine(image_header(binary)->e_machine);
	if (arch && (!arch->frame_rules->instructions || !arch->frame_rules->instructions->preserved))
		arch = NULL;
	const struct function_map map = { .binary = binary, .symbols = symbols, .arch = arch };
	return must_memdup(&map, sizeof(map));
}

void function_map_free(struct function_map *map)
{
	if (!map)
		return;
	map_for_each(entry, &map->surveys)
		survey_free(entry->value);
	map_free_with_values(&map->surveys);
	symbol_table_free(&map->plt);
	vec_free(&map->sections);
	free(map);
}

static void add_section(struct function_map *map, const GElf_Shdr *header)
{
	struct code_section section = { .start = header->sh_addr };
	uint64_t offset;
	if (!(header->sh_flags & SHF_EXECINSTR) || section.start % CELL_SIZE || section.start > UINT32_MAX ||
	    !image_offset_of(map->binary, section.start, &offset) ||
	    !image_code_at(map->binary, offset, &section.place) || section.place.address != section.start ||
	    section.place.code.pos % CELL_SIZE)
		return;
	uint64_t size = MIN_OF(header->sh_size, cursor_left(&section.place.code));
	section.end = section.start + size - size % CELL_SIZE;
	vec_push(&map->sections, section);
}

static void prepare(struct function_map *map)
{
	Elf *elf = image_elf(map->binary);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header))
			add_section(map, &header);
	map->plt = plt_read(map->binary, map->symbols);
	map->is_prepared = true;
}

static struct survey survey_window(const struct function_map *map, const struct code_section *section,
                                   uint64_t window)
{
	uint64_t start = window - MIN_OF(window - section->start, (uint64_t)MARGIN);
	size_t count = vec_count_up_to(&map->symbols->symbols, start, window);
	const struct symbol *last = count ? &map->symbols->symbols.items[count - 1] : NULL;
	if (last && last->is_sized && last->start > start && last->start % CELL_SIZE == 0)
		start = last->start;
	struct sheet sheet = sheet_new(map->arch, map->binary, section->place, start,
	                               MIN_OF(window + WINDOW_SIZE + MARGIN, section->end));
	struct survey survey = survey_code(&(struct survey_request){
		.sheet = &sheet,
		.symbols = map->symbols,
		.plt = &map->plt,
		.starts_with_function = start == section->start,
		.end = MIN_OF(window + WINDOW_SIZE, section->end),
	});
	sheet_free(&sheet);
	return survey;
}

static const struct survey *survey_around(struct function_map *map, uint64_t address)
{
	if (!map->arch)
		return NULL;
	if (!map->is_prepared)
		prepare(map);
	vec_for_each(section, &map->sections) {
		if (address < section->start || address >= section->end)
			continue;
		uint64_t window = address - (address - section->start) % WINDOW_SIZE;
		struct survey *survey = map_get(&map->surveys, key_of(section), window);
		if (!survey) {
			survey = map_get_or_new(&map->surveys, key_of(section), window, sizeof(*survey));
			*survey = survey_window(map, section, window);
		}
		return survey;
	}
	return NULL;
}

const struct mapped_function *function_map_find(struct function_map *map, uint64_t address)
{
	const struct survey *survey = survey_around(map, address);
	return survey ? survey_function_at(survey, address) : NULL;
}

static const struct frame_shape *shape_at(struct function_map *map, uint64_t address)
{
	const struct survey *survey = survey_around(map, address);
	size_t count = survey ? vec_count_up_to(&survey->runs, start, address) : 0;
	const struct frame_shape *shape = count ? &survey->runs.items[count - 1].shape : NULL;
	return shape && shape_is_known(shape) ? shape : NULL;
}

const struct frame_shape *function_map_frame(struct function_map *map, uint64_t address)
{
	const struct mapped_function *function = function_map_find(map, address);
	if (!function)
		return NULL;
	/* A linker's veneer looks like a tail call, but jumps into the middle of a function. */
	if (function->goes_on_at) {
		const struct frame_shape *there = shape_at(map, function->goes_on_at);
		if (!there || !shape_is_empty(there))
			return NULL;
	}
	return shape_at(map, address);
}
