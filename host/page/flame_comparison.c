#include "host/page/flame_comparison.h"

#include "host/text/diff.h"

#define DIGITS 15

static void write_change(struct json *json, const char *key, const struct comparison *comparison,
                         const struct change *change)
{
	json_begin_object(json, key, JSON_INLINE);
	json_begin_array(json, "amounts", JSON_INLINE);
	for (int side = 0; side < SIDE_COUNT; side++)
		json_significant(json, NULL, change->amount[side], DIGITS);
	json_end_array(json);
	json_begin_array(json, "samples", JSON_INLINE);
	for (int side = 0; side < SIDE_COUNT; side++)
		json_uint(json, NULL, change->samples[side]);
	json_end_array(json);
	json_significant(json, "percent", change_percent(change), DIGITS);
	json_string(json, "verdict", change_verdict(comparison, change));
	json_end_object(json);
}

static void write_function(struct json *json, const struct comparison *comparison,
                           const struct compared_function *function)
{
	json_new_line(json);
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "name", function->name);
	json_bool(json, "kernel", function->is_kernel);
	json_string(json, "verdict", change_verdict(comparison, deciding_change(function)));
	write_change(json, "self", comparison, &function->self);
	write_change(json, "total", comparison, &function->total);
	json_end_object(json);
}

void flame_comparison_json(struct json *json, const struct comparison *comparison)
{
	json_begin_object(json, "comparison", JSON_INLINE);
	json_string(json, "per", basis_names[comparison->basis]);
	json_begin_array(json, "divisors", JSON_INLINE);
	for (int side = 0; side < SIDE_COUNT; side++)
		json_significant(json, NULL, comparison->typical_divisor[side], DIGITS);
	json_end_array(json);
	write_change(json, "whole", comparison, &comparison->whole);
	json_begin_array(json, "functions", JSON_INLINE);
	vec_for_each(function, &comparison->functions)
		write_function(json, comparison, function);
	json_end_array(json);
	json_end_object(json);
}
