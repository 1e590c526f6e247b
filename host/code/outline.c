/*
 * Compilers keep a function in one stretch, and give each of its instructions one frame. So code that follows
 * a call, or that no jump is seen to reach, is tried with the frame that it would have. Another function
 * does not fit: it saves the link register again, or returns without taking that frame down.
 */
#include "host/code/outline.h"

#include "arch/frame_rules.h"

#define MAX_ATTEMPTS 16 /* Each but the last has found a literal that it took for code. */
#define FARTHEST_TRIED_JUMP 4096

struct outlining {
	struct outline *outline;
	const struct piece_bounds *bounds;
	struct sheet *sheet;
	uint64_t proven_end;
	uint64_t gaps_from; /* Those before have been tried. */
	uint64_t swept_end; /* See suspect_literals. */
	uint64_t last_case;
	enum piece_verdict verdict;
	uint64_t misread;

	/* The frame of the code that is entered by computed jumps, or else by exceptions. */
	struct frame_tracker gap_frame;
	enum {
		GAP_FRAME_NONE,
		GAP_FRAME_OF_CALL,
		GAP_FRAME_OF_BARE_JUMP, /* With no frame, so it may be a tail call. */
		GAP_FRAME_OF_JUMP,
		GAP_FRAME_DISPUTED,
	} gap_source;
};

static uint64_t skip_padding(struct sheet *sheet, uint64_t address, uint64_t limit, uint8_t mode)
{
	while (address < limit && sheet_cell(sheet, address)->kind == CELL_FREE &&
	       !sheet_cell(sheet, address)->may_be_data) {
		struct instruction next = sheet_decode(sheet, address, mode);
		if (next.flow != FLOW_PADDING)
			break;
		address += next.length;
	}
	return MIN_OF(address, limit);
}

static bool is_filler(const struct sheet *sheet, uint64_t address, uint8_t mode)
{
	const struct instruction_set *set = &sheet->arch->frame_rules->instructions[mode];
	struct cursor bytes = sheet_bytes(sheet, address);
	uint64_t first = code_at(bytes, 0, CELL_SIZE);
	/* A longer instruction may start with such a halfword. */
	bool is_whole = set->alignment == CELL_SIZE || address % set->alignment ||
	                first == code_at(bytes, CELL_SIZE, CELL_SIZE);
	return is_whole && (!first || first == set->filler);
}

uint64_t next_unclaimed(struct sheet *sheet, uint64_t address, uint64_t limit, uint8_t mode)
{
	while (address < limit) {
		const struct cell *cell = sheet_cell(sheet, address);
		uint64_t next = address + CELL_SIZE;
		if (cell->kind == CELL_FREE && !cell->may_be_data && !is_filler(sheet, address, mode))
			next = skip_padding(sheet, address, limit, mode);
		if (next == address)
			return address;
		address = next;
	}
	return limit;
}

static bool comes_before(const struct lead *a, const struct lead *b)
{
	return a->address != b->address ? a->address < b->address : a->kind < b->kind;
}

/* The lowest is kept last. A load comes before its literal, which must not be tried as code. */
static void add_lead(lead_list *leads, const struct lead *lead)
{
	vec_push(leads, *lead);
	size_t index = leads->count - 1;
	for (; index && comes_before(&leads->items[index - 1], lead); index--)
		leads->items[index] = leads->items[index - 1];
	leads->items[index] = *lead;
}

static void note_open_jump(struct outlining *self, const struct frame_tracker *frame)
{
	const struct frame_convention *convention = &self->bounds->convention;
	self->outline->facts.has_open_jump = true;
	if (tracker_is_empty(frame, convention)) {
		if (self->gap_source >= GAP_FRAME_OF_JUMP || self->outline->facts.saves_link)
			return;
		self->gap_source = GAP_FRAME_OF_BARE_JUMP;
		self->gap_frame = *frame;
	} else if (self->gap_source < GAP_FRAME_OF_JUMP) {
		self->gap_source = GAP_FRAME_OF_JUMP;
		self->gap_frame = *frame;
	} else {
		struct frame_shape first = tracker_shape(&self->gap_frame, convention);
		struct frame_shape second = tracker_shape(frame, convention);
		if (!shapes_equal(&first, &second))
			self->gap_source = GAP_FRAME_DISPUTED;
	}
}

