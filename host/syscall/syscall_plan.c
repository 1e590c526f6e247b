#include "host/syscall/syscall_plan.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "common/parse.h"
#include "common/syscall_fields.h"
#include "host/probe/name_pattern.h"
#include "host/syscall/names.h"
#include "host/syscall/signatures.h"

#define MAX_FILTER_SIZE 4000 /* The kernel takes a page. Without a filter, the agent drops the others. */

struct choice {
	struct syscall_plan *plan;
	const struct arch *arches[2]; /* Of 64-bit programs and of 32-bit ones; either may be NULL. */
	bool wants_paths;
};

static void keep_number(struct choice *choice, size_t side, uint32_t number, const char *name)
{
	struct syscall_plan *plan = choice->plan;
	bool is_beyond = number >= SYSCALL_TABLE_SIZE - 1;
	size_t count = is_beyond ? MAX_SYSCALL_ARGUMENTS : syscall_register_count(choice->arches[side], name);
	plan->table.data[side * SYSCALL_TABLE_SIZE + MIN_OF(number, SYSCALL_TABLE_SIZE - 1)] = (uint8_t)count;
	buffer_printf(&plan->filter, "%sid==%" PRIu32, plan->filter.size ? "||" : "", number);
	choice->wants_paths |= strchr(syscall_signature(choice->arches[side], name), 'p') != NULL;
}

static bool keep_carrier(struct choice *choice, size_t side, const char *carrier)
{
	vec_for_each(name, kernel_names_of(choice->arches[side])) {
		if (name->kind == NAME_OF_CALL && !strcmp(name->text, carrier)) {
			keep_number(choice, side, name->number, carrier);
			return true;
		}
	}
	return false;
}

/* Returns whether it matched any. */
static bool keep_matches(struct choice *choice, size_t side, const char *pattern,
                         struct suggestions *suggestions)
{
	bool has_any = false;
	vec_for_each(name, kernel_names_of(choice->arches[side])) {
		if (name->kind == NAME_OF_CALL && suggestions)
			suggestions_offer(suggestions, name->text);
		if (name->kind == NAME_OF_ERROR || fnmatch(pattern, name->text, FNM_CASEFOLD))
			continue;
		if (name->kind == NAME_OF_CALL)
			keep_number(choice, side, name->number, name->text);
		else if (!keep_carrier(choice, side,
		                       name->kind == NAME_OF_SOCKET_CALL ? "socketcall" : "ipc"))
			continue;
		buffer_printf(&choice->plan->names, ",%s,", name->text);
		has_any = true;
	}
	return has_any;
}

static bool keep_named(struct choice *choice, const struct arch *kernel, const char *name, struct error *err)
{
	uint64_t number;
	if (!strncmp(name, "syscall_", strlen("syscall_")) &&
	    parse_decimal(name + strlen("syscall_"), &number) && number <= INT32_MAX) {
		for (size_t side = 0; side < ARRAY_LEN(choice->arches); side++)
			keep_number(choice, side, (uint32_t)number, name);
		buffer_printf(&choice->plan->names, ",%s,", name);
		return true;
	}
	struct suggestions suggestions = { .wanted = name };
	bool is_known = false;
	for (size_t side = 0; side < ARRAY_LEN(choice->arches); side++)
		is_known |= keep_matches(choice, side, name,
		                         choice->arches[side] == kernel ? &suggestions : NULL);
	AUTO_BUFFER struct buffer hint = { 0 };
	return is_known || error_usage(err, "%s has no system call '%s'%s", kernel->name, name,
	                               suggestions.count ? suggestions_text(&suggestions, &hint) : "");
}

/*
 * The function that copies a path gives a structure that starts with the copy and the program's pointer. The
 * compiler may have split it, and then callers go straight to its second part.
 */
static void list_kernel_places(struct buffer *places, const struct arch *kernel)
{
	static const char *const functions[] = { "getname_flags.part.0", "getname_flags" };
	for (size_t i = 0; i < ARRAY_LEN(functions); i++) {
		buffer_printf(places, "%s from=+%u($retval) path=", functions[i], kernel->word_size);
		buffer_string(places, "+0(+0($retval)):string");
	}
}

static struct event_request *add_event(struct syscall_plan *plan, enum event_kind kind, const char *name,
                                       const char *tracepoint, struct buffer *filter)
{
	bool has_filter = kind != EVENT_SYSCALL_PATH && plan->names.size && filter->size <= MAX_FILTER_SIZE;
	struct event_request *event = &plan->events[plan->event_count++];
	*event = (struct event_request){ .kind = kind,
		                         .name = name,
		                         .perf_type = PERF_TYPE_TRACEPOINT,
		                         .period = 1,
		                         .tracepoint = tracepoint,
		                         .filter = has_filter ? buffer_text(filter) : NULL };
	return event;
}

static void add_events(struct syscall_plan *plan, const struct event_request *stacks, bool wants_paths)
{
	static const char entry[] = "raw_syscalls:sys_enter";
	/* An exec, or a return from a signal handler, may end with no number. */
	buffer_printf(&plan->exit_filter, "%s||id<0", buffer_text(&plan->filter));
	struct event_request *calls =
		add_event(plan, EVENT_SYSCALL, "syscalls", "raw_syscalls:sys_exit", &plan->exit_filter);
	calls->setup = cursor_over(plan->table.data, plan->table.size);
	calls->host_note = plan->names.data;
	calls->host_note_size = plan->names.size;
	add_event(plan, EVENT_SYSCALL_ENTRY, "syscalls", entry, &plan->filter);
	if (stacks->stack_mode != STACK_NONE) {
		struct event_request *event =
			add_event(plan, EVENT_SYSCALL_STACK, "syscall-stacks", entry, &plan->filter);
		event->stack_mode = calls->stack_mode = stacks->stack_mode;
		event->stack_size = calls->stack_size = stacks->stack_size;
	}
	if (wants_paths)
		add_event(plan, EVENT_SYSCALL_PATH, "syscall-paths", NULL, NULL)->setup =
			cursor_over(plan->kernel_places.data, plan->kernel_places.size);
}

bool syscall_plan_make(struct syscall_plan *plan, const struct arch *kernel, char *const *names,
                       size_t name_count, const struct event_request *stacks, struct error *err)
{
	struct choice choice = { .plan = plan };
	choice.arches[kernel->word_size == 4] = kernel;
	if (kernel->compat_name)
		choice.arches[1] = arch_by_name(kernel->compat_name);
	for (size_t i = 0; i < ARRAY_LEN(choice.arches) * SYSCALL_TABLE_SIZE; i++)
		buffer_uint(&plan->table, name_count ? SYSCALL_IS_UNWANTED : MAX_SYSCALL_ARGUMENTS, 1);
	if (plan->table.failed)
		return error_set(err, "out of memory");
	for (size_t i = 0; i < name_count; i++)
		if (!keep_named(&choice, kernel, names[i], err))
			return false;
	if (!name_count) {
		keep_matches(&choice, 0, "*", NULL);
		keep_matches(&choice, 1, "*", NULL);
		buffer_clear(&plan->names);
	}
	list_kernel_places(&plan->kernel_places, kernel);
	add_events(plan, stacks, choice.wants_paths);
	return true;
}

void syscall_plan_free(struct syscall_plan *plan)
{
	buffer_free(&plan->names);
	buffer_free(&plan->table);
	buffer_free(&plan->filter);
	buffer_free(&plan->exit_filter);
	buffer_free(&plan->kernel_places);
}
