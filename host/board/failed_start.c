#include "host/board/failed_start.h"

#include <string.h>

/* A shell adds this to the number of a signal. Those below are the same on all of our architectures. */
#define SIGNALLED 128
#define CANNOT_EXECUTE 126

static const struct {
	int signal;
	const char *cause;
} deaths[] = {
	{ 4, "it died of an illegal instruction.\n"
	     "The CPU is older than the agent needs, or the kernel does not emulate what it lacks" },
	{ 7, "it died of a bus error.\nCheck the board's storage, or name another folder with --agent-dir" },
	{ 11, "it died of a segmentation fault.\n"
	      "The kernel may lack a feature that programs need, or limit their memory: see dmesg" },
	{ 31, "it was killed for a system call.\nA seccomp filter on this login forbids that call" },
};

/* Where exec fails with ENOEXEC, some shells try the file as a script. */
static bool tells_of_format(const char *words)
{
	static const char *const phrases[] = { "format error", "cannot execute binary", "syntax error" };
	if (!strstr(words, "xagent") && !strstr(words, "xrelay"))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(phrases); i++)
		if (strcasestr(words, phrases[i]))
			return true;
	return strstr(words, "ELF");
}

bool explain_failed_start(const char *board_name, const struct arch *arch, int status, const char *words,
                          struct error *err)
{
	if (strstr(words, "xagent: bug")) /* A failed assertion ends with an illegal instruction. */
		return false;
	for (size_t i = 0; i < ARRAY_LEN(deaths); i++) {
		if (status == SIGNALLED + deaths[i].signal) {
			error_format(err, ERROR_FAILED, "the %s agent does not run on %s: %s", arch->name,
			             board_name, deaths[i].cause);
			return true;
		}
	}
	if (status && tells_of_format(words))
		error_format(
			err, ERROR_FAILED,
			"the %s agent does not run on %s: exec format error.\n"
			"The kernel does not take little-endian %s programs, though uname -m suggests it",
			arch->name, board_name, arch->name);
	else if (status == CANNOT_EXECUTE)
		error_format(
			err, ERROR_FAILED,
			"the %s agent does not run on %s (%s).\n"
			"Its folder may be mounted noexec, or a security policy forbids it: try --agent-dir",
			arch->name, board_name, words);
	else
		return false;
	return true;
}
