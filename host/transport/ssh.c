/* Reaches a board through the user's own ssh program. */
#include <string.h>

#include "host/transport/shell_words.h"
#include "host/transport/transport.h"

#define SSH_OWN_FAILURE 255

struct ssh {
	struct transport transport;
	char *destination;
	word_list words; /* The program and its options. */
	char *control_dir, *control_path;
	bool is_openssh;
};

/* The first value of an option wins, so ours for sharing go before the user's, and our defaults after. */
static void add_openssh_options(struct ssh *ssh)
{
	/* Not under $TMPDIR: a socket's path must be short. */
	char dir[] = "/tmp/xanalyze-XXXXXX";
	if (mkdtemp(dir)) {
		ssh->control_dir = must_strdup(dir);
		ssh->control_path = must_asprintf("%s/ssh", dir);
	}
	static const char *const defaults[] = { "-T", "-oConnectTimeout=30", "-oClearAllForwardings=yes",
		                                "-oRemoteCommand=none", "-oServerAliveInterval=15" };
	for (size_t i = 0; i < ARRAY_LEN(defaults); i++)
		vec_push(&ssh->words, must_strdup(defaults[i]));
}

/* ssh hands the host's name to other commands through a shell, as for a jump host, and so may a wrapper. */
static bool is_plain_destination(const char *text)
{
	for (const char *next = text; *next; next++) {
		bool starts_name = next == text || strchr("@/,", next[-1]);
		if ((uint8_t)*next <= ' ' || strchr("'\"`$;&|<>(){}*?", *next) ||
		    (*next == '-' && starts_name))
			return false;
	}
	return *text;
}

static bool is_shared(const struct ssh *ssh)
{
	return ssh->control_path && access(ssh->control_path, F_OK) == 0;
}

/* ssh's own `option` goes before the destination, and `shell_command` after it. Either may be NULL. */
static bool spawn(const struct ssh *ssh, const char *option, const char *shell_command, struct remote *remote,
                  struct error *err)
{
	VEC(const char *) argv = { 0 };
	AUTO_FREE char *control = must_asprintf("-oControlPath=%s", ssh->control_path ?: "");
	vec_push(&argv, ssh->words.items[0]);
	/* Once sharing has ended, its folder is gone. */
	if (ssh->control_path) {
		vec_push(&argv, "-oControlMaster=auto");
		vec_push(&argv, control);
		vec_push(&argv, "-oControlPersist=10");
	}
	for (size_t i = 1; i < ssh->words.count; i++)
		vec_push(&argv, ssh->words.items[i]);
	if (option)
		vec_push(&argv, option);
	if (ssh->is_openssh)
		vec_push(&argv, "--");
	vec_push(&argv, ssh->destination);
	vec_push(&argv, shell_command);
	vec_push(&argv, NULL);
	struct helper helper = { .argv = argv.items,
		                 .needs_terminal = !is_shared(ssh),
		                 .if_missing = "install it, or name another with --ssh" };
	bool ok = remote_spawn(helper, remote, err);
	vec_free(&argv);
	return ok;
}

static bool ssh_start(struct transport *transport, const char *shell_command, struct remote *remote,
                      struct error *err)
{
	return spawn((struct ssh *)transport, NULL, shell_command, remote, err);
}

static void end_sharing(struct ssh *ssh, const char *request)
{
	struct remote remote = NO_REMOTE;
	struct error ignored;
	if (is_shared(ssh) && spawn(ssh, request, NULL, &remote, &ignored))
		remote_end(&remote, 2 * NS_PER_S);
	remote_free(&remote);
	if (ssh->control_path) {
		unlink(ssh->control_path);
		rmdir(ssh->control_dir);
	}
	free(pointer_take((void *)&ssh->control_dir));
	free(pointer_take((void *)&ssh->control_path));
}

static void ssh_expect_no_more(struct transport *transport)
{
	end_sharing((struct ssh *)transport, "-Ostop");
}

static void ssh_close(struct transport *transport)
{
	struct ssh *ssh = (struct ssh *)transport;
	end_sharing(ssh, "-Oexit");
	word_list_free(&ssh->words);
	free(ssh->destination);
	free(ssh);
}

static bool ssh_find_cause(const struct transport *transport, struct remote *remote, struct error *err)
{
	const char *board = transport->board_name;
	const char *line = remote_last_error(remote), *all = buffer_text(&remote->errors);
	if (strstr(all, "Permission denied (") || strstr(all, "Too many authentication failures"))
		error_format(err, ERROR_FAILED,
		             "%s refused the login (%s). Check the user name and key with 'ssh %s'", board,
		             line, board);
	else if (strstr(all, "Host key verification failed"))
		error_format(err, ERROR_FAILED, "the host key of %s is %s. Run 'ssh %s' to review it", board,
		             strstr(all, "HAS CHANGED") ? "not the one that ssh knows" : "not known to ssh",
		             board);
	else if (remote->status == SSH_OWN_FAILURE)
		error_format(err, ERROR_FAILED, "cannot reach %s (%s). Check that it is up, with 'ssh %s'",
		             board, *line ? line : "no reason given", board);
	else
		return false;
	return true;
}

static const struct transport_type ssh_type = {
	.start = ssh_start,
	.find_cause = ssh_find_cause,
	.expect_no_more = ssh_expect_no_more,
	.close = ssh_close,
};

bool ssh_transport_open(const char *destination, const char *program, struct transport **out,
                        struct error *err)
{
	if (!is_plain_destination(destination))
		return error_usage(
			err, "--board takes a destination such as root@cam, not '%s'. Options go in --ssh",
			destination);
	struct ssh *ssh = must_calloc(1, sizeof(*ssh));
	if (!shell_split(program ? program : "ssh", &ssh->words) || !ssh->words.count) {
		ssh_close(&ssh->transport);
		return error_usage(err, "--ssh takes a command with its quotes closed, not '%s'", program);
	}
	ssh->destination = must_strdup(destination);
	ssh->transport = (struct transport){ .type = &ssh_type,
		                             .board_name = ssh->destination,
		                             .server_name = "SSH server" };
	ssh->is_openssh = !strcmp(basename(ssh->words.items[0]), "ssh");
	if (ssh->is_openssh)
		add_openssh_options(ssh);
	*out = &ssh->transport;
	return true;
}
