#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/checksum.h"
#include "common/io.h"
#include "target/record_verb.h"
#include "target/serve/session.h"

static const char usage[] = "xagent " XANALYZE_VERSION
			    ", the board's half of xanalyze, which installs and runs it.\n\n" RECORD_USAGE
			    "                    Record to a file here, for 'xanalyze pull'\n"
			    "  xagent crashes    Catch crashes here; see its --help\n"
			    "  xagent serve      Talk to xanalyze on stdin and stdout\n"
			    "  xagent checksum   Print this file's checksum\n";

/* The host compares this with the agent that it carries, which also shows that the file is whole. */
static uint64_t own_checksum(const char *argv0)
{
	AUTO_BUFFER struct buffer file = { 0 };
	if (!read_file("/proc/self/exe", 16 * MIB, &file) && !read_file(argv0, 16 * MIB, &file))
		return 0;
	return fnv_update(FNV_START, file.data, file.size);
}

/* xassist has that job. Its name ends as ours does. */
static int pass_to_assistant(char **argv)
{
	static const char missing[] =
		"xagent: that needs xassist beside it; 'xanalyze deploy' installs both\n";
	static char own[PATH_MAX], path[PATH_MAX];
	const char *name = readlink("/proc/self/exe", own, sizeof(own) - 1) > 0 ? strrchr(own, '/') : own;
	snprintf(path, sizeof(path), "%.*s/xassist%s", (int)(name - own), own,
	         name + strnlen(name, strlen("/xagent")));
	execv(path, argv);
	write_all(STDERR_FILENO, missing, strlen(missing));
	return 1;
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "record"))
		return record_verb(argv + 2);
	if (argc > 1 && !strcmp(argv[1], "crashes"))
		return pass_to_assistant(argv);
	const char *verb = argc == 2 ? argv[1] : "";
	if (!strcmp(verb, "serve")) {
		session_serve(own_checksum(argv[0]));
		return 0;
	}
	if (!strcmp(verb, "checksum")) {
		AUTO_BUFFER struct buffer line = { 0 };
		buffer_printf(&line, "%016" PRIx64 "\n", own_checksum(argv[0]));
		return !write_all(STDOUT_FILENO, line.data, line.size);
	}
	bool was_asked = !strcmp(verb, "--help") || !strcmp(verb, "-h");
	write_all(was_asked ? STDOUT_FILENO : STDERR_FILENO, usage, strlen(usage));
	return was_asked ? 0 : 2;
}
