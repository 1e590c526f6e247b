/* Nearly all frames are alike, and a loop that knows only them is several times as fast. */
#include "host/unwind/rule.h"
#include "host/unwind/walk.h"

/* The last step, whose registers are not restored yet: the next most often restores them all again. */
struct pending {
	const struct rule *rule; /* Or NULL. */
	uint64_t cfa;
};

static void settle(struct walk *walk, struct pending *pending)
{
	if (!pending->rule)
		return;
	rule_restore_plain(pending->rule, pending->cfa, walk->stack, &walk->state);
	forget_link_register(walk);
	pending->rule = NULL;
}

static bool overwrites(const struct rule *rule, uint64_t cfa, const struct stack_copy *stack,
                       const struct rule *earlier)
{
	return !(earlier->saved & ~rule->saved) && cfa >= stack->start && cfa - stack->start >= rule->depth;
}

/* Return addresses are met from the lowest up, so a sparse copy needs no search. `left` words remain. */
static bool read_upwards(const struct stack_copy *stack, size_t *left, uint64_t address, size_t word_size,
                         uint64_t *value)
{
	if (stack->bytes)
		return stack_copy_read(stack, address, word_size, value) == STACK_READ_OK;
	while (*left && stack->words[*left - 1].address < address)
		--*left;
	if (!*left || stack->words[*left - 1].address != address ||
	    !stack_copy_covers(stack, address, word_size))
		return false;
	*value = stack->words[*left - 1].value;
	return true;
}

static bool has_plain_rule(const struct code_site *site)
{
	return site->rule && site->rule->is_plain && !site->rule->is_root && !site->is_root &&
	       !site->is_signal_frame && site->go_role <= GO_COMPILED && !site->may_be_in_helper &&
	       !site->is_v8_builtin;
}

void take_plain_steps(struct walk *walk, struct user_stack *out)
{
	struct code_site *site = walk->site;
	struct frame_state *state = &walk->state;
	if (!site || !has_plain_rule(site) || state->registers[walk->sp].status != STACK_READ_OK)
		return;
	const struct stack_copy *stack = walk->stack;
	const size_t word_size = walk->arch->word_size;
	const uint64_t width = wrap_to_word(UINT64_MAX, word_size), mode_bits = walk->arch->mode_bits;
	uint64_t sp = state->registers[walk->sp].value;
	size_t words_left = stack->word_count, count = out->frames.count;
	struct pending pending = { 0 };
	vec_reserve(&out->frames, MAX_FRAMES);
	while (has_plain_rule(site) && count < MAX_FRAMES) {
		const struct rule *rule = site->rule;
		struct frame_value base = { .value = sp };
		if (rule->cfa.base != rule->sp) {
			settle(walk, &pending);
			base = frame_register(state, rule->cfa.base, stack, word_size);
		}
		uint64_t cfa = (base.value + (uint64_t)rule->cfa.offset) & width, pc;
		if (base.status != STACK_READ_OK || cfa <= sp ||
		    !read_upwards(stack, &words_left, (cfa + (uint64_t)rule->return_address.offset) & width,
		                  word_size, &pc))
			break;
		pc &= ~walk->auth_mask;
		const struct mapping *mapping = mapping_at(walk, pc);
		if (!mapping || mapping->module->kind == MODULE_UPROBES)
			break;
		uint64_t file_offset = mapping_file_offset(mapping, pc & ~mode_bits);
		struct code_site *caller = site_get(&walk->engine->sites, walk->arch, mapping->module,
		                                    file_offset | (pc & mode_bits), true);
		if (!caller || caller->is_impossible || caller->is_signal_frame || caller->ends_fiber)
			break;

		if (pending.rule && !overwrites(rule, cfa, stack, pending.rule))
			settle(walk, &pending);
		pending = (struct pending){ rule, cfa };
		state->pc = pc;
		sp = cfa;
		site = caller;
		out->frames.items[count++] = (struct user_frame){ .address = pc & ~mode_bits,
			                                          .module = mapping->module,
			                                          .file_offset = file_offset - 1,
			                                          .is_return_address = true,
			                                          .note = &site->note };
	}
	settle(walk, &pending);
	walk->site = site;
	walk->frame = out->frames.items[count - 1];
	out->frames.count = count;
}
