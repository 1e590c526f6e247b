#include "host/syscall/signatures.h"

#include <string.h>

#include "common/syscall_fields.h"

static const struct {
	const char *signature, *names;
} signatures[] = {
	{ "", "getpid getppid gettid getuid geteuid getgid getegid getuid32 geteuid32 getgid32 "
	      "getegid32 getpgrp setsid sync pause fork vfork sched_yield munlockall rt_sigreturn "
	      "sigreturn restart_syscall inotify_init vhangup get_tls" },
	{ "i", "close dup fsync fdatasync syncfs exit exit_group fchdir getpgid getsid setuid setgid "
	       "setuid32 setgid32 setfsuid setfsgid sched_getscheduler sched_get_priority_max "
	       "sched_get_priority_min epoll_create timer_delete timer_getoverrun nice alarm eventfd" },
	{ "x", "brk set_tid_address set_tls set_thread_area get_thread_area uname sysinfo times time "
	       "pipe shmdt mlockall unshare epoll_create1 inotify_init1 personality adjtimex io_destroy "
	       "mq_unlink" },
	{ "o", "umask" },
	{ "p", "chdir chroot rmdir unlink swapoff acct" },
	{ "pp", "rename link symlink pivot_root" },
	{ "po", "chmod mkdir creat" },
	{ "px", "stat lstat stat64 lstat64 statfs access utime utimes umount2 swapon removexattr "
	        "lremovexattr" },
	{ "pl", "truncate" },
	{ "pL", "truncate64" },
	{ "pux", "statfs64" },
	{ "pxo", "open" },
	{ "pox", "mknod" },
	{ "pxx", "execve" },
	{ "pii", "chown lchown chown32 lchown32" },
	{ "pxu", "readlink listxattr llistxattr" },
	{ "pxxu", "getxattr lgetxattr" },
	{ "pxxux", "setxattr lsetxattr" },
	{ "xpxxx", "mount" },
	{ "ipx", "inotify_add_watch" },
	{ "dpx", "unlinkat faccessat futimesat open_tree" },
	{ "dpo", "mkdirat fchmodat" },
	{ "dpxo", "openat" },
	{ "dpox", "mknodat fchmodat2" },
	{ "dpxx", "newfstatat fstatat64 faccessat2 utimensat utimensat_time64" },
	{ "dpxu", "readlinkat openat2" },
	{ "dpxxx", "statx execveat name_to_handle_at" },
	{ "dpiix", "fchownat" },
	{ "pdp", "symlinkat" },
	{ "dpdp", "renameat" },
	{ "dpdpx", "renameat2 linkat" },
	{ "ii", "dup2 kill tkill listen shutdown setpgid getpriority flock setreuid setregid "
	        "inotify_rm_watch ioprio_get" },
	{ "ix", "fstat fstat64 fstatfs clock_gettime clock_gettime64 clock_getres clock_getres_time64 "
	        "clock_settime clock_settime64 getrlimit ugetrlimit setrlimit getrusage getitimer "
	        "getgroups getgroups32 setgroups setgroups32 sched_getparam sched_setparam timerfd_create "
	        "timerfd_gettime timerfd_gettime64 timer_gettime timer_gettime64 eventfd2 pidfd_open "
	        "setns arch_prctl signal socketcall" },
	{ "io", "fchmod" },
	{ "il", "ftruncate" },
	{ "iL", "ftruncate64" },
	{ "xx", "gettimeofday settimeofday nanosleep sigaltstack pipe2 memfd_create capget capset" },
	{ "xu", "munmap mlock munlock getcwd set_robust_list clone3 rt_sigsuspend rt_sigpending "
	        "sethostname" },
	{ "ux", "io_setup io_uring_setup" },
	{ "iii", "tgkill fchown fchown32 setpriority setresuid setresgid setresuid32 setresgid32 "
	         "ioprio_set" },
	{ "iix", "dup3 sched_setscheduler close_range" },
	{ "ixi", "readv writev connect bind socket membarrier syslog" },
	{ "ixu", "read write getdents getdents64 semop bpf" },
	{ "ixx", "ioctl fcntl fcntl64 accept getsockname getpeername sendmsg recvmsg setitimer "
	         "timer_create sched_setattr waitpid sigaction sigprocmask shmat rt_sigqueueinfo" },
	{ "iux", "sched_getaffinity sched_setaffinity fstatfs64" },
	{ "ili", "lseek" },
	{ "iLu", "readahead" },
	{ "xux", "mprotect msync mincore getrandom" },
	{ "xui", "madvise poll" },
	{ "xxx", "getresuid getresgid getresuid32 getresgid32 getcpu cacheflush riscv_flush_icache" },
	{ "ixxx", "wait4 accept4 clock_nanosleep clock_nanosleep_time64 timerfd_settime timerfd_settime64 "
	          "timer_settime timer_settime64" },
	{ "ixxu", "rt_sigaction rt_sigprocmask fgetxattr" },
	{ "iixx", "prlimit64 ptrace" },
	{ "iiix", "epoll_ctl" },
	{ "ixix", "socketpair sendmmsg" },
	{ "ixii", "epoll_wait" },
	{ "iixu", "sendfile sendfile64" },
	{ "ixux", "send recv signalfd4 msgsnd" },
	{ "ixuL", "pread64 pwrite64" },
	{ "ixLL", "fallocate" },
	{ "xuxx", "rseq" },
	{ "xxxu", "rt_sigtimedwait rt_sigtimedwait_time64" },
	{ "iiixi", "setsockopt" },
	{ "iiixx", "getsockopt" },
	{ "ixxxx", "select _newselect prctl" },
	{ "iixxx", "waitid" },
	{ "ixixx", "recvmmsg recvmmsg_time64" },
	{ "iuuxi", "_llseek" },
	{ "xuxxu", "ppoll ppoll_time64" },
	{ "xuuxx", "mremap" },
	{ "xxxxx", "clone" },
	{ "xiiix", "perf_event_open" },
	{ "xuxxix", "mmap mmap2" },
	{ "xxixxx", "futex futex_time64" },
	{ "ixuxxi", "sendto" },
	{ "ixuxxx", "recvfrom" },
	{ "ixiixu", "epoll_pwait" },
	{ "ixxxxx", "pselect6 pselect6_time64" },
	{ "ixixux", "splice copy_file_range" },
};

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);
	for (const char *found = words; length && (found = strstr(found, word)); found += length)
		if ((found == words || found[-1] == ' ') && (!found[length] || found[length] == ' '))
			return true;
	return false;
}

const char *syscall_signature(const struct arch *arch, const char *name)
{
	if (arch && arch->syscalls_by_block && has_word(arch->syscalls_by_block, name))
		return "x";
	for (size_t i = 0; i < ARRAY_LEN(signatures); i++)
		if (has_word(signatures[i].names, name))
			return signatures[i].signature;
	return "xxxxxx";
}

size_t syscall_argument_place(const struct arch *arch, char letter, size_t next, size_t *count)
{
	bool is_pair = letter == 'L' && arch && arch->word_size == 4;
	*count = is_pair ? 2 : 1;
	return next + (is_pair && arch->aligns_register_pairs ? next % 2 : 0);
}

size_t syscall_register_count(const struct arch *arch, const char *name)
{
	size_t next = 0, count;
	for (const char *letter = syscall_signature(arch, name); *letter; letter++) {
		next = syscall_argument_place(arch, *letter, next, &count);
		next += count;
	}
	return MIN_OF(next, MAX_SYSCALL_ARGUMENTS);
}

bool syscall_returns_address(const char *name)
{
	return has_word("brk mmap mmap2 mremap shmat get_tls", name);
}
