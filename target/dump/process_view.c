#include "target/dump/process_view.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "arch/agent.h"
#include "common/checksum.h"
#include "common/io.h"
#include "target/base/text_file.h"
#include "target/process/file_routes.h"
#include "target/process/vdso.h"

#define REMEMBERED_IDENTITIES 64
#define IDENTITY_LIFETIME (5 * NS_PER_S) /* A file may be written again. */
#define LARGEST_OVERFLOW MIB

struct view_filling {
	struct process_view *view;
	uint64_t program_inode;
};

bool view_add_mapping(struct process_view *view, const struct mapping_report *report)
{
	struct viewed_mapping mapping = { report->start,
		                          report->end,
		                          report->file_offset,
		                          report->inode,
		                          view->paths.size,
		                          .is_code = report->permissions[2] == 'x',
		                          .is_readable = report->permissions[0] == 'r',
		                          .is_plain_memory =
		                                  !strcmp(report->path, "//anon") ||
		                                  !strncmp(report->path, "[stack", strlen("[stack")) };
	if (mapping.is_code) {
		buffer_string(&view->paths, report->path);
		view->code_start = view->code_end ? view->code_start : mapping.start;
		view->code_end = mapping.end;
	}
	buffer_bytes(&view->mappings, &mapping, sizeof(mapping));
	return !view->mappings.failed && !view->paths.failed;
}

static bool add_mapping(void *context, const struct mapping_report *report)
{
	const struct view_filling *search = context;
	struct process_view *view = search->view;
	/* An overlay may give the file another inode. The program is then the first, as it mostly is. */
	if (report->permissions[2] == 'x' && report->inode &&
	    (!view->program_address || report->inode == search->program_inode))
		view->program_address = report->start;
	return view_add_mapping(view, report);
}

void process_view_open(struct process_view *view, uint32_t tid)
{
	struct task_status status = { 0 };
	procfs_status(tid, &status);
	*view = (struct process_view){ status.pid, status.parent_pid, tid,
		                       .memory = open_formatted("/proc/%" PRIu32 "/mem", tid) };
	view->is_forbidden = view->memory < 0 && (errno == EACCES || errno == EPERM);
	AUTO_CLOSE int program = open_formatted("/proc/%" PRIu32 "/exe", tid);
	struct stat file = { 0 };
	uint8_t class = 0;
	fstat(program, &file);
	read_exactly_at(program, &class, 1, EI_CLASS);
	procfs_each_mapping_of_any_kind(tid, add_mapping, &(struct view_filling){ view, file.st_ino });
	if (view->memory >= 0 && view->mappings.size && !view->mappings.failed && !view->paths.failed)
		view->registers =
			class == ELFCLASS32 && agent_threads.compat ? agent_threads.compat : agent_registers;
}

void process_view_close(struct process_view *view)
{
	fd_close(&view->memory);
	buffer_free(&view->mappings);
	buffer_free(&view->paths);
}

struct viewed_mapping *view_mapping_from(const struct process_view *view, uint64_t address)
{
	struct viewed_mapping *low = (struct viewed_mapping *)view->mappings.data,
			      *high = view_mappings_end(view);
	while (low < high) {
		struct viewed_mapping *middle = low + (high - low) / 2;
		if (middle->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < view_mappings_end(view) ? low : NULL;
}

const char *view_path(const struct process_view *view, const struct viewed_mapping *mapping)
{
	return (const char *)view->paths.data + mapping->path;
}

static struct identity find_identity(const struct process_view *view, const struct viewed_mapping *mapping)
{
	const char *path = view_path(view, mapping);
	struct vdso found = { 0 };
	struct stat status;
	if (!strcmp(path, "[vdso]")) {
		vdso_read(&found, view->registers == agent_registers ? (uint32_t)getpid() : view->tid);
		buffer_free(&found.image);
	} else if (mapping->inode) {
		const struct file_request request = { .path = path,
			                              .pid = view->tid,
			                              .address = mapping->start };
		AUTO_CLOSE int fd = open_mapped_file(&request, mapping->inode, &status);
		if (fd >= 0)
			identity_of_file(fd, &found.identity);
	}
	return found.identity;
}

struct identity view_identity(const struct process_view *view, struct viewed_mapping *mapping)
{
	static struct {
		uint64_t key;
		struct identity identity;
	} known[REMEMBERED_IDENTITIES];
	if (mapping->is_identified)
		return mapping->identity;
	const char *path = view_path(view, mapping);
	const uint64_t numbers[] = { mapping->inode, mapping->end - mapping->start,
		                     view->registers->word_size, monotonic_ns() / IDENTITY_LIFETIME };
	uint64_t key = fnv_update(fnv_update(FNV_START, numbers, sizeof(numbers)), path, strlen(path));
	size_t slot = (size_t)key % REMEMBERED_IDENTITIES;
	if (known[slot].key != key) {
		known[slot].key = key;
		known[slot].identity = find_identity(view, mapping);
	}
	mapping->is_identified = true;
	return mapping->identity = known[slot].identity;
}

uint64_t view_number(const struct process_view *view, uint64_t address, size_t size)
{
	uint64_t number = 0;
	return read_exactly_at(view->memory, &number, size, address) ? number : 0;
}

/* To read on past its end might touch a device. */
uint64_t view_copy_stack(const struct process_view *view, uint64_t sp, uint8_t *bytes, uint32_t limit,
                         struct stack_copy *out)
{
	*out = (struct stack_copy){ .start = sp, .bytes = bytes };
	const struct viewed_mapping *stack = view_mapping_from(view, sp);
	if (stack && !stack->is_readable) /* A guard. */
		stack = view_mapping_from(view, stack->end);
	if (!stack || !stack->is_readable ||
	    (stack->start > sp && (!stack->is_plain_memory || stack->start - sp > LARGEST_OVERFLOW)))
		return 0;
	size_t size = (size_t)MIN_OF(limit, stack->end - sp),
	       below = (size_t)MIN_OF(size, stack->start - MIN_OF(stack->start, sp));
	/* The first thread's stack may have grown since its mappings were read. */
	if (!below || !read_exactly_at(view->memory, bytes, below, sp))
		memset(bytes, 0, below);
	if (read_exactly_at(view->memory, bytes + below, size - below, sp + below)) {
		out->size = (uint32_t)(size - size % view->registers->word_size);
		out->hit_size_limit = stack->end - sp > limit;
	}
	return stack->start;
}
