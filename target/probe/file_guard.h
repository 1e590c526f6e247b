/*
 * Watches a probed file for changes. The kernel keeps a copy of each probed instruction, and would run that
 * in a new build that was written over the old one. So a read lease holds any writer back until the probes
 * are gone.
 */
#pragma once

#include <sys/stat.h>

#include "common/error.h"
#include "common/plan.h"

struct file_guard {
	int fd;             /* -1 once released. */
	bool has_lease;     /* Without one, a change is seen only after it. */
	struct stat opened; /* Of `fd`. */
	struct stat named;  /* Of what `path` led to at first, which need not be the build that runs. */
	char *path;         /* As the agent reaches it. */
};

/* Opens the very build that was asked for. Close the guard even after a failure. */
bool file_guard_open(struct file_guard *guard, const struct file_request *file, struct error *err);
void file_guard_close(struct file_guard *guard);

/* Whether a writer waits, or has written. */
bool file_guard_sees_writer(const struct file_guard *guard);
/* Lets the writer go on. */
void file_guard_release(struct file_guard *guard);
/* Whether the path now leads to another file or build, which nothing is writing. */
bool file_guard_sees_successor(const struct file_guard *guard);
