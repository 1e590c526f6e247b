#include "host/board/deploy.h"

#include <inttypes.h>
#include <md5.h>
#include <stdio.h>
#include <string.h>

#include "common/checksum.h"
#include "host/base/message.h"
#include "host/board/failed_start.h"
#include "host/board/programs.h"
#include "host/transport/shell_words.h"

#define MAX_PLACES 8

/*
 * Each script is one line, the first of stdin: dropbear before 2015.68 takes commands of at most 1,024 bytes,
 * and so does an old adbd. $0 is the file name of the program. The answers are tagged, so that a banner is
 * not taken for one.
 *
 * `exposed PATH`, for a path with no links, says why another user could replace it, or nothing. Root, its
 * group and whoever owns / can do anything anyway. Nothing inside a folder that others cannot enter matters.
 * Android's own users for the system and for adb own the way to /data/local/tmp.
 */
#define DEFINE_EXPOSED                                                                                       \
	"exposed() { up=$1; set --; while [ -n \"$up\" ]; do set -- \"$up\" \"$@\"; up=${up%/*}; done; "     \
	"LC_ALL=C ls -ldn / \"$@\" 2>/dev/null | { read -r mode links top rest; "                            \
	"while read -r mode links user group rest; do name=/${rest#*/}; "                                    \
	"case $name:$user:$group:$mode in /data:1000:1000:d???????[-]*|"                                     \
	"/data/local/tmp:2000:2000:d???????[-]*) "                                                           \
	"[ -e /system/bin/sh ] && continue;; esac; "                                                         \
	"[ \"$user\" = 0 ] || [ \"$user\" = \"$top\" ] || [ -O \"$name\" ] || "                              \
	"{ echo \"another user owns $name\"; break; }; "                                                     \
	"case $mode:$group in d????????[tT]*|?????w??[-]?:0|?????w??[-]?.:0) ;; "                            \
	"?????w*|????????w*) echo \"other users can write to $name\"; break;; "                              \
	"d?????[-]??[-]*) break;; esac; done; }; }; "

/*
 * This one gives the machine, and each place for an agent with the sum of the one there. $1 is --agent-dir,
 * which is used as it is unless it is shared, and $2 lists the MD5 sums of our agents. A file is run, which
 * also shows that it can be, only if it is one of those or md5sum is missing; and never if another user could
 * have put it there.
 */
static const char survey_script[] =
	"echo; echo \"xanalyze-machine $(uname -m)\"; echo \"xanalyze-release $(uname -r)\"; "
	"{ read -r real </proc/sys/kernel/arch || real=$(linux64 uname -m); } 2>/dev/null; "
	"echo \"xanalyze-kernel $real\"; " DEFINE_EXPOSED
	"known=$2; sum_of() { if command -v md5sum >/dev/null; then md5=$(md5sum <\"$1\"); "
	"case $known in *\" ${md5%% *} \"*) ;; *) return;; esac; fi; "
	"ulimit -c 0; ulimit -t 10; \"$1\" checksum </dev/null; }; "
	"place() { sum=; if [ ! -L \"$1\" ] && [ -O \"$1\" ] && [ ! -L \"$1/$0\" ] && [ -O \"$1/$0\" ] && "
	"[ -f \"$1/$0\" ] && [ -x \"$1/$0\" ]; then set -- \"$(cd -P \"$1\" && pwd)\"; "
	"[ -n \"$(exposed \"$1/$0\")\" ] || sum=$(sum_of \"$1/$0\" 2>/dev/null); fi; "
	"echo \"xanalyze-place ${sum:--} $1\"; }; "
	"own=.xanalyze-${USER:-$LOGNAME}; "
	"if [ -z \"$1\" ]; then "
	"for base in /tmp /var/tmp /dev/shm /run /data/local/tmp \"$XDG_RUNTIME_DIR\" \"$HOME\"; do "
	"[ -d \"$base\" ] && place \"${base%/}/$own\"; done; "
	"elif [ -e \"$1\" ] && { [ -k \"$1\" ] || [ -L \"$1\" ] || [ ! -O \"$1\" ]; }; then place \"${1%/}/$own\"; "
	"else place \"$1\"; fi; exit 0";

