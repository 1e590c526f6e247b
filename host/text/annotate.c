#include "host/text/annotate.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/base/message.h"
#include "host/wording/cells.h"

struct annotated_line {
	struct source_line source;
	bool is_elsewhere; /* Not in the file that defines the function. */
	struct weight_sums weights;
};

struct listing {
	const struct annotation *annotation;
	const struct function *function;
	const struct module *module;
	uint64_t whole;
	struct weight_sums weights, without_line;
	VEC(struct annotated_line) lines; /* By file and line. */
};

static int compare_lines(const void *left, const void *right)
{
	const struct annotated_line *a = left, *b = right;
	int order = COMPARE(a->is_elsewhere, b->is_elsewhere) ?: strcmp(a->source.file, b->source.file);
	return order ?: COMPARE(a->source.line, b->source.line);
}

static struct weight_sums *weights_at(struct listing *listing, struct map *lines, struct interner *files,
                                      struct source_line source)
{
	if (!source.file || !source.line)
		return &listing->without_line;
	struct annotated_line *line =
		map_get_or_new(lines, key_of(intern(files, source.file)), source.line, sizeof(*line));
	line->source = source;
	line->is_elsewhere = strcmp(source.file, listing->function->definition.file ?: "") != 0;
	return &line->weights;
}

static void sum_lines(struct listing *listing)
{
	const struct selection *selection = &listing->annotation->selection;
	struct map lines = { 0 };
	struct interner files = { 0 };
	vec_for_each(stack, &selection->profile->stacks) {
		if ((*stack)->origin->event != selection->event)
			continue;
		for (const struct stack_node *node = *stack; node->caller; node = node->caller) {
			if (node->location->function != listing->function)
				continue;
			listing->module = node->location->module;
			weights_add(&listing->weights, *stack, node == *stack, selection->weight);
			weights_add(weights_at(listing, &lines, &files, node->location->source), *stack,
			            node == *stack, selection->weight);
		}
	}
	map_for_each(entry, &lines)
		vec_push(&listing->lines, *(const struct annotated_line *)entry->value);
	vec_sort(&listing->lines, compare_lines);
	map_free_with_values(&lines);
	interner_free(&files);
}

/* The time is the total, since a wait is always inside something that the line calls. */
static void describe_shares(struct buffer *out, const struct listing *listing,
                            const struct weight_sums *weights)
{
	buffer_printf(out, "%7.2f%% %7.2f%% ", percent_of(weights->self, listing->whole),
	              percent_of(weights->total, listing->whole));
	describe_extent(out, listing->annotation->selection.weight, weights->total, weights->self_samples,
	                weights->total_variance);
}

static void describe_text(struct buffer *out, const struct source_file *file, uint64_t number)
{
	const char *text = file->lines.items[number - 1];
	buffer_printf(out, " %6" PRIu64 "%s", number, *text ? "  " : "");
	escape_text(out, text);
	buffer_printf(out, "\n");
}

static int shares_width(const struct annotation *annotation)
{
	return 18 + extent_width(annotation->selection.weight);
}

/* Lines without samples, from `first` to before `end`. */
static void describe_context(struct buffer *out, const struct annotation *annotation,
                             const struct source_file *file, uint64_t first, uint64_t end)
{
	for (uint64_t number = first; number < end && number <= file->lines.count; number++) {
		buffer_printf(out, "%*s", shares_width(annotation), "");
		describe_text(out, file, number);
	}
}

/* Between two lines that are shown, `previous` being 0 at the start. */
static void describe_gap(struct buffer *out, const struct source_file *file, uint64_t previous, uint64_t next,
                         const struct annotation *annotation)
{
	const uint64_t context = annotation->context;
	uint64_t resume = next > context ? next - context : 1;
	if (previous && resume <= previous + context + 2) {
		resume = previous + 1;
	} else if (previous) {
		describe_context(out, annotation, file, previous + 1, previous + 1 + context);
		buffer_printf(out, "%*s\n", shares_width(annotation) + 7, "...");
	}
	describe_context(out, annotation, file, resume, next);
}

