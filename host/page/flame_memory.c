#include "host/page/flame_memory.h"

#define POINTS 400

static void begin_curve(struct json *json, const char *name, uint64_t step)
{
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "name", name);
	json_uint(json, "step", step);
	json_begin_array(json, "bytes", JSON_INLINE);
}

static void end_curve(struct json *json)
{
	json_end_array(json);
	json_end_object(json);
}

static void write_heap(struct json *json, const struct heap_timeline *level)
{
	begin_curve(json, "Heap", level->bin_length);
	vec_for_each(bin, &level->bins)
		json_int(json, NULL, bin->highest);
	json_int(json, NULL, level->bins.items[level->bins.count - 1].last);
	end_curve(json);
}

/* Over all processes, each as it was last read. */
static struct memory_reading total_at(const struct memory_use *use, uint64_t time)
{
	struct memory_reading total = { 0 };
	vec_for_each(process, &use->processes) {
		size_t count = vec_count_up_to(&(*process)->readings, elapsed, time);
		if (!count || ((*process)->end && (*process)->end < time))
			continue;
		total.resident += (*process)->readings.items[count - 1].resident;
		total.anonymous += (*process)->readings.items[count - 1].anonymous;
		total.swapped += (*process)->readings.items[count - 1].swapped;
	}
	return total;
}

static void write_readings(struct json *json, const struct overview *overview)
{
	static const char *const names[] = { "Resident", "Anonymous", "Swapped" };
	const uint64_t step = overview->duration / POINTS + 1;
	uint64_t curves[ARRAY_LEN(names)][POINTS], any[ARRAY_LEN(names)] = { 0 };
	for (size_t i = 0; i < POINTS; i++) {
		const struct memory_reading total = total_at(&overview->memory, i * step);
		any[0] |= curves[0][i] = total.resident;
		any[1] |= curves[1][i] = total.anonymous;
		any[2] |= curves[2][i] = total.swapped;
	}
	for (size_t curve = 0; curve < ARRAY_LEN(names); curve++) {
		if (!any[curve])
			continue;
		begin_curve(json, names[curve], step);
		for (size_t i = 0; i < POINTS; i++)
			json_uint(json, NULL, curves[curve][i]);
		end_curve(json);
	}
}

void flame_memory_json(struct json *json, const struct overview *overview, const struct heap_ledger *heap)
{
	/* Merged recordings have no common time. */
	if (overview->inputs.count || (!heap && !overview->memory.processes.count))
		return;
	json_begin_array(json, "curves", JSON_INLINE);
	if (heap && heap->level.bins.count)
		write_heap(json, &heap->level);
	write_readings(json, overview);
	json_end_array(json);
}
