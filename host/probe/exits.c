#include "host/probe/exits.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "arch/calling.h"
#include "arch/frame_rules.h"
#include "arch/probe_rules.h"
#include "host/base/map.h"
#include "host/binary/cfi.h"
#include "host/binary/demangle.h"
#include "host/probe/catalog.h"
#include "host/probe/code_reader.h"
#include "host/probe/exit_place.h"
#include "host/probe/safety.h"

#define MAX_VISITED 1000000 /* Instructions. */
#define SIDE_ENTRY_REACH (4 * KIB)

typedef VEC(uint64_t) address_list;

struct exit_search {
	struct probed_file *file;
	uint64_t entry;
	bool needs_values;
	struct map own_parts, swept_parts; /* By where they start. */
	struct map visited, jump_targets;
	size_t visited_count;

	struct code_extent part; /* The one that is being read. */
	address_list in_part, elsewhere;
	address_list returns;
	struct function_exits *out;
	struct error *err;
};

static bool is_in_part(const struct exit_search *search, uint64_t address)
{
	return address >= search->part.start && address < search->part.end;
}

static bool part_is_own(const struct exit_search *search)
{
	return map_get(&search->own_parts, search->part.start, 0);
}

static bool fail_at(const struct exit_search *search, uint64_t address, const char *what)
{
	const char *symbol = search->part.symbol;
	AUTO_FREE char *name = symbol ? demangle(symbol, DEMANGLE_NAME) : NULL;
	if (part_is_own(search) || !symbol)
		return error_set(search->err, "%s at 0x%" PRIx64, what, address);
	return error_set(search->err, "ends in %s, which %s at 0x%" PRIx64, name ?: symbol, what, address);
}

enum frame_state_by_cfi {
	FRAME_IS_UNDESCRIBED,
	FRAME_IS_GONE, /* The stack is as at the entry. */
	FRAME_IS_BUILT,
};

static enum frame_state_by_cfi frame_state_at(const struct probed_file *file, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *row = cfi_row(file->cfi, address);
	Dwarf_Op *ops;
	size_t count;
	if (!row || dwarf_frame_cfa(row, &ops, &count) != 0 || !count)
		return FRAME_IS_UNDESCRIBED;
	const struct calling_convention *calling = file->arch->calling;
	bool is_as_at_entry = count == 1 && ops->atom == DW_OP_bregx &&
	                      ops->number == calling->stack_pointer &&
	                      ops->number2 == calling->pushed_by_call;
	return is_as_at_entry ? FRAME_IS_GONE : FRAME_IS_BUILT;
}

static bool is_data(struct probed_file *file, uint64_t address)
{
	const char *verdict = instruction_verdict(file, address);
	return verdict && !strcmp(verdict, VERDICT_DATA);
}

static void go_to(struct exit_search *search, uint64_t address)
{
	vec_push(is_in_part(search, address) ? &search->in_part : &search->elsewhere, address);
}

/*
 * No jump that we can follow leads to the cases of a switch or to a landing pad. So all of a part is read,
 * where that is safe: what CFI covers is code, unless the instruction set keeps data there that no symbol
 * marks.
 */
static bool sweep_part(struct exit_search *search)
{
	struct probed_file *file = search->file;
	GElf_Shdr header;
	bool has_marks = file->debug || image_section(file->binary, ".symtab", &header);
	if (file->arch->probe_rules->judge_symbol && !has_marks)
		return false;
	if (frame_state_at(file, search->part.start) == FRAME_IS_UNDESCRIBED)
		return false;
	if (map_get(&search->swept_parts, search->part.start, 0))
		return true;
	map_put(&search->swept_parts, search->part.start, 0, search);
	for (uint64_t address = search->part.start, length = 1; length && address < search->part.end;
	     address += length) {
		struct instruction instruction = probed_instruction_at(file, address);
		length = instruction.length;
		if (instruction.flow != FLOW_PADDING && frame_state_at(file, address) != FRAME_IS_UNDESCRIBED)
			go_to(search, address);
	}
	return true;
}

static uint64_t table_case(const struct probed_file *file, const struct jump_table *table, unsigned index)
{
	uint64_t address = table->address + (uint64_t)index * table->entry_size, offset;
	if (table->holds_code)
		return address;
	struct cursor bytes = image_bytes(file->binary);
	if (!image_offset_of(file->binary, address, &offset))
		return 0;
	cursor_seek(&bytes, offset);
	return table->base +
	       (uint64_t)((int64_t)(int32_t)cursor_uint(&bytes, table->entry_size) * table->scale);
}

