/* A process as /proc shows it: its mappings, and its memory. */
#pragma once

#include "arch/registers.h"
#include "common/sample.h"
#include "target/base/procfs.h"

struct viewed_mapping {
	uint64_t start, end, file_offset, inode;
	size_t path; /* Where it is in the view's `paths`. */
	bool is_code, is_readable, is_plain_memory;
	bool is_wanted; /* The dump that is being written points into it. */
	bool is_identified;
	struct identity identity;
	uint64_t announced_in; /* The last heap record that did. */
};

struct process_view {
	uint32_t pid, parent_pid, tid;          /* The last is of the thread through which it is seen. */
	const struct register_table *registers; /* NULL for a process with no user side, or a hidden one. */
	int memory;
	bool is_forbidden;
	uint64_t program_address;
	uint64_t code_start, code_end; /* Of all that is executable. */
	struct buffer mappings, paths;
};

/* `tid` is any living thread of it. Close it whatever happens. */
void process_view_open(struct process_view *view, uint32_t tid);
void process_view_close(struct process_view *view);
#define AUTO_PROCESS_VIEW __attribute__((cleanup(process_view_close)))

/* For a view that its user fills, by rising address. False if memory has run out. */
bool view_add_mapping(struct process_view *view, const struct mapping_report *report);

/* The first that ends above the address, or NULL. */
struct viewed_mapping *view_mapping_from(const struct process_view *view, uint64_t address);
const char *view_path(const struct process_view *view, const struct viewed_mapping *mapping);
/* Of its file, or of the vDSO. A few are remembered. */
struct identity view_identity(const struct process_view *view, struct viewed_mapping *mapping);

static inline struct viewed_mapping *view_mappings_end(const struct process_view *view)
{
	return (struct viewed_mapping *)view->mappings.data +
	       view->mappings.size / sizeof(struct viewed_mapping);
}

#define view_for_each_mapping(mapping, view)                                                                 \
	for (struct viewed_mapping *mapping = view_mapping_from(view, 0);                                    \
	     (mapping) && (mapping) < view_mappings_end(view); (mapping)++)

/* Of up to 8 bytes; 0 where it cannot be read. */
uint64_t view_number(const struct process_view *view, uint64_t address, size_t size);
/*
 * Copies up to `limit` bytes from the stack pointer, and stays within the stack. What lies below an
 * overflowed one reads as zeros. Returns the stack's lowest address, or 0.
 */
uint64_t view_copy_stack(const struct process_view *view, uint64_t sp, uint8_t *bytes, uint32_t limit,
                         struct stack_copy *out);
