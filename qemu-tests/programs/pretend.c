/*
 * pretend KIND COMMAND...: runs the command with its system calls answered as on another kind of board. A
 * KIND such as linux-4.4.0 is a kernel of that version, and needs root.
 */
#define _FILE_OFFSET_BITS 64
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <linux/version.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#define FIRST_PMU_TYPE 8
#define PASS_ON (-1) /* An answer that lets the kernel have the call. Any other is an errno, or 0. */

static const char *kind, *release;
static unsigned version = UINT32_MAX;
static bool has_probe_on_overlay;

static bool is_before(unsigned major, unsigned minor)
{
	return version < KERNEL_VERSION(major, minor, 0);
}

/* Linux 4.4 knows the flags up to context_switch, and takes a longer attr only if the rest is zero. */
static int open_event_as_old_kernel(const struct perf_event_attr *attr)
{
	unsigned long long flags;
	memcpy(&flags, (const char *)&attr->read_format + sizeof(attr->read_format), sizeof(flags));
	for (size_t i = PERF_ATTR_SIZE_VER5; i < sizeof(*attr); i++)
		if (((const char *)attr)[i])
			return E2BIG;
	if (flags >> 27 || attr->read_format >> 4 || attr->sample_type >> 19 || attr->sample_max_stack)
		return EINVAL;
	if (is_before(4, 1) && attr->use_clockid)
		return EINVAL;
	/* uprobe_register finds no readpage on the overlay's own inode. */
	return attr->type == PERF_TYPE_TRACEPOINT && has_probe_on_overlay ? EIO : PASS_ON;
}

/* A software clock stands in for a hardware counter. */
static int open_counter(struct perf_event_attr *attr, int cpu)
{
	if ((!strcmp(kind, "pmu-on-cpu-0") && cpu > 0) ||
	    (!strcmp(kind, "pmu-types") && attr->config >> 32 != FIRST_PMU_TYPE + (unsigned)cpu))
		return ENOENT;
	if (!strncmp(kind, "cortex-a9", strlen("cortex-a9")) && (attr->exclude_kernel || attr->exclude_hv))
		return strcmp(kind, "cortex-a9") ? EOPNOTSUPP : EINVAL;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = strcmp(kind, "stuck-pmu") ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY;
	if (!strcmp(kind, "silent-pmu") && attr->sample_period) {
		attr->freq = 0;
		attr->sample_period = 1ULL << 60;
	}
	return PASS_ON;
}

static int open_event(int memory, const __u64 *args)
{
	struct perf_event_attr attr;
	if (pread(memory, &attr, sizeof(attr), (off_t)args[0]) != sizeof(attr))
		return EFAULT;
	if (release)
		return is_before(4, 7) ? open_event_as_old_kernel(&attr) : PASS_ON;
	int answer = attr.type == PERF_TYPE_HARDWARE ? open_counter(&attr, (int)args[2]) : PASS_ON;
	return pwrite(memory, &attr, sizeof(attr), (off_t)args[0]) == sizeof(attr) ? answer : EFAULT;
}

static int define_probe(int memory, unsigned pid, const __u64 *args)
{
	char path[64], target[128] = "", line[4096] = "";
	snprintf(path, sizeof(path), "/proc/%u/fd/%d", pid, (int)args[0]);
	if (readlink(path, target, sizeof(target) - 1) < 0 || !strstr(target, "/uprobe_events"))
		return PASS_ON;
	if (args[2] >= sizeof(line) || pread(memory, line, args[2], (off_t)args[1]) < 0)
		return EFAULT;
	const char *file = strstr(line, "/fd/");
	if (!file)
		return PASS_ON;
	bool has_semaphore = file[strcspn(file, " (")] == '(';
	if ((is_before(4, 9) && strstr(file, ":x")) ||
	    (is_before(4, 20) && (has_semaphore || strchr(line, '['))))
		return EINVAL;
	struct statfs disk;
	snprintf(path, sizeof(path), "/proc/%u/fd/%ld", pid, strtol(file + strlen("/fd/"), NULL, 10));
	has_probe_on_overlay |= statfs(path, &disk) == 0 && disk.f_type == OVERLAYFS_SUPER_MAGIC;
	return PASS_ON;
}

