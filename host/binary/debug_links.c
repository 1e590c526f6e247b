#include "host/binary/debug_links.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <string.h>

#define MAX_MINI_DEBUG_SIZE (512 * MIB)

static struct cursor section_bytes(const struct image *image, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_rawdata(image_section(image, name, &header), NULL);
	if (!data || !data->d_buf)
		return (struct cursor){ .failed = true };
	return (struct cursor){ .data = data->d_buf,
		                .size = data->d_size,
		                .big_endian = image_bytes(image).big_endian };
}

struct identity image_identity(const struct image *image)
{
	struct identity identity;
	identity_of_memory(image_bytes(image).data, image_bytes(image).size, &identity);
	if (image_has_code(image))
		return identity;
	identity.fingerprint = 0;
	if (identity.kind == IDENTITY_BUILD_ID)
		return identity;
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(image_elf(image), &id);
	return size > 0 ? identity_from_build_id(id, (size_t)size) : (struct identity){ 0 };
}

bool image_has_dwarf(const struct image *image)
{
	GElf_Shdr header;
	return image_section(image, ".debug_info", &header) || image_section(image, ".zdebug_info", &header);
}

const char *image_debug_link(const struct image *image, uint32_t *checksum)
{
	struct cursor cur = section_bytes(image, ".gnu_debuglink");
	const char *name = cursor_string(&cur);
	cursor_bytes(&cur, -cur.pos % 4);
	*checksum = (uint32_t)cursor_uint(&cur, 4);
	return cur.failed || !*name || strchr(name, '/') ? NULL : name;
}

const char *image_supplement_link(const struct image *image, struct identity *identity)
{
	struct cursor cur = section_bytes(image, ".gnu_debugaltlink");
	const char *path = cursor_string(&cur);
	size_t size = cursor_left(&cur);
	if (!size)
		return NULL;
	*identity = identity_from_build_id(cursor_bytes(&cur, size), size);
	return path;
}

bool image_has_standard_supplement_link(const struct image *image)
{
	GElf_Shdr header;
	return image_section(image, ".debug_sup", &header);
}

bool image_open_mini_debug(const struct image *image, struct image **out, struct error *err)
{
	struct cursor packed = section_bytes(image, ".gnu_debugdata");
	if (packed.failed)
		return error_not_found(err, "there is no MiniDebugInfo");
	AUTO_BUFFER struct buffer plain = { 0 };
	lzma_stream stream = { .next_in = packed.data, .avail_in = packed.size };
	lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_SIZE, 0);
	while (status == LZMA_OK && plain.size < MAX_MINI_DEBUG_SIZE &&
	       (stream.next_out = buffer_reserve(&plain, MIB))) {
		stream.avail_out = MIB;
		status = lzma_code(&stream, LZMA_FINISH);
		plain.size += MIB - stream.avail_out;
	}
	lzma_end(&stream);
	return (status == LZMA_STREAM_END && image_open_memory(plain.data, plain.size, out, err)) ||
	       error_set(err, "its MiniDebugInfo is damaged");
}