static bool piece_has_proof(const struct outlining *self, const struct lead *lead)
{
	const struct code_piece *piece = &self->outline->piece;
	if (piece->facts.joins)
		return true;
	if (tracker_is_empty(&lead->frame, &self->bounds->convention))
		return false;
	return piece->facts.has_bare_jump || (piece->open_jumps.count && piece->facts.needs_frame);
}

static void adopt_piece(struct outlining *self, const struct lead *lead)
{
	struct outline *outline = self->outline;
	const struct code_piece *piece = &outline->piece;
	struct outline_facts *facts = &outline->facts;
	facts->end = MAX_OF(facts->end, piece->facts.end);
	facts->returns |= piece->facts.returns;
	facts->tail_call = facts->tail_call ?: piece->facts.tail_call;
	facts->saves_link |= piece->facts.saves_link;
	facts->lost |= piece->facts.lost;
	if (lead->kind < LEAD_AFTER_CALL || lead->address < self->proven_end || piece_has_proof(self, lead)) {
		self->proven_end = MAX_OF(self->proven_end, piece->facts.end);
		self->proven_end = MAX_OF(self->proven_end, piece->facts.reach);
	} else {
		/* It may be a function that only jumps through a pointer. */
		struct lead unproven = *lead;
		if (piece->open_jumps.count)
			unproven.kind = LEAD_GAP;
		vec_push(&outline->unproven, unproven);
	}
	vec_for_each(jump, &piece->open_jumps)
		note_open_jump(self, &jump->frame);
	vec_for_each(found, &piece->leads) {
		add_lead(&outline->leads, found);
		if (found->callee)
			vec_push(&outline->callees, found->callee);
		if (found->kind == LEAD_AFTER_CALL && self->gap_source == GAP_FRAME_NONE) {
			self->gap_source = GAP_FRAME_OF_CALL;
			self->gap_frame = found->frame;
		}
	}
}

static enum piece_verdict try_lead(struct outlining *self, const struct lead *lead)
{
	enum piece_verdict verdict = piece_try(&self->outline->piece, self->bounds, lead);
	if (verdict == PIECE_READS_CODE) {
		self->verdict = verdict;
		self->misread = self->outline->piece.facts.misread;
	}
	return verdict;
}

static void follow_sure_lead(struct outlining *self, const struct lead *lead)
{
	enum piece_verdict verdict = try_lead(self, lead);
	if (verdict == PIECE_FITS)
		adopt_piece(self, lead);
	else
		self->verdict = verdict;
}

static bool leads_into_data(struct outlining *self, uint64_t address)
{
	const struct piece_bounds *bounds = self->bounds;
	address = skip_padding(self->sheet, address, bounds->limit, bounds->mode);
	if (address == bounds->limit)
		return true;
	const struct cell *cell = sheet_cell(self->sheet, address);
	return cell->kind == CELL_DATA || (cell->kind == CELL_FREE && cell->may_be_data);
}

static void follow_call(struct outlining *self, const struct lead *lead)
{
	if (leads_into_data(self, lead->address))
		return;
	enum piece_verdict verdict = try_lead(self, lead);
	if (verdict == PIECE_FITS)
		adopt_piece(self, lead);
	else if (verdict == PIECE_NEEDS_OTHER_BASIS)
		vec_push(&self->outline->rejected, *lead);
}

static void follow_case(struct outlining *self, const struct lead *lead)
{
	self->last_case = MAX_OF(self->last_case, lead->address);
	if (leads_into_data(self, lead->address))
		return;
	if (try_lead(self, lead) == PIECE_FITS)
		adopt_piece(self, lead);
	else
		vec_push(&self->outline->rejected, *lead);
}

/* Whether a jump with no frame stays in the function, as far as its code so far shows. */
static bool stays_inside(struct outlining *self, const struct lead *lead)
{
	if (lead->address < self->proven_end)
		return true;
	uint64_t end = self->outline->facts.end;
	return lead->kind == LEAD_BRANCH &&
	       (lead->address <= end ||
	        next_unclaimed(self->sheet, end, lead->address, self->bounds->mode) == lead->address);
}

static void follow_leads(struct outlining *self)
{
	struct outline *outline = self->outline;
	while (outline->leads.count && self->verdict == PIECE_FITS) {
		struct lead lead = outline->leads.items[--outline->leads.count];
		if (lead.kind == LEAD_AFTER_CALL)
			follow_call(self, &lead);
		else if (lead.kind == LEAD_CASE)
			follow_case(self, &lead);
		else if (stays_inside(self, &lead))
			follow_sure_lead(self, &lead);
		else
			vec_push(&outline->far_jumps, lead);
	}
}

