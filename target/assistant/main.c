/* xassist: the jobs that are too rare to earn a place in the agent. See common/assistant.h. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "common/io.h"
#include "target/assistant/breakpoint_trial.h"
#include "target/assistant/jobs.h"
#include "target/crash/catch_setup.h"
#include "target/crash/catcher.h"
#include "target/crash/install.h"
#include "target/dump/agent_streams.h"
#include "target/dump/dump_job.h"
#include "target/memory/memory_job.h"

#define MAX_QUESTION_SIZE (2 * MIB)
#define ANSWER_LIMIT_S 60

static bool describe_trial(struct buffer *answer)
{
	struct breakpoint_trial trial = breakpoint_trial_run();
	buffer_varint(answer, trial.refusal);
	buffer_varint(answer, trial.count);
	buffer_varint(answer, trial.hits);
	return true;
}

static bool install(struct cursor *question, struct error *err)
{
	const char *path = cursor_string(question);
	struct cursor library = cursor_blob(question);
	return library.size ? install_library(path, library, err) : install_own_copy(path, err);
}

static bool answer_question(uint64_t kind, struct cursor *question, struct buffer *answer, struct error *err)
{
	switch (kind) {
	case QUESTION_LIBRARY:
		return find_library(question, answer, err);
	case QUESTION_IFUNCS:
		return find_ifunc_choices(question, answer, err);
	case QUESTION_BREAKPOINT_TRIAL:
		return describe_trial(answer);
	case QUESTION_FILE_USERS:
		return list_file_users(question, answer, err);
	case QUESTION_PMUS:
		return describe_pmus(answer);
	case QUESTION_TRACEPOINTS:
		return list_tracepoints(question, answer, err);
	case QUESTION_EVENT_TRIAL:
		return try_events(question, answer, err);
	case QUESTION_CATCH:
		return start_catching(question, answer, err);
	case QUESTION_STOP_CATCHING:
		return stop_catching(answer, err);
	case QUESTION_INSTALL:
		return install(question, err);
	case QUESTION_PROGRAM:
		return describe_program(question, answer);
	default:
		return error_set(err, "xassist does not know that question");
	}
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return strcmp(argv[1], "crashes") ? catch_crash(argv) : crashes_verb(argv + 2);
	prctl(PR_SET_NAME, "xassist");
	/* A terminal's signals are for the agent, which then ends our input. */
	setpgid(0, 0);
	uint32_t size;
	if (!read_input(&size, sizeof(size)) || size > MAX_QUESTION_SIZE)
		return 2;
	AUTO_FREE uint8_t *bytes = malloc(size + 1);
	if (!bytes || !read_input(bytes, size))
		return 2;
	struct cursor question = cursor_over(bytes, size);
	uint64_t kind = cursor_varint(&question);
	if (kind == QUESTION_BREAKPOINTS) {
		serve_breakpoints(&question);
		return 0;
	}
	fcntl(STDOUT_FILENO, F_SETFL, 0);
	static void (*const sources[QUESTION_MEMORY + 1])(struct cursor *) = {
		[QUESTION_COUNT] = serve_counts,
		[QUESTION_DUMPS] = serve_dumps,
		[QUESTION_CAUGHT] = serve_caught,
		[QUESTION_MEMORY] = serve_memory,
	};
	if (kind < ARRAY_LEN(sources) && sources[kind]) {
		sources[kind](&question);
		return 0;
	}
	signal(SIGALRM, SIG_DFL);
	alarm(ANSWER_LIMIT_S);
	struct error err;
	AUTO_BUFFER struct buffer answer = { 0 };
	buffer_varint(&answer, true);
	if (!answer_question(kind, &question, &answer, &err)) {
		buffer_clear(&answer);
		buffer_varint(&answer, false);
		buffer_string(&answer, err.text);
	}
	return !write_all(STDOUT_FILENO, answer.data, answer.size);
}
