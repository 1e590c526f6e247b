/* Tells the host which processes run a file, and what else they run. */
#pragma once

#include "common/link.h"

/*
 * The request is a file_request. The reply starts with 1 if this kernel's return probe meets seccomp filters.
 * Then it has, for each process, its pid, 1 if it has such a filter, and the paths of its code, which end
 * with "".
 */
void list_file_users(struct cursor *request, struct buffer *out);
