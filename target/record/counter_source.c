/* The counts of `stat`. xassist takes them, and they go to the host as they are. See QUESTION_COUNT. */
#include "common/io.h"
#include "common/link.h"
#include "target/probe/assistant.h"
#include "target/record/source.h"

struct counter_source {
	struct live_recording *recording;
	struct assistant assistant;
	struct buffer answer;
};

/* Returns whether there may be more. */
static bool listen_to_assistant(struct counter_source *source)
{
	if (source->assistant.pid && !link_receive(source->assistant.output, &source->answer))
		assistant_collect(&source->assistant);
	return source->assistant.pid;
}

static bool counter_source_open(void *state, struct live_recording *recording, struct error *err)
{
	struct counter_source *source = state;
	source->recording = recording;
	if (!assistant_start(&source->assistant, &recording->plan->events->setup, err))
		return false;
	write_all(source->assistant.input, &recording->watched_command, sizeof(recording->watched_command));
	while (listen_to_assistant(source)) {
		if (source->answer.size && !source->answer.data[0])
			return true;
		assistant_await(&source->assistant);
	}
	return error_set(err, "%s", source->answer.size ? buffer_text(&source->answer) : "xassist has ended");
}

static size_t counter_source_poll_fds(const void *state, struct pollfd *fds, size_t max)
{
	const struct counter_source *source = state;
	(void)max;
	*fds = (struct pollfd){ .fd = source->assistant.output, .events = POLLIN };
	return source->assistant.pid != 0;
}

static bool counter_source_has_ended(void *state)
{
	return !listen_to_assistant(state);
}

static bool counter_source_work(void *state)
{
	struct counter_source *source = state;
	listen_to_assistant(source);
	if (source->answer.size)
		output_counts(source->recording->output, &source->answer);
	buffer_clear(&source->answer);
	return true;
}

static void end_assistant(struct counter_source *source)
{
	if (source->assistant.pid)
		fd_close(&source->assistant.input);
	while (listen_to_assistant(source))
		assistant_await(&source->assistant);
}

static bool counter_source_stop(void *state, struct error *err)
{
	(void)err;
	end_assistant(state);
	return counter_source_work(state);
}

static void counter_source_close(void *state)
{
	struct counter_source *source = state;
	end_assistant(source);
	buffer_free(&source->answer);
}

const struct source_type counter_source_type = {
	.state_size = sizeof(struct counter_source),
	.open = counter_source_open,
	.poll_fds = counter_source_poll_fds,
	.has_ended = counter_source_has_ended,
	.work = counter_source_work,
	.stop = counter_source_stop,
	.close = counter_source_close,
};
