#include "host/resolve/breakpoint_probes.h"

#include <linux/perf_event.h>

#include "arch/frame_rules.h"
#include "common/assistant.h"
#include "host/base/map.h"
#include "host/base/message.h"
#include "host/probe/code_reader.h"
#include "host/probe/safety.h"
#include "host/resolve/sampled_values.h"

#define SHORT_UNIT 2
#define WORD_UNIT 4

static bool jumps_to_own_entry(struct probed_file *file, uint64_t entry)
{
	struct code_extent function;
	const struct instruction_set *set = file->arch->frame_rules->instructions;
	if (!set || !code_extent_at(file, entry, &function))
		return false;
	unsigned mode = code_is_in_other_set(file, entry);
	for (uint64_t at = entry, length = 1; length && at < function.end; at += length) {
		struct instruction instruction = set[mode].decode(probed_code_at(file, at), at | mode);
		if (jumps_directly(&instruction) && (instruction.target | mode) == (entry | mode))
			return true;
		length = instruction.length;
	}
	return false;
}

bool add_breakpoint_probe(struct resolution *resolution, const struct probe_site *site, struct error *err)
{
	struct probed_file *file = resolution->file;
	const struct probe_spec *spec = resolution->spec;
	if (site->semaphore_offset)
		return spec_error(err, spec->place, false,
		                  "%s has a semaphore, which only a uprobe can raise", site->function);
	struct site_use use = { .why_no_filter = "a breakpoint takes no filter" };
	struct probe *probe = probe_for_site(resolution, site, use, err);
	if (!probe)
		return false;
	const char *unreadable = values_keep_to_sampled(&probe->meaning.condition_variables, file);
	if (unreadable)
		return spec_error(
			err, spec->condition, false,
			"a breakpoint cannot read %s: it sees only registers and the top of the stack",
			unreadable);
	values_keep_to_sampled(&probe->meaning.values, file);
	probe_use_sampled_values(probe, resolution->probing->kernel);
	vec_push(&probe->places,
	         (struct probe_request){ .file_offset = site->file_offset,
	                                 .flags = code_is_in_other_set(file, site->address) ? PROBE_IS_SHORT
	                                                                                    : 0 });
	if (site_means_calls(spec, site) && jumps_to_own_entry(file, site->address))
		message_warning("%s jumps back to its start, and each such jump counts as a hit",
		                site->function);
	return true;
}

size_t breakpoints_needed(const struct probe_plan *probes)
{
	struct map places = { 0 };
	size_t count = 0;
	vec_for_each(probe, &probes->probes) {
		vec_for_each(place, &probe->places) {
			count += !map_get(&places, key_of(probe->file), place->file_offset);
			map_put(&places, key_of(probe->file), place->file_offset, place);
		}
	}
	map_free(&places);
	return count;
}

void plan_use_breakpoints(struct probe_plan *probes, struct plan *plan)
{
	struct buffer *question = &probes->breakpoints;
	buffer_varint(question, QUESTION_BREAKPOINTS);
	buffer_varint(question, plan->probed_file_count);
	for (uint32_t file = 0; file < plan->probed_file_count; file++) {
		AUTO_BUFFER struct buffer places = { 0 };
		size_t count = 0;
		const struct probe_request *last = NULL;
		vec_for_each(probe, &probes->requests) {
			if (probe->file != file || (last && last->file_offset == probe->file_offset))
				continue;
			last = probe;
			count++;
			buffer_varint(&places, probe->file_offset);
			buffer_varint(&places, probe->flags & PROBE_IS_SHORT ? SHORT_UNIT : WORD_UNIT);
		}
		file_request_write(question, &plan->probed_files[file]);
		buffer_varint(question, count);
		buffer_bytes(question, places.data, places.size);
	}
	plan->breakpoints = cursor_over(question->data, question->size);
	for (size_t i = 0; i < plan->event_count; i++)
		if (plan->events[i].kind == EVENT_PROBE)
			plan->events[i].perf_type = PERF_TYPE_BREAKPOINT;
}
