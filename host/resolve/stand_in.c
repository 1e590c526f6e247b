#include "host/resolve/stand_in.h"

#include <assert.h>
#include <string.h>

#include "arch/probe_rules.h"

#define LOAD_ADDRESS 0x400000
#define LARGEST_PAGE 0x10000
#define SEGMENT_COUNT 4
#define HEADERS_ROOM 512
#define FIRST_VERSION 2 /* 0 and 1 mean local and global. */

/* Where each part starts, as an offset in the file. */
struct stand_in {
	const struct probed_file *file;
	unsigned word;
	struct buffer body, strings; /* The body follows the headers. */
	uint64_t library_name, version_count;
	uint64_t loader, slots, symbols, version_numbers, needs, relocations, relocations_size, string_table;
	uint64_t dynamic;
};

static uint64_t add_string(struct stand_in *program, const char *text)
{
	uint64_t at = program->strings.size;
	buffer_string(&program->strings, text);
	return at;
}

static uint64_t start_part(struct stand_in *program)
{
	while (program->body.size % sizeof(uint64_t))
		buffer_uint(&program->body, 0, 1);
	return HEADERS_ROOM + program->body.size;
}

/* A C library can be run, and so names the loader that goes with it. */
static const char *loader_of(const struct probed_file *file)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image_elf(file->binary), i, &segment); i++) {
		struct cursor bytes = image_bytes(file->binary);
		cursor_seek(&bytes, segment.p_offset);
		const char *name = segment.p_type == PT_INTERP ? cursor_string(&bytes) : "";
		if (*name)
			return name;
	}
	return file->arch->probe_rules->loader;
}

/* It is weak, so that one which the loader cannot find spoils no other. */
static void write_symbol(struct stand_in *program, const char *name)
{
	struct buffer *out = &program->body;
	unsigned info = name ? GELF_ST_INFO(STB_WEAK, STT_FUNC) : 0;
	buffer_uint(out, name ? add_string(program, name) : 0, 4);
	if (program->word == 4)
		buffer_uint(out, 0, 8); /* Its value and size. */
	buffer_uint(out, info, 4);      /* With its visibility and section, which are 0. */
	for (int i = 0; program->word == 8 && i < 2; i++)
		buffer_uint(out, 0, 8);
}

/* Without one, a reference gets the oldest version of a symbol. Each symbol has an entry of its own. */
static void write_versions(struct stand_in *program, const struct stand_in_symbol *symbols, size_t count)
{
	struct buffer *out = &program->body;
	program->version_numbers = start_part(program);
	buffer_uint(out, VER_NDX_LOCAL, 2);
	for (size_t i = 0; i < count; i++)
		buffer_uint(out,
		            symbols[i].version ? FIRST_VERSION + program->version_count++ : VER_NDX_GLOBAL,
		            2);
	program->needs = start_part(program);
	buffer_uint(out, VER_NEED_CURRENT, 2);
	buffer_uint(out, program->version_count, 2);
	buffer_uint(out, program->library_name, 4);
	buffer_uint(out, sizeof(Elf32_Verneed), 4);
	buffer_uint(out, 0, 4);
	for (size_t i = 0, written = 0; i < count; i++) {
		if (!symbols[i].version)
			continue;
		buffer_uint(out, elf_hash(symbols[i].version), 4);
		buffer_uint(out, VER_FLG_WEAK, 2);
		buffer_uint(out, FIRST_VERSION + written++, 2);
		buffer_uint(out, add_string(program, symbols[i].version), 4);
		buffer_uint(out, written < program->version_count ? sizeof(Elf32_Vernaux) : 0, 4);
	}
}

/* Each 64-bit architecture of ours has addends in its relocations, and no 32-bit one does. */
static void write_relocation(struct stand_in *program, uint64_t slot, uint64_t symbol, unsigned type)
{
	buffer_uint(&program->body, slot, program->word);
	buffer_uint(&program->body, symbol << (program->word == 8 ? 32 : 8) | type, program->word);
	if (program->word == 8)
		buffer_uint(&program->body, 0, 8);
}

