/*
 * Gets from whatever a console shows to a typed shell, and back. Until it has seen a prompt it presses only
 * Enter and keys that clear the line, so it never interrupts a program that is running there.
 */
#pragma once

#include "host/transport/line.h"

/* What there is to undo. It is kept up to date, since another process may have to. */
struct console_visit {
	bool has_typed, has_logged_in;
};

/*
 * `user` may be NULL. It fails with ERROR_NOT_FOUND if the console gave no clear answer. A visit must be left
 * even after a failure.
 */
bool console_enter(struct terminal_line *line, const char *user, struct console_visit *visit,
                   struct error *err);
/* Ends the relay or the typed shell, clears the command line, and logs out if the visit logged in. */
void console_leave(struct terminal_line *line, struct console_visit *visit);
