#include "host/heap/ledger.h"

#include <math.h>

#include "host/recording/heap_record.h"

#define TREND_BINS 64
#define LEVEL_BINS 512

struct live_block {
	struct heap_site *site;
	struct heap_amount amount;
	uint64_t time;
};

void heap_amount_add(struct heap_amount *sum, const struct heap_amount *part)
{
	sum->bytes = wrapping_sum(sum->bytes, part->bytes);
	sum->samples += part->samples;
	sum->variance += part->variance;
	sum->count += part->count;
	sum->count_variance += part->count_variance;
}

static struct heap_amount negated(struct heap_amount amount)
{
	return (struct heap_amount){ -amount.bytes, -amount.samples, -amount.variance, -amount.count,
		                     -amount.count_variance };
}

/* A block that had the chance p counts 1/p times, with a variance of (1 - p) times the square of that. */
static struct heap_amount amount_of(const struct allocation *allocation)
{
	double size = (double)allocation->size;
	double count = allocation->interval ? (double)allocation->interval / fmax(size, 1) : 1;
	double count_variance = count * (count - 1);
	int64_t bytes = (int64_t)allocation_weight(allocation);
	return (struct heap_amount){ bytes, 1, size * size * count_variance, count, count_variance };
}

static uint64_t elapsed_at(const struct heap_ledger *ledger, uint64_t time)
{
	return time - MIN_OF(time, ledger->overview->start);
}

static void give(struct heap_ledger *ledger, enum heap_measure measure, const struct heap_site *site,
                 struct resolved_sample sample, uint64_t period)
{
	const struct stack_origin *origin = site->stack->origin;
	if (!sample.frames) {
		ledger->frames.count = 0;
		for (const struct stack_node *node = site->stack; node->caller; node = node->caller)
			vec_push(&ledger->frames, (struct frame){ .location = node->location });
		sample.frames = ledger->frames.items;
		sample.frame_count = ledger->frames.count;
	}
	sample.raw = &(struct sample){ .pid = origin->pid,
		                       .tid = origin->tid,
		                       .cpu = UNKNOWN_CPU,
		                       .time = ledger->overview->start + sample.elapsed,
		                       .period = period };
	sample.event = &ledger->event;
	sample.board = origin->board;
	sample.comm = origin->comm;
	sample.end = origin->end;
	ledger->give(ledger->context, measure, &sample);
}

static void give_amount(struct heap_ledger *ledger, enum heap_measure measure, const struct heap_site *site,
                        struct heap_amount amount, struct resolved_sample sample)
{
	if (amount.bytes <= 0)
		return;
	sample.further_samples = (uint64_t)MAX_OF(amount.samples, 1) - 1;
	sample.variance = fmax(amount.variance, 0);
	give(ledger, measure, site, sample, (uint64_t)amount.bytes);
}

/* A site is brought up to the last peak only when it is about to change, so a new peak costs nothing. */
static void catch_up_with_peak(const struct heap_ledger *ledger, struct heap_site *site)
{
	if (site->peak_number != ledger->peak_number)
		site->at_peak = site->process->has_ended ? (struct heap_amount){ 0 } : site->live;
	site->peak_number = ledger->peak_number;
}

static void change_held(struct heap_ledger *ledger, int64_t bytes, uint64_t time)
{
	ledger->held = wrapping_sum(ledger->held, bytes);
	heap_timeline_add(&ledger->level, LEVEL_BINS, time, bytes);
	if (ledger->held <= ledger->peak)
		return;
	ledger->peak = ledger->held;
	ledger->peak_time = time;
	ledger->peak_number++;
}

static void change_live(struct heap_ledger *ledger, struct heap_site *site, struct heap_amount change,
                        uint64_t time)
{
	struct heap_process *process = site->process;
	catch_up_with_peak(ledger, site);
	heap_amount_add(&site->live, &change);
	if (!site->live.samples)
		site->live = (struct heap_amount){ 0 };
	process->live_bytes = wrapping_sum(process->live_bytes, change.bytes);
	process->most_bytes = MAX_OF(process->most_bytes, process->live_bytes);
	if (ledger->keeps_trends)
		heap_timeline_add(&site->growth, TREND_BINS, time - MIN_OF(time, process->start),
		                  change.bytes);
	change_held(ledger, change.bytes, time);
}

