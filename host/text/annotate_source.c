#include "host/text/annotate_source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/io.h"
#include "host/base/escape.h"

#define MAX_SOURCE_SIZE (64 * MIB)
#define TAB_WIDTH 8

static void split_lines(struct source_file *file, const char *text, size_t size)
{
	AUTO_BUFFER struct buffer line = { 0 };
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '\t')
			buffer_printf(&line, "%*s", (int)(TAB_WIDTH - line.size % TAB_WIDTH), "");
		else if (!text[i])
			buffer_printf(&line, "\\x00");
		else if (text[i] != '\n' && !(text[i] == '\r' && i + 1 < size && text[i + 1] == '\n'))
			buffer_bytes(&line, text + i, 1);
		if (text[i] == '\n' || i + 1 == size) {
			vec_push(&file->lines, must_strdup(buffer_text(&line)));
			buffer_clear(&line);
		}
	}
}

/* Returns why it failed, or NULL. Merely opening a device can act on it, so the kind is checked first. */
static const char *load(struct source_file *file, const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return "not a regular file";
	size_t size = (size_t)status.st_size;
	if (size > MAX_SOURCE_SIZE)
		return "too large for a source file";
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return strerror(errno);
	AUTO_FREE char *text = must_calloc(size + 1, 1);
	if (!read_exactly_at(fd, text, size, 0))
		return "it cannot be read whole";
	split_lines(file, text, size);
	file->path = must_strdup(path);
	file->modified = status.st_mtime;
	return NULL;
}

static void try_path(struct source_file *file, const char *folder, const char *rest)
{
	if (file->path)
		return;
	AUTO_FREE char *path =
		*folder ? must_asprintf("%s/%s", folder, rest + strspn(rest, "/")) : must_strdup(rest);
	const char *why = load(file, path);
	if (!why)
		return;
	buffer_printf(&file->tried, "#   ");
	escape_text(&file->tried, path);
	buffer_printf(&file->tried, ": %s\n", why);
}

static void try_map(struct source_file *file, const char *map, const char *built_path)
{
	const char *replacement = strchr(map, '=') + 1;
	size_t length = (size_t)(replacement - 1 - map);
	while (length && map[length - 1] == '/')
		length--;
	if (strncmp(built_path, map, length))
		return;
	if (!built_path[length])
		try_path(file, "", replacement);
	else if (built_path[length] == '/')
		try_path(file, *replacement ? replacement : ".", built_path + length);
}

void source_file_find(const struct source_search *search, const char *built_path, struct source_file *out)
{
	vec_for_each(map, &search->maps)
		try_map(out, *map, built_path);
	vec_for_each(folder, &search->folders)
		for (const char *rest = built_path; rest && *rest; rest = strchr(rest + 1, '/'))
			try_path(out, *folder, rest);
	try_path(out, "", built_path);
}

void source_file_free(struct source_file *file)
{
	vec_for_each(line, &file->lines)
		free(*line);
	vec_free(&file->lines);
	buffer_free(&file->tried);
	free(file->path);
}

/* No copy of a file is older than its build, so the oldest copy is the nearest to it. */
bool source_is_newer_than_build(const struct source_file *file, const struct module *module)
{
	if (!module)
		return false;
	const struct stored_files *files = &module->files;
	const char *copies[] = { files->binary.path, files->binary.origin, files->debug.path,
		                 files->debug.origin };
	struct stat status;
	for (size_t i = 0; i < ARRAY_LEN(copies); i++)
		/* Some build systems date all that they make to the epoch. */
		if (copies[i] && !stat(copies[i], &status) && status.st_mtime > 1 &&
		    file->modified > status.st_mtime)
			return true;
	return false;
}
