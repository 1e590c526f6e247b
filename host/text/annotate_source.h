/* Finds and reads a source file, whose path comes from debug information and so is untrusted. */
#pragma once

#include <time.h>

#include "common/buffer.h"
#include "host/base/vec.h"
#include "host/process/module.h"

struct source_search {
	VEC(const char *) maps;    /* "OLD=NEW": OLD is a path's first components. */
	VEC(const char *) folders; /* Each is tried with ever fewer of a path's last components. */
};

struct source_file {
	char *path; /* NULL if it was not found. */
	time_t modified;
	VEC(char *) lines;
	struct buffer tried; /* Each place that failed and why, in harmless lines that start with '#'. */
};

/* Only regular files are opened. `out` starts zeroed. */
void source_file_find(const struct source_search *search, const char *built_path, struct source_file *out);
void source_file_free(struct source_file *file);
#define AUTO_SOURCE_FILE __attribute__((cleanup(source_file_free)))
/* `module` may be NULL. */
bool source_is_newer_than_build(const struct source_file *file, const struct module *module);
