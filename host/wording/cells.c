#include "host/wording/cells.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "host/base/escape.h"
#include "host/base/fold.h"

#define MAX_COLUMN_WIDTH 28

size_t column_width(size_t width, const char *text)
{
	AUTO_BUFFER struct buffer safe = { 0 };
	escape_text(&safe, text);
	size_t needed = count_characters((const char *)safe.data, safe.size);
	return MAX_OF(width, MIN_OF(needed, MAX_COLUMN_WIDTH));
}

void escape_padded(struct buffer *out, const char *text, size_t width)
{
	size_t start = out->size;
	escape_text(out, text);
	size_t used =
		out->size > start ? count_characters((const char *)out->data + start, out->size - start) : 0;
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

struct human_text date_text(uint64_t ns)
{
	struct human_text out;
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct tm local;
	if (!seconds || !localtime_r(&seconds, &local) ||
	    !strftime(out.text, sizeof(out.text), "%F %T %Z", &local))
		return (struct human_text){ "" };
	return out;
}
