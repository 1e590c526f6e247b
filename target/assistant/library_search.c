/* Finds the file that a bare name such as libc.so.6 means to a process, a command, or the board. */
#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/io.h"
#include "common/lines.h"
#include "target/assistant/elf_kind.h"
#include "target/assistant/environment.h"
#include "target/assistant/jobs.h"
#include "target/base/procfs.h"
#include "target/base/small_libc.h"
#include "target/base/text_file.h"

#define USUAL_LIBRARY_FOLDERS                                                                                \
	"/lib64:/usr/lib64:/lib:/usr/lib:/lib32:/usr/lib32:/usr/local/lib:/system/lib64:/system/lib"
#define USUAL_COMMAND_FOLDERS "/usr/local/bin:/bin:/usr/bin"
#define LOADER_LIMIT_S 20

struct library_search {
	const char *name;
	uint32_t pid;            /* The watched process; or 0. */
	char root[32];           /* Leads to its files. */
	struct elf_kind program; /* What must be able to load it. Zeroed for anything. */
	char path[PATH_MAX];     /* The last that was tried. */
	bool is_found;
};

/* This and the other steps return whether it has been found. */
static bool try_folder(struct library_search *search, const char *folder, size_t length)
{
	if (search->is_found || !length)
		return search->is_found;
	snprintf(search->path, sizeof(search->path), "%.*s/%s", (int)length, folder, search->name);
	struct elf_kind kind = elf_kind_of(search->root, search->path);
	const struct elf_kind *wanted = &search->program;
	bool fits = !wanted->elf_class ||
	            (kind.elf_class == wanted->elf_class && kind.machine == wanted->machine);
	return search->is_found = kind.elf_class && fits;
}

static bool try_folders(struct library_search *search, const char *list)
{
	for (size_t length; *(list += strspn(list, ": \t")) && *list != '#'; list += length)
		try_folder(search, list, length = strcspn(list, ": \t#"));
	return search->is_found;
}

static bool try_setting(struct library_search *search, const char *name)
{
	AUTO_FREE char *setting = environment_setting(search->pid, name);
	return setting && try_folders(search, setting + strlen(name) + 1);
}

/* A mapping has the file's real name, and the loader may have come to it by a link in the same folder. */
static bool try_mapping(void *context, const struct mapping_report *mapping)
{
	struct library_search *search = context;
	const char *slash = strrchr(mapping->path, '/');
	if (!slash || !mapping->inode)
		return true;
	struct stat named, mapped;
	snprintf(search->path, sizeof(search->path), "%s%.*s/%s", search->root, (int)(slash - mapping->path),
	         mapping->path, search->name);
	bool exists = stat(search->path, &named) == 0;
	snprintf(search->path, sizeof(search->path), "%s%s", search->root, mapping->path);
	search->is_found = !strcmp(slash + 1, search->name) ||
	                   (exists && stat(search->path, &mapped) == 0 && named.st_ino == mapped.st_ino);
	copy_text(search->path, sizeof(search->path), mapping->path);
	return !search->is_found;
}

static bool try_process(void *context, uint32_t pid)
{
	struct library_search *search = context;
	procfs_each_mapping(pid, try_mapping, search);
	return !search->is_found;
}

/* "\tNAME => PATH (0xADDRESS)", or "\tPATH (0xADDRESS)" */
static bool try_listed_library(void *context, char *line)
{
	struct library_search *search = context;
	char *name = line + strspn(line, "\t "), *arrow = strstr(name, " => "), *end = strstr(name, " (0x");
	if (!end || (arrow && arrow > end))
		return true;
	*end = '\0';
	const char *path = arrow ? arrow + strlen(" => ") : name;
	if (arrow)
		*arrow = '\0';
	const char *slash = strrchr(name, '/');
	search->is_found = strchr(path, '/') && !strcmp(slash ? slash + 1 : name, search->name);
	copy_text(search->path, sizeof(search->path), path);
	return !search->is_found;
}

/* Only the loader knows all of its rules. glibc's and musl's list a program's libraries, and run none of it.
 */
static bool ask_loader(struct library_search *search, const char *program)
{
	const char *loader = search->program.loader, *slash = strrchr(loader, '/');
	bool can_list = slash && (!strncmp(slash, "/ld-linux", strlen("/ld-linux")) ||
	                          !strncmp(slash, "/ld-musl", strlen("/ld-musl")));
	int ends[2];
	if (!can_list || pipe2(ends, O_CLOEXEC))
		return false;
	pid_t child = fork();
	if (!child) {
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		alarm(LOADER_LIMIT_S);
		execv(loader, (char *const[]){ (char *)loader, (char *)"--list", (char *)program, NULL });
		_exit(1);
	}
	close(ends[1]);
	take_lines(ends[0], try_listed_library, search);
	if (child > 0)
		waitpid(child, NULL, 0);
	return search->is_found;
}

