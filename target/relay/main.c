/*
 * xrelay: runs the host's commands over a terminal, such as a serial console. It is typed in through the
 * shell, where each of its bytes can cost three on the line, so it has no printf and no malloc.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <termios.h>

#include "common/checksum.h"
#include "common/io.h"
#include "common/relay.h"
#include "target/relay/relay.h"

#define QUIET_MS 100
#define MAX_DISCARDED_READS 1000

static bool print_own_checksum(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	uint64_t sum = FNV_START;
	uint8_t bytes[KIB];
	for (ssize_t size; (size = read(fd, bytes, sizeof(bytes))) > 0;)
		sum = fnv_update(sum, bytes, (size_t)size);
	char line[17] = { [16] = '\n' };
	for (int i = 15; i >= 0; i--, sum >>= 4)
		line[i] = "0123456789abcdef"[sum & 0xf];
	return write_all(STDOUT_FILENO, line, sizeof(line));
}

/* Packets that are still on their way must not be left on the shell's command line. */
static void discard_input(int quiet_ms)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	uint8_t bytes[KIB];
	for (int i = 0; i < MAX_DISCARDED_READS && poll(&input, 1, quiet_ms) > 0; i++)
		if (read(STDIN_FILENO, bytes, sizeof(bytes)) <= 0)
			break;
}

/* A child does the work, so that the terminal is put back even if that is killed. */
static bool serve_on_terminal(void)
{
	struct termios before;
	if (tcgetattr(STDIN_FILENO, &before) != 0)
		return false;
	struct termios raw = before;
	raw.c_iflag = raw.c_oflag = raw.c_lflag = 0;
	raw.c_cc[VMIN] = raw.c_cc[VTIME] = 0;
	tcsetattr(STDIN_FILENO, TCSANOW, &raw);

	pid_t worker = fork();
	if (worker == 0) {
		relay_serve();
		_exit(0);
	}
	signal(SIGTERM, SIG_IGN);
	int status = -1;
	waitpid(worker, &status, 0);
	discard_input(status == 0 ? QUIET_MS : RELAY_TRUST_MS + QUIET_MS);
	return tcsetattr(STDIN_FILENO, TCSANOW, &before) == 0 && write_all(STDOUT_FILENO, "\n", 1);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "checksum"))
		return !print_own_checksum(argv[0]);
	if (argc == 2 && !strcmp(argv[1], "serve"))
		return !serve_on_terminal();
	static const char usage[] = "xrelay is run by xanalyze.\n";
	write_all(STDERR_FILENO, usage, sizeof(usage) - 1);
	return 2;
}
