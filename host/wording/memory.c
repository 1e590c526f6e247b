#include "host/wording/memory.h"

#include <inttypes.h>
#include <math.h>

#include "host/base/escape.h"
#include "host/heap/ledger.h"

#define MOST_PROCESSES 3
#define NOTABLE_GROWTH (4 * MIB)

static const char *const remark_texts[REMARK_COUNT][2] = {
	[REMARK_OWN_ALLOCATOR] = { "has an allocator of its own, so only its mappings are seen",
	                           "--heap=probes sees its malloc" },
	[REMARK_UNWATCHED_CHILDREN] = { "has children that are not recorded",
	                                "If a seccomp filter is the cause, and allows Unix sockets, use --force" },
	[REMARK_NO_LIBRARY] = { "did not load the heap library, so its heap is not recorded",
	                        "It may be static, or run a static program. --heap=probes works for those" },
	[REMARK_NOT_WOKEN] = { "never answered, so its heap is not recorded",
	                       "It allocated nothing, or it cannot reach the agent's Unix socket" },
	[REMARK_HAS_SECCOMP] = { "has a seccomp filter, so its heap is not recorded",
	                         "If the filter allows Unix sockets and memfd_create, use --force" },
};

static void describe_process(struct buffer *out, const struct process_memory *process)
{
	escape_text(out, process->name);
	buffer_printf(out, " (pid %" PRIu32 ")", process->pid);
}

static void describe_remark(struct buffer *out, const char *prefix, const struct memory_use *use,
                            enum heap_remark remark)
{
	size_t count = 0;
	vec_for_each(process, &use->processes) {
		if (!(*process)->remarks[remark] || count++)
			continue;
		buffer_printf(out, "%s", prefix);
		describe_process(out, *process);
		buffer_printf(out, " %s.\n", remark_texts[remark][0]);
	}
	if (count > 1)
		buffer_printf(out, "%s  This also applies to %zu more.\n", prefix, count - 1);
	if (count)
		buffer_printf(out, "%s  %s.\n", prefix, remark_texts[remark][1]);
}

void describe_memory_events(struct buffer *out, const char *prefix, const struct overview *overview)
{
	for (enum heap_remark remark = 0; remark < REMARK_COUNT; remark++)
		describe_remark(out, prefix, &overview->memory, remark);
	size_t victims = 0;
	vec_for_each(process, &overview->memory.processes) {
		if ((*process)->ending < ENDING_OOM_KILLER || victims++ >= MOST_PROCESSES)
			continue;
		buffer_printf(out, "%sThe OOM killer %sended ", prefix,
		              (*process)->ending == ENDING_OOM_KILLER ? "" : "probably ");
		describe_process(out, *process);
		buffer_printf(out, " after %s. What it held then counts as live.\n",
		              human_duration((*process)->end).text);
	}
	if (victims > MOST_PROCESSES)
		buffer_printf(out, "%sIt ended %zu more.\n", prefix, victims - MOST_PROCESSES);
}

struct heap_totals {
	struct heap_amount of[HEAP_MEASURE_COUNT];
};

static struct heap_totals totals_of(const struct heap_ledger *ledger)
{
	struct heap_totals totals = { 0 };
	map_for_each(entry, &ledger->sites) {
		for (enum heap_measure measure = HEAP_LIVE; measure <= HEAP_ALLOCATED; measure++) {
			const struct heap_amount amount = heap_site_amount(entry->value, measure);
			heap_amount_add(&totals.of[measure], &amount);
		}
	}
	return totals;
}

static struct human_text size_text(int64_t bytes)
{
	return human_size((uint64_t)MAX_OF(bytes, 0));
}

static void describe_heap(struct buffer *out, const struct selection *selection)
{
	const struct heap_ledger *ledger = selection->heap;
	const struct heap_totals totals = totals_of(ledger);
	buffer_printf(out, "# Heap: %s live, %s at the peak", size_text(totals.of[HEAP_LIVE].bytes).text,
	              size_text(totals.of[HEAP_PEAK].bytes).text);
	if (!selection->overview->inputs.count)
		buffer_printf(out, " after %s", human_duration(ledger->peak_time).text);
	buffer_printf(out, ", %s allocated in %.0f calls.\n", size_text(totals.of[HEAP_ALLOCATED].bytes).text,
	              totals.of[HEAP_ALLOCATED].count);
	if (ledger->event.info.period > 1)
		buffer_printf(out,
		              "# Estimated from %" PRIu64
		              " sample%s, one for every %s. ± is one standard error.\n",
		              ledger->event.tally.samples, plural(ledger->event.tally.samples),
		              human_size(ledger->event.info.period).text);
	if (ledger->doubted_bytes)
		buffer_printf(out,
		              "# %s is left out of live memory, since records of its end may be missing.\n",
		              human_size(ledger->doubted_bytes).text);
}

static const struct memory_reading *last_reading(const struct process_memory *process)
{
	return &process->readings.items[process->readings.count - 1];
}

