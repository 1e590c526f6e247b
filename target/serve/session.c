#include "target/serve/session.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "common/io.h"
#include "target/base/notice.h"
#include "target/base/procfs.h"
#include "target/base/signals.h"
#include "target/probe/assistant.h"
#include "target/serve/examine.h"
#include "target/serve/file_server.h"
#include "target/serve/own_cost.h"
#include "target/serve/spool_server.h"
#include "target/spool/detached.h"

/* Past this backlog the command's output gets half of the link, so that our samples do not stall it. */
#define COMMAND_OUTPUT_BACKLOG (32 * KIB)
#define FAREWELL_LIMIT (2 * NS_PER_S)

enum stage {
	AWAITING_PLAN,
	RECORDING,
	AWAITING_COMMAND,
	SENDING_LAST_OUTPUT,
	FINISHED
};

struct kept_plan {
	struct kept_plan *earlier;
	struct plan plan;
	uint8_t bytes[]; /* That it borrows. */
};

struct session {
	struct buffer in, out;
	uint64_t last_heard, last_heartbeat;
	bool host_is_gone, host_is_silent;

	enum stage stage;
	struct kept_plan *plans;
	struct recorder *recorder;
	bool has_failed;
	struct error failure; /* Told after the command's last output. */
	struct launched_command command;
	uint64_t command_deadline;
	int output_owed[2];    /* Bytes that were in its pipes when it ended, and still are. */
	ssize_t output_credit; /* What it may still add to a long backlog. */
	int served_file;
	struct own_cost cost;
	struct spool_listing served_spool;
	struct held_files held_files;
};

static void send_some(struct session *session)
{
	size_t before = session->out.size;
	session->host_is_gone |= !link_send(STDOUT_FILENO, &session->out);
	session->output_credit = MIN_OF(session->output_credit + (ssize_t)(before - session->out.size) / 2,
	                                (ssize_t)COMMAND_OUTPUT_BACKLOG);
}

static void send_block(void *context, enum block_kind kind, const uint8_t *block, size_t size)
{
	(void)kind;
	struct session *session = context;
	if (!session->cost.times[COST_ELAPSED]) /* The first block comes as sampling starts. */
		own_cost_start(&session->cost);
	frame_write(&session->out, FRAME_RECORDING, block, size);
	send_some(session);
}

static size_t backlog(void *context)
{
	return ((struct session *)context)->out.size;
}

static void send_with_heartbeat(struct session *session)
{
	uint64_t now = monotonic_ns();
	if (now - session->last_heartbeat >= HEARTBEAT_INTERVAL && !session->out.size) {
		session->last_heartbeat = now;
		frame_write(&session->out, FRAME_HEARTBEAT, NULL, 0);
	}
	send_some(session);
}

static void send_notice(void *context, const char *text)
{
	struct session *session = context;
	if (text)
		frame_write_text(&session->out, FRAME_NOTICE, text);
	send_with_heartbeat(session);
}

static void send_the_rest(struct session *session)
{
	uint64_t deadline = monotonic_ns() + FAREWELL_LIMIT;
	while (link_send(STDOUT_FILENO, &session->out) && session->out.size && monotonic_ns() < deadline)
		poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1,
		     RECORDER_WORK_INTERVAL_MS);
}

/* A child takes over the link until it has started, and then leaves it. This returns only after a failure. */
static bool record_detached(struct session *session, const struct plan *plan, struct error *err)
{
	struct detached detached = { .plan = plan };
	if (!detached_fork(&detached, err) || !detached_start(&detached, err))
		return false;
	frame_write_number(&session->out, FRAME_FINISHED, 0);
	send_the_rest(session);
	detached_leave_parent(&detached);
	_exit(detached_run(&detached));
}

static void tell_of_new_build(void *context, const char *path, const char *route)
{
	struct session *session = context;
	AUTO_BUFFER struct buffer payload = { 0 };
	buffer_string(&payload, path);
	buffer_string(&payload, route);
	frame_write(&session->out, FRAME_NEW_BUILD, payload.data, payload.size);
}

static void pass_on_counts(void *context, const struct buffer *counts)
{
	struct session *session = context;
	frame_write(&session->out, FRAME_COUNTS, counts->data, counts->size);
}

/* It is kept to the end of the session. */
static const struct plan *keep_plan(struct session *session, struct cursor request, struct error *err)
{
	struct kept_plan *kept = calloc(1, sizeof(*kept) + request.size);
	if (kept) {
		kept->earlier = session->plans;
		session->plans = kept;
		request.data = memcpy(kept->bytes, request.data, request.size);
	}
	if (kept && plan_read(&request, &kept->plan))
		return &kept->plan;
	error_format(err, ERROR_FAILED, "the agent cannot read its plan");
	return NULL;
}