bool find_command(const char *command, char path[PATH_MAX])
{
	struct library_search program = { .name = command };
	if (strchr(command, '/'))
		copy_text(program.path, sizeof(program.path), command);
	else if (!try_setting(&program, "PATH") && !try_folders(&program, USUAL_COMMAND_FOLDERS))
		return false;
	char link[32];
	AUTO_CLOSE int fd = open(program.path, O_PATH | O_CLOEXEC);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	ssize_t length = readlink(link, path, PATH_MAX - 1);
	path[MAX_OF(length, 0)] = '\0';
	return length > 0;
}

static bool try_command(struct library_search *search, const char *command)
{
	/* $ORIGIN is the folder of the file itself, and not of a link to it. */
	char real[PATH_MAX];
	if (!find_command(command, real))
		return false;
	search->program = elf_kind_of("", real);
	const char *slash = strrchr(command, '/');
	if (!search->program.elf_class || strcmp(slash ? slash + 1 : command, search->name) != 0)
		return ask_loader(search, real);
	copy_text(search->path, sizeof(search->path), real);
	return search->is_found = true;
}

/* In every format of the cache, each path is a string of its own. */
static bool try_cache(struct library_search *search)
{
	char path[64];
	AUTO_BUFFER struct buffer bytes = { 0 };
	snprintf(path, sizeof(path), "%s/etc/ld.so.cache", search->root);
	read_file(path, 4 * MIB, &bytes);
	for (struct cursor strings = cursor_over(bytes.data, bytes.size); cursor_left(&strings);) {
		const char *text = cursor_string(&strings), *slash = strrchr(text, '/');
		if (*text == '/' && !strcmp(slash + 1, search->name))
			try_folder(search, text, (size_t)(slash - text));
	}
	return search->is_found;
}

static bool try_line(void *search, char *line)
{
	return *line != '/' || !try_folders(search, line);
}

/* Each of the folder's files that starts so lists folders. */
static bool try_lists(struct library_search *search, const char *folder, const char *prefix)
{
	int fd = open_formatted("%s%s", search->root, folder);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	for (const struct dirent *entry; entries && !search->is_found && (entry = readdir(entries));)
		if (*entry->d_name != '.' && !strncmp(entry->d_name, prefix, strlen(prefix)))
			take_lines(open_formatted("%s%s/%s", search->root, folder, entry->d_name), try_line,
			           search);
	if (entries)
		closedir(entries);
	return search->is_found;
}

static bool try_library_path(struct library_search *search)
{
	bool is_musl = strstr(search->program.loader, "ld-musl");
	return try_setting(search, "LD_LIBRARY_PATH") || (is_musl && try_lists(search, "/etc", "ld-musl-")) ||
	       try_cache(search) || try_lists(search, "/etc", "ld.so.conf") ||
	       try_lists(search, "/etc/ld.so.conf.d", "") || try_folders(search, USUAL_LIBRARY_FOLDERS) ||
	       try_lists(search, "/etc", "ld-musl-");
}

static bool search_everywhere(struct library_search *search, const char *command)
{
	if (search->pid) {
		snprintf(search->root, sizeof(search->root), "/proc/%" PRIu32, search->pid);
		search->program = elf_kind_of(search->root, "/exe");
		snprintf(search->root, sizeof(search->root), "/proc/%" PRIu32 "/root", search->pid);
		if (!try_process(search, search->pid))
			return true;
	} else if (*command && try_command(search, command)) {
		return true;
	}
	bool is_for_any_program = !search->program.elf_class;
	if (is_for_any_program) /* Of a board's two kinds of library, that of its shell comes first. */
		search->program = elf_kind_of("", "/bin/sh");
	if (try_library_path(search))
		return true;
	if (!is_for_any_program)
		return try_setting(search, "PATH");
	search->program = (struct elf_kind){ 0 };
	if (!try_library_path(search) && !try_setting(search, "PATH"))
		procfs_each_process(try_process, search);
	return search->is_found;
}

bool search_library(const char *name, const char *process, const char *command, struct buffer *answer)
{
	struct library_search search = { .name = name, .pid = *process ? procfs_find_process(process) : 0 };
	bool is_found = search_everywhere(&search, command);
	if (is_found)
		buffer_string(answer, search.path);
	return is_found;
}

bool find_library(struct cursor *question, struct buffer *answer, struct error *err)
{
	const char *name = cursor_string(question), *process = cursor_string(question),
		   *command = cursor_string(question);
	return search_library(name, process, command, answer) ||
	       error_set(err, "no file of that name is loaded, or on the library path; give its path");
}
