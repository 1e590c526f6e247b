#include "host/text/cells.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "host/base/escape.h"

#define MAX_COLUMN_WIDTH 28

static size_t count_characters(const struct buffer *text, size_t start)
{
	size_t count = 0;
	for (size_t i = start; i < text->size; i++)
		count += (text->data[i] & 0xc0) != 0x80;
	return count;
}

size_t column_width(size_t width, const char *text)
{
	AUTO_BUFFER struct buffer safe = { 0 };
	escape_text(&safe, text);
	size_t needed = count_characters(&safe, 0);
	return MAX_OF(width, MIN_OF(needed, MAX_COLUMN_WIDTH));
}

void escape_padded(struct buffer *out, const char *text, size_t width)
{
	size_t start = out->size;
	escape_text(out, text);
	size_t used = count_characters(out, start);
	buffer_printf(out, "%*s", (int)(MAX_OF(width, used + 2) - used), "");
}

struct human_text error_text(double variance, double amount)
{
	struct human_text out = { "" };
	double percent = variance > 0 && amount > 0 ? 100 * sqrt(variance) / amount : 0;
	if (percent > 0)
		snprintf(out.text, sizeof(out.text), "±%.*f%%", percent < 9.95,
		         fmin(fmax(percent, 0.1), 999));
	return out;
}

static struct human_text extent_text(const struct weight *weight, uint64_t sum, uint64_t samples)
{
	if (weight->text && sum)
		return weight->text(sum);
	if (weight->text)
		return (struct human_text){ "0" };
	struct human_text out;
	snprintf(out.text, sizeof(out.text), "%" PRIu64, samples);
	return out;
}

int extent_width(const struct weight *weight)
{
	return weight->of_heap ? 17 : 8;
}

void describe_extent_heading(struct buffer *out, const struct weight *weight)
{
	buffer_printf(out, weight->of_heap ? "%10s  Error" : "%8s", weight->heading);
}

void describe_extent(struct buffer *out, const struct weight *weight, uint64_t sum, uint64_t samples,
                     double variance)
{
	const struct human_text error = error_text(variance, (double)sum);
	buffer_printf(out, "%*s", weight->of_heap ? 10 : 8, extent_text(weight, sum, samples).text);
	if (weight->of_heap) /* The sign takes two bytes. */
		buffer_printf(out, " %*s", *error.text ? 7 : 6, error.text);
}

struct human_text seconds_text(uint64_t ns)
{
	struct human_text out;
	snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%06" PRIu64, ns / NS_PER_S,
	         ns % NS_PER_S / NS_PER_US);
	return out;
}
