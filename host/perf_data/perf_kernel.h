/* Names for the kernel's addresses, which a perf.data lacks: they come from a kallsyms of the same build. */
#pragma once

#include "common/kernel_symbols.h"
#include "common/late_switch.h"
#include "host/base/map.h"
#include "host/recording/recording.h"
#include "host/store/store.h"

struct kernel_module {
	uint64_t start, end;
	char *name;
};

/* Set `store`, which may be NULL, and zero the rest. */
struct perf_kernel {
	struct store *store;
	struct identity identity;
	char *anchor; /* A symbol whose address the recording gives, since each boot may move the kernel. */
	uint64_t anchor_address;
	uint64_t end;        /* Of its mapping. */
	bool has_right_size; /* The table ends there too. */
	VEC(struct kernel_module) modules;

	bool has_searched;
	struct kernel_symbols symbols;
	uint64_t shift; /* From the table's addresses to the recording's. */
	struct map seen;
	struct late_switch late_switch; /* Set `happens`. */
};

/* For the kernel's own mapping, or a module's. */
void perf_kernel_map(struct perf_kernel *kernel, const struct mapping_entry *mapping);
/* Announces the symbols of the sample's kernel frames that are new. Warns once if there is no table. */
bool perf_kernel_announce(struct perf_kernel *kernel, const struct sample *sample, struct entry_sink sink,
                          struct error *err);
void perf_kernel_free(struct perf_kernel *kernel);

#define PERF_KERNEL_NAME "[kernel.kallsyms]"
