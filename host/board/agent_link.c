#include "host/board/agent_link.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "common/io.h"
#include "common/link.h"
#include "host/base/alloc.h"
#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/base/thread.h"
#include "host/board/backlog.h"

/* How soon the thread sees an interrupt, or room in the backlog. */
#define TICK_MS 100

struct agent_link {
	pthread_t thread;
	int wakes_thread, wakes_reader; /* eventfds, since a signal does not end a wait for a condition. */

	/* Only for the thread. */
	struct remote *agent;
	struct buffer arrived; /* Not yet in the backlog. While it has any, nothing more is read. */
	uint64_t last_heard, last_heartbeat;
	unsigned interrupts_seen;

	pthread_mutex_t lock; /* Guards the rest. */
	struct buffer outgoing;
	struct backlog incoming;
	enum link_state state;
	int backlog_errno; /* Why the backlog first refused bytes; or 0. */
	bool is_established, stops_on_interrupt, is_closing;

	bool has_warned; /* Only for the reader. */
};

static void clear_wake_ups(int fd)
{
	eventfd_t count;
	eventfd_read(fd, &count);
}

static void send_what_is_due(struct agent_link *link, uint64_t now)
{
	struct remote *agent = link->agent;
	if (!link->is_established || agent->to_stdin < 0)
		return;
	if (link->stops_on_interrupt && link->interrupts_seen != interrupt_count()) {
		link->interrupts_seen = interrupt_count();
		frame_write_number(&link->outgoing, FRAME_STOP, interrupt_was_ctrl_c());
	}
	if (now - link->last_heartbeat >= HEARTBEAT_INTERVAL && !link->outgoing.size) {
		link->last_heartbeat = now;
		frame_write(&link->outgoing, FRAME_HEARTBEAT, NULL, 0);
	}
	/* A failure to send shows soon enough as the end of the output, which may still say why. */
	if (!link_send(agent->to_stdin, &link->outgoing))
		fd_close(&agent->to_stdin);
}

static void keep_what_arrived(struct agent_link *link)
{
	if (!link->arrived.size)
		return;
	if (backlog_put(&link->incoming, link->arrived.data, link->arrived.size))
		buffer_clear(&link->arrived);
	else if (!link->backlog_errno)
		link->backlog_errno = errno;
	eventfd_write(link->wakes_reader, 1);
}

/* Waits once, without the lock. `now` is from before the wait, so that being suspended is not silence. */
static enum link_state listen_to_agent(struct agent_link *link, uint64_t now, bool has_outgoing)
{
	struct remote *agent = link->agent;
	bool has_room = !link->arrived.size;
	struct pollfd fds[] = {
		{ .fd = has_room ? agent->from_stdout : -1, .events = POLLIN },
		{ .fd = agent->from_stderr, .events = POLLIN },
		{ .fd = has_outgoing ? agent->to_stdin : -1, .events = POLLOUT },
		{ .fd = link->wakes_thread, .events = POLLIN },
	};
	if (poll(fds, ARRAY_LEN(fds), TICK_MS) < 0)
		return LINK_IS_OPEN;
	if (fds[3].revents)
		clear_wake_ups(link->wakes_thread);
	if (fds[1].revents)
		remote_collect_errors(agent);
	if (fds[0].revents || !has_room)
		link->last_heard = now;
	if (fds[0].revents && !link_receive(agent->from_stdout, &link->arrived))
		return LINK_HAS_ENDED;
	return now - link->last_heard > AGENT_SILENCE_LIMIT ? LINK_IS_SILENT : LINK_IS_OPEN;
}

static void *run_link(void *argument)
{
	struct agent_link *link = argument;
	pthread_mutex_lock(&link->lock);
	while (link->state == LINK_IS_OPEN && !link->is_closing) {
		uint64_t now = monotonic_ns();
		if (!link->is_established)
			link->last_heard = now;
		keep_what_arrived(link);
		send_what_is_due(link, now);
		bool has_outgoing = link->is_established && link->outgoing.size;
		pthread_mutex_unlock(&link->lock);
		enum link_state state = listen_to_agent(link, now, has_outgoing);
		pthread_mutex_lock(&link->lock);
		link->state = state;
	}
	pthread_mutex_unlock(&link->lock);
	eventfd_write(link->wakes_reader, 1);
	return NULL;
}

