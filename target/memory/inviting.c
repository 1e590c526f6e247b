#include "target/memory/inviting.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/io.h"
#include "target/base/small_libc.h"
#include "target/dump/status_field.h"
#include "target/memory/batch.h"

#define LISTENER 0
#define BELL 1
#define FIRST_CALLER 2
#define BACKLOG 1024

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool is_listening(uint32_t socket_number)
{
	const struct heap_socket_address address = heap_socket_address(socket_number);
	AUTO_CLOSE int fd = new_socket();
	return !connect(fd, (const struct sockaddr *)&address, HEAP_SOCKET_ADDRESS_SIZE);
}

/* With no invitation, it only removes the file. */
static bool write_wait_file(const char *name, const struct heap_invitation *invitation)
{
	char path[64], text[HEAP_INVITATION_TEXT_SIZE];
	const char *slash = strrchr(name, '/');
	snprintf(path, sizeof(path), HEAP_WAIT_PATH "%.*s", HEAP_NAME_SIZE - 1, slash ? slash + 1 : name);
	unlink(path);
	if (!invitation)
		return true;
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	heap_write_letters(text, invitation, sizeof(*invitation));
	/* Only root can listen to other users' programs. */
	return fd >= 0 && write_all(fd, text, sizeof(text)) && (geteuid() || !fchmod(fd, 0644));
}

bool invitations_open(struct invitations *invitations, struct error *err)
{
	const struct heap_socket_address address = heap_socket_address(invitations->invitation.socket_number);
	int listener = new_socket();
	invitations->fds[LISTENER] = (struct pollfd){ listener, POLLIN, 0 };
	invitations->fds[BELL] = (struct pollfd){ eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), POLLIN, 0 };
	invitations->fd_count = FIRST_CALLER;
	if (listener < 0 || invitations->fds[BELL].fd < 0 ||
	    bind(listener, (const struct sockaddr *)&address, HEAP_SOCKET_ADDRESS_SIZE) ||
	    listen(listener, BACKLOG))
		return error_errno(err, "--heap needs CONFIG_UNIX and CONFIG_EVENTFD");
	for (const char *const *name = invitations->awaited_names; !list_is_empty(name); name++)
		if (!write_wait_file(*name, &invitations->invitation))
			return error_errno(err, "--heap --wait cannot write " HEAP_WAIT_PATH "%s", *name);
	return true;
}

void invitations_close(struct invitations *invitations)
{
	for (const char *const *name = invitations->awaited_names; !list_is_empty(name); name++)
		write_wait_file(*name, NULL);
	while (invitations->fd_count)
		fd_close(&invitations->fds[--invitations->fd_count].fd);
}

/* It may have been seen to end before its answer was taken. */
static struct watched_process *latest_program_of(struct watched_process *first, uint32_t pid)
{
	struct watched_process *latest = NULL;
	for_each_watched(process, first)
		if (process->pid == pid)
			latest = process;
	return latest;
}

static void add_process(struct watched_process **first, uint32_t pid, struct heap_reader *reader)
{
	struct watched_process *process = latest_program_of(*first, pid);
	if (process && process->reader) {
		process->has_ended = true;
		process->ending = ENDING_EXEC;
		process = NULL;
	}
	if (!process && !(process = watched_add(first, pid))) {
		heap_reader_close(reader);
		return;
	}
	process->reader = reader;
	process->if_silent = reader->header->is_bypassed ? REMARK_OWN_ALLOCATOR : REMARK_COUNT;
	memcpy(process->name, reader->header->name, sizeof(process->name) - 1);
}

/* Returns whether it is done with the caller. */
static bool hear_caller(const struct invitations *invitations, int caller, struct watched_process **first)
{
	struct {
		struct cmsghdr header; // NOLINT(clang-diagnostic-gnu-variable-sized-type-not-at-end)
		int fd;
	} control;
	struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
		                  .msg_iovlen = 1,
		                  .msg_control = &control,
		                  .msg_controllen = CMSG_LEN(sizeof(int)) };
	ssize_t size = recvmsg(caller, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	if (size <= 0 || !message.msg_controllen || control.header.cmsg_type != SCM_RIGHTS)
		return size >= 0 || errno != EAGAIN;
	AUTO_CLOSE int fd = control.fd;
	struct ucred peer = { 0 };
	getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	struct heap_reader *reader =
		heap_reader_open(fd, (uint32_t)peer.pid, &invitations->invitation, invitations->fds[BELL].fd);
	if (reader)
		add_process(first, (uint32_t)peer.pid, reader);
	return true;
}

