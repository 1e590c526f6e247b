/*
 * Reaches a board through the user's own adb. An adbd with the shell_v2 feature passes a command's streams
 * unchanged. One without gives only a terminal, which is then used as a serial console is.
 */
#include <string.h>

#include "host/base/interrupt.h"
#include "host/base/vec.h"
#include "host/transport/console_text.h"
#include "host/transport/relayed.h"

#define SHELL_PATIENCE (30 * NS_PER_S)

struct adb {
	struct relayed_transport relayed; /* With shell_v2, only its `transport` is used. */
	char *name, *serial;
	struct remote terminal;
};

/* `words` ends with NULL. */
static bool spawn(const struct adb *adb, const char *const *words, struct remote *remote, struct error *err)
{
	VEC(const char *) argv = { 0 };
	vec_push(&argv, "adb");
	if (*adb->serial) {
		vec_push(&argv, "-s");
		vec_push(&argv, adb->serial);
	}
	do
		vec_push(&argv, *words);
	while (*words++);
	struct helper helper = { .argv = argv.items, .if_missing = "install it, or add its folder to PATH" };
	bool ok = remote_spawn(helper, remote, err);
	vec_free(&argv);
	return ok;
}

static bool adb_start(struct transport *transport, const char *shell_command, struct remote *remote,
                      struct error *err)
{
	const char *const words[] = { "shell", "-T", shell_command, NULL };
	return spawn((struct adb *)transport, words, remote, err);
}

static bool adb_find_cause(const struct transport *transport, struct remote *remote, struct error *err)
{
	static const char *const remedies[][2] = {
		{ "no devices", "plug it in, or run 'adb connect HOST'" },
		{ "more than one", "choose one of 'adb devices' with --board adb:SERIAL" },
		{ "unauthorized", "allow this machine's key on the board" },
		{ "permissions", "give your user access to its USB device, with a udev rule" },
		{ "' not found", "'adb devices' lists the boards" },
		{ "offline", "plug it in again, or run 'adb reconnect'" },
		{ "error: closed", "check that 'adb shell' works" },
	};
	const char *all = buffer_text(&remote->errors);
	for (size_t i = 0; i < ARRAY_LEN(remedies); i++) {
		const char *found = strstr(all, remedies[i][0]);
		if (!found)
			continue;
		while (found > all && found[-1] != '\n')
			found--;
		error_format(err, ERROR_FAILED, "cannot reach %s (%.*s); %s", transport->board_name,
		             (int)strcspn(found, "\r\n"), found, remedies[i][1]);
		return true;
	}
	return false;
}

static void adb_close(struct transport *transport)
{
	struct adb *adb = (struct adb *)transport;
	relayed_stop(&adb->relayed);
	remote_free(&adb->terminal); /* adbd then hangs the terminal up. */
	buffer_free(&adb->relayed.line.heard);
	free(adb->name);
	free(adb->serial);
	free(adb);
}

static const struct transport_type streams_type = {
	.start = adb_start,
	.find_cause = adb_find_cause,
	.close = adb_close,
};

static const struct transport_type terminal_type = {
	.start = relayed_start,
	.run = relayed_run,
	.start_relay = relayed_start_relay,
	.close = adb_close,
};

static bool ask_for_features(struct adb *adb, bool *has_shell_v2, struct error *err)
{
	const char *const words[] = { "features", NULL };
	struct remote remote = NO_REMOTE;
	AUTO_BUFFER struct buffer features = { 0 };
	bool ok = spawn(adb, words, &remote, err) && remote_run_to_end(&remote, NULL, 0, &features, err);
	if (ok && remote.status)
		ok = transport_explain_failure(&adb->relayed.transport, &remote, err);
	remote_free(&remote);
	*has_shell_v2 = strstr(buffer_text(&features), "shell_v2");
	return ok;
}

static bool open_terminal(struct adb *adb, struct error *err)
{
	const char *const words[] = { "shell", typed_shell_command, NULL };
	if (!spawn(adb, words, &adb->terminal, err))
		return false;
	struct relayed_transport *relayed = &adb->relayed;
	struct terminal_line *line = &relayed->line;
	line->from_board = adb->terminal.from_stdout;
	line->to_board = adb->terminal.to_stdin;
	relayed_init(relayed, 0);
	uint64_t deadline = line_deadline(line, 0, SHELL_PATIENCE);
	while (line_listen(line, deadline)) {
		if (typed_shell_has_started(line)) {
			relayed->transport.type = &terminal_type;
			return true;
		}
	}
	remote_end(&adb->terminal, interrupt_count() ? 0 : NS_PER_S);
	AUTO_FREE char *words_of_board = console_last_words(&line->heard);
	buffer_printf(&adb->terminal.errors, "%s", words_of_board);
	return transport_explain_failure(&relayed->transport, &adb->terminal, err);
}

bool adb_transport_open(const char *serial, struct transport **out, struct error *err)
{
	struct adb *adb = must_calloc(1, sizeof(*adb));
	adb->terminal = NO_REMOTE;
	adb->serial = must_strdup(serial);
	adb->name = *serial ? must_asprintf("adb:%s", serial) : must_strdup("the adb board");
	struct transport *transport = &adb->relayed.transport;
	*transport =
		(struct transport){ .type = &streams_type, .board_name = adb->name, .server_name = "adbd" };
	transport_show_connecting(transport);
	bool has_shell_v2;
	if (!ask_for_features(adb, &has_shell_v2, err) || (!has_shell_v2 && !open_terminal(adb, err))) {
		adb_close(transport);
		return false;
	}
	*out = transport;
	return true;
}
