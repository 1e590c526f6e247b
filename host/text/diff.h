/* A comparison of two recordings, for people and for programs. */
#pragma once

#include "host/profile/gate.h"

/* By enum basis, and ending with NULL. */
extern const char *const basis_names[];

/* A header in lines that start with '#', then the functions. Those that are noise and never reach
 * `min_percent` of a side are left out. */
void describe_diff(struct buffer *out, const struct comparison *comparison, double min_percent);
void describe_diff_json(struct buffer *out, const struct comparison *comparison,
                        const struct fail_limits *gate);
/* A line for each function that fails the gate. Returns how many do. */
size_t describe_regressions(struct buffer *out, const struct comparison *comparison,
                            const struct fail_limits *gate);
/* Such as "+12.0%, from 1.00s to 1.12s". */
void describe_growth(struct buffer *out, const struct comparison *comparison, const struct change *change);
