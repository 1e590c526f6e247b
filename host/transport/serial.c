/* Reaches a board through the shell on its serial console. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/child.h"
#include "host/base/alloc.h"
#include "host/transport/console.h"
#include "host/transport/relayed.h"
#include "host/transport/serial_port.h"

/* Enough for all that xanalyze has open when it reaches a board. */
#define INHERITED_FD_LIMIT 1024

/*
 * The keeper is a process that outlives us. It puts the console and the port back when its pipe closes, so a
 * SIGKILL leaves them as a normal end does.
 */
struct serial {
	struct relayed_transport relayed;
	struct serial_port port;
	struct console_visit *visit; /* Shared with the keeper. */
	pid_t keeper;
	int to_keeper;
};

static void put_back(struct serial *serial)
{
	tcflush(serial->port.fd, TCOFLUSH);
	console_leave(&serial->relayed.line, serial->visit);
	serial_port_restore(&serial->port);
}

static _Noreturn void run_keeper(struct serial *serial, int from_parent)
{
	setsid();
	prctl(PR_SET_NAME, "serial-keeper");
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (int fd = 0; fd < INHERITED_FD_LIMIT; fd++)
		if (fd != from_parent && fd != serial->port.fd)
			close(fd);
	char nothing;
	while (read(from_parent, &nothing, 1) < 0 && errno == EINTR)
		continue;
	put_back(serial);
	_exit(0);
}

static bool start_keeper(struct serial *serial, struct error *err)
{
	void *shared =
		mmap(NULL, sizeof(*serial->visit), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	serial->visit = shared == MAP_FAILED ? NULL : shared;
	int ends[2] = { -1, -1 };
	pid_t pid = serial->visit && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	if (pid == 0) {
		close(ends[1]);
		run_keeper(serial, ends[0]);
	}
	if (pid < 0)
		error_format_errno(err, "cannot start a process for %s", serial->port.path);
	fd_close(&ends[0]);
	serial->to_keeper = ends[1];
	serial->keeper = MAX_OF(pid, 0);
	return pid > 0;
}

static void serial_close(struct transport *transport)
{
	struct serial *serial = (struct serial *)transport;
	relayed_stop(&serial->relayed);
	fd_close(&serial->to_keeper);
	if (serial->keeper && child_wait(serial->keeper) != 0)
		put_back(serial);
	if (serial->visit)
		munmap(serial->visit, sizeof(*serial->visit));
	buffer_free(&serial->relayed.line.heard);
	serial_port_close(&serial->port);
	free(serial);
}

static const struct transport_type serial_type = {
	.start = relayed_start,
	.run = relayed_run,
	.start_relay = relayed_start_relay,
	.close = serial_close,
};

/* The console would take a leading dash for an option, and a control for a key. */
static bool is_plain_user(const char *user)
{
	for (const char *next = user; *next; next++)
		if ((uint8_t)*next <= ' ' || (uint8_t)*next > '~' || strchr("'\"`;&|<>()\\", *next))
			return false;
	return *user && *user != '-';
}

static bool connect_console(struct serial *serial, const char *spec, const char *user, struct error *err)
{
	if (!serial_port_open(spec, &serial->port, err))
		return false;
	struct relayed_transport *relayed = &serial->relayed;
	relayed->transport.board_name = serial->port.path;
	relayed->line.from_board = relayed->line.to_board = serial->port.fd;
	relayed_init(relayed, serial->port.baud / BITS_PER_LINE_BYTE);
	if (!start_keeper(serial, err) || !serial_port_set_up(&serial->port, err))
		return false;
	transport_show_connecting(&relayed->transport);
	if (console_enter(&relayed->line, user, serial->visit, err))
		return true;
	/* A terminal program that takes no lock takes the board's answers. */
	if (err->kind == ERROR_NOT_FOUND)
		serial_port_name_other_user(&serial->port, serial->keeper, err);
	return false;
}

bool serial_transport_open(const char *spec, const char *user, struct transport **out, struct error *err)
{
	if (user && !is_plain_user(user))
		return error_usage(err, "--login takes a user's name, not '%s'", user);
	struct serial *serial = must_calloc(1, sizeof(*serial));
	serial->relayed.transport.type = &serial_type;
	serial->to_keeper = -1;
	if (!connect_console(serial, spec, user, err)) {
		serial_close(&serial->relayed.transport);
		return false;
	}
	*out = &serial->relayed.transport;
	return true;
}
