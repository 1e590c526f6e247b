#include "target/serve/file_users.h"

#include <inttypes.h>
#include <string.h>

#include "arch/agent.h"
#include "target/base/procfs.h"
#include "target/base/text_file.h"
#include "target/process/file_routes.h"

struct user_search {
	const char *path;
	uint64_t inode;
	bool maps_it;
	struct buffer reply;
};

static bool add_mapping(void *context, const struct mapping_report *mapping)
{
	struct user_search *search = context;
	/* On an overlay, stat and the mapping can give different inode numbers. */
	search->maps_it |= mapping->inode == search->inode || !strcmp(mapping->path, search->path);
	if (mapping->inode)
		buffer_string(&search->reply, mapping->path);
	return true;
}

static bool note_seccomp(void *has_filter, char *line)
{
	*(bool *)has_filter |= !strcmp(line, "Seccomp:\t2");
	return true;
}

static bool add_process(void *context, uint32_t pid)
{
	struct user_search *search = context;
	size_t size_before = search->reply.size;
	bool has_filter = false;
	take_lines(open_formatted("/proc/%" PRIu32 "/status", pid), note_seccomp, &has_filter);
	buffer_varint(&search->reply, pid);
	buffer_varint(&search->reply, has_filter);
	search->maps_it = false;
	procfs_each_mapping(pid, add_mapping, search);
	buffer_string(&search->reply, "");
	if (!search->maps_it)
		search->reply.size = size_before;
	return true;
}

void list_file_users(struct cursor *request, struct buffer *out)
{
	struct file_request file = file_request_read(request);
	AUTO_CLOSE int fd = open_requested_file(&file);
	struct stat status;
	struct user_search search = { .path = file.path };
	buffer_varint(&search.reply, agent_kernel.returns_meet_seccomp &&
	                                     agent_kernel.returns_meet_seccomp(kernel_version()));
	if (fstat(fd, &status) == 0)
		search.inode = status.st_ino;
	if (search.inode && procfs_each_process(add_process, &search) &&
	    search.reply.size <= FRAME_MAX_SIZE && !search.reply.failed)
		frame_write(out, FRAME_REPLY, search.reply.data, search.reply.size);
	else
		frame_write_text(out, FRAME_FILE_ERROR, "");
	buffer_free(&search.reply);
}
