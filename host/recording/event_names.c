#include "host/recording/event_names.h"

#include <linux/perf_event.h>
#include <string.h>

#include "host/base/alloc.h"

static const struct {
	const char *name, *alias;
	uint32_t type;
	uint64_t config;
} generic_events[] = {
	{ "cpu-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "alignment-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS },
	{ "cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "bus-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "ref-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
};

/* In the order of the kernel's numbers for caches, and for operations and their results. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node" };
static const char *const cache_outcomes[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

#define OUTCOME_COUNT (2 * ARRAY_LEN(cache_outcomes))
#define CACHE_EVENT_COUNT (ARRAY_LEN(caches) * OUTCOME_COUNT)

/* Appends its name, and returns its config. */
static uint64_t cache_event_at(size_t index, struct buffer *name)
{
	size_t cache = index / OUTCOME_COUNT, operation = index % OUTCOME_COUNT / 2, result = index % 2;
	buffer_printf(name, "%s-%s", caches[cache], cache_outcomes[operation][result]);
	return cache | operation << 8 | result << 16;
}

static bool cache_event_from_name(const char *name, uint64_t *config)
{
	for (size_t i = 0; i < CACHE_EVENT_COUNT; i++) {
		AUTO_BUFFER struct buffer candidate = { 0 };
		*config = cache_event_at(i, &candidate);
		if (!strcasecmp(name, buffer_text(&candidate)))
			return true;
	}
	return false;
}

bool event_from_name(const char *name, uint32_t *perf_type, uint64_t *perf_config)
{
	for (size_t i = 0; i < ARRAY_LEN(generic_events); i++) {
		const char *alias = generic_events[i].alias;
		if (!strcasecmp(name, generic_events[i].name) || (alias && !strcasecmp(name, alias))) {
			*perf_type = generic_events[i].type;
			*perf_config = generic_events[i].config;
			return true;
		}
	}
	*perf_type = PERF_TYPE_HW_CACHE;
	return cache_event_from_name(name, perf_config);
}

const char *event_generic_name(uint32_t perf_type, uint64_t perf_config)
{
	for (size_t i = 0; i < ARRAY_LEN(generic_events); i++)
		if (generic_events[i].type == perf_type && generic_events[i].config == perf_config)
			return generic_events[i].name;
	return NULL;
}

bool event_name_at(size_t index, struct buffer *name)
{
	buffer_clear(name);
	if (index < ARRAY_LEN(generic_events)) {
		buffer_printf(name, "%s", generic_events[index].name);
		return true;
	}
	index -= ARRAY_LEN(generic_events);
	if (index >= CACHE_EVENT_COUNT)
		return false;
	cache_event_at(index, name);
	return true;
}

void event_names_list(struct buffer *out)
{
	for (size_t i = 0; i < ARRAY_LEN(generic_events); i++)
		buffer_printf(out, "%s%s", i ? ", " : "", generic_events[i].name);
}

char *event_name_without_pmu(const char *name)
{
	const char *start = strchr(name, '/'), *end = strrchr(name, '/');
	if (start == end)
		return NULL;
	/* Terms may follow it, as in "cpu_core/cycles,period=1000/". */
	AUTO_FREE char *inner = must_strndup(start + 1, strcspn(start + 1, ",:/"));
	uint32_t type;
	uint64_t config;
	if (!event_from_name(inner, &type, &config))
		return NULL;
	const char *rest = start + 1 + strlen(inner);
	if (*rest == ',')
		return must_asprintf("%s/%s", inner, rest + 1);
	return must_asprintf("%s%.*s%s%s", inner, (int)(end - rest), rest, end[1] && *rest != ':' ? ":" : "",
	                     end + 1);
}