static void link_free(struct agent_link *link)
{
	fd_close(&link->wakes_thread);
	fd_close(&link->wakes_reader);
	buffer_free(&link->arrived);
	buffer_free(&link->outgoing);
	backlog_free(&link->incoming);
	free(link);
}

/* Not /tmp, which is often memory. */
static const char *backlog_folder(void)
{
	const char *chosen = getenv("TMPDIR");
	return chosen && *chosen ? chosen : "/var/tmp";
}

bool agent_link_open(struct remote *agent, struct agent_link **out, struct error *err)
{
	struct agent_link *link = must_calloc(1, sizeof(*link));
	*link = (struct agent_link){
		.wakes_thread = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.wakes_reader = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.agent = agent,
		.last_heard = monotonic_ns(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.incoming = backlog_new(backlog_folder(), BACKLOG_DISK_LIMIT),
	};
	if (link->wakes_thread < 0 || link->wakes_reader < 0 ||
	    !thread_start(&link->thread, run_link, link)) {
		error_format_errno(err, "cannot start the link to the agent");
		link_free(link);
		return false;
	}
	*out = link;
	return true;
}

static void tell_thread(struct agent_link *link, bool *flag)
{
	pthread_mutex_lock(&link->lock);
	*flag = true;
	pthread_mutex_unlock(&link->lock);
	eventfd_write(link->wakes_thread, 1);
}

void agent_link_close(struct agent_link *link)
{
	if (!link)
		return;
	tell_thread(link, &link->is_closing);
	pthread_join(link->thread, NULL);
	link_free(link);
}

void agent_link_establish(struct agent_link *link)
{
	tell_thread(link, &link->is_established);
}

void agent_link_stop_on_interrupt(struct agent_link *link)
{
	tell_thread(link, &link->stops_on_interrupt);
}

void agent_link_send(struct agent_link *link, struct buffer *frames)
{
	if (!frames->size)
		return;
	pthread_mutex_lock(&link->lock);
	buffer_bytes(&link->outgoing, frames->data, frames->size);
	pthread_mutex_unlock(&link->lock);
	buffer_clear(frames);
	eventfd_write(link->wakes_thread, 1);
}

static bool has_news(struct agent_link *link)
{
	pthread_mutex_lock(&link->lock);
	bool result = !backlog_is_empty(&link->incoming) || link->state != LINK_IS_OPEN;
	pthread_mutex_unlock(&link->lock);
	return result;
}

static void warn_of_full_backlog(const char *folder, int cause)
{
	if (cause == EFBIG)
		message_warning("too much data was waiting in %s, so the board held back the rest.\n"
		                "Samples may be lost. A command that prints had to wait.",
		                folder);
	else
		message_warning("cannot buffer the board's data in %s (%s), so the board held it back.\n"
		                "Samples may be lost. Set TMPDIR to a folder with more room.",
		                folder, strerror(cause));
}

enum link_state agent_link_receive(struct agent_link *link, int timeout_ms, struct buffer *in)
{
	clear_wake_ups(link->wakes_reader);
	if (!has_news(link))
		poll(&(struct pollfd){ .fd = link->wakes_reader, .events = POLLIN }, 1, timeout_ms);

	pthread_mutex_lock(&link->lock);
	enum link_state state = backlog_is_empty(&link->incoming) ? link->state : LINK_IS_OPEN;
	int backlog_errno = link->backlog_errno;
	if (!backlog_take(&link->incoming, in))
		state = LINK_IS_UNREADABLE;
	pthread_mutex_unlock(&link->lock);

	if (backlog_errno && state == LINK_IS_OPEN) {
		eventfd_write(link->wakes_thread, 1);
		if (!link->has_warned)
			warn_of_full_backlog(link->incoming.folder, backlog_errno);
		link->has_warned = true;
	}
	return state;
}

bool agent_link_is_behind(struct agent_link *link)
{
	pthread_mutex_lock(&link->lock);
	bool result = backlog_is_on_disk(&link->incoming);
	pthread_mutex_unlock(&link->lock);
	return result;
}
