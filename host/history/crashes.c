#include "host/history/crashes.h"

#include <signal.h>
#include <string.h>

#include "host/history/wait_kind.h"

#define NULL_PAGES (64 * KIB)
#define REACH_OF_A_FRAME (256 * KIB)
#define FRAMES_OF_AN_ABORT 14

static const struct seen_thread *crashed_thread(const struct look *crash)
{
	return crash->threads.items;
}

static int32_t signal_code(const struct look *crash)
{
	return (int32_t)crashed_thread(crash)->facts.of[DUMP_SIGNAL_CODE];
}

bool crash_fault_address(const struct look *crash, uint64_t *address)
{
	*address = crashed_thread(crash)->facts.of[DUMP_SIGNAL_DETAIL];
	return !crash->is_from_signal && (look_signal(crash) == SIGSEGV || look_signal(crash) == SIGBUS) &&
	       signal_code(crash) > 0 && signal_code(crash) != SI_KERNEL;
}

static bool was_sent_by_another(const struct look *crash)
{
	uint64_t sender = crashed_thread(crash)->facts.of[DUMP_SIGNAL_DETAIL];
	bool is_own = !sender || sender == crash->pid;
	vec_for_each(thread, &crash->threads)
		is_own |= thread->facts.of[DUMP_INNER_TID] == sender;
	return signal_code(crash) <= 0 && !is_own;
}

/* Only the frames between the signal and the program's own code count. */
static enum crash_cause cause_of_abort(const struct shared_stack *stack)
{
	static const struct {
		const char *name;
		enum crash_cause cause;
	} signs[] = { { "__cxa_throw", CRASH_EXCEPTION },   { "__cxa_rethrow", CRASH_EXCEPTION },
		      { "__assert_fail", CRASH_ASSERTION }, { "__stack_chk_fail", CRASH_STACK_PROTECTOR },
		      { "__chk_fail", CRASH_BUFFER_CHECK }, { "malloc_printerr", CRASH_HEAP_CHECK },
		      { "free", CRASH_HEAP_CHECK },         { "malloc", CRASH_HEAP_CHECK },
		      { "realloc", CRASH_HEAP_CHECK },      { "__assert_fail_base", CRASH_ASSERTION } };
	const struct shared_stack *own = own_frame(stack);
	bool is_static = own == user_frame(stack);
	for (size_t depth = 0; stack->caller && depth < FRAMES_OF_AN_ABORT && (is_static || stack != own);
	     depth++, stack = stack->caller)
		for (size_t i = 0; i < ARRAY_LEN(signs); i++)
			if (!strcmp(stack->frame.location->function->name, signs[i].name) &&
			    (!is_static || strchr(signs[i].name, '_')))
				return signs[i].cause;
	return CRASH_ABORT;
}

static bool has_overflowed(const struct look *crash, uint64_t address)
{
	const struct seen_thread *thread = crashed_thread(crash);
	uint64_t sp = crash->arch ? thread->registers.values[crash->arch->registers->sp] : 0,
		 bottom = thread->facts.of[DUMP_STACK_BOTTOM];
	return sp && address + REACH_OF_A_FRAME - sp < 2 * REACH_OF_A_FRAME &&
	       (!bottom ||
	        (address < bottom && (sp < bottom || sp - address < 4 * KIB || sp - bottom < 4 * KIB)));
}

static enum crash_cause cause_of_fault(const struct look *crash)
{
	const struct shared_stack *stack = user_frame(crashed_thread(crash)->stack);
	uint64_t address;
	if (!crash_fault_address(crash, &address))
		return signal_code(crash) == SI_KERNEL ? CRASH_NO_ADDRESS : CRASH_OTHER;
	bool is_outside_code = stack->caller && !stack->frame.location->module &&
	                       !stack->frame.location->function->has_symbol;
	if (is_outside_code && !stack->caller->caller)
		return CRASH_BAD_JUMP;
	if (is_outside_code)
		return stack->frame.address ? CRASH_BAD_CALL : CRASH_NULL_CALL;
	if (look_signal(crash) == SIGBUS)
		return signal_code(crash) == BUS_ADRALN   ? CRASH_MISALIGNED
		       : signal_code(crash) == BUS_ADRERR ? CRASH_MAPPED_FILE
		                                          : CRASH_OTHER;
	if (address < NULL_PAGES)
		return CRASH_NULL_POINTER;
	if (has_overflowed(crash, address))
		return CRASH_STACK_OVERFLOW;
	return signal_code(crash) == SEGV_MAPERR ? CRASH_BAD_POINTER : CRASH_FORBIDDEN_ACCESS;
}