/* Adopts the piece only if `is_own` says so. */
static bool follow_doubtful_lead(struct outlining *self, const struct lead *lead,
                                 bool (*is_own)(const struct outlining *, const struct lead *))
{
	size_t claims_before = self->sheet->claims.count;
	if (try_lead(self, lead) != PIECE_FITS)
		return false;
	if (!is_own(self, lead)) {
		sheet_take_back(self->sheet, claims_before);
		return false;
	}
	adopt_piece(self, lead);
	return true;
}

static bool is_sure(const struct outlining *self, const struct lead *lead)
{
	(void)self, (void)lead;
	return true;
}

static bool comes_back(const struct outlining *self, const struct lead *lead)
{
	(void)lead;
	return self->outline->piece.facts.joins || self->outline->piece.facts.branches_back;
}

/* Whether a branch passes over code that cannot start a function, and so cannot be a tail call. */
static bool passes_own_code(struct outlining *self, const struct lead *branch)
{
	struct piece_bounds bounds = *self->bounds;
	bounds.start = next_unclaimed(self->sheet, self->outline->facts.end, branch->address, bounds.mode);
	if (branch->kind != LEAD_BRANCH || bounds.start == branch->address)
		return false;
	size_t claims_before = self->sheet->claims.count;
	struct code_piece *piece = &self->outline->piece;
	enum piece_verdict verdict =
		piece_try(piece, &bounds, &(struct lead){ bounds.start, .frame = tracker_at_start() });
	sheet_take_back(self->sheet, claims_before);
	return verdict != PIECE_FITS && !piece->facts.saves_link;
}

/* Follows one of the jumps that looked like tail calls, if it has turned out to be none. */
static bool follow_far_jump(struct outlining *self, bool may_try)
{
	lead_list *jumps = &self->outline->far_jumps;
	for (size_t i = 0; i < jumps->count && self->verdict == PIECE_FITS; i++) {
		struct lead lead = jumps->items[i];
		bool is_near = may_try && lead.address <= self->outline->facts.end + FARTHEST_TRIED_JUMP;
		if (stays_inside(self, &lead))
			follow_sure_lead(self, &lead);
		else if (!is_near ||
		         !follow_doubtful_lead(self, &lead,
		                               passes_own_code(self, &lead) ? is_sure : comes_back))
			continue;
		jumps->items[i] = jumps->items[--jumps->count];
		return true;
	}
	return false;
}

static bool is_target_of_jump(const struct outlining *self, const struct lead *lead)
{
	if (self->gap_source == GAP_FRAME_OF_JUMP)
		return true;
	if (self->gap_source == GAP_FRAME_OF_BARE_JUMP && !self->outline->facts.saves_link &&
	    lead->address < self->proven_end)
		return true;
	return piece_has_proof(self, lead);
}

/* A literal may be read only from further on, by code that nothing is yet known to lead to. */
static void suspect_literals(struct outlining *self)
{
	const struct piece_bounds *bounds = self->bounds;
	const struct instruction_set *set = &self->sheet->arch->frame_rules->instructions[bounds->mode];
	uint64_t first = next_unclaimed(self->sheet, self->gaps_from, bounds->limit, bounds->mode);
	uint64_t end = MIN_OF(bounds->limit, first + 2 * (uint64_t)set->literal_reach),
		 address = MAX_OF(first, self->swept_end);
	while ((address = next_unclaimed(self->sheet, address, end, bounds->mode)) < end) {
		struct instruction instruction = sheet_decode(self->sheet, address, bounds->mode);
		if (instruction.literal_size && instruction.literal < address)
			sheet_suspect_data(self->sheet, instruction.literal, instruction.literal_size);
		address += instruction.length;
		self->swept_end = address;
	}
}

/* Adopts the next code that nothing leads to: among the rest, or just after it if a jump is open. */
static bool follow_gap(struct outlining *self)
{
	const struct piece_bounds *bounds = self->bounds;
	while (self->gap_source != GAP_FRAME_NONE && self->verdict == PIECE_FITS) {
		uint64_t limit =
			self->gap_source >= GAP_FRAME_OF_BARE_JUMP ? bounds->limit : self->proven_end;
		if (self->gap_source >= GAP_FRAME_OF_JUMP)
			suspect_literals(self);
		struct lead lead = { next_unclaimed(self->sheet, self->gaps_from, limit, bounds->mode),
			             .kind = LEAD_GAP, .frame = self->gap_frame };
		self->gaps_from = MAX_OF(self->gaps_from, lead.address);
		if (lead.address >= limit)
			return false;
		if (follow_doubtful_lead(self, &lead, is_target_of_jump))
			return true;
		if (lead.address >= MAX_OF(self->outline->facts.end, self->proven_end))
			return false;
		while (self->gaps_from < limit && sheet_cell(self->sheet, self->gaps_from)->kind == CELL_FREE)
			self->gaps_from += CELL_SIZE;
	}
	return false;
}

