#include "host/board/plan_advice.h"

#include <string.h>
#include <unistd.h>

#include "host/board/board_events.h"
#include "host/probe/name_pattern.h"

static bool is_command_here(const char *name)
{
	if (strchr(name, '/'))
		return access(name, X_OK) == 0;
	AUTO_FREE char *folders = must_strdup(getenv("PATH") ?: "");
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = must_asprintf("%s/%s", folder, name);
		if (access(path, X_OK) == 0)
			return true;
	}
	return false;
}

static void advise_on_command(const struct board *board, const char *name, struct error *err)
{
	if (!board_is_local(board) && is_command_here(name))
		error_format(
			err, err->kind,
			"cannot run %s: the board has no such command, but this workstation does. "
			"The command runs on the board. Copy a build for the board there, and give that path",
			name);
}

static void advise_on_tracepoint(struct board *board, const char *name, struct error *err)
{
	AUTO_BUFFER struct buffer names = { 0 };
	AUTO_BUFFER struct buffer hint = { 0 };
	struct error ignored;
	if (!board_list_tracepoints(board, "*", &names, &ignored))
		return;
	struct suggestions near = { .wanted = name };
	for (struct cursor all = cursor_over(names.data, names.size); cursor_left(&all);)
		suggestions_offer(&near, cursor_string(&all));
	suggestions_keep_nearest(&near);
	if (near.count)
		error_format(err, err->kind, "the kernel has no tracepoint %s%s", name,
		             suggestions_text(&near, &hint));
}

void advise_on_missing_names(struct board *board, const struct plan *plan, struct error *err)
{
	if (!list_is_empty(plan->command) && strstr(err->text, "the board has no such command"))
		advise_on_command(board, *plan->command, err);
	for (size_t i = 0; i < plan->event_count; i++) {
		const char *name = plan->events[i].tracepoint;
		AUTO_FREE char *refusal = must_asprintf("has no tracepoint %s;", name ?: "");
		if (name && strstr(err->text, refusal))
			advise_on_tracepoint(board, name, err);
	}
}
