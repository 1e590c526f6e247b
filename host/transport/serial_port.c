#include "host/transport/serial_port.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "common/io.h"
#include "common/parse.h"
#include "host/base/alloc.h"
#include "host/base/interrupt.h"

#define DEFAULT_BAUD 115200
/* A xanalyze that was killed holds the port while it puts the console back. */
#define LOCK_PATIENCE (3 * NS_PER_S)

#define RATE(baud) { baud, B##baud }

/* Any slower, a full packet takes longer than the host waits for one. */
static const struct {
	unsigned baud;
	speed_t code;
} rates[] = {
	RATE(9600),    RATE(19200),   RATE(38400),   RATE(57600),   RATE(115200),  RATE(230400),
	RATE(460800),  RATE(500000),  RATE(576000),  RATE(921600),  RATE(1000000), RATE(1152000),
	RATE(1500000), RATE(2000000), RATE(2500000), RATE(3000000), RATE(3500000), RATE(4000000),
};

static speed_t code_of(uint64_t baud)
{
	for (size_t i = 0; i < ARRAY_LEN(rates); i++)
		if (rates[i].baud == baud)
			return rates[i].code;
	return B0;
}

static bool parse_spec(const char *spec, struct serial_port *port, struct error *err)
{
	const char *comma = strrchr(spec, ',');
	port->path = must_strndup(spec, comma ? (size_t)(comma - spec) : strlen(spec));
	if (!*port->path)
		return error_usage(err, "--board serial: needs a device, as in serial:/dev/ttyUSB0,115200");
	uint64_t baud = DEFAULT_BAUD;
	if (comma && (!parse_decimal(comma + 1, &baud) || code_of(baud) == B0)) {
		AUTO_BUFFER struct buffer known = { 0 };
		for (size_t i = 0; i < ARRAY_LEN(rates); i++)
			buffer_printf(&known, "%s%u", i == ARRAY_LEN(rates) / 2 ? "\n  " : " ",
			              rates[i].baud);
		return error_usage(err, "'%s' is not a baud rate that xanalyze takes. These are:\n %s",
		                   comma + 1, buffer_text(&known));
	}
	port->baud = (unsigned)baud;
	return true;
}

static void name_process(pid_t pid, struct error *err)
{
	AUTO_FREE char *path = must_asprintf("/proc/%d/comm", pid);
	AUTO_BUFFER struct buffer name = { 0 };
	read_file(path, KIB, &name);
	const char *text = buffer_text(&name);
	AUTO_FREE char *note =
		must_asprintf(".\nProcess %d (%.*s) has the port open", pid, (int)strcspn(text, "\n"), text);
	error_append(err, note);
}

static bool has_open(pid_t pid, const char *device)
{
	AUTO_FREE char *path = must_asprintf("/proc/%d/fd", pid);
	DIR *fds = opendir(path);
	if (!fds)
		return false;
	bool is_found = false;
	for (const struct dirent *fd; !is_found && (fd = readdir(fds));) {
		char target[256] = { 0 };
		is_found = readlinkat(dirfd(fds), fd->d_name, target, sizeof(target) - 1) > 0 &&
		           !strcmp(target, device);
	}
	closedir(fds);
	return is_found;
}

void serial_port_name_other_user(const struct serial_port *port, pid_t own, struct error *err)
{
	AUTO_FREE char *device = realpath(port->path, NULL);
	DIR *processes = device ? opendir("/proc") : NULL;
	if (!processes)
		return;
	for (const struct dirent *process; (process = readdir(processes));) {
		pid_t pid = (pid_t)strtol(process->d_name, NULL, 10);
		if (pid > 0 && pid != getpid() && pid != own && has_open(pid, device)) {
			name_process(pid, err);
			break;
		}
	}
	closedir(processes);
}

/* `owner` is 0 if it is not known. */
static bool in_use(const struct serial_port *port, pid_t owner, struct error *err)
{
	error_format(err, ERROR_FAILED, "%s is in use. Close the program that has it", port->path);
	if (owner)
		name_process(owner, err);
	else
		serial_port_name_other_user(port, 0, err);
	return false;
}

