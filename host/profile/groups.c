#include "host/profile/groups.h"

#include <string.h>

#include "host/base/escape.h"
#include "host/probe/name_pattern.h"

const char *const sort_key_names[] = { "board", "comm", "pid", "tid",     "cpu",
	                               "event", "dso",  "sym", "srcline", NULL };

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i] == key)
			return true;
	return false;
}

void weights_add(struct weight_sums *weights, const struct stack_node *stack, bool is_self,
                 const struct weight *weight)
{
	if (is_self) {
		weights->self += stack_weight(stack, weight);
		weights->self_samples += stack->samples;
		weights->self_variance += stack->variance;
	}
	if (weights->last != stack) {
		weights->total += stack_weight(stack, weight);
		weights->total_samples += stack->samples;
		weights->total_variance += stack->variance;
	}
	weights->last = stack;
}

uint64_t selection_weight(const struct selection *selection)
{
	uint64_t whole = 0;
	vec_for_each(stack, &selection->profile->stacks)
		if (is_selected(selection, *stack))
			whole += stack_weight(*stack, selection->weight);
	return whole;
}

double selection_variance(const struct selection *selection)
{
	double variance = 0;
	vec_for_each(stack, &selection->profile->stacks)
		if (is_selected(selection, *stack))
			variance += (*stack)->variance;
	return variance;
}

static const char *file_text(const char *path, bool is_brief)
{
	return is_brief ? short_file_name(path) : path;
}

void key_text(struct buffer *out, const struct selection *selection, const struct stack_node *node,
              enum sort_key key, bool is_brief)
{
	const struct stack_origin *origin = node->origin;
	const struct location *location = node->location;
	if (key == KEY_BOARD)
		buffer_printf(out, "%s", origin->board ?: selection->overview->machine.hostname);
	else if (key == KEY_COMM)
		buffer_printf(out, "%s", origin->comm);
	else if (key == KEY_PID || key == KEY_TID)
		buffer_printf(out, "%u", key == KEY_PID ? origin->pid : origin->tid);
	else if (key == KEY_CPU && origin->cpu == UNKNOWN_CPU)
		buffer_printf(out, "[unknown]");
	else if (key == KEY_CPU)
		buffer_printf(out, "%u", origin->cpu);
	else if (key == KEY_EVENT)
		buffer_printf(out, "%s", event_title(origin->event));
	else if (key == KEY_DSO)
		buffer_printf(out, "%s", file_text(location->function->file, is_brief));
	else if (key == KEY_SYM)
		buffer_printf(out, "%s", location->function->name);
	else if (location->source.file)
		buffer_printf(out, "%s:%u", file_text(location->source.file, is_brief),
		              location->source.line);
	else
		buffer_printf(out, "[no line]");
}

struct grouping {
	const struct selection *selection;
	const struct sort_keys *keys;
	struct interner texts;
	struct map identities; /* Of threads and of frames: by origin or location. */
	struct map groups;     /* By those two identities. */
};

/* Equal for threads, or for frames, that agree in all of their keys. */
static uint64_t identity_of(struct grouping *grouping, const struct stack_node *node, bool of_frame)
{
	const struct sort_keys *keys = grouping->keys;
	uint64_t owner = of_frame ? key_of(node->location) : key_of(node->origin);
	const char *identity = map_get(&grouping->identities, owner, 0);
	if (identity)
		return key_of(identity);
	AUTO_BUFFER struct buffer text = { 0 };
	for (size_t i = 0; i < keys->count; i++) {
		if ((keys->items[i] >= KEY_DSO) != of_frame)
			continue;
		if (keys->items[i] == KEY_SYM && sort_keys_have(keys, KEY_DSO))
			buffer_printf(&text, "%p", (const void *)node->location->function);
		else
			key_text(&text, grouping->selection, node, keys->items[i], false);
		buffer_printf(&text, "/%zu/", text.size); /* No name can then pass for two. */
	}
	identity = intern(&grouping->texts, buffer_text(&text));
	map_put(&grouping->identities, owner, 0, (void *)identity);
	return key_of(identity);
}

static void add_to_group(struct grouping *grouping, uint64_t thread, uint64_t frame,
                         const struct stack_node *stack, const struct stack_node *node)
{
	struct group *group = map_get_or_new(&grouping->groups, thread, frame, sizeof(*group));
	if (!group->example)
		group->example = node;
	weights_add(&group->weights, stack, node == stack, grouping->selection->weight);
}

