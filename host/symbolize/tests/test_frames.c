/* The unwinder and the symbolizer together, on assembled code and made-up stacks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <string.h>

#include "common/io.h"
#include "host/symbolize/symbolizer.h"
#include "host/unwind/unwind.h"

#define BASE UINT64_C(0x50000000)
#define SP UINT64_C(0x7f000000)
#define AUTH_MASK UINT64_C(0x007f000000000000)

/* A value is a label of the architecture's fixture, or else a number. */
struct row {
	const char *name, *pc;
	const char *registers[2][2]; /* Names and values. */
	struct {
		uint32_t offset;
		const char *value;
	} words[4]; /* Highest first. */
	uint32_t size;
	bool unreadable, signed_addresses;
	const char *want;
	const char *or_cut; /* What libunwind 1.6 gives, where that is less. */
	bool is_cached;     /* Else it is for the libunwind engine. */
};

struct fixture {
	struct machine_info machine;
	struct module_set modules;
	struct module *module;
	struct address_space space;
};

static void assemble(struct fixture *fixture, const char *arch, const char *triplet)
{
	char path[] = "/tmp/xanalyze-walk-XXXXXX";
	AUTO_CLOSE int fd = mkstemp(path);
	AUTO_FREE char *command = must_asprintf(
		"%s-gcc -nostdlib -static -Wl,--build-id,-z,noexecstack host/symbolize/tests/%s.s -o %s",
		triplet, arch, path);
	AUTO_BUFFER struct buffer file = { 0 };
	assert_true(fd >= 0 && system(command) == 0 && read_file(path, MIB, &file));
	unlink(path);
	struct identity identity;
	assert_true(identity_of_memory(file.data, file.size, &identity));
	module_set_add_vdso(&fixture->modules, file.data, file.size);
	fixture->module = module_set_get(&fixture->modules, "[vdso]", &identity);
	assert_true(module_load(fixture->module));
	assert_int_equal(fixture->module->entry_point, 0); /* It came as a vDSO, but stands for a program. */
	fixture->module->entry_point = image_entry_point(fixture->module->binary);
	fixture->machine = (struct machine_info){ .arch = arch_by_name(arch), .auth_mask = AUTH_MASK };
	address_space_map(&fixture->space, (struct mapping){ BASE, BASE + file.size, 0, fixture->module });
	const struct identity none = { 0 };
	address_space_map(
		&fixture->space,
		(struct mapping){ 0x1000, 0x2000, 0, module_set_get(&fixture->modules, "/gone", &none) });
	address_space_map(
		&fixture->space,
		(struct mapping){ 0x2000, 0x3000, 0, module_set_get(&fixture->modules, "[uprobes]", &none) });
}

static uint64_t value_of(const struct fixture *fixture, const char *text)
{
	GElf_Phdr first;
	assert_non_null(gelf_getphdr(image_elf(fixture->module->binary), 0, &first));
	vec_for_each(symbol, &module_symbols(fixture->module)->symbols)
		if (!strcmp(symbol->name, text))
			return BASE + symbol->start - first.p_vaddr;
	assert_memory_equal(text, "0x", 2);
	return strtoull(text, NULL, 16);
}

static void describe(struct buffer *out, const struct user_stack *stack)
{
	struct symbolizer *symbolizer = symbolizer_new();
	vec_for_each(frame, &stack->frames)
		buffer_printf(out, "%s ",
		              symbolize_user(symbolizer, frame->module, frame->file_offset)->function->name);
	buffer_printf(out, "%s", cut_reason(stack->end) ?: "complete");
	symbolizer_free(symbolizer);
}

