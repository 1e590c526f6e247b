/* Reaches the very file that a process mapped, even if it is deleted or replaced, or lies in a container. */
#pragma once

#include <sys/stat.h>

#include "common/error.h"
#include "common/plan.h"

/* For a file whose identity is not known yet. -1 if no route leads to that inode. */
int open_mapped_file(const struct file_request *request, uint64_t inode, struct stat *status);

/* -1 if no route leads to a file with that identity. With no identity, it is the regular file at the path. */
int open_requested_file(const struct file_request *request);
/* The same for a request with an identity. It gives the file's own, which may say more. */
int open_and_identify(const struct file_request *request, struct identity *found);

/* Completes a request that has only a path. If `pid` is not 0, the path means what it does to that process.
 */
bool locate_file(struct file_request *request, uint32_t pid, struct error *err);
