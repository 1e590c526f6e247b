#include "host/probe/safety.h"

#include <inttypes.h>
#include <string.h>

#include "arch/probe_rules.h"
#include "host/binary/demangle.h"
#include "host/binary/eh_frame.h"
#include "host/binary/go_table.h"
#include "host/probe/code_reader.h"

/* All that is known of a function with no symbol or CFI is that an instruction starts it. */
#define BARE_ENTRY_SIZE 4

/* Where a symbol says that an instruction set, or data, starts. */
struct code_mark {
	uint64_t address;
	const char *verdict;
};

struct code_judge {
	VEC(struct code_mark) marks; /* By address. */
	VEC(uint64_t) noted_entries;
	struct eh_frame eh_frame;
	struct code_extent extent;
	VEC(const char *) verdicts; /* For each byte of the extent. */
};

static void add_marks(struct code_judge *judge, const struct probe_rules *rules, const struct image *image,
                      const char *table)
{
	GElf_Shdr header;
	Elf_Data *data = image ? elf_getdata(image_section(image, table, &header), NULL) : NULL;
	GElf_Sym entry;
	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(image_elf(image), header.sh_link, entry.st_name), *verdict;
		unsigned type = GELF_ST_TYPE(entry.st_info);
		GElf_Shdr section;
		if (name && gelf_getshdr(elf_getscn(image_elf(image), entry.st_shndx), &section) &&
		    section.sh_flags & SHF_EXECINSTR &&
		    rules->judge_symbol(name, entry.st_value, type == STT_FUNC || type == STT_GNU_IFUNC,
		                        &verdict))
			vec_push(&judge->marks,
			         (struct code_mark){ image_code_address(image, entry.st_value), verdict });
	}
}

/* Go's table has what a stripped program's symbols would have said. */
static void add_go_marks(struct code_judge *judge, const struct probed_file *file)
{
	struct go_table *table;
	struct error ignored;
	if (!go_table_open(file->binary, &table, &ignored))
		return;
	for (size_t i = 0; i < go_function_count(table); i++) {
		struct go_function function;
		const char *verdict;
		if (go_function_by_index(table, i, &function) &&
		    file->arch->probe_rules->judge_symbol("", function.entry, true, &verdict))
			vec_push(&judge->marks, (struct code_mark){ function.entry, verdict });
	}
	go_table_close(table);
}

/* Of two marks at one address, a refusal comes last and so holds. */
static int compare_marks(const void *left, const void *right)
{
	const struct code_mark *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(a->verdict != NULL, b->verdict != NULL);
}

static void read_marks(struct code_judge *judge, const struct probed_file *file)
{
	add_marks(judge, file->arch->probe_rules, file->binary, ".dynsym");
	add_marks(judge, file->arch->probe_rules, file->binary, ".symtab");
	add_marks(judge, file->arch->probe_rules, file->debug, ".symtab");
	add_go_marks(judge, file);
	vec_sort(&judge->marks, compare_marks);
}

static void apply_marks(struct code_judge *judge)
{
	size_t first = vec_count_up_to(&judge->marks, address, judge->extent.start);
	/* Without mapping symbols, an earlier function's mark says nothing of this one. */
	bool is_known = first && (judge->extent.symbol ||
	                          judge->marks.items[first - 1].address == judge->extent.start);
	for (size_t at = 0; at < judge->verdicts.count; at++) {
		size_t count = vec_count_up_to(&judge->marks, address, judge->extent.start + at);
		if (!is_known)
			judge->verdicts.items[at] = "has no symbol to tell its instruction set";
		else if (judge->marks.items[count - 1].verdict)
			judge->verdicts.items[at] = judge->marks.items[count - 1].verdict;
	}
}

/* Nothing decodes the second set here, so only a function's entry is known to start an instruction. */
static void allow_breakpoint_at_entry(const struct probed_file *file, struct cursor code)
{
	const struct probe_rules *rules = file->arch->probe_rules;
	const char **verdicts = file->code_judge->verdicts.items;
	for (size_t at = 0; at < code.size; at++) {
		if (verdicts[at] != rules->other_set_verdict)
			continue;
		if (at)
			verdicts[at] =
				"is inside a function, in code where only an entry can take a breakpoint";
		else
			verdicts[at] = rules->judge_other_set_entry(code);
	}
}

static void apply_kernel_verdicts(const struct probed_file *file, struct cursor code)
{
	const char **verdicts = file->code_judge->verdicts.items;
	for (; code.pos < code.size; code.pos++)
		if (!verdicts[code.pos])
			verdicts[code.pos] =
				file->arch->probe_rules->judge_on_kernel(code, file->kernel_version);
}

static struct code_judge *judge_of(struct probed_file *file)
{
	if (!file->code_judge) {
		file->code_judge = must_calloc(1, sizeof(*file->code_judge));
		file->code_judge->eh_frame = eh_frame_read(file->binary);
		if (file->arch->probe_rules->judge_symbol)
			read_marks(file->code_judge, file);
	}
	return file->code_judge;
}

void code_judge_free(struct code_judge *judge)
{
	if (!judge)
		return;
	eh_frame_free(&judge->eh_frame);
	vec_free(&judge->marks);
	vec_free(&judge->noted_entries);
	vec_free(&judge->verdicts);
	free(judge);
}

void code_note_entry(struct probed_file *file, uint64_t pointer)
{
	struct code_judge *judge = judge_of(file);
	const struct probe_rules *rules = file->arch->probe_rules;
	struct code_mark mark = { .address = image_code_address(file->binary, pointer) };
	vec_push(&judge->noted_entries, mark.address);
	if (rules->judge_symbol && rules->judge_symbol("", pointer, true, &mark.verdict)) {
		vec_push(&judge->marks, mark);
		vec_sort(&judge->marks, compare_marks);
	}
	judge->extent = (struct code_extent){ 0 };
}