/* `bytes` of it; all, if it has no more. */
static void free_block(struct heap_ledger *ledger, struct heap_process *process, uint64_t number,
                       uint64_t bytes, uint64_t time)
{
	struct live_block *block = map_get(&process->blocks, number, 0);
	if (!block)
		return;
	bool is_whole = bytes >= (uint64_t)block->amount.bytes;
	struct heap_amount part = is_whole ? block->amount : (struct heap_amount){ .bytes = (int64_t)bytes };
	change_live(ledger, block->site, negated(part), time);
	give_amount(ledger, HEAP_LIVE, block->site, part,
	            (struct resolved_sample){ .elapsed = block->time, .freed_at = MAX_OF(time, 1) });
	block->amount.bytes -= part.bytes;
	if (is_whole)
		free(map_remove(&process->blocks, number, 0));
}

/* Returns their bytes. */
static uint64_t drop_blocks(struct heap_ledger *ledger, struct heap_process *process, bool only_mappings,
                            uint64_t time)
{
	VEC(uint64_t) numbers = { 0 };
	int64_t before = process->live_bytes;
	map_for_each(entry, &process->blocks)
		if (!only_mappings || entry->first & BLOCK_IS_MAPPING)
			vec_push(&numbers, entry->first);
	vec_for_each(number, &numbers)
		free_block(ledger, process, *number, UINT64_MAX, time);
	vec_free(&numbers);
	return (uint64_t)before - (uint64_t)process->live_bytes;
}

static struct heap_site *site_of(struct heap_ledger *ledger, const struct resolved_sample *sample)
{
	struct heap_process *process = map_get(&ledger->living, sample->raw->pid, 0);
	if (!process) {
		process = must_calloc(1, sizeof(*process));
		*process = (struct heap_process){ ledger->overview->inputs.count, sample->raw->pid,
			                          .start = sample->elapsed };
		map_put(&ledger->living, process->pid, 0, process);
		vec_push(&ledger->processes, process);
	}
	const struct stack_node *stack = profile_node_of(&ledger->stacks, sample);
	struct heap_site *site =
		map_get_or_new(&ledger->sites, key_of(process), key_of(stack), sizeof(*site));
	if (!site->stack) {
		*site = (struct heap_site){ stack, process, .peak_number = ledger->peak_number };
		vec_push(&process->sites, site);
	}
	return site;
}

static bool take_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	(void)err;
	struct heap_ledger *ledger = context;
	if (sample->event->info.kind != EVENT_HEAP)
		return true;
	const struct allocation allocation = allocation_read(sample->raw);
	const struct heap_amount amount = amount_of(&allocation);
	struct heap_site *site = site_of(ledger, sample);
	tally_add(&ledger->event.tally,
	          (struct stack_ending){ .end = sample->end, .module = sample->outermost_module },
	          ledger->event.info.stack_size);
	heap_amount_add(&site->allocated, &amount);
	site->last_time = sample->elapsed;
	give_amount(ledger, HEAP_ALLOCATED, site, amount, *sample);

	/* Fractions of a call are carried over to the site's next sample. */
	struct resolved_sample counted = *sample;
	uint64_t calls = (uint64_t)fmin(round(site->allocated.count), 0x1p63) - site->counted_calls;
	site->counted_calls += calls;
	counted.variance = amount.count_variance;
	give(ledger, HEAP_ALLOCATIONS, site, counted, calls);

	if (!allocation.block) /* Nobody will tell of its end. */
		return true;
	free_block(ledger, site->process, allocation.block, UINT64_MAX, sample->elapsed);
	struct live_block *block =
		map_get_or_new(&site->process->blocks, allocation.block, 0, sizeof(*block));
	*block = (struct live_block){ site, amount, sample->elapsed };
	change_live(ledger, site, amount, sample->elapsed);
	return true;
}

/* What it has not freed stays live, but no longer adds to the peak. An exec frees all. */
static void end_process(struct heap_ledger *ledger, struct heap_process *process, bool is_exec, uint64_t time)
{
	if (is_exec)
		drop_blocks(ledger, process, false, time);
	vec_for_each(site, &process->sites)
		catch_up_with_peak(ledger, *site);
	change_held(ledger, wrapping_sum(~process->live_bytes, 1), time);
	process->has_ended = true;
	process->end = MAX_OF(time, 1);
	map_remove(&ledger->living, process->pid, 0);
}

static void take_doubt(struct heap_ledger *ledger, uint32_t pid, bool only_mappings, uint64_t time)
{
	map_for_each(entry, &ledger->living)
		if (!pid || entry->first == pid)
			ledger->doubted_bytes += drop_blocks(ledger, entry->value, only_mappings, time);
}

/* With probes, the pipeline tells of each end among the hits, and gives no name. */
static bool is_ahead_of_hits(const struct heap_ledger *ledger, const struct heap_change *change)
{
	return ledger->event.info.perf_config == HEAP_BY_PROBES && *change->name;
}

