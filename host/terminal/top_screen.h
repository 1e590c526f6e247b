/* The terminal of the live view: a list with one selected row, between a few fixed lines. */
#pragma once

#include "common/error.h"
#include "host/base/vec.h"

enum top_key {
	TOP_NONE,
	TOP_OTHER, /* Such as a new size. */
	TOP_UP,
	TOP_DOWN,
	TOP_PAGE_UP,
	TOP_PAGE_DOWN,
	TOP_HOME,
	TOP_END,
	TOP_ENTER,
	TOP_BACK,
	TOP_FUNCTIONS,
	TOP_SORT,
	TOP_PAUSE,
	TOP_RESET,
	TOP_QUIT,
};

/* All of its text is escaped already. What does not fit is cut off. */
struct top_page {
	const char *title, *status, *headings, *message, *keys;
	char *const *rows;
	size_t row_count, selected;
};

struct top_screen;

/*
 * Checks that stdout is a terminal that can do this, and takes the keyboard: a stdin that is a terminal then
 * reads as empty. Nothing is shown before the first draw, so ssh can still ask its questions.
 */
bool top_screen_open(struct top_screen **out, struct error *err);
void top_screen_close(struct top_screen *screen); /* Restores the terminal. Accepts NULL. */

void top_screen_draw(struct top_screen *screen, const struct top_page *page);
/* Never waits. */
enum top_key top_screen_key(struct top_screen *screen);
size_t top_screen_list_height(const struct top_screen *screen);
