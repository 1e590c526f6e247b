#include "target/process/mapped_files.h"

#include <string.h>
#include <sys/stat.h>

#include "common/format/record_kinds.h"
#include "target/base/small_libc.h"
#include "target/process/file_routes.h"
#include "target/process/kept_files.h"

static uint64_t change_stamp_of(const struct stat *status)
{
	return (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec +
	       ((uint64_t)status->st_size << 32);
}

/*
 * An inode keeps its number when it is written again, and a new file may take a deleted one's. A build id can
 * outlast a change too.
 */
static bool has_changed(const struct mapped_file *file)
{
	struct stat status;
	return file->change_stamp && stat(file->path, &status) == 0 &&
	       (!file->inode || status.st_ino == file->inode) &&
	       change_stamp_of(&status) != file->change_stamp;
}

static bool is_same_file(struct mapped_file *file, const struct mapping_report *report, uint64_t batch_end)
{
	if (file->is_outdated || file->inode != report->inode)
		return false;
	/* Paths share long beginnings, so they are compared last. */
	if (!file->inode && report->path[0] == '/' && !identity_equal(&file->identity, &report->identity))
		return false;
	if (strcmp(file->path, report->path) != 0)
		return false;
	if (batch_end && file->checked_for == batch_end)
		return true;
	file->checked_for = batch_end;
	file->is_outdated = has_changed(file);
	return !file->is_outdated;
}

struct mapped_file *mapped_files_get(struct mapped_files *files, const struct mapping_report *report)
{
	for (struct mapped_file *file = files->first; file; file = file->next)
		if (is_same_file(file, report, files->batch_end))
			return file;
	if (files->count == MAX_MAPPED_FILES)
		mapped_files_sweep(files);
	size_t path_size = strlen(report->path) + 1;
	struct mapped_file *file =
		files->count < MAX_MAPPED_FILES ? table_alloc(sizeof(*file) + path_size) : NULL;
	if (!file)
		return NULL;
	file->next = files->first;
	file->inode = report->inode;
	file->identity = report->identity;
	file->is_identified = !report->inode && (report->path[0] != '/' || !report->identity.size);
	memcpy(file->path, report->path, path_size);
	files->first = file;
	files->count++;
	return file;
}

void mapped_files_sweep(struct mapped_files *files)
{
	for (struct mapped_file **link = &files->first; *link;) {
		struct mapped_file *file = *link;
		if (file->references) {
			link = &file->next;
			continue;
		}
		*link = file->next;
		files->count--;
		free(file);
	}
}

void mapped_file_identify(struct mapped_file *file, uint32_t pid, uint64_t address)
{
	if (file->is_identified)
		return;
	file->is_identified = true;
	if (!file->inode && file->identity.kind == IDENTITY_NONE)
		return;
	const struct file_request request = { file->path, file->identity, pid, address };
	struct stat status = { 0 };
	/* The kernel gives either the inode, or the build id without its fingerprint. */
	struct identity found = { 0 };
	AUTO_CLOSE int fd = file->inode ? open_mapped_file(&request, file->inode, &status)
	                                : open_and_identify(&request, &found);
	if (fd < 0)
		return;
	if (file->inode)
		identity_of_file(fd, &found);
	file->identity = found;
	if (found.size && path_is_memfd(file->path))
		kept_files_add(fd, &found);
	if (file->inode || stat(file->path, &status) == 0)
		file->change_stamp = change_stamp_of(&status);
}
