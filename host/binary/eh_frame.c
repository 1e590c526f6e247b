#include "host/binary/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "host/base/alloc.h"

#define FORMAT_BITS 0x0f
#define BASE_BITS 0xf0

struct eh_frame_reader {
	const struct image *image;
	Elf_Data *data;
	size_t word_size;
	bool is_debug_frame;
	/* Of the last CIE that was needed. */
	Dwarf_Off cie_offset;
	uint8_t encoding;
	uint64_t return_column;
	bool is_signal_frame, has_augmentation_data, has_known_layout;
	struct cursor first_instructions;
};

static struct eh_frame_reader reader_of(const struct image *image, Elf_Data *data, bool is_debug_frame)
{
	return (struct eh_frame_reader){
		.image = image,
		.data = data,
		.word_size = image_header(image)->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
		.is_debug_frame = is_debug_frame,
		.cie_offset = (Dwarf_Off)-1,
	};
}

static int read_entry(const struct eh_frame_reader *reader, Dwarf_Off offset, Dwarf_Off *next,
                      Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi(image_header(reader->image)->e_ident, reader->data, !reader->is_debug_frame,
	                      offset, next, entry);
}

static struct cursor reader_cursor(const struct eh_frame_reader *reader, const uint8_t *bytes, size_t size)
{
	return (struct cursor){ .data = bytes,
		                .size = size,
		                .big_endian = image_bytes(reader->image).big_endian };
}

