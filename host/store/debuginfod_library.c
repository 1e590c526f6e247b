#include <elfutils/debuginfod.h>
#include <errno.h>
#include <string.h>

#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/store/debuginfod.h"

static int show_progress(debuginfod_client *client, long done, long total)
{
	(void)total;
	message_progress("Asking debuginfod: %ld KiB", done / (long)KIB);
	const unsigned *interrupts_before = debuginfod_get_user_data(client);
	return interrupt_count() != *interrupts_before;
}

bool client_fetch(struct debuginfod_client **client, const struct wanted_file *wanted,
                  struct stored_file *out, struct error *err)
{
	*client = *client ?: debuginfod_begin();
	if (!*client)
		return error_set(err, "libdebuginfod cannot start");
	unsigned interrupts_before = interrupt_count();
	debuginfod_set_user_data(*client, &interrupts_before);
	debuginfod_set_progressfn(*client, show_progress);
	AUTO_CLOSE int fd =
		(wanted->role == FILE_BINARY ? debuginfod_find_executable : debuginfod_find_debuginfo)(
			*client, wanted->identity.bytes, wanted->identity.size, &out->path);
	if (fd == -ENOENT)
		return error_not_found(err, "it does not have the file");
	if (fd < 0)
		return error_set(err, "%s", strerror(-fd));
	out->origin = must_strdup(debuginfod_get_url(*client) ?: out->path);
	return true;
}

void client_close(struct debuginfod_client *client)
{
	if (client)
		debuginfod_end(client);
}
