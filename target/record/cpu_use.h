/* What has each CPU, watched or not: threads with their priorities, and interrupts. */
#pragma once

#include "target/perf/kernel_record.h"
#include "target/record/output.h"

#define DESCRIPTION_SLOTS 256

/* What a segment has said, by tid or interrupt. Two that share a slot are described again and again. */
struct cpu_watch {
	uint32_t threads[DESCRIPTION_SLOTS], interrupts[DESCRIPTION_SLOTS]; /* Checksums. */
};

/* `sample` has the fields of a tracepoint of CPU use. */
void cpu_use_take_hit(struct cpu_watch *watch, struct output *output, const struct event_state *event,
                      const struct sample *sample);
/* For a kernel with no tracepoints: a PERF_RECORD_SWITCH_CPU_WIDE. */
void cpu_use_take_switch(struct cpu_watch *watch, struct output *output, struct kernel_record *record,
                         uint32_t cpu);
void cpu_use_note_gap(struct output *output, uint32_t cpu, uint64_t since);
