#include "host/cli/output_file.h"

#include <string.h>
#include <sys/stat.h>

bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;
	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static bool is_input(const char *output, const char *input)
{
	struct stat a, b;
	return stat(output, &a) == 0 && S_ISREG(a.st_mode) &&
	       (strcmp(input, "-") ? stat(input, &b) : fstat(STDIN_FILENO, &b)) == 0 &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool output_check(const char *path, const struct reading *reading, struct error *err)
{
	vec_for_each(input, &reading->paths)
		if (strcmp(path, "-") != 0 && is_input(path, *input))
			return error_usage(err, "-o %s would overwrite the recording", path);
	return true;
}

bool output_open(const char *path, FILE **out, struct error *err)
{
	*out = strcmp(path, "-") ? fopen(path, "we") : stdout;
	return *out || error_errno(err, "cannot write %s", path);
}

bool output_close(FILE *out, const char *path, struct error *err)
{
	if (out == stdout)
		return true; /* main checks it. */
	bool failed = ferror(out);
	return (fclose(out) == 0 && !failed) || error_errno(err, "cannot write %s", path);
}

bool output_write(const char *path, const struct buffer *contents, struct error *err)
{
	FILE *out;
	if (contents->failed)
		return error_set(err, "cannot write %s: out of memory", path);
	if (!output_open(path, &out, err))
		return false;
	fwrite(contents->data, 1, contents->size, out);
	return output_close(out, path, err);
}
