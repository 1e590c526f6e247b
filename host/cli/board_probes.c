/* Resolves the wanted probes against a board's files: the part of probe_options.h that needs the board. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "arch/probe_rules.h"
#include "host/base/message.h"
#include "host/board/assistant.h"
#include "host/board/hazard_search.h"
#include "host/board/locate.h"
#include "host/cli/probe_options.h"
#include "host/probe/catalog.h"
#include "host/profile/heap_probes.h"
#include "host/resolve/breakpoint_probes.h"
#include "host/resolve/ifuncs.h"

/* One round of resolving: all the probes at first, and later those of one file that has a new build. */
struct probe_round {
	const struct arguments *arguments;
	struct board *board;
	struct store *store;
	const struct plan *plan;
	const char *only_path, *route; /* NULL at first. */
};

/* A running process tells which build is meant, but not which is new. */
static const char *process_of(const struct probe_round *round)
{
	if (round->only_path)
		return NULL;
	return *round->plan->processes ?: *round->plan->threads;
}

/* The agent knows a breakpoint's file only by its identity. */
static bool check_is_new_build(const struct probe_plan *probes, const char *path,
                               const struct identity *identity, struct error *err)
{
	vec_for_each(file, &probes->files)
		if (identity_equal(&file->identity, identity))
			return error_set(err,
			                 "%s and %s are the same build. With --breakpoints, name only one",
			                 file->path, path);
	return true;
}

static struct probed_file *open_file(const struct probe_round *round, struct probe_plan *probes,
                                     const char *path, struct error *err)
{
	struct board *board = round->board;
	const char *route = round->route ?: path;
	bool takes_breakpoints = option_given(round->arguments, OPTION_BREAKPOINTS);
	for (size_t i = 0; i < probes->files.count; i++)
		if (!strcmp(probes->files.items[i].path, path))
			return probes->opened.items[i];
	struct file_request request;
	struct probed_file *file;
	const struct arch *kernel = board_deployment(board)->arch;
	if (!board_locate_file(board, round->store, route, process_of(round), &request, err))
		return NULL;
	if (takes_breakpoints &&
	    (!check_is_new_build(probes, path, &request.identity, err) ||
	     !probed_file_open_for_breakpoints(round->store, path, &request.identity, kernel, &file, err)))
		return NULL;
	if (!takes_breakpoints &&
	    !probed_file_open(round->store, path, &request.identity, kernel, &file, err))
		return NULL;
	file->kernel_version = board_deployment(board)->kernel_version;
	/* The agent finds a file in a container through one of its processes. */
	if (strcmp(route, path) != 0)
		request.pid = (uint32_t)strtoul(route + strlen("/proc/"), NULL, 10);
	request.path = path;
	vec_push(&probes->files, request);
	vec_push(&probes->opened, file);
	return file;
}

static bool resolve_wanted(const struct wanted_probe *wanted, struct probed_file *file,
                           const struct probing *probing, probe_list *probes, struct error *err)
{
	const struct probe_rules *rules = file->arch->probe_rules;
	bool is_checked = rules->kernel_hazard && file->kernel_version && !probing->force;
	if (is_checked && rules->kernel_hazard(file->kernel_version))
		return error_set(err, "%s\nIf it has, use --force.",
		                 rules->kernel_hazard(file->kernel_version));
	if (wanted->is_latency)
		return probes_resolve_latency(file, wanted->spec, probing, probes, err);
	return probes_resolve(file, wanted->spec, probing, probes, err);
}

static bool ask_assistant(void *board, const struct buffer *question, struct buffer *answer,
                          struct error *err)
{
	return assistant_answer(board, question, answer, err);
}

/* Makes the choices those of this file, unless they are. */
static void offer_ifuncs(const struct probe_round *round, const struct probe_plan *probes,
                         struct probed_file *file, struct ifunc_choices *choices)
{
	size_t index = 0;
	while (probes->opened.items[index] != file)
		index++;
	if (choices->file.path != probes->files.items[index].path) {
		ifunc_choices_free(choices);
		*choices = (struct ifunc_choices){ .ask = ask_assistant,
			                           .context = round->board,
			                           .file = probes->files.items[index],
			                           .process = process_of(round) };
	}
	file->ifunc_finder = (struct ifunc_finder){ find_ifunc_implementation, choices };
}

