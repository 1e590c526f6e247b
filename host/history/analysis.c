#include "host/history/analysis.h"

struct analysis {
	struct pipeline *pipeline;
	struct replay replay;
	bool keeps_history;
	struct history history;
	struct event replayed; /* Of the samples that the replay makes. */
	bool has_needed_event; /* The input that is being read has the one that the weight needs. */
	struct consumer view;
	struct consumer_list consumers;
};

struct analysis *analysis_new(struct store *store, const struct analysis_options *options)
{
	struct analysis *analysis = must_calloc(1, sizeof(*analysis));
	analysis->pipeline = pipeline_new(store, &options->pipeline);
	analysis->replay = (struct replay){ options->weight ?: &weight_period, options->during };
	analysis->keeps_history = options->keeps_history || replay_is_needed(analysis->replay);
	analysis->history.keeps_all_samples = options->during.function != NULL;
	analysis->history.keeps_cpu_lanes = options->keeps_cpu_lanes;
	return analysis;
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	history_free(&analysis->history);
	tally_free(&analysis->replayed.tally);
	pipeline_free(analysis->pipeline);
	free(analysis);
}

static bool take_event(void *context, const struct event *event, struct error *err)
{
	(void)err;
	struct analysis *analysis = context;
	if (event->info.kind == analysis->replay.weight->needs.kind)
		analysis->has_needed_event = true;
	return true;
}

static bool take_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	struct analysis *analysis = context;
	enum event_kind kind = sample->event->info.kind;
	if (replay_is_needed(analysis->replay) && (kind == EVENT_SAMPLED || event_kind_is_scheduling(kind)))
		return true;
	return consumer_give_sample(&analysis->view, sample, err);
}

static bool finish_input(void *context, const struct overview *overview, struct error *err)
{
	(void)overview;
	struct analysis *analysis = context;
	const struct weight *weight = analysis->replay.weight;
	if (weight->needs.option && !analysis->has_needed_event)
		return error_set(err, "--weight %s needs a recording made with %s", weight->name,
		                 weight->needs.option);
	analysis->has_needed_event = false;
	if (!replay_is_needed(analysis->replay))
		return true;
	return replay_input(&analysis->history, history_last_input(&analysis->history), analysis->replay,
	                    &analysis->replayed, &analysis->view, err);
}

/* Returns what the pipeline feeds. */
static struct consumer connect_view(struct analysis *analysis, struct consumer view)
{
	struct consumer_list *list = &analysis->consumers;
	assert(!list->count);
	analysis->view = view;
	if (!analysis->keeps_history && !analysis->replay.weight->needs.option)
		return view;
	if (analysis->keeps_history)
		list->items[list->count++] = history_consumer(&analysis->history);
	/* The view's samples come through here, recorded or replayed. All else reaches it directly. */
	list->items[list->count++] = (struct consumer){
		.context = analysis,
		.event = take_event,
		.sample = take_sample,
		.finish = finish_input,
		.wants_unfiltered = true,
	};
	view.sample = NULL;
	list->items[list->count++] = view;
	return consumer_of_list(list);
}

bool analysis_read(struct analysis *analysis, const char *const *paths, size_t path_count,
                   struct consumer view, struct error *err)
{
	return pipeline_read(analysis->pipeline, paths, path_count, connect_view(analysis, view), err) &&
	       check_call_choice(&analysis->history, analysis->replay.during, err);
}

struct entry_sink analysis_sink(struct analysis *analysis, struct consumer view)
{
	return pipeline_sink(analysis->pipeline, connect_view(analysis, view));
}

void analysis_catch_up(struct analysis *analysis, uint64_t longest)
{
	if (!analysis->replay.weight->is_of_spans)
		return;
	uint64_t now = analysis_overview(analysis)->end;
	struct interval recent = { now - MIN_OF(now, longest), now };
	replay_recent(&analysis->history, recent, analysis->replay.weight, &analysis->replayed,
	              &analysis->view);
}

const struct overview *analysis_overview(const struct analysis *analysis)
{
	return pipeline_overview(analysis->pipeline);
}

struct history *analysis_history(struct analysis *analysis)
{
	return &analysis->history;
}

struct selection analysis_selection(const struct analysis *analysis, const struct profile *profile)
{
	struct selection selection = { analysis_overview(analysis), profile, &analysis->replayed,
		                       .weight = analysis->replay.weight };
	if (!analysis->replayed.is_replayed)
		selection.event = overview_main_event(selection.overview);
	return selection;
}