static void check_row(const struct fixture *fixture, struct unwind_engine *engine, const struct row *row)
{
	const struct register_table *table = fixture->machine.arch->registers;
	uint64_t signature = row->signed_addresses ? AUTH_MASK : 0;
	struct stack_word words[ARRAY_LEN(row->words)];
	struct sample sample = {
		.word_size = table->word_size,
		.user_pc = value_of(fixture, row->pc),
		.stack = { .start = SP,
		           .size = row->size ?: 1024,
		           .hit_size_limit = !row->unreadable,
		           .words = words },
	};
	register_set_value(&sample.user_regs, table->sp, SP);
	for (size_t i = 0; i < ARRAY_LEN(row->registers) && row->registers[i][0]; i++)
		register_set_value(&sample.user_regs,
		                   register_by_name(table, row->registers[i][0])->perf_index,
		                   value_of(fixture, row->registers[i][1]) | signature);
	for (size_t i = 0; i < ARRAY_LEN(words) && row->words[i].value; i++)
		words[sample.stack.word_count++] =
			(struct stack_word){ SP + row->words[i].offset,
			                     value_of(fixture, row->words[i].value) | signature };
	struct user_stack stack = { 0 };
	unwind(engine, &fixture->machine, &fixture->space, &sample, STACK_POINTERS, &stack);
	AUTO_BUFFER struct buffer got = { 0 };
	describe(&got, &stack);
	vec_free(&stack.frames);
	if (strcmp(buffer_text(&got), row->want) != 0 && strcmp(buffer_text(&got), row->or_cut ?: "") != 0)
		fail_msg("%s: got '%s', not '%s'", row->name, buffer_text(&got), row->want);
}

static void check_rows(const char *arch, const char *triplet, const struct row *rows, size_t count)
{
	struct fixture fixture = { 0 };
	struct error err;
	assert_true(store_open(&(struct store_options){ 0 }, &fixture.modules.store, &err));
	assemble(&fixture, arch, triplet);
	struct unwind_engine *engines[] = { libunwind_engine_new(), cached_engine_new() };
	for (size_t i = 0; i < 2 * count; i++) /* The second time, rules come from the cache. */
		check_row(&fixture, engines[rows[i % count].is_cached], &rows[i % count]);
	unwind_engine_free(engines[0]);
	unwind_engine_free(engines[1]);
	address_space_clear(&fixture.space);
	module_set_free(&fixture.modules);
	store_close(fixture.modules.store);
}

#define LR(value) .registers = { { "lr", value } }

static void test_arm64(void **state)
{
	(void)state;
	static const struct row rows[] = {
		{ "a leaf", "leaf", LR("outer_return"), .words = { { 8, "start_return" } },
		  .want = "leaf outer _start complete" },
		{ "signed addresses", "signed", LR("outer_return"), .words = { { 8, "start_return" } },
		  .signed_addresses = true, .want = "signed outer _start complete" },
		{ "a stale link register", "outer_return", LR("outer_return"),
		  .words = { { 8, "start_return" } }, .want = "outer_return _start complete" },
		{ "no link register", "leaf", .want = "leaf word-absent" },
		{ "no saved address", "leaf", LR("outer_return"), .want = "leaf outer word-absent" },
		{ "a null address is no root", "outer_return", .words = { { 8, "0x0" } },
		  .want = "outer_return bad-frame" },
		{ "a short copy", "outer_return", .size = 8, .want = "outer_return stack-size" },
		{ "an untouched page", "outer_return", .size = 8, .unreadable = true,
		  .want = "outer_return stack-unreadable" },
		{ "no frame pointer", "framed", LR("outer_return"), .want = "framed word-absent" },
		{ "a frame pointer", "framed", .registers = { { "x29", "0x7f000040" } },
		  .words = { { 72, "start_return" } }, .want = "framed _start complete" },
		{ "a frame below sp", "framed", .registers = { { "x29", "0x7e000000" } },
		  .want = "framed bad-frame" },
		{ "not after a call", "leaf", LR("not_after_call"), .want = "leaf bad-frame" },
		{ "a last call", "leaf", LR("after_last"), .words = { { 8, "start_return" } },
		  .want = "leaf calls_last _start complete" },
		{ "a sample at that address", "after_last", LR("start_return"),
		  .want = "after_last _start complete" },
		{ "an unsaved link register", "leaf", LR("forgetful_return"),
		  .want = "leaf forgets_to_save word-absent" },
		{ "no CFI", "bare", LR("outer_return"), .want = "bare no-cfi" },
		{ "the PLT", "in_plt", LR("start_return"), .want = "in_plt _start complete" },
		{ "a signal", "leaf", LR("sigreturn"),
		  .words = { { 568, "after_last" }, { 560, "0x7f000300" }, { 552, "start_return" } },
		  .want = "leaf sigreturn after_last _start complete" },
		{ "a signal stack", "leaf", LR("sigreturn"),
		  .words = { { 568, "after_last" }, { 560, "0x7e000000" } },
		  .want = "leaf sigreturn stack-unreadable" },
		{ "a missing file", "leaf", LR("0x1011"), .want = "leaf [gone+0x10] no-file" },
		{ "a return probe", "leaf", LR("0x2000"), .want = "leaf return-probe" },
		{ "an epilogue that the CFI leaves out", "popped", LR("outer_return"),
		  .words = { { 24, "start_return" }, { 8, "start_return" } },
		  .want = "popped outer _start complete", .is_cached = true },
		{ "a caller without CFI", "leaf", LR("uncharted_return"),
		  .words = { { 40, "start_return" }, { 24, "start_return" }, { 8, "outer_return" } },
		  .want = "leaf uncharted outer _start complete", .is_cached = true },
		{ "no mapping", "0x10", .want = "[unknown] no-file" },
	};
	check_rows("arm64", "aarch64-linux-gnu", rows, ARRAY_LEN(rows));
}

