/* Acts on the agent's news, as target/probe/breakpoint_news.h describes. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>

#include "common/io.h"
#include "target/assistant/breakpoint_table.h"
#include "target/assistant/held_command.h"
#include "target/assistant/jobs.h"
#include "target/assistant/mapped_code.h"
#include "target/dump/agent_streams.h"
#include "target/probe/breakpoint_news.h"

#define MAX_GAPS_TOLD 3

struct breakpoint_server {
	struct breakpoint_table table;
	struct held_command command;
	unsigned gap_count;
	bool has_started, has_told_of_threads;
};

static void send_report(struct breakpoint_report *report)
{
	write_all(STDOUT_FILENO, report, sizeof(*report));
}

PRINTF_LIKE(2, 3) static void report(enum report_kind kind, const char *format, ...)
{
	struct breakpoint_report report = { .kind = kind };
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(report.text, sizeof(report.text), format, arguments);
	va_end(arguments);
	send_report(&report);
}

/* Counts a time when hits may be missing, and returns whether to describe it. */
static bool note_gap(struct breakpoint_server *server)
{
	return ++server->gap_count <= MAX_GAPS_TOLD;
}

static bool read_places(struct breakpoint_table *table, struct cursor *question)
{
	for (uint64_t files = cursor_varint(question); files && !question->failed; files--) {
		struct file_request file = file_request_read(question);
		uint64_t inode = question->failed ? 0 : inode_of_file(&file);
		for (uint64_t left = cursor_varint_max(question, MAX_BREAKPOINTS - table->place_count); left;
		     left--) {
			struct breakpoint_place *place = &table->places[table->place_count++];
			*place = (struct breakpoint_place){ .file = file, .inode = inode };
			place->offset = cursor_varint(question);
			place->unit = cursor_varint32(question);
		}
	}
	return !question->failed;
}

/* Once the recording runs, one process's failure does not end it. */
static bool survives(struct breakpoint_server *server, const struct error *err)
{
	if (!server->has_started)
		return false;
	if (note_gap(server))
		report(REPORT_NOTICE, "hits are missing: %s", err->text);
	return true;
}

static bool update(struct breakpoint_server *server, uint32_t pid, uint32_t tid, uint64_t time,
                   struct error *err)
{
	struct breakpoint_change change;
	if (pid == (uint32_t)server->command.pid) /* That is done as it stops. */
		return true;
	if (!breakpoint_table_update(&server->table, pid, tid, time, &change, err))
		return survives(server, err);
	if (!server->has_started || !time)
		return true;
	if (change.newly_set_in && note_gap(server))
		report(REPORT_NOTICE,
		       "process %" PRIu32 " got its breakpoints in %s %" PRIu64 " ms late.\n"
		       "Any hits before that are missing.",
		       pid, change.newly_set_in, (monotonic_ns() - time) / NS_PER_MS + 1);
	return true;
}

static bool follow_new_task(struct breakpoint_server *server, const struct news *news, struct error *err)
{
	struct breakpoint_table *table = &server->table;
	enum inheritance inheritance = breakpoint_table_inherit(table, news->pid, news->time);
	if (inheritance == INHERITANCE_IS_DOUBTFUL && note_gap(server))
		report(REPORT_NOTICE,
		       "thread %" PRIu32 " started as breakpoints were set. Its hits may be missing.",
		       news->other);
	if (news->kind == NEWS_CHILD) {
		breakpoint_table_add_child(table, news->pid, news->other, news->time);
		update(server, news->other, news->other, news->time, err);
	} else if (!breakpoint_table_add_thread(table, news->pid, news->other, err)) {
		survives(server, err);
	}
	if (inheritance == INHERITANCE_WAS_UNDONE)
		update(server, news->pid, news->pid, news->time, err);
	if (news->kind == NEWS_THREAD && !table->is_inherited && !server->has_told_of_threads) {
		server->has_told_of_threads = true;
		report(REPORT_NOTICE,
		       "before Linux 5.13 a new thread gets its breakpoints late, so its first hits may be missing");
	}
	return breakpoint_table_fits(table) ||
	       error_set(err, "the breakpoints have been removed: so many threads need too much memory");
}

