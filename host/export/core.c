#include "host/export/core.h"

#include "common/core_notes.h"
#include "host/export/core_memory.h"

#define SIGINFO_SIZE 128

static void pad_to(struct buffer *out, size_t size)
{
	while (out->size < size && !out->failed)
		buffer_uint(out, 0, 1);
}

static void add_note(struct buffer *notes, uint32_t type, struct buffer *contents)
{
	buffer_uint(notes, sizeof("CORE"), 4);
	buffer_uint(notes, contents->size, 4);
	buffer_uint(notes, type, 4);
	buffer_bytes(notes, "CORE\0\0\0", 8);
	buffer_bytes(notes, contents->data, contents->size);
	pad_to(notes, (notes->size + 3) & ~(size_t)3);
	buffer_clear(contents);
}

static void write_status(struct buffer *out, const struct look *look, const struct seen_thread *thread)
{
	const struct register_table *table = look->arch->registers;
	uint64_t words[MAX_REGISTERS] = { 0 };
	for (const struct arch_register *reg = table->registers; reg < table->registers + table->count; reg++)
		if (register_present(&thread->registers, reg->perf_index))
			words[saved_word_of(table, reg->perf_index)] =
				thread->registers.values[reg->perf_index];
	if (table->saved.status)
		words[table->saved.status] = thread->facts.of[DUMP_STATUS_REGISTER];
	pad_to(out, PRSTATUS_SIGNAL_OFFSET);
	buffer_uint(out, look_signal(look), 2);
	pad_to(out, PRSTATUS_TID_OFFSET(table->word_size));
	buffer_uint(out, thread->tid, 4);
	pad_to(out, PRSTATUS_REGISTERS_OFFSET(table->word_size));
	for (size_t i = 0; i < table->saved.count; i++)
		buffer_uint(out, words[i], table->word_size);
	buffer_uint(out, 0, table->word_size); /* There are no floating-point registers. */
}

static void write_signal(struct buffer *out, const struct look *look)
{
	const uint64_t *facts = look->threads.items[0].facts.of;
	buffer_uint(out, facts[DUMP_SIGNAL], SIGINFO_CODE_OFFSET);
	buffer_uint(out, facts[DUMP_SIGNAL_CODE], 4);
	pad_to(out, SIGINFO_DETAIL_OFFSET(look->arch->word_size));
	buffer_uint(out, facts[DUMP_SIGNAL_DETAIL], look->arch->word_size);
	pad_to(out, SIGINFO_SIZE);
}

static void write_files(struct buffer *out, const struct core_memory *memory, size_t word_size)
{
	buffer_uint(out, memory->parts.count, word_size);
	buffer_uint(out, CORE_PAGE_SIZE, word_size);
	vec_for_each(part, &memory->parts) {
		buffer_uint(out, part->start, word_size);
		buffer_uint(out, part->end, word_size);
		buffer_uint(out, part->file_offset / CORE_PAGE_SIZE, word_size);
	}
	vec_for_each(part, &memory->parts)
		buffer_string(out, part->path);
}

static void write_notes(struct buffer *notes, const struct look *look, const struct core_memory *memory)
{
	size_t word_size = look->arch->word_size;
	AUTO_BUFFER struct buffer note = { 0 };
	vec_for_each(thread, &look->threads) {
		if (!thread->registers.present)
			continue;
		write_status(&note, look, thread);
		add_note(notes, NT_PRSTATUS, &note);
		if (thread->facts.of[DUMP_SIGNAL]) {
			write_signal(&note, look);
			add_note(notes, NT_SIGINFO, &note);
		}
	}
	const uint64_t vector[] = { AT_PAGESZ,
		                    CORE_PAGE_SIZE,
		                    AT_ENTRY,
		                    memory->entry_point,
		                    memory->vdso ? AT_SYSINFO_EHDR : AT_IGNORE,
		                    memory->vdso,
		                    AT_NULL,
		                    0 };
	for (size_t i = 0; i < ARRAY_LEN(vector); i++)
		buffer_uint(&note, vector[i], word_size);
	add_note(notes, NT_AUXV, &note);
	write_files(&note, memory, word_size);
	add_note(notes, NT_FILE, &note);
}

static void write_header(struct buffer *out, const struct arch *arch, size_t segment_count)
{
	size_t word_size = arch->word_size, size = word_size == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	const uint8_t ident[EI_NIDENT] = {
		ELFMAG0,     ELFMAG1,   ELFMAG2, ELFMAG3, word_size == 8 ? ELFCLASS64 : ELFCLASS32,
		ELFDATA2LSB, EV_CURRENT
	};
	buffer_bytes(out, ident, sizeof(ident));
	buffer_uint(out, ET_CORE, 2);
	buffer_uint(out, arch->elf_machine, 2);
	buffer_uint(out, EV_CURRENT, 4);
	buffer_uint(out, 0, word_size);
	buffer_uint(out, size, word_size);
	pad_to(out, out->size + word_size + 4);
	buffer_uint(out, size, 2);
	buffer_uint(out, word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr), 2);
	buffer_uint(out, segment_count, 2);
	pad_to(out, size);
}

static void write_segment(struct buffer *out, size_t word_size, struct core_segment segment)
{
	const uint64_t words[] = { segment.offset, segment.address, 0, segment.file_size,
		                   segment.memory_size };
	buffer_uint(out, segment.type, 4);
	buffer_uint(out, segment.flags, word_size == 8 ? 4 : 0);
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		buffer_uint(out, words[i], word_size);
	buffer_uint(out, segment.flags, word_size == 4 ? 4 : 0);
	buffer_uint(out, 1, word_size);
}

bool export_core(struct buffer *out, const struct look *look, struct error *err)
{
	bool has_words = false;
	vec_for_each(thread, &look->threads)
		has_words |= thread->words.count;
	if (!look->arch || !has_words)
		return error_set(
			err, "there is no stack memory of that process. A pack has none, so use the .xrec");
	__attribute__((cleanup(core_memory_free))) struct core_memory memory = core_memory_of(look);
	if (memory.pieces.count + 1 >= PN_XNUM)
		return error_set(err,
		                 "the stacks are in too many pieces for a core. Choose threads with --tid");
	size_t word_size = look->arch->word_size;
	AUTO_BUFFER struct buffer notes = { 0 };
	write_notes(&notes, look, &memory);
	write_header(out, look->arch, memory.pieces.count + 1);
	uint64_t offset = out->size + (memory.pieces.count + 1) *
	                                      (word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
	write_segment(out, word_size,
	              (struct core_segment){ PT_NOTE, .offset = offset, .file_size = notes.size });
	offset += notes.size;
	vec_for_each(piece, &memory.pieces) {
		write_segment(out, word_size,
		              (struct core_segment){
				      PT_LOAD, PF_R | (piece->address == memory.vdso ? PF_X : PF_W), offset,
				      piece->address, piece->bytes.size, piece->bytes.size });
		offset += piece->bytes.size;
	}
	buffer_bytes(out, notes.data, notes.size);
	vec_for_each(piece, &memory.pieces)
		buffer_bytes(out, piece->bytes.data, piece->bytes.size);
	return true;
}