static void test_x86_32(void **state)
{
	(void)state;
	static const struct row rows[] = {
		{ "an absent saved register", "leaf",
		  .words = { { 12, "start_return" }, { 0, "outer_return" } },
		  .want = "leaf outer _start complete" },
		{ "no return address", "leaf", .want = "leaf word-absent" },
		{ "the end of a throw", "throwing",
		  .registers = { { "bp", "0x7f000010" }, { "cx", "0x7f000040" } },
		  .words = { { 64, "rooted_return" }, { 20, "start_return" } },
		  .want = "throwing _start complete", .is_cached = true },
		{ "a subroutine of the root", "rooted_thunk", .words = { { 0, "rooted_return" } },
		  .want = "rooted_thunk rooted complete" },
		{ "the same from the cache", "rooted_thunk", .words = { { 0, "rooted_return" } },
		  .want = "rooted_thunk rooted complete", .is_cached = true },
		{ "not after a call", "leaf", .words = { { 0, "not_after_call" } },
		  .want = "leaf bad-frame" },
		{ "no frame pointer", "framed", .words = { { 4, "start_return" } },
		  .want = "framed word-absent" },
		{ "a CFA in edi, which libunwind 1.6 takes for esp", "based_on_edi",
		  .registers = { { "di", "0x7f000040" } }, .words = { { 60, "start_return" } },
		  .want = "based_on_edi _start complete", .or_cut = "based_on_edi bad-frame" },
		{ "no CFI, and a tempting frame pointer", "bare", .registers = { { "bp", "0x7f000000" } },
		  .words = { { 4, "start_return" }, { 0, "start_return" } }, .want = "bare no-cfi" },
		{ "CFI with no CFA", "no_cfa", .want = "no_cfa no-cfi" },
		{ "CFI with a wild register", "wild_register", .want = "wild_register no-cfi" },
		{ "CFI that never ends", "endless", .want = "endless no-cfi" },
		{ "a CFA in edi", "based_on_edi", .registers = { { "di", "0x7f000040" } },
		  .words = { { 60, "start_return" } }, .want = "based_on_edi _start complete",
		  .is_cached = true },
		{ "CFI that misses a push", "pushed",
		  .words = { { 16, "start_return" }, { 4, "outer_return" }, { 0, "start_return" } },
		  .want = "pushed outer _start complete", .is_cached = true },
		{ "a call that never returns", "thunk",
		  .words = { { 28, "start_return" },
		             { 16, "outer_return" },
		             { 4, "start_return" },
		             { 0, "gave_up" } },
		  .want = "thunk gives_up outer _start complete", .is_cached = true },
		{ "a pc thunk", "thunk", .words = { { 0, "start_return" } },
		  .want = "thunk _start complete" },
	};
	check_rows("x86_32", "i686-linux-gnu", rows, ARRAY_LEN(rows));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_arm64),
		cmocka_unit_test(test_x86_32),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
