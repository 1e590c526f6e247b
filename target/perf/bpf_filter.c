#include "target/perf/bpf_filter.h"

#include <errno.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "target/base/text_file.h"

#define VERIFIER_LOG_SIZE (64 * KIB)

static int load(const uint8_t *instructions, size_t size, uint32_t flags, char *log)
{
	union bpf_attr attr;
	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_KPROBE;
	attr.prog_flags = flags;
	attr.insn_cnt = (uint32_t)(size / sizeof(struct bpf_insn));
	attr.insns = (uintptr_t)instructions;
	/* The helper that reads user memory asks for such a licence. */
	attr.license = (uintptr_t)"Dual MIT/GPL";
	attr.kern_version = kernel_version(); /* Required before Linux 5.0. */
	attr.log_buf = (uintptr_t)log;
	attr.log_size = log ? VERIFIER_LOG_SIZE : 0;
	attr.log_level = log != NULL;
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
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
		if (copy[i].code == (BPF_JMP | BPF_CALL) && copy[i].imm == BPF_FUNC_probe_read_user) {
			copy[i].imm = BPF_FUNC_copy_from_user;
			reads_memory = true;
		}
	}
	return reads_memory ? load((const uint8_t *)copy, size, BPF_F_SLEEPABLE, NULL) : -1;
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
	AUTO_FREE char *log = calloc(1, VERIFIER_LOG_SIZE);
	AUTO_CLOSE int fd = log ? load(instructions, size, 0, log) : -1;
	const char *objection = log && fd < 0 ? objection_in(log) : "";
	if (!*objection && refusal == EINVAL)
		return error_set(err, "it lacks CONFIG_BPF_EVENTS");
	return error_set(err, "%s", *objection ? objection : strerror(refusal));
}

bool bpf_filter_attach(int event_fd, const uint8_t *instructions, size_t size, struct error *err)
{
	AUTO_CLOSE int program = load_sleepable(instructions, size);
	if (program < 0)
		program = load(instructions, size, 0, NULL);
	if (program < 0)
		return explain_refusal(instructions, size, err);
	return ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, program) == 0 ||
	       error_errno(err, "it cannot be attached");
}

int bpf_filter_load_trial(bool reads_memory)
{
	static const struct bpf_insn program[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_10, 0, 0 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_1, 0, 0, -8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, 0, 0, 8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, 0, 0, 0 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_probe_read_user },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	size_t count = reads_memory ? ARRAY_LEN(program) : 2;
	return load((const uint8_t *)(program + ARRAY_LEN(program) - count), count * sizeof(*program), 0,
	            NULL);
}
