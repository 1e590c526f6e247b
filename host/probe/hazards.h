/* What one file of a process shows of things that the kernel's return probe breaks. */
#pragma once

#include "host/base/vec.h"
#include "host/binary/image.h"

/* Reads on from the file's name, as in "cancels threads, and ..."; NULL if it shows none. `debug` may be
 * NULL. Less can harm a function that never calls back into the program, such as malloc. */
const char *return_hazard_in(const struct image *binary, const struct image *debug, bool calls_back);

/* What the loader reads to find a file's libraries. The strings are the image's. */
struct needed_libraries {
	VEC(const char *) names;
	const char *own_name, *folders; /* DT_SONAME, and DT_RUNPATH or DT_RPATH; or "". */
};

struct needed_libraries needed_libraries_of(const struct image *binary);
