#include "host/code/piece.h"

#include "arch/frame_rules.h"
#include "host/code/jump_table.h"

#define ERRATUM_PAGE_SIZE 4096
#define POINTED_DATA_SIZE 8 /* gcc reads a 64-bit constant through a pointer. */

struct piece_search {
	struct code_piece *piece;
	const struct piece_bounds *bounds;
	const struct frame_convention *convention;
	struct sheet *sheet;
	uint64_t first;
	uint32_t first_shape;
	uint64_t written;
	enum piece_verdict verdict;
};

/* One straight run of instructions. */
struct piece_route {
	uint64_t address;
	struct frame_tracker frame;
	uint32_t shape, next_conditions;
	/* Part of the way through a conditional epilogue: its condition, and the frame if that holds. */
	uint8_t epilogue_condition;
	struct frame_tracker epilogue;
};

/* Returns false, which ends a route. */
static bool reject(struct piece_search *search, enum piece_verdict verdict)
{
	if (search->verdict == PIECE_FITS)
		search->verdict = verdict;
	return false;
}

static bool is_inside(const struct piece_search *search, uint64_t address)
{
	return address >= search->bounds->start && address < search->bounds->limit;
}

static uint64_t without_mode(const struct piece_search *search, uint64_t pointer)
{
	return pointer & ~(uint64_t)search->sheet->arch->mode_bits;
}

/* With no basis, only a link register that a call has spoilt shows that the function cannot end here. */
static bool check_leaving(struct piece_search *search, const struct frame_tracker *frame)
{
	bool may_leave = search->convention->basis == BY_NOTHING
	                         ? frame->link != LINK_SPOILT_BY_CALL
	                         : tracker_can_return(frame, search->convention);
	search->piece->facts.lost |= frame->lost;
	if (may_leave)
		return true;
	return reject(search, frame->link == LINK_SPOILT_BY_CALL ? PIECE_MISFITS : PIECE_NEEDS_OTHER_BASIS);
}

static void call_by_jump(struct piece_search *search, const struct frame_tracker *frame, uint64_t pointer)
{
	const struct sheet *sheet = search->sheet;
	uint64_t target = without_mode(search, pointer);
	if (check_leaving(search, frame))
		search->piece->facts.tail_call = target;
	if (search->convention->basis == BY_NOTHING || !sheet_holds(sheet, target))
		return;
	const struct cell *cell = sheet_cell(sheet, target);
	if (cell->kind == CELL_INSTRUCTION && sheet->shapes.items[cell->shape].size)
		reject(search, PIECE_MISFITS);
}

static void add_route(struct piece_search *search, const struct frame_tracker *frame, uint64_t address)
{
	search->piece->facts.branches_back |= address < search->first;
	vec_push(&search->piece->routes, (struct lead){ .address = address, .frame = *frame });
}

static void add_case(struct piece_search *search, const struct frame_tracker *frame, uint64_t address,
                     enum lead_kind if_empty)
{
	enum lead_kind kind = tracker_is_empty(frame, search->convention) ? if_empty : LEAD_CASE;
	if (is_inside(search, address))
		vec_push(&search->piece->leads, (struct lead){ address, .kind = kind, .frame = *frame });
}

/* `pointer` has mode bits. */
static void jump_to(struct piece_search *search, const struct frame_tracker *frame, uint64_t from,
                    uint64_t pointer, const struct instruction *instruction)
{
	const struct piece_bounds *bounds = search->bounds;
	const struct instruction_set *set = &search->sheet->arch->frame_rules->instructions[bounds->mode];
	uint64_t target = without_mode(search, pointer);
	bool is_empty = tracker_is_empty(frame, search->convention);
	if (!is_inside(search, target) || pointer - target != bounds->mode ||
	    (is_empty && target == bounds->start)) {
		call_by_jump(search, frame, pointer);
		return;
	}
	/* No relocation fits a short branch, so compilers make no tail call with one. */
	bool is_short_branch = instruction->flow == FLOW_BRANCH && instruction->length < set->max_length;
	if (!is_empty || target <= from || is_short_branch) {
		add_route(search, frame, target);
		return;
	}
	/* A set that has conditional branches puts a condition on a plain jump mainly for a tail call. */
	bool is_branch = instruction->flow == FLOW_BRANCH ||
	                 (instruction->condition != UNCONDITIONAL && set->alignment == set->max_length);
	vec_push(&search->piece->leads,
	         (struct lead){ target, .kind = is_branch ? LEAD_BRANCH : LEAD_JUMP, .frame = *frame });
}

