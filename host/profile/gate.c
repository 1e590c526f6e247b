#include "host/profile/gate.h"

static bool fails(const struct fail_limits *gate, const struct comparison *comparison,
                  const struct change *change)
{
	return change_exceeds(change, gate->function_limit) &&
	       100 * (double)change->weight[AFTER] >=
	               gate->min_share * (double)comparison->whole.weight[AFTER];
}

const struct change *gate_failing_change(const struct fail_limits *gate, const struct comparison *comparison,
                                         const struct compared_function *function)
{
	if (fails(gate, comparison, &function->self))
		return &function->self;
	return fails(gate, comparison, &function->total) ? &function->total : NULL;
}

bool gate_fails_total(const struct fail_limits *gate, const struct comparison *comparison)
{
	return change_exceeds(&comparison->whole, gate->total_limit);
}
