#include "host/history/syscall_sums.h"

#include <string.h>

#include "host/syscall/syscall.h"

static void add_to(struct syscall_sum *sum, const struct syscall *call)
{
	sum->count += call->has_result;
	sum->unfinished += !call->has_result;
	sum->errors += syscall_error(call) != 0;
	sum->ns += call->duration;
	sum->longest = MAX_OF(sum->longest, call->duration);
}

static void add_to_part(struct syscall_sums *sums, syscall_sum_list *list, struct syscall_sum key,
                        const struct syscall *call)
{
	struct syscall_sum *sum = map_get_or_new(&sums->parts, key_of(list),
	                                         key_of(key.name) | key_of(key.stack), sizeof(*sum));
	if (!sum->name && !sum->stack) {
		*sum = key;
		vec_push(list, sum);
	}
	add_to(sum, call);
}

static struct syscall_row *row_of(struct syscall_sums *sums, const char *name)
{
	name = intern(&sums->texts, name);
	struct syscall_row *row = map_get_or_new(&sums->by_name, key_of(name), 0, sizeof(*row));
	if (!row->all.name)
		vec_push(&sums->rows, row);
	row->all.name = name;
	return row;
}

/* Stacks that differ only in where each function made its call are one. */
static const struct shared_stack *first_alike(struct syscall_sums *sums, const struct shared_stack *stack)
{
	const struct shared_stack *first = map_get(&sums->firsts, key_of(stack), 0);
	if (first)
		return first;
	const struct shared_stack *node = stack;
	uint32_t path = 0;
	for (; node->caller; node = node->caller)
		path = map_number(&sums->paths_of_calls, path, key_of(node->frame.location->function));
	first = map_get(&sums->firsts, key_of(node), path) ?: stack;
	map_put(&sums->firsts, key_of(node), path, (void *)first);
	map_put(&sums->firsts, key_of(stack), 0, (void *)first);
	return first;
}

static bool take_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	(void)err;
	struct syscall_sums *sums = context;
	if (sample->event->info.kind != EVENT_SYSCALL)
		return true;
	struct syscall call = syscall_read(sums->arch, sample->raw);
	if (!strcmp(call.name, "exit") || !strcmp(call.name, "exit_group")) /* They never return. */
		return true;
	struct syscall_row *row = row_of(sums, call.name);
	add_to(&sums->all, &call);
	add_to(&row->all, &call);
	if (syscall_error(&call)) {
		AUTO_BUFFER struct buffer error = { 0 };
		syscall_describe_error(&error, &call);
		add_to_part(sums, &row->errors,
		            (struct syscall_sum){ .name = intern(&sums->texts, buffer_text(&error)) }, &call);
	}
	for (size_t i = 0; i < call.argument_count; i++)
		if (call.paths[i] && *call.paths[i])
			add_to_part(sums, &row->paths,
			            (struct syscall_sum){ .name = intern(&sums->texts, call.paths[i]) },
			            &call);
	if (sample->frame_count > 1) {
		struct resolved_sample callers = *sample;
		callers.frames++;
		callers.frame_count--;
		add_to_part(sums, &row->callers,
		            (struct syscall_sum){
				    .stack = first_alike(sums, history_stack_of(&sums->stacks, &callers)) },
		            &call);
	}
	return true;
}

static void begin_input(void *context, const struct overview *overview)
{
	((struct syscall_sums *)context)->arch = overview->machine.arch;
}

static bool take_event(void *context, const struct event *event, struct error *err)
{
	(void)err;
	((struct syscall_sums *)context)->were_recorded |= event->info.kind == EVENT_SYSCALL;
	return true;
}

struct consumer syscall_sums_consumer(struct syscall_sums *sums)
{
	return (struct consumer){
		.context = sums, .begin = begin_input, .event = take_event, .sample = take_sample
	};
}

static int compare_by_time(const void *left, const void *right)
{
	const struct syscall_sum *a = *(struct syscall_sum *const *)left,
				 *b = *(struct syscall_sum *const *)right;
	return COMPARE(b->ns, a->ns) ?: COMPARE(b->count, a->count) ?: strcmp(a->name ?: "", b->name ?: "");
}

static int compare_by_count(const void *left, const void *right)
{
	const struct syscall_sum *a = *(struct syscall_sum *const *)left,
				 *b = *(struct syscall_sum *const *)right;
	return COMPARE(b->count, a->count) ?: compare_by_time(left, right);
}

static int compare_rows(const void *left, const void *right)
{
	const struct syscall_sum *a = &(*(struct syscall_row *const *)left)->all,
				 *b = &(*(struct syscall_row *const *)right)->all;
	return compare_by_time(&a, &b);
}

void syscall_sums_sort(struct syscall_sums *sums)
{
	vec_sort(&sums->rows, compare_rows);
	vec_for_each(row, &sums->rows) {
		vec_sort(&(*row)->errors, compare_by_count);
		vec_sort(&(*row)->paths, compare_by_count);
		vec_sort(&(*row)->callers, compare_by_time);
	}
}

void syscall_sums_free(struct syscall_sums *sums)
{
	vec_for_each(row, &sums->rows) {
		vec_free(&(*row)->errors);
		vec_free(&(*row)->paths);
		vec_free(&(*row)->callers);
	}
	vec_free(&sums->rows);
	map_free_with_values(&sums->by_name);
	map_free_with_values(&sums->parts);
	map_free(&sums->firsts);
	map_free(&sums->paths_of_calls);
	interner_free(&sums->texts);
	history_free(&sums->stacks);
}
