#include <errno.h>
#include <stdio.h>

#include "host/base/fold.h"
#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/board/board_events.h"
#include "host/board/capture.h"
#include "host/cli/board_options.h"
#include "host/cli/plan_options.h"
#include "host/cli/store_options.h"
#include "host/text/counts.h"

#define USUAL_EVENTS "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"
#define SHORTEST_INTERVAL_MS 10
#define LONGEST_INTERVAL_MS UINT32_MAX

static const struct option_group stat_option_group = {
	"What to count",
	(const struct option_spec[]){
		{ OPTION_EVENT, 'e', "EVENT,...",
	          "Such as cycles:u, r11, PMU/NAME/ or GROUP:GLOB; see 'xanalyze list'", NULL },
		{ OPTION_PID, 'p', "PID|NAME,...", "In these processes, with their new threads and children",
	          NULL },
		{ OPTION_TID, 't', "TID,...", "In these threads", NULL },
		{ OPTION_ALL_CPUS, 'a', NULL, "In the whole system", NULL },
		{ OPTION_CPU, 'C', "CPU,...", "On these CPUs, such as 0,2-3", NULL },
		{ OPTION_DURATION, 0, "T", "Stop after this long: 500ms, 10s, 2m", NULL },
		{ OPTION_INTERVAL, 'I', "MS", "Also print the counts at this interval, in milliseconds",
	          NULL },
		{ OPTION_JSON, 0, NULL, "Print JSON. A command's output then goes to stderr", NULL },
		{ 0 },
	},
};

struct stat_job {
	struct planned planned;
	struct pmus pmus;
	struct counts counts;
	uint64_t interval_ms;
	struct buffer answer, text;
	bool is_json;
	struct json json; /* Into `text`. */
};

static void stat_job_free(struct stat_job *job)
{
	counts_free(&job->counts);
	pmus_free(&job->pmus);
	planned_free(&job->planned);
	buffer_free(&job->answer);
	buffer_free(&job->text);
}

/* Returns false once a reader such as head has seen enough. */
static bool show_interval(struct stat_job *job)
{
	if (job->is_json) {
		json_begin_object(&job->json, NULL, JSON_INLINE);
		json_uint(&job->json, "end_ns", job->counts.elapsed);
		write_counts(&job->json, &job->counts, true);
		json_end_object(&job->json);
		return true;
	}
	describe_interval_counts(&job->text, &job->counts);
	message_clear_progress();
	print_view(stdout, buffer_text(&job->text));
	buffer_clear(&job->text);
	return fflush(stdout) == 0;
}

static bool take_counts(void *context, struct cursor bytes)
{
	struct stat_job *job = context;
	buffer_bytes(&job->answer, bytes.data, bytes.size);
	bool goes_on = true;
	for (;;) {
		struct cursor answer = cursor_over(job->answer.data, job->answer.size);
		struct cursor reading = cursor_blob(&answer);
		if (answer.failed)
			return goes_on;
		if (counts_take_reading(&job->counts, reading) && job->interval_ms)
			goes_on &= show_interval(job);
		buffer_consume(&job->answer, answer.pos);
	}
}

static bool read_call(const struct arguments *arguments, struct stat_job *job, struct error *err)
{
	struct planned *planned = &job->planned;
	job->is_json = option_given(arguments, OPTION_JSON);
	if (!plan_read_targets(arguments, planned, err) ||
	    !option_events(arguments, &planned->event_specs, err) ||
	    !option_number(arguments, OPTION_INTERVAL, SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS,
	                   &job->interval_ms, err))
		return false;
	if (planned->cpus.count && !planned->plan.whole_system)
		return error_usage(err,
		                   "-C counts all that runs on those CPUs, so it does not go with -p or -t");
	job->counts = (struct counts){ planned->plan.whole_system, .chosen_cpus = &planned->cpus };
	const char *usual =
		planned->plan.whole_system ? "cpu-clock," USUAL_EVENTS : "task-clock," USUAL_EVENTS;
	return planned->event_specs.count || event_specs_parse(usual, &planned->event_specs, err);
}

