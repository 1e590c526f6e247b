#include "host/profile/memory_use.h"

/* The first and the last always stay. */
static void add_reading(struct process_memory *process, struct memory_reading reading)
{
	typeof(process->readings) *readings = &process->readings;
	process->peak_resident = MAX_OF(process->peak_resident, reading.resident);
	if (readings->count > 1 &&
	    readings->items[readings->count - 1].elapsed - readings->items[readings->count - 2].elapsed <
	            process->spacing)
		readings->count--;
	if (readings->count == MOST_MEMORY_READINGS) {
		for (size_t i = 0; i < MOST_MEMORY_READINGS / 2; i++)
			readings->items[i] = readings->items[2 * i];
		readings->count /= 2;
		process->spacing = (reading.elapsed - readings->items[0].elapsed) / readings->count;
	}
	vec_push(readings, reading);
}

void memory_use_apply(struct memory_use *use, const struct heap_change *change, size_t input,
                      uint64_t elapsed)
{
	const uint64_t *numbers = change->numbers;
	bool is_news = change->kind == HEAP_MEMORY ||
	               (change->kind == HEAP_REMARK && numbers[0] < REMARK_COUNT) ||
	               (change->kind == HEAP_END && numbers[0] > ENDING_EXEC && numbers[0] < ENDING_COUNT);
	if (!is_news && change->kind != HEAP_END)
		return;
	struct process_memory *process = map_get(&use->living, input, change->pid);
	if (!process && is_news) {
		process = must_calloc(1, sizeof(*process));
		*process = (struct process_memory){ input, .pid = change->pid };
		map_put(&use->living, input, change->pid, process);
		vec_push(&use->processes, process);
	}
	if (!process)
		return;
	process->name = intern(&use->names, change->name);
	if (change->kind == HEAP_MEMORY) {
		add_reading(process, (struct memory_reading){ elapsed, numbers[0], numbers[1], numbers[2] });
	} else if (change->kind == HEAP_REMARK) {
		process->remarks[numbers[0]] += numbers[1];
	} else {
		process->end = MAX_OF(elapsed, 1);
		process->ending = numbers[0] < ENDING_COUNT ? (enum heap_ending)numbers[0] : ENDING_PLAIN;
		map_remove(&use->living, input, change->pid);
	}
}

void memory_use_free(struct memory_use *use)
{
	vec_for_each(process, &use->processes) {
		vec_free(&(*process)->readings);
		free(*process);
	}
	vec_free(&use->processes);
	map_free(&use->living);
	interner_free(&use->names);
}
