#include "target/heap/link.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/net.h>
#include <stdarg.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/atomic.h"
#include "common/util.h"
#include "target/heap/ring.h"
#include "target/heap/thread.h"

#ifdef SYS_mmap2
#define MMAP_CALL SYS_mmap2
#define GETEUID_CALL SYS_geteuid32
#define GETRLIMIT_CALL SYS_ugetrlimit
#else
#define MMAP_CALL SYS_mmap
#define GETEUID_CALL SYS_geteuid
#define GETRLIMIT_CALL SYS_getrlimit
#endif

/* Where there is one call for all of them, older kernels have no other. */
#ifdef SYS_socketcall
#define SOCKET_CALL(name, NAME, ...) system_call(SYS_socketcall, SYS_##NAME, (word)(word[]){ __VA_ARGS__ })
#else
#define SOCKET_CALL(name, NAME, ...) system_call(SYS_##name, __VA_ARGS__)
#endif

#define WIPE_ON_FORK 18
#define MEMORY_FILE_FLAGS 3 /* It closes on exec, and can be sealed. */
#define ADD_SEALS 1033
#define SEAL_SHRINK 2

/* glibc has the first, and musl the second. */
extern int register_with_glibc(void (*)(void), void (*)(void), void (*)(void),
                               void *) __asm__("__register_atfork") __attribute__((weak));
extern int register_with_musl(void (*)(void), void (*)(void), void (*)(void)) __asm__("pthread_atfork")
	__attribute__((weak));

struct heap_doorbell doorbell = { HEAP_PROTOCOL, .has_rung = true, .is_awake = true };
struct heap_link *volatile current_link;
bool is_confined;

static struct heap_link *region;
static struct heap_invitation accepted; /* The last, by which the region is laid out. */
static volatile uint32_t is_busy;
static bool has_started, is_constructed;

long system_call(long number, ...)
{
	va_list list;
	va_start(list, number);
	word a = va_arg(list, word), b = va_arg(list, word), c = va_arg(list, word), d = va_arg(list, word),
	     e = va_arg(list, word);
	va_end(list);
	int before = errno;
	long result = syscall(number, a, b, c, d, e, 0L);
	if (result == -1)
		result = -errno;
	errno = before;
	return result;
}

static void close_file(long fd)
{
	system_call(SYS_close, (word)fd);
}

static long map(void *address, word size, word flags, long fd)
{
	long result =
		system_call(MMAP_CALL, (word)address, size, (word)(PROT_READ | PROT_WRITE), flags, (word)fd);
	return result < 0 && result > -4096 ? 0 : result;
}

static void fall_asleep(void)
{
	current_link = NULL;
	doorbell.is_awake = doorbell.has_rung;
}

/* Enough that no access leaves the shared memory. xassist refuses any invitation but its own. */
static bool is_valid(const struct heap_invitation *invitation)
{
	return invitation->protocol == HEAP_PROTOCOL && invitation->stack_size <= UINT16_MAX &&
	       invitation->ring_size - 2 * HEAP_BELL_LEVEL < MAX_HEAP_RING &&
	       !(invitation->ring_size & (invitation->ring_size - 1)) &&
	       ((invitation->bucket_count - 1) | invitation->node_count) < 2 * MAX_HEAP_NODES;
}

/* Whoever listens will see the stacks. Its user must be one who could read our memory anyway. */
static bool is_trusted(long socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	if (SOCKET_CALL(getsockopt, GETSOCKOPT, (word)socket, SOL_SOCKET, SO_PEERCRED, (word)&peer,
	                (word)&size))
		return false;
	return !peer.uid ||
	       (peer.uid == (uid_t)system_call(GETEUID_CALL) && system_call(SYS_prctl, PR_GET_DUMPABLE) == 1);
}