static void hold(struct breakpoint_server *server, uint32_t pid)
{
	if (pid && !held_command_take(&server->command, (pid_t)pid))
		report(REPORT_NOTICE, "the command cannot be held while its breakpoints are set.\n"
		                      "That needs root, and a kernel that allows ptrace.");
}

static bool act_on(struct breakpoint_server *server, const struct news *news, struct error *err)
{
	struct breakpoint_table *table = &server->table;
	switch ((enum news_kind)news->kind) {
	case NEWS_RING:
		if (table->output_count < ARRAY_LEN(table->outputs))
			table->outputs[table->output_count++] =
				(struct breakpoint_output){ .fd = (int)news->pid, .cpu = (int)news->other };
		break;
	case NEWS_START:
		hold(server, news->pid);
		server->has_started = true;
		send_report(&(struct breakpoint_report){ .kind = REPORT_READY });
		break;
	case NEWS_MAPPING:
		return update(server, news->pid, news->other, news->time, err);
	case NEWS_THREAD:
	case NEWS_CHILD:
		return follow_new_task(server, news, err);
	case NEWS_EXEC:
		breakpoint_table_exec(table, news->pid, news->time);
		break;
	case NEWS_THREAD_EXIT:
		breakpoint_table_end_thread(table, news->pid, news->other);
		break;
	case NEWS_PROCESS_EXIT:
		breakpoint_table_end_process(table, news->pid);
		break;
	case NEWS_LOSS: /* Nobody knows now which processes have inherited what. */
		breakpoint_table_clear(table);
		if (note_gap(server))
			report(REPORT_NOTICE,
			       "the breakpoints are being set again. Hits are missing meanwhile.");
	}
	return true;
}

static void tend_command(struct breakpoint_server *server)
{
	struct held_command *command = &server->command;
	while (held_command_has_stopped(command)) {
		struct breakpoint_change change;
		struct error err;
		uint32_t pid = (uint32_t)command->pid;
		if (command->has_just_execed)
			breakpoint_table_exec(&server->table, pid, monotonic_ns());
		bool ok = breakpoint_table_update(&server->table, pid, pid, UINT64_MAX, &change, &err);
		if (!ok)
			survives(server, &err);
		if (!ok || change.is_complete)
			held_command_release(command);
		else
			held_command_continue(command);
	}
}

static int open_child_signals(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_NONBLOCK);
}

static bool serve(struct breakpoint_server *server, struct error *err)
{
	AUTO_CLOSE int signals = open_child_signals();
	if (signals < 0)
		return error_errno(err, "breakpoints need CONFIG_SIGNALFD");
	for (;;) {
		struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
			                { .fd = signals, .events = POLLIN } };
		poll(fds, ARRAY_LEN(fds), -1);
		struct signalfd_siginfo ignored;
		if (fds[1].revents && read(signals, &ignored, sizeof(ignored)) > 0)
			tend_command(server);
		struct news news;
		if (!fds[0].revents)
			continue;
		if (!read_input(&news, sizeof(news)))
			return true;
		if (!act_on(server, &news, err))
			return false;
	}
}

void serve_breakpoints(struct cursor *question)
{
	static struct breakpoint_server server;
	struct breakpoint_table *table = &server.table;
	struct error err;
	if (!read_places(table, question) || !read_input(&table->attr, sizeof(table->attr)))
		return;
	breakpoint_table_prepare(table);
	if (!serve(&server, &err))
		report(REPORT_FAILURE, "%s", err.text);
	breakpoint_table_clear(table);
	fcntl(STDOUT_FILENO, F_SETFL, 0);
	if (server.gap_count > MAX_GAPS_TOLD)
		report(REPORT_NOTICE, "breakpoints were late or missing %u times in all", server.gap_count);
	for (uint32_t i = 0; i < table->output_count; i++)
		if (table->outputs[i].lost)
			send_report(&(struct breakpoint_report){
				.kind = REPORT_LOST,
				.ring = i,
				.count = (uint32_t)MIN_OF(table->outputs[i].lost, UINT32_MAX) });
}
