/* Names for addresses. Each is worked out once, and equal places give equal pointers. */
#pragma once

#include "host/recording/recording.h"
#include "host/symbolize/location.h"

struct symbolizer;

struct symbolizer *symbolizer_new(void);
void symbolizer_free(struct symbolizer *symbolizer); /* And every location that it gave. */
/* Call it before the first lookup, if at all. */
void symbolizer_set_naming(struct symbolizer *symbolizer, struct naming naming);

/* Follows the symbols that a recording announces, and ignores other entries. */
void symbolizer_apply(struct symbolizer *symbolizer, const struct entry *entry);

/* The innermost frame at that place. Neither returns NULL. `module` may be NULL. */
const struct location *symbolize_user(struct symbolizer *symbolizer, struct module *module,
                                      uint64_t file_offset);
const struct location *symbolize_kernel(struct symbolizer *symbolizer, uint64_t address);
/* Whether a caller's address in the kernel follows no call, and so is looked up as it is. */
bool is_kernel_return_point(const struct symbolizer *symbolizer, uint64_t address);
/* What the process's perf map called the address; NULL if it has no such name. */
const struct location *symbolize_generated(struct symbolizer *symbolizer, uint32_t pid, uint64_t address);
/* The same name alone, and where its function starts. */
const char *generated_function_at(const struct symbolizer *symbolizer, uint32_t pid, uint64_t address,
                                  uint64_t *start);
/* A frame that a pack has named already. It must have a name; `module` may be NULL. */
const struct location *symbolize_packed(struct symbolizer *symbolizer, struct module *module,
                                        const struct packed_frame *frame);
