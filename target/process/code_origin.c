#include "target/process/code_origin.h"

#include <inttypes.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include "common/format/record_kinds.h"
#include "common/io.h"
#include "target/base/text_file.h"
#include "target/process/file_routes.h"
#include "target/process/kept_files.h"

/* For each process. A runtime makes mappings all the time, and a program's own code is among the first. */
#define MAX_SEARCHES 32
#define SMALLEST_PAGE (4 * KIB)
#define COMPARED_SIZE 512
#define COMPARED_PLACES 16

struct origin_search {
	struct task_table *tasks;
	const struct thread *thread;
	const struct code_mapping *mapping;
};

static void remap(const struct origin_search *search, struct mapping_report report, unsigned long file_offset)
{
	report.start = search->mapping->start;
	report.end = search->mapping->end;
	report.file_offset = file_offset;
	struct mapped_file *file = mapped_files_get(&search->tasks->files, &report);
	if (file) /* With the same bounds, it needs no room. */
		address_space_map(&search->thread->process->space, &report, file);
}

static bool has_same_code(const struct code_mapping *mapping, int memory, int fd, unsigned long file_offset)
{
	unsigned long size = (unsigned long)(mapping->end - mapping->start);
	/* Not in the last page, which may go on past the file. */
	for (unsigned long i = 0; i < COMPARED_PLACES; i++) {
		unsigned long at = (size - SMALLEST_PAGE) / COMPARED_PLACES * i;
		uint8_t running[COMPARED_SIZE], stored[COMPARED_SIZE];
		if (!read_exactly_at(fd, stored, COMPARED_SIZE, file_offset + at) ||
		    !read_exactly_at(memory, running, COMPARED_SIZE, mapping->start + at) ||
		    memcmp(running, stored, COMPARED_SIZE) != 0)
			return false;
	}
	return true;
}

/* A copy takes the place of the code, so the rest of its file lies just above. */
static bool try_next_file(void *context, const struct mapping_report *next)
{
	const struct origin_search *search = context;
	if (next->start < search->mapping->end || !next->inode)
		return true;
	uint32_t tid = search->thread->tid;
	unsigned long end = (unsigned long)next->file_offset;
	unsigned long distance = (unsigned long)(next->start - search->mapping->start);
	struct stat status;
	if (!end)
		return false;
	AUTO_CLOSE int fd =
		open_mapped_file(&(struct file_request){ next->path, .pid = tid }, next->inode, &status);
	AUTO_CLOSE int memory = open_formatted("/proc/%" PRIu32 "/mem", tid);
	/* Segments lie at least as far apart in memory as in the file. */
	for (unsigned long offset = end - MIN_OF(end, distance); fd >= 0 && offset <= end;
	     offset += SMALLEST_PAGE) {
		if (has_same_code(search->mapping, memory, fd, offset)) {
			remap(search, *next, offset);
			break;
		}
	}
	return false;
}

/* The host is sent a file of its own, which starts at the nearest ELF header before the code. */
static void look_in_archive(const struct origin_search *search)
{
	const struct code_mapping *mapping = search->mapping;
	const struct file_request request = { mapping->file->path, .pid = search->thread->tid,
		                              .address = mapping->start };
	struct stat status;
	AUTO_CLOSE int fd = open_mapped_file(&request, mapping->file->inode, &status);
	unsigned long start = (unsigned long)mapping->file_offset;
	uint64_t size = 0;
	while (fd >= 0 && start >= SMALLEST_PAGE && !(size = elf_size_at(fd, start)))
		start -= SMALLEST_PAGE;
	if (size <= mapping->file_offset - start || !kept_files_have_room(size))
		return;
	AUTO_CLOSE int copy = (int)syscall(SYS_memfd_create, "kept", 0);
	struct mapping_report report = { .path = request.path };
	if (sendfile(copy, fd, &(off_t){ (off_t)start }, (size_t)size) != (ssize_t)size ||
	    !identity_of_file(copy, &report.identity))
		return;
	kept_files_add(copy, &report.identity);
	remap(search, report, (unsigned long)mapping->file_offset - start);
}

void find_code_origin(struct task_table *tasks, const struct thread *thread, struct code_mapping *mapping)
{
	struct mapped_file *file = mapping->file;
	struct origin_search search = { tasks, thread, mapping };
	mapped_file_identify(file, thread->tid, mapping->start);
	bool may_be_copy = path_may_be_generated_code(file->path);
	bool may_be_archive = file->inode && !file->identity.size;
	if (!(may_be_copy || may_be_archive) || thread->process->origin_searches == MAX_SEARCHES)
		return;
	thread->process->origin_searches++;
	if (may_be_copy)
		procfs_each_mapping_of_any_kind(thread->tid, try_next_file, &search);
	else
		look_in_archive(&search);
}
