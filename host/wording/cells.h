/* Single values and columns, as the views write them. Whatever these append is harmless on a terminal. */
#pragma once

#include "host/base/human.h"
#include "host/profile/profile.h"

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* `width`, or more if `text` needs that once it is escaped; but a very long one does not widen its column. */
size_t column_width(size_t width, const char *text);
/* Fills up with spaces, and always adds two. */
void escape_padded(struct buffer *out, const char *text, size_t width);

/*
 * The column beside the shares: the sum if the weight has a text for it, or else the count of samples. For
 * the heap, its error follows.
 */
void describe_extent(struct buffer *out, const struct weight *weight, uint64_t sum, uint64_t samples,
                     double variance);
void describe_extent_heading(struct buffer *out, const struct weight *weight);
int extent_width(const struct weight *weight);

/* One standard error, as "±12%"; or "" for an exact amount. */
struct human_text error_text(double variance, double amount);

/* "812.500000", as --time takes it. */
struct human_text seconds_text(uint64_t ns);
/* "2025-03-01 12:00:00 CET", from ns since 1970; or "" if that is not known. */
struct human_text date_text(uint64_t ns);
