#include "host/history/analysis.h"

struct analysis {
	struct pipeline *pipeline;
	struct replay replay;
	bool keeps_history;
	struct history history;
	struct event replayed; /* Of the samples that the replay makes. */
	bool has_needed_event; /* The input that is being read has the one that the weight needs. */
	bool prefers_heap;
	struct heap_ledger ledger;
	struct consumer view;
	struct consumer_list consumers;
};

/* No view of a weight can fail on a sample. */
static void pass_on_heap_sample(void *context, enum heap_measure measure,
                                const struct resolved_sample *sample)
{
	struct analysis *analysis = context;
	struct error ignored;
	if (analysis->view.heap_sample)
		analysis->view.heap_sample(analysis->view.context, measure, sample);
	else if (measure == analysis->replay.weight->of_heap && !sample->freed_at)
		consumer_give_sample(&analysis->view, sample, &ignored);
}

struct analysis *analysis_new(struct store *store, const struct analysis_options *options)
{
	struct analysis *analysis = must_calloc(1, sizeof(*analysis));
	analysis->pipeline = pipeline_new(store, &options->pipeline);
	analysis->replay = (struct replay){ options->weight ?: &weight_period, options->during };
	analysis->keeps_history = options->keeps_history || replay_is_needed(analysis->replay);
	analysis->history.keeps_all_samples = options->during.function != NULL;
	analysis->history.keeps_cpu_lanes = options->keeps_cpu_lanes;
	analysis->prefers_heap = options->prefers_heap && !options->during.function;
	analysis->ledger =
		(struct heap_ledger){ pass_on_heap_sample, analysis, .keeps_trends = options->keeps_trends };
	return analysis;
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	history_free(&analysis->history);
	ledger_free(&analysis->ledger);
	tally_free(&analysis->replayed.tally);
	pipeline_free(analysis->pipeline);
	free(analysis);
}

static bool take_event(void *context, const struct event *event, struct error *err)
{
	struct analysis *analysis = context;
	if (analysis->prefers_heap && event->info.kind == EVENT_HEAP && event->passes_filter)
		analysis->replay.weight = &heap_weights[HEAP_LIVE];
	if (event->info.kind == analysis->replay.weight->needs.kind)
		analysis->has_needed_event = true;
	return !analysis->replay.weight->of_heap ||
	       ledger_consumer(&analysis->ledger).event(&analysis->ledger, event, err);
}

static bool take_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	struct analysis *analysis = context;
	enum event_kind kind = sample->event->info.kind;
	if (analysis->replay.weight->of_heap && kind == EVENT_HEAP)
		return sample->is_filtered_out ||
		       ledger_consumer(&analysis->ledger).sample(&analysis->ledger, sample, err);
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
	analysis->has_needed_event = analysis->prefers_heap = false;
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
	if (!analysis->keeps_history && !analysis->replay.weight->needs.option && !analysis->prefers_heap)
		return view;
	if (analysis->keeps_history)
		list->items[list->count++] = history_consumer(&analysis->history);
	if (analysis->prefers_heap || analysis->replay.weight->of_heap) {
		struct consumer ledger = ledger_consumer(&analysis->ledger);
		ledger.event = NULL;
		ledger.sample = NULL;
		list->items[list->count++] = ledger;
	}
	/* The view's samples come through here, recorded or replayed. All else reaches it directly. */
	list->items[list->count++] = (struct consumer){
		.context = analysis,
		.event = take_event,
		.sample = take_sample,
		.finish = finish_input,
		.wants_unfiltered = analysis->replay.weight->needs.option || view.wants_unfiltered,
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
	if (weight_is_of_held_memory(analysis->replay.weight))
		ledger_give_held(&analysis->ledger, analysis->replay.weight->of_heap);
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
	if (selection.weight->of_heap) {
		selection.heap = &analysis->ledger;
		selection.event = &analysis->ledger.event;
		if (!selection.event->is_replayed)
			selection.event = NULL;
	} else if (!analysis->replayed.is_replayed) {
		selection.event = overview_main_event(selection.overview);
	}
	return selection;
}