static bool send_file(long socket, int fd)
{
	struct {
		struct cmsghdr header; // NOLINT(clang-diagnostic-gnu-variable-sized-type-not-at-end)
		int fd;
	} control = { { .cmsg_len = CMSG_LEN(sizeof(fd)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS },
		      fd };
	struct iovec byte = { &fd, 1 };
	struct msghdr message = {
		.msg_iov = &byte, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof(control)
	};
	return SOCKET_CALL(sendmsg, SENDMSG, (word)socket, (word)&message, MSG_NOSIGNAL) == 1;
}

/* Its pages exist only once they are used. A larger file than the limit allows would raise SIGXFSZ. */
static long make_memory_file(word size)
{
	word limits[2] = { 0 };
	system_call(GETRLIMIT_CALL, RLIMIT_FSIZE, (word)limits);
	long fd = limits[0] < size ? -1
	                           : system_call(SYS_memfd_create, (word)HEAP_MEMORY_NAME, MEMORY_FILE_FLAGS);
	system_call(SYS_ftruncate, (word)fd, size);
	if (fd < 0 || !system_call(SYS_fcntl, (word)fd, ADD_SEALS, SEAL_SHRINK))
		return fd;
	close_file(fd);
	return -1;
}

static bool has_same_layout(const struct heap_invitation *a, const struct heap_invitation *b)
{
	return a->ring_size == b->ring_size && a->bucket_count == b->bucket_count &&
	       a->node_count == b->node_count;
}

static bool share_memory(const struct heap_invitation *invitation, long fd)
{
	static uint32_t session_count;
	word size = heap_shared_size(invitation);
	if (!region || !has_same_layout(invitation, &accepted)) {
		// NOLINTNEXTLINE(performance-no-int-to-ptr)
		region = (void *)map(NULL, LINK_PRIVATE_SIZE + size,
		                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
		system_call(SYS_madvise, (word)region, (word)(region ? LINK_PRIVATE_SIZE : 0), WIPE_ON_FORK);
	}
	accepted = *invitation;
	if (!region || !map(link_header(region), size, MAP_SHARED | MAP_FIXED, fd))
		return false;
	*region = (struct heap_link){ ++session_count, accepted.bucket_count - 1, accepted, false };
	struct heap_header *header = link_header(region);
	header->invitation = accepted;
	header->word_size = sizeof(word);
	header->is_bypassed = next.is_bypassed;
	header->is_open = header->bell_is_armed = true;
	system_call(SYS_prctl, PR_GET_NAME, (word)header->name);
	return true;
}

static void copy_mappings(struct heap_link *link)
{
	if (ring_begin_mappings(link))
		ring_end_mappings(link);
}

/* It waits for nothing, and leaves no file open. */
static void join(struct heap_invitation invitation)
{
	fall_asleep();
	if (!is_valid(&invitation) || (is_confined && !invitation.ignores_seccomp))
		return;
	const struct heap_socket_address address = heap_socket_address(invitation.socket_number);
	long socket = SOCKET_CALL(socket, SOCKET, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	long fd = -1;
	if (!SOCKET_CALL(connect, CONNECT, (word)socket, (word)&address, HEAP_SOCKET_ADDRESS_SIZE) &&
	    is_trusted(socket))
		fd = make_memory_file(heap_shared_size(&invitation));
	if (fd >= 0 && share_memory(&invitation, fd)) {
		copy_mappings(region);
		if (send_file(socket, (int)fd)) {
			current_link = region;
			doorbell.is_awake = true;
		}
	}
	close_file(fd);
	close_file(socket);
}

/* The blocks that it inherits stay its parent's. */
static void follow_fork(void)
{
	is_busy = false;
	ring_forget_other_threads();
	if (!current_link)
		return;
	join(accepted);
	if (current_link)
		return;
	atomic_add(&link_header(region)->unwatched_children, 1);
	/* It may be a sandbox, which must not see its parent's stacks. */
	map(link_header(region), heap_shared_size(&accepted),
	    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1);
}

struct heap_link *link_checked(void)
{
	if (current_link && !current_link->session)
		follow_fork();
	struct heap_link *link = current_link;
	if (!link || link_header(link)->is_open)
		return link;
	fall_asleep();
	return NULL;
}

static long open_file(const char *path)
{
	return system_call(SYS_openat, (word)AT_FDCWD, (word)path,
	                   O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
}

static const char *find_variable(void)
{
	for (char **setting = environ; setting && *setting; setting++) {
		const char *text = *setting;
		for (const char *wanted = HEAP_VARIABLE; *text++ == *wanted;)
			if (!*++wanted)
				return text;
	}
	return NULL;
}

static bool read_wait_file(char *text)
{
	const char *name = (const char *)getauxval(AT_EXECFN) ?: ""; // NOLINT(performance-no-int-to-ptr)
	for (const char *letter = name; *letter; letter++)
		if (*letter == '/')
			name = letter + 1;
	char path[sizeof(HEAP_WAIT_PATH) + HEAP_NAME_SIZE] = HEAP_WAIT_PATH;
	for (size_t i = 0; i < HEAP_NAME_SIZE - 1 && name[i]; i++)
		path[strlen(HEAP_WAIT_PATH) + i] = name[i];
	long fd = open_file(path);
	if (fd < 0)
		return false;
	long length = system_call(SYS_read, (word)fd, (word)text, (word)HEAP_INVITATION_TEXT_SIZE);
	close_file(fd);
	return length == HEAP_INVITATION_TEXT_SIZE;
}

/* The loader has just opened and read files, so any filter allows that much. */
static bool has_inherited_filter(void)
{
	static const char line[] = "\nSeccomp:\t2";
	const char *wanted = line;
	char text[2048]; /* The list of groups comes first, and may be of any length. */
	long fd = open_file("/proc/self/status");
	for (long size; (size = system_call(SYS_read, (word)fd, (word)text, sizeof(text))) > 0;)
		for (long i = 0; *wanted && i < size; i++)
			wanted = text[i] == *wanted ? wanted + 1 : line + (text[i] == *line);
	close_file(fd);
	return !*wanted;
}

static void accept_text(const char *text)
{
	uint8_t *bytes = (uint8_t *)&doorbell.invitation;
	for (size_t i = 0; i < sizeof(doorbell.invitation) && text[2 * i] && text[2 * i + 1]; i++)
		bytes[i] = (uint8_t)((text[2 * i] - 'a') | (text[2 * i + 1] - 'a') * 16);
	is_confined = is_confined || has_inherited_filter();
	join(doorbell.invitation);
}

/* Its frame is large, and a later doorbell may ring on a small stack. */
__attribute__((noinline)) static void start(void)
{
	char awaited[HEAP_INVITATION_TEXT_SIZE];
	const char *inherited = find_variable();
	fall_asleep();
	if (inherited)
		accept_text(inherited);
	if (!current_link && read_wait_file(awaited))
		accept_text(awaited);
}

void link_answer_doorbell(void)
{
	int before = errno;
	if (!next.are_found)
		find_next_functions();
	/* The loader allocates before the C library has an environment. */
	if ((environ || is_constructed) && atomic_replace(&is_busy, false, true)) {
		if (atomic_replace(&doorbell.has_rung, true, false)) {
			if (has_started)
				join(doorbell.invitation);
			else
				start();
		}
		has_started = true;
		atomic_replace(&is_busy, true, false);
	}
	errno = before;
}

__attribute__((constructor)) static void construct(void)
{
	is_constructed = true;
	link_answer_doorbell();
	this_thread.is_first = true;
	if (register_with_glibc)
		register_with_glibc(NULL, NULL, follow_fork, NULL);
	else if (register_with_musl)
		register_with_musl(NULL, NULL, follow_fork);
}

/* The process may be gone before xassist could read its mappings. */
__attribute__((destructor)) static void tell_of_exit(void)
{
	struct heap_link *link = link_checked();
	if (!link)
		return;
	copy_mappings(link);
	link_header(link)->has_exited = true;
	ring_wake_reader(link);
}
