#include "host/board/capture.h"

#include <inttypes.h>

#include "common/child.h"
#include "common/io.h"
#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/board/fetcher.h"
#include "host/board/local_command.h"
#include "host/board/plan_advice.h"
#include "host/recording/thread_dump.h"
#include "host/recording/xrec.h"

#define PROGRESS_INTERVAL (200 * NS_PER_MS)
#define VERY_LONG_FETCH (60 * NS_PER_S)
#define MANY_PROBES 20
#define LONG_PROBE_WORK (2 * NS_PER_S)
#define LONGEST_HELD_LINE (64 * KIB)

struct capture {
	const struct capture_options *options;
	struct capture_result *result;
	struct board *board;
	struct xrec_reader *reader;
	struct fetcher *fetcher;
	struct local_command local;
	bool local_sets_length;   /* It is not what is watched. */
	struct buffer new_builds; /* The payloads of FRAME_NEW_BUILD that are yet to be answered. */
	struct xrec_reader *live_reader;
	struct buffer unshown_blocks, open_line;
	uint64_t lost, start_time, last_progress;
	uint64_t probe_work_start; /* Of setting or removing probes, while the agent does that; else 0. */
	bool has_told_of_probe_work;
	unsigned interrupts_seen;
	bool is_finished, command_line_is_open, view_has_ended;
	bool agent_has_failed, has_told_of_long_fetch;
};

static void note_sample(struct capture *capture, const struct sample *sample)
{
	const struct plan *plan = capture->options->plan;
	struct capture_result *result = capture->result;
	enum event_kind kind =
		sample->event < plan->event_count ? plan->events[sample->event].kind : EVENT_PROBE;
	result->samples += !event_kind_is_of_death(kind);
	if (kind != EVENT_POLLED)
		return;
	const struct thread_facts facts = thread_facts_read(sample);
	result->stopped_time += facts.of[DUMP_STOPPED_NS];
	result->longest_stop = MAX_OF(result->longest_stop, facts.of[DUMP_STOPPED_NS]);
	result->sampler_cpu_time = facts.of[DUMP_OWN_CPU_NS];
}

static void note_command_end(struct capture_result *result, uint64_t status)
{
	result->command_status = (int)(status & UINT8_MAX);
	result->command_signal = (int)(status >> STATUS_SIGNAL_SHIFT);
}

static bool note_entry(void *context, const struct entry *entry, struct error *err)
{
	(void)err;
	struct capture *capture = context;
	if (entry->kind == ENTRY_MACHINE)
		capture->start_time = monotonic_ns();
	else if (entry->kind == ENTRY_SAMPLE)
		note_sample(capture, entry->sample);
	else if (entry->kind == ENTRY_HEAP && entry->heap.kind == HEAP_COST)
		capture->result->assistant_cpu_time = entry->heap.numbers[0] * NS_PER_US;
	else if (entry->kind == ENTRY_LOSS && loss_is_of_samples(entry->loss.cause))
		capture->lost += entry->loss.count;
	if (capture->options->file || capture->options->live.needs_files)
		fetcher_take_entry(capture->fetcher, entry);
	return true;
}

static bool store_block(struct capture *capture, const struct cursor *block, struct error *err)
{
	struct recording_file *file = capture->options->file;
	capture->result->bytes += block->size;
	if (capture->live_reader)
		buffer_bytes(&capture->unshown_blocks, block->data, block->size);
	return (!file || recording_file_write(file, block->data, block->size, err)) &&
	       xrec_reader_feed(capture->reader, block->data, block->size, err) &&
	       (!file || !capture->result->samples || recording_file_publish(file, err));
}

static void pass_on_output(struct capture *capture, int fd, const struct cursor *output)
{
	/* A terminal drops what it has not shown at Ctrl-C. Otherwise the end could be minutes away. */
	if (interrupt_was_ctrl_c() && isatty(fd) && board_is_behind(capture->board))
		return;
	message_clear_progress();
	AUTO_BUFFER struct buffer harmless = { 0 };
	bool is_exact = !isatty(fd) && !list_is_empty(capture->options->plan->command);
	struct cursor shown = *output;
	if (!is_exact) {
		escape_output(&harmless, output->data, output->size);
		shown = cursor_over(harmless.data, harmless.size);
	}
	write_all(fd, shown.data, shown.size); /* Nobody reading it is no reason to end the recording. */
	if (output->size)
		capture->command_line_is_open = output->data[output->size - 1] != '\n' && isatty(fd);
}

