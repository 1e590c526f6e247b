#include "host/variable/frame.h"

#include <dwarf.h>

#include "arch/frame_rules.h"
#include "arch/instruction.h"
#include "host/binary/cfi.h"
#include "host/probe/attributes.h"
#include "host/variable/convention.h"

/* The CFA is a register plus an offset; or, in a realigned frame, what is stored there. */
struct cfa_rule {
	bool is_known, is_stored;
	unsigned reg;
	int64_t offset;
	uint64_t end; /* Of its row. */
};

static struct cfa_rule entry_rule(const struct site_frame *frame)
{
	return (struct cfa_rule){ .is_known = true,
		                  .reg = frame->calling->stack_pointer,
		                  .offset = frame->calling->pushed_by_call };
}

static struct cfa_rule rule_at(const struct site_frame *frame, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *row = cfi_row(frame->file->cfi, address);
	struct cfa_rule rule = { 0 };
	Dwarf_Op *ops;
	size_t count;
	if (!row || dwarf_frame_cfa(row, &ops, &count) != 0 || count < 1 || count > 2)
		return rule;
	dwarf_frame_info(row, NULL, &rule.end, NULL);
	rule.is_stored = count == 2;
	if (rule.is_stored && ops[1].atom != DW_OP_deref)
		return rule;
	bool is_long_form = ops->atom == DW_OP_bregx;
	rule.is_known = is_long_form || (ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31);
	rule.reg = is_long_form ? (unsigned)ops->number : ops->atom - (unsigned)DW_OP_breg0;
	rule.offset = (int32_t)(is_long_form ? ops->number2 : ops->number);
	return rule;
}

static bool same_rule(struct cfa_rule a, struct cfa_rule b)
{
	return a.is_known == b.is_known && a.is_stored == b.is_stored && a.reg == b.reg &&
	       a.offset == b.offset;
}

/* Newer clang still means the stack pointer as the prologue leaves it, but says where that is. */
static bool is_cfa_less_frame_size(const Dwarf_Op *ops, size_t count)
{
	return count == 3 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_consts &&
	       ops[2].atom == DW_OP_plus && (int64_t)ops[1].number < 0 && (int64_t)ops[1].number > INT32_MIN;
}

static void find_base(struct site_frame *frame)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	if (!dwarf_attr(&frame->function, DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation_addr(&attribute, frame->site->address, &ops, &count, 1) != 1)
		return;
	if (is_cfa_less_frame_size(ops, count)) {
		frame->base = frame->calling->stack_pointer;
		frame->stated_size = -(int64_t)ops[1].number;
	} else if (count == 1 && ops->atom == DW_OP_call_frame_cfa) {
		frame->base = FRAME_CFA;
	} else if (count == 1 && ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31) {
		frame->base = ops->atom - (unsigned)DW_OP_reg0;
	}
}

static struct cfa_rule rule_in_body(const struct site_frame *frame)
{
	if (!frame->stated_size)
		return rule_at(frame, frame->body);
	return (struct cfa_rule){ .is_known = true, .reg = frame->base, .offset = frame->stated_size };
}

/* clang marks where the prologue ends. With gcc it is where the function's second row of lines starts. */
static uint64_t find_body(struct site_frame *frame, uint64_t end)
{
	Dwarf_Lines *lines;
	size_t count;
	uint64_t second = end, address;
	if (dwarf_getsrclines(&frame->unit, &lines, &count) != 0)
		return end;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		bool is_marked;
		if (dwarf_lineaddr(line, &address) != 0 || address < frame->entry)
			continue;
		if (address >= end)
			break;
		if (dwarf_lineprologueend(line, &is_marked) == 0 && is_marked)
			return address;
		if (address > frame->entry)
			second = MIN_OF(second, address);
	}
	return second;
}

