#include "target/perf/bpf_filter.h"

#include <errno.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "target/base/text_file.h"
#include "target/perf/perf_call.h"

#define VERIFIER_LOG_SIZE (64 * KIB)

static int load(const uint8_t *instructions, size_t size, uint32_t flags, char *log)
{
	struct program_load request = {
		.type = BPF_PROG_TYPE_KPROBE,
		.flags = flags,
		.instruction_count = (uint32_t)(size / sizeof(struct bpf_insn)),
		.instructions = (uintptr_t)instructions,
		/* The helper that reads user memory asks for such a licence. */
		.licence = (uintptr_t)"Dual MIT/GPL",
		.kernel_version = kernel_version(), /* Required before Linux 5.0. */
		.log = (uintptr_t)log,
		.log_size = log ? VERIFIER_LOG_SIZE : 0,
		.log_level = log != NULL,
	};
	/* Before Linux 5.11 a program counts as locked memory, root's too, on top of all the user's rings. */
	struct rlimit before;
	bool is_lifted =
		!prlimit(0, RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }, &before);
	int fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
	if (is_lifted)
		prlimit(0, RLIMIT_MEMLOCK, &before, NULL);
	return fd;
}

/*
 * bpf_probe_read_user fails on a page that is not present, and in later kernels the program runs before the
 * fetch of arguments that would bring it in. From 6.0 a program may sleep, and so use a helper that waits.
 */
static int load_sleepable(const uint8_t *instructions, size_t size)
{
	AUTO_FREE struct bpf_insn *copy = malloc(size);
	if (!copy)
		return -1;
	memcpy(copy, instructions, size);
	bool reads_memory = false;
	for (size_t i = 0; i < size / sizeof(*copy); i++) {
		if (copy[i].code == (BPF_JMP | BPF_CALL) && copy[i].imm == HELPER_PROBE_READ_USER) {
			copy[i].imm = HELPER_COPY_FROM_USER;
			reads_memory = true;
		}
	}
	return reads_memory ? load((const uint8_t *)copy, size, PROGRAM_IS_SLEEPABLE, NULL) : -1;
}

/* The verifier's log ends with its objection, and then its statistics. */
static const char *objection_in(char *log)
{
	char *statistics = strstr(log, "\nprocessed ");
	size_t length = statistics ? (size_t)(statistics - log) : strlen(log);
	log[length - (length && log[length - 1] == '\n')] = '\0';
	const char *last_line = strrchr(log, '\n');
	return last_line ? last_line + 1 : strncmp(log, "processed ", strlen("processed ")) ? log : "";
}

static bool explain_refusal(const uint8_t *instructions, size_t size, struct error *err)
{
	int refusal = errno;
	if (refusal == ENOSYS)
		return error_set(err, "it lacks CONFIG_BPF_SYSCALL");
	if (refusal == EPERM && kernel_is_before(5, 11))
		return error_set(err, "before Linux 5.11 that needs root, and room under ulimit -l");
	AUTO_CLOSE int simplest = bpf_filter_load_trial(false);
	if (simplest < 0 && errno == EINVAL)
		return error_set(err, "it lacks CONFIG_BPF_EVENTS");
	if (refusal == EINVAL && kernel_is_before(5, 5))
		return error_set(err, "this condition needs Linux 5.5");
	AUTO_FREE char *log = calloc(1, VERIFIER_LOG_SIZE);
	AUTO_CLOSE int fd = log ? load(instructions, size, 0, log) : -1;
	const char *objection = log && fd < 0 ? objection_in(log) : "";
	return error_set(err, "%s", *objection ? objection : strerror(refusal));
}

bool bpf_filter_attach(int event_fd, const uint8_t *instructions, size_t size, struct error *err)
{
	AUTO_CLOSE int program = load_sleepable(instructions, size);
	if (program < 0)
		program = load(instructions, size, 0, NULL);
	if (program < 0)
		return explain_refusal(instructions, size, err);
	return perf_control(event_fd, PERF_EVENT_IOC_SET_BPF, (uintptr_t)program) ||
	       error_errno(err, "it cannot be attached");
}

int bpf_filter_load_trial(bool reads_memory)
{
	static const struct bpf_insn program[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_10, 0, 0 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_1, 0, 0, -8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, 0, 0, 8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, 0, 0, 0 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, HELPER_PROBE_READ_USER },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	size_t count = reads_memory ? ARRAY_LEN(program) : 2;
	return load((const uint8_t *)(program + ARRAY_LEN(program) - count), count * sizeof(*program), 0,
	            NULL);
}
