#include "host/board/deploy.h"

#include <inttypes.h>
#include <md5.h>
#include <stdio.h>
#include <string.h>

#include "common/checksum.h"
#include "host/base/message.h"
#include "host/transport/shell_words.h"

#define MAX_PLACES 8

/*
 * Both scripts are one line, for the sake of login shells that are not POSIX. Their answers are tagged, so
 * that a banner is not taken for one.
 *
 * `exposed PATH`, for a path with no links, says why another user could replace it, or nothing. Root, its
 * group and whoever owns / can do anything anyway. Nothing inside a folder that others cannot enter matters.
 */
#define DEFINE_EXPOSED                                                                                       \
	"exposed() { up=$1; set --; while [ -n \"$up\" ]; do set -- \"$up\" \"$@\"; up=${up%/*}; done; "     \
	"LC_ALL=C ls -ldn / \"$@\" 2>/dev/null | { read -r mode links top rest; "                            \
	"while read -r mode links user group rest; do name=/${rest#*/}; "                                    \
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
	"echo; echo \"xanalyze-machine $(uname -m)\"; " DEFINE_EXPOSED
	"known=$2; sum_of() { if command -v md5sum >/dev/null; then md5=$(md5sum <\"$1\"); "
	"case $known in *\" ${md5%% *} \"*) ;; *) return;; esac; fi; "
	"ulimit -c 0; ulimit -t 10; \"$1\" checksum </dev/null; }; "
	"place() { sum=; if [ ! -L \"$1\" ] && [ -O \"$1\" ] && [ ! -L \"$1/xagent\" ] && [ -O \"$1/xagent\" ] && "
	"[ -f \"$1/xagent\" ] && [ -x \"$1/xagent\" ]; then set -- \"$(cd -P \"$1\" && pwd)\"; "
	"[ -n \"$(exposed \"$1/xagent\")\" ] || sum=$(sum_of \"$1/xagent\" 2>/dev/null); fi; "
	"echo \"xanalyze-place ${sum:--} $1\"; }; "
	"own=.xanalyze-${USER:-$LOGNAME}; "
	"if [ -z \"$1\" ]; then "
	"for base in /tmp /var/tmp /dev/shm /run \"$XDG_RUNTIME_DIR\" \"$HOME\"; do "
	"[ -d \"$base\" ] && place \"${base%/}/$own\"; done; "
	"elif [ -e \"$1\" ] && { [ -k \"$1\" ] || [ -L \"$1\" ] || [ ! -O \"$1\" ]; }; then place \"${1%/}/$own\"; "
	"else place \"$1\"; fi; exit 0";

/*
 * Installs stdin in $1 if its checksum is $2, and gives that folder's path without links. An empty file shows
 * a noexec mount before the transfer.
 */
static const char install_script[] =
	"echo; umask 077; new=; " DEFINE_EXPOSED
	"refuse() { rm -f \"$new\" 2>/dev/null; echo \"xanalyze-refused ${1##*: }\"; exit 0; }; "
	"why=$(mkdir -p \"$1\" 2>&1) || refuse \"$why\"; "
	"[ ! -L \"$1\" ] && [ -O \"$1\" ] && cd -P \"$1\" && [ -O . ] || refuse 'another user owns it'; "
	"case $PWD in */.xanalyze-*/*) ;; */.xanalyze-*) chmod 700 .;; esac; "
	"why=$(exposed \"$PWD\"); [ -z \"$why\" ] || refuse \"$why\"; "
	"new=$PWD/.xagent.$$; rm -f \"$new\" 2>/dev/null; "
	"why=$( (cat </dev/null >\"$new\" && chmod 700 \"$new\") 2>&1) || refuse \"$why\"; "
	"\"$new\" 2>/dev/null </dev/null || refuse 'it is mounted noexec'; "
	"why=$(cat 2>&1 >\"$new\") || refuse \"$why\"; "
	"[ \"$(\"$new\" checksum 2>/dev/null)\" = \"$2\" ] || refuse 'the copy does not run'; "
	"[ ! -d xagent ] || refuse 'xagent there is a folder'; "
	"why=$(mv -f \"$new\" xagent 2>&1) || refuse \"$why\"; "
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

struct script_call {
	const char *script, *arguments[2];
	const uint8_t *input;
	size_t input_size;
};

