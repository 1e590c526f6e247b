/* What an ELF core file holds: its notes, and the memory that was written out. It may be damaged. */
#pragma once

#include "arch/arch.h"
#include "common/core_notes.h"
#include "common/error.h"
#include "common/format/thread_dump.h"
#include "common/sample.h"
#include "host/base/vec.h"

#define CORE_NAME_SIZE 16

struct core_thread {
	uint32_t tid;
	struct register_set saved;
};

struct core_mapped_file {
	uint64_t start, end, file_offset;
	char *path;
};

struct core_contents {
	int fd;
	const struct arch *arch;
	uint64_t size, time; /* The file's. */
	bool is_cut_short;
	VEC(struct core_segment) memory; /* By address. */
	VEC(struct core_thread) threads; /* The one that crashed is the first. */
	VEC(struct core_mapped_file) files;
	uint32_t pid, parent_pid;
	char name[CORE_NAME_SIZE + 1];
	uint64_t signal_facts[DUMP_FACT_COUNT];
	uint64_t entry_point, vdso, page_size, auth_mask;
};

/* Set `fd`, and zero the rest. Free it even after a failure. */
bool core_contents_read(struct core_contents *core, struct error *err);
void core_contents_free(struct core_contents *core);

/* The first that ends above the address, or NULL. */
const struct core_segment *core_segment_from(const struct core_contents *core, uint64_t address);
/* Reads as much as the file has from there on, within one segment. Returns how much. */
size_t core_read_memory(const struct core_contents *core, uint64_t address, void *bytes, size_t size);
