#include "host/perf_data/perf_local.h"

#include <fcntl.h>
#include <link.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "common/io.h"

static bool names_this_host(const struct perf_header *header)
{
	struct utsname self;
	return header->hostname && uname(&self) == 0 && !strcmp(header->hostname, self.nodename);
}

bool perf_local_is_same_system(const struct perf_header *header)
{
	struct utsname self;
	return names_this_host(header) && header->kernel_release && uname(&self) == 0 &&
	       !strcmp(header->kernel_release, self.release);
}

/* A new file often gets the number of the one that it replaces, but never its generation. */
static bool is_other_generation(int fd, uint64_t generation)
{
	long found = 0;
	return generation && ioctl(fd, FS_IOC_GETVERSION, &found) == 0 &&
	       (uint32_t)found != (uint32_t)generation;
}

struct identity perf_local_identity(const struct perf_header *header, const char *path,
                                    const struct mapped_inode *inode, uint64_t written_at)
{
	struct identity identity = { 0 };
	struct stat status;
	if ((header->hostname && !names_this_host(header)) || path[0] != '/' || stat(path, &status) != 0 ||
	    !S_ISREG(status.st_mode) || !status.st_size || status.st_ino != inode->number)
		return identity;
	/* On overlays and btrfs the devices differ, so they are compared only for want of a host name. */
	if (!header->hostname && status.st_dev != makedev(inode->major, inode->minor))
		return identity;
	if ((uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec > written_at)
		return identity;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0 && !is_other_generation(fd, inode->generation))
		identity_of_file(fd, &identity);
	return identity;
}

struct cursor perf_local_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number. */
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	/* The section headers come last. */
	return cursor_over(image, image ? image->e_shoff + (size_t)image->e_shnum * image->e_shentsize : 0);
}

static struct cursor take_padded(struct cursor *cur, uint32_t size)
{
	struct cursor contents = cursor_slice(cur, size);
	cursor_bytes(cur, -size % 4);
	return contents;
}

static struct identity running_kernel(void)
{
	AUTO_BUFFER struct buffer notes = { 0 };
	read_file("/sys/kernel/notes", 64 * KIB, &notes);
	for (struct cursor cur = cursor_over(notes.data, notes.size); cursor_left(&cur);) {
		uint32_t name_size = cursor_le32(&cur), size = cursor_le32(&cur), type = cursor_le32(&cur);
		struct cursor name = take_padded(&cur, name_size), id = take_padded(&cur, size);
		if (!id.failed && type == NT_GNU_BUILD_ID && !strcmp(cursor_string(&name), ELF_NOTE_GNU))
			return identity_from_build_id(id.data, id.size);
	}
	return (struct identity){ 0 };
}

bool perf_local_runs_kernel(const struct identity *kernel)
{
	struct identity running = running_kernel();
	return running.kind != IDENTITY_NONE && identity_equal(&running, kernel);
}