static void add_stack(struct grouping *grouping, const struct stack_node *stack, bool by_frame)
{
	uint64_t thread = identity_of(grouping, stack, false);
	if (!by_frame) {
		add_to_group(grouping, thread, 0, stack, stack);
		return;
	}
	for (const struct stack_node *node = stack; node->caller; node = node->caller)
		add_to_group(grouping, thread, identity_of(grouping, node, true), stack, node);
}

static int compare_locations(const struct location *a, const struct location *b)
{
	if (!a || !b)
		return COMPARE(!a, !b);
	int order = strcmp(a->function->name, b->function->name);
	if (!order)
		order = strcmp(a->function->file, b->function->file);
	if (!order)
		order = COMPARE(a->offset, b->offset);
	return order;
}

/* Any order that does not follow addresses in memory. */
static int compare_examples(const struct stack_node *a, const struct stack_node *b)
{
	int order = compare_locations(a->location, b->location);
	if (!order)
		order = COMPARE(a->origin->tid, b->origin->tid);
	if (!order)
		order = strcmp(a->origin->comm, b->origin->comm);
	if (!order)
		order = COMPARE(a->origin->cpu, b->origin->cpu)
		                ?: COMPARE(a->origin->event->info.index, b->origin->event->info.index);
	/* A function that is inlined into itself has two lines at one offset. */
	if (!order && a->location)
		order = COMPARE(a->location->source.line, b->location->source.line);
	return order;
}

static int compare_by_self(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	int order = COMPARE(b->weights.self, a->weights.self) ?: COMPARE(b->weights.total, a->weights.total);
	return order ?: compare_examples(a->example, b->example);
}

static int compare_by_total(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	return COMPARE(b->weights.total, a->weights.total) ?: compare_by_self(a, b);
}

group_list profile_groups(const struct selection *selection, const struct sort_keys *keys)
{
	struct grouping grouping = { .selection = selection, .keys = keys };
	bool by_frame = false;
	for (size_t i = 0; i < keys->count; i++)
		by_frame |= keys->items[i] >= KEY_DSO;
	vec_for_each(stack, &selection->profile->stacks)
		if (is_selected(selection, *stack))
			add_stack(&grouping, *stack, by_frame);
	group_list groups = { 0 };
	map_for_each(entry, &grouping.groups)
		vec_push(&groups, *(const struct group *)entry->value);
	map_free_with_values(&grouping.groups);
	map_free(&grouping.identities);
	interner_free(&grouping.texts);
	vec_sort(&groups, compare_by_self);
	return groups;
}

void groups_sort_by_total(group_list *groups)
{
	vec_sort(groups, compare_by_total);
}

/* A name as a report prints it beats every pattern. */
static unsigned match_quality(const struct name_pattern *pattern, const char *name,
                              const struct function *function)
{
	AUTO_BUFFER struct buffer printed = { 0 };
	escape_text(&printed, function->name);
	if (!strcmp(name, function->name) || !strcmp(name, buffer_text(&printed)) ||
	    !strcmp(name, function->mangled))
		return MATCH_EXACT + 1;
	return name_pattern_match(pattern, function->name, NULL);
}

bool profile_find_functions(const struct selection *selection, const char *name, function_list *out,
                            struct error *err)
{
	AUTO_NAME_PATTERN struct name_pattern pattern = name_pattern_make(name);
	struct suggestions suggestions = { .wanted = name };
	group_list groups = profile_groups(selection, &BY_FUNCTION);
	groups_sort_by_total(&groups);
	unsigned best = MATCH_NONE + 1;
	vec_for_each(group, &groups) {
		const struct function *function = group->example->location->function;
		unsigned quality = match_quality(&pattern, name, function);
		if (quality > best) {
			best = quality;
			out->count = 0;
		}
		if (quality == best)
			vec_push(out, function);
		suggestions_offer(&suggestions, function->name);
	}
	vec_free(&groups);
	if (out->count)
		return true;
	AUTO_BUFFER struct buffer text = { 0 };
	const char *hint = ". 'xanalyze report' lists those that have any";
	if (suggestions.count)
		hint = suggestions_text(&suggestions, &text);
	return error_not_found(err, "no sample is in a function '%s'%s", name, hint);
}

void function_list_free(function_list *list)
{
	vec_free(list);
}
