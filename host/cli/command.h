/* A command is a table: parsing, --help and the list of commands all come from it. */
#pragma once

#include "common/error.h"
#include "host/base/vec.h"
#include "host/cli/option_ids.h"

/* The kernel keeps this much of a thread's name. */
#define CUT_COMM_LENGTH 15

struct option_spec {
	enum option_id id;
	char letter; /* 0 for none. */
	/* NULL for a switch. In brackets, as in "[=LIST]", the value is optional. "FILE..." takes the words
	 * up to the next option. */
	const char *value_name;
	const char *help;
	const char *alias; /* Another long name, or NULL. */
};

struct option_group {
	const char *title;
	const struct option_spec *options; /* Ends with a zeroed one. */
};

struct given_option {
	const struct option_spec *spec;
	const char *value; /* NULL when it has none. */
};

/* A parsed command line. The strings are argv's. */
struct arguments {
	VEC(struct given_option) options; /* In the order given. */
	VEC(const char *) operands;
	VEC(size_t) options_before; /* For each operand, how many options came before it. */
	char **command;             /* The command to run, ending with NULL; or NULL. */
};

struct command {
	const char *name;
	const char *summary;
	const char *usage;                        /* After "xanalyze NAME". */
	const char *examples;                     /* One command a line. */
	const struct option_group *const *groups; /* Ends with NULL. */
	bool takes_command;                       /* Otherwise what follows "--" is operands. */
	size_t max_operands;
	/* `*status` starts as 0. On failure the exit status is 2 for ERROR_USAGE, else 1. */
	bool (*run)(const struct arguments *arguments, int *status, struct error *err);
};

/* `argv` starts after the command's name. -h and --help are accepted, as OPTION_HELP. */
bool arguments_parse(const struct command *command, char **argv, struct arguments *out, struct error *err);
void arguments_free(struct arguments *arguments);

/* Without the dashes. */
const char *option_name(enum option_id id);

bool option_is(const struct given_option *option, enum option_id id);
bool option_given(const struct arguments *arguments, enum option_id id);
/* Fails if any of those options, which end with END_OF_OPTIONS, was given. */
bool refuse_options(const struct arguments *arguments, const enum option_id *ids, const char *reason,
                    struct error *err);
/* The last value given, or `fallback`. */
const char *option_value(const struct arguments *arguments, enum option_id id, const char *fallback);

/* These leave `*out` alone when the option was not given. */
bool option_number(const struct arguments *arguments, enum option_id id, uint64_t min, uint64_t max,
                   uint64_t *out, struct error *err);
bool option_size(const struct arguments *arguments, enum option_id id, uint64_t min, uint64_t max,
                 uint64_t *bytes, struct error *err);
bool option_duration(const struct arguments *arguments, enum option_id id, uint64_t *ns, struct error *err);
/* A decimal number, with or without "%". */
bool option_percent(const struct arguments *arguments, enum option_id id, double *percent, struct error *err);
/* `choices` ends with NULL. */
bool option_choice(const struct arguments *arguments, enum option_id id, const char *const *choices,
                   int *index, struct error *err);

/* The comma-separated items of every use of an option. Free it with string_list_free. */
typedef VEC(char *) string_list;
string_list option_list(const struct arguments *arguments, enum option_id id);
void string_list_free(string_list *list);
#define AUTO_STRING_LIST __attribute__((cleanup(string_list_free)))

void command_print_help(const struct command *command);