static void add_probes(struct session *session, struct cursor request)
{
	struct error err;
	if (session->stage != RECORDING)
		return;
	const struct plan *plan = keep_plan(session, request, &err);
	if (plan && recorder_add_probes(session->recorder, plan, &err))
		notice("the new build of %s is probed from now on; any earlier hits in it are missing",
		       plan->probed_files->path);
	else
		notice("the new build is not probed: %s", err.text);
}

static bool follow_plan(struct session *session, struct cursor request, struct error *err)
{
	const struct plan *plan = keep_plan(session, request, err);
	if (!plan)
		return false;
	if (plan->output_path)
		return record_detached(session, plan, err);
	struct output_sink sink = { { send_block, session },
		                    .backlog = backlog,
		                    .tell_of_new_build = tell_of_new_build,
		                    .pass_on_counts = pass_on_counts };
	return recorder_start(plan, &session->command, sink, &session->recorder, err);
}

static void start_recording(struct session *session, struct cursor request)
{
	struct error err;
	bool started = follow_plan(session, request, &err);
	if (started)
		frame_write(&session->out, FRAME_STARTED, NULL, 0);
	else
		frame_write_text(&session->out, FRAME_ERROR, err.text);
	session->stage = started ? RECORDING : FINISHED;
	session->last_heard = monotonic_ns(); /* Attaching to many threads takes a while. */
}

static void stop_recording(struct session *session, int command_signal)
{
	if (session->stage != RECORDING)
		return;
	own_cost_tell(&session->cost,
	              &session->out); /* Closing events is mostly waiting, and would dilute it. */
	session->has_failed = !recorder_finish(session->recorder, &session->failure);
	command_stop(&session->command, command_signal);
	session->command_deadline = monotonic_ns() + COMMAND_GRACE;
	session->stage = AWAITING_COMMAND;
}

static void handle_request(struct session *session, struct link_frame *frame)
{
	if (frame->type == FRAME_RECORD && session->stage == AWAITING_PLAN)
		start_recording(session, frame->payload);
	else if (frame->type == FRAME_ADD_PROBES)
		add_probes(session, frame->payload);
	else if (frame->type == FRAME_STOP)
		stop_recording(session, cursor_varint(&frame->payload) ? SIGINT : SIGTERM);
	else if (frame->type == FRAME_EXAMINE)
		examine(&frame->payload, &session->out);
	else if (frame->type == FRAME_ASSISTANT)
		assistant_keep(&frame->payload);
	else if (frame->type == FRAME_QUESTION)
		assistant_ask(&frame->payload, &session->out);
	else if (frame->type == FRAME_FIND_FILE)
		file_server_find(&frame->payload, &session->out);
	else if (frame->type == FRAME_HOLD_FILE)
		held_files_add(&session->held_files, &frame->payload, session->stage != AWAITING_PLAN,
		               &session->out);
	else if (frame->type == FRAME_OPEN_FILE)
		file_server_open(&session->served_file, &session->held_files, &frame->payload, &session->out);
	else if (frame->type == FRAME_READ_FILE)
		file_server_read(&session->served_file, &frame->payload, &session->out);
	else
		spool_server_handle(&session->served_spool, frame, &session->out);
}

static void listen_to_host(struct session *session)
{
	session->host_is_gone |= !link_receive(STDIN_FILENO, &session->in);
	session->last_heard = monotonic_ns();
	struct cursor cur = cursor_over(session->in.data, session->in.size);
	struct link_frame frame;
	enum frame_check check;
	while ((check = frame_read(&cur, &frame)) == FRAME_IS_WHOLE)
		handle_request(session, &frame);
	session->host_is_gone |= check == FRAME_IS_BAD;
	buffer_consume(&session->in, cur.pos);
}

static bool takes_command_output(const struct session *session)
{
	return (session->out.size < COMMAND_OUTPUT_BACKLOG || session->output_credit > 0) &&
	       session->stage != FINISHED;
}

static void forward_command_output(struct session *session)
{
	for (int i = 0; i < 2; i++) {
		int *fd = &session->command.output_fds[i];
		if (*fd < 0)
			continue;
		static uint8_t bytes[16 * KIB];
		ssize_t size = read(*fd, bytes, sizeof(bytes));
		if (size > 0) {
			if (session->out.size >= COMMAND_OUTPUT_BACKLOG)
				session->output_credit -= size;
			frame_write(&session->out, i ? FRAME_STDERR : FRAME_STDOUT, bytes, (size_t)size);
			session->output_owed[i] -= MIN_OF(session->output_owed[i], (int)size);
		} else if (size == 0 || errno != EAGAIN) {
			fd_close(fd);
			session->output_owed[i] = 0;
		}
	}
}

