#include "host/transport/typed_shell.h"

#include <ctype.h>
#include <string.h>

#include "common/io.h"
#include "host/base/alloc.h"
#include "host/transport/console_text.h"

/* Every line starts so. Should the user's shell get one, it is a comment even with one byte damaged. */
#define MARGIN "##"
#define CONFIRM MARGIN "again\n"
/* A shell's read makes two system calls for each byte. After this line, head reads the next, in one. */
#define LONG_LINE MARGIN "long"
/* Ctrl-Q resumes output that noise has stopped, and Ctrl-U drops a line that lost its end. */
#define FRESH_LINE "\x11\x15#\n"

#define LONGEST_PIECE 900 /* A few fit in a terminal's 4,096 bytes. */
#define ECHO_PATIENCE (2 * NS_PER_S)
#define FIRST_PATIENCE (500 * NS_PER_MS)
#define LONGEST_PATIENCE (4 * NS_PER_S)
#define ANSWER_LIMIT (60 * NS_PER_S)
#define LEAST_FOR_BASE64 (4 * KIB) /* A program is half as long that way, and a script is longer. */
#define MAX_HALVINGS 3
#define MAX_FAILURES_BY_ECHO 4
#define MAX_FAILURES 30

/*
 * Its variables: xa and xb are this line and the one before; xt has the options of read, and xf may name a
 * function that replaces the line; xd collects a text with escapes, and xc holds a command; xn is the last
 * question that was run, and xv its answer. Noise can make a Ctrl-C or a Ctrl-D, hence the trap and the
 * second read.
 */
const char typed_shell_command[] =
	"sh -c 'trap \"\" INT QUIT TSTP;xb=: xf= xn= xt=;echo xanalyze-$#;"
	"while read -r $xt xa||read -r $xt xa;do $xf;case $xa in \"$xb\"|\"" MARGIN "again\")"
	"xb=${xb#\"" MARGIN "\"};eval \"${xb:-exit}\";;esac;xb=$xa;done'";

/* xp prints a text with escapes, and xq an answer. */
static const char setup[] =
	"case $(printf '\\101' 2>&1) in "
	"A)xv=printf;xp(){ printf \"$1\";};xe(){ printf '%s\\n' \"$1\";};;"
	"*)xv=echo;xp(){ echo -ne \"$1\";};xe(){ echo \"$1\";};;esac;"
	"xl(){ case $xa in '" LONG_LINE "')xa=$(head -n 1);;esac;};echo|head -n 1 >/dev/null 2>&1&&xf=xl;"
	"xq(){ xe \"<xa$xn:$xv:xa$xn><xa$xn:$xv:xa$xn>\";};xd=;echo|read -t 1 xd 2>/dev/null&&xt='-t 8'";

bool typed_shell_has_started(const struct terminal_line *line)
{
	AUTO_FREE char *text = console_without_messages(&line->heard);
	return strstr(text, "xanalyze-0\n");
}

/* The answer that is there twice in a row, or NULL. */
static char *find_answer(const struct typed_shell *shell)
{
	AUTO_FREE char *text = console_without_messages(&shell->line->heard);
	AUTO_FREE char *opening = must_asprintf("<xa%u:", shell->question_count);
	AUTO_FREE char *closing = must_asprintf(":xa%u>", shell->question_count);
	const char *earlier = NULL, *end;
	size_t earlier_length = 0;
	for (const char *next = text; (next = strstr(next, opening));) {
		next += strlen(opening);
		if (!(end = strstr(next, closing)))
			break;
		size_t length = (size_t)(end - next);
		if (earlier && length == earlier_length && !memcmp(earlier, next, length))
			return must_strndup(next, length);
		earlier = next;
		earlier_length = length;
	}
	return NULL;
}

