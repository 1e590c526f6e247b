#include "host/cli/reading.h"

#include <inttypes.h>
#include <string.h>

#include "common/parse.h"
#include "host/base/message.h"
#include "host/base/typed_text.h"
#include "host/cli/plan_options.h"
#include "host/probe/name_pattern.h"

const struct option_group reading_option_group = {
	.title = "Input and filters",
	.options =
		(const struct option_spec[]){
			{ OPTION_INPUT, 'i', "FILE",
	                  "A recording; several merge. Default profile.xrec, and - is stdin", NULL },
			{ OPTION_PID, 0, "PID,...", "Only these processes", NULL },
			{ OPTION_TID, 0, "TID,...", "Only these threads", NULL },
			{ OPTION_COMM, 0, "NAME,...", "Only threads with these names", "comms" },
			{ OPTION_CPU, 'C', "CPU,...", "Only these CPUs, such as 0,2-3", NULL },
			{ OPTION_DSO, 0, "FILE,...", "Only samples in these programs and libraries", "dsos" },
			{ OPTION_EVENT, 0, "NAME", "Only this event, or those that a glob matches", NULL },
			{ OPTION_TIME, 0, "FROM,TO",
	                  "Only this time; each end is empty or like 812.5, +2s or 14:30:05", NULL },
			{ OPTION_NO_INLINE, 0, NULL,
	                  "Count inlined code as part of the function that it is in", NULL },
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
			{ OPTION_WEIGHT, 0, "WEIGHT",
	                  "period, samples; off-cpu, wall; or live, peak, allocated, allocations", NULL },
			{ OPTION_DURING, 0, "FUNC", "Only during calls of a function that --latency timed",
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

void describe_given_filters(struct buffer *out, const struct arguments *arguments)
{
	static const enum option_id filters[] = { OPTION_PID,  OPTION_TID,    OPTION_COMM,
		                                  OPTION_CPU,  OPTION_DSO,    OPTION_EVENT,
		                                  OPTION_TIME, OPTION_DURING, OPTION_SLOWER_THAN };
	vec_for_each(option, &arguments->options)
		for (size_t i = 0; i < ARRAY_LEN(filters); i++)
			if (option_is(option, filters[i]))
				buffer_printf(out, " --%s %s", option_name(filters[i]), option->value);
}

bool option_source_search(const struct arguments *arguments, struct source_search *search, struct error *err)
{
	vec_for_each(option, &arguments->options) {
		if (option_is(option, OPTION_SOURCE_DIR))
			vec_push(&search->folders, option->value);
		if (!option_is(option, OPTION_SOURCE_MAP))
			continue;
		if (!strchr(option->value, '=') || *option->value == '=')
			return error_usage(err, "--source-map takes OLD=NEW, not '%s'", option->value);
		vec_push(&search->maps, option->value);
	}
	return true;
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
	vec_for_each(comm, &comms) {
		vec_push(&filter->comms, must_strdup(*comm));
		if (strpbrk(*comm, BLANKS))
			vec_push(&filter->comms, must_strdup(trim_blanks(*comm)));
	}
	const char *event = option_value(arguments, OPTION_EVENT, NULL),
		   *time = option_value(arguments, OPTION_TIME, NULL);
	filter->event = event ? must_strdup(event) : NULL;
	AUTO_STRING_LIST string_list files = option_list(arguments, OPTION_DSO);
	vec_for_each(file, &files)
		vec_push(&filter->files, must_strdup(*file));
	return option_cpus(arguments, &filter->cpus, err) &&
	       parse_ids(arguments, OPTION_PID, &filter->pids, err) &&
	       parse_ids(arguments, OPTION_TID, &filter->tids, err) &&
	       (!time || filter_parse_time(filter, time, err));
}

static bool parse_weighing(const struct arguments *arguments, struct reading *reading, struct error *err)
{
	reading->during.function = option_value(arguments, OPTION_DURING, NULL);
	if (!reading->during.function && option_given(arguments, OPTION_SLOWER_THAN))
		return error_usage(err, "--slower-than goes with --during FUNC");
	if (!option_weight(arguments, &reading->weight, err))
		return false;
	if (reading->during.function && reading->weight && reading->weight->of_heap)
		return error_usage(err, "--during does not go with --weight %s; choose a span with --time",
		                   reading->weight->name);
	return option_duration(arguments, OPTION_SLOWER_THAN, &reading->during.slower_than, err);
}

static bool prepare(struct reading *reading, const struct arguments *arguments, struct error *err)
{
	static const char *const engines[] = { "cached", "libunwind", NULL };
	int engine = 0;
	if (!parse_filter(arguments, &reading->filter, err) || !parse_weighing(arguments, reading, err) ||
	    !store_open_from_arguments(arguments, &reading->store, err) ||
	    !option_choice(arguments, OPTION_UNWINDER, engines, &engine, err))
		return false;
	const struct analysis_options options = {
		.pipeline.filter = &reading->filter,
		.pipeline.naming.no_inline = option_given(arguments, OPTION_NO_INLINE),
		.pipeline.naming.with_lines = reading->needs_lines,
		.pipeline.uses_libunwind = engine == 1,
		.weight = reading->weight,
		.prefers_heap = reading->prefers_heap && !option_given(arguments, OPTION_WEIGHT),
		.keeps_trends = reading->needs_trends,
		.during = reading->during,
		.keeps_history = reading->needs_history,
		.keeps_cpu_lanes = reading->needs_cpu_lanes,
	};
	reading->analysis = analysis_new(reading->store, &options);
	return true;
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
	analysis_free(reading->analysis);
	store_close(reading->store);
	filter_free(&reading->filter);
}

static void warn_if_no_thread_is_named(const struct overview *overview, const char *wanted)
{
	AUTO_BUFFER struct buffer hint = { 0 };
	AUTO_FREE char *cut = must_strndup(wanted, CUT_COMM_LENGTH);
	struct suggestions near = { .wanted = cut };
	map_for_each(name, &overview->thread_names.strings) {
		if (!strcmp(name->value, wanted))
			return;
		suggestions_offer(&near, name->value);
	}
	suggestions_keep_nearest(&near);
	if (near.count)
		message_warning("no thread is named '%s'%s", wanted, suggestions_text(&near, &hint));
}

bool reading_run(struct reading *reading, struct consumer consumer, struct error *err)
{
	if (!analysis_read(reading->analysis, reading->paths.items, reading->paths.count, consumer, err))
		return false;
	const struct overview *overview = analysis_overview(reading->analysis);
	reading->weight = analysis_selection(reading->analysis, NULL).weight;
	const struct event *shown = analysis_selection(reading->analysis, NULL).event;
	if (shown && shown->tally.samples)
		return true;
	if (!overview->all_samples)
		message_warning("the recording has no samples");
	else if (!overview->tally.samples)
		message_warning("none of the %" PRIu64 " samples passes the filters", overview->all_samples);
	vec_for_each(comm, &reading->filter.comms)
		warn_if_no_thread_is_named(overview, *comm);
	return true;
}
