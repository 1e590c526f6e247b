/* The functions that the program would have called without us. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

#if __SIZEOF_SIZE_T__ == 8
#define SIZE_CODE "m"
#else
#define SIZE_CODE "j"
#endif
#define ALIGN_CODE "St11align_val_t"
#define NOTHROW_CODE "RKSt9nothrow_t"

/* These are X(our name, symbol). */
#define C_FUNCTIONS(X)                                                                                       \
	X(malloc, "malloc")                                                                                  \
	X(calloc, "calloc")                                                                                  \
	X(realloc, "realloc")                                                                                \
	X(reallocarray, "reallocarray")                                                                      \
	X(free, "free")                                                                                      \
	X(memalign, "memalign")                                                                              \
	X(aligned_alloc, "aligned_alloc")                                                                    \
	X(posix_memalign, "posix_memalign")                                                                  \
	X(valloc, "valloc")                                                                                  \
	X(pvalloc, "pvalloc")                                                                                \
	X(mmap, "mmap")                                                                                      \
	X(mmap64, "mmap64")                                                                                  \
	X(mremap, "mremap")                                                                                  \
	X(munmap, "munmap")                                                                                  \
	X(dlclose, "dlclose")                                                                                \
	X(prctl, "prctl")

#define NEW_FORMS(X, name, start)                                                                            \
	X(name, start)                                                                                       \
	X(name##_nothrow, start NOTHROW_CODE)                                                                \
	X(name##_aligned, start ALIGN_CODE) X(name##_aligned_nothrow, start ALIGN_CODE NOTHROW_CODE)
#define DELETE_FORMS(X, name, start)                                                                         \
	NEW_FORMS(X, name, start)                                                                            \
	X(name##_sized, start SIZE_CODE) X(name##_sized_aligned, start SIZE_CODE ALIGN_CODE)
#define NEW_OPERATORS(X) NEW_FORMS(X, new, "_Znw" SIZE_CODE) NEW_FORMS(X, new_array, "_Zna" SIZE_CODE)
#define DELETE_OPERATORS(X) DELETE_FORMS(X, delete, "_ZdlPv") DELETE_FORMS(X, delete_array, "_ZdaPv")
#define ALL_FUNCTIONS(X) C_FUNCTIONS(X) NEW_OPERATORS(X) DELETE_OPERATORS(X)

#define NEXT_ID(name, symbol) NEXT_##name,
enum next_id {
	ALL_FUNCTIONS(NEXT_ID) NEXT_COUNT
};

/* Every argument and result is a word, and a function ignores the arguments that it does not take. */
typedef uintptr_t word;

struct next_functions {
	word addresses[NEXT_COUNT];
	word allocator_start, allocator_size; /* Of the code of the file that has malloc. */
	bool are_found;
	bool is_bypassed; /* A file before ours has malloc. */
};

extern struct next_functions next;

/*
 * It allocates nothing, unlike dlsym. A symbol of ours that no other file has is withdrawn, so that a library
 * which is loaded later binds as it would without us.
 */
void find_next_functions(void);

static inline bool is_in_allocator(word address)
{
	return address - next.allocator_start < next.allocator_size;
}

#pragma GCC visibility pop
