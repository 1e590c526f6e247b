#include "host/cli/recording_job.h"

#include <string.h>

#include "common/parse.h"
#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/board/pull.h"
#include "host/cli/plan_events.h"
#include "host/cli/store_options.h"

static bool read_detached_options(const struct arguments *arguments, struct plan *plan, struct error *err)
{
	const char *ring = option_value(arguments, OPTION_RING, NULL),
		   *path = option_value(arguments, OPTION_OUTPUT, "?");
	plan->snapshot_event = option_value(arguments, OPTION_SNAPSHOT_ON, NULL);
	if (plan->snapshot_event && !ring)
		return error_usage(err, "--snapshot-on goes with --ring SIZE");
	if (!option_given(arguments, OPTION_DETACH))
		return !ring || error_usage(err, "--ring goes with --detach");
	if (!*path || !strcmp(path, "-"))
		return error_usage(err, "with --detach, -o names a file on the board");
	return !ring || (parse_size(ring, &plan->ring_size) && plan->ring_size >= MIN_RING_SIZE) ||
	       error_usage(err, "--ring takes a size of at least %zuK, such as 4M; not '%s'",
	                   MIN_RING_SIZE / KIB, ring);
}

/* No host will be there to apply a condition. */
static bool check_snapshot_event(const struct recording_job *job, struct error *err)
{
	const char *wanted = job->planned.plan.snapshot_event;
	AUTO_BUFFER struct buffer names = { 0 };
	bool is_known = !wanted;
	vec_for_each(probe, &job->probes.resolved.probes)
		if (wanted && probe->meaning.condition && !probe->filter.size && !strcmp(probe->name, wanted))
			return error_usage(
				err, "--snapshot-on needs the board's kernel to apply the condition of %s",
				wanted);
	vec_for_each(event, &job->planned.events) {
		if (!wanted || !event_traits(event->kind)->is_hit)
			continue;
		is_known |= !strcmp(event->name, wanted);
		buffer_printf(&names, "%s%s", names.size ? ", " : ". There is ", event->name);
	}
	return is_known ||
	       error_usage(
		       err,
		       "--snapshot-on takes the name of a probe or a tracepoint that is recorded, not '%s'%s",
		       wanted, buffer_text(&names));
}

static void probe_new_build(void *context, struct board *board, const char *path, const char *route)
{
	const struct recording_job *job = context;
	struct error err;
	if (!probes_send_for_new_build(job->arguments, board, job->capture.store, &job->probes, &job->planned,
	                               path, route, &err))
		message_warning("%s has a new build, which is not probed:\n%s", path, err.text);
}

bool recording_job_open(struct recording_job *job, const struct arguments *arguments,
                        const char *default_path, struct error *err)
{
	interrupt_catch();
	job->arguments = arguments;
	job->path = option_given(arguments, OPTION_DETACH)
	                    ? NULL
	                    : option_value(arguments, OPTION_OUTPUT, default_path);
	job->capture.probe_new_build = probe_new_build;
	job->capture.context = job;
	job->capture.plan = &job->planned.plan;
	job->capture.command_stdout = job->path && !strcmp(job->path, "-") ? STDERR_FILENO : STDOUT_FILENO;
	return probes_from_arguments(arguments, &job->probes, err) &&
	       plan_from_arguments(arguments, job->probes.wanted.count, &job->planned, err) &&
	       read_detached_options(arguments, &job->planned.plan, err) &&
	       board_options_from_arguments(arguments, &job->board_options, err) &&
	       store_open_from_arguments(arguments, &job->capture.store, err) &&
	       (!job->path || recording_file_create(job->path, &job->capture.file, err));
}

static bool run_on_board(struct recording_job *job, struct error *err)
{
	AUTO_BOARD struct board *board = NULL;
	store_index_now(job->capture.store); /* Later it would hold up a live view. */
	if (!board_open(&job->board_options, &board, err))
		return false;
	if (option_given(job->arguments, OPTION_DETACH))
		job->planned.plan.output_path = job->detached_path =
			detached_path(board, option_value(job->arguments, OPTION_OUTPUT, NULL));
	if (board_start_agent(board, err) && plan_add_events(job->arguments, board, &job->planned, err) &&
	    plan_add_probes(job->arguments, board, job->capture.store, &job->probes, &job->planned, err) &&
	    plan_add_registers(job->arguments, board_deployment(board)->arch, &job->planned, err) &&
	    check_snapshot_event(job, err)) {
		plan_add_deaths(job->arguments, board, &job->planned);
		if (capture_run(board, &job->capture, &job->result, err))
			return true;
	}
	if (strstr(err->text, "kernel has no perf events"))
		error_append(
			err,
			".\n'xanalyze record --sampler ptrace', '--heap', 'stacks' and 'crashes' work without them");
	if (strstr(err->text, "kernel has no uprobes") || strstr(err->text, "kernel has no tracing"))
		error_append(err, ".\nFor a few functions, --breakpoints needs neither");
	advise_on_heap(&job->planned.memory, err);
	board_reword_error(board, err);
	return false;
}

bool recording_job_run(struct recording_job *job, struct error *err)
{
	struct recording_file *file = job->capture.file;
	bool ok = run_on_board(job, err) && (!file || recording_file_finish(file, err));
	interrupt_release();
	if (ok || !file || !recording_file_is_readable(file))
		return ok;
	struct error cause = *err;
	return error_set(err, "%s. %s holds what was recorded until then", cause.text, job->path);
}

void recording_job_close(struct recording_job *job)
{
	recording_file_close(job->capture.file);
	free(job->detached_path);
	planned_probes_free(&job->probes);
	planned_free(&job->planned);
	store_close(job->capture.store);
}