/* Runs `statement` exactly once, and gives what it leaves in xv. */
static bool ask(struct typed_shell *shell, const char *statement, char **answer, struct error *err)
{
	struct terminal_line *line = shell->line;
	unsigned number = ++shell->question_count;
	AUTO_FREE char *question =
		must_asprintf(MARGIN "case $xn in %u);;*)xn=%u;%s;;esac;xq\n", number, number, statement);
	AUTO_FREE char *keys = must_asprintf(FRESH_LINE "%s%s", question, question);
	buffer_clear(&line->heard);
	uint64_t limit = line_deadline(line, 0, ANSWER_LIMIT), patience = FIRST_PATIENCE;
	while (line_is_usable(line) && monotonic_ns() < limit) {
		line_type(line, keys);
		uint64_t deadline = line_deadline(line, strlen(keys) + KIB, patience);
		while (line_listen(line, deadline)) {
			if (!(*answer = find_answer(shell)))
				continue;
			shell->has_echo |= memmem(line->heard.data, line->heard.size, MARGIN "case $xn",
			                          strlen(MARGIN "case $xn")) != NULL;
			return true;
		}
		patience = MIN_OF(patience * 3 / 2, LONGEST_PATIENCE);
	}
	AUTO_FREE char *words = console_last_words(&line->heard);
	return line_check(line, err) &&
	       error_set(err, "the shell on %s has stopped answering; its last line is '%s'",
	                 line->board_name, words);
}

static bool set_up(struct typed_shell *shell, struct error *err)
{
	AUTO_FREE char *printer = NULL;
	if (shell->question_count)
		return true;
	if (!ask(shell, setup, &printer, err))
		return false;
	shell->has_printf = !strcmp(printer, "printf");
	return true;
}

/* For xp, within single quotes. */
static void escape(const struct typed_shell *shell, const uint8_t *bytes, size_t size, struct buffer *out)
{
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = bytes[i];
		bool is_option = byte == '-' && i == 0;
		if (byte >= ' ' && byte <= '~' && !strchr("'\\%", byte) && !is_option)
			buffer_bytes(out, &byte, 1);
		else if (!shell->has_printf)
			buffer_printf(out, "\\0%03o", byte);
		else if (i + 1 < size && isdigit(bytes[i + 1]))
			buffer_printf(out, "\\%03o", byte);
		else
			buffer_printf(out, "\\%o", byte);
	}
}

static void as_base64(const uint8_t *bytes, size_t size, struct buffer *out)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t i = 0; i < size; i += 3) {
		size_t count = MIN_OF(size - i, 3);
		uint32_t group = 0;
		for (size_t j = 0; j < count; j++)
			group |= (uint32_t)bytes[i + j] << (16 - 8 * j);
		for (size_t j = 0; j < 4; j++)
			buffer_bytes(out, j <= count ? &digits[group >> (18 - 6 * j) & 0x3f] : "=", 1);
	}
}

static size_t count_lines(const char *text)
{
	size_t count = 0;
	for (text += strspn(text, "\n"); *text; text++)
		count += *text == '\n';
	return count;
}

static bool type_and_see_echo(struct terminal_line *line, const char *keys)
{
	buffer_clear(&line->heard);
	line_type(line, keys);
	uint64_t deadline = line_deadline(line, strlen(keys), ECHO_PATIENCE);
	while (line_listen(line, deadline)) {
		AUTO_FREE char *echo = console_without_messages(&line->heard);
		if (strstr(echo, keys))
			return true;
		if (count_lines(echo) >= count_lines(keys))
			break;
	}
	return false;
}

struct typed_upload {
	const char *text, *activity;
	size_t size, done;
	unsigned halvings; /* Of a piece's size, on a noisy line. */
};

/* The line adds the next piece to xd, if that has all the pieces before it. */
static char *take_piece(struct typed_upload *upload)
{
	size_t start = upload->done;
	size_t size = MIN_OF(upload->size - start, (size_t)LONGEST_PIECE >> upload->halvings);
	upload->done += size;
	transport_show_progress(upload->activity, start, upload->size);
	return must_asprintf(MARGIN "case ${#xd} in %zu)xd=$xd'%.*s';;esac\n", start, (int)size,
	                     upload->text + start);
}

