#include <inttypes.h>

#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/cli/recording_job.h"
#include "host/cli/store_options.h"
#include "host/cli/summary.h"

static const struct option_group syscall_option_group = {
	"System calls",
	(const struct option_spec[]){
		{ OPTION_SYSCALLS, 0, "[=NAME,...]", "Record all system calls, or these, with their callers",
	          NULL },
		{ 0 },
	},
};

static const struct option_group output_option_group = {
	"Output",
	(const struct option_spec[]){
		{ OPTION_OUTPUT, 'o', "FILE", "Default profile.xrec; an existing FILE is kept as FILE.old",
	          NULL },
		{ OPTION_DETACH, 0, NULL,
	          "Leave the board recording, to its own disk; -o then names a file there", NULL },
		{ OPTION_RING, 0, "SIZE", "With --detach: keep only the newest SIZE, such as 4M", NULL },
		{ OPTION_SNAPSHOT_ON, 0, "NAME",
	          "With --ring: save a snapshot when this probe or tracepoint fires", NULL },
		{ 0 },
	},
};

/* The board's registers; or, with no board, those of every architecture. */
static bool list_registers(const struct arguments *arguments, struct error *err)
{
	struct board_options options;
	AUTO_BOARD struct board *board = NULL;
	interrupt_catch();
	if (!board_options_from_arguments(arguments, &options, err) ||
	    (options.destination && !board_open(&options, &board, err)))
		return false;
	for (const struct arch *const *arch = arch_list; *arch; arch++)
		if (!board || *arch == board_deployment(board)->arch)
			print_register_list(*arch);
	return true;
}

static bool run_record(const struct arguments *arguments, int *status, struct error *err)
{
	if (asks_for_register_list(arguments))
		return list_registers(arguments, err);
	AUTO_RECORDING_JOB struct recording_job job = { 0 };
	if (!recording_job_open(&job, arguments, "profile.xrec", err) || !recording_job_run(&job, err))
		return false;
	if (job.detached_path) {
		bool is_named = option_given(arguments, OPTION_OUTPUT);
		message_note(
			"Recording to %s on the board. 'xanalyze pull%s%s' fetches it, and --stop ends it.",
			job.detached_path, is_named ? " " : "", is_named ? job.detached_path : "");
		return true;
	}
	*status = job.result.command_status;
	if (!recording_file_is_readable(job.capture.file)) {
		message_note("Recorded %" PRIu64 " samples in %" PRIu64 " bytes.", job.result.samples,
		             job.result.bytes);
		print_command_death(&job.planned.plan, &job.result, NULL);
	} else if (!print_recording_summary("Recorded", job.path, &job.planned.plan, &job.result,
	                                    job.capture.store, err)) {
		return false;
	}
	print_recording_cost(&job.result, !job.board_options.destination);
	return true;
}

const struct command record_command = {
	.name = "record",
	.summary = "Sample programs on a board or this machine, with whole call stacks, into a file",
	.usage = "[--board DEST] [OPTION...] {-p PID|NAME | -t TID | -a | -- COMMAND [ARG...]}",
	.examples =
		"xanalyze record --board root@cam -p 412 --duration 10s\n"
		"xanalyze record --board root@cam -F 999 -o boot.xrec -- /usr/bin/app --self-test\n"
		"xanalyze record -- ./app --self-test\n"
		"xanalyze record --board root@cam -p camd --syscalls --duration 5s\n"
		"xanalyze record --board root@cam --heap --memory -- /usr/bin/app\n"
		"xanalyze record --board root@cam -p camd --detach --ring 4M -o /data/camd.xrec\n"
		"xanalyze record --board root@cam -a -x /usr/bin/app --debug-dir build/ --probe 'handle r->id'\n",
	.groups = (const struct option_group *const[]){ &board_option_group, &watch_option_group,
	                                                &sampling_option_group, &memory_option_group,
	                                                &syscall_option_group, &probe_option_group,
	                                                &output_option_group, &store_option_group, NULL },
	.takes_command = true,
	.run = run_record,
};
