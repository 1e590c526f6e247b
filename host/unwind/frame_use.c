#include "host/unwind/frame_use.h"

#include "host/unwind/frame_query.h"

#define BUDGET 512

struct use_search {
	const struct frame_query *query;
	struct frame_record record;
	struct frame_use use;
	bool has_left;
};

/* The word at that offset from the first stack pointer. */
static struct tracked word_at(const struct use_search *search, const struct path *path, int32_t offset)
{
	struct path there = *path;
	there.registers[search->query->sp] = (struct tracked){ (uint8_t)search->query->sp, .offset = offset };
	return path_top_of_stack(&there, search->query->sp);
}

static enum path_verdict found(struct use_search *search, enum frame_progress progress,
                               struct tracked return_address)
{
	search->use.return_address = recipe_of(return_address, 0);
	bool is_lost = progress == FRAME_NOT_BUILT && search->use.return_address.base == BASE_UNKNOWN;
	search->use.progress = is_lost ? FRAME_IN_DOUBT : progress;
	return is_lost ? PATH_ENDS : SIMULATION_ENDS;
}

/* The first thing that a path does to the frame pointer tells whose it is. */
static enum path_verdict visit_ahead(void *context, const struct path *path,
                                     const struct instruction *instruction)
{
	struct use_search *search = context;
	const struct frame_query *query = search->query;
	const struct tracked none = { .base = BASE_UNKNOWN };
	struct tracked fp = path->registers[search->record.frame_pointer];
	if (is_offset_from(fp, query->sp)) {
		int32_t slot = fp.offset + search->record.caller_fp_offset + query->code.arch->word_size;
		return found(search, FRAME_NOT_BUILT, word_at(search, path, slot));
	}
	if (fp.is_saved && fp.base == search->record.frame_pointer)
		return found(search, FRAME_BUILT, none);
	if (!is_first_value(fp, search->record.frame_pointer)) {
		search->has_left = true;
		return PATH_ENDS;
	}
	if (instruction->flow == FLOW_RETURN) {
		search->has_left = true;
		return found(search, FRAME_NOT_BUILT,
		             pushed_by_call(query) ? path_top_of_stack(path, query->sp)
		                                   : path->registers[query->link]);
	}
	search->has_left |= is_call(instruction);
	return PATH_GOES_ON;
}

static enum path_verdict visit_prologue(void *context, const struct path *path,
                                        const struct instruction *instruction)
{
	struct use_search *search = context;
	if (!is_call(instruction))
		return PATH_GOES_ON;
	unsigned base = search->query->sp;
	struct tracked fp = path->registers[search->record.frame_pointer], sp = path->registers[base];
	if (!is_offset_from(fp, base) || !is_offset_from(sp, base))
		return PATH_ENDS;
	/* A compiler may use the register for the address of some local. */
	const struct stack_slot *slot = slot_holding(path, search->record.frame_pointer);
	search->use.keeps_frame_pointer = slot && slot->offset == fp.offset + search->record.caller_fp_offset;
	search->use.sp_from_fp = sp.offset - fp.offset;
	return SIMULATION_ENDS;
}

static struct frame_use examine(const struct arch *arch, const struct code_site *site)
{
	if (!arch->frame_rules->instructions || (site->is_return_address && !site->fde))
		return (struct frame_use){ 0 };
	struct frame_query query = frame_query_at(arch, site, site->mode);
	struct use_search search = { &query, arch->frame_rules->record, .has_left = false };
	struct simulation simulation = { &query.code, BUDGET, visit_ahead, .context = &search };
	struct path first = path_starting_at(query.address);
	if (site->is_return_address) {
		simulation.visit = visit_prologue;
		first.address = site->fde->start | site->mode;
	}
	simulate(&simulation, &first);
	if (!site->is_return_address && search.use.progress == FRAME_IN_DOUBT && !search.has_left)
		search.use.progress = FRAME_NEVER_SEEN;
	return search.use;
}

const struct frame_use *frame_use_at(struct walk *walk, const struct code_site *site)
{
	struct map *uses = &walk->engine->generated.frame_uses;
	struct frame_use *use = map_get(uses, key_of(site), 0);
	if (!use) {
		use = map_get_or_new(uses, key_of(site), 0, sizeof(*use));
		*use = examine(walk->arch, site);
	}
	return use;
}