static bool resolve_round(struct probe_round round, const struct planned_probes *probes,
                          struct probe_plan *out, struct error *err)
{
	AUTO_HAZARD_SEARCH struct hazard_search hazards = { .board = round.board,
		                                            .store = round.store,
		                                            .plan = round.plan,
		                                            .is_for_allocator = probes->is_only_of_heap };
	struct probing probing = { option_given(round.arguments, OPTION_FORCE), find_return_hazard, &hazards,
		                   board_deployment(round.board)->arch };
	AUTO_IFUNC_CHOICES struct ifunc_choices ifuncs = { 0 };
	vec_for_each(wanted, &probes->wanted) {
		if (round.only_path && strcmp(wanted->path, round.only_path) != 0)
			continue;
		struct probed_file *file = open_file(&round, out, wanted->path, err);
		if (!file)
			return false;
		offer_ifuncs(&round, out, file, &ifuncs);
		message_progress("Finding the places of %.50s", wanted->spec);
		bool ok = resolve_wanted(wanted, file, &probing, &out->probes, err);
		message_clear_progress();
		file->ifunc_finder = (struct ifunc_finder){ 0 };
		if (!ok)
			return false;
	}
	vec_for_each(probe, &out->probes)
		if (option_given(round.arguments, OPTION_NO_BPF))
			buffer_free(&probe->filter);
	return true;
}

/* A name with no slash is first taken as a file in the agent's folder. */
static bool find_bare_names(const struct probe_round *round, struct planned_probes *probes, struct error *err)
{
	const char *command = list_is_empty(round->plan->command) ? NULL : *round->plan->command;
	vec_for_each(wanted, &probes->wanted) {
		const char *name = wanted->path;
		struct file_request ignored;
		struct error as_file;
		if (strchr(name, '/') || board_locate_file(round->board, round->store, name,
		                                           process_of(round), &ignored, &as_file))
			continue;
		char *path = board_find_library(round->board, name, process_of(round), command, err);
		if (!path) {
			struct error later = *err;
			return error_set(err, "%s.\nThe search for it failed too: %s", as_file.text,
			                 later.text);
		}
		message_note("%s is %s.", name, path);
		vec_push(&probes->texts, path);
		vec_for_each(other, &probes->wanted)
			if (!strcmp(other->path, name))
				other->path = path;
	}
	return true;
}

static bool check_breakpoints(struct board *board, size_t needed, struct error *err)
{
	struct breakpoint_trial trial;
	if (!board_try_breakpoints(board, &trial, err))
		return error_wrap(err, "cannot try the board's hardware breakpoints");
	if (trial.refusal == EACCES || trial.refusal == EPERM)
		return error_set(err,
		                 "this user may not set hardware breakpoints. Log in as root, or use --sudo");
	if (trial.refusal)
		return error_set(
			err,
			"the board has no free hardware breakpoint (%s).\n"
			"Its kernel needs CONFIG_HAVE_HW_BREAKPOINT, and no debugger that uses them all",
			strerror((int)trial.refusal));
	if (trial.hits != BREAKPOINT_TRIAL_CALLS)
		return error_set(err,
		                 "the board's hardware breakpoints do not work: one caught %" PRIu32
		                 " of %d calls",
		                 trial.hits, BREAKPOINT_TRIAL_CALLS);
	if (needed > trial.count)
		return error_set(err,
		                 "those probes need %zu hardware breakpoints, and the board has %" PRIu32
		                 ".\n"
		                 "Each copy of a function takes one",
		                 needed, trial.count);
	return true;
}

/* 0 if the file has no such function. */
static uint64_t function_address(struct probed_file *file, const char *name)
{
	vec_for_each(copy, &catalog_of(file)->copies)
		if (copy->symbol && !copy->is_old_version && !strcmp(copy->symbol, name))
			return copy->address;
	return 0;
}

static void want_probe(struct planned_probes *probes, const char *path, char *spec)
{
	vec_push(&probes->texts, spec);
	vec_push(&probes->wanted, (struct wanted_probe){ path, spec, false });
}

