#include "host/transport/console.h"

#include <string.h>

#include "common/io.h"
#include "host/base/alloc.h"
#include "host/transport/console_text.h"
#include "host/transport/password.h"
#include "host/transport/typed_shell.h"

/*
 * Ctrl-Q resumes output that noise has stopped. Ctrl-E and Ctrl-U drop a half-typed command, which Enter
 * would run. Even with one of them damaged, there are enough Ctrl-U in a row to end a relay.
 */
#define CLEAR_LINE "\x11\x05\x15\x15\x15\x15\x15\x15"
#define CANCEL_COMMAND "\x03"
#define ENTER "\r"

#define PROMPT_PATIENCE (2 * NS_PER_S)
#define LOGIN_PATIENCE (15 * NS_PER_S)
#define PROMPT_SETTLING (60 * NS_PER_MS)
#define ECHO_SETTLING (500 * NS_PER_MS)

#define MAX_STEPS 40
#define MAX_QUIET_ENTERS 4
#define MAX_BUSY_ENTERS 15 /* A board that keeps printing may be booting. */
#define MAX_LEAVING_STEPS 5
/* Noise can cause one of each. Many systems lock an account at the third wrong password. */
#define MAX_REFUSALS 2

struct console_dialogue {
	struct terminal_line *line;
	struct console_visit *visit;
	const char *user;
	char *password;
	char *doubted_echo; /* Of the line typed last, if it differed from that. */
	unsigned login_refusals, shell_refusals, odd_prompts;
	bool has_seen_command_prompt, is_ready;
};

static enum prompt_kind shown_prompt(const struct terminal_line *line)
{
	AUTO_FREE char *shown = console_as_shown(&line->heard);
	return console_prompt(shown);
}

/* Returns whether more text came in that time. The kernel's messages do not count. */
static bool await_text(struct terminal_line *line, uint64_t deadline)
{
	AUTO_FREE char *before = console_as_shown(&line->heard);
	while (line_listen(line, deadline)) {
		AUTO_FREE char *after = console_as_shown(&line->heard);
		if (strcmp(before, after) != 0)
			return true;
	}
	return false;
}

static enum prompt_kind await_prompt(struct terminal_line *line, uint64_t patience)
{
	uint64_t deadline = line_deadline(line, 0, patience);
	do {
		enum prompt_kind prompt = shown_prompt(line);
		while (prompt != PROMPT_NONE && monotonic_ns() < deadline) {
			if (!await_text(line, line_deadline(line, 8, PROMPT_SETTLING)))
				return prompt;
			prompt = shown_prompt(line);
		}
	} while (await_text(line, deadline));
	return PROMPT_NONE;
}

static enum prompt_kind press(struct terminal_line *line, const char *keys, uint64_t patience)
{
	buffer_clear(&line->heard);
	line_type(line, keys);
	return await_prompt(line, patience);
}

static void clear_line(struct terminal_line *line)
{
	line_type(line, CLEAR_LINE);
	/* The last key may have arrived as a character. */
	if (await_text(line, line_deadline(line, 2 * strlen(CLEAR_LINE), PROMPT_SETTLING)))
		line_type(line, CLEAR_LINE);
}

/* A line editor breaks a long line. */
static char *shown_as_one_line(const struct terminal_line *line)
{
	char *text = console_as_shown(&line->heard), *out = text;
	for (const char *next = text; *next; next++)
		if (*next != '\n')
			*out++ = *next;
	*out = '\0';
	return text;
}

/*
 * Types a line without its Enter, and returns whether the echo shows that it arrived whole. Some editors
 * scroll or redraw, and their echo never equals the text; but noise does not give the same echo twice.
 */