static bool run_script(struct transport *transport, struct script_call call, struct buffer *output,
                       struct error *err)
{
	AUTO_BUFFER struct buffer command = { 0 };
	buffer_printf(&command, "sh -c");
	shell_quote(&command, call.script);
	shell_quote(&command, "sh");
	for (size_t i = 0; i < ARRAY_LEN(call.arguments) && call.arguments[i]; i++)
		shell_quote(&command, call.arguments[i]);
	struct remote remote = NO_REMOTE;
	bool ok = transport_start(transport, buffer_text(&command), &remote, err) &&
	          remote_run_to_end(&remote, call.input, call.input_size, output, err);
	for (size_t i = 0; i < output->size; i++)
		output->data[i] = output->data[i] ? output->data[i] : ' ';
	if (ok && !strstr(buffer_text(output), "\nxanalyze-"))
		ok = transport_explain_failure(transport, &remote, err);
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

/* On success either the agent has a path, or `*refusal` says why this place will not do. */
static bool install_in(struct transport *transport, const char *place, const char *checksum,
                       struct deployment *out, char **refusal, struct error *err)
{
	const struct arch *arch = out->arch;
	message_progress("Installing the agent in %s", place);
	AUTO_BUFFER struct buffer output = { 0 };
	struct script_call call = { install_script,
		                    { place, checksum },
		                    arch->agent_start,
		                    (size_t)(arch->agent_end - arch->agent_start) };
	if (!run_script(transport, call, &output, err))
		return false;
	const char *text = buffer_text(&output);
	AUTO_FREE char *installed = next_answer(&text, "installed");
	out->agent_path = installed ? must_asprintf("%s/xagent", installed) : NULL;
	*refusal = installed ? NULL : next_answer(&text, "refused");
	return installed || *refusal || error_set(err, "the board gave no answer to installing the agent");
}

static bool install(struct transport *transport, const word_list *places, const char *checksum,
                    struct deployment *out, struct error *err)
{
	AUTO_BUFFER struct buffer refusals = { 0 };
	vec_for_each(place, places) {
		AUTO_FREE char *refusal = NULL;
		if (!install_in(transport, *place, checksum, out, &refusal, err))
			return false;
		if (!refusal)
			return true;
		buffer_printf(&refusals, "\n  %s: %s", *place, refusal);
	}
	return error_set(
		err,
		"%s has no place for the agent; name a private, writable, executable one with --agent-dir%s",
		transport->board_name, buffer_text(&refusals));
}

/* Each between blanks. */
static char *md5_of_agents(void)
{
	AUTO_BUFFER struct buffer sums = { 0 };
	for (const struct arch *const *arch = arch_list; *arch; arch++) {
		char md5[MD5_DIGEST_STRING_LENGTH];
		size_t size = (size_t)((*arch)->agent_end - (*arch)->agent_start);
		if (size)
			buffer_printf(&sums, " %s ", MD5Data((*arch)->agent_start, size, md5));
	}
	return must_strdup(buffer_text(&sums));
}

bool deploy_agent(struct transport *transport, const char *agent_dir, struct deployment *out,
                  struct error *err)
{
	*out = (struct deployment){ 0 };
	if (!transport->is_local)
		message_progress("Connecting to %s", transport->board_name);
	/* The shell would take a name that starts with a dash for an option. */
	AUTO_FREE char *dir =
		agent_dir ? must_asprintf("%s%s", *agent_dir == '/' ? "" : "./", agent_dir) : NULL;
	AUTO_BUFFER struct buffer output = { 0 };
	AUTO_FREE char *sums = md5_of_agents();
	struct script_call survey = { .script = survey_script, .arguments = { dir ?: "", sums } };
	if (!run_script(transport, survey, &output, err))
		return false;
	const char *text = buffer_text(&output);
	AUTO_FREE char *machine = next_answer(&text, "machine");
	out->arch = machine ? arch_by_machine(machine) : NULL;
	if (!out->arch)
		return unknown_machine(transport, machine ? machine : "", err);
	size_t size = (size_t)(out->arch->agent_end - out->arch->agent_start);
	if (!size)
		return error_set(err,
		                 "%s is an %s board, and this xanalyze was built without the agent for that; "
		                 "install a compiler for %s and build it again, with %s in any ARCHES",
		                 transport->board_name, out->arch->name, out->arch->name, out->arch->name);
	out->checksum = fnv_update(FNV_START, out->arch->agent_start, size);
	AUTO_FREE char *checksum = must_asprintf("%016" PRIx64, out->checksum);

	word_list places = { 0 };
	for (char *line;
	     places.count < MAX_PLACES && !out->agent_path && (line = next_answer(&text, "place"));) {
		char *place = line;
		const char *sum = strsep(&place, " ");
		bool is_ours = !strcmp(sum, checksum);
		if (place && is_ours)
			out->agent_path = must_asprintf("%s/xagent", place);
		else if (place)
			vec_push(&places, must_strdup(place));
		free(line);
	}
	out->was_there = out->agent_path;
	bool ok = out->was_there || install(transport, &places, checksum, out, err);
	word_list_free(&places);
	message_clear_progress();
	return ok;
}