/* A live view prints lines too, so the command's are passed on whole. */
static void pass_on_stdout(struct capture *capture, const struct cursor *output, bool is_last)
{
	struct buffer *held = &capture->open_line;
	buffer_bytes(held, output->data, output->size);
	size_t size = held->size;
	while (size && capture->live_reader && !is_last && held->size < LONGEST_HELD_LINE &&
	       held->data[size - 1] != '\n')
		size--;
	struct cursor lines = cursor_over(held->data, size);
	pass_on_output(capture, capture->options->command_stdout, &lines);
	buffer_consume(held, size);
}

static void end_view(struct capture *capture)
{
	if (!capture->view_has_ended)
		frame_write_number(board_outbox(capture->board), FRAME_STOP, false);
	capture->view_has_ended = true;
}

static bool update_live_view(struct capture *capture, bool is_fetching, struct error *err)
{
	const struct live_view *view = &capture->options->live;
	struct buffer *blocks = &capture->unshown_blocks;
	if (!capture->live_reader)
		return true;
	if (!is_fetching || !view->needs_files) {
		bool ok = xrec_reader_feed(capture->live_reader, blocks->data, blocks->size, err);
		buffer_clear(blocks);
		if (!ok)
			return false;
	}
	if (!view->refresh(view->context))
		end_view(capture);
	return true;
}

static void pass_on_notice(const struct capture *capture, const char *text)
{
	AUTO_FREE char *message = board_reword(capture->board, text);
	message_note("xanalyze: %s", message);
}

static void begin_probe_work(struct capture *capture)
{
	capture->probe_work_start = capture->options->plan->probe_count ? monotonic_ns() : 0;
	capture->has_told_of_probe_work = false;
}

static bool handle_frame(void *context, struct link_frame *frame, struct error *err)
{
	struct capture *capture = context;
	switch (frame->type) {
	case FRAME_RECORDING:
		return store_block(capture, &frame->payload, err);
	case FRAME_COUNTS:
		if (capture->options->take_counts &&
		    !capture->options->take_counts(capture->options->context, frame->payload))
			end_view(capture);
		return true;
	case FRAME_STDOUT:
		pass_on_stdout(capture, &frame->payload, false);
		return true;
	case FRAME_STDERR:
		pass_on_output(capture, STDERR_FILENO, &frame->payload);
		return true;
	case FRAME_NOTICE:
		pass_on_notice(capture, cursor_string(&frame->payload));
		return true;
	case FRAME_NEW_BUILD:
		buffer_bytes(&capture->new_builds, frame->payload.data, frame->payload.size);
		return true;
	case FRAME_STARTED:
		capture->probe_work_start = 0;
		message_clear_progress();
		return !gate_is_shut(&capture->local.gate) ||
		       gate_open(&capture->local.gate, capture->local.name, err);
	case FRAME_COST:
		begin_probe_work(capture);
		for (size_t i = 0; i < COST_COUNT; i++)
			capture->result->cost[i] = cursor_varint(&frame->payload);
		return true;
	case FRAME_ERROR:
		capture->agent_has_failed = true;
		return error_set(err, "%s", cursor_string(&frame->payload));
	case FRAME_FINISHED:
		note_command_end(capture->result, cursor_varint_max(&frame->payload, UINT16_MAX));
		capture->is_finished = true;
		capture->probe_work_start = 0;
		fetcher_set_pace(capture->fetcher, FETCH_AT_FULL_SPEED);
		return true;
	default:
		fetcher_handle(capture->fetcher, frame);
		return true;
	}
}

/* Where the progress line may not be seen. */
static void tell_of_long_fetch(struct capture *capture)
{
	struct fetch_progress progress = fetcher_progress(capture->fetcher);
	uint64_t limit = capture->options->live.fills_screen ? LONG_FETCH : VERY_LONG_FETCH;
	if (capture->has_told_of_long_fetch || progress.time_left < limit)
		return;
	capture->has_told_of_long_fetch = true;
	message_note("xanalyze: fetching %s of files takes about %" PRIu64
	             " s more. --sysroot DIR avoids that.",
	             human_size(progress.bytes_left).text, progress.time_left / NS_PER_S);
}