/* Keeps the scopes from the site's own inwards, up to any call that is inlined in it. */
static void find_scopes(struct site_frame *frame)
{
	die_list all = { 0 };
	Dwarf_Die own = frame->site->scope;
	if (frame->file->debug_info)
		debug_info_scopes_at(frame->file->debug_info, frame->site->address, &all);
	if (own.addr)
		vec_push(&frame->scopes, own);
	bool is_inside = false;
	vec_for_each(scope, &all) {
		int tag = dwarf_tag(scope);
		/* For a site with no scope, a function here is another one, with which it was merged. */
		if (tag == DW_TAG_subprogram && own.addr)
			frame->function = *scope;
		frame->is_in_inlined_call |= is_inside && tag == DW_TAG_inlined_subroutine;
		if (is_inside && !frame->is_in_inlined_call)
			vec_push(&frame->scopes, *scope);
		is_inside |= scope->addr == own.addr;
	}
	if (all.count)
		frame->unit = all.items[0];
	vec_free(&all);
}

/* The frame is as the kept function's DWARF says, and the names and types are the site's own. */
static void adopt_merged_function(struct site_frame *frame)
{
	Dwarf_Die own = frame->site->scope;
	if (!own.addr || own.addr == frame->function.addr || dwarf_tag(&own) != DW_TAG_subprogram)
		return;
	frame->is_merged = true;
	frame->has_lost_addresses = dwarf_haspc(&own, frame->site->address) != 1;
	frame->function = own;
	dwarf_diecu(&own, &frame->unit, NULL, NULL);
}

struct site_frame frame_open(const struct probed_file *file, const struct probe_site *site)
{
	struct site_frame frame = { .file = file,
		                    .site = site,
		                    .calling = file->arch->calling,
		                    .base = FRAME_UNKNOWN,
		                    .is_at_entry = site->is_entry };
	struct code_place place = { 0 };
	image_code_at(file->binary, site->file_offset, &place);
	frame.code = place.code;
	find_scopes(&frame);
	uint64_t range_base, end;
	/* The first range is the one that is entered; any others are cold parts. */
	if (!frame.function.addr || dwarf_ranges(&frame.function, 0, &range_base, &frame.entry, &end) <= 0)
		return frame;
	find_base(&frame);
	frame.producer = producer_of(&frame.unit);
	frame.is_go = dwarf_srclang(&frame.unit) == DW_LANG_Go;
	if (frame.is_go)
		frame.base = FRAME_CFA;
	frame.calling = convention_of(&frame);
	frame.body = find_body(&frame, end);
	frame.is_at_entry |= site->address == frame.entry;
	frame.is_in_prologue =
		frame.is_at_entry || (site->address >= frame.entry && site->address < frame.body);
	frame.is_in_epilogue = !frame.is_in_prologue && frame.calling->is_in_epilogue(frame.code);
	adopt_merged_function(&frame);
	return frame;
}

void frame_close(struct site_frame *frame)
{
	vec_free(&frame->scopes);
}

const char *frame_unsettled(const struct site_frame *frame)
{
	return frame->is_in_prologue ? MARKER_PROLOGUE : frame->is_in_epilogue ? MARKER_EPILOGUE : NULL;
}

static struct formula slot_from_register(const struct site_frame *frame, unsigned reg, int64_t offset)
{
	if (reg == frame->calling->stack_pointer && offset < -(int64_t)frame->calling->red_zone)
		return formula_missing(frame->is_in_epilogue ? MARKER_EPILOGUE : MARKER_NOT_LIVE);
	struct formula slot = formula_register(frame->file, reg, (uint64_t)offset);
	slot.is_safe_address = true;
	return slot;
}

static struct formula slot_from_cfa(const struct site_frame *frame, int64_t offset)
{
	struct cfa_rule rule = frame->is_at_entry ? entry_rule(frame) : rule_at(frame, frame->site->address);
	if (!rule.is_known)
		return formula_missing(MARKER_NO_FRAME);
	if (!rule.is_stored)
		return slot_from_register(frame, rule.reg, rule.offset + offset);
	struct formula slot = formula_read(frame->file, slot_from_register(frame, rule.reg, rule.offset),
	                                   frame->file->arch->word_size);
	slot.addend = (uint64_t)offset;
	return slot;
}

/* Whether the frame is built only on some paths, after the place that is marked as the prologue's end. */
static bool is_built_late(const struct site_frame *frame, struct cfa_rule in_body)
{
	Dwarf_Die function = frame->function;
	return same_rule(in_body, entry_rule(frame)) && dwarf_haspc(&function, in_body.end) == 1;
}

