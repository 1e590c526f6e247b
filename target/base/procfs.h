/* What /proc says of processes. */
#pragma once

#include "common/identity.h"

#define TASK_NAME_SIZE 16

/* A mapping as the kernel describes it, in /proc or in a ring. */
struct mapping_report {
	uint64_t start, end, file_offset;
	uint64_t inode;           /* 0 when the kernel gave the identity in its place. */
	struct identity identity; /* Often IDENTITY_NONE. */
	const char *path;
	const char *permissions; /* Only from /proc: such as "r-xp". */
};

struct task_status {
	char name[TASK_NAME_SIZE];
	uint32_t pid, parent_pid;
	bool is_dead;   /* A zombie. */
	bool is_active; /* Running or runnable. */
};

/* Each stops early if `visit` returns false, and returns false if the listing cannot be read. */
bool each_numbered_entry(int folder_to_close, bool (*visit)(void *context, uint32_t number), void *context);
bool procfs_each_process(bool (*visit)(void *context, uint32_t pid), void *context);
bool procfs_each_thread(uint32_t pid, bool (*visit)(void *context, uint32_t tid), void *context);
/* Executable ones only, by address. `pid` may be any thread's id. */
bool procfs_each_mapping(uint32_t pid, bool (*visit)(void *context, const struct mapping_report *mapping),
                         void *context);
bool procfs_each_mapping_of_any_kind(uint32_t pid,
                                     bool (*visit)(void *context, const struct mapping_report *mapping),
                                     void *context);

/* The same for the text of such a file, which it changes. */
void each_mapping_in(char *text, bool (*visit)(void *context, const struct mapping_report *mapping),
                     void *context);

/* The number after a label in such a file as `status`; or 0. */
uint32_t status_number(char *text, const char *label);

uint64_t procfs_available_memory(void); /* In bytes; UINT64_MAX if it does not say. */
uint64_t procfs_oom_kills(void);        /* Since the boot; 0 before Linux 4.13. */
bool procfs_status(uint32_t tid, struct task_status *status);
/* By its task name, or by the last part of its first argument. */
bool procfs_has_name(uint32_t pid, const char *name);

/* The ancestor that carries our link, such as an SSH server, or xanalyze itself; 0 if there is none. */
uint32_t procfs_find_server(void);

#define NO_STAT_FIELD (UINT64_C(1) << 63)
/* A number in a living thread's `stat`, by its place in proc(5). */
uint64_t procfs_stat_field(uint32_t tid, int number);

/* By its pid or name; 0 if there is none. */
uint32_t procfs_find_process(const char *pid_or_name);

/* Gives generated code one name, and drops the kernel's " (deleted)". Returns the path to use. */
const char *tidy_mapping_path(char *path);
