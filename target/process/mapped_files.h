/* The files that watched processes map. Each is kept once, however many map it. */
#pragma once

#include "target/base/procfs.h"

#define MAX_MAPPED_FILES 4096

struct mapped_file {
	struct mapped_file *next;
	uint32_t references;
	uint32_t announced_in, number; /* The last segment that named it, and its number there. */
	uint64_t inode, change_stamp;
	uint64_t checked_for; /* The last batch for which the path was looked at. */
	struct identity identity;
	bool is_identified; /* We have looked, whether or not we found an identity. */
	bool is_outdated;   /* The path has since been rewritten. */
	char path[];
};

struct mapped_files {
	struct mapped_file *first;
	size_t count;
	/* While not 0, all reports are of mappings made before this time, so one look at a path serves them
	 * all. */
	uint64_t batch_end;
};

/* NULL at the limit or out of memory. The caller counts its reference. */
struct mapped_file *mapped_files_get(struct mapped_files *files, const struct mapping_report *report);
/* Frees those with no reference. */
void mapped_files_sweep(struct mapped_files *files);

/* Reads the identity, once, from the file that `pid` has at `address`. */
void mapped_file_identify(struct mapped_file *file, uint32_t pid, uint64_t address);