static bool type_checked(struct console_dialogue *dialogue, const char *text)
{
	struct terminal_line *line = dialogue->line;
	buffer_clear(&line->heard);
	dialogue->visit->has_typed = true;
	line_type(line, text);
	uint64_t limit = line_deadline(line, strlen(text), LOGIN_PATIENCE);
	uint64_t deadline = line_deadline(line, strlen(text), PROMPT_PATIENCE);
	AUTO_FREE char *earlier_echo = pointer_take((void *)&dialogue->doubted_echo);
	for (; await_text(line, MIN_OF(deadline, limit)); deadline = line_deadline(line, 0, ECHO_SETTLING)) {
		AUTO_FREE char *echo = shown_as_one_line(line);
		if (strstr(echo, text))
			return true;
	}
	dialogue->doubted_echo = shown_as_one_line(line);
	return earlier_echo && !strcmp(earlier_echo, dialogue->doubted_echo);
}

static bool at_boot_loader(const struct terminal_line *line, struct error *err)
{
	AUTO_FREE char *prompt = console_last_words(&line->heard);
	return error_set(err, "%s is at a boot loader's prompt, '%s'. Boot Linux first", line->board_name,
	                 prompt);
}

static bool at_no_shell(const struct terminal_line *line, struct error *err)
{
	AUTO_FREE char *prompt = console_last_words(&line->heard);
	return error_set(err,
	                 "%s shows '%s', which is not a login prompt or a shell that takes commands.\n"
	                 "Leave that program in a terminal first",
	                 line->board_name, prompt);
}

static bool explain_no_prompt(const struct terminal_line *line, struct error *err)
{
	AUTO_FREE char *words = console_last_words(&line->heard);
	if (!line->heard.size)
		return error_not_found(
			err,
			"%s is silent.\n"
			"Check the power, the wiring and the baud rate, and that the console is there",
			line->board_name);
	if (console_is_garbled(&line->heard))
		return error_not_found(err, "%s sends bytes that are not text. Check the baud rate, now %u",
		                       line->board_name, line->bytes_per_second * BITS_PER_LINE_BYTE);
	return error_not_found(err,
	                       "%s shows no login or shell prompt%s%s%s.\n"
	                       "If a program runs there, end it or put it in the background",
	                       line->board_name, *words ? ", only '" : "", words, *words ? "'" : "");
}

static bool find_prompt(struct terminal_line *line, enum prompt_kind *prompt, struct error *err)
{
	buffer_clear(&line->heard);
	unsigned quiet_count = 0;
	for (unsigned i = 0; i < MAX_BUSY_ENTERS && quiet_count < MAX_QUIET_ENTERS; i++) {
		size_t before = line->heard.size;
		clear_line(line);
		line_type(line, ENTER);
		*prompt = await_prompt(line, PROMPT_PATIENCE);
		if (!line_check(line, err))
			return false;
		if (*prompt != PROMPT_NONE)
			return true;
		bool is_busy = line->heard.size > before + KIB / 4 && !console_is_garbled(&line->heard);
		quiet_count += !is_busy;
	}
	return explain_no_prompt(line, err);
}

/* These steps give the prompt that came of them, or PROMPT_NONE. */

static bool log_in(struct console_dialogue *dialogue, enum prompt_kind *prompt, struct error *err)
{
	struct terminal_line *line = dialogue->line;
	if (!dialogue->user)
		return error_set(err, "%s is at a login prompt. Give --login USER", line->board_name);
	*prompt = PROMPT_NONE;
	dialogue->visit->has_logged_in = dialogue->has_seen_command_prompt = false;
	if (!type_checked(dialogue, dialogue->user))
		return true;
	dialogue->visit->has_logged_in = true;
	*prompt = press(line, ENTER, LOGIN_PATIENCE);
	if (*prompt == PROMPT_PASSWORD) {
		if (!dialogue->password &&
		    !password_get(dialogue->user, line->board_name, &dialogue->password, err))
			return false;
		/* A login that has timed out meanwhile would take the password for a name, and log it. */
		if (await_text(line, line_deadline(line, 0, PROMPT_SETTLING))) {
			*prompt = PROMPT_NONE;
			return true;
		}
		line_type(line, dialogue->password);
		*prompt = press(line, ENTER, LOGIN_PATIENCE);
	}
	if (*prompt == PROMPT_LOGIN && ++dialogue->login_refusals == MAX_REFUSALS)
		return error_set(err, "%s refused the login of %s. Check the user name and the password",
		                 line->board_name, dialogue->user);
	return true;
}

