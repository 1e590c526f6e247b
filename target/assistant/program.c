/* Tells whether the heap library can get into a program. */
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "target/assistant/elf_kind.h"
#include "target/assistant/jobs.h"
#include "target/base/procfs.h"
#include "target/dump/status_field.h"

static bool gains_rights(const char *path)
{
	struct stat status;
	return !stat(path, &status) && ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
	                                (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
	                                (getuid() && getxattr(path, "security.capability", NULL, 0) > 0));
}

bool describe_program(struct cursor *question, struct buffer *answer)
{
	const char *process = cursor_string(question), *command = cursor_string(question);
	char path[PATH_MAX] = "", link[32];
	snprintf(link, sizeof(link), "/proc/%" PRIu32 "/exe", *process ? procfs_find_process(process) : 0);
	if (*process ? readlink(link, path, sizeof(path) - 1) < 0 : !find_command(command, path))
		*path = '\0';
	struct elf_kind kind = elf_kind_of("", *process ? link : path);
	bool is_static = kind.elf_class && !*kind.loader && !strstr(path, "/ld-");
	buffer_string(answer, path);
	/* musl's loader is its C library too. */
	if (is_static || strstr(kind.loader, "ld-musl"))
		buffer_string(answer, is_static ? path : kind.loader);
	else if (!search_library("libc.so.6", process, command, answer))
		buffer_string(answer, "");
	buffer_varint(answer, kind.elf_class * 4U);
	buffer_varint(answer,
	              (is_static ? PROGRAM_IS_STATIC : 0) |
	                      (!*process && gains_rights(path) ? PROGRAM_GAINS_RIGHTS : 0) |
	                      (has_seccomp_filter((uint32_t)getpid()) ? PROGRAM_SHARES_OUR_FILTER : 0));
	buffer_string(answer, getenv("LD_PRELOAD") ?: "");
	buffer_varint(answer, procfs_available_memory());
	return true;
}
