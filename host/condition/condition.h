/* A probe's "if COND". The same test runs in the kernel, as BPF, or else on the host. */
#pragma once

#include "host/variable/value.h"

struct condition;

/* The span's text must outlive the condition. */
bool condition_parse(struct spec_span text, struct condition **out, struct error *err);
void condition_free(struct condition *condition); /* Accepts NULL. */

#define MAX_PATTERN_LENGTH 128

/* A string in a condition. A NUL follows its bytes. */
struct text_pattern {
	uint8_t bytes[MAX_PATTERN_LENGTH + 1];
	size_t length;
	bool is_prefix;
};

/* What the variable is compared with, or NULL for a number. Its reading is then 1 for a match, or 0. */
const struct text_pattern *condition_pattern(const struct condition *condition, size_t variable);
/*
 * How many of the pattern's bytes a C string must start with. `limit` is the size of the array that holds it,
 * or 0. False if no such string matches.
 */
bool pattern_bytes_in_c_string(const struct text_pattern *pattern, uint64_t limit, size_t *count);

/*
 * Fills the empty `variables` with the values that it reads at this site, always in the same order for one
 * text. Each is a single number or text. The name of an enumerator becomes a constant. Free them even after a
 * failure.
 */
bool condition_resolve(const struct condition *condition, struct probed_file *file,
                       const struct probe_site *site, value_list *variables, struct error *err);

/* Appends the instructions of a BPF_PROG_TYPE_KPROBE program. Fails, saying why, if BPF cannot reach a
 * variable. */
bool condition_compile(const struct condition *condition, const value_list *variables,
                       const struct probed_file *file, const struct probe_site *site, struct buffer *program,
                       struct error *err);

/* There is a reading for each variable. A comparison with one that is not known is false. */
bool condition_holds(const struct condition *condition, const value_list *variables,
                     const struct value_reading *readings);