static bool should_have_fitted(struct outlining *self, const struct lead *lead)
{
	if (lead->kind == LEAD_CASE && lead->address == self->last_case &&
	    lead->address >= self->outline->facts.end)
		return false;
	return !leads_into_data(self, lead->address);
}

/* Gives up the code at the end that may be another function, and lists the returns that were assumed. */
static void settle_end(struct outlining *self)
{
	struct outline *outline = self->outline;
	uint64_t end = outline->facts.end;
	vec_for_each(lead, &outline->unproven)
		if (lead->kind == LEAD_GAP && lead->address >= self->proven_end)
			end = MIN_OF(end, lead->address);
	vec_for_each(lead, &outline->unproven)
		if (lead->callee && lead->address >= self->proven_end && lead->address < end)
			vec_push(&outline->assumed_returns,
			         (struct assumed_return){ lead->callee, lead->address,
			                                  !outline->facts.saves_link });
	sheet_erase(self->sheet, end, outline->facts.end);
	outline->facts.may_go_on = end < outline->facts.end || self->gap_source >= GAP_FRAME_OF_JUMP;
	outline->facts.end = end;
	if (outline->far_jumps.count)
		outline->facts.tail_call = outline->far_jumps.items[0].address;
	outline->facts.has_direct_call = outline->callees.count > 0;
}

static struct outlining attempt(struct outline *outline, const struct piece_bounds *bounds, uint64_t sure_end)
{
	struct outlining self = { .outline = outline,
		                  .bounds = bounds,
		                  .sheet = bounds->sheet,
		                  .proven_end = MIN_OF(sure_end, bounds->limit),
		                  .gaps_from = bounds->start };
	outline->facts = (struct outline_facts){ 0 };
	outline->callees.count = outline->assumed_returns.count = 0;
	outline->leads.count = outline->far_jumps.count = outline->unproven.count = outline->rejected.count =
		0;
	follow_sure_lead(&self,
	                 &(struct lead){ bounds->start, .kind = LEAD_START, .frame = tracker_at_start() });
	do
		follow_leads(&self);
	while (self.verdict == PIECE_FITS &&
	       (follow_far_jump(&self, false) || follow_gap(&self) || follow_far_jump(&self, true)));
	vec_for_each(lead, &outline->rejected)
		if (self.verdict == PIECE_FITS && should_have_fitted(&self, lead))
			self.verdict = PIECE_NEEDS_OTHER_BASIS;
	if (self.verdict == PIECE_FITS)
		settle_end(&self);
	return self;
}

bool outline_function(struct outline *outline, const struct piece_bounds *bounds, uint64_t sure_end)
{
	struct sheet *sheet = bounds->sheet;
	size_t claims_at_first = sheet->claims.count, shapes_at_first = sheet->shapes.count;
	for (int count = 0; count < MAX_ATTEMPTS; count++) {
		size_t claims_before = sheet->claims.count;
		struct outlining result = attempt(outline, bounds, sure_end);
		if (result.verdict == PIECE_FITS && sheet->budget)
			return true;
		sheet_take_back(sheet, claims_before);
		sheet->shapes.count = shapes_at_first;
		if (result.verdict != PIECE_READS_CODE)
			break;
		uint64_t word = MAX_OF(result.misread - result.misread % SLOT_SIZE, bounds->start);
		for (uint64_t at = word; at <= result.misread; at += CELL_SIZE)
			if (sheet_cell(sheet, at)->kind == CELL_FREE)
				sheet_claim(sheet, at, CELL_DATA, 0);
	}
	sheet_take_back(sheet, claims_at_first);
	return false;
}

void outline_release(struct outline *outline)
{
	vec_free(&outline->callees);
	vec_free(&outline->assumed_returns);
	piece_release(&outline->piece);
	vec_free(&outline->leads);
	vec_free(&outline->far_jumps);
	vec_free(&outline->unproven);
	vec_free(&outline->rejected);
}