/*
 * For an erratum of the Cortex-A8, linkers send a branch that lies across two pages through a veneer far
 * away: a jump, or a branch over one jump to another. Returns how many targets it has, or 0 if this is none.
 */
static size_t read_veneer(struct piece_search *search, uint64_t from, uint64_t address, uint64_t targets[2])
{
	uint8_t mode = search->bounds->mode;
	if ((from + CELL_SIZE) % ERRATUM_PAGE_SIZE)
		return 0;
	struct instruction first = sheet_decode(search->sheet, address, mode);
	targets[0] = first.target;
	if (first.flow != FLOW_BRANCH)
		return first.flow == FLOW_JUMP;
	struct instruction back = sheet_decode(search->sheet, address + first.length, mode);
	struct instruction taken = sheet_decode(search->sheet, without_mode(search, first.target), mode);
	targets[0] = taken.target;
	targets[1] = back.target;
	bool comes_back = back.flow == FLOW_JUMP && without_mode(search, back.target) == from + back.length;
	return comes_back && taken.flow == FLOW_JUMP ? 2 : 0;
}

static void jump(struct piece_search *search, const struct frame_tracker *frame, uint64_t from,
                 const struct instruction *instruction)
{
	uint64_t target = without_mode(search, instruction->target), targets[2];
	size_t count = instruction->length > CELL_SIZE ? read_veneer(search, from, target, targets) : 0;
	if (count == 2)
		add_route(search, frame, from + instruction->length);
	if (instruction->guards_table)
		add_case(search, frame, count ? without_mode(search, targets[0]) : target, LEAD_JUMP);
	else
		jump_to(search, frame, from, count ? targets[0] : instruction->target, instruction);
}

static void claim_data(struct piece_search *search, uint64_t start, uint64_t size)
{
	for (uint64_t at = start - start % CELL_SIZE; at < start + size; at += CELL_SIZE) {
		if (!sheet_holds(search->sheet, at))
			return;
		const struct cell *cell = sheet_cell(search->sheet, at);
		if (cell->kind == CELL_FREE) {
			sheet_claim(search->sheet, at, CELL_DATA, 0);
		} else if (is_code_cell(cell) && is_inside(search, at)) {
			search->piece->facts.misread = at;
			reject(search, cell->shape < search->first_shape ? PIECE_READS_CODE : PIECE_MISFITS);
		}
	}
}

static void note_data(struct piece_search *search, const struct instruction *instruction)
{
	struct piece_facts *facts = &search->piece->facts;
	if (instruction->literal_size) {
		claim_data(search, instruction->literal, instruction->literal_size);
		if (is_inside(search, instruction->literal))
			facts->reach = MAX_OF(facts->reach, instruction->literal);
	}
	if (instruction->pointer && instruction->pointer % SLOT_SIZE == 0)
		sheet_suspect_data(search->sheet, instruction->pointer, POINTED_DATA_SIZE);
}

/* Even a case that points past the function shows that all before it is inside. */
static void follow_case(struct piece_search *search, const struct frame_tracker *frame, uint64_t address,
                        bool may_be_jump)
{
	add_case(search, frame, address, LEAD_BRANCH);
	struct instruction entry = may_be_jump ? sheet_decode(search->sheet, address, search->bounds->mode)
	                                       : (struct instruction){ 0 };
	if (entry.flow == FLOW_JUMP) {
		address = without_mode(search, entry.target);
		add_case(search, frame, address, LEAD_BRANCH);
	}
	if (is_inside(search, address))
		search->piece->facts.reach = MAX_OF(search->piece->facts.reach, address);
}

static void follow_table(struct piece_search *search, const struct frame_tracker *frame,
                         const struct jump_table *table)
{
	if (!table->holds_code)
		claim_data(search, table->address, (uint64_t)table->count * table->entry_size);
	uint64_t target, last = 0;
	for (unsigned i = 0; i < table->count && jump_table_case(search->sheet->image, table, i, &target);
	     i++) {
		target = without_mode(search, target);
		if (target != last)
			follow_case(search, frame, target, table->holds_code);
		last = target;
	}
}

