#include "host/page/flame_data.h"

#include <string.h>

#include "host/history/history.h"

#define MAX_EXACT_CELLS 200000
#define MAX_EXACT_STRETCHES 100000
#define MAX_BINS 500
#define NEVER UINT64_MAX

struct label {
	const char *name, *module, *kind;
	const struct location *location; /* One in the function; NULL for a thread or a cut. */
};

/* Nodes are numbered from 1, so that 0 is no caller. */
struct node {
	uint32_t caller;
	uint32_t frame; /* Twice its label's index, plus one if it is inlined. */
	uint32_t place; /* In the source, or 0. */
};

struct page_thread {
	uint32_t pid, tid;
	const char *name, *board;
};

struct time_cell {
	uint32_t node, thread;
	uint64_t time; /* In ns; a multiple of the resolution once the cells are merged. */
	uint64_t samples, weight;
	uint64_t end; /* For a block of the heap, when it was freed; else NEVER. */
	double variance;
};

/* A sample that lasts, and whose weight is its length. */
struct stretch {
	uint32_t node, thread;
	uint64_t start, length;
};

struct collection {
	VEC(struct label) labels;
	VEC(struct node) nodes;
	VEC(struct page_thread) threads;
	VEC(struct time_cell) cells;
	VEC(struct stretch) stretches;
	struct map label_numbers, node_numbers, thread_numbers;
	size_t merged_cells;
	uint64_t resolution, latest;
	struct flame_source *source;
};

static uint32_t callee_of(struct collection *all, uint32_t caller, struct label label, bool is_inlined)
{
	uint32_t label_number = map_number(&all->label_numbers, key_of(label.name), key_of(label.module));
	if (label_number > all->labels.count)
		vec_push(&all->labels, label);
	struct node node = { caller, 2 * (label_number - 1) + is_inlined, 0 };
	if (all->source && label.location)
		node.place = flame_source_place(all->source, label.location);
	uint32_t number =
		map_number(&all->node_numbers, node.caller, (uint64_t)node.place << 32 | node.frame);
	if (number > all->nodes.count)
		vec_push(&all->nodes, node);
	return number;
}

static uint32_t stack_of(struct collection *all, const struct resolved_sample *sample)
{
	uint32_t node = callee_of(all, 0, (struct label){ sample->comm, "", "thread", NULL }, false);
	if (cut_reason(sample->end))
		node = callee_of(all, node, (struct label){ cut_reason(sample->end), "", "cut", NULL },
		                 false);
	for (size_t i = sample->frame_count; i-- > 0;) {
		const struct location *location = sample->frames[i].location;
		const struct function *function = location->function;
		struct label label = { function->name, function->file,
			               function->is_kernel ? "kernel" : "user", location };
		if (sample->is_off_cpu && !strcmp(function->file, STAND_IN_FILE))
			label.kind = "wait";
		node = callee_of(all, node, label, location->inlined_into != NULL);
	}
	return node;
}

static uint32_t thread_of(struct collection *all, const struct resolved_sample *sample)
{
	struct page_thread thread = { sample->raw->pid, sample->raw->tid, sample->comm, sample->board };
	uint32_t number = map_number(&all->thread_numbers, (uint64_t)thread.pid << 32 | thread.tid,
	                             key_of(thread.name));
	if (number > all->threads.count)
		vec_push(&all->threads, thread);
	return number - 1;
}

static int compare_cells(const void *left, const void *right)
{
	const struct time_cell *a = left, *b = right;
	if (a->node != b->node)
		return COMPARE(a->node, b->node);
	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	return COMPARE(a->time, b->time) ?: COMPARE(a->end, b->end);
}

/* Each resolution divides the next, so that no bin is ever split: 1, 5, 10, 50 us and so on. */
static void coarsen(struct collection *all)
{
	uint64_t resolution = NS_PER_US;
	for (unsigned step = 0; all->latest / resolution >= MAX_BINS; step++)
		resolution *= step % 2 ? 2 : 5;
	all->resolution = resolution;
}

