#include "target/process/file_routes.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "target/base/procfs.h"
#include "target/base/text_file.h"
#include "target/process/kept_files.h"

enum route {
	BY_MAPPING,
	BY_PROCESS_ROOT,
	BY_PATH,
	BY_EXECUTABLE, /* Last, since it is most often another file, which may be slow to identify. */
	ROUTE_COUNT
};

/* map_files names a mapping by its present bounds, which need not be those that were first reported. */
struct mapping_search {
	uint64_t address, start, end, inode;
};

static bool note_if_it_holds(void *context, const struct mapping_report *mapping)
{
	struct mapping_search *search = context;
	if (search->address - mapping->start >= mapping->end - mapping->start)
		return true;
	*search = (struct mapping_search){ search->address, mapping->start, mapping->end, mapping->inode };
	return false;
}

static int open_by_route(enum route route, const struct file_request *request, struct mapping_search *search)
{
	switch (route) {
	case BY_MAPPING:
		procfs_each_mapping(request->pid, note_if_it_holds, search);
		return open_formatted("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, request->pid,
		                      search->start, search->end);
	case BY_EXECUTABLE: /* Unlike map_files, this needs no privilege. */
		return open_formatted("/proc/%" PRIu32 "/exe", request->pid);
	case BY_PROCESS_ROOT:
		return open_formatted("/proc/%" PRIu32 "/root%s", request->pid, request->path);
	default:
		return open_formatted("%s", request->path);
	}
}

int open_mapped_file(const struct file_request *request, uint64_t inode, struct stat *status)
{
	struct mapping_search search = { .address = request->address };
	for (enum route route = 0; route < ROUTE_COUNT; route++) {
		AUTO_CLOSE int fd = open_by_route(route, request, &search);
		/* On an overlay, stat and the mapping can give different inode numbers for one file. */
		if (fd >= 0 && fstat(fd, status) == 0 && S_ISREG(status->st_mode) &&
		    inode == (route == BY_MAPPING ? search.inode : status->st_ino))
			return fd_take(&fd);
	}
	return -1;
}

int open_and_identify(const struct file_request *request, struct identity *found)
{
	struct mapping_search search = { .address = request->address };
	for (enum route route = 0; route < ROUTE_COUNT; route++) {
		AUTO_CLOSE int fd = open_by_route(route, request, &search);
		if (fd >= 0 && identity_of_whole_file(fd, found) && identity_equal(found, &request->identity))
			return fd_take(&fd);
	}
	return -1;
}

int open_requested_file(const struct file_request *request)
{
	/* A debug file, which only the host can identify. Opening a device could act. */
	struct stat status;
	if (request->identity.kind == IDENTITY_NONE)
		return stat(request->path, &status) == 0 && S_ISREG(status.st_mode)
		               ? open_formatted("%s", request->path)
		               : -1;
	struct identity found;
	int fd = open_and_identify(request, &found);
	return fd >= 0 ? fd : kept_files_open(&request->identity);
}

static bool note_if_at_path(void *context, const struct mapping_report *mapping)
{
	struct file_request *request = context;
	request->address = strcmp(mapping->path, request->path) ? 0 : mapping->start;
	return !request->address;
}

bool locate_file(struct file_request *request, uint32_t pid, struct error *err)
{
	request->pid = pid;
	procfs_each_mapping(pid, note_if_at_path, request);
	struct mapping_search search = { .address = request->address };
	for (enum route route = 0; route < ROUTE_COUNT; route++) {
		AUTO_CLOSE int fd = route == BY_EXECUTABLE ? -1 : open_by_route(route, request, &search);
		if (fd >= 0)
			return identity_of_file(fd, &request->identity) ||
			       error_set(err, "it is not an ELF program or library");
	}
	return error_set(err, "%s", strerror(errno));
}
