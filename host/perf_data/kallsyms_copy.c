#include "host/perf_data/kallsyms_copy.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "common/buffer.h"
#include "common/io.h"
#include "common/lines.h"
#include "common/parse.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_COPY_SIZE (256 * MIB)

/* A kernel has some 100,000 lines, and printf took a tenth of a short command's time. */
static void add_field(struct buffer *tidy, const char *text, char ending)
{
	buffer_bytes(tidy, text, strlen(text));
	buffer_bytes(tidy, &ending, 1);
}

static bool add_line(void *context, char *line)
{
	struct buffer *tidy = context;
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	char *rest, *address = strtok_r(line, BLANKS, &rest);
	const char *type = strtok_r(NULL, BLANKS, &rest), *name = strtok_r(NULL, BLANKS, &rest);
	const char *module = strtok_r(NULL, BLANKS, &rest);
	/* A prompt may have been copied too. */
	if (!name || type[1] || address[strspn(address, "0123456789abcdefABCDEF")])
		return true;
	for (char *digit = address; *digit; digit++)
		*digit = (char)tolower((unsigned char)*digit);
	add_field(tidy, address, ' ');
	add_field(tidy, type, ' ');
	add_field(tidy, name, module ? '\t' : '\n');
	if (module)
		add_field(tidy, module, '\n');
	return tidy->size < MAX_COPY_SIZE;
}

int kallsyms_copy_open(const char *path)
{
	AUTO_BUFFER struct buffer tidy = { 0 };
	if (!take_lines(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), add_line, &tidy) || tidy.failed ||
	    tidy.size >= MAX_COPY_SIZE)
		return -1;
	AUTO_CLOSE int fd = memfd_create("kallsyms", MFD_CLOEXEC);
	if (fd < 0 || !write_all(fd, tidy.data, tidy.size) || lseek(fd, 0, SEEK_SET) != 0)
		return -1;
	return fd_take(&fd);
}