/*
 * Installs the rest of stdin in $1 if its checksum is $2 and its MD5 sum $3, and gives that folder's path
 * without links. An empty file shows a noexec mount before the transfer.
 */
static const char install_script[] =
	"echo; umask 077; new=; " DEFINE_EXPOSED
	"refuse() { rm -f \"$new\" 2>/dev/null; echo \"xanalyze-refused ${1##*: }\"; exit 0; }; "
	"why=$(mkdir -p \"$1\" 2>&1) || refuse \"$why\"; "
	"[ ! -L \"$1\" ] && [ -O \"$1\" ] && cd -P \"$1\" && [ -O . ] || refuse 'another user owns it'; "
	"case $PWD in */.xanalyze-*/*) ;; */.xanalyze-*) chmod 700 .;; esac; "
	"why=$(exposed \"$PWD\"); [ -z \"$why\" ] || refuse \"$why\"; "
	"new=$PWD/.$0.$$; rm -f \"$new\" 2>/dev/null; "
	"trap 'rm -f \"$new\"; exit 1' HUP TERM; "
	"why=$( (cat </dev/null >\"$new\" && chmod 700 \"$new\") 2>&1) || refuse \"$why\"; "
	"\"$new\" 2>/dev/null </dev/null || refuse 'it is mounted noexec'; "
	"why=$(cat 2>&1 >\"$new\") || refuse \"$why\"; "
	"if command -v md5sum >/dev/null; then md5=$(md5sum <\"$new\"); "
	"[ \"${md5%% *}\" = \"$3\" ] || refuse 'the copy arrived damaged'; fi; "
	"said=$(ulimit -c 0; \"$new\" checksum 2>&1 </dev/null) || { status=$?; rm -f \"$new\"; "
	"set -f; echo xanalyze-failed $status $said; exit 0; }; "
	"case $said in *\"$2\"*) ;; *) refuse 'the copy arrived damaged';; esac; "
	"[ ! -d \"$0\" ] || refuse \"$0 there is a folder\"; "
	"why=$(mv -f \"$new\" \"$0\" 2>&1) || refuse \"$why\"; "
	"echo \"xanalyze-installed $PWD\"";

/* The rest of the next line that starts with `tag`, or NULL. */
static char *next_answer(const char **text, const char *tag)
{
	AUTO_FREE char *start = must_asprintf("\nxanalyze-%s ", tag);
	const char *found = strstr(*text, start);
	if (!found)
		return NULL;
	found += strlen(start);
	*text = found + strcspn(found, "\n");
	return must_strndup(found, strcspn(found, "\r\n"));
}

/* One program on its way to a board. */
struct installation {
	struct transport *transport;
	const struct board_program *program;
	const struct arch *arch;
	uint32_t kernel_version;
	struct cursor file;
	uint64_t checksum;
	char checksum_text[17];
	char *path; /* NULL until it is in place. */
};

struct script_call {
	const char *script, *arguments[3];
	struct cursor input;
	const char *activity;
};

static bool run_script(const struct installation *job, struct script_call call, struct buffer *output,
                       struct error *err)
{
	/* A shell's read leaves the rest of stdin alone. For that it takes a byte at a time, which is slow.
	 */
	const char *reader = call.input.size ? "read -r script" : "script=$(cat)";
	AUTO_BUFFER struct buffer command = { 0 };
	buffer_printf(&command, "sh -c '%s && eval \"$script\"' %s", reader, job->program->file_name);
	for (size_t i = 0; i < ARRAY_LEN(call.arguments) && call.arguments[i]; i++)
		shell_quote(&command, call.arguments[i]);
	AUTO_BUFFER struct buffer input = { 0 };
	buffer_printf(&input, "%s\n", call.script);
	buffer_bytes(&input, call.input.data, call.input.size);

