#include "host/cli/reading.h"

#include <inttypes.h>
#include <string.h>

#include "common/parse.h"
#include "host/base/message.h"

const struct option_group reading_option_group = {
	.title = "Input and filters",
	.options =
		(const struct option_spec[]){
			{ OPTION_INPUT, 'i', "FILE",
	                  "A recording; several merge. Default profile.xrec, and - is stdin", NULL },
			{ OPTION_PID, 0, "PID,...", "Only these processes", NULL },
			{ OPTION_TID, 0, "TID,...", "Only these threads", NULL },
			{ OPTION_COMM, 0, "NAME,...", "Only threads with these names", "comms" },
			{ OPTION_EVENT, 0, "NAME", "Only this event", NULL },
			{ OPTION_TIME, 0, "FROM,TO",
	                  "Only this span; each end is empty or like 812.5, +2s or 14:30:05", NULL },
			{ OPTION_NO_INLINE, 0, NULL,
	                  "Count inlined code as part of the function that holds it", NULL },
			{ OPTION_KALLSYMS, 0, "FILE", "For a perf.data: a copy of the board's /proc/kallsyms",
	                  NULL },
			{ OPTION_UNWINDER, 0, "cached|libunwind",
	                  "The engine that walks stacks; default cached", NULL },
			{ 0 },
		},
};

const struct option_group weight_option_group = {
	.title = "Weight",
	.options =
		(const struct option_spec[]){
			{ OPTION_WEIGHT, 0, "WEIGHT", "What is summed: period, samples, off-cpu or wall",
	                  NULL },
			{ OPTION_DURING, 0, "FUNC", "Only while a call that --latency timed is under way",
	                  NULL },
			{ OPTION_SLOWER_THAN, 0, "T", "With --during: only calls that took longer than this",
	                  NULL },
			{ 0 },
		},
};

bool option_weight(const struct arguments *arguments, const struct weight **weight, struct error *err)
{
	VEC(const char *) names = { 0 };
	for (size_t i = 0; weight_table[i]; i++)
		vec_push(&names, weight_table[i]->name);
	vec_push(&names, NULL);
	int index = -1;
	bool ok = option_choice(arguments, OPTION_WEIGHT, names.items, &index, err);
	if (ok && index >= 0)
		*weight = weight_table[index];
	vec_free(&names);
	return ok;
}

static bool parse_ids(const struct arguments *arguments, enum option_id option, id_list *ids,
                      struct error *err)
{
	AUTO_STRING_LIST string_list items = option_list(arguments, option);
	vec_for_each(item, &items) {
		uint64_t id;
		if (!parse_decimal(*item, &id) || id > UINT32_MAX)
			return error_usage(err, "--%s takes numbers, not '%s'; --comm takes names",
			                   option_name(option), *item);
		vec_push(ids, (uint32_t)id);
	}
	return true;
}

static bool parse_filter(const struct arguments *arguments, struct filter *filter, struct error *err)
{
	AUTO_STRING_LIST string_list comms = option_list(arguments, OPTION_COMM);
	vec_for_each(comm, &comms)
		vec_push(&filter->comms, must_strdup(*comm));
	const char *event = option_value(arguments, OPTION_EVENT, NULL),
		   *time = option_value(arguments, OPTION_TIME, NULL);
	filter->event = event ? must_strdup(event) : NULL;
	return parse_ids(arguments, OPTION_PID, &filter->pids, err) &&
	       parse_ids(arguments, OPTION_TID, &filter->tids, err) &&
	       (!time || filter_parse_time(filter, time, err));
}

static bool choose_engine(const struct arguments *arguments, struct pipeline *pipeline, struct error *err)
{
	static const char *const names[] = { "cached", "libunwind", NULL };
	int index = 0;
	if (!option_choice(arguments, OPTION_UNWINDER, names, &index, err))
		return false;
	if (index)
		pipeline_adopt_engine(pipeline, libunwind_engine_new());
	return true;
}

static bool parse_replay(const struct arguments *arguments, struct replay *replay, struct error *err)
{
	replay->weight = &weight_period;
	replay->during.function = option_value(arguments, OPTION_DURING, NULL);
	if (!replay->during.function && option_given(arguments, OPTION_SLOWER_THAN))
		return error_usage(err, "--slower-than goes with --during FUNC");
	return option_weight(arguments, &replay->weight, err) &&
	       option_duration(arguments, OPTION_SLOWER_THAN, &replay->during.slower_than, err);
}

static bool prepare(struct reading *reading, const struct arguments *arguments, struct error *err)
{
	if (!parse_filter(arguments, &reading->filter, err) ||
	    !parse_replay(arguments, &reading->replay, err) ||
	    !store_open_from_arguments(arguments, &reading->store, err))
		return false;
	reading->replay.history.pipeline = reading->pipeline = pipeline_new(reading->store, &reading->filter);
	pipeline_set_naming(reading->pipeline,
	                    (struct naming){ .no_inline = option_given(arguments, OPTION_NO_INLINE),
	                                     .with_lines = reading->needs_lines });
	return choose_engine(arguments, reading->pipeline, err);
}

bool reading_open(struct reading *reading, const struct arguments *arguments, struct error *err)
{
	vec_for_each(option, &arguments->options)
		if (option_is(option, OPTION_INPUT))
			vec_push(&reading->paths, option->value);
	vec_for_each(operand, &arguments->operands)
		vec_push(&reading->paths, *operand);
	if (!reading->paths.count)
		vec_push(&reading->paths, "profile.xrec");
	size_t from_stdin = 0;
	vec_for_each(path, &reading->paths)
		from_stdin += !strcmp(*path, "-");
	if (from_stdin > 1)
		return error_usage(err, "only one recording can come from standard input");
	return prepare(reading, arguments, err);
}

bool reading_open_path(struct reading *reading, const struct arguments *arguments, const char *path,
                       struct error *err)
{
	vec_push(&reading->paths, path);
	return prepare(reading, arguments, err);
}

void reading_close(struct reading *reading)
{
	vec_free(&reading->paths);
	replay_free(&reading->replay);
	pipeline_free(reading->pipeline);
	store_close(reading->store);
	filter_free(&reading->filter);
}

bool reading_run(struct reading *reading, struct consumer consumer, struct error *err)
{
	if (reading->needs_history || replay_is_active(&reading->replay))
		consumer = replay_consumer(&reading->replay, consumer);
	if (!pipeline_read(reading->pipeline, reading->paths.items, reading->paths.count, consumer, err) ||
	    !replay_check(&reading->replay, err))
		return false;
	const struct overview *overview = pipeline_overview(reading->pipeline);
	if (overview->shown && overview->shown->tally.samples)
		return true;
	if (!overview->all_samples)
		message_warning("the recording has no samples");
	else if (!overview->tally.samples)
		message_warning("none of the %" PRIu64 " samples passes the filters", overview->all_samples);
	return true;
}
