/* One recorded system call. See common/syscall_fields.h. */
#pragma once

#include "common/syscall_fields.h"
#include "host/recording/recording.h"

#define SYSCALL_NAME_SIZE 32

/* It points into its sample. */
struct syscall {
	const struct arch *arch;      /* The program's, or NULL. */
	char name[SYSCALL_NAME_SIZE]; /* "syscall_N" if the headers do not have it. */
	const char *carrier;          /* The call that it was made through, such as socketcall; or NULL. */
	bool is_32_bit, has_entry, has_result;
	size_t argument_count;
	uint64_t arguments[MAX_SYSCALL_ARGUMENTS];
	const char
		*paths[MAX_SYSCALL_ARGUMENTS]; /* The kernel's copy of what an argument points at, or NULL. */
	int64_t result;
	uint64_t duration; /* In ns, or up to the end if it has no result. 0 without its entry. */
};

/* Damaged fields give a call named "[unknown]". */
struct syscall syscall_read(const struct arch *kernel, const struct sample *sample);
/* Whether the user asked for it. The event's note has the names, each between commas; or is empty for all. */
bool syscall_is_wanted(const struct event_info *event, const struct syscall *call);

/* 0 unless it failed. */
uint32_t syscall_error(const struct syscall *call);
/* Appends "ENOENT", or "E600" for one with no name. */
void syscall_describe_error(struct buffer *out, const struct syscall *call);
/* Appends, escaped: openat(AT_FDCWD, "/etc/app", 0x80000, 0) = -1 ENOENT <12.0 us> */
void syscall_describe(struct buffer *out, const struct syscall *call);