static void describe_lines(struct buffer *out, const struct listing *listing, const struct source_file *file,
                           const struct annotated_line *first, const struct annotated_line *end)
{
	const struct annotation *annotation = listing->annotation;
	uint64_t context = annotation->context, previous = 0;
	uint64_t definition = listing->function->definition.line;
	if (file->path && !first->is_elsewhere && definition && definition < first->source.line) {
		describe_context(out, annotation, file, definition, definition + 1);
		previous = definition;
	}
	for (const struct annotated_line *line = first; line < end; line++) {
		if (file->path)
			describe_gap(out, file, previous, line->source.line, annotation);
		previous = line->source.line;
		describe_shares(out, listing, &line->weights);
		if (previous <= file->lines.count) {
			describe_text(out, file, previous);
			continue;
		}
		buffer_printf(out, " %6u  ", line->source.line);
		escape_text(out, short_file_name(line->source.file));
		buffer_printf(out, ":%u\n", line->source.line);
	}
	describe_context(out, annotation, file, previous + 1, previous + 1 + context);
}

static void describe_file(struct buffer *out, const struct listing *listing,
                          const struct annotated_line *first, const struct annotated_line *end)
{
	AUTO_SOURCE_FILE struct source_file file = { 0 };
	source_file_find(&listing->annotation->search, first->source.file, &file);
	if (file.path && end[-1].source.line > file.lines.count)
		message_warning(
			"%s has %zu lines, but line %u has samples: it is not the source of this build",
			file.path, file.lines.count, end[-1].source.line);
	else if (file.path && source_is_newer_than_build(&file, listing->module))
		message_warning("%s is newer than the build, so its lines may have moved", file.path);
	buffer_printf(out, "# File: ");
	escape_text(out, file.path ?: first->source.file);
	buffer_printf(out, "\n");
	if (!file.path)
		buffer_printf(
			out,
			"# It was not found. Give --source-dir DIR or --source-map OLD=NEW. Looked at:\n%s",
			buffer_text(&file.tried));
	buffer_printf(out, "#   Self    Total ");
	describe_extent_heading(out, listing->annotation->selection.weight);
	buffer_printf(out, "   Line\n");
	describe_lines(out, listing, &file, first, end);
}

bool describe_annotation(struct buffer *out, const struct annotation *annotation,
                         const struct function *function, struct error *err)
{
	struct listing listing = { annotation, function, .whole = selection_weight(&annotation->selection) };
	sum_lines(&listing);
	if (!listing.lines.count && !listing.module)
		return error_set(err, "%s is in %s, for which source lines are not read", function->name,
		                 function->file);
	if (!listing.lines.count)
		return error_set(
			err,
			"%s has no line table for %s. Build it with -g, and give the unstripped file or its debug file with --debug-dir",
			function->file, function->name);
	buffer_printf(out, "#\n# Function: ");
	escape_text(out, function->name);
	buffer_printf(out, ", in ");
	escape_text(out, short_file_name(function->file));
	buffer_printf(out, ": self %.2f%%, total %.2f%%\n", percent_of(listing.weights.self, listing.whole),
	              percent_of(listing.weights.total, listing.whole));
	const struct annotated_line *end = listing.lines.items + listing.lines.count;
	for (const struct annotated_line *first = listing.lines.items, *next = first; first < end;
	     first = next) {
		while (next < end && !strcmp(next->source.file, first->source.file))
			next++;
		describe_file(out, &listing, first, next);
	}
	if (listing.without_line.total_samples) {
		describe_shares(out, &listing, &listing.without_line);
		buffer_printf(out, " %6s  [no line]\n", "-");
	}
	vec_free(&listing.lines);
	return true;
}
