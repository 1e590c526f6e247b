/* A serial port on this machine. */
#pragma once

#include <termios.h>

#include "common/error.h"

struct serial_port {
	char *path;
	unsigned baud;
	int fd; /* Non-blocking. */
	struct termios before;
};

#define NO_SERIAL_PORT ((struct serial_port){ .fd = -1 })

/* Opens and locks "DEVICE[,BAUD]", and changes nothing yet. The port must be closed even after a failure. */
bool serial_port_open(const char *spec, struct serial_port *port, struct error *err);
/* Raw, 8 bits, no parity and no flow control. */
bool serial_port_set_up(const struct serial_port *port, struct error *err);
void serial_port_restore(const struct serial_port *port);
void serial_port_close(struct serial_port *port);

/* Adds to an error the name of a process that has the port open too, if one is found. `own` is not one. */
void serial_port_name_other_user(const struct serial_port *port, pid_t own, struct error *err);
