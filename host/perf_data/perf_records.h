/* Turns the kernel's records, once they are in order, into entries. */
#pragma once

#include "host/perf_data/perf_data.h"
#include "host/perf_data/perf_header.h"
#include "host/perf_data/perf_order.h"

struct perf_records;

/* The header may still grow, and must outlive the result. */
struct perf_records *perf_records_new(struct perf_header *header,
                                      const struct perf_surroundings *surroundings, struct entry_sink sink);
void perf_records_free(struct perf_records *records);

/* Whether any entry comes of a record of this type. */
bool perf_records_wants(uint32_t type);
/* Before the first record it announces the machine and the events, for which it looks ahead in `order`. */
bool perf_records_take(struct perf_records *records, const struct perf_order *order,
                       const struct timed_record *record, struct error *err);
bool perf_records_finish(struct perf_records *records, const struct perf_order *order, struct error *err);
/* How many were skipped as malformed. */
uint64_t perf_records_malformed(const struct perf_records *records);

/* For each record as it is read, before it is put in order. */
void perf_records_look_ahead(struct perf_records *records, const struct perf_record *record);
/* Whether a part of it is in a record that has not been read yet. */
bool perf_records_must_wait(struct perf_records *records, const struct timed_record *record);
