#include "host/cli/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/base/message.h"
#include "host/history/analysis.h"
#include "host/text/quality.h"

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
	describe_quality(out, "", overview, &overview->tally);
}

bool print_recording_summary(const char *verb, const char *path, struct store *store, struct error *err)
{
	struct analysis *analysis = analysis_new(store, &(struct analysis_options){ 0 });
	bool ok = analysis_read(analysis, &path, 1, (struct consumer){ 0 }, err);
	if (ok) {
		AUTO_BUFFER struct buffer text = { 0 };
		describe(&text, verb, path, analysis_overview(analysis));
		message_clear_progress();
		fputs(buffer_text(&text), stderr);
	}
	analysis_free(analysis);
	return ok;
}
