#include "target/process/kernel_symbol_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "common/checksum.h"
#include "common/io.h"
#include "target/base/procfs.h"
#include "target/base/text_file.h"

#define SUFFIX ".kernel"
#define FREE_BYTES_PER_KEPT_BYTE 256
#define BPF_NEXT_PROGRAM 11 /* Older SDKs lack BPF_PROG_GET_NEXT_ID. */

/* The table's two buffers follow it. */
struct cache_header {
	uint64_t key;
	struct kernel_symbols symbols;
};

/* It changes with the kernel's code: loading or removing a module is a uevent. 0 if there is no telling. */
static uint64_t key_of_kernel(uint64_t key)
{
	static const char paths[] = "sys/kernel/uevent_seqnum\0"
				    "proc/sys/kernel/random/boot_id\0"
				    "proc/sys/kernel/kptr_restrict\0"
				    "proc/kallsyms\0";
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Branch): it takes the whole list for one string.
	for (const char *path = paths; *path; path += strlen(path) + 1) {
		char text[64] = "";
		if (!take_text(open_formatted("/%s", path), text, sizeof(text)))
			return 0;
		key = fnv_update(key, text, sizeof(text));
	}
	uint32_t last_and_next[2] = { 0 };
	while (syscall(SYS_bpf, BPF_NEXT_PROGRAM, last_and_next, sizeof(last_and_next)) == 0) {
		last_and_next[0] = last_and_next[1];
		key = fnv_update(key, last_and_next, sizeof(last_and_next));
	}
	return errno == ENOENT || errno == ENOSYS ? key : 0;
}

static bool read_part(int fd, struct buffer *part, size_t size, size_t offset)
{
	return buffer_reserve(part, size) && read_exactly_at(fd, part->data, part->size = size, offset);
}

static bool read_cache(const char *path, uint64_t key, struct kernel_symbols *symbols)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	struct stat status;
	struct cache_header header;
	const struct kernel_symbols *kept = &header.symbols;
	if (fstat(fd, &status) != 0 || status.st_uid != geteuid() ||
	    !read_exactly_at(fd, &header, sizeof(header), 0) || header.key != key)
		return false;
	symbols->count = kept->count;
	symbols->ordered_groups = kept->ordered_groups;
	return read_part(fd, &symbols->groups, kept->groups.size, sizeof(header)) &&
	       read_part(fd, &symbols->bytes, kept->bytes.size, sizeof(header) + kept->groups.size);
}

/* A reader finds the file too short until it is whole. */
static void write_cache(const char *path, uint64_t key, const struct kernel_symbols *symbols)
{
	const struct cache_header header = { key, *symbols };
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (write_all(fd, &header, sizeof(header)) &&
	    write_all(fd, symbols->groups.data, symbols->groups.size))
		write_all(fd, symbols->bytes.data, symbols->bytes.size);
}

void kernel_symbols_load_cached(struct kernel_symbols *symbols)
{
	char path[PATH_MAX] = "";
	struct stat agent;
	struct statfs disk = { 0 };
	uint64_t key = 0;
	ssize_t length = readlink("/proc/self/exe", path, sizeof(path) - sizeof(SUFFIX));
	/* Only in a folder of our own, and never on flash. Another agent may pack the table differently. */
	if (strstr(path, "/.xanalyze-") && stat(path, &agent) == 0 && statfs(path, &disk) == 0 &&
	    disk.f_type == TMPFS_MAGIC) {
		key = key_of_kernel((uint64_t)agent.st_mtime);
		memcpy(path + length, SUFFIX, sizeof(SUFFIX));
	}
	if (key && read_cache(path, key, symbols))
		return;
	kernel_symbols_free(symbols);
	kernel_symbols_load(symbols, open_formatted("/proc/kallsyms"));
	if (!key)
		return;
	unlink(path);
	uint64_t room = MIN_OF(procfs_available_memory(), (uint64_t)disk.f_bavail * (uint64_t)disk.f_bsize);
	if (symbols->count && symbols->bytes.size < room / FREE_BYTES_PER_KEPT_BYTE)
		write_cache(path, key, symbols);
}