/* What the command wrote is all sent, however slow the link; but a daemon that it left may never pause. */
static void await_command(struct session *session, bool is_running)
{
	if (is_running && monotonic_ns() < session->command_deadline)
		return;
	if (is_running)
		notice("the command, pid %d, has not ended at its signal, and is left running",
		       (int)session->command.pid);
	/* Not ioctl, which in a 32-bit musl brings in a kilobyte that converts times. */
	for (int i = 0; i < 2; i++)
		syscall(SYS_ioctl, session->command.output_fds[i], FIONREAD, &session->output_owed[i]);
	session->stage = SENDING_LAST_OUTPUT;
}

static void tend_command(struct session *session)
{
	bool is_running = command_is_running(&session->command);
	if (session->stage == AWAITING_COMMAND)
		await_command(session, is_running);
	if (takes_command_output(session))
		forward_command_output(session);
	if (session->stage == SENDING_LAST_OUTPUT && !session->output_owed[0] && !session->output_owed[1]) {
		if (session->has_failed)
			frame_write_text(&session->out, FRAME_ERROR, session->failure.text);
		else
			frame_write_number(&session->out, FRAME_FINISHED, (uint64_t)session->command.status);
		session->stage = FINISHED;
	}
}

/* Returns whether the host has sent something. */
static bool wait_for_work(const struct session *session)
{
	bool takes_output = takes_command_output(session);
	struct pollfd fds[MAX_AWAITED_FDS] = {
		{ .fd = STDIN_FILENO, .events = POLLIN },
		{ .fd = session->out.size ? STDOUT_FILENO : -1, .events = POLLOUT },
		{ .fd = takes_output ? session->command.output_fds[0] : -1, .events = POLLIN },
		{ .fd = takes_output ? session->command.output_fds[1] : -1, .events = POLLIN },
	};
	size_t count = 4;
	int timeout_ms = RECORDER_WORK_INTERVAL_MS;
	if (session->stage == RECORDING) {
		count += recorder_poll_fds(session->recorder, fds + count, ARRAY_LEN(fds) - count);
		timeout_ms = recorder_timeout_ms(session->recorder);
	}
	signals_poll(fds, count, timeout_ms);
	return fds[0].revents;
}

static void work(struct session *session)
{
	if (wait_for_work(session))
		listen_to_host(session);
	if (session->stage == RECORDING && !recorder_work(session->recorder))
		stop_recording(session, SIGTERM);
	tend_command(session);
	held_files_check(&session->held_files, &session->out);
	send_with_heartbeat(session);
	/* What the host sent while we were busy or stopped counts. */
	if (monotonic_ns() - session->last_heard > HOST_SILENCE_LIMIT)
		session->host_is_silent =
			poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 0) == 0;
}

/* The host may still be there, or come back, and can then have a whole recording. */
static void say_farewell(struct session *session, const char *reason)
{
	frame_write_text(&session->out, FRAME_ERROR, reason);
	send_the_rest(session);
}

static void say_hello(struct buffer *out, uint64_t own_checksum)
{
	uint8_t storage[20];
	struct buffer payload = buffer_fixed(storage, sizeof(storage));
	buffer_varint(&payload, own_checksum);
	buffer_varint(&payload, procfs_oom_kills());
	buffer_bytes(out, LINK_MAGIC, strlen(LINK_MAGIC));
	frame_write(out, FRAME_HELLO, payload.data, payload.size);
}

void session_serve(uint64_t own_checksum)
{
	static struct session session; /* On the stack, it would cut our own samples. */
	session.command = NO_COMMAND;
	session.served_file = -1;
	session.last_heard = monotonic_ns();
	signals_catch();
	set_nonblocking(STDIN_FILENO);
	set_nonblocking(STDOUT_FILENO);
	notice_set_sink(send_notice, &session);
	say_hello(&session.out, own_checksum);

	while (!session.host_is_gone && !session.host_is_silent && !signals_stop_request())
		work(&session);

	stop_recording(&session, SIGTERM);
	if (signals_stop_request())
		say_farewell(&session, "the agent was stopped by a signal on the board");
	else if (session.host_is_silent)
		say_farewell(
			&session,
			"the agent stopped because xanalyze fell silent: it was suspended, or the link stalled");
	notice_set_sink(NULL, NULL);
	fd_close(&session.served_file);
	held_files_close(&session.held_files);
	spool_listing_close(&session.served_spool);
	for (struct kept_plan *kept; (kept = session.plans); free(kept)) {
		session.plans = kept->earlier;
		plan_free(&kept->plan);
	}
	buffer_free(&session.in);
	buffer_free(&session.out);
	command_close(&session.command);
}
