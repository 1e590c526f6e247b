#include "host/export/core_memory.h"

#include <string.h>

/* No process has anything there. */
#define LOADER_LIST_ADDRESS(word_size)                                                                       \
	((word_size) == 8 ? UINT64_C(0xfff00000000) << 4 : UINT64_C(0xfff00000))
#define WORDS_OF_LIST_HEAD 5 /* <link.h>'s r_debug, */
#define WORDS_OF_LIST_ITEM 5 /* and the public part of its link_map. */

struct loaded_file {
	const struct module *module;
	uint64_t bias, dynamic;
};

typedef VEC(struct loaded_file) loaded_file_list;

static struct buffer *piece_at(struct core_memory *memory, uint64_t address)
{
	struct memory_piece *last =
		memory->pieces.count ? &memory->pieces.items[memory->pieces.count - 1] : NULL;
	if (!last || last->address + last->bytes.size != address)
		vec_push(&memory->pieces, (struct memory_piece){ .address = address });
	return &memory->pieces.items[memory->pieces.count - 1].bytes;
}

static bool find_bias(const struct mapping *mapping, uint64_t *bias)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(image_elf(mapping->module->binary), i, &header); i++) {
		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    mapping->file_offset < header.p_offset + header.p_filesz &&
		    header.p_offset < mapping->file_offset + (mapping->end - mapping->start)) {
			*bias = mapping->start - mapping->file_offset + header.p_offset - header.p_vaddr;
			return true;
		}
	}
	return false;
}

/* Variables in the rest have changed since the file was made, so a debugger must not read them there. */
static void add_constant_parts(struct core_memory *memory, struct loaded_file *file)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(image_elf(file->module->binary), i, &header); i++) {
		uint64_t start = file->bias + header.p_vaddr, skew = header.p_offset % CORE_PAGE_SIZE;
		if (header.p_type == PT_DYNAMIC)
			file->dynamic = start;
		else if (header.p_type == PT_LOAD && !(header.p_flags & PF_W))
			vec_push(&memory->parts,
			         (struct constant_part){ start - skew, start + header.p_filesz,
			                                 header.p_offset - skew,
			                                 file->module->files.binary.path });
	}
}

static void add_mapping(struct core_memory *memory, loaded_file_list *files, const struct mapping *mapping)
{
	struct module *module = mapping->module;
	struct loaded_file file = { .module = module };
	vec_for_each(known, files)
		if (known->module == module)
			return;
	if (!module_load(module))
		return;
	if (module->kind == MODULE_VDSO && !memory->vdso) {
		struct cursor image = image_bytes(module->binary);
		memory->vdso = mapping->start;
		vec_push(&memory->pieces, (struct memory_piece){ .address = mapping->start });
		buffer_bytes(piece_at(memory, mapping->start), image.data, image.size);
	} else if (module->kind == MODULE_FILE && module->files.binary.path &&
	           find_bias(mapping, &file.bias)) {
		add_constant_parts(memory, &file);
		vec_push(files, file);
	}
}

/* Where the loader leaves the address of its list in the program's dynamic section; or 0. */
static uint64_t find_list_pointer(const struct loaded_file *program, size_t word_size)
{
	struct cursor bytes = image_bytes(program->module->binary);
	uint64_t offset;
	if (!program->dynamic ||
	    !image_offset_of(program->module->binary, program->dynamic - program->bias, &offset))
		return 0;
	cursor_seek(&bytes, offset);
	for (uint64_t tag; (tag = cursor_uint(&bytes, word_size)); cursor_bytes(&bytes, word_size))
		if (tag == DT_DEBUG)
			return program->dynamic + bytes.pos - offset;
	return 0;
}

/* A debugger learns of libraries from the loader's list, which was not kept. So we make one. */
static void add_loader_list(struct core_memory *memory, const loaded_file_list *files, size_t word_size)
{
	uint64_t pointer = find_list_pointer(files->items, word_size), head = LOADER_LIST_ADDRESS(word_size);
	if (!pointer)
		return;
	buffer_uint(piece_at(memory, pointer), head, word_size);
	const uint64_t item_size = WORDS_OF_LIST_ITEM * word_size,
		       first = head + WORDS_OF_LIST_HEAD * word_size;
	struct buffer *list = piece_at(memory, head);
	AUTO_BUFFER struct buffer names = { 0 };
	const uint64_t head_words[WORDS_OF_LIST_HEAD] = { 1, first };
	for (size_t i = 0; i < WORDS_OF_LIST_HEAD; i++)
		buffer_uint(list, head_words[i], word_size);
	for (size_t i = 0; i < files->count; i++) {
		const struct loaded_file *file = &files->items[i];
		const uint64_t words[WORDS_OF_LIST_ITEM] = {
			file->bias, first + files->count * item_size + names.size, file->dynamic,
			i + 1 < files->count ? first + (i + 1) * item_size : 0,
			i ? first + (i - 1) * item_size : 0
		};
		for (size_t j = 0; j < WORDS_OF_LIST_ITEM; j++)
			buffer_uint(list, words[j], word_size);
		buffer_string(&names, i ? file->module->files.binary.path : "");
	}
	buffer_bytes(list, names.data, names.size);
	buffer_uint(list, 0, sizeof(uint64_t)); /* A text is read in words. */
}

struct core_memory core_memory_of(const struct look *look)
{
	struct core_memory memory = { 0 };
	size_t word_size = look->arch->word_size;
	vec_for_each(thread, &look->threads)
		vec_for_each(word, &thread->words)
			buffer_uint(piece_at(&memory, word->address), word->value, word_size);
	loaded_file_list files = { 0 };
	const struct module *program = look->program;
	vec_for_each(mapping, &look->mappings)
		if (mapping->module == program)
			add_mapping(&memory, &files, mapping);
	bool has_program = files.count;
	vec_for_each(mapping, &look->mappings)
		add_mapping(&memory, &files, mapping);
	if (has_program) {
		memory.entry_point =
			files.items[0].bias + image_header(files.items[0].module->binary)->e_entry;
		add_loader_list(&memory, &files, word_size);
	}
	vec_free(&files);
	return memory;
}

void core_memory_free(struct core_memory *memory)
{
	vec_for_each(piece, &memory->pieces)
		buffer_free(&piece->bytes);
	vec_free(&memory->pieces);
	vec_free(&memory->parts);
}
