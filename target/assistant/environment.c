#include "target/assistant/environment.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/cursor.h"
#include "common/io.h"

char *environment_setting(uint32_t pid, const char *name)
{
	char path[32];
	AUTO_BUFFER struct buffer bytes = { 0 };
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/environ", pid ?: (uint32_t)getpid());
	read_file(path, 2 * MIB, &bytes);
	size_t length = strlen(name);
	for (struct cursor settings = cursor_over(bytes.data, bytes.size); cursor_left(&settings);) {
		const char *setting = cursor_string(&settings);
		if (!strncmp(setting, name, length) && setting[length] == '=')
			return strdup(setting);
	}
	return NULL;
}
