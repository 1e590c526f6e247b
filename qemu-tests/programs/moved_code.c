/*
 * Runs code whose mapping does not lead to the start of its file. The first argument says how:
 * "anonymous" and "memfd" copy this program's own code, as is done to get huge pages. "library" loads
 * FILE from a memfd, and unloads it. "archive" maps the code of FILE, which starts at OFFSET in it, and calls
 * ADDRESS.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "qemu-tests/programs/pace.h"

#define PERIODS 150

typedef void spinner(volatile unsigned *count);

#ifdef __riscv /* It has no _init, and its headers share the code's segment. */
extern char code_start[] __asm__("__executable_start");
#else
extern char code_start[] __asm__("_init");
#endif
extern char code_end[] __asm__("etext");

__attribute__((noinline)) static void leaf(volatile unsigned *count)
{
	while (--*count)
		;
}

__attribute__((noinline)) static void repeat(spinner *spin)
{
	for (struct pace pace = { 0 }; !has_run_for(&pace, PERIODS);)
		spin(&(unsigned){ 200000 });
}

static int copy_own_code(int is_anonymous)
{
	uintptr_t page = (uintptr_t)getpagesize();
	char *start = code_start - (uintptr_t)code_start % page;
	size_t size = ((size_t)(code_end - start) + page - 1) / page * page;
	int fd = memfd_create("code", 0);
	if (write(fd, start, size) != (ssize_t)size)
		return 0;
	if (!is_anonymous)
		return mmap(start, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0) == start;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, start, size);
	__builtin___clear_cache(copy, copy + size);
	/* The kernel reports the second of these, and not the first. */
	return mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start &&
	       !mprotect(start, size, PROT_READ | PROT_EXEC);
}

static int run_from_memfd(const char *path)
{
	char name[64];
	int fd = memfd_create("plugin", 0);
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	void *library = sendfile(fd, open(path, O_RDONLY), NULL, 1 << 24) > 0 ? dlopen(name, RTLD_NOW) : NULL;
	if (!library || close(fd))
		return 0;
	repeat((spinner *)dlsym(library, "plugin_work"));
	return !dlclose(library);
}

static int run_from_archive(const char *path, off_t offset, size_t address)
{
	int fd = open(path, O_RDONLY);
	const char *file = mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE, fd, offset);
	const ElfW(Ehdr) *header = (const void *)file;
	const ElfW(Phdr) *segment = (const void *)(file + header->e_phoff);
	while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
		segment++;
	char *code = mmap(NULL, segment->p_filesz, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd,
	                  offset + (off_t)segment->p_offset);
	if (code == MAP_FAILED)
		return 0;
	repeat((spinner *)(code + (address - segment->p_vaddr)));
	return 1;
}

int main(int argc, char **argv)
{
	volatile int worked = 0;
	if (argc == 3)
		worked = run_from_memfd(argv[2]);
	else if (argc == 5)
		worked = run_from_archive(argv[2], strtol(argv[3], NULL, 0), strtoul(argv[4], NULL, 16));
	else if (argc == 2 && (worked = copy_own_code(!strcmp(argv[1], "anonymous"))))
		repeat(leaf);
	return !worked;
}