/* For an instruction that may go elsewhere than to the next, and has had its effects. */
static void transfer(struct piece_search *search, struct frame_tracker *frame, uint64_t address,
                     const struct instruction *instruction)
{
	struct code_piece *piece = search->piece;
	tracker_pass_branch(frame, search->convention);
	piece->facts.lost |= frame->lost;
	piece->facts.has_bare_jump |= tracker_is_empty(frame, search->convention);
	switch (instruction->flow) {
	case FLOW_BRANCH:
	case FLOW_JUMP:
		jump(search, frame, address, instruction);
		break;
	case FLOW_TABLE:
		follow_table(search, frame, &instruction->table);
		break;
	case FLOW_UNKNOWN_JUMP:
		vec_push(&piece->open_jumps, (struct lead){ address, .frame = *frame });
		break;
	case FLOW_CALL:
	case FLOW_INDIRECT_CALL:
		vec_push(&piece->leads, (struct lead){ address + instruction->length, instruction->target,
		                                       LEAD_AFTER_CALL, *frame });
		break;
	case FLOW_RETURN:
	case FLOW_TAIL_CALL:
		piece->facts.returns |= check_leaving(search, frame);
		break;
	default:
		break;
	}
}

static bool apply(struct piece_search *search, struct frame_tracker *frame,
                  const struct instruction *instruction)
{
	/* Assembly code may keep other values in the link register, and push those. */
	bool may_push_anything =
		search->convention->basis == BY_NOTHING && search->first == search->bounds->start;
	if (instruction->pushes_link && !may_push_anything &&
	    (frame->link != LINK_INTACT || frame->slots[search->convention->link]))
		return reject(search, PIECE_MISFITS);
	search->piece->facts.saves_link |= instruction->pushes_link;
	return tracker_apply(frame, search->convention, instruction) ||
	       reject(search, PIECE_NEEDS_OTHER_BASIS);
}

static bool goes_straight_on(const struct instruction *instruction)
{
	return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_PADDING;
}

/* The route itself goes on as if the condition had failed. */
static bool pass_conditional(struct piece_search *search, struct piece_route *route,
                             const struct instruction *instruction, uint64_t written)
{
	bool is_in_epilogue = instruction->condition == route->epilogue_condition;
	bool moves_stack = search->convention->basis != BY_NOTHING && written & BIT(search->convention->sp);
	struct frame_tracker taken = is_in_epilogue ? route->epilogue : route->frame;
	if (!apply(search, &taken, instruction))
		return false;
	if (!goes_straight_on(instruction)) {
		transfer(search, &taken, route->address, instruction);
		tracker_pass_branch(&route->frame, search->convention);
		if (is_in_epilogue)
			route->epilogue_condition = UNCONDITIONAL;
		return true;
	}
	if (!is_in_epilogue && !moves_stack)
		return apply(search, &route->frame, &(struct instruction){ .clobbers = written });
	if (!is_in_epilogue && route->epilogue_condition != UNCONDITIONAL)
		return reject(search, PIECE_NEEDS_OTHER_BASIS);
	route->epilogue_condition = instruction->condition;
	route->epilogue = taken;
	return true;
}

/* False where the route ends. */
static bool pass(struct piece_search *search, struct piece_route *route,
                 const struct instruction *instruction, uint64_t written)
{
	if (instruction->condition != UNCONDITIONAL)
		return pass_conditional(search, route, instruction, written);
	if (route->epilogue_condition != UNCONDITIONAL && !instruction->next_conditions)
		return reject(search, PIECE_NEEDS_OTHER_BASIS);
	if (!apply(search, &route->frame, instruction))
		return false;
	if (goes_straight_on(instruction))
		return true;
	transfer(search, &route->frame, route->address, instruction);
	return instruction->flow == FLOW_BRANCH;
}

static struct frame_shape shape_of_route(const struct piece_search *search, const struct piece_route *route)
{
	if (route->epilogue_condition != UNCONDITIONAL)
		return UNKNOWN_SHAPE;
	return tracker_shape(&route->frame, search->convention);
}

