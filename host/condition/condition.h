/* A probe's "if COND". The same test runs in the kernel, as BPF, or else on the host. */
#pragma once

#include "host/variable/value.h"

struct condition;

/* The span's text must outlive the condition. */
bool condition_parse(struct spec_span text, struct condition **out, struct error *err);
void condition_free(struct condition *condition); /* Accepts NULL. */

/*
 * Fills the empty `variables` with the values that it reads at this site, always in the same order for one
 * text. Each is a single number. The name of an enumerator becomes a constant. Free them even after a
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