static void merge_cells(struct collection *all)
{
	if (all->cells.count > MAX_EXACT_CELLS || all->resolution > NS_PER_US)
		coarsen(all);
	vec_for_each(cell, &all->cells) {
		cell->time -= cell->time % all->resolution;
		cell->end -= cell->end == NEVER ? 0 : cell->end % all->resolution;
	}
	vec_sort(&all->cells, compare_cells);
	size_t kept = 0;
	vec_for_each(cell, &all->cells) {
		if (cell->end <= cell->time) /* No range ends while it is live. */
			continue;
		if (kept && !compare_cells(&all->cells.items[kept - 1], cell)) {
			all->cells.items[kept - 1].samples += cell->samples;
			all->cells.items[kept - 1].weight += cell->weight;
			all->cells.items[kept - 1].variance += cell->variance;
		} else {
			all->cells.items[kept++] = *cell;
		}
	}
	all->cells.count = all->merged_cells = kept;
}

static struct collection *collection_of(struct flame_data *data, const struct event *event,
                                        enum heap_measure measure)
{
	struct collection *all = map_get_or_new(&data->events, key_of(event), measure, sizeof(*all));
	if (!all->resolution)
		all->resolution = NS_PER_US;
	all->source = data->source;
	return all;
}

static void add_cell(struct collection *all, struct time_cell cell)
{
	vec_push(&all->cells, cell);
	if (all->cells.count > 2 * all->merged_cells + MAX_EXACT_CELLS)
		merge_cells(all);
}

static int longest_stretch_first(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;
	return COMPARE(b->length, a->length);
}

static int compare_stretches(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;
	if (a->node != b->node)
		return COMPARE(a->node, b->node);
	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	return COMPARE(a->start, b->start);
}

/* Each bin gets the part of a stretch that lies in it. */
static void bin_short_stretches(struct collection *all)
{
	if (all->stretches.count <= MAX_EXACT_STRETCHES)
		return;
	coarsen(all);
	vec_sort(&all->stretches, longest_stretch_first);
	while (all->stretches.count > MAX_EXACT_STRETCHES) {
		struct stretch stretch = all->stretches.items[--all->stretches.count];
		uint64_t end = stretch.start + stretch.length;
		for (uint64_t time = stretch.start, part; time < end; time += part) {
			part = MIN_OF(end - time, all->resolution - time % all->resolution);
			add_cell(all, (struct time_cell){ stretch.node, stretch.thread, time,
			                                  time == stretch.start, part, .end = NEVER });
		}
	}
}

static void collect(struct collection *all, const struct weight *weight, const struct resolved_sample *sample)
{
	uint32_t node = stack_of(all, sample), thread = thread_of(all, sample);
	all->latest = MAX_OF(all->latest, MAX_OF(sample->elapsed + sample->duration, sample->freed_at));
	if (sample->duration && weight->is_of_spans)
		vec_push(&all->stretches,
		         (struct stretch){ node, thread, sample->elapsed, sample->duration });
	else
		add_cell(all, (struct time_cell){ node, thread, sample->elapsed, 1 + sample->further_samples,
		                                  sample_weight(sample, weight), sample->freed_at ?: NEVER,
		                                  sample->variance });
}

static bool add_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	(void)err;
	struct flame_data *data = context;
	collect(collection_of(data, sample->event->leader, HEAP_NOT_MEASURED), data->weight, sample);
	return true;
}

static void add_heap_sample(void *context, enum heap_measure measure, const struct resolved_sample *sample)
{
	collect(collection_of(context, sample->event, measure), &heap_weights[measure], sample);
}

/* A process's first thread often has no samples of its own, so its name is noted from those of any. */
static bool note_process_name(void *context, const struct resolved_entry *entry, struct error *err)
{
	(void)err;
	struct flame_data *data = context;
	const struct entry *raw = entry->raw;
	if ((raw->kind == ENTRY_SAMPLE || raw->kind == ENTRY_SWITCH) && entry->thread.main_name.comm)
		map_put(&data->process_names, key_of(entry->overview->board),
		        raw->kind == ENTRY_SAMPLE ? raw->sample->pid : raw->change.pid,
		        (void *)entry->thread.main_name.comm);
	return true;
}

struct consumer flame_consumer(struct flame_data *data)
{
	return (struct consumer){ .context = data,
		                  .entry = note_process_name,
		                  .sample = add_sample,
		                  .heap_sample = add_heap_sample,
		                  .wants_names = NAMES_OF_PROCESSES };
}

void flame_data_free(struct flame_data *data)
{
	map_for_each(entry, &data->events) {
		struct collection *all = entry->value;
		vec_free(&all->labels);
		vec_free(&all->nodes);
		vec_free(&all->threads);
		vec_free(&all->cells);
		vec_free(&all->stretches);
		map_free(&all->label_numbers);
		map_free(&all->node_numbers);
		map_free(&all->thread_numbers);
	}
	map_free_with_values(&data->events);
	map_free(&data->process_names);
}

