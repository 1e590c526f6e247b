#include "host/unwind/go_walk.h"

#include <fnmatch.h>
#include <string.h>

#include "host/unwind/rule.h"

#define COLLECTOR "runtime.gcBgMarkWorker"

/* The return addresses, innermost first, on the stack of a collector's goroutine while it marks. */
struct collector_stack {
	size_t count; /* 0 if the code does not show them. */
	uint64_t addresses[3];
};

struct step go_step(struct walk *walk)
{
	const struct code_site *site = walk->site;
	struct step step = { .result = STEP_NO_RULE };
	if (site->rule)
		step = rule_apply(site->rule, walk->stack, &walk->state);
	if (site->go_role == GO_SIGNAL_HANDLER ||
	    (site->go_role == GO_STACK_SWITCH && step.result != STEP_OK))
		walk->left_go_stack = true;
	/* Go code preserves no register. Only assembly can have a caller that would need one. */
	for (unsigned reg = 0; site->go_role != GO_COMPILED && reg < FRAME_REGISTERS; reg++)
		if (reg != (unsigned)walk->sp)
			frame_set_register(&walk->state, reg,
			                   (struct frame_value){ .status = STACK_READ_ABSENT });
	return step;
}

static bool is_in(const struct user_frame *frame, const char *pattern)
{
	struct code_place place;
	struct go_function function;
	return frame->module && frame->module->go_table &&
	       image_code_at(frame->module->binary, frame->file_offset, &place) &&
	       go_function_at(frame->module->go_table, place.address, &function) &&
	       !fnmatch(pattern, function.name, 0);
}

/* The return address of the function's call of `callee`; 0 unless it has exactly one. */
static uint64_t only_call(const struct code *code, const struct go_table *table,
                          const struct go_function *caller, const char *callee)
{
	uint64_t found = 0;
	for (uint64_t address = caller->entry; address < caller->end;) {
		struct instruction instruction = code_decode(code, address);
		struct go_function target;
		address += instruction.length ?: 1;
		if (instruction.flow != FLOW_CALL || !go_function_at(table, instruction.target, &target) ||
		    strcmp(target.name, callee) != 0)
			continue;
		if (found)
			return 0;
		found = address;
	}
	return found;
}

/* A goroutine starts as if goexit's first instruction had called it. */
static struct collector_stack find_collector_stack(const struct arch *arch, const struct code_site *site)
{
	const struct go_table *table = site->module->go_table;
	const struct code code = { arch, site->module->binary, site->place, site->notes };
	struct go_function worker, wrapper, root;
	if (!go_function_named(table, COLLECTOR, &worker) ||
	    !go_function_named(table, "runtime.goexit", &root))
		return (struct collector_stack){ 0 };
	struct collector_stack stack = { 1, { only_call(&code, table, &worker, "runtime.systemstack") } };
	/* Where the worker takes an argument, a wrapper passes it. Only runtimes that lack mstart0 need none.
	 */
	if (go_function_named(table, "runtime.gcBgMarkStartWorkers.gowrap1", &wrapper))
		stack.addresses[stack.count++] = only_call(&code, table, &wrapper, COLLECTOR);
	else if (worker.argument_size && go_function_named(table, "runtime.mstart0", &wrapper))
		return (struct collector_stack){ 0 };
	stack.addresses[stack.count++] = root.entry + code_decode(&code, root.entry).length;
	for (size_t i = 0; i < stack.count; i++)
		if (!stack.addresses[i])
			return (struct collector_stack){ 0 };
	return stack;
}

/* The collector's workers do all their marking in one call of systemstack, so the code gives its callers. */
static bool add_collector_frames(struct walk *walk, struct user_stack *out)
{
	const struct code_site *site = walk->site;
	struct map *known = &walk->engine->sites.go_collectors;
	struct collector_stack *stack = map_get(known, key_of(site->module), 0);
	if (!stack) {
		stack = map_get_or_new(known, key_of(site->module), 0, sizeof(*stack));
		*stack = find_collector_stack(walk->arch, site);
	}
	const struct user_frame last = out->frames.items[out->frames.count - 1];
	for (size_t i = 0; i < stack->count; i++) {
		uint64_t distance = stack->addresses[i] - (site->place.address + 1);
		vec_push(&out->frames, (struct user_frame){ .address = last.address + distance,
		                                            .module = last.module,
		                                            .file_offset = last.file_offset + distance,
		                                            .is_return_address = true });
	}
	return stack->count;
}

/* A goroutine is preempted through morestack. Once the scheduler runs, that goroutine is no caller of it. */
static bool runs_scheduler(const struct user_stack *stack)
{
	vec_for_each(frame, &stack->frames)
		if (is_in(frame, "runtime.schedule"))
			return true;
	return false;
}

void go_end_walk(struct walk *walk, struct user_stack *out)
{
	if (out->end < FIRST_CUT || out->end == CUT_NO_FILE)
		return;
	out->end = CUT_SYSTEM_STACK;
	if (out->frames.count < 2 || !walk->site || walk->site->go_role != GO_STACK_SWITCH)
		return;
	const struct user_frame *last = &out->frames.items[out->frames.count - 1];
	if (is_in(last, "runtime.morestack") && runs_scheduler(out))
		out->end = STACK_COMPLETE;
	else if (is_in(last, "runtime.systemstack") && is_in(last - 1, COLLECTOR ".func[0-9]") &&
	         add_collector_frames(walk, out))
		out->end = STACK_COMPLETE;
}