static void show_probe_work(struct capture *capture, uint64_t now)
{
	const struct plan *plan = capture->options->plan;
	const char *verb = capture->start_time ? "Removing" : "Setting";
	size_t count = plan->probe_count, event_count = 0;
	for (size_t i = 0; i < count; i++)
		event_count += !(plan->probes[i].flags & PROBE_JOINS_PREVIOUS);
	uint64_t elapsed = now - capture->probe_work_start;
	/* A progress line shows only on a terminal. With few probes, it is something else that is slow. */
	if (elapsed > LONG_PROBE_WORK && count >= MANY_PROBES && !capture->has_told_of_probe_work) {
		capture->has_told_of_probe_work = true;
		message_note("%s %zu probes, which are %zu event%s in the kernel.", verb, count, event_count,
		             plural(event_count));
	}
	if (!capture->local.pid)
		message_progress("%s %zu probe%s: %" PRIu64 " s", verb, count, plural(count),
		                 elapsed / NS_PER_S);
}

static void show_progress(struct capture *capture)
{
	uint64_t now = monotonic_ns();
	if (now - capture->last_progress < PROGRESS_INTERVAL || capture->command_line_is_open)
		return;
	capture->last_progress = now;
	if (capture->probe_work_start)
		show_probe_work(capture, now);
	/* A local command has the terminal to itself. */
	if (capture->probe_work_start || capture->local.pid)
		return;
	tell_of_long_fetch(capture);
	if (capture->is_finished)
		fetcher_show_progress(capture->fetcher);
	else if (capture->options->plan->events[0].kind == EVENT_THREADS)
		message_progress("Reading stacks: %" PRIu64, capture->result->samples);
	else if (capture->start_time && capture->options->take_counts)
		message_progress("Counting: %" PRIu64 " s. Ctrl-C ends it.",
		                 (now - capture->start_time) / NS_PER_S);
	else if (capture->start_time)
		message_progress("Recording: %" PRIu64 " s, %" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64
		                 " KiB. Ctrl-C ends it.",
		                 (now - capture->start_time) / NS_PER_S, capture->result->samples,
		                 capture->lost, capture->result->bytes / KIB);
	else
		message_progress("Starting the recording");
}

/* Returns whether to go on waiting. */
static bool answer_interrupts(struct capture *capture)
{
	if (interrupt_count() == capture->interrupts_seen)
		return true;
	bool is_first = !capture->interrupts_seen;
	capture->interrupts_seen = interrupt_count();
	return is_first && !capture->is_finished;
}

static bool send_plan(struct capture *capture, struct error *err)
{
	struct plan wanted = *capture->options->plan;
	if (board_is_local(capture->board) && !list_is_empty(wanted.command) && !wanted.output_path) {
		if (!local_command_prepare(&capture->local, &wanted, capture->options->command_stdout, err))
			return false;
		wanted.command = NULL;
		wanted.gated_pid = (uint32_t)capture->local.pid;
		capture->local_sets_length = wanted.whole_system || !list_is_empty(wanted.processes) ||
		                             !list_is_empty(wanted.threads);
	}
	AUTO_BUFFER struct buffer plan = { 0 };
	plan_write(&plan, &wanted);
	if (plan.size > FRAME_MAX_SIZE)
		return error_usage(err, "the command line is longer than the agent takes, %zu KiB",
		                   FRAME_MAX_SIZE / KIB);
	frame_write(board_outbox(capture->board), FRAME_RECORD, plan.data, plan.size);
	begin_probe_work(capture);
	board_stop_on_interrupt(capture->board);
	return true;
}

/* The agent serves one file at a time, so this waits for the fetcher's. */
static void probe_new_builds(struct capture *capture)
{
	if (!capture->new_builds.size || fetcher_is_in_a_file(capture->fetcher))
		return;
	struct cursor builds = cursor_over(capture->new_builds.data, capture->new_builds.size);
	board_hold_stream(capture->board);
	while (cursor_left(&builds) && !builds.failed && !capture->is_finished) {
		const char *path = cursor_string(&builds), *route = cursor_string(&builds);
		capture->options->probe_new_build(capture->options->context, capture->board, path, route);
	}
	board_release_stream(capture->board);
	buffer_clear(&capture->new_builds);
}

static void tend_local_command(struct capture *capture)
{
	if (!local_command_is_running(&capture->local) && capture->local_sets_length) {
		capture->local_sets_length = false;
		frame_write_number(board_outbox(capture->board), FRAME_STOP, false);
	}
}

