/* Which changes make a comparison fail. */
#pragma once

#include "host/profile/comparison.h"

/* All in percent. A limit that is not set is infinite. */
struct fail_limits {
	double function_limit, total_limit;
	double min_share; /* Of the weight after. Smaller rows never fail. */
};

/* The function's self if that fails, else its total if that does, else NULL. */
const struct change *gate_failing_change(const struct fail_limits *gate, const struct comparison *comparison,
                                         const struct compared_function *function);
bool gate_fails_total(const struct fail_limits *gate, const struct comparison *comparison);
