/* Changes to an ELF file that leave most of it readable. */
#include <string.h>

#include "host/resolve/tests/fuzzing_elf.h"

struct file_part {
	size_t offset, size;
	size_t header_offset; /* Of its section header; 0 if it is no section. */
};

static size_t random_below(unsigned *seed, size_t limit)
{
	return (size_t)rand_r(seed) % limit;
}

/* The whole file, its headers, or one section. A section's chance grows with its size, but slowly. */
static struct file_part choose_part(Elf *elf, const GElf_Ehdr *file, size_t size, unsigned *seed)
{
	VEC(struct file_part) parts = { 0 };
	vec_push(&parts, (struct file_part){ .size = size });
	vec_push(&parts,
	         (struct file_part){ .size = file->e_ehsize + (size_t)file->e_phnum * file->e_phentsize });
	vec_push(&parts, (struct file_part){ .offset = file->e_shoff,
	                                     .size = (size_t)file->e_shnum * file->e_shentsize });
	GElf_Shdr header;
	for (size_t i = 1; i < file->e_shnum && gelf_getshdr(elf_getscn(elf, i), &header); i++)
		for (uint64_t left = MIN_OF(header.sh_size, size); left; left /= 8)
			vec_push(&parts, (struct file_part){ header.sh_offset, header.sh_size,
			                                     file->e_shoff + i * file->e_shentsize });
	struct file_part part = parts.items[random_below(seed, parts.count)];
	vec_free(&parts);
	if (!part.size || part.offset > size || part.size > size - part.offset)
		return (struct file_part){ .size = size };
	return part;
}

/* A read past a section's end usually meets the next section, and ASan sees nothing. So this puts it last. */
static size_t move_to_end(uint8_t *data, size_t size, size_t max_size, struct file_part section)
{
	bool is_wide = data[EI_CLASS] == ELFCLASS64;
	size_t width = is_wide ? 8 : 4, start = (size + 7) & ~(size_t)7;
	size_t field = is_wide ? offsetof(Elf64_Shdr, sh_offset) : offsetof(Elf32_Shdr, sh_offset);
	if (start + section.size > max_size || section.header_offset > size ||
	    section.header_offset + field + 2 * width > size)
		return size;
	memset(data + size, 0, start - size);
	memcpy(data + start, data + section.offset, section.size);
	struct buffer header = buffer_fixed(data + section.header_offset + field, 2 * width);
	buffer_uint(&header, start, width);
	buffer_uint(&header, section.size, width);
	return start + section.size;
}

size_t mutate_elf(uint8_t *data, size_t size, size_t max_size, unsigned *seed)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_memory((char *)data, size);
	GElf_Ehdr file;
	struct file_part part = { .size = size };
	if (gelf_getehdr(elf, &file))
		part = choose_part(elf, &file, size, seed);
	elf_end(elf);
	if (part.size == size)
		return LLVMFuzzerMutate(data, size, max_size);
	if (part.header_offset && random_below(seed, 8) == 0) {
		size_t most_cut = 4U << random_below(seed, 8);
		part.size -= random_below(seed, MIN_OF(part.size, most_cut));
		return move_to_end(data, size, max_size, part);
	}
	/* A byte added or removed would move every later part, so this one keeps its size. */
	LLVMFuzzerMutate(data + part.offset, part.size, part.size);
	return size;
}
