/* The table of processes with which a whole system's report and live view start. */
#pragma once

#include "host/base/json.h"
#include "host/profile/process_shares.h"

typedef VEC(const struct process_share *) process_share_list;

/* The first `most` processes, and then what stands apart. The caller frees the list. */
process_share_list process_rows(const struct process_shares *shares, size_t most);
/* A line of headings, and a line for each row. */
void describe_process_rows(struct buffer *out, const struct process_shares *shares,
                           const process_share_list *rows);
/* The heaviest rows, between lines that start with '#'. */
void describe_process_shares(struct buffer *out, const struct process_shares *shares, size_t most);
/* What 100% is. */
void describe_process_scale(struct buffer *out, const struct process_shares *shares);
/* "sh 412", "[idle]" and so on. */
void describe_owner(struct buffer *out, struct owner_key key);
/* The members `processes` and `cpu`. */
void write_process_shares(struct json *json, const struct process_shares *shares);
