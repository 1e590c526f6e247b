#include "common/core_notes.h"

#include <elf.h>
#include <string.h>

#include "common/format/thread_dump.h"

#define NOTE_ALIGNMENT 4

bool core_header_read(struct cursor bytes, struct core_header *out)
{
	const uint8_t *ident = cursor_bytes(&bytes, EI_NIDENT);
	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_DATA] != ELFDATA2LSB ||
	    cursor_uint(&bytes, 2) != ET_CORE)
		return false;
	size_t word_size = out->word_size = ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	out->machine = (uint16_t)cursor_uint(&bytes, 2);
	cursor_bytes(&bytes, 4 + word_size);
	out->table_offset = cursor_uint(&bytes, word_size);
	cursor_bytes(&bytes, word_size + 6);
	out->entry_size = (uint32_t)cursor_uint(&bytes, 2);
	out->segment_count = (uint32_t)cursor_uint(&bytes, 2);
	return !bytes.failed && out->entry_size == (word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
}

struct core_segment core_segment_read(struct cursor *table, const struct core_header *header)
{
	struct cursor entry = cursor_slice(table, header->entry_size);
	size_t word_size = header->word_size;
	struct core_segment segment = { .type = (uint32_t)cursor_uint(&entry, 4) };
	if (word_size == 8)
		segment.flags = (uint32_t)cursor_uint(&entry, 4);
	segment.offset = cursor_uint(&entry, word_size);
	segment.address = cursor_uint(&entry, word_size);
	cursor_bytes(&entry, word_size);
	segment.file_size = cursor_uint(&entry, word_size);
	segment.memory_size = cursor_uint(&entry, word_size);
	if (word_size == 4)
		segment.flags = (uint32_t)cursor_uint(&entry, 4);
	return segment;
}

static struct cursor take_padded(struct cursor *notes, uint64_t size)
{
	struct cursor part = cursor_slice(notes, size);
	cursor_bytes(notes, MIN_OF(-size % NOTE_ALIGNMENT, cursor_left(notes)));
	return part;
}

uint32_t core_note_read(struct cursor *notes, struct cursor *contents)
{
	uint64_t name_size = cursor_uint(notes, 4), size = cursor_uint(notes, 4),
		 type = cursor_uint(notes, 4);
	struct cursor name = take_padded(notes, name_size);
	*contents = take_padded(notes, size);
	const char *owner = cursor_string(&name);
	return !notes->failed && (!strcmp(owner, "CORE") || !strcmp(owner, "LINUX")) ? (uint32_t)type : 0;
}

void core_signal_read(struct cursor contents, unsigned word_size, uint64_t *facts)
{
	facts[DUMP_SIGNAL] = cursor_uint(&contents, 4);
	cursor_seek(&contents, SIGINFO_CODE_OFFSET);
	facts[DUMP_SIGNAL_CODE] = cursor_uint(&contents, 4);
	cursor_seek(&contents, SIGINFO_DETAIL_OFFSET(word_size));
	facts[DUMP_SIGNAL_DETAIL] =
		cursor_uint(&contents, (int32_t)facts[DUMP_SIGNAL_CODE] > 0 ? word_size : 4);
}