/* The echo stands in for the second copy, which halves the time. This stops at the first that differs. */
static void type_pieces_once(struct terminal_line *line, struct typed_upload *upload)
{
	const char *line_before = "#\n";
	while (upload->done < upload->size) {
		AUTO_FREE char *piece = take_piece(upload);
		AUTO_FREE char *keys = must_asprintf("%s" LONG_LINE "\n%s", line_before, piece);
		if (!type_and_see_echo(line, keys))
			return;
		line_before = CONFIRM;
		upload->halvings -= upload->halvings > 0;
	}
	line_type(line, CONFIRM);
}

static void type_piece_twice(struct terminal_line *line, struct typed_upload *upload)
{
	AUTO_FREE char *piece = take_piece(upload);
	line_type(line, piece);
	line_type(line, piece);
}

/* Leaves the text in xd, which must be empty. */
static bool upload_text(struct typed_shell *shell, struct buffer *text, const char *activity,
                        struct error *err)
{
	struct typed_upload upload = { .text = buffer_text(text), .size = text->size, .activity = activity };
	for (unsigned failures = 0; upload.done < upload.size;) {
		size_t before = upload.done;
		if (shell->has_echo && failures < MAX_FAILURES_BY_ECHO)
			type_pieces_once(shell->line, &upload);
		else
			type_piece_twice(shell->line, &upload);
		AUTO_FREE char *length = NULL;
		if (!ask(shell, "xv=${#xd}", &length, err))
			return false;
		size_t typed = upload.done;
		upload.done = strtoul(length, NULL, 10);
		if (upload.done < typed)
			upload.halvings = MIN_OF(upload.halvings + 1, MAX_HALVINGS);
		failures = upload.done > before ? 0 : failures + 1;
		if (upload.done > upload.size || failures == MAX_FAILURES)
			return error_set(
				err,
				"%s damages too much of what is typed. Check the wiring and the baud rate",
				shell->line->board_name);
	}
	return true;
}

/* Leaves it in xc. */
static bool upload_command(struct typed_shell *shell, const char *command, struct error *err)
{
	AUTO_FREE char *nothing = NULL;
	AUTO_BUFFER struct buffer text = { 0 };
	if (!set_up(shell, err))
		return false;
	escape(shell, (const uint8_t *)command, strlen(command), &text);
	return upload_text(shell, &text, NULL, err) && ask(shell, "xc=$(xp \"$xd\") xd= xv=", &nothing, err);
}

/* Leaves it in xd, and gives the command that prints it. */
static bool upload_input(struct typed_shell *shell, const struct transport_call *call, const char **printer,
                         struct error *err)
{
	AUTO_FREE char *decoded = NULL;
	if (call->input_size >= LEAST_FOR_BASE64 &&
	    !ask(shell, "xv=$(xe eA==|base64 -d 2>&1)", &decoded, err))
		return false;
	AUTO_BUFFER struct buffer text = { 0 };
	if (decoded && !strcmp(decoded, "x")) {
		as_base64(call->input, call->input_size, &text);
		*printer = "xe \"$xd\"|base64 -d";
	} else {
		escape(shell, call->input, call->input_size, &text);
		*printer = "xp \"$xd\"";
	}
	return upload_text(shell, &text, call->activity, err);
}

bool typed_shell_run(struct typed_shell *shell, const struct transport_call *call, struct buffer *output,
                     int *status, struct error *err)
{
	const char *printer;
	if (!upload_command(shell, call->command, err) || !upload_input(shell, call, &printer, err))
		return false;
	AUTO_FREE char *statement =
		must_asprintf("xv=$(%s 2>/dev/null|sh -c \"$xc\" 2>&1);xv=$?:$xv xd=", printer);
	AUTO_FREE char *answer = NULL;
	if (!ask(shell, statement, &answer, err))
		return false;
	char *text;
	*status = (int)strtol(answer, &text, 10);
	buffer_printf(output, "%s", text + (*text == ':'));
	return true;
}

bool typed_shell_prepare_exec(struct typed_shell *shell, const char *command, struct buffer *keys,
                              struct error *err)
{
	buffer_printf(keys, FRESH_LINE MARGIN "eval \"exec $xc\"\n" MARGIN "eval \"exec $xc\"\n");
	return upload_command(shell, command, err);
}
