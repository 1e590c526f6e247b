#include "host/resolve/call_probes.h"

#include <assert.h>

#include "arch/frame_rules.h"
#include "arch/probe_rules.h"
#include "host/base/message.h"
#include "host/probe/catalog.h"
#include "host/probe/code_reader.h"
#include "host/probe/exits.h"
#include "host/probe/go_runtime.h"
#include "host/probe/returns.h"
#include "host/probe/safety.h"

/* A function whose exits are known, and how its calls are followed. */
struct followed_function {
	struct probe_site entry;
	struct function_exits exits;
	uint32_t number; /* Unique in the list of probes. */
};

static void followed_function_free(struct followed_function *function)
{
	exits_free(&function->exits);
}

#define AUTO_FOLLOWED __attribute__((cleanup(followed_function_free)))

/* The arguments of --latency are the entry's. */
static bool reads_values_at_exits(const struct resolution *resolution)
{
	const struct probe_spec *spec = resolution->spec;
	return !resolution->is_latency && spec->is_return &&
	       (spec->arguments.count || spec->condition.length);
}

static bool follow_function(const struct resolution *resolution, const struct probe_site *site,
                            struct followed_function *out, struct error *why_not)
{
	*out = (struct followed_function){ .entry = *site, .number = (uint32_t)resolution->probes->count };
	out->entry.is_return = false;
	out->entry.is_entry = true;
	if (!exits_find(resolution->file, site, reads_values_at_exits(resolution), &out->exits, why_not))
		return false;
	site_skip_go_stack_check(resolution->file, &out->entry);
	/* That loop is Go's check of the stack, which is now behind the entry. */
	out->exits.loops_to_entry &= out->entry.address == site->address;
	return true;
}

static bool kernel_return_is_safe(const struct resolution *resolution, const struct probe_site *site,
                                  struct error *why_not)
{
	const struct probing *probing = resolution->probing;
	struct probed_file *file = resolution->file;
	if (!check_file_returns(file, probing->force, why_not) ||
	    !check_return(file, site->address, probing->force, why_not))
		return false;
	const char *hazard = probing->force ? NULL : probing->find_hazard(probing->context, file);
	return !hazard || error_set(why_not, "%s. Use --force if that cannot affect this function", hazard);
}

bool returns_can_be_probed(void *context, const struct probe_site *site, struct error *refusal)
{
	const struct resolution *resolution = context;
	if (!check_is_called(resolution->file, site->address, refusal) ||
	    !check_instruction(resolution->file, site->address, refusal))
		return false;
	AUTO_EXITS struct function_exits exits = { 0 };
	struct error no_exits, unsafe;
	if (exits_find(resolution->file, site, reads_values_at_exits(resolution), &exits, &no_exits) ||
	    kernel_return_is_safe(resolution, site, &unsafe))
		return true;
	return error_set(refusal, "%s needs the kernel's return probe, since it %s. But %s", site->function,
	                 no_exits.text, unsafe.text);
}

static struct word_place place_of_register(const struct probed_file *file, unsigned dwarf)
{
	assert(file->arch == file->kernel);
	return (struct word_place){ .index = register_by_dwarf(file->arch->registers, dwarf)->perf_index };
}

static struct word_place place_on_stack(unsigned offset)
{
	return (struct word_place){ .is_on_stack = true, .index = (uint16_t)offset };
}

static struct word_place place_of_link(const struct probed_file *file)
{
	int link = file->arch->frame_rules->link_register;
	return link == NO_DWARF_NUMBER ? place_on_stack(0) : place_of_register(file, (unsigned)link);
}

static void add_place(struct probe *probe, uint64_t address, struct probe_request place)
{
	image_offset_of(probe->file->binary, address, &place.file_offset);
	vec_push(&probe->places, place);
}

static bool has_job(const probe_list *probes, const struct probed_file *file, enum probe_job job)
{
	vec_for_each(probe, probes)
		if (probe->file == file && probe->places.count && probe->places.items[0].job == job)
			return true;
	return false;
}

/* Without these, a call during which its stack moves is counted as unpaired. */
static void follow_go_stacks(struct resolution *resolution)
{
	struct probed_file *file = resolution->file;
	struct go_stack_move move;
	if (!catalog_of_language(file)->is_go || has_job(resolution->probes, file, PROBE_NEW_STACK) ||
	    !go_find_stack_move(file, &move))
		return;
	unsigned word_size = file->arch->word_size;
	struct probe_request new_stack = { .job = PROBE_NEW_STACK,
		                           .words = { place_on_stack(move.new_offset + word_size) } };
	struct probe_request old_stack = { .job = PROBE_OLD_STACK,
		                           .words = { place_on_stack(move.old_offset),
		                                      place_on_stack(move.old_offset + word_size) } };
	for (size_t i = 0; move.is_in_registers && i < ARRAY_LEN(old_stack.words); i++) {
		old_stack.words[i] = place_of_register(file, file->arch->probe_rules->go_registers[i]);
		new_stack.words[0] = old_stack.words[i];
	}
	struct probe *probe = probe_for_agent(resolution);
	add_place(probe, move.new_stack_at, new_stack);
	add_place(probe, move.old_stack_at, old_stack);
}

/* What the agent must see, besides entries and exits, to pair a function's calls. */
static void add_pairing_probes(struct resolution *resolution, const struct followed_function *function)
{
	struct probe *probe = function->exits.tail_calls.count ? probe_for_agent(resolution) : NULL;
	vec_for_each(address, &function->exits.tail_calls)
		add_place(probe, *address,
		          (struct probe_request){ .job = PROBE_TAIL_CALL, .function = function->number });
	follow_go_stacks(resolution);
}

