/* Takes apart the records of a perf ring. */
#pragma once

#include "common/sample.h"
#include "target/base/procfs.h"
#include "target/perf/ring.h"

/* What every record has. */
struct kernel_record {
	uint32_t type;
	uint16_t misc;
	uint64_t event_id, time;
	uint32_t pid, tid; /* Of the thread that was running. */
	uint64_t ip;       /* For a sample. */
	struct cursor body;
};

bool kernel_record_read(struct cursor bytes, struct kernel_record *record);

/* Fills in all but `event` and `cpu`. The sample borrows the record's bytes, and `frames`. */
bool kernel_record_sample(struct kernel_record *record, const struct perf_event_attr *attr,
                          struct sample *sample, uint64_t frames[MAX_KERNEL_FRAMES]);
/* A number among a tracepoint's fields, and a string that one of them locates. 0 or "" if it is not there. */
uint64_t sample_field(const struct sample *sample, size_t offset, size_t size);
const char *sample_string_field(const struct sample *sample, size_t offset);
/* For PERF_RECORD_MMAP2. A mapping of code borrows `path`; one of data has only its bounds. */
bool kernel_record_mapping(struct kernel_record *record, struct mapping_report *mapping, char *path,
                           size_t path_size);
