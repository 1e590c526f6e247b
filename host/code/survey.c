#include "host/code/survey.h"

#include "arch/frame_rules.h"
#include "host/code/outline.h"

/* Why a function is thought to start at a place. */
enum start_evidence {
	START_IS_KNOWN,         /* From a symbol or a call. */
	START_FOLLOWS_FUNCTION, /* That has ended. */
	START_FOLLOWS_JUMPS,    /* The function before has computed jumps, which may lead here. */
	START_IS_DOUBTFUL,      /* It follows what was not understood, or its mode is the less likely. */
};

struct surveyor {
	const struct survey_request *request;
	struct sheet *sheet;
	struct survey survey;
	struct outline outline;
	VEC(struct assumed_return) assumed_returns;
};

static void add_start_with_mode(struct sheet *sheet, uint64_t pointer)
{
	uint64_t address = pointer & ~(uint64_t)sheet->arch->mode_bits;
	if (!sheet_holds(sheet, address))
		return;
	sheet_add_start(sheet, address);
	struct cell *cell = sheet_cell(sheet, address);
	if (!cell->has_mode)
		cell->mode = (uint8_t)(pointer - address);
	cell->has_mode = true;
}

static void add_symbols(struct surveyor *self)
{
	const struct symbol_table *table = self->request->symbols;
	struct sheet *sheet = self->sheet;
	size_t count = vec_count_up_to(&table->symbols, start, sheet->end - 1);
	for (; count && table->symbols.items[count - 1].start >= sheet->start; count--) {
		const struct symbol *symbol = &table->symbols.items[count - 1];
		/* A label with no type has no mode bits, whatever its set. */
		if (symbol->is_sized || symbol->mode)
			add_start_with_mode(sheet, symbol->start | symbol->mode);
	}
	add_start_with_mode(sheet, image_header(sheet->image)->e_entry);
}

static struct piece_bounds bounds_from(struct sheet *sheet, uint64_t start, uint8_t mode)
{
	const struct arch *arch = sheet->arch;
	const struct instruction_set *set = &arch->frame_rules->instructions[mode];
	const struct arch_register *sp = register_by_perf_index(arch->registers, arch->registers->sp);
	return (struct piece_bounds){
		.sheet = sheet,
		.convention = { .sp = (uint8_t)sp->dwarf,
		                .fp = set->frame_pointer,
		                .link = (uint8_t)arch->frame_rules->link_register,
		                .preserved = set->preserved },
		.mode = mode,
		.start = start,
		.limit = sheet_next_start(sheet, start + CELL_SIZE, sheet->end),
	};
}

/* Data, and the middle of a function, can be followed too. This asks for what only a function does. */
static bool is_convincing(const struct outline_facts *facts, enum frame_basis basis,
                          enum start_evidence evidence)
{
	if (evidence == START_IS_KNOWN)
		return true;
	if (evidence == START_IS_DOUBTFUL)
		return facts->returns && basis != BY_NOTHING;
	/* clang saves nothing in a function that never returns. */
	if (basis == BY_NOTHING)
		return facts->saves_link || (facts->has_direct_call && !facts->returns);
	if (facts->saves_link)
		return true;
	if (facts->lost)
		return false;
	if (facts->returns)
		return true;
	return evidence == START_FOLLOWS_FUNCTION && (facts->tail_call || facts->has_open_jump);
}

static void add_function(struct surveyor *self, const struct piece_bounds *bounds, uint64_t sure_end)
{
	const struct outline *outline = &self->outline;
	const struct outline_facts *facts = &outline->facts;
	vec_push(&self->survey.functions,
	         (struct mapped_function){
			 .start = bounds->start,
			 .end = MAX_OF(facts->end, sure_end),
			 .goes_on_at = facts->returns || facts->saves_link ? 0 : facts->tail_call,
			 .mode = bounds->mode,
			 .can_return = facts->returns || facts->tail_call || facts->has_open_jump,
			 .lost = facts->lost,
		 });
	add_start_with_mode(self->sheet, bounds->start | bounds->mode);
	vec_for_each(callee, &outline->callees)
		add_start_with_mode(self->sheet, *callee);
	vec_for_each(assumed, &outline->assumed_returns)
		vec_push(&self->assumed_returns, *assumed);
}