static bool start_typed_shell(struct console_dialogue *dialogue, enum prompt_kind *prompt, struct error *err)
{
	struct terminal_line *line = dialogue->line;
	dialogue->has_seen_command_prompt = true;
	*prompt = PROMPT_NONE;
	/* With exec, our login ends even if nobody is left to end it. The blank keeps this out of some
	 * histories. */
	AUTO_FREE char *command =
		must_asprintf(" %s%s", dialogue->visit->has_logged_in ? "exec " : "", typed_shell_command);
	if (!type_checked(dialogue, command))
		return true;
	buffer_clear(&line->heard);
	line_type(line, ENTER);
	uint64_t deadline = line_deadline(line, 0, LOGIN_PATIENCE / 2);
	while (*prompt == PROMPT_NONE && await_text(line, deadline)) {
		dialogue->is_ready = typed_shell_has_started(line);
		if (dialogue->is_ready)
			return true;
		if (shown_prompt(line) != PROMPT_NONE)
			*prompt = await_prompt(line, PROMPT_PATIENCE);
	}
	AUTO_FREE char *answer = console_as_shown(&line->heard);
	if (strstr(answer, "Unknown command") && strstr(answer, "try 'help'"))
		return at_boot_loader(line, err);
	return *prompt == PROMPT_NONE || ++dialogue->shell_refusals < MAX_REFUSALS || at_no_shell(line, err);
}

static bool take_step(struct console_dialogue *dialogue, enum prompt_kind *prompt, struct error *err)
{
	struct terminal_line *line = dialogue->line;
	if (*prompt == PROMPT_NONE)
		return find_prompt(line, prompt, err);
	if (*prompt == PROMPT_LOGIN)
		return log_in(dialogue, prompt, err);
	if (*prompt == PROMPT_COMMAND)
		return start_typed_shell(dialogue, prompt, err);
	if (*prompt == PROMPT_BOOT_LOADER)
		return at_boot_loader(line, err);
	if (*prompt == PROMPT_CONTINUATION && dialogue->has_seen_command_prompt) {
		/* Noise has ended our own command early. */
		*prompt = press(line, CANCEL_COMMAND, PROMPT_PATIENCE);
		return true;
	}
	*prompt = PROMPT_NONE;
	return ++dialogue->odd_prompts < MAX_REFUSALS || at_no_shell(line, err);
}

bool console_enter(struct terminal_line *line, const char *user, struct console_visit *visit,
                   struct error *err)
{
	struct console_dialogue dialogue = { .line = line, .visit = visit, .user = user };
	enum prompt_kind prompt = PROMPT_NONE;
	bool ok = true;
	for (unsigned i = 0; ok && !dialogue.is_ready && i < MAX_STEPS; i++)
		ok = take_step(&dialogue, &prompt, err) && line_check(line, err);
	password_free(dialogue.password);
	free(dialogue.doubted_echo);
	return ok && (dialogue.is_ready ||
	              error_not_found(
			      err, "%s damages too much of what is typed. Check the wiring and the baud rate",
			      line->board_name));
}

void console_leave(struct terminal_line *line, struct console_visit *visit)
{
	line->ignores_interrupts = true;
	for (unsigned i = 0; visit->has_typed && line_is_usable(line) && i < MAX_LEAVING_STEPS; i++) {
		clear_line(line);
		/* Two empty lines end a typed shell. */
		enum prompt_kind prompt = press(line, ENTER ENTER, PROMPT_PATIENCE);
		if (prompt == PROMPT_COMMAND && visit->has_logged_in) {
			struct console_dialogue dialogue = { .line = line, .visit = visit };
			if (type_checked(&dialogue, " exit"))
				visit->has_typed = press(line, ENTER, PROMPT_PATIENCE) == PROMPT_COMMAND;
			free(dialogue.doubted_echo);
		} else if (prompt != PROMPT_NONE && prompt != PROMPT_PASSWORD) {
			visit->has_typed = false;
		}
	}
}
