#include "target/assistant/mapped_code.h"

#include <string.h>

#include "target/process/file_routes.h"

uint64_t inode_of_file(const struct file_request *file)
{
	AUTO_CLOSE int fd = open_requested_file(file);
	struct stat status;
	return fd >= 0 && fstat(fd, &status) == 0 ? status.st_ino : 0;
}

bool mapping_may_be_of(const struct mapping_report *mapping, const struct file_request *file, uint64_t inode)
{
	/* On an overlay, stat and the mapping can give different inode numbers. */
	return mapping->inode && (mapping->inode == inode || !strcmp(mapping->path, file->path));
}

bool mapping_is_of(uint32_t tid, const struct mapping_report *mapping, const struct file_request *file)
{
	struct file_request mapped = { .path = file->path, .pid = tid, .address = mapping->start };
	struct stat status;
	AUTO_CLOSE int fd = open_mapped_file(&mapped, mapping->inode, &status);
	return fd >= 0 && identity_of_file(fd, &mapped.identity) &&
	       identity_equal(&mapped.identity, &file->identity);
}