/* The parts that a compiler has split from a function are entered with its frame. */
static bool is_fragment(const struct symbol *symbol)
{
	return strstr(symbol->name, ".cold") || strstr(symbol->name, ".__part.");
}

static bool try_function(struct surveyor *self, uint64_t start, uint8_t mode, enum start_evidence evidence)
{
	struct sheet *sheet = self->sheet;
	if (start % sheet->arch->frame_rules->instructions[mode].alignment)
		return false;
	struct piece_bounds bounds = bounds_from(sheet, start, mode);
	const struct symbol *symbol = symbol_table_find(self->request->symbols, start);
	enum frame_basis basis = BY_STACK_POINTER;
	uint64_t sure_end = start;
	if (symbol && symbol->is_sized && symbol->start == start) {
		if (symbol->end > start && symbol->end < bounds.limit)
			bounds.limit = symbol->end + symbol->end % CELL_SIZE;
		if (!symbol->enclosing && symbol->end <= bounds.limit)
			sure_end = bounds.limit;
		if (is_fragment(symbol))
			basis = BY_NOTHING;
	}
	sheet->claims.count = 0;
	for (; basis <= BY_NOTHING; basis++) {
		bounds.convention.basis = basis;
		if (!outline_function(&self->outline, &bounds, sure_end))
			continue;
		if (!is_convincing(&self->outline.facts, basis, evidence))
			break;
		add_function(self, &bounds, sure_end);
		return true;
	}
	sheet_take_back(sheet, 0);
	return false;
}

static bool try_prologue(struct surveyor *self, uint64_t start, uint8_t mode)
{
	struct instruction first = sheet_decode(self->sheet, start, mode);
	return first.pushes_link && first.condition == UNCONDITIONAL &&
	       try_function(self, start, mode, START_IS_DOUBTFUL);
}

/* `usual` is the mode of the function before. */
static bool try_start(struct surveyor *self, uint64_t start, uint8_t usual, enum start_evidence evidence)
{
	const struct arch *arch = self->sheet->arch;
	const struct cell *cell = sheet_cell(self->sheet, start);
	if (cell->has_mode)
		return try_function(self, start, cell->mode, START_IS_KNOWN);
	uint8_t other = usual ^ arch->mode_bits, likeliest;
	if (evidence == START_IS_DOUBTFUL)
		return try_prologue(self, start, usual) || try_prologue(self, start, other);
	bool is_sure = arch->frame_rules->infer_mode(sheet_bytes(self->sheet, start), &likeliest);
	/* Code that is read in the wrong set soon comes to what looks like a tail call, so that counts last.
	 */
	return try_function(self, start, likeliest, START_FOLLOWS_JUMPS) ||
	       try_function(self, start, likeliest ^ arch->mode_bits, START_IS_DOUBTFUL) ||
	       ((is_sure || likeliest == usual) && try_function(self, start, likeliest, evidence));
}

static void sweep(struct surveyor *self)
{
	struct sheet *sheet = self->sheet;
	enum start_evidence evidence =
		self->request->starts_with_function ? START_FOLLOWS_FUNCTION : START_IS_DOUBTFUL;
	uint8_t mode = sheet->arch->mode_bits;
	uint64_t end = self->request->end, known = sheet_next_start(sheet, sheet->start, end);
	for (uint64_t address = sheet->start; address < end;) {
		if (known < address)
			known = sheet_next_start(sheet, address, end);
		address = next_unclaimed(sheet, address, known, mode);
		if (address == end)
			break;
		if (!try_start(self, address, mode, evidence)) {
			evidence = START_IS_DOUBTFUL;
			address += CELL_SIZE;
			continue;
		}
		const struct mapped_function *found =
			&self->survey.functions.items[self->survey.functions.count - 1];
		evidence = self->outline.facts.may_go_on ? START_FOLLOWS_JUMPS : START_FOLLOWS_FUNCTION;
		mode = found->mode;
		address = found->end;
		known = 0;
	}
}

static int compare_functions(const void *left, const void *right)
{
	return COMPARE(((const struct mapped_function *)left)->start,
	               ((const struct mapped_function *)right)->start);
}

const struct mapped_function *survey_function_at(const struct survey *survey, uint64_t address)
{
	size_t count = vec_count_up_to(&survey->functions, start, address);
	return count && address < survey->functions.items[count - 1].end ? &survey->functions.items[count - 1]
	                                                                 : NULL;
}

