#include "host/unwind/probed_calls.h"

#include "arch/frame_rules.h"

#define MAX_PROBED_DEPTH 64 /* The kernel's limit. */

struct probed_stack {
	struct {
		uint64_t caller_sp, return_address;
	} calls[MAX_PROBED_DEPTH];
	size_t count;
};

/* This also drops those that a longjmp left. */
static void leave_up_to(struct probed_stack *open, uint64_t caller_sp)
{
	while (open && open->count && open->calls[open->count - 1].caller_sp <= caller_sp)
		open->count--;
}

static uint64_t return_address_at_entry(const struct arch *arch, const struct sample *sample,
                                        uint64_t *caller_sp)
{
	int link = arch->frame_rules->link_register;
	uint64_t address = 0;
	*caller_sp = sample->stack.start + (link == NO_DWARF_NUMBER ? arch->word_size : 0);
	if (link == NO_DWARF_NUMBER)
		return stack_copy_read(&sample->stack, sample->stack.start, arch->word_size, &address) ==
		                       STACK_READ_OK
		               ? address
		               : 0;
	unsigned index = register_by_dwarf(arch->registers, (unsigned)link)->perf_index;
	return register_present(&sample->user_regs, index) ? sample->user_regs.values[index] : 0;
}

void probed_calls_enter(struct probed_calls *calls, const struct machine_info *machine,
                        const struct address_space *space, const struct sample *sample)
{
	const struct arch *arch =
		machine->arch && sample->word_size ? arch_of_process(machine->arch, sample->word_size) : NULL;
	if (!arch)
		return;
	uint64_t caller_sp, address = return_address_at_entry(arch, sample, &caller_sp) & ~machine->auth_mask;
	const struct mapping *mapping = address_space_find(space, address);
	if (mapping && mapping->module->kind == MODULE_UPROBES)
		return; /* A tail call from another such function, whose return address stands. */
	struct probed_stack *open = map_get_or_new(&calls->threads, sample->tid, 0, sizeof(*open));
	leave_up_to(open, caller_sp);
	if (open->count < MAX_PROBED_DEPTH)
		open->calls[open->count++] = (typeof(*open->calls)){ caller_sp, address };
}

void probed_calls_return(struct probed_calls *calls, const struct sample *sample)
{
	leave_up_to(map_get(&calls->threads, sample->tid, 0), sample->stack.start);
}

void probed_calls_apply(struct probed_calls *calls, const struct entry *entry)
{
	if (entry->kind == ENTRY_FORK || entry->kind == ENTRY_EXEC)
		leave_up_to(map_get(&calls->threads, entry->task.tid, 0), UINT64_MAX);
	/* A return and the next entry may both be missing. */
	else if (entry->kind == ENTRY_MACHINE || entry->kind == ENTRY_GAP ||
	         (entry->kind == ENTRY_LOSS && loss_is_of_samples(entry->loss.cause)))
		probed_calls_clear(calls);
}

void probed_calls_clear(struct probed_calls *calls)
{
	map_free_with_values(&calls->threads);
}

uint64_t probed_calls_find(const struct probed_calls *calls, uint32_t tid, uint64_t caller_sp)
{
	const struct probed_stack *open = map_get(&calls->threads, tid, 0);
	for (size_t i = 0; open && i < open->count; i++)
		if (open->calls[i].caller_sp == caller_sp)
			return open->calls[i].return_address;
	return 0;
}
