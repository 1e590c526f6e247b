#include "host/profile/call_tree.h"

#include <string.h>

struct branch {
	struct tree_row row;
	VEC(struct branch *) children;
};

struct builder {
	struct call_tree *tree;
	const struct selection *selection;
	struct branch root;
	struct map branches; /* By parent, and function or name. */

	/* The stack that is being added, and how far it has come. */
	const struct stack_node *stack;
	struct branch *at;
	bool is_self;
};

static void step(struct builder *builder, const char *kind, const char *name, const struct function *function)
{
	struct branch *child = map_get_or_new(&builder->branches, key_of(builder->at),
	                                      function ? key_of(function) : key_of(name), sizeof(*child));
	if (!child->row.kind) {
		child->row = (struct tree_row){ .kind = kind, .name = name, .function = function };
		vec_push(&builder->at->children, child);
	}
	weights_add(&child->row.weights, builder->stack, builder->is_self, builder->selection->weight);
	builder->at = child;
}

static void step_to_function(struct builder *builder, const struct function *function)
{
	step(builder, "function", function->name, function);
}

static void step_to_cut(struct builder *builder)
{
	const char *reason = cut_reason(builder->stack->origin->end);
	if (!reason)
		return;
	AUTO_FREE char *name = must_asprintf("[cut: %s]", reason);
	step(builder, "cut", intern(&builder->tree->names, name), NULL);
}

static void step_to_keys(struct builder *builder, const struct sort_keys *keys)
{
	for (size_t i = 0; i < keys->count; i++) {
		AUTO_BUFFER struct buffer text = { 0 };
		key_text(&text, builder->selection, builder->stack, keys->items[i], true);
		step(builder, sort_key_names[keys->items[i]],
		     intern(&builder->tree->names, buffer_text(&text)), NULL);
	}
}

static int compare_lightest_first(const void *left, const void *right)
{
	const struct tree_row *a = &(*(const struct branch *const *)left)->row,
			      *b = &(*(const struct branch *const *)right)->row;
	return COMPARE(a->weights.total, b->weights.total) ?: strcmp(b->name, a->name);
}

/* Without recursion, since a recording decides how deep the tree is. */
static void finish(struct builder *builder, uint64_t min_total, bool keeps_roots)
{
	struct call_tree *tree = builder->tree;
	VEC(struct branch *) waiting = { 0 };
	vec_push(&waiting, &builder->root);
	while (waiting.count) {
		struct branch *branch = waiting.items[--waiting.count];
		bool is_top = branch == &builder->root;
		if (!is_top)
			vec_push(&tree->rows, branch->row);
		vec_sort(&branch->children, compare_lightest_first);
		vec_for_each(child, &branch->children) {
			if (!is_top) {
				(*child)->row.depth = branch->row.depth + 1;
				(*child)->row.parent = tree->rows.count - 1;
			}
			if ((*child)->row.weights.total >= min_total || (is_top && keeps_roots))
				vec_push(&waiting, *child);
		}
	}
	tree->hidden = builder->branches.count - tree->rows.count;
	vec_free(&waiting);
	vec_free(&builder->root.children);
	map_for_each(entry, &builder->branches)
		vec_free(&((struct branch *)entry->value)->children);
	map_free_with_values(&builder->branches);
}

void call_tree_of_callees(struct call_tree *tree, const struct selection *selection,
                          const struct sort_keys *keys, uint64_t min_total)
{
	struct builder builder = { .tree = tree, .selection = selection };
	function_list path = { 0 };
	vec_for_each(stack, &selection->profile->stacks) {
		if ((*stack)->origin->event != selection->event)
			continue;
		builder.stack = *stack;
		builder.at = &builder.root;
		step_to_keys(&builder, keys);
		step_to_cut(&builder);
		for (const struct stack_node *node = *stack; node->caller; node = node->caller)
			vec_push(&path, node->location->function);
		while (path.count)
			step_to_function(&builder, path.items[--path.count]);
		weights_add(&builder.at->row.weights, *stack, true, selection->weight);
	}
	vec_free(&path);
	finish(&builder, min_total, false);
}

static void add_callers(struct builder *builder, const struct function *function,
                        const struct sort_keys *keys)
{
	const struct stack_node *node = builder->stack;
	while (node->caller && node->location->function != function)
		node = node->caller;
	if (!node->caller)
		return;
	builder->at = &builder->root;
	builder->is_self = node == builder->stack;
	for (; node->caller; node = node->caller)
		if (node->location->function != builder->at->row.function)
			step_to_function(builder, node->location->function);
	step_to_cut(builder);
	step_to_keys(builder, keys);
}

void call_tree_of_callers(struct call_tree *tree, const struct selection *selection,
                          const function_list *functions, const struct sort_keys *keys, uint64_t min_total)
{
	struct builder builder = { .tree = tree, .selection = selection };
	vec_for_each(stack, &selection->profile->stacks) {
		if ((*stack)->origin->event != selection->event)
			continue;
		builder.stack = *stack;
		vec_for_each(function, functions)
			add_callers(&builder, *function, keys);
	}
	finish(&builder, min_total, true);
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->rows);
	interner_free(&tree->names);
}
