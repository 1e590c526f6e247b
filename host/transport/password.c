#include "host/transport/password.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>

#include "host/base/alloc.h"
#include "host/base/escape.h"
#include "host/base/interrupt.h"
#include "host/base/message.h"

#define MAX_PASSWORD_SIZE 4096 /* A terminal's longest line. */

static bool ask(const char *user, const char *board_name, char **out, struct error *err)
{
	AUTO_CLOSE int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	struct termios before;
	if (terminal < 0 || tcgetattr(terminal, &before) != 0)
		return error_set(err,
		                 "%s wants a password for %s, and there is no terminal to ask on.\n"
		                 "Set XANALYZE_PASSWORD",
		                 board_name, user);
	struct termios hidden = before;
	hidden.c_iflag |= ICRNL;
	hidden.c_lflag = (hidden.c_lflag | ICANON | ISIG) & ~(tcflag_t)(ECHO | ECHONL);
	tcsetattr(terminal, TCSAFLUSH, &hidden);
	message_clear_progress();
	AUTO_FREE char *question = must_asprintf("Password for %s on %s: ", user, board_name);
	AUTO_BUFFER struct buffer harmless = { 0 };
	escape_text(&harmless, question);
	dprintf(terminal, "%s", buffer_text(&harmless));

	struct pollfd typed = { .fd = terminal, .events = POLLIN };
	while (!interrupt_count() && poll(&typed, 1, 200) <= 0)
		continue;
	char *password = must_calloc(MAX_PASSWORD_SIZE + 1, 1);
	bool was_typed = !interrupt_count() && read(terminal, password, MAX_PASSWORD_SIZE) > 0;
	password[strcspn(password, "\n")] = '\0';
	tcsetattr(terminal, TCSANOW, &before);
	dprintf(terminal, "\n");
	*out = password;
	return was_typed || error_set(err, "interrupted");
}

bool password_get(const char *user, const char *board_name, char **out, struct error *err)
{
	const char *given = getenv("XANALYZE_PASSWORD");
	char *password = given ? must_strdup(given) : NULL;
	bool ok = given || ask(user, board_name, &password, err);
	/* After a line's end, the rest would be taken for a command. */
	for (const char *next = password; ok && *next; next++)
		if ((uint8_t)*next < ' ' && *next != '\t')
			ok = error_usage(err,
			                 "the password has a control character, which a console cannot take");
	if (ok)
		*out = password;
	else
		password_free(password);
	return ok;
}

void password_free(char *password)
{
	if (password)
		explicit_bzero(password, strlen(password));
	free(password);
}