static void write_tables(struct stand_in *program, struct stand_in_symbol *symbols, size_t count)
{
	const struct probe_rules *rules = program->file->arch->probe_rules;
	program->slots = start_part(program);
	for (size_t i = 0; i <= count; i++)
		buffer_uint(&program->body, 0, program->word);
	program->symbols = start_part(program);
	write_symbol(program, NULL);
	for (size_t i = 0; i < count; i++)
		write_symbol(program, symbols[i].name);
	write_versions(program, symbols, count);
	program->relocations = start_part(program);
	uint64_t slot = LOAD_ADDRESS + program->slots;
	for (size_t i = 0; i < count; i++, slot += program->word) {
		symbols[i].slot = slot;
		write_relocation(program, slot, i + 1, rules->pointer_relocation);
	}
	write_relocation(program, slot, 0, rules->ifunc_relocation); /* Its resolver is at address 0. */
	program->relocations_size = HEADERS_ROOM + program->body.size - program->relocations;
	program->string_table = start_part(program);
	buffer_bytes(&program->body, program->strings.data, program->strings.size);
}

static void write_dynamic(struct stand_in *program)
{
	bool is_wide = program->word == 8;
	const uint64_t entries[][2] = {
		{ DT_NEEDED, program->library_name },
		{ DT_STRTAB, LOAD_ADDRESS + program->string_table },
		{ DT_STRSZ, program->strings.size },
		{ DT_SYMTAB, LOAD_ADDRESS + program->symbols },
		{ DT_SYMENT, is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym) },
		{ is_wide ? DT_RELA : DT_REL, LOAD_ADDRESS + program->relocations },
		{ is_wide ? DT_RELASZ : DT_RELSZ, program->relocations_size },
		{ is_wide ? DT_RELAENT : DT_RELENT, is_wide ? sizeof(Elf64_Rela) : sizeof(Elf32_Rel) },
		{ program->version_count ? DT_VERSYM : DT_NULL, LOAD_ADDRESS + program->version_numbers },
		{ DT_VERNEED, LOAD_ADDRESS + program->needs },
		{ DT_VERNEEDNUM, 1 },
		{ DT_NULL, 0 },
	};
	program->dynamic = start_part(program);
	for (size_t i = 0; i < ARRAY_LEN(entries); i++) {
		buffer_uint(&program->body, entries[i][0], program->word);
		buffer_uint(&program->body, entries[i][1], program->word);
	}
}

static void write_file_header(struct buffer *out, const struct stand_in *program)
{
	const GElf_Ehdr *library = image_header(program->file->binary);
	bool is_wide = program->word == 8;
	size_t size = is_wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	buffer_bytes(out, library->e_ident, EI_NIDENT);
	buffer_uint(out, ET_EXEC, 2);
	buffer_uint(out, library->e_machine, 2);
	buffer_uint(out, EV_CURRENT, 4);
	buffer_uint(out, LOAD_ADDRESS, program->word); /* Its entry, which is not executable. */
	buffer_uint(out, size, program->word);
	buffer_uint(out, 0, program->word);
	buffer_uint(out, library->e_flags, 4);
	buffer_uint(out, size, 2);
	buffer_uint(out, is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr), 2);
	buffer_uint(out, SEGMENT_COUNT, 2);
	buffer_uint(out, 0, 6); /* No sections. */
}

static void write_segment(struct buffer *out, unsigned word, uint32_t type, uint64_t offset, uint64_t size)
{
	const uint64_t numbers[] = { offset, LOAD_ADDRESS + offset, LOAD_ADDRESS + offset, size, size };
	buffer_uint(out, type, 4);
	if (word == 8)
		buffer_uint(out, PF_R | PF_W, 4);
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		buffer_uint(out, numbers[i], word);
	if (word == 4)
		buffer_uint(out, PF_R | PF_W, 4);
	buffer_uint(out, type == PT_LOAD ? LARGEST_PAGE : 1, word);
}

void stand_in_write(struct buffer *out, const struct probed_file *file, const char *library,
                    struct stand_in_symbol *symbols, size_t count)
{
	struct stand_in program = { .file = file, .word = file->arch->word_size };
	const char *loader = loader_of(file);
	add_string(&program, "");
	program.library_name = add_string(&program, library);
	program.loader = start_part(&program);
	buffer_string(&program.body, loader);
	write_tables(&program, symbols, count);
	write_dynamic(&program);

	size_t start = out->size, size = HEADERS_ROOM + program.body.size;
	write_file_header(out, &program);
	write_segment(out, program.word, PT_INTERP, program.loader, strlen(loader) + 1);
	write_segment(out, program.word, PT_LOAD, 0, size);
	write_segment(out, program.word, PT_DYNAMIC, program.dynamic, size - program.dynamic);
	write_segment(out, program.word, PT_GNU_STACK, 0, 0);
	assert(out->size - start <= HEADERS_ROOM);
	while (out->size - start < HEADERS_ROOM)
		buffer_uint(out, 0, 1);
	buffer_bytes(out, program.body.data, program.body.size);
	buffer_free(&program.body);
	buffer_free(&program.strings);
}
