/*
 * The loader runs an ifunc's resolver, and writes the chosen address in a slot. So this reads slots: in the
 * watched process, or else in a stand-in of our own, or else in any process. None but the stand-in is
 * stopped.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/io.h"
#include "target/assistant/environment.h"
#include "target/assistant/jobs.h"
#include "target/assistant/mapped_code.h"
#include "target/base/text_file.h"

#define MAX_IFUNCS 65536
#define MAX_CODE_MAPPINGS 16
#define STAND_IN_LIMIT_S 20
#define NOBODY 65534

struct ifunc_slots {
	uint64_t in_file, in_stand_in, choice;
};

struct ifunc_search {
	struct file_request file;
	uint64_t inode;
	size_t word_size, count, unknown_count;
	struct ifunc_slots *ifuncs;

	/* In the process that is being read. */
	uint32_t pid;
	struct mapping_report code[MAX_CODE_MAPPINGS];
	size_t code_count;
};

static bool note_code(void *context, const struct mapping_report *mapping)
{
	struct ifunc_search *search = context;
	if (mapping_may_be_of(mapping, &search->file, search->inode) &&
	    mapping_is_of(search->pid, mapping, &search->file))
		search->code[search->code_count++] = *mapping;
	return search->code_count < MAX_CODE_MAPPINGS;
}

static uint64_t offset_of(const struct ifunc_search *search, uint64_t address)
{
	for (const struct mapping_report *code = search->code; code < search->code + search->code_count;
	     code++)
		if (address - code->start < code->end - code->start)
			return address - code->start + code->file_offset;
	return CHOICE_IS_UNKNOWN;
}

static void read_slots(struct ifunc_search *search, uint32_t pid, bool is_stand_in)
{
	search->pid = pid;
	search->code_count = 0;
	procfs_each_mapping(pid, note_code, search);
	if (!search->code_count)
		return;
	AUTO_CLOSE int memory = open_formatted("/proc/%" PRIu32 "/mem", pid);
	uint64_t origin = is_stand_in ? 0 : search->code->start - search->code->file_offset;
	for (struct ifunc_slots *ifunc = search->ifuncs; ifunc < search->ifuncs + search->count; ifunc++) {
		uint64_t slot = is_stand_in ? ifunc->in_stand_in : ifunc->in_file, address = 0;
		if (ifunc->choice || !slot ||
		    !read_exactly_at(memory, &address, search->word_size, origin + slot))
			continue;
		ifunc->choice = offset_of(search, address);
		/* Any other process may have yet to fill its slots. */
		if (!ifunc->choice && address && is_stand_in)
			ifunc->choice = CHOICE_IS_ELSEWHERE;
		search->unknown_count -= ifunc->choice != CHOICE_IS_UNKNOWN;
	}
}

/* The loader and the file may be a container's, so they get no rights. */
static _Noreturn void become_stand_in(struct cursor program, uint32_t watched)
{
	static const char *const tuning[] = { "GLIBC_TUNABLES", "LD_HWCAP_MASK", "LD_LIBRARY_PATH" };
	char *settings[ARRAY_LEN(tuning) + 1] = { 0 }, root[32];
	for (size_t i = 0, count = 0; i < ARRAY_LEN(tuning); i++)
		count += (settings[count] = environment_setting(watched, tuning[i])) != NULL;
	int null = open("/dev/null", O_RDWR);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	int fd = (int)syscall(SYS_memfd_create, "stand-in", 0);
	snprintf(root, sizeof(root), "/proc/%" PRIu32 "/root", watched);
	/* musl's own functions for these bring in the means to signal every thread. */
	bool is_confined = geteuid() != 0 || ((!watched || (chdir(root) == 0 && chroot(".") == 0)) &&
	                                      syscall(SYS_setgroups, 0, NULL) == 0 &&
	                                      syscall(SYS_setresgid, NOBODY, NOBODY, NOBODY) == 0 &&
	                                      syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY) == 0);
	alarm(STAND_IN_LIMIT_S);
	if (is_confined && write_all(fd, program.data, program.size) &&
	    ptrace(PTRACE_TRACEME, 0, 0L, 0L) == 0)
		fexecve(fd, (char *[]){ (char *)"stand-in", NULL }, settings);
	_exit(1);
}

static bool stops_with(pid_t child, int signal_number)
{
	int status;
	return waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) == signal_number;
}

/* Its last relocation faults, so the loader never gets as far as any constructor. */
static void read_stand_in(struct ifunc_search *search, struct cursor program, uint32_t watched)
{
	pid_t child = fork();
	if (!child)
		become_stand_in(program, watched);
	if (child < 0)
		return;
	if (stops_with(child, SIGTRAP) && ptrace(PTRACE_CONT, child, 0L, 0L) == 0 &&
	    stops_with(child, SIGSEGV))
		read_slots(search, (uint32_t)child, true);
	if (waitpid(child, NULL, WNOHANG) == 0) { /* Otherwise its pid is no longer ours. */
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
}

static bool read_any_process(void *context, uint32_t pid)
{
	struct ifunc_search *search = context;
	read_slots(search, pid, false);
	return search->unknown_count && !search->code_count;
}

bool find_ifunc_choices(struct cursor *question, struct buffer *answer, struct error *err)
{
	struct ifunc_search search = { .file = file_request_read(question) };
	const char *process = cursor_string(question);
	search.word_size = (size_t)cursor_varint_max(question, sizeof(uint64_t));
	struct cursor stand_in = cursor_blob(question);
	search.count = search.unknown_count = (size_t)cursor_varint_max(question, MAX_IFUNCS);
	AUTO_FREE struct ifunc_slots *ifuncs = search.ifuncs = calloc(search.count + 1, sizeof(*ifuncs));
	for (size_t i = 0; ifuncs && i < search.count; i++) {
		ifuncs[i].in_file = cursor_varint(question);
		ifuncs[i].in_stand_in = cursor_varint(question);
	}
	if (!ifuncs || question->failed)
		return error_set(err, "xassist cannot read its question");

	search.inode = inode_of_file(&search.file);
	uint32_t watched = *process ? procfs_find_process(process) : 0;
	if (watched)
		read_slots(&search, watched, false);
	if (search.unknown_count && stand_in.size)
		read_stand_in(&search, stand_in, watched);
	if (search.unknown_count)
		procfs_each_process(read_any_process, &search);
	for (size_t i = 0; i < search.count; i++)
		buffer_varint(answer, ifuncs[i].choice);
	return true;
}
