#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "host/base/human.h"
#include "host/base/message.h"
#include "host/cli/recording_job.h"
#include "host/cli/store_options.h"
#include "host/cli/summary.h"
#include "host/history/analysis.h"
#include "host/text/latency.h"
#include "host/text/script.h"
#include "host/wording/deaths.h"

#define TIME_TO_END NS_PER_S

static const struct option_group kernel_option_group = {
	"In the kernel",
	(const struct option_spec[]){
		{ OPTION_SYSCALLS, 0, "[=NAME,...]", "Print all system calls, or these, as they return",
	          NULL },
		{ OPTION_EVENT, 'e', "GROUP:NAME,...", "Print these tracepoints; a name may be a glob",
	          NULL },
		{ 0 },
	},
};

static const struct option_group trace_option_group = {
	"Output",
	(const struct option_spec[]){
		{ OPTION_STACKS, 'g', NULL, "Print each hit's stack", NULL },
		{ OPTION_STACK_SIZE, 0, "N", "Bytes of stack to look at; default 32768, at most 65528",
	          NULL },
		{ OPTION_SLOWER_THAN, 0, "T",
	          "With --latency or --syscalls: the calls that took longer than this", NULL },
		{ OPTION_OUTPUT, 'o', "FILE", "Also save the recording", NULL },
		{ 0 },
	},
};

struct live_trace {
	struct script script;
	struct consumer printer;
	const struct overview *overview;
	uint64_t slower_than, hits;
	size_t deaths_told;
	bool reader_has_left;
};

/* A reader such as head may have seen enough, which ends the trace but is no failure. */
static bool flush_output(void *context)
{
	struct live_trace *trace = context;
	trace->reader_has_left |= fflush(stdout) != 0 && errno == EPIPE;
	if (trace->reader_has_left)
		clearerr(stdout);
	return !trace->reader_has_left;
}

/* One that is in doubt waits for its process's threads to have ended. */
static void print_deaths(struct live_trace *trace, bool is_last)
{
	const struct deaths *deaths = &trace->overview->deaths;
	for (; trace->deaths_told < deaths->list.count; trace->deaths_told++) {
		const struct death *death = &deaths->list.items[trace->deaths_told];
		if (death->is_in_doubt && !is_last && trace->overview->end - death->time < TIME_TO_END)
			return;
		AUTO_BUFFER struct buffer text = { 0 };
		if (death_is_shown(death)) {
			describe_death(&text, death);
			message_note("%s", buffer_text(&text));
		}
	}
}

static bool refresh(void *context)
{
	bool goes_on = flush_output(context);
	print_deaths(context, false);
	return goes_on;
}

static void begin_input(void *context, const struct overview *overview)
{
	const struct live_trace *trace = context;
	trace->printer.begin(trace->printer.context, overview);
}

static bool print_hit(void *context, const struct resolved_sample *sample, struct error *err)
{
	struct live_trace *trace = context;
	trace->hits++;
	bool is_too_quick = sample->event->info.kind == EVENT_SYSCALL && trace->slower_than != UINT64_MAX &&
	                    sample->raw->period <= trace->slower_than;
	if (event_is_latency_probe(sample->event) || is_too_quick || trace->reader_has_left)
		return true;
	message_clear_progress();
	if (trace->printer.sample(trace->printer.context, sample, err))
		return true;
	trace->reader_has_left = err->errno_value == EPIPE;
	return trace->reader_has_left;
}

static bool print_loss(void *context, const struct entry *entry, struct error *err)
{
	(void)err;
	flush_output(context);
	message_warning("%" PRIu64 " hit%s lost here", entry->loss.count,
	                entry->loss.count == 1 ? " was" : "s were");
	return true;
}

static bool print_if_slow(void *context, const struct call *call, struct error *err)
{
	(void)err;
	const struct live_trace *trace = context;
	if (call->duration > trace->slower_than && !trace->reader_has_left) {
		message_clear_progress();
		latency_print_call(stdout, call);
	}
	return true;
}

