/* A flame graph as one HTML page that needs nothing else. Its markup, style and scripts are in assets/. */
#pragma once

#include "host/history/call_choice.h"
#include "host/page/flame_data.h"

struct flame_side {
	const char *title; /* Raw bytes. */
	const struct overview *overview;
	const struct event *event; /* The one that is shown, or NULL. */
	struct flame_data *data;
	struct flame_naming naming;
	struct history *history; /* For the timeline and the other weights; or NULL. */
	struct call_choice during;
	const struct heap_ledger *heap; /* For all of its weights; or NULL. */
};

/* Shows one side, or compares two: before, then after. */
void flame_page(struct buffer *out, const struct flame_side *sides, size_t count);