/* minicom and cu lock a port with a file that holds their pid. Returns that if it is alive, or else 0. */
static pid_t lock_file_owner(const char *path)
{
	AUTO_FREE char *device = realpath(path, NULL);
	const char *names[] = { basename(path), basename(device ? device : path) };
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		AUTO_FREE char *lock_path = must_asprintf("/var/lock/LCK..%s", names[i]);
		/* Anyone can write there, so it may be a FIFO. */
		AUTO_CLOSE int fd = open(lock_path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
		char text[16] = { 0 };
		pid_t pid = read(fd, text, sizeof(text) - 1) > 0 ? (pid_t)strtol(text, NULL, 10) : 0;
		if (pid > 0 && (kill(pid, 0) == 0 || errno == EPERM))
			return pid;
	}
	return 0;
}

/* picocom and tio use flock. screen makes the port exclusive, which does not stop root from opening it. */
static bool take_lock(int fd)
{
	int is_exclusive = 0;
	if (ioctl(fd, TIOCGEXCL, &is_exclusive) == 0 && is_exclusive)
		return false;
	uint64_t deadline = monotonic_ns() + LOCK_PATIENCE;
	while (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		if (monotonic_ns() > deadline || interrupt_count())
			return false;
		poll(NULL, 0, 50);
	}
	return true;
}

static bool explain_no_open(const struct serial_port *port, struct error *err)
{
	if (errno == EBUSY)
		return in_use(port, 0, err);
	bool is_denied = errno == EACCES;
	error_format_errno(err, "cannot open %s", port->path);
	return error_suffix(err, is_denied ? ". Join the group that owns it, often dialout" : "");
}

bool serial_port_open(const char *spec, struct serial_port *port, struct error *err)
{
	*port = NO_SERIAL_PORT;
	if (!parse_spec(spec, port, err))
		return false;
	struct stat device;
	if (stat(port->path, &device) != 0) {
		error_format_errno(err, "cannot open %s", port->path);
		return error_suffix(err, ". /dev/serial/by-id lists the adapters that are plugged in");
	}
	pid_t owner = lock_file_owner(port->path);
	if (owner)
		return in_use(port, owner, err);
	if (S_ISCHR(device.st_mode)) {
		port->fd = open(port->path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
		if (port->fd < 0)
			return explain_no_open(port, err);
	}
	if (!isatty(port->fd))
		return error_set(err, "%s is not a serial port", port->path);
	if (tcgetsid(port->fd) == getsid(0))
		return error_set(err, "%s is the terminal that xanalyze runs on", port->path);
	if (!take_lock(port->fd))
		return in_use(port, 0, err);
	return tcgetattr(port->fd, &port->before) == 0 || error_errno(err, "cannot use %s", port->path);
}

bool serial_port_set_up(const struct serial_port *port, struct error *err)
{
	struct termios raw = port->before;
	raw.c_iflag = IGNBRK;
	raw.c_oflag = raw.c_lflag = 0;
	raw.c_cflag = (raw.c_cflag & HUPCL) | CS8 | CREAD | CLOCAL;
	raw.c_cc[VMIN] = 1;
	raw.c_cc[VTIME] = 0;
	cfsetspeed(&raw, code_of(port->baud));
	/* A driver that lacks a rate picks another, and reports success. */
	if (tcsetattr(port->fd, TCSANOW, &raw) != 0 || tcgetattr(port->fd, &raw) != 0 ||
	    cfgetospeed(&raw) != code_of(port->baud))
		return error_set(err, "%s cannot be set to %u baud", port->path, port->baud);
	tcflush(port->fd, TCIFLUSH);
	return true;
}

void serial_port_restore(const struct serial_port *port)
{
	tcsetattr(port->fd, TCSANOW, &port->before);
}

void serial_port_close(struct serial_port *port)
{
	fd_close(&port->fd);
	free(pointer_take((void *)&port->path));
}
