#include "host/cli/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/base/fold.h"
#include "host/base/human.h"
#include "host/base/message.h"
#include "host/base/signal_names.h"
#include "host/board/fetcher.h"
#include "host/history/analysis.h"
#include "host/wording/quality.h"

static void describe(struct buffer *out, const char *verb, const char *path, const struct overview *overview)
{
	uint64_t samples = overview->all_samples;
	buffer_printf(out, "%s %" PRIu64 " sample%s (%" PRIu64 " lost) in %s to ", verb, samples,
	              plural(samples), overview_lost_samples(overview),
	              human_duration(overview->duration).text);
	escape_text(out, path);
	buffer_printf(out, ": %s", human_size(overview->file.bytes).text);
	if (samples)
		buffer_printf(out, ", %.1f bytes a sample", (double)overview->file.bytes / (double)samples);
	buffer_printf(out, ".\n");
	describe_quality_with_advice(out, overview);
}

void print_command_death(const struct plan *plan, const struct capture_result *result,
                         const struct overview *overview)
{
	if (!result->command_signal || list_is_empty(plan->command))
		return;
	for (size_t i = 0; overview && i < overview->deaths.list.count; i++)
		if (overview->deaths.list.items[i].signal == (uint32_t)result->command_signal)
			return;
	message_note(
		"%s was killed by %s.%s", short_file_name(plan->command[0]),
		signal_name((uint64_t)result->command_signal).text,
		signal_is_crash((uint64_t)result->command_signal)
			? " Its stack needs root and the kernel's tracepoints, or 'xanalyze crashes --catch'."
			: "");
}

bool print_recording_summary(const char *verb, const char *path, const struct plan *plan,
                             const struct capture_result *result, struct store *store, struct error *err)
{
	struct analysis *analysis = analysis_new(store, &(struct analysis_options){ 0 });
	bool ok = analysis_read(analysis, &path, 1, (struct consumer){ 0 }, err);
	if (ok) {
		AUTO_BUFFER struct buffer text = { 0 };
		describe(&text, verb, path, analysis_overview(analysis));
		message_clear_progress();
		print_folded(stderr, buffer_text(&text));
		if (plan)
			print_command_death(plan, result, analysis_overview(analysis));
	}
	analysis_free(analysis);
	return ok;
}

static double percent_of_one_cpu(const uint64_t *cost, enum cost_time who)
{
	return 100.0 * (double)cost[who] / (double)cost[COST_ELAPSED];
}

static void print_cpu_cost(const uint64_t *cost, const char *server_name, bool is_local)
{
	double agent = percent_of_one_cpu(cost, COST_AGENT), server = percent_of_one_cpu(cost, COST_SERVER);
	if (is_local)
		message_note("Cost: the agent took %.1f%% of one CPU.", agent);
	else if (!cost[COST_SERVER])
		message_note("Cost: the agent took %.1f%% of one CPU. Its %s's share is unknown.", agent,
		             server_name);
	else
		message_note("Cost: the agent took %.1f%% of one CPU, and its %s %.1f%%.", agent, server_name,
		             server);
}

void print_recording_cost(const struct capture_result *result, bool is_local)
{
	uint64_t cost[COST_COUNT];
	memcpy(cost, result->cost, sizeof(cost));
	cost[COST_AGENT] += result->assistant_cpu_time;
	if (cost[COST_ELAPSED])
		print_cpu_cost(cost, result->server_name, is_local);
	if (result->sampler_cpu_time && result->samples && result->cost[COST_ELAPSED])
		message_note(
			"Sampling by ptrace took %.1f%% more, and stopped a thread for %s a sample, %s at most.",
			100.0 * (double)result->sampler_cpu_time / (double)result->cost[COST_ELAPSED],
			fine_duration(result->stopped_time / result->samples).text,
			fine_duration(result->longest_stop).text);
	if (result->fetch_time > LONG_FETCH)
		message_note(
			"Fetching files took %s. The cache keeps them, and --sysroot DIR avoids the wait.",
			human_duration(result->fetch_time).text);
}