static bool take_entry(void *context, const struct resolved_entry *resolved, struct error *err)
{
	(void)err;
	struct heap_ledger *ledger = context;
	const struct entry *entry = resolved->raw;
	if (entry->kind != ENTRY_HEAP || entry->time > resolved->overview->range.last)
		return true;
	const struct heap_change *change = &entry->heap;
	struct heap_process *process = map_get(&ledger->living, change->pid, 0);
	uint64_t time = elapsed_at(ledger, entry->time);
	if (change->kind == HEAP_DOUBT)
		take_doubt(ledger, change->pid, change->numbers[0] & BLOCK_IS_MAPPING, time);
	else if (process && change->kind == HEAP_FREE)
		free_block(ledger, process, change->numbers[0], UINT64_MAX, time);
	else if (process && change->kind == HEAP_SHRINK)
		free_block(ledger, process, change->numbers[0], change->numbers[1], time);
	else if (process && change->kind == HEAP_END && !is_ahead_of_hits(ledger, change))
		end_process(ledger, process, change->numbers[0] == ENDING_EXEC, time);
	return true;
}

static bool take_event(void *context, const struct event *event, struct error *err)
{
	(void)err;
	struct heap_ledger *ledger = context;
	if (event->info.kind == EVENT_HEAP && !ledger->event.is_replayed)
		ledger->event = (struct event){ event->info, .leader = &ledger->event, .passes_filter = true,
			                        .is_replayed = true };
	return true;
}

static void begin_input(void *context, const struct overview *overview)
{
	struct heap_ledger *ledger = context;
	ledger->overview = overview;
	ledger->first_of_input = ledger->processes.count;
	ledger->held = ledger->peak = 0;
	heap_timeline_free(&ledger->level);
	map_free(&ledger->living);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct map_entry *a = left, *b = right;
	return COMPARE(((const struct live_block *)a->value)->time,
	               ((const struct live_block *)b->value)->time)
	               ?: COMPARE(a->first, b->first);
}

static void give_live_blocks(struct heap_ledger *ledger, const struct heap_process *process)
{
	VEC(struct map_entry) blocks = { 0 };
	map_for_each(entry, &process->blocks)
		vec_push(&blocks, *entry);
	vec_sort(&blocks, compare_blocks);
	vec_for_each(entry, &blocks) {
		const struct live_block *block = entry->value;
		give_amount(ledger, HEAP_LIVE, block->site, block->amount,
		            (struct resolved_sample){ .elapsed = block->time });
	}
	vec_free(&blocks);
}

void ledger_give_held(struct heap_ledger *ledger, enum heap_measure measure)
{
	for (size_t i = ledger->first_of_input; i < ledger->processes.count; i++) {
		if (measure == HEAP_LIVE) {
			give_live_blocks(ledger, ledger->processes.items[i]);
			continue;
		}
		vec_for_each(site, &ledger->processes.items[i]->sites) {
			catch_up_with_peak(ledger, *site);
			give_amount(ledger, HEAP_PEAK, *site, (*site)->at_peak,
			            (struct resolved_sample){ .elapsed = ledger->peak_time });
		}
	}
}

static bool finish_input(void *context, const struct overview *overview, struct error *err)
{
	(void)err;
	struct heap_ledger *ledger = context;
	map_for_each(entry, &ledger->living)
		((struct heap_process *)entry->value)->end =
			elapsed_at(ledger, MIN_OF(overview->end, overview->range.last));
	ledger_give_held(ledger, HEAP_LIVE);
	ledger_give_held(ledger, HEAP_PEAK);
	return true;
}

struct consumer ledger_consumer(struct heap_ledger *ledger)
{
	return (struct consumer){ .context = ledger,
		                  .begin = begin_input,
		                  .entry = take_entry,
		                  .event = take_event,
		                  .sample = take_sample,
		                  .finish = finish_input };
}

struct heap_amount heap_site_amount(const struct heap_site *site, enum heap_measure measure)
{
	if (measure == HEAP_LIVE)
		return site->live;
	return measure == HEAP_PEAK ? site->at_peak : site->allocated;
}

void ledger_free(struct heap_ledger *ledger)
{
	vec_for_each(process, &ledger->processes) {
		vec_for_each(site, &(*process)->sites)
			heap_timeline_free(&(*site)->growth);
		vec_free(&(*process)->sites);
		map_free_with_values(&(*process)->blocks);
		free(*process);
	}
	vec_free(&ledger->processes);
	map_free(&ledger->living);
	map_free_with_values(&ledger->sites);
	heap_timeline_free(&ledger->level);
	profile_free(&ledger->stacks);
	tally_free(&ledger->event.tally);
	vec_free(&ledger->frames);
}