void invitations_take_answers(struct invitations *invitations, struct watched_process **first)
{
	struct pollfd *fds = invitations->fds;
	eventfd_read(fds[BELL].fd, &(eventfd_t){ 0 });
	for (int caller = 0; caller >= 0;) {
		caller = accept4(fds[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);
		if (caller >= 0)
			fds[invitations->fd_count++] = (struct pollfd){ caller, POLLIN, 0 };
		/* They stay in order, since one process may call twice. Silent ones must not keep others out.
		 */
		size_t kept = FIRST_CALLER;
		for (size_t i = FIRST_CALLER; i < invitations->fd_count; i++) {
			bool must_go =
				i == FIRST_CALLER && invitations->fd_count == ARRAY_LEN(invitations->fds);
			if (hear_caller(invitations, fds[i].fd, first) || must_go)
				close(fds[i].fd);
			else
				fds[kept++] = fds[i];
		}
		invitations->fd_count = kept;
	}
}

static bool find_library_start(void *start, const struct mapping_report *mapping)
{
	const char *name = strrchr(mapping->path, '/');
	bool is_it = name && !strncmp(name + 1, HEAP_LIBRARY_STEM, strlen(HEAP_LIBRARY_STEM)) &&
	             !mapping->file_offset;
	if (is_it)
		*(uint64_t *)start = mapping->start;
	return !is_it;
}

static bool ring_doorbell(const struct invitations *invitations, uint32_t pid, uint64_t start,
                          enum heap_remark *why, struct error *err)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/mem", pid);
	AUTO_CLOSE int memory = open(path, O_RDWR | O_CLOEXEC);
	if (memory < 0)
		return error_set(err, "this user may not wake it; log in as root, or use --sudo");
	Elf64_Ehdr file = { 0 };
	struct heap_doorbell bell = { 0 };
	read_exactly_at(memory, &file, sizeof(file), start);
	/* The entry point is at one place in both classes, and is small. */
	uint64_t address = start + (uint32_t)file.e_entry;
	if (!read_exactly_at(memory, &bell, sizeof(bell), address) || bell.protocol != HEAP_PROTOCOL)
		return error_set(err, "its " HEAP_LIBRARY_STEM
		                      " is of another release; restart it with the present one");
	bool is_ours = !memcmp(&bell.invitation, &invitations->invitation, sizeof(bell.invitation));
	if (is_ours && (bell.is_awake || !bell.has_rung))
		return true;
	if (!is_ours && bell.invitation.protocol && is_listening(bell.invitation.socket_number))
		return error_set(err, "its heap is being recorded already; end that recording first");
	if (!invitations->invitation.ignores_seccomp && has_seccomp_filter(pid)) {
		*why = REMARK_HAS_SECCOMP;
		return error_set(err, "it has a seccomp filter, which could kill it as it wakes.\n"
		                      "If the filter allows Unix sockets and memfd_create, use --force");
	}
	bell = (struct heap_doorbell){ HEAP_PROTOCOL, invitations->invitation, true, true };
	const size_t flags = offsetof(struct heap_doorbell, has_rung);
	return (pwrite(memory, &bell, flags, (off_t)address) > 0 &&
	        pwrite(memory, (char *)&bell + flags, sizeof(bell) - flags, (off_t)(address + flags)) > 0) ||
	       error_errno(err, "cannot wake it");
}

bool invitations_wake(const struct invitations *invitations, struct watched_process *process,
                      struct error *err)
{
	uint64_t start = 0;
	bool can_look = procfs_each_mapping_of_any_kind(process->pid, find_library_start, &start);
	process->if_silent = can_look && !start ? REMARK_NO_LIBRARY : REMARK_NOT_WOKEN;
	if (process->if_silent == REMARK_NO_LIBRARY)
		return error_set(err, "%s (pid %" PRIu32 ") does not carry the heap library", process->name,
		                 process->pid);
	return ring_doorbell(invitations, process->pid, start, &process->if_silent, err) ||
	       error_wrap(err, "%s (pid %" PRIu32 ")", process->name, process->pid);
}

bool invitations_include(const struct invitations *invitations, uint32_t pid)
{
	char path[32], wanted[HEAP_INVITATION_TEXT_SIZE + 1] = "";
	AUTO_BUFFER struct buffer bytes = { 0 };
	heap_write_letters(wanted, &invitations->invitation, sizeof(invitations->invitation));
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/environ", pid);
	read_file(path, 2 * MIB, &bytes);
	for (struct cursor settings = cursor_over(bytes.data, bytes.size); cursor_left(&settings);)
		if (strstr(cursor_string(&settings), wanted))
			return true;
	return false;
}