static void add_entry_place(struct probe *probe, const struct followed_function *function)
{
	add_place(probe, function->entry.address,
	          (struct probe_request){ .job = PROBE_ENTRY,
	                                  .flags = function->exits.loops_to_entry ? PROBE_IS_LOOP_HEAD : 0,
	                                  .function = function->number,
	                                  .words = { place_of_link(probe->file) } });
}

static void add_exit_place(struct probe *probe, const struct followed_function *function,
                           const struct function_exit *exit, unsigned flags)
{
	struct word_place link =
		exit->link_is_on_stack ? place_on_stack(exit->link_offset) : place_of_link(probe->file);
	add_place(probe, exit->address,
	          (struct probe_request){ .job = PROBE_EXIT,
	                                  .flags = flags | (exit->is_shared ? PROBE_IS_SHARED : 0),
	                                  .function = function->number,
	                                  .frame_size = exit->frame_size,
	                                  .words = { link } });
}

bool add_single_probe(struct resolution *resolution, const struct probe_site *site, enum probe_role role,
                      struct error *err)
{
	struct probe *probe = probe_for_site(resolution, site, (struct site_use){ .role = role }, err);
	if (!probe)
		return false;
	add_place(probe, site->address,
	          (struct probe_request){ .job = site->is_return ? PROBE_KERNEL_RETURN : PROBE_SAMPLES,
	                                  .semaphore_offset = site->semaphore_offset });
	return true;
}

/* Whether an exit can be reached by a call that is not of this function. */
static bool has_foreign_hits(struct probed_file *file, const struct probe_site *site,
                             const struct function_exits *exits)
{
	vec_for_each(exit, &exits->list)
		if (exit->is_shared)
			return true;
	return !*probed_symbol_at(file, site->address) || is_entered_from_the_side(file, site->address);
}

bool add_return_probes(struct resolution *resolution, const struct probe_site *site, struct error *err)
{
	AUTO_FOLLOWED struct followed_function function = { 0 };
	struct error ignored;
	if (!follow_function(resolution, site, &function, &ignored))
		return add_single_probe(resolution, site, ROLE_PLAIN, err);
	bool needs_entry = has_foreign_hits(resolution->file, site, &function.exits);
	if (!function.exits.list.count)
		message_warning("%s never returns", site->function);

	struct probe *probe = NULL;
	vec_for_each(exit, &function.exits.list) {
		struct site_use use = { .address = exit->address };
		if (needs_entry)
			use.why_no_filter = "it shares its exits with other functions";
		if (!probe || probe_depends_on_place(probe))
			probe = probe_for_site(resolution, site, use, err);
		if (!probe)
			return false;
		if (needs_entry)
			add_exit_place(probe, &function, exit, PROBE_IS_SHARED);
		else
			add_place(probe, exit->address, (struct probe_request){ .job = PROBE_SAMPLES });
	}
	if (needs_entry && probe) {
		add_entry_place(probe_for_agent(resolution), &function);
		add_pairing_probes(resolution, &function);
	}
	return true;
}

bool add_latency_probes(struct resolution *resolution, const struct probe_site *site, struct error *err)
{
	AUTO_FOLLOWED struct followed_function function = { 0 };
	struct error ignored;
	if (!follow_function(resolution, site, &function, &ignored))
		return add_single_probe(resolution, &function.entry, ROLE_LATENCY_ENTRY, err) &&
		       add_single_probe(resolution, site, ROLE_LATENCY_RETURN, err);

	struct probe *entry = probe_for_site(resolution, &function.entry,
	                                     (struct site_use){ .role = ROLE_LATENCY_ENTRY }, err);
	if (!entry)
		return false;
	entry->meaning.is_paired_by_agent = true;
	add_entry_place(entry, &function);
	const char *entry_arguments = entry->fetch_arguments;
	if (!function.exits.list.count)
		return true;

	struct probe *exits =
		probe_for_site(resolution, site, (struct site_use){ .role = ROLE_LATENCY_RETURN }, err);
	if (!exits)
		return false;
	exits->meaning.is_paired_by_agent = true;
	vec_for_each(exit, &function.exits.list) {
		add_exit_place(exits, &function, exit, PROBE_TELLS_DURATION);
		/* Two at one instruction are in order only within one of the kernel's events. */
		if (exit->address == function.entry.address) {
			free(exits->fetch_arguments);
			exits->fetch_arguments = must_strdup(entry_arguments);
		}
	}
	add_pairing_probes(resolution, &function);
	return true;
}

bool add_entry_probes(struct resolution *resolution, const struct probe_site *site, struct error *err)
{
	AUTO_FOLLOWED struct followed_function function = { 0 };
	struct error no_exits;
	bool has_exits = follow_function(resolution, site, &function, &no_exits);
	if (function.exits.loops_to_entry && !has_exits)
		message_warning("%s starts with a loop, and each turn of it counts as a hit", site->function);
	if (!function.exits.loops_to_entry || !has_exits)
		return add_single_probe(resolution, site, ROLE_PLAIN, err);

	struct site_use use = { .why_no_filter = "its first instruction is the top of a loop" };
	struct probe *entry = probe_for_site(resolution, site, use, err);
	if (!entry)
		return false;
	add_entry_place(entry, &function);
	struct probe *exits = probe_for_agent(resolution);
	vec_for_each(exit, &function.exits.list)
		add_exit_place(exits, &function, exit, 0);
	add_pairing_probes(resolution, &function);
	return true;
}
