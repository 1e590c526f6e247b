/* What the `elf` fuzzer does with a file. */
#pragma once

#include "common/tests/fuzzing.h"
#include "host/process/module.h"

/* One run looks at only some of a file's places and functions, evenly spaced. */
struct slice {
	size_t start;  /* Any number. It chooses the first. */
	size_t effort; /* Multiplies how many each job takes. */
};

/* The distance between the items to take from `count`, for a job that takes `usual` of them. */
static inline size_t slice_step(struct slice slice, size_t count, size_t usual)
{
	return count / (usual * slice.effort) + 1;
}

/* Asks for the names, inline frames and lines of the places. The module has its binary. */
void name_places(struct module *module, struct slice slice);
/* Walks a made-up stack from each place, with both engines. The module has its binary. */
void unwind_places(struct module *module, struct slice slice);
/* Lists and resolves probes of every form, for the functions and markers of the file at `path`. */
void probe_functions(struct store *store, const char *path, struct slice slice);

/* As LLVMFuzzerMutate, but mostly inside one section or table. */
size_t mutate_elf(uint8_t *data, size_t size, size_t max_size, unsigned *seed);
