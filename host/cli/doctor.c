#include <stdio.h>

#include "common/io.h"
#include "host/base/interrupt.h"
#include "host/board/assistant.h"
#include "host/cli/board_options.h"
#include "host/cli/store_options.h"
#include "host/text/diagnosis.h"

struct examination {
	struct board_facts facts;
	char *release; /* NULL until the reply has come. */
};

static bool take_reply(void *context, struct link_frame *frame, struct error *err)
{
	struct examination *examination = context;
	if (frame->type == FRAME_ERROR)
		return error_set(err, "%s", cursor_string(&frame->payload));
	if (frame->type != FRAME_REPLY || examination->release)
		return true;
	examination->facts.host_time_of_day = (int64_t)(realtime_ns() / NS_PER_MS);
	for (size_t i = 0; i < FACT_COUNT; i++)
		examination->facts.values[i] = (int64_t)cursor_varint(&frame->payload);
	examination->facts.release = examination->release = must_strdup(cursor_string(&frame->payload));
	return !frame->payload.failed || error_set(err, "the agent's findings are cut short");
}

static bool examine_board(struct board *board, struct examination *examination, struct error *err)
{
	const struct deployment *deployment = board_deployment(board);
	examination->facts = (struct board_facts){ .name = board_name(board),
		                                   .arch = deployment->arch->name,
		                                   .agent_path = deployment->agent_path };
	AUTO_BUFFER struct buffer request = { 0 };
	buffer_varint(&request, !board_is_local(board));
	buffer_string(&request, deployment->agent_path);
	frame_write(board_outbox(board), FRAME_EXAMINE, request.data, request.size);
	while (!examination->release) {
		if (!board_exchange(board, 100, take_reply, examination, err))
			return false;
		if (interrupt_count())
			return error_set(err, "interrupted");
	}
	return true;
}

static bool run_doctor(const struct arguments *arguments, int *status, struct error *err)
{
	AUTO_BOARD struct board *board = NULL;
	struct examination examination = { 0 };
	bool ok = reach_board(arguments, &board, err) && examine_board(board, &examination, err);
	struct error no_trial;
	if (ok && !board_try_breakpoints(board, &examination.facts.breakpoints, &no_trial)) {
		examination.facts.why_no_trial = no_trial.text;
		ok = !interrupt_count() || error_set(err, "interrupted");
	}
	if (ok) {
		AUTO_BUFFER struct buffer text = { 0 };
		diagnosis_write(&text, &examination.facts, option_given(arguments, OPTION_JSON));
		fputs(buffer_text(&text), stdout);
		*status = !diagnosis_can_record(&examination.facts);
	}
	free(examination.release);
	return ok;
}

static const struct option_group doctor_option_group = {
	"Output",
	(const struct option_spec[]){ { .id = OPTION_JSON, .help = "Print the findings as JSON" }, { 0 } },
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Say what works on a board or this machine, and how to fix the rest",
	.usage = "[--board DEST] [OPTION...]",
	.examples = "xanalyze doctor --board root@cam\n"
		    "xanalyze doctor --board pi@cam --sudo --json\n",
	.groups = (const struct option_group *const[]){ &doctor_option_group, &board_option_group,
	                                                &store_option_group, NULL },
	.run = run_doctor,
};