static int load_program(int memory, const __u64 *args)
{
	union bpf_attr attr = { 0 };
	if (args[2] > sizeof(attr) || pread(memory, &attr, args[2], (off_t)args[1]) < 0)
		return EFAULT;
	if ((is_before(5, 0) && attr.kern_version != version) || (is_before(5, 10) && attr.prog_flags))
		return EINVAL;
	for (size_t i = 0; is_before(5, 5) && i < attr.insn_cnt; i++) {
		struct bpf_insn step;
		if (pread(memory, &step, sizeof(step), (off_t)(attr.insns + i * sizeof(step))) < 0)
			return EFAULT;
		if (step.code == (BPF_JMP | BPF_CALL) && step.imm >= BPF_FUNC_probe_read_user)
			return EINVAL;
	}
	return PASS_ON;
}

static int give_names(int memory, const __u64 *args, const struct utsname *names)
{
	return pwrite(memory, names, sizeof(*names), (off_t)args[0]) == sizeof(*names) ? 0 : EFAULT;
}

static void serve(int listener, const struct utsname *names)
{
	struct seccomp_notif call = { 0 };
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
		return;
	char path[64];
	snprintf(path, sizeof(path), "/proc/%u/mem", call.pid);
	int memory = open(path, O_RDWR), answer;
	if (call.data.nr == SYS_perf_event_open)
		answer = open_event(memory, call.data.args);
	else if (call.data.nr == SYS_write)
		answer = define_probe(memory, call.pid, call.data.args);
	else if (call.data.nr == SYS_bpf)
		answer = load_program(memory, call.data.args);
	else
		answer = give_names(memory, call.data.args, names);
	close(memory);
	struct seccomp_notif_resp reply = { .id = call.id, .error = -answer };
	if (answer == PASS_ON)
		reply = (struct seccomp_notif_resp){ .id = call.id,
			                             .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

static bool take_release(struct utsname *names)
{
	char *next, path[] = "/tmp/release-XXXXXX";
	unsigned major = (unsigned)strtoul(release, &next, 10),
		 minor = (unsigned)strtoul(next + 1, &next, 10);
	version = KERNEL_VERSION(major, minor, (unsigned)strtoul(next + 1, NULL, 10));
	uname(names);
	snprintf(names->release, sizeof(names->release), "%s", release);
	return dprintf(mkostemp(path, O_CLOEXEC), "%s\n", release) > 0 && unshare(CLONE_NEWNS) == 0 &&
	       mount(path, "/proc/sys/kernel/osrelease", NULL, MS_BIND, NULL) == 0 && unlink(path) == 0;
}

static int install_filter(void)
{
	unsigned calls[] = { SYS_perf_event_open, SYS_write, SYS_bpf, SYS_uname };
	unsigned short count = release ? 4 : 1, length = 0;
	struct sock_filter filter[8];
	filter[length++] =
		(struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
	for (unsigned short i = 0; i < count; i++)
		filter[length++] =
			(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], count - i, 0);
	filter[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	filter[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
	                    &(struct sock_fprog){ length, filter });
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	kind = argv[1];
	if (!strncmp(kind, "linux-", strlen("linux-")))
		release = kind + strlen("linux-");
	struct utsname names;
	int listener = !release || take_release(&names) ? install_filter() : -1;
	pid_t command = getpid();
	/* The filter holds for the server too, so it makes none of those calls. */
	if (listener >= 0 && fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			close(fd);
		while (getppid() == command)
			serve(listener, &names);
		return 0;
	}
	if (listener >= 0)
		execvp(argv[2], argv + 2);
	int failure = errno;
	close(listener);
	fprintf(stderr, "pretend: %s\n", strerror(failure));
	return 1;
}
