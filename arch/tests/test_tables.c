/* Every architecture's tables have all that the host uses without asking. docs/internals/porting.md lists the
 * same. */
#include "arch/arch.h"
#include "arch/calling.h"
#include "arch/frame_rules.h"
#include "arch/libunwind_adapter.h"
#include "arch/plt.h"
#include "arch/probe_rules.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* Within a function that returns the first requirement that does not hold, or NULL. */
#define REQUIRE(condition)                                                                                   \
	do {                                                                                                 \
		if (!(condition))                                                                            \
			return #condition;                                                                   \
	} while (0)

static const char *fault_in_identity(const struct arch *arch)
{
	REQUIRE(arch->name);
	REQUIRE(arch->machines && arch->machines[0]);
	REQUIRE(arch->elf_machine);
	REQUIRE(arch->word_size == 4 || arch->word_size == 8);
	REQUIRE(!arch->compat_name || arch_by_name(arch->compat_name));
	REQUIRE(arch->agent_start && arch->agent_end > arch->agent_start);
	return NULL;
}

static const char *fault_in_registers(const struct arch *arch)
{
	const struct register_table *table = arch->registers;
	REQUIRE(arch->registers);
	REQUIRE(table->arch_name && !strcmp(table->arch_name, arch->name));
	REQUIRE(table->word_size == arch->word_size);
	REQUIRE(table->pc != table->sp);
	REQUIRE(register_by_perf_index(table, table->pc) && register_by_perf_index(table, table->sp));
	REQUIRE(register_by_perf_index(table, table->sp)->dwarf != NO_DWARF_NUMBER);
	REQUIRE(table->unwind_mask & BIT(table->sp));
	for (size_t i = 0; i < table->count; i++)
		REQUIRE(table->registers[i].dwarf < FRAME_REGISTERS);
	return NULL;
}

static const char *fault_in_set(const struct arch *arch, const struct instruction_set *set)
{
	REQUIRE(set->decode);
	REQUIRE(set->alignment && set->alignment <= set->direct_call_length);
	REQUIRE(set->direct_call_length <= set->max_length);
	REQUIRE(set->frame_pointer && register_by_dwarf(arch->registers, set->frame_pointer));
	REQUIRE(set->call_alignment && set->call_alignment <= 32);
	REQUIRE(!set->prologue_reach || arch->frame_rules->link_register != NO_DWARF_NUMBER);
	return NULL;
}

static const char *fault_in_unwinding(const struct arch *arch)
{
	const struct frame_rules *rules = arch->frame_rules;
	REQUIRE(arch->frame_rules);
	REQUIRE(rules->follows_call);
	REQUIRE(rules->is_frameless);
	/* No psABI gives the link register the number 0, so that is a member left out. */
	REQUIRE(rules->link_register == NO_DWARF_NUMBER ||
	        (rules->link_register && register_by_dwarf(arch->registers, (unsigned)rules->link_register)));
	REQUIRE(arch->libunwind);
	REQUIRE(!rules->index || (rules->index->find && arch->libunwind->run_opcodes));
	REQUIRE(!rules->helpers ||
	        (rules->helpers->may_be_inside && rules->helpers->follow && rules->helpers->call_length &&
	         register_by_dwarf(arch->registers, rules->helpers->link_register)));
	if (!rules->instructions)
		return NULL;
	REQUIRE(!arch->mode_bits || rules->infer_mode);
	const char *fault = NULL;
	for (unsigned mode = 0; mode <= arch->mode_bits && !fault; mode++)
		fault = fault_in_set(arch, &rules->instructions[mode]);
	return fault;
}

static const char *fault_in_names(const struct arch *arch)
{
	REQUIRE(arch->plt_rules);
	REQUIRE(arch->plt_rules->alignment);
	REQUIRE(arch->plt_rules->read_entry);
	return NULL;
}

static const char *fault_in_probes(const struct arch *arch)
{
	const struct calling_convention *calling = arch->calling;
	const struct register_table *table = arch->registers;
	REQUIRE(arch->probe_rules);
	REQUIRE(arch->probe_rules->judge);
	REQUIRE(arch->probe_rules->has_jump);
	REQUIRE(arch->calling);
	REQUIRE((int)calling->stack_pointer == register_by_perf_index(table, table->sp)->dwarf);
	REQUIRE(calling->frame_pointer && register_by_dwarf(table, calling->frame_pointer));
	REQUIRE(!calling->pushed_by_call == (arch->frame_rules->link_register != NO_DWARF_NUMBER));
	REQUIRE(calling->argument_registers);
	REQUIRE(calling->first_float_register &&
	        calling->first_float_register <= calling->last_float_register);
	REQUIRE(calling->got_relocation);
	REQUIRE(calling->place_arguments);
	REQUIRE(calling->place_result);
	REQUIRE(calling->is_in_epilogue);
	REQUIRE(calling->parse_operand);
	return NULL;
}

/* Each check may rely on those before it. */
static const char *first_fault(const struct arch *arch)
{
	static const char *(*const checks[])(const struct arch *) = {
		fault_in_identity, fault_in_registers, fault_in_unwinding, fault_in_names, fault_in_probes,
	};
	const char *fault = NULL;
	for (size_t i = 0; i < ARRAY_LEN(checks) && !fault; i++)
		fault = checks[i](arch);
	return fault;
}

static void test_every_port_is_whole(void **state)
{
	(void)state;
	assert_non_null(arch_list[0]);
	for (const struct arch *const *arch = arch_list; *arch; arch++) {
		const char *fault = first_fault(*arch);
		if (fault)
			fail_msg("port %td (%s) needs %s", arch - arch_list, (*arch)->name ?: "no name",
			         fault);
	}
}

static void test_a_table_that_is_left_out_is_named(void **state)
{
	(void)state;
#define MEMBER(name) { #name, offsetof(struct arch, name) }
	static const struct {
		const char *name;
		size_t offset;
	} rows[] = {
		MEMBER(name),        MEMBER(machines),  MEMBER(registers),   MEMBER(frame_rules),
		MEMBER(plt_rules),   MEMBER(libunwind), MEMBER(probe_rules), MEMBER(calling),
		MEMBER(agent_start), MEMBER(agent_end),
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct arch port = *arch_list[0];
		memset((char *)&port + rows[i].offset, 0, sizeof(void *));
		const char *fault = first_fault(&port);
		if (!fault || !strstr(fault, rows[i].name))
			fail_msg("without %s, the fault is %s", rows[i].name, fault ?: "none");
	}
}

static void test_a_64_bit_kernel_is_found_behind_uname(void **state)
{
	(void)state;
	static const struct {
		const char *shown, *real, *want;
	} rows[] = {
		{ "armv8l", "aarch64", "arm64" }, { "armv8l", "", "arm64" },
		{ "armv8l", "armv8l", "arm32" },  { "armv5tejl", "", "arm32" },
		{ "armv6l", "armv6l", "arm32" },  { "i686", "x86_64", "x86_64" },
		{ "i486", "", "x86_32" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		assert_string_equal(arch_of_kernel(rows[i].shown, rows[i].real)->name, rows[i].want);
	assert_null(arch_of_kernel("armv5teb", ""));
	assert_null(arch_of_kernel("armv4tl", "armv4tl"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_port_is_whole),
		cmocka_unit_test(test_a_64_bit_kernel_is_found_behind_uname),
		cmocka_unit_test(test_a_table_that_is_left_out_is_named),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
