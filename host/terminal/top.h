/* The live view of a recent window: a whole system's processes, functions, and their callers. */
#pragma once

#include "host/profile/window.h"
#include "host/terminal/top_log.h"
#include "host/terminal/top_screen.h"
#include "host/text/report.h"

/* Set the window's length, and zero the rest. The window is its consumer. */
struct top {
	struct window window;
	struct top_screen *screen; /* NULL once the user has left. */
	struct top_log *log;

	VEC(enum top_key) keys; /* Read, and not yet acted on. */
	bool is_update_due;
	struct selection selection; /* As last given. */

	enum {
		TOP_OF_PROCESSES, /* Where there are none to show, the same as the next. */
		TOP_OF_ALL,
		TOP_OF_OWNER,
	} scope;
	struct owner_key owner; /* The row that was opened, or that the selection moves with. It is held. */
	bool follows_owner;
	VEC(struct owner_key) owners; /* Of each row, if the rows are processes. They are held. */
	struct profile owned;         /* Only its `stacks`. */

	bool by_total;
	function_list trail; /* The functions that were entered. The last one's callers are shown. */
	size_t selected;
	const struct function *followed; /* Or NULL. In the table, the selection moves with it. */

	uint64_t last_update;
	struct buffer text, status;
	VEC(char *) lines;       /* In `text`: the headings, and then the rows. */
	function_list functions; /* Of each row, or NULL. */
};

/* Takes the terminal and stderr. Close it even after a failure. */
bool top_open(struct top *top, struct error *err);
/* Reads the keys. Returns whether the next refresh will read the window, which should then be up to date. */
bool top_poll(struct top *top);
/*
 * Acts on those keys, and redraws. The window stands in for the selection's profile. Returns false, with the
 * terminal restored, once the user has left.
 */
bool top_refresh(struct top *top, struct selection selection);
/* Restores the terminal and stderr. */
void top_leave(struct top *top);
/* The heaviest functions of the window, as a report's table. */
void top_describe_last(struct top *top, struct selection selection, struct buffer *out);
void top_close(struct top *top);
