/*
 * Stand-ins for the largest parts of musl that the agent would link. toolchain/agent.mk puts them in
 * place of the standard functions, so the rest of the code calls those by their usual names.
 */
#pragma once

#include <stdarg.h>

#include "common/util.h"

/* Only the linker refers to these, which link-time optimization cannot see. */
#define KEPT __attribute__((used))

/*
 * Knows %s, %c, %d, %u, %x and %%, with a width, the 0 flag, the sizes l, ll and z, and %.*s. The build
 * refuses any other conversion in the agent's strings: see toolchain/check_agent_formats.py.
 */
int small_vsnprintf(char *text, size_t size, const char *format, va_list arguments) PRINTF_LIKE(3, 0);

/* Quadratic at worst, so it is for short needles. */
char *small_strstr(const char *haystack, const char *needle);

/* Has texts for the errors that files, processes and perf events give. Any other is "error N". */
char *small_strerror(int number);

/* For assert. */
_Noreturn void small_assert_fail(const char *condition, const char *file, int line, const char *function);

/* As snprintf with "%s", and several times as fast. */
void copy_text(char *to, size_t size, const char *from);

/* With its code and its stack, the agent then stays under 16 MiB. */
#define HEAP_LIMIT (15 * MIB)
/* What grows with the workload stops here, and leaves the rest for finishing the recording. */
#define HEAP_LIMIT_FOR_TABLES (8 * MIB)

/*
 * For one thread. Up to 16 KiB, a block is a power of two and is kept for reuse; a larger one is a mapping.
 * They fail rather than map more than HEAP_LIMIT in all.
 */
void *small_malloc(size_t size);
void *small_calloc(size_t count, size_t size);
void *small_realloc(void *memory, size_t size);
void small_free(void *memory);

/* A zeroed block for `free`, for what the agent can do without. NULL past HEAP_LIMIT_FOR_TABLES. */
void *table_alloc(size_t size);
