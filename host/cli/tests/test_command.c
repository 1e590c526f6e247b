#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/cli/command.h"
#include "host/transport/shell_words.h"

static const struct option_group group = {
	"Options",
	(const struct option_spec[]){
		{ OPTION_ALL_CPUS, 'a', NULL, "", NULL },
		{ OPTION_FREQ, 'F', "HZ", "", "rate" },
		{ OPTION_INTR_REGS, 'I', "[=LIST]", "", NULL },
		{ 0 },
	},
};

static const struct command command = {
	.groups = (const struct option_group *const[]){ &group, NULL },
	.takes_command = true,
	.max_operands = 1,
};

static void show(struct buffer *out, const struct arguments *arguments)
{
	struct error err;
	uint64_t frequency = 7;
	if (!option_number(arguments, OPTION_FREQ, 1, 100, &frequency, &err)) {
		buffer_printf(out, "%s", err.text);
		return;
	}
	buffer_printf(out, "%u%s", (unsigned)frequency,
	              option_given(arguments, OPTION_ALL_CPUS) ? " all" : "");
	AUTO_STRING_LIST string_list registers = option_list(arguments, OPTION_INTR_REGS);
	vec_for_each(name, &registers)
		buffer_printf(out, " %%%s", *name);
	vec_for_each(operand, &arguments->operands)
		buffer_printf(out, " <%s>", *operand);
	for (char **word = arguments->command; word && *word; word++)
		buffer_printf(out, " [%s]", *word);
}

static void test_command_lines(void **state)
{
	(void)state;
	static const char *const rows[][2] = {
		{ "", "7" },
		{ "-aF99", "99 all" },
		{ "-F 1 --freq 2 --rate=3", "3" },
		{ "-I file", "7 <file>" },
		{ "-I=ip,sp --intr-regs=ax, -", "7 %ip %sp %ax % <->" },
		{ "-a -- ls -F '' --", "7 all [ls] [-F] [] [--]" },
		{ "-F 101", "--freq takes a whole number from 1 to 100, not '101'" },
		{ "-F -a", "--freq takes a whole number from 1 to 100, not '-a'" },
		{ "-F", "--freq needs a value: HZ" },
		{ "--all-cpus=yes", "--all-cpus takes no value" },
		{ "--fre=1", "unknown option --fre; did you mean --freq?" },
		{ "--nothing", "unknown option --nothing" },
		{ "-ax", "unknown option -x" },
		{ "one two", "unexpected argument 'two'; put -- before a command to run" },
		{ "--", "no command follows --" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		word_list words = { 0 };
		assert_true(shell_split(rows[i][0], &words));
		vec_push(&words, NULL);
		struct arguments arguments = { 0 };
		struct error err = { .kind = ERROR_USAGE };
		AUTO_BUFFER struct buffer shown = { 0 };
		if (arguments_parse(&command, words.items, &arguments, &err))
			show(&shown, &arguments);
		else
			buffer_printf(&shown, "%s", err.text);
		assert_string_equal(buffer_text(&shown), rows[i][1]);
		assert_int_equal(err.kind, ERROR_USAGE);
		arguments_free(&arguments);
		word_list_free(&words);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_command_lines),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
