#include "host/input/core_contents.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>

#include "common/io.h"

#define MAX_SEGMENTS (1U << 20)
#define MAX_THREADS 32768
#define MAX_NOTE_SIZE (64 * MIB)
#define NOTE_HEAD_SIZE 12
#define DELETED_MARK " (deleted)"
/* NT_PRPSINFO ends with these two texts, after four ids. */
#define PSINFO_ARGUMENTS_SIZE 80
#define PSINFO_IDS_SIZE 16

static struct cursor read_part(const struct core_contents *core, uint64_t offset, uint64_t size,
                               struct buffer *room)
{
	buffer_clear(room);
	uint8_t *bytes = offset <= core->size && size <= core->size - offset
	                         ? buffer_reserve(room, (size_t)size + 1)
	                         : NULL;
	if (bytes && read_exactly_at(core->fd, bytes, (size_t)size, offset))
		return cursor_over(bytes, (size_t)size);
	return (struct cursor){ .failed = true };
}

static void take_thread(struct core_contents *core, struct cursor note)
{
	const struct register_table *table = core->arch->registers;
	struct core_thread thread = { 0 };
	cursor_seek(&note, PRSTATUS_SIGNAL_OFFSET);
	uint64_t signal = cursor_uint(&note, 2);
	cursor_seek(&note, PRSTATUS_TID_OFFSET(table->word_size));
	thread.tid = (uint32_t)cursor_uint(&note, 4);
	cursor_seek(&note, PRSTATUS_REGISTERS_OFFSET(table->word_size));
	for (unsigned i = 0; i < table->saved.count; i++)
		register_set_value(&thread.saved, i, cursor_uint(&note, table->word_size));
	if (note.failed || core->threads.count == MAX_THREADS)
		return;
	if (!core->threads.count)
		core->signal_facts[DUMP_SIGNAL] = signal;
	vec_push(&core->threads, thread);
}

static void take_process(struct core_contents *core, struct cursor note)
{
	cursor_seek(&note, note.size - PSINFO_ARGUMENTS_SIZE - CORE_NAME_SIZE - PSINFO_IDS_SIZE);
	struct cursor ids = cursor_slice(&note, PSINFO_IDS_SIZE);
	core->pid = (uint32_t)cursor_uint(&ids, 4);
	core->parent_pid = (uint32_t)cursor_uint(&ids, 4);
	const uint8_t *name = cursor_bytes(&note, CORE_NAME_SIZE);
	if (name)
		memcpy(core->name, name, CORE_NAME_SIZE);
}

static void take_auxiliary_vector(struct core_contents *core, struct cursor note)
{
	while (cursor_left(&note)) {
		uint64_t type = cursor_uint(&note, core->arch->word_size),
			 value = cursor_uint(&note, core->arch->word_size);
		if (type == AT_ENTRY)
			core->entry_point = value;
		else if (type == AT_SYSINFO_EHDR)
			core->vdso = value;
		else if (type == AT_PAGESZ)
			core->page_size = value;
	}
}

static void take_files(struct core_contents *core, struct cursor note)
{
	size_t word_size = core->arch->word_size;
	uint64_t count = cursor_uint(&note, word_size), unit = cursor_uint(&note, word_size);
	struct cursor table = cursor_slice(&note, MIN_OF(count, UINT32_MAX) * 3 * word_size);
	while (cursor_left(&table) && !note.failed) {
		struct core_mapped_file file = { .start = cursor_uint(&table, word_size) };
		file.end = cursor_uint(&table, word_size);
		file.file_offset = cursor_uint(&table, word_size) * unit;
		const char *path = cursor_string(&note);
		size_t length = strlen(path), mark = strlen(DELETED_MARK);
		if (note.failed || file.start >= file.end)
			continue;
		file.path = must_strndup(path, length > mark && !strcmp(path + length - mark, DELETED_MARK)
		                                       ? length - mark
		                                       : length);
		vec_push(&core->files, file);
	}
}

static void take_note(struct core_contents *core, uint32_t type, struct cursor note)
{
	if (type == NT_PRSTATUS)
		take_thread(core, note);
	else if (type == NT_PRPSINFO)
		take_process(core, note);
	else if (type == NT_SIGINFO && core->threads.count == 1)
		core_signal_read(note, core->arch->word_size, core->signal_facts);
	else if (type == NT_AUXV)
		take_auxiliary_vector(core, note);
	else if (type == NT_FILE)
		take_files(core, note);
	else if (type == NT_ARM_PAC_MASK && cursor_bytes(&note, sizeof(uint64_t)))
		core->auth_mask = cursor_uint(&note, sizeof(uint64_t)) & core->arch->widest_auth_mask;
}