/* As against a tail call through a pointer. */
static bool stays_in_function(struct exit_search *search, uint64_t address, const struct instruction *jump)
{
	const struct probed_file *file = search->file;
	const struct code_extent *part = &search->part;
	if (jump->flow == FLOW_TAIL_CALL)
		return false;
	if (jump->flow == FLOW_TABLE) {
		uint64_t first = table_case(file, &jump->table, 0);
		if (first > part->start && first < part->end)
			return true;
	}
	const struct probe_rules *rules = file->arch->probe_rules;
	struct cursor code = probed_code_at(file, part->start);
	if (rules->jumps_to_sum && rules->jumps_to_sum(cursor_slice(&code, part->end - part->start),
	                                               address - part->start, file->arch->word_size))
		return true;
	return frame_state_at(file, address) == FRAME_IS_BUILT &&
	       !file->arch->calling->is_in_epilogue(probed_code_at(file, address));
}

static bool follow_indirect_jump(struct exit_search *search, uint64_t address, const struct instruction *jump)
{
	if (!stays_in_function(search, address, jump))
		return fail_at(search, address, "jumps through a pointer");
	if (sweep_part(search))
		return true;
	bool decoder_knows_all_cases =
		jump->flow == FLOW_TABLE && !search->file->arch->probe_rules->jumps_to_sum;
	if (!decoder_knows_all_cases)
		return fail_at(search, address, "has no unwind table, and a switch");
	for (unsigned i = 0; i < jump->table.count; i++) {
		uint64_t target = table_case(search->file, &jump->table, i);
		if (is_in_part(search, target))
			go_to(search, target);
	}
	return true;
}

static bool note_return(struct exit_search *search, uint64_t address)
{
	/* Where a call pushes, so does code that only wants a jump, such as a retpoline. */
	if (search->file->arch->calling->pushed_by_call &&
	    frame_state_at(search->file, address) == FRAME_IS_BUILT)
		return fail_at(search, address, "jumps by way of a return instruction");
	if (search->returns.count == MAX_EXITS)
		return error_set(search->err, "has more than %d exits", MAX_EXITS);
	vec_push(&search->returns, address);
	return true;
}

/* Programs do replace these, and the file's own are then never reached. */
static bool is_often_replaced(const char *name)
{
	static const char *const globs[] = { "malloc",    "calloc",        "realloc",  "free",
		                             "*memalign", "aligned_alloc", "_Zn[wa]*", "_Zd[la]Pv*" };
	for (size_t i = 0; i < ARRAY_LEN(globs); i++)
		if (!fnmatch(globs[i], name, 0))
			return true;
	return false;
}

/* A library reaches its own public functions through its PLT. NULL if that name may lead elsewhere. */
static const struct symbol *own_definition(const struct probed_file *file, const char *name)
{
	vec_for_each(symbol, &file->symbols.symbols) {
		size_t length = strcspn(symbol->name, "@");
		bool is_named =
			!strncmp(symbol->name, name, length) && (!name[length] || name[length] == '@');
		if (is_named && symbol->is_exported && !symbol->is_ifunc && !symbol->mode &&
		    !is_often_replaced(name))
			return symbol;
	}
	return NULL;
}

static void follow_direct_jump(struct exit_search *search, uint64_t address, uint64_t target)
{
	const struct symbol *stub = symbol_table_find(&search->file->plt, target);
	const struct symbol *callee = stub ? own_definition(search->file, stub->name) : NULL;
	bool leads_to_entry = (callee ? callee->start : target) == search->entry;
	if (leads_to_entry && !stub && part_is_own(search))
		search->out->loops_to_entry = true;
	else if (leads_to_entry && !instruction_verdict(search->file, address))
		vec_push(&search->out->tail_calls, address);
	map_put(&search->jump_targets, target, 0, search);
	go_to(search, target);
}

static bool visit(struct exit_search *search, uint64_t address)
{
	if (map_get(&search->visited, address, 0) || is_data(search->file, address))
		return true;
	map_put(&search->visited, address, 0, search);
	if (++search->visited_count > MAX_VISITED)
		return error_set(search->err, "leads to more than %d instructions", MAX_VISITED);
	struct instruction instruction = probed_instruction_at(search->file, address);
	enum flow flow = instruction.flow;
	if (!instruction.length)
		return fail_at(search, address, "has bytes that do not decode");
	bool is_call = flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL;
	bool goes_on = flow == FLOW_NEXT || flow == FLOW_PADDING || flow == FLOW_BRANCH || is_call ||
	               instruction.condition != UNCONDITIONAL;
	/* A call that ends a part never returns. Padding may follow it. */
	uint64_t next = address + instruction.length;
	if (goes_on && (is_in_part(search, next) || (!is_call && flow != FLOW_PADDING)))
		go_to(search, next);

	if (jumps_directly(&instruction)) {
		follow_direct_jump(search, address, instruction.target);
	} else if (flow == FLOW_TABLE || flow == FLOW_UNKNOWN_JUMP || flow == FLOW_TAIL_CALL) {
		return follow_indirect_jump(search, address, &instruction);
	} else if (flow == FLOW_RETURN) {
		return note_return(search, address);
	}
	return true;
}

