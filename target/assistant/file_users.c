/* Lists the processes that run a file. See QUESTION_FILE_USERS. */
#include <string.h>

#include "arch/agent.h"
#include "common/link.h"
#include "target/assistant/jobs.h"
#include "target/base/procfs.h"
#include "target/base/text_file.h"
#include "target/dump/status_field.h"
#include "target/process/file_routes.h"

struct user_search {
	const char *path;
	uint64_t inode;
	bool maps_it;
	struct buffer *answer;
};

static bool add_mapping(void *context, const struct mapping_report *mapping)
{
	struct user_search *search = context;
	/* On an overlay, stat and the mapping can give different inode numbers. */
	search->maps_it |= mapping->inode == search->inode || !strcmp(mapping->path, search->path);
	if (mapping->inode)
		buffer_string(search->answer, mapping->path);
	return true;
}

static bool add_process(void *context, uint32_t pid)
{
	struct user_search *search = context;
	size_t size_before = search->answer->size;
	buffer_varint(search->answer, pid);
	buffer_varint(search->answer, has_seccomp_filter(pid));
	search->maps_it = false;
	procfs_each_mapping(pid, add_mapping, search);
	buffer_string(search->answer, "");
	if (!search->maps_it)
		search->answer->size = size_before;
	return true;
}

bool list_file_users(struct cursor *question, struct buffer *answer, struct error *err)
{
	struct file_request file = file_request_read(question);
	AUTO_CLOSE int fd = open_requested_file(&file);
	struct stat status;
	struct user_search search = { .path = file.path, .answer = answer };
	buffer_varint(answer, agent_kernel.returns_meet_seccomp &&
	                              agent_kernel.returns_meet_seccomp(kernel_version()));
	if (fstat(fd, &status) == 0)
		search.inode = status.st_ino;
	return (search.inode && procfs_each_process(add_process, &search) && answer->size <= FRAME_MAX_SIZE &&
	        !answer->failed) ||
	       error_set(err, "the agent cannot list them");
}