static bool write_question(struct stat_job *job, struct board *board, struct buffer *question,
                           struct error *err)
{
	if (!board_read_pmus(board, &job->pmus, err) ||
	    !board_resolve_events(board, &job->planned.event_specs, &job->pmus, err))
		return false;
	vec_for_each(spec, &job->planned.event_specs)
		if (!counts_add_event(&job->counts, spec, &job->pmus, err))
			return false;
	struct plan counted = job->planned.plan;
	counted.command = NULL;
	counted.events = job->counts.requests.items;
	counted.event_count = job->counts.requests.count;
	buffer_varint(question, QUESTION_COUNT);
	buffer_varint(question, job->interval_ms * NS_PER_MS);
	plan_write(question, &counted);
	return counted.event_count <= MAX_EVENTS ||
	       error_usage(err, "stat counts at most %d events", MAX_EVENTS);
}

static bool count_on(struct board *board, struct store *store, struct stat_job *job, int *status,
                     struct error *err)
{
	AUTO_BUFFER struct buffer question = { 0 };
	if (!board_start_agent(board, err) || !write_question(job, board, &question, err))
		return false;
	struct event_request counters = { .kind = EVENT_COUNTERS,
		                          .name = "counters",
		                          .setup = cursor_over(question.data, question.size) };
	struct plan plan = job->planned.plan;
	plan.events = &counters;
	plan.event_count = 1;
	const struct capture_options options = { .plan = &plan,
		                                 .store = store,
		                                 .command_stdout =
		                                         job->is_json ? STDERR_FILENO : STDOUT_FILENO,
		                                 .take_counts = take_counts,
		                                 .context = job };
	struct capture_result result;
	if (!capture_run(board, &options, &result, err))
		return false;
	*status = result.command_status;
	return job->counts.has_last_reading ||
	       error_set(err, "xassist ended on the board before it had given the counts");
}

static void begin_json(struct stat_job *job)
{
	job->json = json_readable(&job->text);
	json_begin_object(&job->json, NULL, JSON_LINES);
	json_uint(&job->json, "version", 1);
	json_begin_array(&job->json, "intervals", JSON_LINES);
}

static void print_totals(struct stat_job *job, const struct board *board)
{
	if (job->is_json) {
		json_end_array(&job->json);
		write_counts(&job->json, &job->counts, false);
		json_end_object(&job->json);
		json_finish(&job->json);
	} else {
		describe_counts(&job->text, &job->counts, board_name(board));
	}
	print_view(stdout, buffer_text(&job->text));
	if (fflush(stdout) != 0 && errno == EPIPE)
		clearerr(stdout);
}

static bool run_stat(const struct arguments *arguments, int *status, struct error *err)
{
	__attribute__((cleanup(stat_job_free))) struct stat_job job = { 0 };
	struct board_options options;
	AUTO_STORE struct store *store = NULL;
	interrupt_catch();
	if (!board_options_from_arguments(arguments, &options, err))
		return false;
	job.planned.watches_all_by_default = options.destination != NULL;
	if (!read_call(arguments, &job, err) || !store_open_from_arguments(arguments, &store, err))
		return false;
	if (job.is_json)
		begin_json(&job);
	AUTO_BOARD struct board *board = NULL;
	if (!board_open(&options, &board, err))
		return false;
	if (!count_on(board, store, &job, status, err)) {
		board_reword_error(board, err);
		return false;
	}
	print_totals(&job, board);
	return true;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Count events, such as cycles and page faults, in a command, processes or the system",
	.usage = "[--board DEST] [OPTION...] [-p PID|NAME | -t TID | -a | -- COMMAND [ARG...]]",
	.examples = "xanalyze stat --board root@cam -- /usr/bin/app --self-test\n"
		    "xanalyze stat --board root@cam -p camd -e cycles:u,cache-misses -I 1000\n"
		    "xanalyze stat --board root@cam -a -e 'irq:*' --duration 5s --json\n",
	.groups = (const struct option_group *const[]){ &board_option_group, &stat_option_group,
	                                                &store_option_group, NULL },
	.takes_command = true,
	.run = run_stat,
};
