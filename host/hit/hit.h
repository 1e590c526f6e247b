/* Reads the fields of a probe's or a tracepoint's samples, by the format that was recorded. */
#pragma once

#include "host/hit/meaning.h"
#include "host/recording/recording.h"

struct hit_decoder;

/* The event needs a format. A probe without a note is read as a tracepoint is. */
bool hit_decoder_new(const struct event_info *event, const struct machine_info *machine,
                     struct hit_decoder **out, struct error *err);
void hit_decoder_free(struct hit_decoder *decoder); /* Accepts NULL. */

/* NULL for a tracepoint. */
const struct probe_meaning *hit_decoder_meaning(const struct hit_decoder *decoder);

/* One of a probe's values, by its place; 0 if it is not there, or no number. */
uint64_t hit_number(const struct hit_decoder *decoder, const struct sample *sample, size_t index);

/* Whether the probe's condition holds, if it has one. */
bool hit_passes(struct hit_decoder *decoder, const struct sample *sample);

/*
 * Appends a probe's "NAME=VALUE ...": integers in decimal, pointers in hexadecimal, strings in double quotes,
 * and a marker in parentheses for what could not be read. For a tracepoint, what its format prints. It is all
 * escaped.
 */
void hit_format(struct hit_decoder *decoder, const struct sample *sample, struct buffer *out);
