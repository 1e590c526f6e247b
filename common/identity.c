#include "common/identity.h"

#include <elf.h>
#include <endian.h>
#include <string.h>

#include "common/checksum.h"
#include "common/io.h"

#define MAX_PROGRAM_HEADERS 256
#define MAX_CODE_SIZE (1024 * MIB)
#define SAMPLE_COUNT 4
#define SAMPLE_SIZE (4 * KIB)
#define SAMPLE_MULTIPLIER 0x9e3779b1
#define ROOM_FOR_HEADERS KIB
#define MAX_DYNAMIC_ENTRIES 64

/* An ELF file whose first `image_size` bytes are in memory. Any others are behind `fd`. */
struct elf_source {
	int fd;
	const uint8_t *image;
	size_t image_size;
	size_t word_size, header_size;
	bool big_endian;
	uint64_t headers_offset, end_of_sections, end_of_segments;
	size_t header_size_in_file, header_count;
};

struct segment {
	uint32_t type, flags;
	uint64_t offset, size, alignment;
	uint32_t address; /* Its low half. */
};

/* The result has failed if the bytes are not all there. */
static struct cursor source_read(const struct elf_source *elf, uint8_t *storage, size_t size, uint64_t offset)
{
	struct cursor cur = { .data = storage, .size = size, .big_endian = elf->big_endian };
	if (offset <= elf->image_size && size <= elf->image_size - offset)
		cur.data = elf->image + offset;
	else
		cur.failed = elf->fd < 0 || !read_exactly_at(elf->fd, storage, size, offset);
	return cur;
}

static bool read_file_header(struct elf_source *elf)
{
	uint8_t storage[sizeof(Elf64_Ehdr)];
	struct cursor cur = source_read(elf, storage, sizeof(storage), 0);
	const uint8_t *ident = cursor_bytes(&cur, EI_NIDENT);
	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
		return false;
	elf->word_size = ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	cur.big_endian = elf->big_endian = ident[EI_DATA] == ELFDATA2MSB;
	cursor_bytes(&cur, 8 + elf->word_size); /* Type, machine, version, entry. */
	elf->headers_offset = cursor_uint(&cur, elf->word_size);
	elf->end_of_sections = cursor_uint(&cur, elf->word_size);
	cursor_bytes(&cur, 4); /* Flags. */
	elf->header_size = (size_t)cursor_uint(&cur, 2);
	elf->header_size_in_file = (size_t)cursor_uint(&cur, 2);
	elf->header_count = (size_t)cursor_uint(&cur, 2);
	size_t section_header_size = (size_t)cursor_uint(&cur, 2);
	elf->end_of_sections += section_header_size * cursor_uint(&cur, 2);
	return !cur.failed && elf->header_count <= MAX_PROGRAM_HEADERS;
}

static bool read_segment(const struct elf_source *elf, size_t index, struct segment *segment)
{
	bool wide = elf->word_size == 8;
	uint8_t storage[sizeof(Elf64_Phdr)];
	struct cursor cur = source_read(elf, storage, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr),
	                                elf->headers_offset + index * elf->header_size_in_file);
	segment->type = (uint32_t)cursor_uint(&cur, 4);
	segment->flags = (uint32_t)cursor_uint(&cur, wide ? 4 : 0);
	segment->offset = cursor_uint(&cur, elf->word_size);
	segment->address = (uint32_t)cursor_uint(&cur, elf->word_size);
	cursor_bytes(&cur, elf->word_size); /* Physical address. */
	segment->size = cursor_uint(&cur, elf->word_size);
	cursor_bytes(&cur, elf->word_size); /* Size in memory. */
	segment->flags |= (uint32_t)cursor_uint(&cur, wide ? 0 : 4);
	segment->alignment = cursor_uint(&cur, elf->word_size);
	return !cur.failed;
}