static void meet(struct piece_search *search, const struct piece_route *route, const struct cell *cell)
{
	if (cell->kind != CELL_INSTRUCTION) {
		reject(search, PIECE_MISFITS);
		return;
	}
	struct frame_shape own = shape_of_route(search, route);
	const struct frame_shape *other = &search->sheet->shapes.items[cell->shape];
	unsigned link = search->convention->link;
	search->piece->facts.lost |= route->frame.lost;
	search->piece->facts.reach = MAX_OF(search->piece->facts.reach, route->address + CELL_SIZE);
	if (shapes_equal(&own, other))
		search->piece->facts.joins |= cell->shape < search->first_shape;
	else
		reject(search,
		       own.slots[link] && other->slots[link] ? PIECE_NEEDS_OTHER_BASIS : PIECE_MISFITS);
}

static bool claim_instruction(struct piece_search *search, const struct piece_route *route, unsigned length)
{
	for (unsigned offset = 0; offset < length; offset += CELL_SIZE) {
		uint64_t address = route->address + offset;
		if (!is_inside(search, address) || sheet_cell(search->sheet, address)->kind != CELL_FREE)
			return reject(search, PIECE_MISFITS);
		sheet_claim(search->sheet, address, offset ? CELL_REST_OF_INSTRUCTION : CELL_INSTRUCTION,
		            route->shape);
	}
	search->piece->facts.end = MAX_OF(search->piece->facts.end, route->address + length);
	return true;
}

static void follow(struct piece_search *search, const struct lead *first)
{
	struct sheet *sheet = search->sheet;
	const struct frame_convention *convention = search->convention;
	uint64_t shaping = BIT(convention->sp) | BIT(convention->fp);
	struct piece_route route = { .address = first->address, .frame = first->frame };
	route.shape = sheet_add_shape(sheet, shape_of_route(search, &route));
	while (search->verdict == PIECE_FITS) {
		if (!is_inside(search, route.address)) {
			call_by_jump(search, &route.frame, route.address);
			return;
		}
		const struct cell *cell = sheet_cell(sheet, route.address);
		if (cell->kind != CELL_FREE) {
			meet(search, &route, cell);
			return;
		}
		struct instruction instruction = sheet_decode(sheet, route.address, search->bounds->mode);
		take_condition(&route.next_conditions, &instruction);
		if (instruction.flow == FLOW_UNKNOWN_JUMP)
			tracker_recognize_return(&route.frame, convention, &instruction);
		if (!claim_instruction(search, &route, instruction.length))
			return;
		note_data(search, &instruction);
		uint64_t written = written_registers(&instruction);
		search->written |= written;
		bool was_in_epilogue = route.epilogue_condition != UNCONDITIONAL;
		if (!pass(search, &route, &instruction, written))
			return;
		route.address += instruction.length;
		if (!instruction.effect_count && !(written & shaping) && !was_in_epilogue)
			continue;
		struct frame_shape shape = shape_of_route(search, &route);
		if (!shapes_equal(&shape, &sheet->shapes.items[route.shape]))
			route.shape = sheet_add_shape(sheet, shape);
	}
}

enum piece_verdict piece_try(struct code_piece *piece, const struct piece_bounds *bounds,
                             const struct lead *lead)
{
	const struct frame_convention *convention = &bounds->convention;
	struct sheet *sheet = bounds->sheet;
	struct piece_search search = { .piece = piece,
		                       .bounds = bounds,
		                       .convention = convention,
		                       .sheet = sheet,
		                       .first = lead->address,
		                       .first_shape = (uint32_t)sheet->shapes.count };
	size_t claims_before = sheet->claims.count;
	piece->facts = (struct piece_facts){ 0 };
	piece->leads.count = piece->open_jumps.count = piece->routes.count = 0;
	follow(&search, lead);
	while (piece->routes.count && search.verdict == PIECE_FITS) {
		struct lead route = piece->routes.items[--piece->routes.count];
		follow(&search, &route);
	}
	piece->facts.needs_frame = search.written & (convention->preserved | BIT(convention->link)) &&
	                           !(search.written & BIT(convention->sp));
	if (search.verdict != PIECE_FITS) {
		sheet_take_back(sheet, claims_before);
		sheet->shapes.count = search.first_shape;
	}
	return search.verdict;
}

void piece_release(struct code_piece *piece)
{
	vec_free(&piece->leads);
	vec_free(&piece->open_jumps);
	vec_free(&piece->routes);
}