static int64_t growth_of(const struct process_memory *process)
{
	const struct memory_reading *first = process->readings.items, *last = last_reading(process);
	return (int64_t)((last->anonymous + last->swapped) - (first->anonymous + first->swapped));
}

static int compare_growth(const void *left, const void *right)
{
	const struct process_memory *a = *(const struct process_memory *const *)left,
				    *b = *(const struct process_memory *const *)right;
	return COMPARE(growth_of(b), growth_of(a)) ?: COMPARE(b->peak_resident, a->peak_resident) ?: COMPARE(a->pid, b->pid);
}

/* An allocator keeps what was freed, so it is the most that the heap held which explains resident memory. */
static int64_t most_held_by(const struct heap_ledger *ledger, const struct process_memory *process)
{
	int64_t bytes = 0;
	vec_for_each(each, &ledger->processes)
		if ((*each)->input == process->input && (*each)->pid == process->pid)
			bytes = MAX_OF(bytes, (*each)->most_bytes);
	return bytes;
}

static void describe_resident(struct buffer *out, const struct selection *selection,
                              const struct process_memory *process)
{
	const struct memory_reading *last = last_reading(process);
	buffer_printf(out, "# Resident in ");
	describe_process(out, process);
	buffer_printf(
		out,
		": %s at first, %s at the end, %s at most.\n#   At the end, %s is anonymous, and %s more is swapped out.\n",
		human_size(process->readings.items[0].resident).text, human_size(last->resident).text,
		human_size(process->peak_resident).text, human_size(last->anonymous).text,
		human_size(last->swapped).text);
	int64_t held = selection->heap ? most_held_by(selection->heap, process) : 0;
	if (selection->heap && growth_of(process) >= (int64_t)NOTABLE_GROWTH && growth_of(process) / 2 > held)
		buffer_printf(
			out,
			"#   That grew by %s, but the heap never held more than %s.\n"
			"#   So look at stacks, fragmentation, and memory that does not come from malloc or mmap.\n",
			size_text(growth_of(process)).text, size_text(held).text);
}

void describe_memory(struct buffer *out, const struct selection *selection)
{
	if (selection->heap)
		describe_heap(out, selection);
	VEC(const struct process_memory *) measured = { 0 };
	vec_for_each(process, &selection->overview->memory.processes)
		if ((*process)->readings.count)
			vec_push(&measured, *process);
	vec_sort(&measured, compare_growth);
	for (size_t i = 0; i < MIN_OF(measured.count, MOST_PROCESSES); i++)
		describe_resident(out, selection, measured.items[i]);
	if (measured.count > MOST_PROCESSES)
		buffer_printf(out, "# %zu more grew less. report --json has them all.\n",
		              measured.count - MOST_PROCESSES);
	vec_free(&measured);
}

static void write_estimate(struct json *json, const char *key, double value, double variance)
{
	json_begin_object(json, key, JSON_INLINE);
	json_fixed(json, "value", value, 0);
	json_fixed(json, "error", sqrt(fmax(variance, 0)), 0);
	json_end_object(json);
}

static void write_heap(struct json *json, const struct heap_ledger *ledger)
{
	const struct heap_totals totals = totals_of(ledger);
	json_begin_object(json, "heap", JSON_LINES);
	json_uint(json, "interval", ledger->event.info.period);
	for (enum heap_measure measure = HEAP_LIVE; measure <= HEAP_ALLOCATED; measure++)
		write_estimate(json, heap_weights[measure].name, (double)totals.of[measure].bytes,
		               totals.of[measure].variance);
	write_estimate(json, "allocations", totals.of[HEAP_ALLOCATED].count,
	               totals.of[HEAP_ALLOCATED].count_variance);
	json_seconds(json, "peak_time", ledger->peak_time);
	json_uint(json, "doubted", ledger->doubted_bytes);
	json_end_object(json);
}

static void write_process(struct json *json, const struct process_memory *process)
{
	static const char *const endings[ENDING_COUNT] = { "other", "exec", "oom-killer",
		                                           "probably-oom-killer" };
	json_begin_object(json, NULL, JSON_INLINE);
	json_uint(json, "pid", process->pid);
	json_string(json, "comm", process->name);
	json_string(json, "ended_by", process->end ? endings[process->ending] : NULL);
	json_begin_array(json, "readings", JSON_HANGING);
	vec_for_each(reading, &process->readings) {
		json_begin_object(json, NULL, JSON_INLINE);
		json_seconds(json, "time", reading->elapsed);
		json_uint(json, "resident", reading->resident);
		json_uint(json, "anonymous", reading->anonymous);
		json_uint(json, "swapped", reading->swapped);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

void write_memory_members(struct json *json, const struct selection *selection)
{
	if (selection->heap)
		write_heap(json, selection->heap);
	if (!selection->overview->memory.processes.count)
		return;
	json_begin_array(json, "memory", JSON_LINES);
	vec_for_each(process, &selection->overview->memory.processes)
		write_process(json, *process);
	json_end_array(json);
}
