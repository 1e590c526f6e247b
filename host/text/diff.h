/* A comparison of two recordings, for people and for programs. */
#pragma once

#include "host/profile/comparison.h"

/* By enum basis, and ending with NULL. */
extern const char *const basis_names[];

/* A header in lines that start with '#', then the functions. Those that are noise and never reach
 * `min_percent` of a side are left out. */
void describe_diff(struct buffer *out, const struct comparison *comparison, double min_percent);
/* `fail_above` is infinite when there is no such limit. */
void describe_diff_json(struct buffer *out, const struct comparison *comparison, double fail_above);
/* A line for each function that grew by more than `percent` and the noise. Returns how many did. */
size_t describe_regressions(struct buffer *out, const struct comparison *comparison, double percent);