static uint64_t read_encoded(const struct eh_frame_reader *reader, struct cursor *cur, unsigned encoding)
{
	static const size_t widths[8] = {
		[DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8
	};
	if ((encoding & FORMAT_BITS) == DW_EH_PE_uleb128)
		return cursor_varint(cur);
	size_t width = encoding & 7 ? widths[encoding & 7] : reader->word_size;
	if (!width) {
		cur->failed = true;
		return 0;
	}
	uint64_t sign = encoding & DW_EH_PE_signed ? BIT(8 * width - 1) : 0;
	return (cursor_uint(cur, width) ^ sign) - sign;
}

/* The augmentation letters are those of the Linux Standard Base, "Exception Frames". */
static bool read_cie(struct eh_frame_reader *reader, Dwarf_Off offset)
{
	if (offset == reader->cie_offset)
		return true;
	reader->cie_offset = (Dwarf_Off)-1;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	if (read_entry(reader, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return false;
	struct cursor cur =
		reader_cursor(reader, entry.cie.augmentation_data, entry.cie.augmentation_data_size);
	reader->encoding = DW_EH_PE_absptr;
	reader->is_signal_frame = strchr(entry.cie.augmentation, 'S');
	reader->has_augmentation_data = entry.cie.augmentation[0] == 'z';
	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter == 'R')
			reader->encoding = (uint8_t)cursor_uint(&cur, 1);
		else if (*letter == 'L')
			cursor_uint(&cur, 1);
		else if (*letter == 'P')
			read_encoded(reader, &cur, (unsigned)cursor_uint(&cur, 1));
	}
	unsigned base = reader->encoding & BASE_BITS;
	reader->has_known_layout = !cur.failed && (base == DW_EH_PE_absptr || base == DW_EH_PE_pcrel) &&
	                           (reader->has_augmentation_data || !strpbrk(entry.cie.augmentation, "zL"));
	reader->return_column = entry.cie.return_address_register;
	const uint8_t *start = entry.cie.initial_instructions, *end = entry.cie.initial_instructions_end;
	reader->first_instructions = reader_cursor(reader, start, start < end ? (size_t)(end - start) : 0);
	reader->cie_offset = offset;
	return true;
}

static void add_fde(struct eh_frame *table, struct eh_frame_reader *reader, Dwarf_Off offset,
                    const Dwarf_FDE *entry)
{
	/* libunwind indexes its registers by the return address's column, unchecked. */
	if (entry->start > entry->end || !read_cie(reader, entry->CIE_pointer) || !reader->has_known_layout ||
	    reader->return_column > 32)
		return;
	struct cursor cur = reader_cursor(reader, entry->start, (size_t)(entry->end - entry->start));
	uint64_t start = read_encoded(reader, &cur, reader->encoding);
	uint64_t size = read_encoded(reader, &cur, reader->encoding);
	if (reader->encoding & DW_EH_PE_pcrel)
		start += table->address + (uint64_t)(entry->start - table->bytes);
	if (reader->word_size == 4)
		start = (uint32_t)start;
	if (!cur.failed && size)
		vec_push(&table->fdes, (struct fde){ start, start + size, offset, reader->is_signal_frame });
}

static int compare_fdes(const void *left, const void *right)
{
	const struct fde *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(a->offset, b->offset);
}

struct eh_frame eh_frame_read(const struct image *image)
{
	GElf_Shdr header = { 0 };
	struct eh_frame_reader reader =
		reader_of(image, elf_rawdata(image_section(image, ".eh_frame", &header), NULL), false);
	if (!reader.data || !reader.data->d_buf)
		return (struct eh_frame){ 0 };
	struct eh_frame table = { .bytes = reader.data->d_buf,
		                  .size = reader.data->d_size,
		                  .address = header.sh_addr };
	for (Dwarf_Off offset = 0, next = 0; offset < table.size; offset = next) {
		Dwarf_CFI_Entry entry;
		int status = read_entry(&reader, offset, &next, &entry);
		if (status > 0 || next <= offset)
			break;
		if (status == 0 && !dwarf_cfi_cie_p(&entry))
			add_fde(&table, &reader, offset, &entry.fde);
	}
	vec_sort(&table.fdes, compare_fdes);
	return table;
}

struct table_check {
	struct eh_frame_reader reader;
	program_check *holds;
	uint8_t *checked; /* A bit for each offset. */
};

/* An FDE that libdw cannot read is harmless. One that only libdw can read is not. */
static bool fde_holds(struct table_check *check, const Dwarf_FDE *entry)
{
	struct eh_frame_reader *reader = &check->reader;
	if (entry->start > entry->end || !read_cie(reader, entry->CIE_pointer))
		return true;
	if (!reader->has_known_layout)
		return false;
	struct cursor cur = reader_cursor(reader, entry->start, (size_t)(entry->end - entry->start));
	read_encoded(reader, &cur, reader->encoding); /* The code's start and size. */
	size_t address_size = cur.pos;
	read_encoded(reader, &cur, reader->encoding);
	if (reader->has_augmentation_data)
		cursor_blob(&cur);
	return check->holds(reader->first_instructions, address_size) && check->holds(cur, address_size);
}

/* `*next` is where the entry ends, or is left if that is unknown. */
static bool entry_holds(struct table_check *check, Dwarf_Off offset, Dwarf_Off *next)
{
	if (offset >= check->reader.data->d_size || check->checked[offset / 8] & BIT(offset % 8))
		return true;
	check->checked[offset / 8] |= (uint8_t)BIT(offset % 8);
	Dwarf_CFI_Entry entry;
	return read_entry(&check->reader, offset, next, &entry) || dwarf_cfi_cie_p(&entry) ||
	       fde_holds(check, &entry.fde);
}

/* .eh_frame_hdr can lead past a terminator, or into the middle of an entry. */
static bool indexed_entries_hold(struct table_check *check)
{
	const struct eh_frame_reader *reader = &check->reader;
	GElf_Shdr index, table;
	Elf_Data *data = elf_rawdata(image_section(reader->image, ".eh_frame_hdr", &index), NULL);
	if (!data || !data->d_buf || !image_section(reader->image, ".eh_frame", &table))
		return true;
	struct cursor cur = reader_cursor(reader, data->d_buf, data->d_size);
	const uint8_t *formats = cursor_bytes(&cur, 4);
	if (!formats || formats[2] == DW_EH_PE_omit || formats[3] == DW_EH_PE_omit)
		return true;
	if ((formats[3] & BASE_BITS) != DW_EH_PE_datarel)
		return false;
	read_encoded(reader, &cur, formats[1]);
	for (uint64_t left = read_encoded(reader, &cur, formats[2]); left && !cur.failed; left--) {
		read_encoded(reader, &cur, formats[3]);
		Dwarf_Off offset = index.sh_addr + read_encoded(reader, &cur, formats[3]) - table.sh_addr,
			  next;
		if (!entry_holds(check, offset, &next))
			return false;
	}
	return !cur.failed;
}

bool frame_entries_all(const struct image *image, Elf_Data *data, bool is_debug_frame, program_check *holds)
{
	if (!data || !data->d_buf)
		return false;
	AUTO_FREE uint8_t *checked = must_calloc(data->d_size / 8 + 1, 1);
	struct table_check check = { reader_of(image, data, is_debug_frame), holds, checked };
	for (Dwarf_Off offset = 0, next = 0;; offset = next) {
		if (!entry_holds(&check, offset, &next))
			return false;
		if (next <= offset)
			return is_debug_frame || indexed_entries_hold(&check);
	}
}

void eh_frame_free(struct eh_frame *table)
{
	vec_free(&table->fdes);
}

const struct fde *eh_frame_find(const struct eh_frame *table, uint64_t address)
{
	size_t count = vec_count_up_to(&table->fdes, start, address);
	return count && address < table->fdes.items[count - 1].end ? &table->fdes.items[count - 1] : NULL;
}
