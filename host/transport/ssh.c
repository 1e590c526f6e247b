#include "host/transport/ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/gate.h"
#include "common/io.h"
#include "common/link.h"
#include "host/base/interrupt.h"
#include "host/transport/shell_words.h"

#define MAX_ERRORS_SIZE (4 * KIB)
#define MAX_OUTPUT_SIZE MIB
#define SSH_OWN_FAILURE 255
#define CANNOT_EXECUTE 127

struct ssh {
	char *destination;
	word_list words; /* The program and its options. */
	char *control_dir, *control_path;
	bool is_openssh, is_local;
};

/* The first value of an option wins, so ours for sharing go before the user's, and our defaults after. */
static void add_openssh_options(struct ssh *ssh)
{
	word_list given = ssh->words;
	ssh->words = (word_list){ 0 };
	vec_push(&ssh->words, given.items[0]);
	/* Not under $TMPDIR: a socket's path must be short. */
	char dir[] = "/tmp/xanalyze-XXXXXX";
	if (mkdtemp(dir)) {
		ssh->control_dir = must_strdup(dir);
		ssh->control_path = must_asprintf("%s/ssh", dir);
		vec_push(&ssh->words, must_strdup("-oControlMaster=auto"));
		vec_push(&ssh->words, must_asprintf("-oControlPath=%s", ssh->control_path));
		vec_push(&ssh->words, must_strdup("-oControlPersist=10"));
	}
	for (size_t i = 1; i < given.count; i++)
		vec_push(&ssh->words, given.items[i]);
	vec_free(&given);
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

bool ssh_open(const char *destination, const char *program, struct ssh **out, struct error *err)
{
	if (!is_plain_destination(destination))
		return error_usage(
			err, "--board takes a destination such as root@cam, not '%s'; options go in --ssh",
			destination);
	struct ssh *ssh = must_calloc(1, sizeof(*ssh));
	if (!shell_split(program ? program : "ssh", &ssh->words) || !ssh->words.count) {
		ssh_close(ssh);
		return error_usage(err, "--ssh takes a command with its quotes closed, not '%s'", program);
	}
	ssh->destination = must_strdup(destination);
	ssh->is_openssh = !strcmp(basename(ssh->words.items[0]), "ssh");
	if (ssh->is_openssh)
		add_openssh_options(ssh);
	*out = ssh;
	return true;
}

struct ssh *ssh_open_local(void)
{
	struct ssh *ssh = must_calloc(1, sizeof(*ssh));
	*ssh = (struct ssh){ .destination = must_strdup("this machine"), .is_local = true };
	vec_push(&ssh->words, must_strdup("/bin/sh"));
	vec_push(&ssh->words, must_strdup("-c"));
	return ssh;
}

bool ssh_is_local(const struct ssh *ssh)
{
	return ssh->is_local;
}

const char *ssh_destination(const struct ssh *ssh)
{
	return ssh->destination;
}

static bool is_shared(const struct ssh *ssh)
{
	return ssh->control_path && access(ssh->control_path, F_OK) == 0;
}

static _Noreturn void run_child(const struct ssh *ssh, const char *const *last_words, int pipes[3][2])
{
	/* Ctrl-C reaches the whole process group, and the link must outlive it to finish the recording. */
	signal(SIGINT, SIG_IGN);
	/* The agent catches it all the same, as OpenSSH does when it shares a connection. Neither needs the
	 * terminal. */
	if (ssh->is_local || is_shared(ssh))
		setpgid(0, 0);
	signal(SIGPIPE, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	dup2(pipes[0][0], STDIN_FILENO);
	dup2(pipes[1][1], STDOUT_FILENO);
	dup2(pipes[2][1], STDERR_FILENO);
	VEC(const char *) argv = { 0 };
	vec_for_each(word, &ssh->words)
		vec_push(&argv, *word);
	do
		vec_push(&argv, *last_words);
	while (*last_words++);
	execvp(argv.items[0], (char *const *)argv.items);
	dprintf(STDERR_FILENO, "cannot run %s: %s; install it, or name another with --ssh\n", argv.items[0],
	        strerror(errno));
	_exit(CANNOT_EXECUTE);
}

static bool spawn(const struct ssh *ssh, const char *const *last_words, struct remote *remote,
                  struct error *err)
{
	*remote = NO_REMOTE;
	int pipes[3][2] = { { -1, -1 }, { -1, -1 }, { -1, -1 } };
	bool has_pipes =
		!pipe2(pipes[0], O_CLOEXEC) && !pipe2(pipes[1], O_CLOEXEC) && !pipe2(pipes[2], O_CLOEXEC);
	pid_t pid = has_pipes ? fork() : -1;
	if (pid == 0)
		run_child(ssh, last_words, pipes);
	if (pid < 0) {
		error_format_errno(err, "cannot start %s", ssh->words.items[0]);
	} else {
		remote->pid = pid;
		set_nonblocking(remote->to_stdin = fd_take(&pipes[0][1]));
		set_nonblocking(remote->from_stdout = fd_take(&pipes[1][0]));
		set_nonblocking(remote->from_stderr = fd_take(&pipes[2][0]));
	}
	for (int i = 0; i < 6; i++)
		fd_close(&pipes[i / 2][i % 2]);
	return pid > 0;
}

bool remote_start(const struct ssh *ssh, const char *shell_command, struct remote *remote, struct error *err)
{
	const char *const words[] = { "--", ssh->destination, shell_command, NULL };
	return spawn(ssh, words + (ssh->is_local ? 2 : !ssh->is_openssh), remote, err);
}

static void end_sharing(struct ssh *ssh, const char *request)
{
	struct remote remote = NO_REMOTE;
	struct error ignored;
	if (is_shared(ssh) &&
	    spawn(ssh, (const char *const[]){ request, "--", ssh->destination, NULL }, &remote, &ignored))
		remote_end(&remote, 2 * NS_PER_S);
	remote_free(&remote);
	if (ssh->control_path) {
		unlink(ssh->control_path);
		rmdir(ssh->control_dir);
	}
	free(pointer_take((void *)&ssh->control_dir));
	free(pointer_take((void *)&ssh->control_path));
}

void ssh_expect_no_more(struct ssh *ssh)
{
	end_sharing(ssh, "-Ostop");
}

void ssh_close(struct ssh *ssh)
{
	if (!ssh)
		return;
	end_sharing(ssh, "-Oexit");
	word_list_free(&ssh->words);
	free(ssh->destination);
	free(ssh);
}

void remote_collect_errors(struct remote *remote)
{
	if (remote->from_stderr >= 0 && !link_receive(remote->from_stderr, &remote->errors))
		fd_close(&remote->from_stderr);
	if (remote->errors.size > MAX_ERRORS_SIZE)
		buffer_consume(&remote->errors, remote->errors.size - MAX_ERRORS_SIZE);
}

static bool wait_until(struct remote *remote, uint64_t deadline)
{
	int status;
	/* Not for the end of its output: a shared connection's master may hold that open. */
	while (waitpid(remote->pid, &status, WNOHANG) != remote->pid) {
		if (monotonic_ns() >= deadline)
			return false;
		AUTO_BUFFER struct buffer unwanted = { 0 };
		if (remote->from_stdout >= 0 && !link_receive(remote->from_stdout, &unwanted))
			fd_close(&remote->from_stdout);
		remote_collect_errors(remote);
		poll(NULL, 0, unwanted.size ? 0 : 2);
	}
	remote->status = shell_status(status);
	return true;
}

void remote_end(struct remote *remote, uint64_t patience)
{
	fd_close(&remote->to_stdin);
	if (remote->pid && !wait_until(remote, monotonic_ns() + patience)) {
		kill(remote->pid, SIGTERM);
		if (!wait_until(remote, monotonic_ns() + NS_PER_S)) {
			kill(remote->pid, SIGKILL);
			wait_until(remote, UINT64_MAX);
		}
	}
	remote->pid = 0;
	remote_collect_errors(remote);
	fd_close(&remote->from_stdout);
	fd_close(&remote->from_stderr);
}

void remote_free(struct remote *remote)
{
	remote_end(remote, 0);
	buffer_free(&remote->errors);
}

const char *remote_last_error(struct remote *remote)
{
	struct buffer *errors = &remote->errors;
	while (errors->size && strchr("\r\n. ", errors->data[errors->size - 1]))
		errors->size--;
	const char *text = buffer_text(errors), *newline = strrchr(text, '\n');
	return newline ? newline + 1 : text;
}

bool remote_explain_failure(const struct ssh *ssh, struct remote *remote, struct error *err)
{
	const char *line = remote_last_error(remote), *all = buffer_text(&remote->errors),
		   *board = ssh->destination;
	if (interrupt_count())
		return error_set(err, "interrupted");
	if (strstr(all, "Permission denied (") || strstr(all, "Too many authentication failures"))
		return error_set(err, "%s refused the login (%s); check the user name and key with 'ssh %s'",
		                 board, line, board);
	if (strstr(all, "Host key verification failed"))
		return error_set(err, "the host key of %s is %s; run 'ssh %s' to review it", board,
		                 strstr(all, "HAS CHANGED") ? "not the one that ssh knows"
		                                            : "not known to ssh",
		                 board);
	if (remote->status == SSH_OWN_FAILURE)
		return error_set(err, "cannot reach %s (%s); check that it is up, with 'ssh %s'", board,
		                 *line ? line : "no reason given", board);
	return error_set(err, "cannot run a shell command on %s (status %d)%s%s", board, remote->status,
	                 *line ? ": " : "", line);
}

bool remote_run(const struct ssh *ssh, const char *shell_command, const void *input, size_t input_size,
                struct buffer *output, struct remote *remote, struct error *err)
{
	if (!remote_start(ssh, shell_command, remote, err))
		return false;
	AUTO_BUFFER struct buffer unsent = { 0 };
	buffer_bytes(&unsent, input, input_size);
	/* No deadline: ssh may be waiting for a password, and its own limits cover a dead link. */
	while (remote->from_stdout >= 0 && !interrupt_count() && output->size < MAX_OUTPUT_SIZE) {
		if (remote->to_stdin >= 0 && (!link_send(remote->to_stdin, &unsent) || !unsent.size))
			fd_close(&remote->to_stdin);
		struct pollfd fds[] = {
			{ .fd = remote->from_stdout, .events = POLLIN },
			{ .fd = remote->from_stderr, .events = POLLIN },
			{ .fd = remote->to_stdin, .events = POLLOUT },
		};
		poll(fds, ARRAY_LEN(fds), 200);
		if (!link_receive(remote->from_stdout, output))
			fd_close(&remote->from_stdout);
		remote_collect_errors(remote);
	}
	remote_end(remote, interrupt_count() ? 0 : 10 * NS_PER_S);
	return !interrupt_count() || error_set(err, "interrupted");
}
