/* Takes apart a sample record of any layout. */
#pragma once

#include "arch/arch.h"
#include "host/perf_data/perf_deferred.h"
#include "host/perf_data/perf_events.h"

/* As many as a record can hold. */
#define MAX_CHAIN_LENGTH (UINT16_MAX / 8)

struct perf_sample {
	struct sample sample; /* It points into the record, and at the arrays here. */
	uint64_t ip;
	bool is_in_user_mode;
	bool lacks_deferred_chain;
	uint64_t kernel_frames[MAX_KERNEL_FRAMES], user_chain[MAX_CHAIN_LENGTH];
};

/* `arch` is the kernel's, or NULL. False if the record is too short for its event's layout. */
bool perf_sample_read(const struct perf_record *record, const struct perf_event *event,
                      const struct arch *arch, const struct deferred_chains *deferred,
                      struct perf_sample *out);

/* For a file that does not name its architecture: the one whose pc register holds the ip. Or NULL. */
const struct arch *perf_sample_guess_arch(const struct perf_sample *parsed);
