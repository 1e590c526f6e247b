#include "host/cli/probe_options.h"

#include <linux/perf_event.h>
#include <string.h>

#include "host/board/locate.h"
#include "host/condition/condition.h"
#include "host/hit/meaning.h"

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
                                     struct planned_probes *probes, const char *path, struct error *err)
{
	vec_for_each(file, &probes->files)
		if (!strcmp(file->request.path, path))
			return file->probed;
	const char *process = *plan->processes ? *plan->processes : *plan->threads;
	struct board_file file;
	if (!board_locate_file(board, store, path, process, &file.request, err) ||
	    !probed_file_open(store, path, &file.request.identity, board_deployment(board)->arch,
	                      &file.probed, err))
		return NULL;
	vec_push(&probes->files, file);
	return file.probed;
}

static void add_to_plan(const struct probe *probe, struct planned_probes *probes, struct planned *planned)
{
	struct buffer note = { 0 };
	meaning_write(&note, &probe->meaning);
	vec_push(&probes->notes, note);

	struct event_request event = planned->probe_template;
	event.kind = EVENT_PROBE;
	event.perf_type = PERF_TYPE_TRACEPOINT;
	event.period = 1;
	/* The return probe is about to replace the return address, which other stacks will need. */
	if (probe->meaning.role == ROLE_LATENCY_ENTRY && event.stack_mode == STACK_NONE)
		event.stack_size = sizeof(uint64_t);
	event.name = probe->name;
	event.host_note = note.data;
	event.host_note_size = note.size;
	vec_push(&planned->events, event);

	struct probe_request request = {
		.event = (uint32_t)planned->events.count - 1,
		.file_offset = probe->file_offset,
		.semaphore_offset = probe->semaphore_offset,
		.is_return = probe->is_return,
		.arguments = probe->fetch_arguments,
		.filter = probe->filter.data,
		.filter_size = probe->filter.size,
	};
	vec_for_each(file, &probes->files)
		if (file->probed == probe->file)
			request.file = file->request;
	vec_push(&probes->requests, request);
}

bool plan_add_probes(const struct arguments *arguments, struct board *board, struct store *store,
                     struct planned_probes *probes, struct planned *planned, struct error *err)
{
	bool force = option_given(arguments, OPTION_FORCE);
	vec_for_each(wanted, &probes->wanted) {
		struct probed_file *file = open_file(board, store, &planned->plan, probes, wanted->path, err);
		if (!file || !(wanted->is_latency ? probes_resolve_latency : probes_resolve)(
				     file, wanted->spec, force, &probes->probes, err))
			return false;
	}
	if (planned->events.count + probes->probes.count > MAX_EVENTS)
		return error_set(
			err,
			"that makes %zu probes, and a recording has at most %d events; narrow the pattern",
			probes->probes.count, MAX_EVENTS);
	vec_for_each(probe, &probes->probes) {
		if (option_given(arguments, OPTION_NO_BPF))
			buffer_free(&probe->filter);
		add_to_plan(probe, probes, planned);
	}
	planned->plan.events = planned->events.items;
	planned->plan.event_count = planned->events.count;
	planned->plan.probes = probes->requests.items;
	planned->plan.probe_count = probes->requests.count;
	return true;
}

void planned_probes_free(struct planned_probes *probes)
{
	probe_list_free(&probes->probes);
	vec_for_each(file, &probes->files)
		probed_file_close(file->probed);
	vec_for_each(note, &probes->notes)
		buffer_free(note);
	vec_free(&probes->wanted);
	vec_free(&probes->files);
	vec_free(&probes->notes);
	vec_free(&probes->requests);
}