/*
 * clang counts from the register as the prologue leaves it, even before that and while arguments are pushed.
 * The CFI at the prologue's end turns this into a distance from the CFA, which holds everywhere.
 */
static struct formula slot_from_settled_register(const struct site_frame *frame, unsigned reg, int64_t offset)
{
	const char *unsettled = frame_unsettled(frame);
	bool can_move = reg == frame->calling->stack_pointer && frame->calling->pushes_arguments;
	if (unsettled && !frame->is_at_entry)
		return formula_missing(unsettled);
	struct cfa_rule in_body = rule_in_body(frame);
	if (!in_body.is_known)
		return unsettled || can_move ? formula_missing(MARKER_NO_FRAME)
		                             : slot_from_register(frame, reg, offset);
	if (is_built_late(frame, in_body)) {
		bool is_built = !same_rule(rule_at(frame, frame->site->address), in_body);
		return is_built && !can_move ? slot_from_register(frame, reg, offset)
		                             : formula_missing(MARKER_NO_FRAME);
	}
	if (in_body.reg != reg || in_body.is_stored)
		return unsettled ? formula_missing(unsettled) : slot_from_register(frame, reg, offset);
	if (unsettled && offset < in_body.offset)
		return formula_missing(unsettled);
	return slot_from_cfa(frame, offset - in_body.offset);
}

struct formula frame_slot(const struct site_frame *frame, unsigned base, int64_t offset, bool is_exact)
{
	if (base == FRAME_UNKNOWN || offset < INT32_MIN || offset > INT32_MAX)
		return formula_missing(MARKER_NO_FRAME);
	if (base != FRAME_CFA && frame->base != FRAME_CFA)
		return slot_from_settled_register(frame, base, offset);
	/* The caller filled it, and releases it. */
	bool is_callers = base == FRAME_CFA && offset >= frame->calling->home_size;
	if (!is_exact && !is_callers && frame_unsettled(frame))
		return formula_missing(frame_unsettled(frame));
	return base == FRAME_CFA ? slot_from_cfa(frame, offset)
	                         : formula_register(frame->file, base, (uint64_t)offset);
}

bool frame_is_optimized(const struct site_frame *frame)
{
	Dwarf_Die function = frame->function;
	if (!function.addr)
		return false;
	if (frame->base == FRAME_CFA)
		return frame->producer.tracks_variables;
	return die_flag(&function, DW_AT_call_all_calls) || die_flag(&function, DW_AT_GNU_all_call_sites);
}

static bool is_before_first_branch(const struct site_frame *frame)
{
	const struct instruction_set *set = frame->file->arch->frame_rules->instructions;
	uint64_t site = frame->site->address;
	if (!set || site < frame->entry || site - frame->entry > frame->code.pos)
		return false;
	struct cursor code = frame->code;
	for (uint64_t address = frame->entry; address <= site;) {
		cursor_seek(&code, frame->code.pos - (site - address));
		struct instruction instruction = set->decode(code, address);
		/* Code that only returns may never store it. */
		bool goes_on = instruction.flow == FLOW_NEXT || instruction.flow == FLOW_PADDING;
		if (!goes_on || !instruction.length)
			return instruction.flow == FLOW_RETURN;
		address += instruction.length;
	}
	return true;
}

static bool is_callers_slot(const struct site_frame *frame, unsigned base, int64_t offset)
{
	if (base == FRAME_CFA)
		return offset >= frame->calling->home_size;
	struct cfa_rule in_body = rule_in_body(frame);
	return in_body.is_known && !in_body.is_stored && in_body.reg == base && offset >= in_body.offset;
}

bool frame_slot_awaits_argument(const struct site_frame *frame, unsigned base, int64_t offset)
{
	return frame_is_optimized(frame) && !is_callers_slot(frame, base, offset) &&
	       is_before_first_branch(frame);
}

bool frame_precedes_declaration(const struct site_frame *frame, Dwarf_Die *variable)
{
	Dwarf_Die unit = frame->unit;
	Dwarf_Line *row = unit.addr ? dwarf_getsrc_die(&unit, frame->site->address) : NULL;
	int line, declared;
	return row && !frame->is_in_inlined_call && dwarf_lineno(row, &line) == 0 && line &&
	       dwarf_decl_line(variable, &declared) == 0 && line <= declared;
}
