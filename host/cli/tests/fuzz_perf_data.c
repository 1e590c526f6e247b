/* A perf.data: first from memory, where a read past its end shows, and then through the pipeline and a view.
 */
#include "host/base/alloc.h"
#include "host/cli/tests/fuzzing_views.h"
#include "host/perf_data/perf_data.h"

static bool touch_entry(void *context, const struct entry *entry, struct error *err)
{
	(void)err;
	if (entry->kind != ENTRY_SAMPLE)
		return true;
	*(bool *)context = true;
	const struct sample *sample = entry->sample;
	if (sample->stack.bytes)
		free(must_memdup(sample->stack.bytes, sample->stack.size));
	free(must_memdup(sample->fields, sample->fields_size));
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct recording_facts facts;
	struct error err;
	bool has_samples = false;
	perf_data_read_memory(data, size, &(struct perf_surroundings){ 0 },
	                      (struct entry_sink){ touch_entry, &has_samples }, &facts, &err);
	if (has_samples)
		view_bytes(data, size);
	return 0;
}
