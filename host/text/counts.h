/* What `stat` prints. */
#pragma once

#include "host/base/json.h"
#include "host/event/counts.h"

/* Since the start. */
void describe_counts(struct buffer *out, const struct counts *counts, const char *board);
/* Since the reading before; each line starts with the time. */
void describe_interval_counts(struct buffer *out, const struct counts *counts);
/* The members `elapsed_ns` and `counts`. */
void write_counts(struct json *json, const struct counts *counts, bool is_of_interval);
