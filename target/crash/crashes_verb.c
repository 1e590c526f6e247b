#include <string.h>

#include "common/assistant.h"
#include "common/io.h"
#include "common/parse.h"
#include "common/plan.h"
#include "target/crash/catch_setup.h"

static const char usage[] =
	"  xagent crashes --catch -o DIR [--stack pointers|full] [--stack-size N] [--room SIZE]\n"
	"  xagent crashes --stop\n";

struct catch_request {
	bool catches, stops;
	const char *folder;
	uint64_t stack_mode, stack_size, room;
};

static bool take_value(struct catch_request *request, const char *option, const char *value,
                       struct error *err)
{
	bool ok;
	if (!strcmp(option, "-o")) {
		ok = *(request->folder = value);
	} else if (!strcmp(option, "--stack")) {
		request->stack_mode = strcasecmp(value, "full") ? STACK_POINTERS : STACK_FULL;
		ok = request->stack_mode == STACK_FULL || !strcasecmp(value, "pointers");
	} else if (!strcmp(option, "--stack-size")) {
		ok = parse_size(value, &request->stack_size) && request->stack_size >= MIN_STACK_SIZE &&
		     request->stack_size <= MAX_STACK_SIZE;
	} else if (!strcmp(option, "--room")) {
		ok = parse_size(value, &request->room) && request->room >= MIN_CRASH_ROOM &&
		     request->room <= MAX_CRASH_ROOM;
	} else {
		return error_usage(err, "unknown option %s", option);
	}
	return ok || error_usage(err, "%s does not take '%s'", option, value);
}

static bool take_words(struct catch_request *request, char **argv, struct error *err)
{
	for (char **word = argv; *word; word++) /* From a script with CRLF lines. */
		*strchrnul(*word, '\r') = '\0';
	for (char *value; (value = *argv++);) {
		const char *option = strsep(&value, "=");
		if (!strcmp(option, "--catch"))
			request->catches = true;
		else if (!strcmp(option, "--stop"))
			request->stops = true;
		else if (*option && !take_value(request, option, value ?: (*argv ? *argv++ : ""), err))
			return false;
	}
	return (request->catches != request->stops && request->catches == (request->folder != NULL)) ||
	       error_usage(err, "say --catch -o DIR, or --stop");
}

static bool follow_request(const struct catch_request *request, struct error *err)
{
	AUTO_BUFFER struct buffer question = { 0 };
	AUTO_BUFFER struct buffer answer = { 0 };
	if (request->stops)
		return stop_catching(&answer, err);
	buffer_string(&question, request->folder);
	buffer_varint(&question, request->stack_mode);
	buffer_varint(&question, request->stack_size);
	buffer_varint(&question, request->room);
	struct cursor asked = cursor_over(question.data, question.size);
	return start_catching(&asked, &answer, err);
}

int crashes_verb(char **argv)
{
	if (*argv && (!strcmp(*argv, "--help") || !strcmp(*argv, "-h")))
		return !write_all(STDOUT_FILENO, usage, strlen(usage));
	struct catch_request request = { .stack_mode = STACK_POINTERS,
		                         .stack_size = DEFAULT_STACK_SIZE,
		                         .room = DEFAULT_CRASH_ROOM };
	struct error err;
	if (take_words(&request, argv, &err) && follow_request(&request, &err))
		return 0;
	AUTO_BUFFER struct buffer line = { 0 };
	buffer_printf(&line, "xagent: %s\n%s", err.text, err.kind == ERROR_USAGE ? usage : "");
	write_all(STDERR_FILENO, line.data, line.size);
	return err.kind == ERROR_USAGE ? 2 : 1;
}
