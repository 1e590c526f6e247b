/* Learns which build a path on the board holds, and gets that file into the store. */
#pragma once

#include "common/plan.h"
#include "host/board/board.h"
#include "host/store/store.h"

/* Whether the file at that path is that build. It fetches nothing. The agent must be running. */
bool board_has_build(struct board *board, const char *path, const struct identity *build);

/*
 * The agent must be running. `process` is a pid or a name, or NULL: the path is then taken as that process
 * sees it, and if it maps the file, the build that it runs is the one meant. `out` borrows `path`.
 */
bool board_locate_file(struct board *board, struct store *store, const char *path, const char *process,
                       struct file_request *out, struct error *err);