static bool check_call(const struct arguments *arguments, struct live_trace *trace, struct error *err)
{
	bool has_durations =
		option_given(arguments, OPTION_LATENCY) || option_given(arguments, OPTION_SYSCALLS);
	if (!arguments->operands.count && !option_given(arguments, OPTION_PROBE) && !has_durations &&
	    !option_given(arguments, OPTION_EVENT))
		return error_usage(
			err,
			"nothing to trace. Give -x PATH and a SPEC, --latency FUNC, --syscalls or -e GROUP:NAME");
	if (option_given(arguments, OPTION_SLOWER_THAN) && !has_durations)
		return error_usage(err, "--slower-than goes with --latency FUNC or --syscalls");
	if (!strcmp(option_value(arguments, OPTION_OUTPUT, ""), "-"))
		return error_usage(err, "the hits go to stdout, so -o needs a file");
	return option_duration(arguments, OPTION_SLOWER_THAN, &trace->slower_than, err);
}

static bool run_live(struct recording_job *job, struct analysis *analysis, struct live_trace *trace,
                     struct error *err)
{
	AUTO_CALLS struct calls calls = { .on_call = print_if_slow, .context = trace };
	const struct consumer hits = {
		.context = trace, .begin = begin_input, .sample = print_hit, .loss = print_loss
	};
	struct consumer_list views = { { hits, calls_consumer(&calls) }, 2 };
	trace->overview = analysis_overview(analysis);
	trace->printer = script_consumer(&trace->script);
	job->capture.live = (struct live_view){
		.sink = analysis_sink(analysis, consumer_of_list(&views)),
		.needs_files = job->planned.probe_template.stack_mode != STACK_NONE,
		.refresh = refresh,
		.context = trace,
	};
	bool ok = recording_job_run(job, err);
	calls_finish(&calls);
	if (!trace->reader_has_left)
		latency_print(stdout, &calls);
	flush_output(trace);
	print_deaths(trace, true);
	print_command_death(&job->planned.plan, &job->result, trace->overview);
	if (!ok)
		return false;
	message_note("Traced %" PRIu64 " hit%s (%" PRIu64 " lost)%s%s.", trace->hits, plural(trace->hits),
	             overview_lost_samples(trace->overview), job->path ? " to " : "", job->path ?: "");
	print_recording_cost(&job->result, !job->board_options.destination);
	return true;
}

static bool run_trace(const struct arguments *arguments, int *status, struct error *err)
{
	struct live_trace trace = { .script = { .out = stdout, .fields = DEFAULT_SCRIPT_FIELDS },
		                    .slower_than = UINT64_MAX };
	AUTO_RECORDING_JOB struct recording_job job = { .planned = { .watches_all_by_default = true,
		                                                     .is_for_trace = true } };
	if (!check_call(arguments, &trace, err) || !recording_job_open(&job, arguments, NULL, err))
		return false;
	struct analysis *analysis = analysis_new(job.capture.store, &(struct analysis_options){ 0 });
	bool ok = run_live(&job, analysis, &trace, err);
	analysis_free(analysis);
	script_free(&trace.script);
	*status = job.result.command_status;
	return ok;
}

const struct command trace_command = {
	.name = "trace",
	.summary = "Print function calls, system calls and tracepoints as they happen",
	.usage = "[--board DEST] {-x PATH SPEC... | --syscalls | -e EVENT} [OPTION...]\n"
		 "                      [-p PID|NAME | -a | -- COMMAND [ARG...]]",
	.examples =
		"xanalyze trace --board root@cam -x /usr/bin/app --debug-dir build/ 'handle r->id r->name' -p app\n"
		"xanalyze trace --board root@cam -x /usr/bin/app -g 'handle r->len if r->len > 4096'\n"
		"xanalyze trace --board root@cam -x libc.so.6 memcpy -p app\n"
		"xanalyze trace --board pi@cam --sudo --breakpoints -x /usr/bin/app -g 'handle len' -p app\n"
		"xanalyze trace --board root@cam --syscalls=openat,connect -g -p app\n"
		"xanalyze trace --board root@cam -e 'irq:irq_handler_*' --duration 1s\n"
		"xanalyze trace --sudo -x ./app 'handle r->id' -- ./app\n"
		"xanalyze trace --board root@cam -x /usr/bin/app --latency handle --slower-than 30ms -p app\n",
	.groups = (const struct option_group *const[]){ &board_option_group, &probe_option_group,
	                                                &kernel_option_group, &watch_option_group,
	                                                &trace_option_group, &store_option_group, NULL },
	.takes_command = true,
	.max_operands = SIZE_MAX,
	.run = run_trace,
};