/* The one that -x names; or the program, if it has an allocator of its own; or its C library. */
static struct probed_file *open_allocator(const struct probe_round *round, struct probe_plan *resolved,
                                          const struct program_facts *program, const char **path,
                                          struct error *err)
{
	*path = option_value(round->arguments, OPTION_EXEC, NULL);
	struct probed_file *own =
		*path || !*program->path ? NULL : open_file(round, resolved, program->path, err);
	if (!*path)
		*path = own && function_address(own, "malloc") ? program->path : program->allocator;
	if (**path)
		return open_file(round, resolved, *path, err);
	error_format(err, ERROR_FAILED, "the file that has malloc was not found. Name it with -x PATH");
	return NULL;
}

static bool is_earlier_alias(struct probed_file *file, const struct allocator_function *function)
{
	for (const struct allocator_function *other = allocator_functions; other < function; other++)
		if (function_address(file, other->name) == function_address(file, function->name))
			return true;
	return false;
}

static bool want_heap_probes(const struct probe_round *round, struct planned_probes *probes,
                             const struct program_facts *program, struct error *err)
{
	const char *path;
	struct probed_file *file = open_allocator(round, &probes->resolved, program, &path, err);
	if (!file)
		return false;
	file->expects_aliases = probes->is_only_of_heap = !probes->wanted.count;
	for (const struct allocator_function *function = allocator_functions; function->name; function++) {
		const char *name = function->name;
		int length =
			MAX_OF(function->size_argument, function->freed_argument) * (int)strlen(" $arg1");
		if (!function_address(file, name) && function->is_essential)
			return error_set(
				err,
				"%s has no symbol %s.\nGive its unstripped copy with --debug-dir, or name the allocator's file with -x PATH",
				path, name);
		if (!function_address(file, name) || is_earlier_alias(file, function))
			continue;
		want_probe(probes, path,
		           must_asprintf(HEAP_PROBE_PREFIX "%s=%s%.*s", name, name, length,
		                         " $arg1 $arg2 $arg3"));
		if (function->size_argument)
			want_probe(probes, path,
			           must_asprintf(HEAP_PROBE_PREFIX "%s" HEAP_RETURN_SUFFIX
			                                           "=%s%%return $retval",
			                         name, name));
	}
	message_warning("probes make each call of the allocator in %s about 1,000 times slower",
	                short_file_name(path));
	return true;
}

bool plan_add_probes(const struct arguments *arguments, struct board *board, struct store *store,
                     struct planned_probes *probes, struct planned *planned, struct error *err)
{
	struct probe_round round = { arguments, board, store, .plan = &planned->plan };
	if ((planned->memory.uses_probes &&
	     !want_heap_probes(&round, probes, &planned->memory.program, err)) ||
	    !find_bare_names(&round, probes, err) || !resolve_round(round, probes, &probes->resolved, err) ||
	    !probe_plan_finish(&probes->resolved, &planned->probe_template, &planned->events, &planned->plan,
	                       err))
		return false;
	if (!option_given(arguments, OPTION_BREAKPOINTS))
		return true;
	plan_use_breakpoints(&probes->resolved, &planned->plan);
	return check_breakpoints(board, breakpoints_needed(&probes->resolved), err);
}

bool probes_send_for_new_build(const struct arguments *arguments, struct board *board, struct store *store,
                               const struct planned_probes *probes, const struct planned *planned,
                               const char *path, const char *route, struct error *err)
{
	if (strcmp(route, path) != 0 && strncmp(route, "/proc/", strlen("/proc/")) != 0)
		return error_set(err, "the board sent something else");
	if (planned->plan.breakpoints.size)
		return error_set(err, "breakpoints stay in the build that they were set in");
	struct probe_plan resolved = { 0 };
	event_request_list events = { 0 };
	struct plan addition = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct probe_round round = { arguments, board, store, &planned->plan, path, route };
	bool ok = resolve_round(round, probes, &resolved, err) &&
	          probe_plan_finish(&resolved, &planned->probe_template, &events, &addition, err);
	if (ok) {
		plan_write(&bytes, &addition);
		ok = bytes.size <= FRAME_MAX_SIZE || error_set(err, "it has too many probes");
	}
	if (ok)
		frame_write(board_outbox(board), FRAME_ADD_PROBES, bytes.data, bytes.size);
	vec_free(&events);
	probe_plan_free(&resolved);
	return ok;
}
