#include "host/text/info.h"

#include <inttypes.h>

#include "host/base/escape.h"
#include "host/base/fold.h"
#include "host/base/human.h"
#include "host/wording/cells.h"
#include "host/wording/module_files.h"
#include "host/wording/quality.h"

static const char *const stack_modes[] = {
	[STACK_NONE] = "none",
	[STACK_POINTERS] = "pointers",
	[STACK_FULL] = "full",
	[STACK_CHAIN] = "frame-pointers",
};

static bool is_elf(const struct module *module)
{
	return module->kind == MODULE_FILE || module->kind == MODULE_VDSO;
}

static bool is_merged_away(const struct overview *overview, const struct event *event)
{
	return overview->inputs.count && event->leader != event;
}

struct event_line {
	const char *name;
	uint64_t samples;
};

/* In a single recording, each PMU's event has a line of its own. */
static struct event_line line_of(const struct overview *overview, const struct event *event)
{
	if (event->is_summed_over_pmus && !overview->inputs.count)
		return (struct event_line){ event->info.name, event->passed_samples };
	return (struct event_line){ event_title(event), event->tally.samples };
}

static void text_after(struct buffer *out, const char *before, const char *text)
{
	buffer_printf(out, "%s", before);
	escape_text(out, text);
}

static void describe_machine(struct buffer *out, const char *board, const struct machine_info *machine)
{
	text_after(out, "Board:    ", board);
	text_after(out, ", ", machine->arch_name);
	text_after(out, ", Linux ", machine->kernel_release);
	buffer_printf(out, ", %u CPU%s\n", machine->cpu_count, plural(machine->cpu_count));
}

void describe_info(struct buffer *out, const struct overview *overview)
{
	const struct machine_info *machine = &overview->machine;
	if (!overview->inputs.count)
		describe_machine(out, machine->hostname, machine);
	vec_for_each(input, &overview->inputs) {
		describe_machine(out, input->board, &input->machine);
		text_after(out, "          from ", input->path);
		buffer_printf(out, ", %" PRIu64 " sample%s\n", input->samples, plural(input->samples));
	}

	struct human_text date = date_text(overview->start_realtime);
	if (*date.text && !overview->inputs.count)
		buffer_printf(out, "Started:  %s\n", date.text);
	buffer_printf(out, "Duration: %s\n", human_duration(overview->duration).text);
	buffer_printf(out, "File:     %s, %s format %u, %s\n", human_size(overview->file.bytes).text,
	              overview->file.format, machine->format_version,
	              overview->file.finished ? "finished" : "cut short or damaged");
	buffer_printf(out, "Samples:  %" PRIu64 ", %" PRIu64 " lost\n", overview->tally.samples,
	              overview_lost_samples(overview));
	vec_for_each(event, &overview->events) {
		if (is_merged_away(overview, *event))
			continue;
		buffer_printf(out, "Event:    ");
		struct event_line line = line_of(overview, *event);
		describe_event(out, line.name, &(*event)->info);
		buffer_printf(out, ", %" PRIu64 " sample%s, --stack %s\n", line.samples, plural(line.samples),
		              stack_modes[(*event)->info.stack_mode]);
	}
	buffer_printf(out, "\n");
	AUTO_BUFFER struct buffer quality = { 0 };
	describe_quality_with_advice(&quality, overview);
	fold_lines(out, buffer_text(&quality));
	buffer_printf(out, "\nModules:\n");
	vec_for_each(module, &overview->modules->list)
		if (is_elf(*module))
			describe_module(out, *module);
}

static void write_events(struct json *json, const struct overview *overview)
{
	json_begin_array(json, "events", JSON_LINES);
	vec_for_each(event, &overview->events) {
		if (is_merged_away(overview, *event))
			continue;
		const struct event_info *info = &(*event)->info;
		json_begin_object(json, NULL, JSON_INLINE);
		struct event_line line = line_of(overview, *event);
		json_string(json, "name", line.name);
		json_uint(json, "samples", line.samples);
		json_uint(json, "frequency_asked", info->frequency_asked);
		json_uint(json, "frequency", info->frequency);
		json_uint(json, "period", info->period);
		json_string(json, "stack", stack_modes[info->stack_mode]);
		json_uint(json, "stack_size", info->stack_size);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_quality(struct json *json, const struct overview *overview)
{
	json_uint(json, "samples", overview->tally.samples);
	json_uint(json, "lost", overview_lost_samples(overview));
	json_begin_object(json, "losses", JSON_INLINE);
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		json_uint(json, loss_cause_name(cause), overview->lost[cause]);
	json_end_object(json);
	json_uint(json, "throttled", overview->throttled);
	write_stack_ends(json, "stacks", &overview->tally);
}

static void write_inputs(struct json *json, const struct overview *overview)
{
	json_begin_array(json, "inputs", JSON_LINES);
	vec_for_each(input, &overview->inputs) {
		json_begin_object(json, NULL, JSON_INLINE);
		json_string(json, "path", input->path);
		json_string(json, "board", input->board);
		json_string(json, "arch", input->machine.arch_name);
		json_string(json, "kernel", input->machine.kernel_release);
		json_seconds(json, "duration", input->duration);
		json_uint(json, "samples", input->samples);
		json_end_object(json);
	}
	json_end_array(json);
}

void describe_info_json(struct buffer *out, const struct overview *overview)
{
	const struct machine_info *machine = &overview->machine;
	struct json json = json_readable(out);
	json_begin_object(&json, NULL, JSON_LINES);
	json_string(&json, "format", overview->file.format);
	json_uint(&json, "format_version", machine->format_version);
	json_string(&json, "arch", machine->arch_name);
	json_string(&json, "hostname", machine->hostname);
	json_string(&json, "kernel", machine->kernel_release);
	json_uint(&json, "cpus", machine->cpu_count);
	json_uint(&json, "bytes", overview->file.bytes);
	json_bool(&json, "finished", overview->file.finished);
	json_seconds(&json, "duration", overview->duration);
	if (overview->inputs.count)
		write_inputs(&json, overview);
	write_events(&json, overview);
	write_quality(&json, overview);
	json_begin_array(&json, "modules", JSON_LINES);
	vec_for_each(module, &overview->modules->list)
		if (is_elf(*module))
			write_module(&json, *module);
	json_end_array(&json);
	json_end_object(&json);
	json_finish(&json);
}