static void write_labels(struct json *json, const struct collection *all, struct flame_naming naming)
{
	json_begin_array(json, "labels", JSON_INLINE);
	vec_for_each(label, &all->labels) {
		const char *name = label->name;
		if (naming.comparison && label->location)
			name = comparison_name(naming.comparison, naming.side, label->location);
		json_strings(json, NULL,
		             (const char *[]){ name, short_file_name(label->module), label->kind, NULL });
	}
	json_end_array(json);
}

static void write_threads(struct json *json, const struct collection *all, const struct map *process_names)
{
	json_begin_array(json, "threads", JSON_INLINE);
	vec_for_each(thread, &all->threads) {
		json_begin_array(json, NULL, JSON_INLINE);
		json_string(json, NULL, thread->name);
		json_uint(json, NULL, thread->pid);
		json_uint(json, NULL, thread->tid);
		json_string(json, NULL,
		            process_names ? map_get(process_names, key_of(thread->board), thread->pid)
		                          : NULL);
		json_string(json, NULL, thread->board);
		json_end_array(json);
	}
	json_end_array(json);
}

static void write_nodes(struct json *json, const struct collection *all)
{
	json_begin_array(json, "nodes", JSON_INLINE);
	for (size_t i = 0; i < all->nodes.count; i++) {
		json_uint(json, NULL, i + 1 - all->nodes.items[i].caller);
		json_uint(json, NULL, all->nodes.items[i].frame);
	}
	json_end_array(json);
	if (!all->source)
		return;
	json_begin_array(json, "places", JSON_INLINE);
	vec_for_each(node, &all->nodes)
		json_uint(json, NULL, node->place);
	json_end_array(json);
}

/* Each node has one array, which starts with its number. `*open` is that of the open array, or 0. */
static void move_to_node(struct json *json, uint32_t *open, uint32_t node)
{
	if (node == *open)
		return;
	if (*open)
		json_end_array(json);
	if (node) {
		json_begin_array(json, NULL, JSON_INLINE);
		json_uint(json, NULL, node);
	}
	*open = node;
}

static void write_stacks(struct json *json, const struct collection *all)
{
	uint32_t open = 0;
	json_begin_array(json, "stacks", JSON_INLINE);
	vec_for_each(cell, &all->cells) {
		move_to_node(json, &open, cell->node);
		json_uint(json, NULL, cell->thread);
		json_uint(json, NULL, cell->time / all->resolution);
		json_uint(json, NULL, cell->samples);
		json_uint(json, NULL, cell->weight);
	}
	move_to_node(json, &open, 0);
	json_end_array(json);
}

static void write_heap_cells(struct json *json, const struct collection *all)
{
	json_new_line(json);
	json_begin_array(json, "estimates", JSON_INLINE);
	vec_for_each(cell, &all->cells) {
		json_uint(json, NULL, cell->end == NEVER ? 0 : cell->end / all->resolution);
		json_significant(json, NULL, cell->variance, 4);
	}
	json_end_array(json);
}

static void write_stretches(struct json *json, struct collection *all)
{
	uint32_t open = 0;
	vec_sort(&all->stretches, compare_stretches);
	json_begin_array(json, "stretches", JSON_INLINE);
	vec_for_each(stretch, &all->stretches) {
		move_to_node(json, &open, stretch->node);
		json_uint(json, NULL, stretch->thread);
		json_uint(json, NULL, stretch->start);
		json_uint(json, NULL, stretch->length);
	}
	move_to_node(json, &open, 0);
	json_end_array(json);
}

void flame_data_json(struct json *json, struct flame_data *data, const struct event *event,
                     enum heap_measure measure, struct flame_naming naming)
{
	struct collection *all = collection_of(data, event, measure);
	bin_short_stretches(all);
	merge_cells(all);
	json_uint(json, "resolution", all->resolution);
	json_new_line(json);
	write_labels(json, all, naming);
	json_new_line(json);
	write_threads(json, all, naming.process_names);
	json_new_line(json);
	write_nodes(json, all);
	json_new_line(json);
	write_stretches(json, all);
	json_new_line(json);
	write_stacks(json, all);
	if (measure)
		write_heap_cells(json, all);
}