static bool find_build_id(const struct elf_source *elf, const struct segment *notes, struct identity *out)
{
	uint8_t storage[2 * KIB];
	struct cursor cur =
		source_read(elf, storage, (size_t)MIN_OF(notes->size, sizeof(storage)), notes->offset);
	size_t alignment = notes->alignment == 8 ? 8 : 4;
	while (cursor_left(&cur)) {
		uint64_t name_size = cursor_uint(&cur, 4);
		uint64_t id_size = cursor_uint(&cur, 4);
		uint64_t type = cursor_uint(&cur, 4);
		const uint8_t *name = cursor_bytes(&cur, name_size);
		cursor_bytes(&cur, -cur.pos % alignment);
		const uint8_t *id = cursor_bytes(&cur, id_size);
		if (name && id && id_size && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4)) {
			*out = identity_from_build_id(id, (size_t)id_size);
			return true;
		}
		cursor_bytes(&cur, -cur.pos % alignment);
	}
	return false;
}

static bool hash_segment(const struct elf_source *elf, const struct segment *code, uint64_t *hash)
{
	/* strip rewrites the ELF header, which the first segment may hold. */
	uint64_t done = code->offset < elf->header_size ? elf->header_size - code->offset : 0;
	if (code->size > MAX_CODE_SIZE)
		return false;
	while (done < code->size) {
		uint8_t storage[16 * KIB];
		size_t size = (size_t)MIN_OF(code->size - done, sizeof(storage));
		struct cursor cur = source_read(elf, storage, size, code->offset + done);
		if (cur.failed)
			return false;
		*hash = fnv_update(*hash, cur.data, size);
		done += size;
	}
	return true;
}

/* The low half of the address that DT_INIT gives, or 0. */
static uint32_t find_init(const struct elf_source *elf, const struct segment *dynamic)
{
	uint8_t storage[MAX_DYNAMIC_ENTRIES * sizeof(Elf64_Dyn)];
	size_t size = MIN_OF((size_t)dynamic->size, sizeof(storage));
	struct cursor cur = source_read(elf, storage, size, dynamic->offset);
	while (!cur.failed) {
		uint32_t tag = (uint32_t)cursor_uint(&cur, elf->word_size);
		uint32_t value = (uint32_t)cursor_uint(&cur, elf->word_size);
		if (tag == DT_INIT)
			return value;
	}
	return 0;
}

/* By words, since the agent does this for each file while the program runs. */
static bool hash_sample(const struct elf_source *elf, uint64_t offset, size_t size, uint64_t *hash)
{
	uint8_t storage[SAMPLE_SIZE];
	struct cursor cur = source_read(elf, storage, size, offset);
	uint32_t sum = (uint32_t)*hash;
	for (size_t at = 0; !cur.failed && at + sizeof(sum) <= size; at += sizeof(sum)) {
		uint32_t word;
		memcpy(&word, cur.data + at, sizeof(word));
		sum = (sum ^ le32toh(word)) * SAMPLE_MULTIPLIER;
		sum = sum << 15 | sum >> 17;
	}
	*hash = sum;
	return !cur.failed;
}

/* It changes `code`. */
static bool hash_samples(const struct elf_source *elf, struct segment *code, uint32_t init, uint64_t *hash)
{
	/* The first segment may start with headers and the loader's tables, which strip and patchelf edit. */
	uint32_t size = (uint32_t)code->size;
	if (!code->offset) {
		uint32_t skipped = init - code->address;
		if (!init || skipped >= size)
			skipped = MIN_OF(size, (uint32_t)ROOM_FOR_HEADERS);
		code->offset = skipped;
		size -= skipped;
	}
	uint32_t stride = size / SAMPLE_COUNT;
	for (int i = 0; i < SAMPLE_COUNT; i++, code->offset += stride)
		if (!hash_sample(elf, code->offset, MIN_OF(stride, (uint32_t)SAMPLE_SIZE), hash))
			return false;
	return true;
}

