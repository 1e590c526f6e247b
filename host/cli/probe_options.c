#include "host/cli/probe_options.h"

#include <string.h>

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

static struct probed_file *open_file(struct board *board, struct store *store, const struct plan *plan,
                                     struct probe_plan *probes, const char *path, struct error *err)
{
	for (size_t i = 0; i < probes->files.count; i++)
		if (!strcmp(probes->files.items[i].path, path))
			return probes->opened.items[i];
	const char *process = *plan->processes ? *plan->processes : *plan->threads;
	struct file_request request;
	struct probed_file *file;
	if (!board_locate_file(board, store, path, process, &request, err) ||
	    !probed_file_open(store, path, &request.identity, board_deployment(board)->arch, &file, err))
		return NULL;
	vec_push(&probes->files, request);
	vec_push(&probes->opened, file);
	return file;
}

static bool resolve_wanted(const struct wanted_probe *wanted, struct probed_file *file,
                           const struct probing *probing, probe_list *probes, struct error *err)
{
	if (wanted->is_latency)
		return probes_resolve_latency(file, wanted->spec, probing, probes, err);
	return probes_resolve(file, wanted->spec, probing, probes, err);
}

bool plan_add_probes(const struct arguments *arguments, struct board *board, struct store *store,
                     struct planned_probes *probes, struct planned *planned, struct error *err)
{
	AUTO_HAZARD_SEARCH struct hazard_search hazards = { .board = board,
		                                            .store = store,
		                                            .plan = &planned->plan };
	struct probing probing = { option_given(arguments, OPTION_FORCE), find_return_hazard, &hazards };
	struct probe_plan *resolved = &probes->resolved;
	vec_for_each(wanted, &probes->wanted) {
		struct probed_file *file =
			open_file(board, store, &planned->plan, resolved, wanted->path, err);
		if (!file || !resolve_wanted(wanted, file, &probing, &resolved->probes, err))
			return false;
	}
	vec_for_each(probe, &resolved->probes)
		if (option_given(arguments, OPTION_NO_BPF))
			buffer_free(&probe->filter);
	return probe_plan_finish(resolved, &planned->probe_template, &planned->events, &planned->plan, err);
}

void planned_probes_free(struct planned_probes *probes)
{
	probe_plan_free(&probes->resolved);
	vec_free(&probes->wanted);
}
