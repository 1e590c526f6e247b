/* The live view: the functions of a recent window, and their callers. */
#pragma once

#include "host/history/replay.h"
#include "host/profile/window.h"
#include "host/terminal/top_log.h"
#include "host/terminal/top_screen.h"
#include "host/text/report.h"

/* Set `overview`, the window's length, and the replay's weight and pipeline, and zero the rest. */
struct top {
	const struct overview *overview;
	struct window window;
	struct replay replay;
	struct top_screen *screen; /* NULL once the user has left. */
	struct top_log *log;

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
struct consumer top_consumer(struct top *top);
/* Answers keys and redraws; for a live_view. Returns false, with the terminal restored, once the user has
 * left. */
bool top_refresh(void *context);
/* Restores the terminal and stderr. */
void top_leave(struct top *top);
/* The heaviest functions of the window, as a report's table. */
void top_describe_last(struct top *top, struct buffer *out);
void top_close(struct top *top);
