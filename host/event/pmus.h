/* A board's performance monitoring units, as its sysfs describes them. */
#pragma once

#include "host/event/cpu_list.h"
#include "host/event/event_spec.h"

struct pmu_file {
	const char *name, *text;
};

struct pmu {
	char *name;
	uint32_t type;
	bool is_of_cores; /* Its CPUs are those that it counts; otherwise, any are those to open it on. */
	cpu_list cpus;
	VEC(struct pmu_file) formats, events;
};

/* A zeroed one is empty. */
struct pmus {
	VEC(struct pmu) list; /* By name. */
	struct buffer files;  /* The answer to QUESTION_PMUS. */
};

/* Fills the list from the files. */
void pmus_read(struct pmus *pmus);
void pmus_free(struct pmus *pmus);
#define AUTO_PMUS __attribute__((cleanup(pmus_free)))

/* NULL if there is none. */
const struct pmu *pmus_find(const struct pmus *pmus, const char *name);
/* How many kinds of core the board has; 0 if it does not say. */
size_t pmus_core_kind_count(const struct pmus *pmus);
/* For "PMU/TERMS/": sets the type and the configs. */
bool pmus_resolve(const struct pmus *pmus, struct event_spec *spec, struct error *err);
