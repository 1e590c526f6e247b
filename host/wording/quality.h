/* How far a recording can be trusted, in words. */
#pragma once

#include "host/base/json.h"
#include "host/profile/overview.h"

/*
 * Appends harmless lines, each after `prefix`: lowered rates, losses by cause, throttling, and the tally's
 * share of complete stacks, with each reason for the rest and where to find advice; and the deaths.
 */
void describe_quality(struct buffer *out, const char *prefix, const struct overview *overview,
                      const struct stack_tally *tally);
/* The same for the whole recording, with what to do about each reason. */
void describe_quality_with_advice(struct buffer *out, const struct overview *overview);
/* A JSON object: how many are `complete`, and how many `cut` for each reason. */
void write_stack_ends(struct json *json, const char *key, const struct stack_tally *tally);

/* "1.50 s on cam (arm64)", made harmless; for merged inputs, a list of those. */
void describe_origin(struct buffer *out, const struct overview *overview);
/* "cpu-clock at 499 Hz", made harmless. */
void describe_event(struct buffer *out, const char *name, const struct event_info *event);
/* "sample-ring" and so on. */
const char *loss_cause_name(enum loss_cause cause);
