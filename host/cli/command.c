#include "host/cli/command.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/buffer.h"
#include "common/parse.h"
#include "host/base/intern.h"
#include "host/base/typed_text.h"
#include "host/probe/name_pattern.h"

static const struct option_spec help_option = { .id = OPTION_HELP, .letter = 'h' };

const char *option_name(enum option_id id)
{
#define OPTION_NAME(id, name) [id] = name,
	static const char *const names[OPTION_ID_COUNT] = { OPTION_IDS(OPTION_NAME) };
#undef OPTION_NAME
	assert(id > END_OF_OPTIONS && id < OPTION_ID_COUNT);
	return names[id];
}

static bool name_is(const char *name, const char *text, size_t length)
{
	return name && strlen(name) == length && !memcmp(name, text, length);
}

static bool spec_matches(const struct option_spec *spec, bool is_long, const char *text, size_t length)
{
	if (!is_long)
		return spec->letter == *text;
	return name_is(option_name(spec->id), text, length) || name_is(spec->alias, text, length);
}

static const struct option_spec *find_spec(const struct command *command, bool is_long, const char *text,
                                           size_t length)
{
	for (const struct option_group *const *group = command->groups; *group; group++)
		for (const struct option_spec *spec = (*group)->options; spec->id != END_OF_OPTIONS; spec++)
			if (spec_matches(spec, is_long, text, length))
				return spec;
	return spec_matches(&help_option, is_long, text, length) ? &help_option : NULL;
}

/* A path or a thread's name can really end in a blank. */
static bool keeps_blanks(const struct option_spec *spec)
{
	static const char *const paths[] = { "FILE", "DIR", "PATH", "ELF", "OLD=" };
	for (size_t i = 0; i < ARRAY_LEN(paths); i++)
		if (strstr(spec->value_name, paths[i]))
			return true;
	return spec->id == OPTION_COMM || spec->id == OPTION_PID;
}

static bool is_operand(const char *word)
{
	return word[0] != '-' || !word[1];
}

/* Takes the next word of `*argv` when the option needs a value and has none attached. */
static bool add_option(const struct option_spec *spec, char *value, char ***argv, struct arguments *out,
                       struct error *err)
{
	if (value && !spec->value_name)
		return error_usage(err, "--%s takes no value", option_name(spec->id));
	if (!value && spec->value_name && spec->value_name[0] != '[') {
		value = **argv;
		if (!value)
			return error_usage(err, "--%s needs a value: %s", option_name(spec->id),
			                   spec->value_name);
		drop_line_ending(value);
		++*argv;
	}
	if (value && !keeps_blanks(spec))
		value = trim_blanks(value);
	vec_push(&out->options, (struct given_option){ spec, value });
	while (value && !strcmp(spec->value_name, "FILE...") && **argv && is_operand(**argv)) {
		drop_line_ending(**argv);
		vec_push(&out->options, (struct given_option){ spec, *(*argv)++ });
	}
	return true;
}

static bool refuse_long(const struct command *command, const char *text, size_t length, struct error *err)
{
	AUTO_FREE char *wanted = must_asprintf("--%.*s", (int)length, text);
	AUTO_BUFFER struct buffer hint = { 0 };
	struct suggestions near = { .wanted = wanted };
	struct interner names = { 0 };
	for (const struct option_group *const *group = command->groups; *group; group++) {
		for (const struct option_spec *spec = (*group)->options; spec->id != END_OF_OPTIONS; spec++) {
			AUTO_FREE char *name = must_asprintf("--%s", option_name(spec->id));
			suggestions_offer(&near, intern(&names, name));
		}
	}
	suggestions_offer(&near, "--help");
	suggestions_keep_nearest(&near);
	suggestions_text(&near, &hint);
	interner_free(&names);
	return error_usage(err, "unknown option %s%s", wanted, buffer_text(&hint));
}

static bool parse_long(const struct command *command, char *text, char ***argv, struct arguments *out,
                       struct error *err)
{
	size_t length = strcspn(text, "=");
	const struct option_spec *spec = find_spec(command, true, text, length);
	if (!spec)
		return refuse_long(command, text, length, err);
	return add_option(spec, text[length] ? text + length + 1 : NULL, argv, out, err);
}

static bool parse_letters(const struct command *command, char *text, char ***argv, struct arguments *out,
                          struct error *err)
{
	for (; *text; text++) {
		const struct option_spec *spec = find_spec(command, false, text, 1);
		if (!spec)
			return error_usage(err, "unknown option -%c", *text);
		if (spec->value_name)
			return add_option(spec, text[1] ? text + 1 + (text[1] == '=') : NULL, argv, out, err);
		vec_push(&out->options, (struct given_option){ spec, NULL });
	}
	return true;
}

/* With "--" further on, a stray word is more likely a value that lost its option. */
static bool has_separator(char **argv)
{
	for (; *argv; argv++)
		if (!strcmp(*argv, "--"))
			return true;
	return false;
}

bool arguments_parse(const struct command *command, char **argv, struct arguments *out, struct error *err)
{
	bool only_operands = false;
	while (*argv && !out->command) {
		char *word = *argv++;
		drop_line_ending(word);
		if (is_operand(word) && command->takes_command && !command->max_operands &&
		    !has_separator(argv)) {
			out->command = argv - 1;
		} else if (only_operands || is_operand(word)) {
			if (out->operands.count == command->max_operands)
				return error_usage(err, "unexpected argument '%s'%s", word,
				                   command->takes_command ? "; put -- before a command to run"
				                                          : "");
			vec_push(&out->operands, word);
			vec_push(&out->options_before, out->options.count);
		} else if (!strcmp(word, "--")) {
			only_operands = true;
			if (command->takes_command && !*argv)
				return error_usage(err, "no command follows --");
			out->command = command->takes_command ? argv : NULL;
		} else if (word[1] == '-') {
			if (!parse_long(command, word + 2, &argv, out, err))
				return false;
		} else if (!parse_letters(command, word + 1, &argv, out, err)) {
			return false;
		}
	}
	return true;
}