bool code_is_in_other_set(struct probed_file *file, uint64_t address)
{
	const struct code_judge *judge = judge_of(file);
	size_t count = vec_count_up_to(&judge->marks, address, address);
	return count && judge->marks.items[count - 1].verdict == file->arch->probe_rules->other_set_verdict;
}

static bool is_noted_entry(const struct code_judge *judge, uint64_t address)
{
	vec_for_each(entry, &judge->noted_entries)
		if (*entry == address)
			return true;
	return false;
}

bool code_extent_at(struct probed_file *file, uint64_t address, struct code_extent *out)
{
	const struct symbol *symbol = symbol_table_find(&file->symbols, address);
	const struct fde *fde = eh_frame_find(&judge_of(file)->eh_frame, address);
	/* A signal trampoline's entry starts a byte early, in whatever comes before it. */
	if (fde && fde->is_signal_frame)
		fde = NULL;
	bool is_covered = fde || (symbol && (symbol->is_sized || symbol->start == address));
	if (!is_covered && is_noted_entry(file->code_judge, address)) {
		*out = (struct code_extent){ address, address + BARE_ENTRY_SIZE, NULL };
		return true;
	}
	/* A symbol with no size reaches the next, which in a stripped file may be many functions away. */
	if (symbol && (symbol->is_sized || !fde || fde->start <= symbol->start)) {
		*out = (struct code_extent){ symbol->start, symbol->end, symbol->name };
		if (!symbol->is_sized && fde)
			out->end = MIN_OF(out->end, fde->end);
	} else if (fde) {
		*out = (struct code_extent){ fde->start, fde->end, NULL };
	}
	return symbol || fde;
}

/* Judges the function that holds the address, unless it was the last one judged. */
static bool judge_function(struct probed_file *file, uint64_t address, struct error *err)
{
	struct code_judge *judge = judge_of(file);
	struct code_extent extent;
	struct cursor segment = probed_code_at(file, address);
	if (segment.failed)
		return error_set(err, "0x%" PRIx64 " is not in the code of %s", address, file->path);
	if (!code_extent_at(file, address, &extent))
		return error_set(err,
		                 "no symbol or CFI covers 0x%" PRIx64
		                 ", so it cannot be checked. Give the debug file with --debug-dir",
		                 address);
	if (extent.start == judge->extent.start && extent.end == judge->extent.end)
		return true;
	const struct probe_rules *rules = file->arch->probe_rules;
	cursor_seek(&segment, segment.pos - (address - extent.start));
	struct cursor code = cursor_slice(&segment, extent.end - extent.start);
	if (code.failed)
		return error_set(err, "the function at 0x%" PRIx64 " reaches outside the code of %s",
		                 extent.start, file->path);
	judge->extent = extent;
	vec_reserve(&judge->verdicts, code.size);
	judge->verdicts.count = code.size;
	rules->judge(code, file->arch->word_size, judge->verdicts.items);
	if (rules->judge_symbol)
		apply_marks(judge);
	if (rules->other_set_verdict && file->takes_breakpoints)
		allow_breakpoint_at_entry(file, code);
	if (rules->judge_on_kernel && file->kernel_version)
		apply_kernel_verdicts(file, code);
	return true;
}

static void print_place(struct buffer *out, const struct code_extent *extent, uint64_t offset)
{
	if (!extent->symbol) {
		buffer_printf(out, "0x%" PRIx64, extent->start + offset);
		return;
	}
	AUTO_FREE char *demangled =
		symbol_is_fragment(extent->symbol) ? NULL : demangle(extent->symbol, DEMANGLE_NAME);
	const char *name = demangled ?: extent->symbol;
	buffer_printf(out, "%.*s+%" PRIu64, (int)strcspn(name, "@"), name, offset);
}

static bool refuse(const struct code_judge *judge, uint64_t offset, const char *reason, struct error *err)
{
	size_t count = judge->verdicts.count, before = MIN_OF(offset, count), after = before;
	while (before && judge->verdicts.items[before - 1])
		before--;
	while (after < count && judge->verdicts.items[after])
		after++;
	AUTO_BUFFER struct buffer text = { 0 };
	print_place(&text, &judge->extent, offset);
	buffer_printf(&text, ": it %s", reason);
	if (before || after < count)
		buffer_printf(&text, ". The nearest valid %s ",
		              before && after < count ? "places are" : "place is");
	if (before)
		print_place(&text, &judge->extent, before - 1);
	if (before && after < count)
		buffer_printf(&text, " and ");
	if (after < count)
		print_place(&text, &judge->extent, after);
	return error_set(err, "cannot probe %s", buffer_text(&text));
}

bool check_offset(struct probed_file *file, uint64_t start, uint64_t offset, struct error *err)
{
	if (!judge_function(file, start, err))
		return false;
	const struct code_judge *judge = file->code_judge;
	uint64_t within = start - judge->extent.start;
	if (offset >= judge->verdicts.count - within)
		return refuse(judge, MAX_OF(offset, within + offset), "is past the function's end", err);
	const char *verdict = judge->verdicts.items[within + offset];
	return !verdict || refuse(judge, within + offset, verdict, err);
}

const char *instruction_verdict(struct probed_file *file, uint64_t address)
{
	struct error ignored;
	if (!judge_function(file, address, &ignored))
		return "is not in a function that can be checked";
	return file->code_judge->verdicts.items[address - file->code_judge->extent.start];
}

bool check_instruction(struct probed_file *file, uint64_t address, struct error *err)
{
	return check_offset(file, address, 0, err);
}
