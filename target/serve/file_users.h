/* Tells the host which processes run a file, and what else they run. */
#pragma once

#include "common/link.h"

/*
 * The request is a file_request. The reply has, for each process, its pid, 1 if it has a seccomp filter, and
 * the paths of its code, which end with "".
 */
void list_file_users(struct cursor *request, struct buffer *out);
