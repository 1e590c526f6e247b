#include "target/assistant/elf_kind.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cursor.h"
#include "target/base/small_libc.h"

#define ELF_START_SIZE 4096

static void read_loader(struct cursor start, struct elf_kind *kind)
{
	bool is_wide = kind->elf_class == ELFCLASS64;
	size_t word = is_wide ? 8 : 4;
	cursor_seek(&start, is_wide ? offsetof(Elf64_Ehdr, e_phoff) : offsetof(Elf32_Ehdr, e_phoff));
	uint64_t at = cursor_uint(&start, word);
	cursor_seek(&start, is_wide ? offsetof(Elf64_Ehdr, e_phentsize) : offsetof(Elf32_Ehdr, e_phentsize));
	uint64_t step = cursor_uint(&start, 2);
	for (uint64_t left = cursor_uint(&start, 2); left && !start.failed; left--, at += step) {
		cursor_seek(&start, at);
		if (cursor_uint(&start, 4) != PT_INTERP)
			continue;
		cursor_seek(&start, at + word); /* p_offset, in both classes. */
		cursor_seek(&start, cursor_uint(&start, word));
		copy_text(kind->loader, sizeof(kind->loader), cursor_string(&start));
	}
}

struct elf_kind elf_kind_of(const char *root, const char *path)
{
	char whole[PATH_MAX];
	struct stat status;
	struct elf_kind kind = { 0 };
	snprintf(whole, sizeof(whole), "%s%s", root, path);
	if (stat(whole, &status) != 0 || !S_ISREG(status.st_mode)) /* Opening a device could act. */
		return kind;
	uint8_t bytes[ELF_START_SIZE];
	AUTO_CLOSE int fd = open(whole, O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, bytes, sizeof(bytes));
	if (size < (ssize_t)sizeof(Elf32_Ehdr) || memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return kind;
	struct cursor start = cursor_over(bytes, (size_t)size);
	kind.elf_class = bytes[EI_CLASS];
	cursor_seek(&start, offsetof(Elf32_Ehdr, e_machine));
	kind.machine = (uint16_t)cursor_uint(&start, 2);
	read_loader(start, &kind);
	return kind;
}