static bool follow_plt(struct exit_search *search, const char *name)
{
	const struct symbol *own = own_definition(search->file, name);
	if (own) {
		vec_push(&search->elsewhere, own->start);
		return true;
	}
	AUTO_FREE char *demangled = demangle(name, DEMANGLE_NAME);
	return error_set(search->err, "ends by jumping to %s, which may be in another file",
	                 demangled ?: name);
}

static bool is_cold_part_of_entry(const struct exit_search *search)
{
	const char *part = search->part.symbol, *whole = probed_symbol_at(search->file, search->entry);
	size_t length = strlen(whole);
	return part && length && symbol_is_cold(part) && !strncmp(part, whole, length) &&
	       (!strncmp(part + length, ".cold", strlen(".cold")) ||
	        !strncmp(part + length, ".__part.", strlen(".__part.")));
}

static bool read_part_at(struct exit_search *search, uint64_t address)
{
	struct probed_file *file = search->file;
	if (map_get(&search->visited, address, 0))
		return true;
	const struct symbol *stub = symbol_table_find(&file->plt, address);
	if (stub) {
		map_put(&search->visited, address, 0, search);
		return follow_plt(search, stub->name);
	}
	if (!code_extent_at(file, address, &search->part))
		return error_set(search->err,
		                 "goes on at 0x%" PRIx64 ", which no symbol or unwind table covers", address);
	if (is_cold_part_of_entry(search))
		map_put(&search->own_parts, search->part.start, 0, search);
	sweep_part(search);
	vec_push(&search->in_part, address);
	while (search->in_part.count)
		if (!visit(search, search->in_part.items[--search->in_part.count]))
			return false;
	return true;
}

static void add_own_part(struct exit_search *search, uint64_t address)
{
	struct code_extent part;
	if (code_extent_at(search->file, address, &part))
		map_put(&search->own_parts, part.start, 0, search);
	vec_push(&search->elsewhere, address);
}

static bool place_probes(struct exit_search *search)
{
	vec_for_each(address, &search->returns) {
		struct function_exit found = { 0 };
		code_extent_at(search->file, *address, &search->part);
		if (!exit_place(search->file, *address, search->part.start, &search->jump_targets,
		                search->needs_values, &found))
			return fail_at(search, *address, "has a return that cannot be probed");
		found.is_shared = !part_is_own(search);
		vec_push(&search->out->list, found);
	}
	return true;
}

static bool run_search(struct exit_search *search, Dwarf_Die function)
{
	if (!search->file->arch->frame_rules->instructions)
		return error_set(search->err, "is for an architecture whose instructions are not known");
	uint64_t base, start, end;
	for (ptrdiff_t next = 0;
	     function.addr && (next = dwarf_ranges(&function, next, &base, &start, &end)) > 0;)
		if (start < end)
			add_own_part(search, start);
	add_own_part(search, search->entry);
	while (search->elsewhere.count)
		if (!read_part_at(search, search->elsewhere.items[--search->elsewhere.count]))
			return false;
	return place_probes(search);
}

bool exits_find(struct probed_file *file, const struct probe_site *site, bool needs_values,
                struct function_exits *out, struct error *err)
{
	struct exit_search search = {
		.file = file, .entry = site->address, .needs_values = needs_values, .out = out, .err = err
	};
	/* The site's own scope has no addresses if its function was merged into another. */
	Dwarf_Die function = function_die(file, &(struct function_copy){ .address = site->address });
	bool ok = run_search(&search, function);
	map_free(&search.own_parts);
	map_free(&search.swept_parts);
	map_free(&search.visited);
	map_free(&search.jump_targets);
	vec_free(&search.in_part);
	vec_free(&search.elsewhere);
	vec_free(&search.returns);
	return ok;
}

void exits_free(struct function_exits *exits)
{
	vec_free(&exits->list);
	vec_free(&exits->tail_calls);
}

static bool jumps_into(const struct probed_file *file, struct code_extent from, struct code_extent into)
{
	for (uint64_t address = from.start, length = 1; length && address < from.end; address += length) {
		struct instruction instruction = probed_instruction_at(file, address);
		length = instruction.length;
		if (jumps_directly(&instruction) && instruction.target > into.start &&
		    instruction.target < into.end)
			return true;
	}
	return false;
}

bool is_entered_from_the_side(struct probed_file *file, uint64_t address)
{
	struct code_extent function, other;
	if (!code_extent_at(file, address, &function))
		return false;
	for (uint64_t at = address - MIN_OF(address, SIDE_ENTRY_REACH); at < function.end + SIDE_ENTRY_REACH;
	     at++) {
		if (!code_extent_at(file, at, &other))
			continue;
		bool is_foreign =
			other.start != function.start && !(other.symbol && symbol_is_cold(other.symbol));
		if (is_foreign && jumps_into(file, other, function))
			return true;
		at = MAX_OF(at, other.end - 1);
	}
	return false;
}