	struct transport_call whole = { buffer_text(&command), input.data, input.size, call.activity };
	struct remote remote = NO_REMOTE;
	bool ok = transport_run(job->transport, &whole, output, &remote, err);
	for (size_t i = 0; i < output->size; i++)
		output->data[i] = output->data[i] ? output->data[i] : ' ';
	if (ok && !strstr(buffer_text(output), "\nxanalyze-"))
		ok = transport_explain_failure(job->transport, &remote, err);
	remote_free(&remote);
	return ok;
}

static bool unknown_machine(struct transport *transport, const char *machine, struct error *err)
{
	AUTO_BUFFER struct buffer names = { 0 };
	for (const struct arch *const *arch = arch_list; *arch; arch++)
		buffer_printf(&names, "%s%s", arch == arch_list ? "" : ", ", (*arch)->name);
	return error_set(err, "the architecture of %s is '%s', and there are agents only for %s",
	                 transport->board_name, machine, buffer_text(&names));
}

/* `failure` is a status, and what the shell said. Only the shell's refusal may differ in another place. */
static bool judge_failure(const struct installation *job, const char *failure, char **refusal,
                          struct error *err)
{
	char *words;
	int status = (int)strtol(failure, &words, 10);
	words += strspn(words, " ");
	const char *last_colon = strrchr(words, ':');
	if (strstr(words, "Permission denied") || strstr(words, "not permitted")) {
		*refusal = must_asprintf("the board forbids running it there (%s)",
		                         last_colon ? last_colon + 1 + (last_colon[1] == ' ') : words);
		return true;
	}
	if (explain_failed_start(job->transport->board_name, job->arch, status, words, err))
		return false;
	return error_set(err, "the %s agent does not run on %s (status %d)%s%s", job->arch->name,
	                 job->transport->board_name, status, *words ? ": " : "", words);
}

/* On success either the program has a path, or `*refusal` says why this place will not do. */
static bool install_in(struct installation *job, const char *place, char **refusal, struct error *err)
{
	AUTO_FREE char *activity = must_asprintf("Installing the %s in %.45s", job->program->title, place);
	/* A progress line shows only on a terminal, and this takes seconds. */
	if (job->transport->bytes_per_second && !isatty(STDERR_FILENO))
		message_note("%s", activity);
	message_progress("%s", activity);
	char md5[MD5_DIGEST_STRING_LENGTH];
	struct script_call call = {
		.script = install_script,
		.arguments = { place, job->checksum_text, MD5Data(job->file.data, job->file.size, md5) },
		.input = job->file,
		.activity = activity,
	};
	AUTO_BUFFER struct buffer output = { 0 };
	if (!run_script(job, call, &output, err))
		return false;
	const char *text = buffer_text(&output);
	AUTO_FREE char *installed = next_answer(&text, "installed");
	if (installed) {
		job->path = must_asprintf("%s/%s", installed, job->program->file_name);
		return true;
	}
	AUTO_FREE char *failure = next_answer(&text, "failed");
	if (failure)
		return judge_failure(job, failure, refusal, err);
	*refusal = next_answer(&text, "refused");
	return *refusal || error_set(err, "the board gave no answer to installing the agent");
}

static bool install(struct installation *job, const word_list *places, struct error *err)
{
	AUTO_BUFFER struct buffer refusals = { 0 };
	vec_for_each(place, places) {
		AUTO_FREE char *refusal = NULL;
		if (!install_in(job, *place, &refusal, err))
			return false;
		if (!refusal)
			return true;
		buffer_printf(&refusals, "\n  %s: %s", *place, refusal);
	}
	return error_set(
		err,
		"%s has no place for the agent. Name a private, writable, executable one with --agent-dir%s",
		job->transport->board_name, buffer_text(&refusals));
}

/* Of every architecture's, each between blanks. */
static char *md5_sums_of(const struct board_program *program)
{
	AUTO_BUFFER struct buffer sums = { 0 };
	for (const struct arch *const *arch = arch_list; *arch; arch++) {
		char md5[MD5_DIGEST_STRING_LENGTH];
		struct cursor file = program->file(*arch);
		if (file.size)
			buffer_printf(&sums, " %s ", MD5Data(file.data, file.size, md5));
	}
	return must_strdup(buffer_text(&sums));
}

