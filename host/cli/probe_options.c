#include "host/cli/probe_options.h"

#include <string.h>

#include "arch/probe_rules.h"
#include "host/board/hazard_search.h"
#include "host/board/locate.h"
#include "host/condition/condition.h"

const struct option_group probe_option_group = {
	"Probes",
	(const struct option_spec[]){
		{ OPTION_EXEC, 'x', "PATH", "The file on the board that the probes after it are in", NULL },
		{ OPTION_PROBE, 0, "SPEC", "[NAME=]PLACE [ARG...] [if COND]; repeatable", NULL },
		{ OPTION_LATENCY, 0, "FUNC", "Time each call of this function; repeatable", NULL },
		{ OPTION_FORCE, 0, NULL, "Override a refusal that is only a precaution", NULL },
		{ OPTION_NO_BPF, 0, NULL, "Apply conditions on this machine, not in the board's kernel",
	          NULL },
		{ 0 },
	},
};

static bool check_grammar(const char *text, struct error *err)
{
	AUTO_SPEC struct probe_spec spec = { 0 };
	struct condition *condition = NULL;
	bool ok = spec_parse(text, &spec, err) &&
	          (!spec.condition.length || condition_parse(spec.condition, &condition, err));
	condition_free(condition);
	return ok;
}

bool probes_from_arguments(const struct arguments *arguments, struct planned_probes *out, struct error *err)
{
	const char *path = NULL;
	size_t operand = 0, path_count = 0;
	for (size_t i = 0; i <= arguments->options.count; i++) {
		for (; operand < arguments->operands.count && arguments->options_before.items[operand] == i;
		     operand++)
			vec_push(&out->wanted,
			         (struct wanted_probe){ path, arguments->operands.items[operand], false });
		if (i == arguments->options.count)
			break;
		const struct given_option *option = &arguments->options.items[i];
		if (option_is(option, OPTION_EXEC)) {
			path = option->value;
			path_count++;
		} else if (option_is(option, OPTION_PROBE) || option_is(option, OPTION_LATENCY)) {
			vec_push(&out->wanted, (struct wanted_probe){ path, option->value,
			                                              option_is(option, OPTION_LATENCY) });
		}
	}
	if (path && !out->wanted.count)
		return error_usage(err, "-x %s has no probe to go with it", path);
	vec_for_each(wanted, &out->wanted) {
		if (!wanted->path && path_count != 1)
			return error_usage(
				err, "'%s' needs -x PATH before it, to say which file on the board it is in",
				wanted->spec);
		wanted->path = wanted->path ? wanted->path : path;
		if (!check_grammar(wanted->spec, err))
			return false;
	}
	return true;
}

/* `route` leads to the file that the user calls `path`. */
static struct probed_file *open_file(struct board *board, struct store *store, const char *process,
                                     struct probe_plan *probes, const char *path, const char *route,
                                     struct error *err)
{
	for (size_t i = 0; i < probes->files.count; i++)
		if (!strcmp(probes->files.items[i].path, path))
			return probes->opened.items[i];
	struct file_request request;
	struct probed_file *file;
	if (!board_locate_file(board, store, route, process, &request, err) ||
	    !probed_file_open(store, path, &request.identity, board_deployment(board)->arch, &file, err))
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

/* One round of resolving: all the probes at first, and later those of one file that has a new build. */
struct probe_round {
	const struct arguments *arguments;
	struct board *board;
	struct store *store;
	const struct plan *plan;
	const char *only_path, *route; /* NULL at first. */
};

static bool resolve_round(struct probe_round round, const struct planned_probes *probes,
                          struct probe_plan *out, struct error *err)
{
	AUTO_HAZARD_SEARCH struct hazard_search hazards = { .board = round.board,
		                                            .store = round.store,
		                                            .plan = round.plan };
	struct probing probing = { option_given(round.arguments, OPTION_FORCE), find_return_hazard,
		                   &hazards };
	/* A running process tells which build is meant, but not which is new. */
	const char *process = *round.plan->processes ?: *round.plan->threads;
	if (round.only_path)
		process = NULL;
	vec_for_each(wanted, &probes->wanted) {
		if (round.only_path && strcmp(wanted->path, round.only_path) != 0)
			continue;
		struct probed_file *file = open_file(round.board, round.store, process, out, wanted->path,
		                                     round.route ?: wanted->path, err);
		if (!file || !resolve_wanted(wanted, file, &probing, &out->probes, err))
			return false;
	}
	vec_for_each(probe, &out->probes)
		if (option_given(round.arguments, OPTION_NO_BPF))
			buffer_free(&probe->filter);
	return true;
}

bool plan_add_probes(const struct arguments *arguments, struct board *board, struct store *store,
                     struct planned_probes *probes, struct planned *planned, struct error *err)
{
	struct probe_round round = { arguments, board, store, .plan = &planned->plan };
	return resolve_round(round, probes, &probes->resolved, err) &&
	       probe_plan_finish(&probes->resolved, &planned->probe_template, &planned->events,
	                         &planned->plan, err);
}

bool probes_send_for_new_build(const struct arguments *arguments, struct board *board, struct store *store,
                               const struct planned_probes *probes, const struct planned *planned,
                               const char *path, const char *route, struct error *err)
{
	if (strcmp(route, path) != 0 && strncmp(route, "/proc/", strlen("/proc/")) != 0)
		return error_set(err, "the board sent something else");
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

void planned_probes_free(struct planned_probes *probes)
{
	probe_plan_free(&probes->resolved);
	vec_free(&probes->wanted);
}
