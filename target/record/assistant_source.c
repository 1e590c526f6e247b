/* What xassist takes: thread dumps, heap records, or the counts of `stat`. See common/assistant.h. */
#include "common/io.h"
#include "common/link.h"
#include "target/base/notice.h"
#include "target/probe/assistant.h"
#include "target/record/source.h"

struct assistant_source {
	struct live_recording *recording;
	const struct event_request *request;
	struct assistant assistant;
	struct buffer answer;
};

/* Returns whether there may be more. */
static bool listen_to_assistant(struct assistant_source *source)
{
	if (source->assistant.pid && !link_receive(source->assistant.output, &source->answer))
		assistant_collect(&source->assistant);
	return source->assistant.pid;
}

static bool start_assistant(struct assistant_source *source, struct error *err)
{
	const uint32_t *command = &source->recording->watched_command;
	if (!assistant_start(&source->assistant, &source->request->setup, err))
		return false;
	write_all(source->assistant.input, command, sizeof(*command));
	for (;;) {
		bool goes_on = listen_to_assistant(source);
		if (source->answer.size && !source->answer.data[0])
			return true;
		if (!goes_on)
			return error_set(err, "%s",
			                 source->answer.size ? buffer_text(&source->answer)
			                                     : "xassist has ended");
		assistant_await(&source->assistant);
	}
}

static bool assistant_source_open(void *state, struct live_recording *recording, struct error *err)
{
	struct assistant_source *source = state;
	source->recording = recording;
	source->request = recording->first_request;
	bool has_started = start_assistant(source, err);
	buffer_consume(&source->answer, has_started ? 1 : source->answer.size);
	if (has_started || source->request->kind != EVENT_FIRST_WAIT)
		return has_started;
	notice("waits that are under way will have no stacks: %s", err->text);
	return true;
}

static void assistant_source_announce(void *state)
{
	const struct assistant_source *source = state;
	if (source->assistant.pid && source->request->kind == EVENT_FIRST_WAIT)
		write_all(source->assistant.input, "", 1);
}

/* While the link or the disk is behind, xassist must wait. */
static bool is_heard(const struct assistant_source *source)
{
	return source->assistant.pid && output_has_room(source->recording->output);
}

static size_t assistant_source_poll_fds(const void *state, struct pollfd *fds, size_t max)
{
	const struct assistant_source *source = state;
	(void)max;
	*fds = (struct pollfd){ .fd = source->assistant.output, .events = POLLIN };
	return is_heard(source);
}

static bool assistant_source_has_ended(void *state)
{
	struct assistant_source *source = state;
	if (is_heard(source))
		listen_to_assistant(source);
	return !source->assistant.pid;
}

static bool assistant_source_work(void *state)
{
	struct assistant_source *source = state;
	source->recording->has_news |= source->assistant.pid || source->answer.size;
	assistant_source_has_ended(source);
	struct recording_times *times = &source->recording->times;
	struct buffer *answer = &source->answer;
	if (source->request->kind == EVENT_COUNTERS) {
		if (answer->size)
			output_counts(source->recording->output, answer);
		buffer_clear(answer);
	}
	size_t taken = 0;
	for (struct cursor records = cursor_over(answer->data, answer->size);; taken = records.pos) {
		enum record_type type = (enum record_type)cursor_varint(&records);
		struct cursor fields = cursor_blob(&records);
		if (records.failed)
			break;
		output_record(source->recording->output, type, &fields);
		if (!times->watching_since)
			times->watching_since = monotonic_ns();
	}
	buffer_consume(answer, taken);
	return true;
}

static void end_assistant(struct assistant_source *source)
{
	if (source->assistant.pid)
		fd_close(&source->assistant.input);
	while (listen_to_assistant(source))
		assistant_await(&source->assistant);
}

static bool assistant_source_stop(void *state, struct error *err)
{
	(void)err;
	end_assistant(state);
	return assistant_source_work(state);
}

static void assistant_source_close(void *state)
{
	struct assistant_source *source = state;
	end_assistant(source);
	buffer_free(&source->answer);
}

const struct source_type assistant_source_type = {
	.state_size = sizeof(struct assistant_source),
	.open = assistant_source_open,
	.announce = assistant_source_announce,
	.poll_fds = assistant_source_poll_fds,
	.has_ended = assistant_source_has_ended,
	.work = assistant_source_work,
	.stop = assistant_source_stop,
	.close = assistant_source_close,
};