/* One at a time, since each thread's vector registers may take many KiB. */
static void read_notes(struct core_contents *core, const struct core_segment *segment)
{
	AUTO_BUFFER struct buffer room = { 0 };
	for (uint64_t done = 0, size; done + NOTE_HEAD_SIZE <= segment->file_size; done += size) {
		struct cursor head = read_part(core, segment->offset + done, NOTE_HEAD_SIZE, &room), contents;
		size = NOTE_HEAD_SIZE + ((cursor_uint(&head, 4) + 3) & ~UINT64_C(3));
		size += (cursor_uint(&head, 4) + 3) & ~UINT64_C(3);
		if (head.failed || size == NOTE_HEAD_SIZE || size > MAX_NOTE_SIZE)
			return;
		struct cursor note = read_part(core, segment->offset + done,
		                               MIN_OF(size, segment->file_size - done), &room);
		uint32_t type = core_note_read(&note, &contents);
		take_note(core, type, contents);
	}
}

/* With 65,535 segments or more, the first section's header has their number. */
static uint32_t count_segments(const struct core_contents *core, const struct core_header *header)
{
	AUTO_BUFFER struct buffer room = { 0 };
	bool is_wide = header->word_size == 8;
	if (header->segment_count != PN_XNUM)
		return header->segment_count;
	struct cursor field =
		read_part(core, is_wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff),
	                  header->word_size, &room);
	uint64_t section = cursor_uint(&field, header->word_size);
	field = read_part(core,
	                  section + (is_wide ? offsetof(Elf64_Shdr, sh_info) : offsetof(Elf32_Shdr, sh_info)),
	                  4, &room);
	return (uint32_t)MIN_OF(cursor_uint(&field, 4), MAX_SEGMENTS);
}

static int compare_segments(const void *left, const void *right)
{
	return COMPARE(((const struct core_segment *)left)->address,
	               ((const struct core_segment *)right)->address);
}

bool core_contents_read(struct core_contents *core, struct error *err)
{
	struct stat status;
	if (fstat(core->fd, &status) != 0 || !S_ISREG(status.st_mode))
		return error_set(err, "a core cannot be read from a pipe. Save it to a file first");
	core->size = (uint64_t)status.st_size;
	core->time = (uint64_t)status.st_mtim.tv_sec * NS_PER_S;
	AUTO_BUFFER struct buffer room = { 0 };
	struct core_header header;
	if (!core_header_read(read_part(core, 0, CORE_HEADER_SIZE, &room), &header))
		return error_set(err, "it is an ELF file, but no recording and no little-endian core");
	core->arch = arch_by_elf_machine(header.machine);
	if (!core->arch || core->arch->word_size != header.word_size)
		return error_set(err, "it is a core of ELF machine %u, which this build does not know",
		                 header.machine);
	struct cursor table = read_part(core, header.table_offset,
	                                (uint64_t)count_segments(core, &header) * header.entry_size, &room);
	bool has_notes = false;
	while (cursor_left(&table)) {
		struct core_segment segment = core_segment_read(&table, &header);
		core->is_cut_short |= segment.file_size && (segment.offset > core->size ||
		                                            segment.file_size > core->size - segment.offset);
		if (segment.type == PT_LOAD && segment.address + segment.memory_size > segment.address)
			vec_push(&core->memory, segment);
		else if (segment.type == PT_NOTE && !has_notes)
			read_notes(core, &segment);
		has_notes |= segment.type == PT_NOTE;
	}
	vec_sort(&core->memory, compare_segments);
	if (!core->pid && core->threads.count)
		core->pid = core->threads.items[0].tid;
	return core->threads.count ||
	       error_set(err, "the core has no thread's registers. It is cut short or damaged");
}

void core_contents_free(struct core_contents *core)
{
	vec_for_each(file, &core->files)
		free(file->path);
	vec_free(&core->files);
	vec_free(&core->threads);
	vec_free(&core->memory);
}

const struct core_segment *core_segment_from(const struct core_contents *core, uint64_t address)
{
	size_t index = vec_count_up_to(&core->memory, address, address);
	if (index &&
	    address - core->memory.items[index - 1].address < core->memory.items[index - 1].memory_size)
		index--;
	return index < core->memory.count ? &core->memory.items[index] : NULL;
}

size_t core_read_memory(const struct core_contents *core, uint64_t address, void *bytes, size_t size)
{
	const struct core_segment *segment = core_segment_from(core, address);
	if (!segment || address < segment->address || segment->offset > core->size)
		return 0;
	uint64_t held = MIN_OF(segment->file_size, core->size - segment->offset),
		 skipped = address - segment->address;
	size = (size_t)MIN_OF(size, held - MIN_OF(held, skipped));
	return read_exactly_at(core->fd, bytes, size, segment->offset + skipped) ? size : 0;
}