void arguments_free(struct arguments *arguments)
{
	vec_free(&arguments->options);
	vec_free(&arguments->operands);
	vec_free(&arguments->options_before);
}

bool option_is(const struct given_option *option, enum option_id id)
{
	return option->spec->id == id;
}

bool refuse_options(const struct arguments *arguments, const enum option_id *ids, const char *reason,
                    struct error *err)
{
	for (; *ids; ids++)
		if (option_given(arguments, *ids))
			return error_usage(err, "--%s %s", option_name(*ids), reason);
	return true;
}

bool option_given(const struct arguments *arguments, enum option_id id)
{
	vec_for_each(option, &arguments->options)
		if (option_is(option, id))
			return true;
	return false;
}

const char *option_value(const struct arguments *arguments, enum option_id id, const char *fallback)
{
	vec_for_each(option, &arguments->options)
		if (option_is(option, id) && option->value)
			fallback = option->value;
	return fallback;
}

bool option_number(const struct arguments *arguments, enum option_id id, uint64_t min, uint64_t max,
                   uint64_t *out, struct error *err)
{
	const char *text = option_value(arguments, id, NULL);
	if (text && (!parse_decimal(text, out) || *out < min || *out > max))
		return error_usage(err, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
		                   option_name(id), min, max, text);
	return true;
}

bool option_size(const struct arguments *arguments, enum option_id id, uint64_t min, uint64_t max,
                 uint64_t *bytes, struct error *err)
{
	const char *text = option_value(arguments, id, NULL);
	if (text && (!parse_size(text, bytes) || *bytes < min || *bytes > max))
		return error_usage(
			err, "--%s takes a size from %" PRIu64 " to %" PRIu64 " bytes, such as 32K, not '%s'",
			option_name(id), min, max, text);
	return true;
}

bool option_duration(const struct arguments *arguments, enum option_id id, uint64_t *ns, struct error *err)
{
	const char *text = option_value(arguments, id, NULL);
	if (text && !parse_duration(text, ns))
		return error_usage(err, "--%s takes a time such as 500ms, 10s or 2m, not '%s'",
		                   option_name(id), text);
	return true;
}

bool option_percent(const struct arguments *arguments, enum option_id id, double *percent, struct error *err)
{
	const char *text = option_value(arguments, id, NULL);
	if (!text)
		return true;
	char *end;
	*percent = strtod(text, &end);
	bool is_plain_number = end > text && end == text + strspn(text, "0123456789.");
	if (!is_plain_number || (*end && strcmp(end + strspn(end, BLANKS), "%") != 0))
		return error_usage(err, "--%s takes a percentage such as 5 or 0.5, not '%s'", option_name(id),
		                   text);
	return true;
}

bool option_choice(const struct arguments *arguments, enum option_id id, const char *const *choices,
                   int *index, struct error *err)
{
	const char *text = option_value(arguments, id, NULL);
	if (!text)
		return true;
	AUTO_BUFFER struct buffer list = { 0 };
	for (int i = 0; choices[i]; i++) {
		if (!strcasecmp(text, choices[i])) {
			*index = i;
			return true;
		}
		if (i)
			buffer_printf(&list, "%s", choices[i + 1] ? ", " : " or ");
		buffer_printf(&list, "%s", choices[i]);
	}
	return error_usage(err, "--%s takes %s, not '%s'", option_name(id), buffer_text(&list), text);
}

static char *copy_item(enum option_id id, const char *item, size_t length)
{
	AUTO_FREE char *copy = must_strndup(item, length);
	/* The kernel may have cut a name just after a blank. --comm is tried both ways. */
	if (id == OPTION_COMM || (id == OPTION_PID && length == CUT_COMM_LENGTH && *item != ' '))
		return pointer_take(&copy);
	return must_strdup(trim_blanks(copy));
}

string_list option_list(const struct arguments *arguments, enum option_id id)
{
	string_list list = { 0 };
	vec_for_each(option, &arguments->options) {
		for (const char *item = option_is(option, id) ? option->value : NULL; item;) {
			size_t length = strcspn(item, ",");
			vec_push(&list, copy_item(id, item, length));
			item = item[length] ? item + length + 1 : NULL;
		}
	}
	return list;
}

void string_list_free(string_list *list)
{
	vec_for_each(item, list)
		free(*item);
	vec_free(list);
}

static void print_option(const struct option_spec *spec)
{
	const int help_column = 28;
	int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
	width += printf("--%s", option_name(spec->id));
	if (spec->value_name)
		width += printf("%s%s", spec->value_name[0] == '[' ? "" : " ", spec->value_name);
	if (width >= help_column) {
		putchar('\n');
		width = 0;
	}
	printf("%*s%s", help_column - width, "", spec->help);
	if (spec->alias)
		printf("\n%*sAlso --%s", help_column, "", spec->alias);
	putchar('\n');
}

void command_print_help(const struct command *command)
{
	printf("Usage: xanalyze %s %s\n\n%s.\n", command->name, command->usage, command->summary);
	for (const struct option_group *const *group = command->groups; *group; group++) {
		printf("\n%s:\n", (*group)->title);
		for (const struct option_spec *spec = (*group)->options; spec->id != END_OF_OPTIONS; spec++)
			print_option(spec);
	}
	puts("\nExamples:");
	for (const char *line = command->examples; *line;) {
		size_t length = strcspn(line, "\n");
		printf("  %.*s\n", (int)length, line);
		line += length + (line[length] == '\n');
	}
}
