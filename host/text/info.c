#include "host/text/info.h"

#include <inttypes.h>
#include <time.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/text/cells.h"
#include "host/text/module_files.h"
#include "host/text/quality.h"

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

	time_t seconds = (time_t)(overview->start_realtime / NS_PER_S);
	struct tm local;
	char date[64];
	if (seconds && !overview->inputs.count && localtime_r(&seconds, &local) &&
	    strftime(date, sizeof(date), "%F %T %Z", &local))
		buffer_printf(out, "Started:  %s\n", date);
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
		describe_event(out, &(*event)->info);
		buffer_printf(out, ", %" PRIu64 " sample%s, --stack %s\n", (*event)->tally.samples,
		              plural((*event)->tally.samples), stack_modes[(*event)->info.stack_mode]);
	}
	buffer_printf(out, "\n");
	describe_quality(out, "", overview, &overview->tally);
	buffer_printf(out, "\nModules:\n");
	vec_for_each(module, &overview->modules->list)
		if (is_elf(*module))
			describe_module(out, *module);
}

static void json_events(struct buffer *out, const struct overview *overview)
{
	const char *separator = "";
	buffer_printf(out, "  \"events\": [");
	vec_for_each(event, &overview->events) {
		if (is_merged_away(overview, *event))
			continue;
		const struct event_info *info = &(*event)->info;
		buffer_printf(out, "%s", separator);
		json_after(out, "\n    {\"name\": ", info->name);
		buffer_printf(out,
		              ", \"samples\": %" PRIu64 ", \"frequency_asked\": %" PRIu64
		              ", \"frequency\": %" PRIu64 ", \"period\": %" PRIu64
		              ", \"stack\": \"%s\", \"stack_size\": %u}",
		              (*event)->tally.samples, info->frequency_asked, info->frequency, info->period,
		              stack_modes[info->stack_mode], info->stack_size);
		separator = ",";
	}
	buffer_printf(out, "\n  ],\n");
}

static void json_quality(struct buffer *out, const struct overview *overview)
{
	buffer_printf(out, "  \"samples\": %" PRIu64 ",\n  \"lost\": %" PRIu64 ",\n  \"losses\": {",
	              overview->tally.samples, overview_lost_samples(overview));
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		buffer_printf(out, "%s\"%s\": %" PRIu64, cause ? ", " : "", loss_cause_name(cause),
		              overview->lost[cause]);
	buffer_printf(out, "},\n  \"throttled\": %" PRIu64 ",\n  \"stacks\": ", overview->throttled);
	describe_stacks_json(out, &overview->tally);
	buffer_printf(out, ",\n");
}

static void json_inputs(struct buffer *out, const struct overview *overview)
{
	vec_for_each(input, &overview->inputs) {
		buffer_printf(out, input == overview->inputs.items ? "  \"inputs\": [" : ",");
		json_after(out, "\n    {\"path\": ", input->path);
		json_after(out, ", \"board\": ", input->board);
		json_after(out, ", \"arch\": ", input->machine.arch_name);
		json_after(out, ", \"kernel\": ", input->machine.kernel_release);
		buffer_printf(out, ", \"duration\": %s, \"samples\": %" PRIu64 "}",
		              seconds_text(input->duration).text, input->samples);
	}
	if (overview->inputs.count)
		buffer_printf(out, "\n  ],\n");
}

void describe_info_json(struct buffer *out, const struct overview *overview)
{
	const struct machine_info *machine = &overview->machine;
	buffer_printf(out, "{\n  \"format\": \"%s\",\n  \"format_version\": %u", overview->file.format,
	              machine->format_version);
	json_after(out, ",\n  \"arch\": ", machine->arch_name);
	json_after(out, ",\n  \"hostname\": ", machine->hostname);
	json_after(out, ",\n  \"kernel\": ", machine->kernel_release);
	buffer_printf(out, ",\n  \"cpus\": %u,\n  \"bytes\": %" PRIu64 ",\n  \"finished\": %s,\n",
	              machine->cpu_count, overview->file.bytes, json_bool(overview->file.finished));
	buffer_printf(out, "  \"duration\": %s,\n", seconds_text(overview->duration).text);
	json_inputs(out, overview);
	json_events(out, overview);
	json_quality(out, overview);
	buffer_printf(out, "  \"modules\": [");
	const char *separator = "";
	vec_for_each(module, &overview->modules->list) {
		if (!is_elf(*module))
			continue;
		buffer_printf(out, "%s", separator);
		describe_module_json(out, *module);
		separator = ",";
	}
	buffer_printf(out, "\n  ]\n}\n");
}