enum crash_cause crash_cause_of(const struct look *crash)
{
	if (thread_has(crashed_thread(crash), DUMP_HAD_NO_ROOM))
		return CRASH_OTHER;
	if (was_sent_by_another(crash))
		return CRASH_SENT;
	bool is_by_cpu = signal_code(crash) > 0;
	switch (look_signal(crash)) {
	case SIGSEGV:
	case SIGBUS:
		return cause_of_fault(crash);
	case SIGABRT:
		return cause_of_abort(crashed_thread(crash)->stack);
	case SIGFPE:
		return signal_code(crash) == FPE_INTDIV ? CRASH_DIVISION : CRASH_OTHER;
	case SIGILL:
		return is_by_cpu ? CRASH_INSTRUCTION : CRASH_OTHER;
	case SIGTRAP:
		return is_by_cpu ? CRASH_TRAP : CRASH_OTHER;
	case SIGSYS:
		return is_by_cpu ? CRASH_SECCOMP : CRASH_OTHER;
	default:
		return CRASH_OTHER;
	}
}

/* An overflow strikes anywhere in a recursion, so the least name among its outer frames stands for it. */
static const char *recursing_function(const struct shared_stack *stack)
{
	size_t depth = 0;
	for (const struct shared_stack *node = stack; node->caller; node = node->caller)
		depth++;
	const char *least = NULL;
	for (size_t i = 0; stack->caller; i++, stack = stack->caller)
		if (i >= depth / 2 && (!least || strcmp(stack->frame.location->function->name, least) < 0))
			least = stack->frame.location->function->name;
	return least ?: "";
}

/* Within one build of a file the instruction must be the same; across builds, the function. */
static bool have_same_frames(const struct shared_stack *a, const struct shared_stack *b)
{
	for (; a->caller && b->caller; a = a->caller, b = b->caller) {
		const struct location *left = a->frame.location, *right = b->frame.location;
		if (strcmp(left->function->name, right->function->name) != 0 ||
		    (left->module && left->module == right->module && left->offset != right->offset))
			return false;
	}
	return !a->caller && !b->caller;
}

static bool are_the_same(const struct look *a, const struct look *b)
{
	const struct module *left = a->program, *right = b->program;
	bool is_same_program = left && right ? !strcmp(left->path, right->path) : !strcmp(a->name, b->name);
	const struct shared_stack *its = crashed_thread(a)->stack, *other = crashed_thread(b)->stack;
	if (look_signal(a) != look_signal(b) || !is_same_program)
		return false;
	if (crash_cause_of(a) == CRASH_STACK_OVERFLOW && crash_cause_of(b) == CRASH_STACK_OVERFLOW)
		return !strcmp(recursing_function(its), recursing_function(other));
	return have_same_frames(its, other);
}

static bool belongs_to(const struct crash_group *group, const struct look *crash)
{
	vec_for_each(build, &group->builds)
		if (!are_the_same(build->example, crash))
			return false;
	return true;
}

static void add_to(struct crash_group *group, const struct look *crash)
{
	const struct thread_facts *facts = &crashed_thread(crash)->facts;
	group->count += crash->count;
	group->first_time = MIN_OF(group->first_time, facts->first_time);
	if (facts->last_time >= group->last_time) {
		group->last_time = facts->last_time;
		group->latest = crash;
	}
	vec_for_each(build, &group->builds) {
		if (build->program == crash->program) {
			build->count += crash->count;
			return;
		}
	}
	vec_push(&group->builds, (struct crashed_build){ crash->program, crash, crash->count });
}

static int compare_groups(const void *left, const void *right)
{
	const struct crash_group *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: COMPARE(a->builds.items[0].example, b->builds.items[0].example);
}

crash_group_list crashes_group(const struct looks *looks)
{
	crash_group_list groups = { 0 };
	vec_for_each(look, &looks->list) {
		if (!look_signal(look) && !thread_has(crashed_thread(look), DUMP_HAD_NO_ROOM))
			continue;
		size_t index = 0;
		while (index < groups.count && !belongs_to(&groups.items[index], look))
			index++;
		if (index == groups.count)
			vec_push(&groups, (struct crash_group){ .first_time = UINT64_MAX });
		add_to(&groups.items[index], look);
	}
	vec_sort(&groups, compare_groups);
	return groups;
}

void crash_groups_free(crash_group_list *groups)
{
	vec_for_each(group, groups)
		vec_free(&group->builds);
	vec_free(groups);
}