/* Tries the functions that the sweep had passed when it met a call of them. */
static void add_passed_functions(struct surveyor *self)
{
	struct sheet *sheet = self->sheet;
	uint64_t end = self->request->end, from = sheet->start;
	size_t count = self->survey.functions.count;
	for (size_t i = 0; i <= count; i++) {
		uint64_t limit = i < count ? self->survey.functions.items[i].start : end;
		for (; (from = sheet_next_start(sheet, from, limit)) < limit; from += CELL_SIZE)
			if (sheet_cell(sheet, from)->kind == CELL_FREE)
				try_start(self, from, 0, START_IS_KNOWN);
		if (i < count)
			from = self->survey.functions.items[i].end;
	}
	vec_sort(&self->survey.functions, compare_functions);
}

static bool never_returns(const struct surveyor *self, const struct assumed_return *assumed)
{
	static const char *const names[] = {
		"abort",
		"exit",
		"_exit",
		"_Exit",
		"quick_exit",
		"pthread_exit",
		"err",
		"errx",
		"verr",
		"verrx",
		"longjmp",
		"_longjmp",
		"siglongjmp",
		"__longjmp_chk",
		"__assert_fail",
		"__stack_chk_fail",
		"__cxa_throw",
		"__cxa_rethrow",
		"__cxa_end_cleanup",
		"_Unwind_Resume",
		"_ZSt9terminatev",
	};
	uint64_t callee = assumed->callee & ~(uint64_t)self->sheet->arch->mode_bits;
	const struct symbol *import = symbol_table_find(self->request->plt, callee);
	for (size_t i = 0; import && i < ARRAY_LEN(names); i++)
		if (!strcmp(import->name, names[i]))
			return true;
	if (import)
		return false;
	const struct mapped_function *function = survey_function_at(&self->survey, callee);
	return function && function->start == callee ? !function->can_return : assumed->is_unlikely;
}

/* Ends a function at each place in it where another has turned out to start. */
static void split_functions(struct surveyor *self)
{
	struct sheet *sheet = self->sheet;
	vec_for_each(assumed, &self->assumed_returns)
		if (never_returns(self, assumed))
			sheet_add_start(sheet, assumed->address);
	for (size_t i = 0; i < self->survey.functions.count; i++) {
		struct mapped_function *function = &self->survey.functions.items[i], rest = *function;
		rest.start = sheet_next_start(sheet, function->start + CELL_SIZE, function->end);
		if (rest.start == function->end)
			continue;
		function->end = rest.start;
		const struct cell *first = sheet_cell(sheet, rest.start);
		if (first->kind != CELL_INSTRUCTION || !shape_is_empty(&sheet->shapes.items[first->shape]))
			sheet_erase(sheet, rest.start, rest.end);
		if (first->has_mode)
			rest.mode = first->mode;
		vec_push(&self->survey.functions, rest);
	}
	vec_sort(&self->survey.functions, compare_functions);
}

static void collect_runs(struct surveyor *self)
{
	const struct sheet *sheet = self->sheet;
	const struct frame_shape unknown = UNKNOWN_SHAPE, *last = &unknown;
	for (uint64_t address = sheet->start; address < sheet->end; address += CELL_SIZE) {
		const struct cell *cell = sheet_cell(sheet, address);
		const struct frame_shape *shape =
			is_code_cell(cell) ? &sheet->shapes.items[cell->shape] : &unknown;
		if (shape != last && !shapes_equal(shape, last))
			vec_push(&self->survey.runs, (struct shape_run){ address, *shape });
		last = shape;
	}
	vec_push(&self->survey.runs, (struct shape_run){ sheet->end, unknown });
}

struct survey survey_code(const struct survey_request *request)
{
	struct surveyor self = { .request = request, .sheet = request->sheet };
	add_symbols(&self);
	sweep(&self);
	add_passed_functions(&self);
	split_functions(&self);
	collect_runs(&self);
	outline_release(&self.outline);
	vec_free(&self.assumed_returns);
	return self.survey;
}

void survey_free(struct survey *survey)
{
	vec_free(&survey->functions);
	vec_free(&survey->runs);
}