static bool awaits_files(const struct capture *capture)
{
	if (capture->view_has_ended && !capture->options->file)
		return false;
	return fetcher_current(capture->fetcher) != NULL;
}

static bool run(struct capture *capture, struct error *err)
{
	for (;;) {
		tend_local_command(capture);
		probe_new_builds(capture);
		int timeout_ms = fetcher_tend(capture->fetcher, 100);
		bool ok = board_exchange(capture->board, timeout_ms, handle_frame, capture, err) &&
		          (answer_interrupts(capture) || error_set(err, "interrupted"));
		bool is_fetching = awaits_files(capture);
		struct error view_err;
		if (!update_live_view(capture, is_fetching && ok, ok ? err : &view_err))
			return false;
		if (capture->is_finished && is_fetching && !ok)
			message_warning("fetching stopped: %s", err->text);
		if (!ok || (capture->is_finished && !is_fetching))
			return capture->is_finished;
		show_progress(capture);
	}
}

static bool handle_file_frame(void *fetcher, struct link_frame *frame, struct error *err)
{
	(void)err;
	fetcher_handle(fetcher, frame);
	return true;
}

/* What was recorded is of little use without its files, and only the board knows why an agent was killed. */
static void recover(struct capture *capture, struct error *err)
{
	struct board *board = capture->board;
	bool has_hung_up = board_has_hung_up(board);
	bool lacks_files = capture->options->file && fetcher_progress(capture->fetcher).binaries_left;
	if (!has_hung_up && !(capture->agent_has_failed && lacks_files))
		return;
	struct error ignored;
	message_progress("The agent has ended. Starting another to fetch the files.");
	if (!board_restart_agent(board, &ignored))
		return;
	if (has_hung_up && board_ran_out_of_memory(board))
		error_format(err, ERROR_FAILED,
		             "the board ran out of memory, and its kernel killed the agent.\n"
		             "Free some memory, and record again");
	fetcher_start_over(capture->fetcher);
	while (lacks_files && awaits_files(capture) && !interrupt_count() &&
	       board_exchange(board, 100, handle_file_frame, capture->fetcher, &ignored))
		fetcher_show_progress(capture->fetcher);
}

static void warn_of_unfetched(const struct capture *capture)
{
	size_t count = fetcher_progress(capture->fetcher).binaries_left;
	if (!count || !capture->options->file || !recording_file_is_readable(capture->options->file))
		return;
	const char *first = fetcher_current(capture->fetcher);
	if (count == 1)
		message_warning("%s was not fetched. Give it with --sysroot or --debug-dir.", first);
	else
		message_warning(
			"%zu files were not fetched, such as %s.\nGive them with --sysroot or --debug-dir.",
			count, first);
}

bool capture_run(struct board *board, const struct capture_options *options, struct capture_result *result,
                 struct error *err)
{
	*result = (struct capture_result){ .server_name = board_server_name(board) };

	struct capture capture = {
		.options = options, .result = result, .board = board, .local = NO_LOCAL_COMMAND
	};
	capture.reader = xrec_reader_new((struct entry_sink){ note_entry, &capture });
	capture.fetcher = fetcher_new(board, options->store);
	capture.live_reader = options->live.sink.deliver ? xrec_reader_new(options->live.sink) : NULL;
	fetcher_set_pace(capture.fetcher, options->live.needs_files ? FETCH_GENTLY : FETCH_LATER);
	bool ok = send_plan(&capture, err) && run(&capture, err);
	if (!ok && !interrupt_count())
		recover(&capture, err);
	warn_of_unfetched(&capture);
	if (capture.is_finished)
		result->fetch_time = fetcher_progress(capture.fetcher).time_spent;
	local_command_end(&capture.local);
	if (capture.local.name)
		note_command_end(result, (uint64_t)capture.local.status);
	pass_on_stdout(&capture, &(struct cursor){ 0 }, true);
	buffer_free(&capture.open_line);
	buffer_free(&capture.new_builds);
	buffer_free(&capture.unshown_blocks);
	xrec_reader_free(capture.live_reader);
	message_clear_progress();
	fetcher_free(capture.fetcher);
	xrec_reader_free(capture.reader);
	if (!ok)
		advise_on_missing_names(board, options->plan, err);
	return ok;
}