static bool choose_file(struct installation *job, const char *machine, const char *real_machine,
                        struct error *err)
{
	const struct arch *arch = job->arch = arch_of_kernel(machine, real_machine);
	if (!arch)
		return unknown_machine(job->transport, machine, err);
	job->file = job->program->file(arch);
	if (!job->file.size)
		return error_set(
			err,
			"%s is an %s board, and this xanalyze was built without the agent for that. Install a compiler for %s. Then build xanalyze again, with %s in ARCHES if you set that",
			job->transport->board_name, arch->name, arch->name, arch->name);
	job->checksum = fnv_update(FNV_START, job->file.data, job->file.size);
	snprintf(job->checksum_text, sizeof(job->checksum_text), "%016" PRIx64, job->checksum);
	return true;
}

static uint32_t version_of(const char *release)
{
	uint32_t version = 0;
	for (int shift = 16; shift >= 0; shift -= 8) {
		char *rest;
		unsigned long number = strtoul(release, &rest, 10);
		version |= (uint32_t)MIN_OF(number, 255UL) << shift;
		release = *rest == '.' ? rest + 1 : "";
	}
	return version;
}

/* Gives the program a path if it is there already, and otherwise lists the places to try. */
static bool survey(struct installation *job, const char *dir, word_list *places, struct error *err)
{
	AUTO_BUFFER struct buffer output = { 0 };
	AUTO_FREE char *sums = md5_sums_of(job->program);
	struct script_call call = { .script = survey_script, .arguments = { dir ?: "", sums } };
	if (!run_script(job, call, &output, err))
		return false;
	const char *text = buffer_text(&output);
	AUTO_FREE char *machine = next_answer(&text, "machine");
	AUTO_FREE char *release = next_answer(&text, "release");
	job->kernel_version = version_of(release ?: "");
	AUTO_FREE char *real_machine = next_answer(&text, "kernel");
	if (!choose_file(job, machine ?: "", real_machine ?: "", err))
		return false;
	for (char *line; places->count < MAX_PLACES && !job->path && (line = next_answer(&text, "place"));) {
		char *place = line;
		const char *sum = strsep(&place, " ");
		if (place && !strcmp(sum, job->checksum_text))
			job->path = must_asprintf("%s/%s", place, job->program->file_name);
		else if (place)
			vec_push(places, must_strdup(place));
		free(line);
	}
	return true;
}

static bool deploy_program(struct installation *job, const char *dir, bool *was_there, struct error *err)
{
	transport_show_connecting(job->transport);
	word_list places = { 0 };
	bool ok = survey(job, dir, &places, err);
	*was_there = job->path;
	ok = ok && (*was_there || install(job, &places, err));
	word_list_free(&places);
	return ok;
}

static bool start_relay(struct transport *transport, const char *dir, struct error *err)
{
	struct installation relay = { .transport = transport, .program = &relay_program };
	bool was_there;
	bool ok = deploy_program(&relay, dir, &was_there, err) &&
	          transport_start_relay(transport, relay.path, err);
	free(relay.path);
	return ok;
}

bool deploy_agent(struct transport *transport, const char *agent_dir, struct deployment *out,
                  struct error *err)
{
	*out = (struct deployment){ 0 };
	/* The shell would take a name that starts with a dash for an option. */
	AUTO_FREE char *dir =
		agent_dir ? must_asprintf("%s%s", *agent_dir == '/' ? "" : "./", agent_dir) : NULL;
	struct installation agent = { .transport = transport, .program = &agent_program };
	bool ok = (!transport_needs_relay(transport) || start_relay(transport, dir, err)) &&
	          deploy_program(&agent, dir, &out->was_there, err);
	out->arch = agent.arch;
	out->kernel_version = agent.kernel_version;
	out->agent_path = agent.path;
	out->checksum = agent.checksum;
	message_clear_progress();
	return ok;
}