static bool identify(struct elf_source *elf, struct identity *out)
{
	*out = (struct identity){ 0 };
	if (!read_file_header(elf))
		return false;
	struct segment segment;
	uint32_t init = 0;
	for (size_t i = 0; i < elf->header_count && read_segment(elf, i, &segment); i++) {
		if (segment.type == PT_LOAD && segment.size)
			elf->end_of_segments = segment.offset + segment.size;
		else if (segment.type == PT_NOTE && !out->size)
			find_build_id(elf, &segment, out);
		else if (segment.type == PT_DYNAMIC)
			init = find_init(elf, &segment);
	}

	bool has_build_id = out->size;
	uint64_t hash = FNV_START;
	for (size_t i = 0; i < elf->header_count; i++) {
		if (!read_segment(elf, i, &segment))
			return has_build_id;
		if (segment.type != PT_LOAD || !(segment.flags & PF_X))
			continue;
		if (has_build_id ? !hash_samples(elf, &segment, init, &hash)
		                 : !hash_segment(elf, &segment, &hash))
			return has_build_id;
	}
	if (hash == FNV_START)
		return has_build_id;
	if (has_build_id) {
		out->fingerprint = (uint32_t)hash | 1;
		return true;
	}
	*out = (struct identity){ .kind = IDENTITY_CODE_HASH, .size = sizeof(hash) };
	struct buffer bytes = buffer_fixed(out->bytes, sizeof(out->bytes));
	buffer_uint(&bytes, hash, sizeof(hash));
	return true;
}

static bool identify_file(int fd, bool must_be_whole, struct identity *out)
{
	/* The headers and the notes are nearly always there, which spares some thirty system calls. */
	uint8_t start[ROOM_FOR_HEADERS];
	size_t size = read_exactly_at(fd, start, sizeof(start), 0) ? sizeof(start) : 0;
	struct elf_source elf = { .fd = fd, .image = start, .image_size = size };
	return identify(&elf, out) &&
	       (!must_be_whole || read_exactly_at(fd, start, 1, elf.end_of_segments - 1));
}

bool identity_of_file(int fd, struct identity *out)
{
	return identify_file(fd, false, out);
}

bool identity_of_whole_file(int fd, struct identity *out)
{
	return identify_file(fd, true, out);
}

uint64_t elf_size_at(int fd, uint64_t offset)
{
	uint8_t start[sizeof(Elf64_Ehdr)];
	struct elf_source elf = { .fd = -1, .image = start, .image_size = sizeof(start) };
	return read_exactly_at(fd, start, sizeof(start), offset) && read_file_header(&elf)
	               ? elf.end_of_sections
	               : 0;
}

bool identity_of_memory(const void *image, size_t size, struct identity *out)
{
	return identify(&(struct elf_source){ .fd = -1, .image = image, .image_size = size }, out);
}

struct identity identity_from_build_id(const void *bytes, size_t size)
{
	struct identity identity = { 0 };
	if (size) {
		identity.kind = IDENTITY_BUILD_ID;
		identity.size = (uint8_t)MIN_OF(size, (size_t)IDENTITY_MAX_SIZE);
		memcpy(identity.bytes, bytes, identity.size);
	}
	return identity;
}

bool identity_equal(const struct identity *a, const struct identity *b)
{
	if (a->fingerprint && b->fingerprint && a->fingerprint != b->fingerprint)
		return false;
	return a->kind == b->kind && a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

const char *identity_text(const struct identity *identity, char text[IDENTITY_TEXT_SIZE])
{
	static const char digits[] = "0123456789abcdef";
	char *next = text;
	for (size_t i = 0; i < identity->size; i++) {
		*next++ = digits[identity->bytes[i] >> 4];
		*next++ = digits[identity->bytes[i] & 15];
	}
	*next = '\0';
	return text;
}

void identity_write(struct buffer *out, const struct identity *identity)
{
	buffer_varint(out, identity->kind);
	buffer_blob(out, identity->bytes, identity->size);
}

struct identity identity_read(struct cursor *cur)
{
	uint64_t kind = cursor_varint(cur);
	struct cursor bytes = cursor_blob(cur);
	/* A kind from a later release identifies nothing here. */
	bool known = kind == IDENTITY_BUILD_ID || kind == IDENTITY_CODE_HASH;
	struct identity identity = identity_from_build_id(bytes.data, known ? bytes.size : 0);
	if (identity.size)
		identity.kind = (enum identity_kind)kind;
	return identity;
}
