#include "host/cli/probe_options.h"

#include "host/condition/condition.h"

const struct option_group probe_option_group = {
	"Probes",
	(const struct option_spec[]){
		{ OPTION_EXEC, 'x', "PATH",
	          "The board's file for the probes after it; or a name, such as libc.so.6", NULL },
		{ OPTION_PROBE, 0, "SPEC", "[NAME=]PLACE [ARG...] [if COND]; repeatable", NULL },
		{ OPTION_LATENCY, 0, "FUNC", "Time each call of this function; repeatable", NULL },
		{ OPTION_BREAKPOINTS, 0, NULL, "Use hardware breakpoints: for Thumb code, or with no uprobes",
	          NULL },
		{ OPTION_FORCE, 0, NULL, "Probe even where xanalyze refuses as a precaution", NULL },
		{ OPTION_NO_BPF, 0, NULL, "Apply conditions on this machine, not in the board's kernel",
	          NULL },
		{ 0 },
	},
};

static bool check_grammar(const struct wanted_probe *wanted, bool is_breakpoint, struct error *err)
{
	AUTO_SPEC struct probe_spec spec = { 0 };
	struct condition *condition = NULL;
	bool ok = spec_parse(wanted->spec, &spec, err) &&
	          (!spec.condition.length || condition_parse(spec.condition, &condition, err));
	condition_free(condition);
	if (ok && is_breakpoint && (wanted->is_latency || spec.is_return))
		return error_usage(err, "--breakpoints cannot see returns, so it does not go with %s",
		                   wanted->is_latency ? "--latency" : "%return");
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
	if (path && !out->wanted.count && !option_value(arguments, OPTION_HEAP, NULL))
		return error_usage(err, "-x %s has no probe to go with it", path);
	if (option_given(arguments, OPTION_BREAKPOINTS) && !out->wanted.count)
		return error_usage(err, "--breakpoints goes with -x PATH and a probe");
	vec_for_each(wanted, &out->wanted) {
		if (!wanted->path && path_count != 1)
			return error_usage(
				err, "'%s' needs -x PATH before it, to say which file on the board it is in",
				wanted->spec);
		wanted->path = wanted->path ? wanted->path : path;
		if (!check_grammar(wanted, option_given(arguments, OPTION_BREAKPOINTS), err))
			return false;
	}
	return true;
}

void planned_probes_free(struct planned_probes *probes)
{
	probe_plan_free(&probes->resolved);
	vec_free(&probes->wanted);
	string_list_free(&probes->texts);
}
