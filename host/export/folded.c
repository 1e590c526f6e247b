#include "host/export/folded.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/escape.h"

struct folded_line {
	const char *stack;
	uint64_t count;
};

static void fold(struct buffer *out, const struct stack_node *stack)
{
	VEC(const struct function *) functions = { 0 };
	for (const struct stack_node *node = stack; node->caller; node = node->caller)
		vec_push(&functions, node->location->function);
	escape_folded(out, stack->origin->comm);
	if (cut_reason(stack->origin->end))
		buffer_printf(out, ";[cut: %s]", cut_reason(stack->origin->end));
	for (size_t i = functions.count; i-- > 0;) {
		buffer_bytes(out, ";", 1);
		escape_folded(out, functions.items[i]->name);
		if (functions.items[i]->is_kernel)
			buffer_printf(out, "_[k]");
	}
	vec_free(&functions);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(((const struct folded_line *)left)->stack, ((const struct folded_line *)right)->stack);
}

void export_folded(FILE *out, const struct selection *selection)
{
	const struct weight *weight = selection->weight;
	struct interner texts = { 0 };
	struct map by_text = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	vec_for_each(stack, &selection->profile->stacks) {
		if ((*stack)->origin->event != selection->event)
			continue;
		buffer_clear(&text);
		fold(&text, *stack);
		const char *folded = intern(&texts, buffer_text(&text));
		struct folded_line *line = map_get_or_new(&by_text, key_of(folded), 0, sizeof(*line));
		line->stack = folded;
		line->count += stack_weight(*stack, weight);
	}
	VEC(struct folded_line) lines = { 0 };
	map_for_each(entry, &by_text) {
		struct folded_line line = *(const struct folded_line *)entry->value;
		if (weight->folded_unit)
			line.count = (line.count + weight->folded_unit / 2) / weight->folded_unit;
		if (line.count || !weight->folded_unit)
			vec_push(&lines, line);
	}
	vec_sort(&lines, compare_lines);
	vec_for_each(line, &lines)
		fprintf(out, "%s %" PRIu64 "\n", line->stack, line->count);
	vec_free(&lines);
	map_free_with_values(&by_text);
	interner_free(&texts);
}
